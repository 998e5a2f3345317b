import gzip
import subprocess
import sys
import zipfile

import pytest

from jaxphase import files
from jaxphase.errors import ConfigError, InputError, OutputError
from jaxphase.outputs import require_free, staged_folder
from jaxphase.taxonomy import load_taxonomy


def test_size_limits_hold_for_compressed_files_too(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"a" * 2000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a" * 2000))
    for name in ("a.csv", "a.csv.gz"):
        assert len(files.read_bytes(tmp_path / name, 2000)) == 2000
        with pytest.raises(InputError, match="larger than the limit"):
            files.read_bytes(tmp_path / name, 1999)


@pytest.mark.parametrize(("names", "cause"), [(["../out.txt"], "outside"), (list(map(str, range(10_001))), "limit")])
def test_archives_stay_inside_and_within_limits(names, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "")
    with pytest.raises(InputError, match=cause):
        files.unzip(tmp_path / "a.zip", tmp_path / "in")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OutputError, match="No space left"), staged_folder(tmp_path / "out") as scratch:
        (scratch / "half").touch()
        raise OSError(28, "No space left on device")
    assert not (tmp_path / "out").exists()


def test_foreign_files_are_kept(tmp_path):
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(OutputError, match="--overwrite"):
        require_free(tmp_path, overwrite=False)
    with staged_folder(tmp_path) as scratch:
        (scratch / "new").touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "new"]


def test_own_taxonomy(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "phases: [{name: Slow}, {name: Fast, intention: Go, never_after: [slow]}, {name: Long, intention: Go}]"
    )
    taxonomy = load_taxonomy(path)
    assert (taxonomy.intentions, taxonomy.parent.tolist()) == (["Slow", "Go"], [0, 1, 1])
    assert taxonomy.allowed.tolist() == [[False, False, True], [True, False, True], [True, True, False]]
    path.write_text("phases: [{name: Slow}, {name: slow}]")
    with pytest.raises(ConfigError, match="name of its own"):
        load_taxonomy(path)


def test_imports_stay_light():
    """Importing sets nothing up, and annotating needs nothing that Windows lacks."""
    code = """
import sys, jaxphase.cli
assert not {"jax", "numpy"} & set(sys.modules)
jaxphase.annotate(jaxphase.synthetic_match(minutes=1)).phases
import jaxphase.report.save, jaxphase.training.step
assert not {"tensorflow_datasets", "array_record", "grain", "jraph", "kloppy", "orbax"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
