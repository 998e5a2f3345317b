import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, stopped_after
from stand_in import ObjectStore
from typer.testing import CliRunner

import jaxphase
from jaxphase import cli
from jaxphase.buckets import upload, working_copy
from jaxphase.datasets.store import Dataset
from jaxphase.errors import InputError, OutputError
from jaxphase.files import url_of
from jaxphase.runs.run import Run


def contents(bucket):
    return {name: bucket.cat_file(name) for name in bucket.find("b")}


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("gs://b/run/", "gs://b/run"),
        (Path("gs://b/run"), "gs://b/run"),
        ("file:///data/run", "file:///data/run"),
        (Path("file:///data/run"), "file:///data/run"),
        ("C:/data", None),
        ("runs/a:/b", None),
    ],
)
def test_urls(name, url):
    assert url_of(name) == url


def test_a_run_in_a_bucket_resumes_exactly(run_folder, bucket, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matches = [jaxphase.synthetic_match(seed, minutes=6) for seed in range(3)]
    jaxphase.prepare(matches, "test://b/data")
    prepared = bucket.find("b/data", detail=True)
    jaxphase.prepare(matches, "test://b/data")
    assert bucket.find("b/data", detail=True) == prepared

    arguments = "tgan", "test://b/data", Path("test://b/run"), [*TINY, "split.test=[synthetic-0]"]
    with stopped_after(4):
        jaxphase.train(*arguments)
    with pytest.raises(InputError, match=r"test://b/run: has no weights\.npz"):
        Run.open("test://b/run")
    run = jaxphase.train(*arguments)
    np.testing.assert_equal([run.weights, Run.open("test://b/run").weights], [Run.open(run_folder).weights] * 2)
    assert jaxphase.evaluate("test://b/run", "test://b/data")["matches"] == ["synthetic-0"]
    assert len(bucket.ls("b/run/checkpoints/phases.0")) == 1 and not [n for n in bucket.find("b") if "/.jaxphase" in n]
    with pytest.raises(OutputError, match=r"^test://b/run: holds another run"):
        jaxphase.train("forest", *arguments[1:3])
    assert [path.name for path in tmp_path.iterdir()] == ["objects"]


def test_crossval_in_a_bucket_keeps_earlier_configs(data, bucket):
    for name in ("ball-x", "logistic"):
        result = CliRunner().invoke(cli.app, ["crossval", name, "--data", str(data.folder), "--out", "test://b/cv"])
        assert "runs are in test://b/cv." in result.output, result.exception
    assert all(name in bucket.cat_file("b/cv/results.md") for name in (b"ball-x", b"logistic"))


def test_users_files_are_as_safe_as_on_a_disk(match, bucket):
    annotation = jaxphase.annotate(match, "rules")
    bucket.pipe_file("b/out/notes [1].txt", b"mine")
    with pytest.raises(OutputError, match=r"^test://b/out: is not empty"):
        jaxphase.save(annotation, "test://b/out")
    with pytest.raises(OutputError, match="is a file, not a folder"):
        jaxphase.save(annotation, "test://b/out/notes [1].txt")
    jaxphase.save(annotation, "test://b/out", overwrite=True)
    bucket.pipe_file("b/out/phases.csv", b"corrected")
    before = contents(bucket)
    with pytest.raises(OutputError, match=r"test://b/out/phases\.csv: has been edited"):
        jaxphase.save(annotation, "test://b/out", overwrite=True)
    assert contents(bucket) == before and before["b/out/notes [1].txt"] == b"mine"


def test_an_upload_takes_effect_whole_or_not_at_all(bucket, monkeypatch):
    old, new, outcomes = {"run.json": b"1", "a/1": b"1"}, {"run.json": b"2", "a/2": b"2"}, []
    for requests in range(9):
        url, count = f"test://b/{requests}", itertools.count()
        for name, value in old.items():
            bucket.pipe_file(f"{url}/{name}", value)

        def failing(method, count=count, requests=requests):
            return lambda *arguments, **_: method(*arguments) if next(count) < requests else 1 / 0

        with monkeypatch.context() as patch, pytest.raises(OutputError, match=url), working_copy(url) as folder:
            (folder / "a" / "1").unlink()
            for name, value in new.items():
                (folder / name).write_bytes(value)
            for method in ("pipe_file", "_rm"):
                patch.setattr(ObjectStore, method, failing(getattr(ObjectStore, method)))
        with working_copy(url) as folder:
            outcomes.append({name: (folder / name).read_bytes() for name in old | new if (folder / name).exists()})
    assert outcomes == [old] * 3 + [new] * 6


def test_a_file_system_with_folders_is_left_no_empty_ones(tmp_path):
    for name in ("a", "b"):
        with working_copy(f"file://{tmp_path}/run") as folder:
            shutil.rmtree(folder / "a", ignore_errors=True)
            (folder / name).mkdir()
            (folder / name / "file").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["b", "file", "run"]


def test_of_two_commands_the_slower_stops(bucket):
    with pytest.raises(OutputError, match="another command has written"), working_copy("test://b/run") as slower:
        (slower / "run.json").write_text("slower")
        with working_copy("test://b/run") as faster:
            (faster / "run.json").write_text("faster")
            upload(faster)
    assert contents(bucket) == {"b/run/run.json": b"faster"}


def test_a_data_set_that_is_replaced_is_never_mixed_with_the_old(bucket):
    old = jaxphase.prepare(jaxphase.synthetic_match(0, minutes=1), "test://b/data")
    with working_copy("test://b/data") as folder:
        jaxphase.prepare(jaxphase.synthetic_match(1, minutes=1), folder, overwrite=True)
    with pytest.raises(InputError, match="is being replaced"):
        old.corpus("tgan", old.matches)
    assert len(Dataset.open("test://b/data").corpus("tgan", ["synthetic-1"]).read(0).mask)


def test_names_that_lead_out_of_the_folder_are_not_its_files(bucket):
    for name in ("run.json", "../escaped"):
        bucket.pipe_file(f"b/run/{name}", b"1")
    with working_copy("test://b/run") as folder:
        assert [path.name for path in folder.parent.rglob("*")] == ["run", "run.json"]


def test_what_cannot_be_reached_is_named(bucket):
    with pytest.raises(InputError, match=r"test://b/none: no such folder, or it has no dataset\.json"):
        Dataset.open("test://b/none")
    with pytest.raises(InputError, match=r"nowhere://b/run: cannot be read .*nowhere"):
        Run.open("nowhere://b/run")
    with pytest.raises(InputError, match="only data sets, runs and output folders can be URLs"):
        jaxphase.load_match("test://b/match")
