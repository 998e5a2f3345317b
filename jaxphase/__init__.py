"""Tactical phases and shot probabilities from football tracking data.

Names are imported on first use, so that importing the package costs nothing and starts no JAX back end.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxphase.analysis.annotation import annotate
    from jaxphase.analysis.explanation import explain
    from jaxphase.datasets.prepare import prepare
    from jaxphase.errors import JaxphaseError
    from jaxphase.metrics.overlap import iotd
    from jaxphase.readers.load import load_match
    from jaxphase.report.save import save
    from jaxphase.runtime import tune_jax
    from jaxphase.tracking.synthetic import synthetic_match
    from jaxphase.training.crossval import crossval
    from jaxphase.training.evaluate import evaluate
    from jaxphase.training.train import train

__version__ = "0.1.0"
__all__ = [
    "JaxphaseError",
    "annotate",
    "crossval",
    "evaluate",
    "explain",
    "iotd",
    "load_match",
    "prepare",
    "save",
    "synthetic_match",
    "train",
    "tune_jax",
]

_HOMES = {
    "JaxphaseError": "errors",
    "annotate": "analysis.annotation",
    "crossval": "training.crossval",
    "evaluate": "training.evaluate",
    "explain": "analysis.explanation",
    "iotd": "metrics.overlap",
    "load_match": "readers.load",
    "prepare": "datasets.prepare",
    "save": "report.save",
    "synthetic_match": "tracking.synthetic",
    "train": "training.train",
    "tune_jax": "runtime",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxphase' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxphase.{_HOMES[name]}"), name)
