import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.datasets.corpus import Memory, union
from jaxphase.datasets.packing import best_fit, halves, pack, random_cuts, windows


@given(st.lists(st.integers(1, 200), min_size=1, max_size=30), st.integers(8, 70), st.integers(0, 99))
def test_every_step_is_kept_once_and_no_span_crosses_sequences(lengths, row, seed):
    stops, rng = np.cumsum(lengths), np.random.default_rng(seed)
    bounds = stops - lengths, stops, row
    for spans in (random_cuts(*bounds, rng), halves(*bounds), windows(*bounds), windows(*bounds, causal=True)):
        rows = pack(spans, row, 3, rng)
        assert sorted(rows.step[rows.kept]) == list(range(stops[-1])) and len(rows.step) % 3 == 0
        assert ((rows.step < 0) == (rows.sequence < 0)).all()
        found = [step[own == number] for step, own, _ in zip(*rows) for number in range(own.max() + 1)]
        assert sorted(own.tolist() for own in found) == sorted(list(range(*own)) for own in zip(*spans[:2]))
        assert (np.searchsorted(stops, spans.start, "right") == np.searchsorted(stops, spans.stop)).all()


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60))
def test_packing_by_size_needs_no_more_rows_than_one_at_a_time(sizes):
    rooms = []
    for size in sorted(sizes, reverse=True):
        room = min((own for own in rooms if own >= size), default=None)
        rooms.remove(room) if room else None
        rooms.append((room or 40) - size)
    row, count = best_fit(np.array(sizes), 40)
    assert count == len(rooms) and np.bincount(row, sizes).max() <= 40


def test_records_read_as_tfds_reads_them(data):
    import tensorflow_datasets as tfds

    source = tfds.builder_from_directory(data.folder / "tgan" / "1.0.0").as_data_source("match_1")
    corpus = data.corpus("tgan", data.matches[1:2])
    assert len(source) == len(corpus.lengths)
    for index, labels in enumerate(np.split(corpus.targets, corpus.starts[1:])):
        np.testing.assert_equal(corpus.read(index)._asdict() | {"label": labels}, dict(source[index]))


def test_folds_hold_their_common_matches_once(data):
    folds = [data.corpus("tgan", matches) for matches in (data.matches[:2], data.matches[:0:-1])]
    whole, numbers = union(folds)
    assert whole.lengths.sum() == data.steps(data.matches, "tgan").sum()
    for fold, own in zip(folds, numbers):
        for index in (0, len(own) - 1):
            np.testing.assert_equal(whole.read(own[index]), fold.read(index))


def test_memory_serves_again_only_once_it_is_free():
    memory = Memory()
    view = memory.array((4, 3), np.dtype(np.float16)).reshape(-1)[2:]
    other = memory.array((4, 3), np.dtype(np.float16))
    address = view.ctypes.data - 4
    assert not np.shares_memory(view, other) and address % 64 == 0
    del view
    assert memory.array((4, 3), np.dtype(np.float16)).ctypes.data == address
