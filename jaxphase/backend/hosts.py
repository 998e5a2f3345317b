"""Keeping the processes of one run in agreement. Only the main one reads and writes the run's folder."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxphase.errors import JaxphaseError

Result = TypeVar("Result")


def is_main() -> bool:
    """Whether this is the process that writes files and prints."""
    return jax.process_index() == 0


def from_main(function: Callable[[], Result]) -> Result:
    """Call a function in the main process alone. Every process gets its result, or its error."""
    if jax.process_count() == 1:
        return function()
    outcome: tuple[Any, Exception | None] = None, None
    if is_main():
        try:
            outcome = function(), None
        except (JaxphaseError, OSError) as error:
            outcome = None, error
    message = np.frombuffer(pickle.dumps(outcome), np.uint8)
    padded = np.zeros(1 << int(multihost_utils.broadcast_one_to_all(np.int32(len(message).bit_length()))), np.uint8)
    padded[: len(message)] = message
    result, failure = pickle.loads(np.asarray(multihost_utils.broadcast_one_to_all(padded), np.uint8).tobytes())
    if failure:
        raise failure
    return result


def largest(*values: float) -> list[float]:
    """Of each value, over all processes."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.float32)).max(axis=0).tolist()
