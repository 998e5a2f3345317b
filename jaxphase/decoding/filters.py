"""The paper's post-processing: a filter for short runs, and a fixer for two rules of the game."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs
from jaxphase.taxonomy import Taxonomy

FILTER_SECONDS = {"Scoring": 1.0, "Sustained Threat": 1.0, "Finishing": 0.4}
DEFAULT_FILTER_SECONDS = 2.0
SHOT_LEAD_SECONDS = 0.4
Labels = Int[np.ndarray, " steps"]


def filter_steps(names: list[str], rate: float) -> Float[np.ndarray, " classes"]:
    return rate * np.array([FILTER_SECONDS.get(name, DEFAULT_FILTER_SECONDS) for name in names])


def filter_runs(labels: Labels, sequence: Labels, shortest: Float[np.ndarray, " classes"]) -> Labels:
    """A run shorter than L takes the commonest label within L of it. A sequence no longer than L takes its mode."""
    filtered = labels.copy()
    for first, last in zip(*find_runs(sequence)):
        own = filtered[first:last]
        for start, stop in zip(*find_runs(labels[first:last])):
            reach = round(shortest[own[start]])
            if stop - start < reach:
                own[start:stop] = np.bincount(own[max(start - reach, 0) : stop + reach]).argmax()
    return filtered


def fix(
    filtered: Labels, raw: Labels, sequence: Labels, shots: Bool[np.ndarray, " steps"], taxonomy: Taxonomy, rate: float
) -> Labels:
    """Progression and Counter Attack never touch, the earlier absorbing the later, and a shot ends a Finishing run.

    A taxonomy that lacks those phases is left as it is.
    """
    fixed = filtered.copy()
    rivals, finishing = {taxonomy.find("Progression"), taxonomy.find("Counter Attack")}, taxonomy.find("Finishing")
    for start, stop in zip(*find_runs(filtered, sequence)):
        if start and sequence[start - 1] == sequence[start] and {fixed[start - 1], fixed[start]} == rivals:
            fixed[start:stop] = fixed[start - 1]
    if finishing is not None:
        starts, stops = find_runs(raw, sequence)
        for shot in np.flatnonzero(shots).tolist():
            before = np.flatnonzero(
                (raw[starts] == finishing) & (starts <= shot) & (sequence[starts] == sequence[shot])
            )
            if len(before):
                fixed[starts[before[-1]] : stops[before[-1]]] = finishing
            lead = np.arange(max(shot + 1 - max(1, round(SHOT_LEAD_SECONDS * rate)), 0), shot + 1)
            fixed[lead[sequence[lead] == sequence[shot]]] = finishing
    return fixed
