"""Live phases: the same from a stream as from a file, and none that depend on what comes over a second later."""

import dataclasses
import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxphase
from jaxphase.analysis.live import frames_of
from jaxphase.decoding.fixed_lag import decode_with_lag
from jaxphase.decoding.viterbi import Rules, decode
from jaxphase.errors import ConfigError, InputError


def awkward(rate):
    """A possession of 70 s, a lost ball, lost players, a blank, a substitution and dropped frames."""
    match = jaxphase.synthetic_match(3, minutes=4, rate=rate)
    ball, positions, identity, owner = (
        own.copy() for own in (match.ball, match.positions, match.identity, match.owner)
    )

    def during(start, end):
        return (match.period == 1) & (match.time >= start) & (match.time < end)

    owner[during(10, 80)] = 1
    ball[during(20, 26) | during(31, 32) | during(90, 96)] = np.nan
    positions[hidden := during(50, 55) | during(90, 96)], identity[hidden] = np.nan, -1
    identity[during(60, 120) & ~hidden, 0, 4] = 15
    match = dataclasses.replace(match, ball=ball, positions=positions, identity=identity, owner=owner)
    return match.select(~during(40.1, 40.4) & ~during(105, 107))


def streamed(live, frames, **options):
    return pd.DataFrame([answer for frame in frames for answer in live.push(*frame, **options)] + live.flush())


@pytest.mark.parametrize("rate", [10, 29.97])
def test_a_stream_gives_the_answers_of_the_file(rate):
    match = awkward(rate)
    expected, answers = jaxphase.annotate(match, "live").frames, streamed(jaxphase.Live(match.rate), frames_of(match))
    assert answers.phase.tolist() == expected.phase.tolist() and answers.phase.nunique() > 3
    assert answers.team.tolist() == expected.team.str.lower().tolist()
    np.testing.assert_allclose(answers.time_s, expected.time_s, atol=1e-3)
    own = [row[f"p_{row['phase']}"] for row in expected.to_dict("records")]
    np.testing.assert_allclose(answers.probability, own, atol=2e-3)


def test_cutting_a_match_changes_no_answer_over_a_second_old():
    match = awkward(25)
    whole = jaxphase.annotate(match, "live").frames.set_index("frame")
    for last in np.random.default_rng(0).integers(100, len(match.frame), 12):
        short = jaxphase.annotate(match.select(np.arange(len(match.frame)) <= last), "live").frames.set_index("frame")
        settled = whole.index.intersection(match.frame[match.clock <= match.clock[last] - 1])
        pd.testing.assert_frame_equal(short.loc[settled], whole.loc[settled], atol=1e-4)


def test_every_possession_is_labelled_from_its_first_frame_and_within_a_second(match):
    live, waits, answered = jaxphase.Live(match.rate), [], 0
    for frame in frames_of(match):
        answers = live.push(*frame)
        waits += [frame[1] - answer.time_s for answer in answers if answer.period == frame[0]]
        answered += len(answers)
    assert answered + len(live.flush()) == (match.owner >= 0).sum() and max(waits) <= 1 + 1e-6


def test_a_feed_may_keep_its_own_direction(match):
    def turned(period, time_s, team, ball, *teams):
        return (
            period,
            time_s,
            team,
            (-ball[0], -ball[1]),
            *({id: (-x, -y) for id, (x, y) in own.items()} for own in teams),
        )

    frames = list(frames_of(match))[:200]
    other = streamed(jaxphase.Live(10), [turned(*frame) for frame in frames], home_attacks_right=False)
    pd.testing.assert_frame_equal(other, streamed(jaxphase.Live(10), frames))


def test_memory_does_not_grow_through_an_endless_possession(match):
    live, (_, _, _, *seen), sizes = jaxphase.Live(5), next(frames_of(match)), []
    for step in range(700):
        live.push(1, step / 5, "home", *seen)
        if step == 100:
            tracemalloc.start()
        if step in (350, 699):
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (
        sizes[1] - sizes[0] < 50_000
    )  # the libraries' caches take half of that, and a step kept would take five times more


def test_bad_frames_are_refused_and_cost_nothing(match):
    live, frames = jaxphase.Live(10), list(frames_of(match))[:60]
    answers = [answer for frame in frames[:30] for answer in live.push(*frame)]
    period, time_s, team, ball, home, away = frames[30]
    for bad, message in (
        (frames[3], "not later"),
        ((period, time_s, "Rovers", ball, home, away), "'home', 'away' or None"),
        ((period, time_s, team, (3000, 100), home, away), "metres"),
        ((period, time_s, team, ball, home | {"x": (0, 1)}, away), "at most 11"),
    ):
        with pytest.raises(InputError, match=message):
            live.push(*bad)
    assert [*answers, *streamed(live, frames[30:]).itertuples(index=False)] == [
        *streamed(jaxphase.Live(10), frames).itertuples(index=False)
    ]


def test_models_that_read_ahead_are_refused(data, tmp_path):
    with pytest.raises(ConfigError, match="reads ahead"):
        jaxphase.Live(25, model="tgan")
    with pytest.raises(ConfigError, match="reads ahead"):
        jaxphase.train("tgan-jraph", data, tmp_path, ["features=live"])


@given(st.integers(0, 1000), st.integers(1, 9))
def test_with_a_long_lag_the_decoder_is_viterbi(seed, steps):
    rng, lengths = np.random.default_rng(seed), np.array([steps, 4])
    scores, switch = rng.normal(size=(steps + 4, 3)).astype(np.float32), -rng.random(steps + 4).astype(np.float32)
    free = Rules((1, 1, 1), tuple(tuple(a != b for a in range(3)) for b in range(3)))
    np.testing.assert_array_equal(
        decode_with_lag(scores, switch, lengths, rate=25), decode(scores, switch, lengths, free)
    )
