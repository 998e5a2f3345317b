import pytest
from helpers import cli

import jaxphase
from jaxphase.errors import OutputError
from jaxphase.ownership import locked, results


def write(folder, command="annotate", **files):
    with results(folder, command, overwrite=True) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_only_untouched_results_of_the_same_command_go(tmp_path):
    write(tmp_path, a="1", stale="1", edited="1")
    write(tmp_path, "explain", other="1")
    (tmp_path / "edited").write_text("mine")
    write(tmp_path, a="2")
    assert contents(tmp_path) == {"a": "2", "edited": "mine", "other": "1"}


@pytest.mark.parametrize(("first", "cause"), [({"b": "1"}, "has been edited"), ({}, "not on record")])
def test_a_file_that_differs_is_never_replaced(first, cause, tmp_path):
    write(tmp_path, a="1", **first)
    (tmp_path / "b").write_text("mine")
    with pytest.raises(OutputError, match=cause):
        write(tmp_path, a="2", b="2")
    assert contents(tmp_path) == {"a": "1", "b": "mine"}


def test_corrected_phases_survive_overwrite(match, tmp_path):
    annotation = jaxphase.annotate(match)
    jaxphase.save(annotation, tmp_path)
    jaxphase.save(annotation, tmp_path, overwrite=True)
    (tmp_path / "phases.csv").write_text("corrected")
    with pytest.raises(OutputError, match=r"phases\.csv: has been edited"):
        jaxphase.save(annotation, tmp_path, overwrite=True)
    assert (tmp_path / "phases.csv").read_text() == "corrected"


@pytest.mark.parametrize("command", ["annotate sample", "prepare sample", "train tgan --data d", "demo"])
def test_two_commands_never_share_a_folder(command, tmp_path):
    with locked(tmp_path / "out"):
        done = cli(*command.split(), "--out", tmp_path / "out", "--overwrite")
    assert done.returncode == 1 and "another jaxphase command is writing there" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_url_is_never_a_local_path(match, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = [
        lambda url: jaxphase.prepare(match, url),
        lambda url: jaxphase.train("rules", data, url),
        lambda url: jaxphase.save(jaxphase.annotate(match), url),
        lambda url: jaxphase.evaluate(url, data),
        jaxphase.load_match,
    ]
    for call in calls:
        with pytest.raises(jaxphase.JaxphaseError, match=r"^unknown://bucket/run: "):
            call("unknown://bucket/run")
    assert (
        "unknown://bucket/run: cannot be written" in cli("annotate", "sample", "--out", "unknown://bucket/run").stderr
    )
    assert not list(tmp_path.iterdir())
