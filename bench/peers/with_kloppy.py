"""kloppy loading what `bench.formats` writes, in the provider's own coordinates so that it transforms nothing."""

import importlib
from pathlib import Path
from typing import Any

# The function, and the pattern of each of its files. A pattern in a list stands for a list of files.
_LOADERS: dict[str, tuple[str, list]] = {
    "skillcorner": ("load", ["*match*", "*tracking*"]),
    "skillcorner-older": ("load", ["match*", "structured*"]),
    "pff": ("load_tracking", ["metadata*", "rosters*", "*.jsonl*"]),
    "tracab": ("load", ["metadata*", "raw*"]),
    "tracab-json": ("load", ["metadata*", "raw*"]),
    "secondspectrum": ("load", ["metadata*", "data*"]),
    "sportec": ("load_tracking", ["information*", "positions*"]),
    "metrica": ("load_tracking_csv", ["Home*", "Away*"]),
    "metrica-epts": ("load_tracking_epts", ["metadata*", "tracking*"]),
    "hawkeye": ("load", [["*.ball*"], ["*.centroids*"], "metadata*"]),
    "statsperform": ("load_tracking", ["ma1*", "ma25*"]),
    "signality": ("load", ["metadata*", ["p?.json*"], "venue*"]),
}


def load(folder: Path, format: str) -> Any:
    (function, patterns), provider = _LOADERS[format], format.split("-")[0]
    files = [sorted(folder.glob(own[0])) if isinstance(own, list) else next(folder.glob(own)) for own in patterns]
    options = {"coordinates": "sportvu" if provider == "statsperform" else provider}
    if provider == "skillcorner":
        options["data_version"] = "V2" if format.endswith("older") else "V3"
    return getattr(importlib.import_module(f"kloppy.{provider}"), function)(*files, **options)
