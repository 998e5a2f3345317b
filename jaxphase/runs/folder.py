"""Starting, resuming and replacing a run folder. An old run goes only once the new one is whole."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

import yaml

from jaxphase.datasets.store import is_manifest
from jaxphase.errors import JaxphaseError, OutputError
from jaxphase.files import read_text
from jaxphase.outputs import remove, staged_file, write_json, write_text, writing
from jaxphase.ownership import require_absent, require_free
from jaxphase.runs.run import RECORD, WEIGHTS, read_record
from jaxphase.systems.config import first_difference, flattened
from jaxphase.systems.config_files import load_config
from jaxphase.taxonomy import without_wording

CONFIG, FINE_TUNING = "config.yaml", "fine-tuning.json"
REPLACEMENT = ".jaxphase-next"
"""The folder within a run's in which the run that is to replace it trains."""
_DERIVED = ("checkpoints", "metrics.jsonl", "curves.png", "tensorboard", FINE_TUNING)
_FREE_TO_CHANGE = ("train.checkpoint_seconds", "train.tensorboard", "train.data_gb")


def _difference(folder: Path, record: dict[str, Any]) -> str | None:
    """How the run in a folder differs from the one described."""
    old = read_record(folder)
    for part, digest in record["parts"].items():
        if old["parts"].get(part, digest) != digest:
            return f"the code of the {part} has changed"
    keys = ["taxonomy", "features", "labels", "data"]
    keys += ["start"] * ("start" in old and not (folder / WEIGHTS).is_file())
    old, record = (own | {"taxonomy": without_wording(own["taxonomy"])} for own in (old, record))
    configs = flattened(old["config"]), flattened(record["config"])
    return first_difference(*configs, _FREE_TO_CHANGE) or first_difference(old, {key: record[key] for key in keys})


def _states(path: Path, record: dict[str, Any]) -> bool:
    """Whether a config file has a record's settings."""
    with contextlib.suppress(JaxphaseError):
        return not first_difference(load_config(path).flat(), flattened(record["config"]), _FREE_TO_CHANGE)
    return False


def _config_text(record: dict[str, Any]) -> str:
    return yaml.safe_dump(record["config"], sort_keys=False)


def _is_as_written(folder: Path) -> bool:
    """Whether a run's config file says what its record does, and nothing more."""
    text, record = read_text(folder / CONFIG), read_record(folder)
    return text == _config_text(record) or ("#" not in text and _states(folder / CONFIG, record))


def place_for(out: Path, record: dict[str, Any], overwrite: bool, repeat: bool) -> tuple[Path, bool]:
    """The folder in which this run trains, and whether it has begun there. Nothing is changed.

    Args:
        repeat: Whether `overwrite` trains a finished run again though nothing about it differs.
    """
    if not is_manifest(out / RECORD):
        require_free(out, overwrite)
        require_absent(out, (RECORD, WEIGHTS, CONFIG, *_DERIVED))
        return out, False
    difference, replacement = _difference(out, record), out / REPLACEMENT
    if difference and not overwrite:
        raise OutputError(f"{out}: holds another run ({difference}); choose another folder or pass --overwrite")
    begun = overwrite and is_manifest(replacement / RECORD) and not _difference(replacement, record)
    if not begun and not difference and not (overwrite and repeat and (out / WEIGHTS).is_file()):
        return out, True
    if (out / CONFIG).exists() and not _is_as_written(out) and not _states(out / CONFIG, record):
        raise OutputError(f"{out / CONFIG}: has been edited, so it is not replaced; move it, or choose another folder")
    return replacement, begun


def recorded_hardware(out: Path, overwrite: bool, repeat: bool) -> dict[str, Any] | None:
    """That on which the run began that is to carry on here, if there is one. Format 1 had a CPU's defaults."""
    for folder in [out / REPLACEMENT] * overwrite + [out] * (not (overwrite and repeat and (out / WEIGHTS).is_file())):
        if is_manifest(folder / RECORD):
            return read_record(folder).get("hardware", {"platform": "cpu"})
    return None


def begin(folder: Path, record: dict[str, Any]) -> None:
    if folder.name == REPLACEMENT:
        with writing(folder):
            remove(folder)
    write_json(folder / RECORD, record)
    write_text(folder / CONFIG, _config_text(record))


def replace_with_finished(out: Path) -> None:
    """Put a finished replacement in the old run's place. Weights move last, so calling again completes it."""
    replacement = out / REPLACEMENT
    if not (replacement / WEIGHTS).is_file():
        return
    with writing(out):
        if (out / WEIGHTS).exists() or read_record(out) != read_record(replacement):
            for name in (WEIGHTS, *_DERIVED, *(path.name for path in out.glob(f"test-{'[0-9a-f]' * 8}*.npz"))):
                remove(out / name)
        if not _states(out / CONFIG, read_record(replacement)):
            shutil.copyfile(replacement / CONFIG, out / CONFIG)
        with staged_file(out / RECORD) as scratch:
            shutil.copyfile(replacement / RECORD, scratch)
        for name in (*_DERIVED, WEIGHTS):
            if (replacement / name).exists():
                remove(out / name)
                (replacement / name).replace(out / name)
        remove(replacement)
