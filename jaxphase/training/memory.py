"""Batches that do not fit in memory."""

import contextlib
import sys
from collections.abc import Iterator

import psutil

from jaxphase.errors import ConfigError, TrainingError
from jaxphase.systems.config import TrainSettings
from jaxphase.systems.config_files import Written

STEP_BYTES = 1600
"""One step's graph, as it is stored."""
_COPIES = 3
"""The gathered batch, its copy in the compute type, and the indices of two pages."""


def require_room(written: Written) -> None:
    """Refuse a batch that cannot even be held. It needs no checked config, so that it can come before any import."""
    values = written.inherited | written.given
    sizes = [str(values.get(f"train.{name}", TrainSettings.model_fields[name].default)) for name in ("batch", "row")]
    if not all(size.isascii() and size.isdigit() and len(size) < 20 for size in sizes):
        return
    batch, row = map(int, sizes)
    hosts = sys.modules["jax"].process_count() if "jax" in sys.modules else 1
    needed, free = _COPIES * STEP_BYTES * batch * row / hosts, psutil.virtual_memory().available
    if needed > free:
        raise ConfigError(
            f"a batch of {batch:,} rows of {row} steps needs {needed / 2**30:.0f} GB, "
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
