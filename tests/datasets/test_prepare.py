import functools
import http.server
import json
import re
import subprocess
import threading
import time

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import COMMAND, cli, samples, skillcorner_files, write_files

import jaxphase
from jaxphase.bundled import bundled
from jaxphase.datasets.recipes import download, load_recipe
from jaxphase.datasets.store import Dataset
from jaxphase.errors import InputError, OutputError
from jaxphase.graphs.build import build_graphs
from jaxphase.tracking.synthetic import synthetic_feed


@pytest.fixture
def matches(tmp_path):
    for id in (1, 2):
        write_files(tmp_path / "matches" / str(id), skillcorner_files(synthetic_feed(id, minutes=1)[0], id))
    return tmp_path / "matches"


def test_it_is_a_plain_tfds_data_set(data):
    record = tfds.builder_from_directory(data.folder / "tgan" / "1.0.0").as_data_source("match_1")[0]
    built = build_graphs(jaxphase.synthetic_match(1, minutes=6))
    np.testing.assert_array_equal(record["edges"], built.graphs.edges[: built.lengths[0]])
    assert record["label"].shape == (built.lengths[0],)


@pytest.mark.parametrize(
    ("options", "origin", "taxonomy"),
    [
        ({}, "vendor", "skillcorner"),
        ({"taxonomy": "paper"}, "vendor-derived", "paper"),
        ({"labels": "rules"}, "rules", "paper"),
    ],
)
def test_the_origin_of_labels_is_recorded(options, origin, taxonomy, matches, tmp_path):
    data = jaxphase.prepare(matches, tmp_path / "data", **options)
    assert (data.manifest["labels"], data.taxonomy.name) == (origin, taxonomy)
    assert (data.frames(["1"]).truth < 0).any() == (origin != "rules")


def test_an_empty_label_file_does_not_become_rule_labels(matches, tmp_path):
    (matches / "1" / "1_phases_of_play.csv").write_text("")
    with pytest.raises(InputError, match=r"1_phases_of_play\.csv is empty"):
        jaxphase.prepare(matches / "1", tmp_path / "data")


def test_one_bad_match_is_reported_and_the_others_finish(matches, tmp_path):
    path = matches / "2" / "2_match.json"
    whole = path.read_text()
    path.write_text(whole[:-9])
    done = cli("prepare", matches, "--out", tmp_path / "data", "--jobs", 2)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "2_match.json" in done.stderr and "minutes kept" in done.stdout
    assert Dataset.open(tmp_path / "data").matches == ["1"]
    path.write_text(whole)
    assert jaxphase.prepare(matches, tmp_path / "data").matches == ["1", "2"]


def test_nothing_is_replaced_unasked(matches, tmp_path):
    out = tmp_path / "data"
    jaxphase.prepare(matches, out)
    written = (out / "dataset.json").stat().st_mtime_ns
    jaxphase.prepare(matches, out)
    with pytest.raises(OutputError, match="other rate"):
        jaxphase.prepare(matches, out, rate=10)
    with pytest.raises(OutputError, match="match 2, which is not among"):
        jaxphase.prepare(matches / "1", out)
    labels = matches / "1" / "1_phases_of_play.csv"
    labels.write_text(labels.read_text().replace("create", "direct"))
    with pytest.raises(OutputError, match="match 1, which has changed"):
        jaxphase.prepare(matches, out)
    with pytest.raises(OutputError, match="not empty"):
        jaxphase.prepare(matches, matches)
    assert (out / "dataset.json").stat().st_mtime_ns == written
    (tmp_path / "paper").mkdir()
    with pytest.raises(OutputError, match="paper: is in the way"):
        jaxphase.prepare(matches, tmp_path, overwrite=True)


def test_one_label_file_for_several_matches_names_them(matches, tmp_path):
    (tmp_path / "all.csv").write_text("start_frame,end_frame,phase\n0,50,create\n")
    with pytest.raises(InputError, match="need a match_id"):
        jaxphase.prepare(matches, tmp_path / "data", labels=tmp_path / "all.csv")
    (tmp_path / "all.csv").write_text("match_id,start_frame,end_frame,phase\n1,0,50,create\n2,0,50,finish\n")
    data = jaxphase.prepare(matches, tmp_path / "data", labels=tmp_path / "all.csv")
    assert [data.frames([id]).truth.max() for id in "12"] == [1, 5]


