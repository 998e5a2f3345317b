import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.datasets.loader import Epoch
from jaxphase.datasets.packing import halves, pack, random_cuts, windows


@given(st.lists(st.integers(1, 200), min_size=1, max_size=30), st.integers(8, 70), st.integers(0, 99))
def test_every_step_is_kept_once_and_rows_fit(lengths, row, seed):
    stops, rng = np.cumsum(lengths), np.random.default_rng(seed)
    bounds = stops - lengths, stops, row
    for pieces in (random_cuts(*bounds, rng), halves(*bounds), windows(*bounds), windows(*bounds, causal=True)):
        rows = pack(pieces, row, rng)
        assert sorted(step for own in rows for piece in own for step in piece.keep) == list(range(stops[-1]))
        assert all(sum(piece.stop - piece.start for piece in own) <= row for own in rows)
        assert all(np.searchsorted(stops, p.start, "right") == np.searchsorted(stops, p.stop) for p in pieces)


def test_hosts_see_each_example_once_an_epoch(data):
    corpus, rng = data.corpus("tgan", data.matches), np.random.default_rng(0)
    rows = pack(random_cuts(corpus.starts, corpus.starts + corpus.lengths, 64, rng), 64, rng)
    numbers = {"number": 1 + np.arange(len(corpus.sequence))}
    batches = [
        b
        for local in (slice(0, 3), slice(3, 6))
        for b in Epoch(corpus, numbers, rows, 64, 5, (0,), True, 0, local).batches(prefetch=2)
    ]
    number = np.concatenate([batch.targets["number"] for batch in batches])
    assert sorted(number[number > 0]) == numbers["number"].tolist()
    context = np.concatenate([batch.graphs.context for batch in batches])
    np.testing.assert_array_equal(
        context[number > 0], corpus.collect(lambda graphs: graphs.context)[number[number > 0] - 1]
    )
    assert (number == 0).mean() < 0.3
