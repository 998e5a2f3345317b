"""Decoding for live use: each step is labelled by the best path through a few more steps, and stays so."""

import collections

import numpy as np
from jaxtyping import Float, Int

LAG_SECONDS = 0.2
"""With the 0.8 s that the features look ahead, this makes 1 s."""


class FixedLag:
    """One sequence's decoder. It keeps no minimum durations or order of phases, so it can mend a mistake."""

    def __init__(self, rate: float) -> None:
        self.lag = int(LAG_SECONDS * rate + 1e-6)
        self.totals = np.zeros(0)
        self.sources: collections.deque[Int[np.ndarray, " classes"]] = collections.deque(maxlen=self.lag)
        self.waiting = 0

    def _best_path(self) -> list[int]:
        path = [int(self.totals.argmax())]
        for source in reversed(self.sources):
            path.append(int(source[path[-1]]))
        return path[::-1]

    def push(self, scores: Float[np.ndarray, " classes"], switch: float) -> list[int]:
        """The label of the step `lag` before this one, if there is one. A change of class earns `switch`."""
        if len(self.totals):
            arrivals = self.totals[:, None] + switch * (1 - np.eye(len(scores)))
            self.sources.append(arrivals.argmax(axis=0))
            scores = scores + arrivals.max(axis=0)
        self.totals = scores - scores.max()
        if self.waiting < self.lag:
            self.waiting += 1
            return []
        return self._best_path()[:1]

    def rest(self) -> list[int]:
        """The labels that are still to be given, once the sequence has ended."""
        return self._best_path()[-self.waiting :] if self.waiting else []


def decode_with_lag(
    scores: Float[np.ndarray, "steps classes"],
    switch: Float[np.ndarray, " steps"],
    lengths: Int[np.ndarray, " sequences"],
    rate: float,
) -> Int[np.ndarray, " steps"]:
    labels: list[int] = []
    for stop in np.cumsum(lengths).tolist():
        decoder = FixedLag(rate)
        for step in range(len(labels), stop):
            labels += decoder.push(scores[step], switch[step])
        labels += decoder.rest()
    return np.array(labels, np.int32)