def test_killed_while_writing(matches, tmp_path):
    out = tmp_path / "data"
    with subprocess.Popen([*COMMAND, "prepare", matches, "--out", out], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out / ".jaxphase-partial" / "tgan").exists():
            time.sleep(0.005)
        process.kill()
    assert len(jaxphase.prepare(matches, out).corpus("paper", ["1", "2"]).read(0).mask)
    assert not list(out.glob(".*"))


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        Dataset.open(tmp_path)


@pytest.fixture
def server(matches):
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=matches)) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def test_recipes_download_once_and_local_files_serve_instead(server, matches, tmp_path):
    url, asked = server
    recipe = load_recipe("skillcorner").model_dump() | {
        "url": url,
        "matches": dict.fromkeys("123"),
        "test": ["2"],
        "name": tmp_path.name,
    }
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    data = jaxphase.prepare(tmp_path / "recipe.yaml", tmp_path / "a")
    assert (data.matches, data.manifest["split"]["test"]) == (["1", "2"], ["2"])
    assert "3_match.json: download failed" in data.failures[0]
    asked.clear()
    jaxphase.prepare(tmp_path / "recipe.yaml", tmp_path / "b")
    assert jaxphase.prepare(tmp_path / "recipe.yaml", tmp_path / "c", files=matches).matches == ["1", "2"]
    assert asked == ["/3/3_match.json"]


def test_downloads_are_checked(server, matches, tmp_path):
    url, _ = server
    path = download(f"{url}/1/1_match.json", tmp_path / "m.json")
    path.write_text("damaged")
    assert download(f"{url}/1/1_match.json", path).read_text() == (matches / "1" / "1_match.json").read_text()
    with pytest.raises(InputError, match="checksum"):
        download(f"{url}/1/1_match.json", tmp_path / "other.json", "0" * 64)
    with pytest.raises(InputError, match="HTML page"):
        download(f"{url}/1/", tmp_path / "other.json")
    assert not (tmp_path / "other.json").exists()


def test_the_world_cup_recipe_reads_a_users_copy(tmp_path):
    for id in (3812, 10517):
        for folder, name in (("Metadata", "metadata_"), ("Rosters", "rosters_"), ("Tracking Data", "")):
            file = f"pff_{name}{id}.json{'' if name else 'l'}"
            (samples(tmp_path / "copy" / folder, file) / file).rename(
                tmp_path / "copy" / folder / file.removeprefix(f"pff_{name}")
            )
    data = jaxphase.prepare("pff-world-cup", tmp_path / "data", files=tmp_path / "copy")
    assert (data.matches, data.manifest["split"]["test"]) == (["3812", "10517"], ["10517"])


def test_recipes_are_pinned_and_agree_with_kloppy():
    from kloppy._providers.sportec import get_IDSSE_url

    recipes = {name: load_recipe(name) for name in bundled("data_prep")}
    for recipe in recipes.values():
        names = {name.format(id=id) for id, files in recipe.matches.items() for name in files or recipe.files}
        assert set(recipe.sha256) <= names and (not recipe.url or re.search("/[0-9a-f]{40}", recipe.url))
    assert len(recipes["skillcorner"].matches) == len(recipes["skillcorner"].sha256) == 20
    unpinned = re.sub("[0-9a-f]{40}", "main", recipes["idsse"].url)
    for id, files in recipes["idsse"].matches.items():
        urls = [f"{unpinned}/{name.format(id=id)}" for name in files or recipes["idsse"].files]
        assert urls == [get_IDSSE_url(id.removeprefix("DFL-MAT-"), kind) for kind in ("meta", "event", "tracking")]


def test_a_full_disk_gets_one_line_and_leaves_nothing(matches, tmp_path):
    limited = ["sh", "-c", 'ulimit -f 100 && exec "$@"', "sh", *COMMAND]
    done = subprocess.run([*limited, "prepare", matches, "--out", tmp_path / "data"], capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and "cannot be written" in done.stderr
    assert not (tmp_path / "data").exists()
