"""Cutting sequences into spans, and packing spans into rows of one length."""

import bisect
import collections
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from jaxphase.runlength import offsets, owners, ranges

PADDING = -1
Bounds = Int[np.ndarray, " sequences"]


class Spans(NamedTuple):
    """Stretches `start:stop` of a corpus's steps, each within one sequence. A prediction keeps part of each."""

    start: Int[np.ndarray, " spans"]
    stop: Int[np.ndarray, " spans"]
    keep_start: Int[np.ndarray, " spans"]
    keep_stop: Int[np.ndarray, " spans"]

    @classmethod
    def whole(cls, start: Int[np.ndarray, " spans"], stop: Int[np.ndarray, " spans"]) -> Self:
        return cls(start, stop, start, stop)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts)))

    @property
    def sizes(self) -> Int[np.ndarray, " spans"]:
        return self.stop - self.start

    def take(self, chosen: Any) -> "Spans":
        return Spans(*(column[chosen] for column in self))

    def moved(self, by: Int[np.ndarray, " spans"]) -> "Spans":
        return Spans(*(column + by for column in self))


class Rows(NamedTuple):
    """Packed rows, as indices."""

    step: Int[Any, "*rows length"]
    """Which step lies at each place, or `PADDING`."""
    sequence: Int[Any, "*rows length"]
    """Which of its row's spans that step belongs to, or `PADDING`."""
    kept: Bool[Any, "*rows length"]

    def take(self, rows: Any) -> "Rows":
        return Rows(*(column[rows] for column in self))


def random_cuts(starts: Bounds, stops: Bounds, length: int, rng: np.random.Generator) -> Spans:
    """Every step once. Long sequences are cut at other places in each epoch."""
    parts = []
    while True:
        left, cuts = stops - starts, stops.copy()
        long = left > length
        cuts[long] = starts[long] + rng.integers((length + 1) // 2, np.minimum(length, left[long] - length // 4) + 1)
        parts.append(Spans.whole(starts, cuts))
        if not long.any():
            return Spans.joined(parts)
        starts, stops = cuts[long], stops[long]


def halves(starts: Bounds, stops: Bounds, length: int) -> Spans:
    """Sequences halved until they fit, as the paper does."""
    while (long := stops - starts > length).any():
        middles = (starts[long] + stops[long]) // 2
        starts, stops = np.sort(np.append(starts, middles)), np.sort(np.append(stops, middles))
    return Spans.whole(starts, stops)


def windows(starts: Bounds, stops: Bounds, length: int, causal: bool = False) -> Spans:
    """Overlapping windows, each keeping its middle, or its end if `causal`. Every step is kept once."""
    stride = length // 2
    counts = 1 - (np.minimum(length - (stops - starts), 0) // stride)
    sequence, number = owners(counts), ranges(0 * counts, counts)
    start = starts[sequence] + number * stride
    stop = np.minimum(start + length, stops[sequence])
    keep_stop = np.where(causal | (stop == stops[sequence]), stop, stop - stride // 2)
    return Spans(start, stop, np.where(number == 0, start, np.roll(keep_stop, 1)), keep_stop)


def best_fit(
    sizes: Int[np.ndarray, " spans"], length: int, rng: np.random.Generator | None = None
) -> tuple[Int[np.ndarray, " spans"], int]:
    """Each span's row, and the number of rows. With `rng`, which spans share a row and the order of rows vary.

    The longest go first, each to the fullest row that has room. Spans of one size are placed together (Krell et al.
    2021), so the loop's length depends on `length` and not on the number of spans.
    """
    with_room: dict[int, list[int]] = collections.defaultdict(list)
    rooms: list[int] = []
    rows: list[int] = []
    opened, counts = 0, np.bincount(sizes)
    for size in np.flatnonzero(counts)[::-1].tolist():
        left = int(counts[size])
        while left:
            at = bisect.bisect_left(rooms, size)
            if at == len(rooms):
                new = -(-left // (length // size))
                with_room[length], opened = list(range(opened, opened + new)), opened + new
                rooms.append(length)
            room = rooms[at]
            chosen, with_room[room] = with_room[room][:left], with_room[room][left:]
            if not with_room[room]:
                del rooms[at]
            if not with_room[room - size]:
                bisect.insort(rooms, room - size)
            with_room[room - size] += chosen
            rows += chosen
            left -= len(chosen)
    order = rng.permutation(len(sizes)) if rng else np.arange(len(sizes))
    row = np.empty(len(sizes), int)
    row[order[np.argsort(-sizes[order], kind="stable")]] = rows
    return (rng.permutation(opened)[row] if rng else row), opened


def lay_out(spans: Spans, row: Int[np.ndarray, " spans"], count: int, length: int) -> Rows:
    """`count` rows, in which each span lies in its `row`."""
    order = np.argsort(row, kind="stable")
    spans, row = spans.take(order), row[order]
    first_of_row, before = np.searchsorted(row, row), offsets(spans.sizes)
    place = row * length + before - before[first_of_row]

    def spread(values: Any, start: np.ndarray, stop: np.ndarray, elsewhere: np.generic) -> np.ndarray:
        """Each span's value over the places of its steps `start:stop`."""
        edges = (np.stack([start, stop], axis=1) + (place - spans.start)[:, None]).ravel()
        runs = np.full(len(edges) + 1, elsewhere)
        runs[1::2] = values
        return np.repeat(runs, np.diff(edges, prepend=0, append=count * length)).reshape(count, length)

    sequence = spread(np.arange(len(row)) - first_of_row, spans.start, spans.stop, np.int32(PADDING))
    step = spread(spans.start - place % length, spans.start, spans.stop, np.int32(-length))
    step += np.arange(length, dtype=np.int32)
    return Rows(
        np.maximum(step, PADDING, out=step), sequence, spread(True, spans.keep_start, spans.keep_stop, np.False_)
    )


def pack(spans: Spans, length: int, multiple: int = 1, rng: np.random.Generator | None = None) -> Rows:
    """The spans in few rows, with rows of padding to make their number a `multiple`."""
    row, count = best_fit(spans.sizes, length, rng)
    return lay_out(spans, row, max(-(-count // multiple), 1) * multiple, length)
