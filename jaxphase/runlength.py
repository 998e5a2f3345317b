"""Run-length arithmetic on flat arrays, which hold many sequences end to end."""

import numpy as np
from jaxtyping import Float, Int, Shaped


def find_runs(*keys: Shaped[np.ndarray, " steps"]) -> tuple[Int[np.ndarray, " runs"], Int[np.ndarray, " runs"]]:
    """Starts and exclusive stops of the stretches over which every key stays the same.

    >>> find_runs(np.array([4, 4, 7]))
    (array([0, 2]), array([2, 3]))
    """
    opens = np.ones(len(keys[0]), dtype=bool)
    np.not_equal(keys[0][1:], keys[0][:-1], out=opens[1:])
    for key in keys[1:]:
        opens[1:] |= key[1:] != key[:-1]
    starts = np.flatnonzero(opens)
    return starts, np.append(starts[1:], len(opens))[: len(starts)]


def run_means(
    values: Shaped[np.ndarray, "steps *rest"], starts: Int[np.ndarray, " runs"], stops: Int[np.ndarray, " runs"]
) -> Float[np.ndarray, "runs *rest"]:
    """Over each of the runs of `find_runs`."""
    return (np.add.reduceat(values, starts, dtype=float).T / (stops - starts)).T


def owners(lengths: Int[np.ndarray, " runs"]) -> Int[np.ndarray, " steps"]:
    """For each step, the run that it belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


def offsets(lengths: Int[np.ndarray, " runs"]) -> Int[np.ndarray, " runs"]:
    """Each run's first step."""
    return np.cumsum(lengths) - lengths


def ranges(starts: Int[np.ndarray, " runs"], stops: Int[np.ndarray, " runs"]) -> Int[np.ndarray, " steps"]:
    """`arange(start, stop)` for each run, joined."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(starts - offsets(lengths), lengths)
