"""Cutting sequences into pieces, and packing pieces into rows of one length."""

import bisect
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.tensors import EDGE_NAMES, SLOTS, Graphs
from jaxphase.tracking.match import SIDE

PADDING = -1


class Piece(NamedTuple):
    """The steps `start:stop` of a corpus, of which `keep` count in a prediction."""

    start: int
    stop: int
    keep: range


def _whole(start: int, stop: int) -> Piece:
    return Piece(start, stop, range(start, stop))


def random_cuts(
    starts: Int[np.ndarray, " n"], stops: Int[np.ndarray, " n"], length: int, rng: np.random.Generator
) -> list[Piece]:
    """Every step once. Long sequences are cut at other places in each epoch."""
    pieces = []
    for start, stop in zip(starts.tolist(), stops.tolist()):
        while stop - start > length:
            cut = start + int(rng.integers((length + 1) // 2, min(length, stop - start - length // 4) + 1))
            pieces.append(_whole(start, cut))
            start = cut
        pieces.append(_whole(start, stop))
    return pieces


def halves(starts: Int[np.ndarray, " n"], stops: Int[np.ndarray, " n"], length: int) -> list[Piece]:
    """Sequences halved until they fit, as the paper does."""

    def halve(start: int, stop: int) -> list[Piece]:
        middle = (start + stop) // 2
        return [_whole(start, stop)] if stop - start <= length else halve(start, middle) + halve(middle, stop)

    return [piece for start, stop in zip(starts.tolist(), stops.tolist()) for piece in halve(start, stop)]


def windows(
    starts: Int[np.ndarray, " n"], stops: Int[np.ndarray, " n"], length: int, causal: bool = False
) -> list[Piece]:
    """Overlapping windows, each keeping its middle, or its end if `causal`. Every step is kept once."""
    stride = length // 2
    pieces = []
    for first, stop in zip(starts.tolist(), stops.tolist()):
        start, kept = first, first
        while kept < stop:
            end = min(start + length, stop)
            until = end if causal or end == stop else end - stride // 2
            pieces.append(Piece(start, end, range(kept, until)))
            start, kept = start + stride, until
    return pieces


def pack(pieces: list[Piece], length: int, rng: np.random.Generator | None = None) -> list[list[Piece]]:
    """Best fit, longest first. With `rng`, which pieces share a row and the order of rows vary."""
    sizes = np.array([piece.stop - piece.start for piece in pieces])
    rows: list[list[Piece]] = []
    room: list[tuple[int, int]] = []
    for index in np.argsort(-sizes * (rng.uniform(0.8, 1.2, len(sizes)) if rng else 1), kind="stable").tolist():
        size = int(sizes[index])
        place = bisect.bisect_left(room, (size, 0))
        if place == len(room):
            room.append((length, len(rows)))
            rows.append([])
        free, row = room.pop(place)
        rows[row].append(pieces[index])
        if free > size:
            bisect.insort(room, (free - size, row))
    return [rows[index] for index in rng.permutation(len(rows))] if rng else rows


def fill(
    corpus: Corpus, rows: list[list[Piece]], length: int
) -> tuple[Graphs, Int[np.ndarray, "rows length"], Int[np.ndarray, "rows length"]]:
    """The rows' graphs, each step's piece within its row, and its number in the corpus."""
    shape = (len(rows), length)
    graphs = Graphs(
        nodes=np.zeros((*shape, SLOTS, len(corpus.features.nodes)), np.float16),
        edges=np.zeros((*shape, SIDE, SIDE, len(EDGE_NAMES)), np.float16),
        context=np.zeros((*shape, len(corpus.features.context)), np.float16),
        mask=np.zeros((*shape, SLOTS), bool),
        role=np.zeros((*shape, SLOTS), np.int8),
    )
    sequence, step = np.full(shape, PADDING, np.int32), np.full(shape, PADDING)
    for row, pieces in enumerate(rows):
        at = 0
        for number, (start, stop, _) in enumerate(pieces):
            record = int(corpus.sequence[start])
            there, here = (
                slice(start - corpus.starts[record], stop - corpus.starts[record]),
                slice(at, at + stop - start),
            )
            for into, source in zip(graphs, corpus.read(record)):
                into[row, here] = source[there]
            sequence[row, here], step[row, here], at = number, np.arange(start, stop), here.stop
    return graphs, sequence, step
