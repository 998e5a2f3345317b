import gzip
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

from jaxphase import files
from jaxphase.errors import ConfigError, InputError, OutputError
from jaxphase.outputs import staged_folder
from jaxphase.ownership import require_free
from jaxphase.settings import parse_yaml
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


def test_a_file_that_expands_without_measure_is_refused_in_little_memory(tmp_path):
    (tmp_path / "a.gz").write_bytes(
        gzip.compress(np.random.default_rng(0).bytes(1 << 20)) + gzip.compress(bytes(1 << 24)) * 300
    )
    tracemalloc.start()
    with pytest.raises(InputError, match="expands beyond the limit"):
        files.read_bytes(tmp_path / "a.gz", files.MAX_TRACKING_BYTES)
    assert tracemalloc.get_traced_memory()[1] < 200 << 20
    tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
        "train: &self {again: *self}",
    ],
    ids=["nested aliases", "merges", "itself"],
)
def test_yaml_that_expands_without_measure(text):
    with pytest.raises(InputError, match="expands beyond the limit"):
        parse_yaml(text, "mine.yaml")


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
import jaxphase.report.save
assert not [name for name in sys.modules if name.startswith("jaxphase.training")]
import jaxphase.training.step
assert not {"tensorflow_datasets", "array_record", "grain", "jraph", "kloppy", "orbax"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
