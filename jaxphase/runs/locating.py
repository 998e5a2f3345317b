"""Where a model's files are. Nothing here imports JAX."""

from pathlib import Path
from typing import Any

from jaxphase.bundled import bundled
from jaxphase.files import local_path, url_of

RECORD, WEIGHTS = "run.json", "weights.npz"


def run_folder(model: str | Path) -> Path:
    """A run folder of that name comes before a shipped model."""
    folder = local_path(model)
    return (
        bundled("shipped").get(model, folder) if isinstance(model, str) and not (folder / RECORD).is_file() else folder
    )


def model_files(model: Any) -> list[Path]:
    """Those of a finished run on this machine. Of anything else, none."""
    if not isinstance(model, str | Path) or url_of(model):
        return []
    files = [run_folder(model) / name for name in (RECORD, WEIGHTS)]
    return files if all(path.is_file() for path in files) else []
