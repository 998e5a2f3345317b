"""Which matches and which labels `prepare` takes, and what it says of the rest."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import long_table, skillcorner_files, table_folder, write_files

import jaxphase
from jaxphase.errors import ConfigError, InputError
from jaxphase.readers.checksums import state_of
from jaxphase.readers.finding import find_sources
from jaxphase.systems.config import Split
from jaxphase.tracking.synthetic import synthetic_feed
from jaxphase.training.splits import resolve_split

LABELS = "start_frame,end_frame,phase\n0,50,Finishing\n"
TIMELINE = "<file><ALL_INSTANCES>{}</ALL_INSTANCES></file>".format(
    "".join(
        f"<instance><start>0</start><end>5</end><code>{code}</code></instance>" for code in ("Period 1", "Finishing")
    )
)


def vendor_match(folder, id=1):
    return write_files(folder, skillcorner_files(synthetic_feed(id, minutes=1)[0], id))


def origins(data):
    return {id: entry["labels"] for id, entry in data.manifest["matches"].items()}


@pytest.mark.parametrize("name", ["phases (1).csv", "labels_v2.csv", "from Ana.txt", "my_labels.xlsx", "game.xml"])
def test_labels_are_recognised_by_their_contents(name, tmp_path):
    folder = vendor_match(tmp_path / "m")
    write_files(folder, {name: TIMELINE.encode("utf-16") if name.endswith("xml") else LABELS, "notes.txt": "Rain."})
    if name.endswith("xlsx"):
        pd.DataFrame({"start_frame": [0], "end_frame": [50], "phase": ["Finishing"]}).to_excel(folder / name)
    data = jaxphase.prepare(folder, tmp_path / "data")
    assert origins(data) == {"1": "user"} and set(data.frames(["1"]).truth) == {-1, 5}
    said = "\n".join(data.manifest["matches"]["1"]["account"])
    assert all(path.name in said for path in folder.iterdir())
    assert f"1 labels in {name}" in said and "not used: 1_phases_of_play.csv" in said and "not used: notes.txt" in said


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels.xls": b"\xd0\xcf\x11\xe0"}, r"labels\.xls: no header"),
        ({"phases_final.csv": ""}, r"phases_final\.csv is empty"),
        ({"a.csv": "from,to,what\n0,5,Build Up\n5,9,Finishing\n"}, r"a\.csv: no header"),
        ({"a.csv": LABELS, "b.csv": LABELS.replace("50", "60")}, r"label files that differ \(a.csv, b.csv\)"),
    ],
)
def test_labels_that_cannot_be_read_stop_the_match(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        jaxphase.prepare(write_files(vendor_match(tmp_path / "m"), files), tmp_path / "data")


@pytest.mark.parametrize("place", ["season", "season/m/coding"])
def test_labels_in_the_wrong_folder_are_not_passed_over(place, tmp_path):
    vendor_match(tmp_path / "season" / "m")
    write_files(tmp_path / place, {"mine.csv": LABELS})
    with pytest.raises(InputError, match=r"mine\.csv: holds labels"):
        jaxphase.prepare(tmp_path / "season", tmp_path / "data")


def test_each_match_takes_its_best_labels(tmp_path):
    write_files(vendor_match(tmp_path / "season" / "a", 1), {"mine.csv": LABELS})
    vendor_match(tmp_path / "season" / "b", 2)
    table_folder(tmp_path / "season" / "c", long_table(synthetic_feed(3, minutes=1)[0]))
    data = jaxphase.prepare(tmp_path / "season", tmp_path / "data")
    assert origins(data) == {"1": "user", "2": "vendor-derived", "c": "rules"}
    assert jaxphase.evaluate("rules", data, ["1"])["labels"] == "the user's own label files"


def test_a_fill_down_in_one_file_for_all_matches(tmp_path):
    (tmp_path / "all.csv").write_text("match_id,start_frame,end_frame,phase\n1,0,5,create\n2,5,9,create\n")
    with pytest.raises(InputError, match="line 3: has labels of match 2"):
        jaxphase.prepare(vendor_match(tmp_path / "m"), tmp_path / "data", labels=tmp_path / "all.csv")


def test_every_match_is_found(tmp_path):
    season = tmp_path / "season"
    for id, place in enumerate(["a", "b/c/d/e/f", "a/inner", "../1", "../2"], 1):
        vendor_match(season / place, id)
    shutil.make_archive(season / "beside", "zip", tmp_path / "1")
    shutil.make_archive(season / "zips" / "one", "zip", tmp_path / "2")
    write_files(season, {"broken.zip": "no", "readme.txt": "Hello"})
    (season / "b" / "loop").symlink_to(season)
    found = find_sources(season)
    assert sorted(jaxphase.load_match(source).id for source in found.sources) == list("12345")
    assert "broken.zip" in found.failures[0] and list(found.unused) == [str(season / "readme.txt")]


def test_untouched_outputs_are_never_labels(tmp_path):
    folder = table_folder(tmp_path / "season" / "m", long_table(synthetic_feed(minutes=1)[0]))
    annotation = jaxphase.annotate(folder)
    for out in (tmp_path / "season" / "result", folder / "result", folder):
        jaxphase.save(annotation, out, overwrite=True)
    phases = pd.read_csv(folder / "phases.csv")
    phases[::-1].to_csv(folder / "saved again.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    data = jaxphase.prepare(tmp_path / "season", tmp_path / "data")
    assert (origins(data), data.failures) == ({"m": "rules"}, [])
    with pytest.raises(InputError, match="nothing in it has been corrected"):
        jaxphase.prepare(folder, tmp_path / "other", labels=folder / "sportscode.xml")

    for edited in (phases[1:], phases.assign(phase=np.roll(phases.phase, 1))):
        edited.to_csv(folder / "phases.csv", index=False)
        assert state_of(folder / "phases.csv") == "edited"
    assert origins(jaxphase.prepare(folder, tmp_path / "corrected")) == {"m": "user"}
    timeline = (folder / "sportscode.xml").read_text()
    (folder / "sportscode.xml").write_text(timeline.replace(f"<code>{phases.phase[0]}<", "<code>Finishing<", 1))
    assert state_of(folder / "sportscode.xml") == "edited"


def test_one_match_under_two_names_is_never_on_both_sides(tmp_path):
    final, other = (long_table(synthetic_feed(seed, minutes=1)[0]) for seed in (0, 1))
    tables = {"a": other, "final": final, "final copy": final.assign(x=100 * final.x, y=-100 * final.y)}
    data = jaxphase.prepare([table_folder(tmp_path / name, table) for name, table in tables.items()], tmp_path / "data")
    assert resolve_split(Split(test="final copy"), data, "tgan") == Split(train="a", validation=(), test="final copy")
    with pytest.raises(ConfigError, match="are the same match"):
        resolve_split(Split(train="final", test="final copy"), data, "tgan")
    assert jaxphase.crossval("rules", data, tmp_path / "folds")["matches"] == ["a", "final"]
    run = jaxphase.train("rules", data, tmp_path / "run", ["split.train=final"])
    assert jaxphase.evaluate(run, data, ["final copy"])["seen"] == ["final copy"]


def test_an_output_folder_hides_neither_the_sample_nor_a_recipe(match, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jaxphase.save(jaxphase.annotate(match), "sample")
    assert "kloppy" in str(find_sources("sample").sources[0].one("skillcorner/tracking"))
    with pytest.raises(InputError, match="--files"):
        jaxphase.prepare("tgan-demo", "tgan-demo")
