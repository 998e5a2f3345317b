"""Tactical phases and shot probabilities from football tracking data.

Names are imported on first use, so that importing the package costs nothing and starts no JAX back end.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxphase.analysis.annotation import annotate as annotate
    from jaxphase.analysis.evaluate import evaluate as evaluate
    from jaxphase.analysis.explain import explain as explain
    from jaxphase.analysis.live import Live as Live
    from jaxphase.analysis.season import players as players
    from jaxphase.analysis.season import styles as styles
    from jaxphase.analysis.similar import embed as embed
    from jaxphase.analysis.similar import similar as similar
    from jaxphase.backend.runtime import tune_jax as tune_jax
    from jaxphase.datasets.prepare import prepare as prepare
    from jaxphase.errors import JaxphaseError as JaxphaseError
    from jaxphase.graphs.tensors import Columns as Columns
    from jaxphase.graphs.tensors import Features as Features
    from jaxphase.metrics.overlap import iotd as iotd
    from jaxphase.models.contract import Outputs as Outputs
    from jaxphase.models.contract import RowGraphs as RowGraphs
    from jaxphase.readers.load import load_match as load_match
    from jaxphase.registry import load_plugin as load_plugin
    from jaxphase.registry import register_features as register_features
    from jaxphase.registry import register_layer as register_layer
    from jaxphase.registry import register_loss as register_loss
    from jaxphase.registry import register_model as register_model
    from jaxphase.report.moment import clip as clip
    from jaxphase.report.save import save as save
    from jaxphase.runs.run import load_network as load_network
    from jaxphase.tracking.synthetic import synthetic_match as synthetic_match
    from jaxphase.training.batches import batches as batches
    from jaxphase.training.crossval import crossval as crossval
    from jaxphase.training.train import train as train

__version__ = "0.1.0"
_HOMES = {
    "Columns": "graphs.tensors",
    "Features": "graphs.tensors",
    "JaxphaseError": "errors",
    "Live": "analysis.live",
    "Outputs": "models.contract",
    "RowGraphs": "models.contract",
    "annotate": "analysis.annotation",
    "batches": "training.batches",
    "clip": "report.moment",
    "crossval": "training.crossval",
    "embed": "analysis.similar",
    "evaluate": "analysis.evaluate",
    "explain": "analysis.explain",
    "iotd": "metrics.overlap",
    "load_match": "readers.load",
    "load_network": "runs.run",
    "load_plugin": "registry",
    "players": "analysis.season",
    "prepare": "datasets.prepare",
    "register_features": "registry",
    "register_layer": "registry",
    "register_loss": "registry",
    "register_model": "registry",
    "save": "report.save",
    "similar": "analysis.similar",
    "styles": "analysis.season",
    "synthetic_match": "tracking.synthetic",
    "train": "training.train",
    "tune_jax": "backend.runtime",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxphase' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxphase.{_HOMES[name]}"), name)
