"""Batches that do not fit in memory."""

import contextlib
import sys
from collections.abc import Iterator

import psutil

from jaxphase.errors import ConfigError, TrainingError
from jaxphase.training.config import TrainSettings

STEP_BYTES = 1400
"""One step's graph, as it is stored."""
_COPIES = 3
"""The batch that is being made, the one before, and the device's."""


def require_room(settings: TrainSettings) -> None:
    """Refuse a batch that cannot even be held, before anything is loaded."""
    hosts = sys.modules["jax"].process_count() if "jax" in sys.modules else 1
    needed, free = _COPIES * STEP_BYTES * settings.batch * settings.row / hosts, psutil.virtual_memory().available
    if needed > free:
        raise ConfigError(
            f"a batch of {settings.batch:,} rows of {settings.row} steps needs {needed / 2**30:.0f} GB, "
            f"and {free / 2**30:.0f} GB are free; lower train.batch or train.row"
        )


@contextlib.contextmanager
def running_out() -> Iterator[None]:
    """Report an allocation that fails on the host or on a device."""
    try:
        yield
    except (MemoryError, RuntimeError, ValueError) as error:
        if not isinstance(error, MemoryError) and not any(
            s in str(error) for s in ("RESOURCE_EXHAUSTED", "Out of memory")
        ):
            raise
        raise TrainingError(
            "a training step does not fit in memory; lower train.batch, train.row or the widths"
        ) from error
