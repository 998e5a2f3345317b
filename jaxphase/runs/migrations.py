"""Bringing the run folders of earlier formats up to date, in memory. The files stay as they are."""

from typing import Any

from jaxphase.systems.config import nested
from jaxphase.systems.config_files import stored
from jaxphase.systems.network import Weights

RUN_FORMAT = 2


def current_record(record: dict[str, Any], source: object) -> dict[str, Any]:
    """Format 1 recorded every system's settings, and knew neither plugins, signatures nor the outcomes' names."""
    record = record | {"features": {"outcomes": []} | record["features"]}
    if record["format_version"] == 1:
        config = stored(record["config"], source).checked()
        return {"parts": {}, "signatures": {}} | record | {"config": nested(config.flat())}
    return record


def current_weights(weights: Weights, version: int) -> Weights:
    """In format 1, DiffPool was the only backbone that is a whole stack, and its weights had its name."""
    if version == 1:
        return {name.replace(".backbone.diffpool.", ".backbone.custom."): own for name, own in weights.items()}
    return weights
