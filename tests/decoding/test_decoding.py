import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.decoding.filters import filter_runs, fix
from jaxphase.decoding.viterbi import Rules, decode
from jaxphase.taxonomy import Phase, Taxonomy, load_taxonomy

PHASES = (
    Phase(name="a", min_seconds=1),
    Phase(name="b", min_seconds=3),
    Phase(name="c", min_seconds=2, never_after=("a",)),
)
TAXONOMY = Taxonomy(name="test", phases=PHASES)


def brute_force(scores, switch):
    def total(path):
        runs = [(label, len(list(run))) for label, run in itertools.groupby(path)]
        if len(runs) > 1 and any(length < PHASES[label].min_seconds for label, length in runs):
            return -np.inf
        if (0, 2) in itertools.pairwise(path):
            return -np.inf
        return scores[range(len(path)), path].sum() + switch[1:][np.diff(path) != 0].sum()

    return max(itertools.product(range(3), repeat=len(scores)), key=total)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(0, 10**6))
def test_viterbi_against_every_path(lengths, seed):
    rng, cuts = np.random.default_rng(seed), np.cumsum(lengths)[:-1]
    scores, switch = 2 * rng.normal(size=(sum(lengths), 3)), rng.normal(size=sum(lengths))
    expected = [label for own in zip(np.split(scores, cuts), np.split(switch, cuts)) for label in brute_force(*own)]
    assert decode(scores, switch, np.array(lengths), Rules.of(TAXONOMY, rate=1)).tolist() == expected


def labels(text):
    return np.array(list(text), dtype=int)


def test_filter():
    filtered = filter_runs(labels("000010000222221001"), labels("000000000000001111"), np.array([3, 3, 3]))
    assert filtered.tolist() == labels("000000000222220000").tolist()
    assert filter_runs(labels("0011122"), labels("0000000"), np.full(3, 7)).tolist() == [1] * 7


def test_fixer():
    paper, none = load_taxonomy("paper"), np.zeros(8, bool)
    assert (
        fix(labels("11221122"), labels("11221122"), labels("00000011"), none, paper, 5).tolist()
        == labels("11111122").tolist()
    )
    shot = np.arange(8) == 7
    assert (
        fix(labels("44444444"), labels("54454444"), labels("00000000"), shot, paper, 5).tolist()
        == labels("44454455").tolist()
    )
