"""A simulated long table, changed in one way at a time. It gives the clean table's result or a refusal."""

import functools
import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import long_table, table_folder
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxphase
from jaxphase.errors import InputError, JaxphaseError
from jaxphase.tracking.synthetic import synthetic_feed

HOME, AWAY = "Sydney FC", "Atlético Adelaide"
NAMES = {"home": HOME, "away": AWAY}
CORNER = np.array([52.5, 34])


@functools.cache
def clean_table(seed=0):
    """Some positions are lost, so that markers have a place to go."""
    table = long_table(synthetic_feed(seed, minutes=2, rate=5)[0]).replace({"team": NAMES, "possession": NAMES})
    lost = (np.random.default_rng(seed).random(len(table)) < 0.01) & (np.hypot(table.x, table.y) > 8)
    table.loc[lost, ["x", "y"]] = np.nan
    return table


def moved(table, scale=1, shift=0):
    x, y = ((table[["x", "y"]].to_numpy() + shift) * scale).T
    return table.assign(x=x, y=y)


def spelled(table, home, away):
    return table.replace({column: {HOME: home, AWAY: away} for column in ("team", "possession")})


def load(folder, table, more="", **csv):
    return jaxphase.load_match(table_folder(folder, table, f"home: {HOME}\naway: {AWAY}\n{more}", **csv))


@functools.cache
def clean_frames(seed):
    table = clean_table(seed).copy()
    table.attrs = NAMES
    return jaxphase.annotate(table).frames


def assert_clean(match, seed=0):
    """Rounding in another unit may move a boundary by a step."""
    frames, expected = jaxphase.annotate(match).frames, clean_frames(seed)
    assert match.teams == (HOME, AWAY)
    columns = ["frame", "period", "time_s", "possession", "team"]
    pd.testing.assert_frame_equal(frames[columns], expected[columns])
    assert (frames.phase != expected.phase).sum() <= 2


def change(function, *choices):
    return st.tuples(*map(st.sampled_from, choices)).map(lambda values: functools.partial(function, *values))


UNITS = [100, 10, 1000, 1 / 0.9144, 1 / 0.3048, 0.001, 1 / CORNER, 0.5 / CORNER, 50 / CORNER, 0.5, 2, 1.2, 0.8]
CLOCKS = [
    lambda t: t.assign(period=t.period - 1),
    lambda t: t.assign(period=1, time_s=t.frame / 5),
    *(lambda t, s=s: t.assign(time_s=t.time_s * s) for s in (1 / 60, 1000, 5, 100)),
    *(lambda t, f=f: t.assign(time_s=f(t.time_s)) for f in (np.floor, np.round, np.ceil)),
    *(lambda t, s=s: t.assign(time_s=t.time_s + s * (t.period - 1)) for s in (2700, 60, 960, 3700)),
    lambda t: t.assign(time_s=t.frame / 5 + 1.7e9),
    lambda t: t.assign(time_s=t.frame / 5 + 300),
    lambda t: t.assign(time_s=60 - t.time_s),
]
SPELLINGS = [("home", "away"), ("H", "A"), ("Sydney", "Adelaide"), ("SYDNEY F.C.", "atletico adelaide"), ("B", "A")]
SPELLINGS += [("2", "1"), ("SYD", "ADL"), ("Sydney", "away"), ("Perth", "Adelaide"), ("Home Team", "Away Team")]
CHANGES = {
    "units": change(lambda scale, shift, t: moved(t, scale, shift), UNITS, [0, CORNER]),
    "origin": change(lambda x, y, t: moved(t, 1, (x, y)), [0, 52.5, -52.5, 10], [0, 34, -34, 10]),
    "axes": change(
        lambda swap, signs, corner, t: moved(moved(t, signs), *corner).rename(columns=swap),
        [{}, {"x": "y", "y": "x"}],
        list(itertools.product((1, -1), repeat=2)),
        [(1, 0), (1, CORNER), (0.5 / CORNER, CORNER)],
    ),
    "clock": change(lambda clock, t: clock(t), CLOCKS),
    "markers": change(
        lambda marker, frame, t: moved(t, *frame).fillna({"x": marker, "y": marker}),
        [0, -1, -99, 999, -999, -9999, 9999, 65535, -1e6, np.inf],
        [(1, 0), (1, CORNER), (100, 0), (0.5 / CORNER, CORNER)],
    ),
    "teams": change(lambda names, t: spelled(t, *names), SPELLINGS),
    "order": change(
        lambda by, up, t: t.sort_values(by, ascending=up).iloc[:, ::-1], ["player", "x", "team", "frame"], [True, False]
    ),
}
SAVED = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "na_rep": st.sampled_from(["", "NaN", "NA", "#N/A", "null", "-"]),
    }
)


@pytest.mark.parametrize("kind", CHANGES)
@settings(max_examples=30)
@given(data=st.data(), seed=st.integers(0, 2))
def test_the_clean_result_or_a_refusal(kind, tmp_path_factory, data, seed):
    try:
        match = load(tmp_path_factory.mktemp("match"), data.draw(CHANGES[kind])(clean_table(seed)))
    except InputError as error:
        assert "tracking.csv" in str(error) and "malformed" not in str(error)
    else:
        assert_clean(match, seed)


@settings(max_examples=20)
@given(SAVED)
def test_however_it_is_saved(tmp_path_factory, saved):
    assert_clean(load(tmp_path_factory.mktemp("match"), clean_table(), **saved))


TABLE = clean_table()
YARDS = moved(TABLE, 1 / 0.9144)
PUT_RIGHT = {
    "x and y swapped": (TABLE.rename(columns={"x": "y", "y": "x"}), ""),
    "-9999 for lost": (TABLE.fillna({"x": -9999, "y": -9999}), ""),
    "-9999 in x alone": (TABLE.fillna({"x": -9999, "y": 3}), ""),
    "(0, 0) for lost": (TABLE.fillna({"x": 0, "y": 0}), ""),
    "(0, 0) at a corner": (moved(TABLE, 1, CORNER).fillna({"x": 0, "y": 0}), ""),
    "yards stated": (YARDS, "units: yd\npitch_length: 105\npitch_width: 68"),
    "a pitch in yards": (moved(YARDS, 1, CORNER / 0.9144), "units: yards\npitch_length: 114.83\npitch_width: 74.37"),
    "meters": (TABLE, "units: Meters\norigin: center"),
    "periods 0 and 1": (CLOCKS[0](TABLE), ""),
    "whole seconds": (TABLE.assign(time_s=TABLE.time_s // 1), ""),
    "minutes stated": (TABLE.assign(time_s=TABLE.time_s / 60), "time_units: minutes"),
    "a running clock": (TABLE.assign(time_s=TABLE.frame / 5), ""),
    "a video's clock": (TABLE.assign(time_s=TABLE.time_s + 900 * TABLE.period), "kick_offs: [900, 1800]"),
    "shorter names": (spelled(TABLE, "Sydney", "Adelaide"), ""),
    "codes stated": (spelled(TABLE, "2", "1"), "teams: {2: home, 1: away}"),
}


@pytest.mark.parametrize("name", PUT_RIGHT)
def test_what_has_one_reading_is_put_right(name, tmp_path):
    assert_clean(load(tmp_path, *PUT_RIGHT[name]))


SMALL = moved(TABLE, (90 / 105, 55 / 68), CORNER)
REFUSED = {
    "yards": (YARDS, "", "state `units`"),
    "yards on a stated pitch": (YARDS, "pitch_length: 105\npitch_width: 68", "state `units`"),
    "a pitch in yards": (YARDS, "pitch_length: 115\npitch_width: 74", "may be in yards; state `units: yards`"),
    "a small pitch from its corner": (SMALL, "", "`pitch_length`, `pitch_width` in match.yaml"),
    "minutes": (TABLE.assign(time_s=TABLE.time_s / 60), "", "state `time_units`"),
    "a video's clock": (TABLE.assign(time_s=TABLE.time_s + 900 * TABLE.period), "", "`kick_offs"),
    "another team": (spelled(TABLE, "Perth", AWAY), "", f"has .*Perth.*, but match.yaml has {HOME} and"),
    "two teams in possession": (TABLE.assign(possession=TABLE.team.replace("ball", "")), "", r"\(line 13\) differs"),
    "a row without a time": (TABLE.assign(time_s=TABLE.time_s.mask(TABLE.index == 7)), "", r"\(line 9\) lacks"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_ambiguous_names_its_setting(name, tmp_path):
    table, stated, message = REFUSED[name]
    with pytest.raises(JaxphaseError, match=message):
        load(tmp_path, table, stated)


@pytest.mark.parametrize("size", [(90, 55), (73, 46)])
def test_a_stated_small_pitch(size, tmp_path):
    table = moved(TABLE, np.array(size) / (105, 68), CORNER)
    match = load(tmp_path, table, f"pitch_length: {size[0]}\npitch_width: {size[1]}")
    assert match.pitch == size
    np.testing.assert_allclose(match.ball[:, 0], jaxphase.load_match(TABLE).ball[:, 0] * -size[0] / 105, atol=1e-3)


def test_one_team_named_settles_both(tmp_path):
    table = spelled(TABLE, "Sydney", "Adelaide")
    assert jaxphase.load_match(table_folder(tmp_path, table, "away: Adelaide")).teams == ("Sydney", "Adelaide")
    derby = table_folder(tmp_path, spelled(TABLE, "Western Sydney", "Sydney"), "away: Sydney FC")
    assert jaxphase.load_match(derby).teams == ("Western Sydney", "Sydney FC")
    with pytest.raises(InputError, match="state `home`"):
        jaxphase.load_match(table.replace({"possession": {"Sydney": "home", "Adelaide": "away"}}))


def test_a_recording_that_starts_before_the_kick_off(tmp_path):
    first = TABLE[TABLE.frame == 0].assign(possession="")
    waiting = [first.assign(frame=frame - 70, time_s=frame / 5) for frame in range(70)]
    match = load(tmp_path, pd.concat([*waiting, TABLE.assign(time_s=TABLE.time_s + 14 * (TABLE.period == 1))]))
    assert_clean(match)
    assert "period 1: kicks off at frame 0; the 14.0 s before are dropped" in match.notes


def test_rows_that_are_dropped_are_counted(tmp_path):
    ball = TABLE[TABLE.team == "ball"].dropna(subset="x")
    extra = [ball[:3], TABLE[:2], ball[:4].assign(team="referee"), ball[:5].assign(team="")]
    notes = " ".join(load(tmp_path, pd.concat([TABLE, *extra]).assign(speed=1)).notes)
    for part in ("3 repeated rows of the ball", "2 repeated positions", "no team (5), referee (4)", "not used: speed"):
        assert part in notes


@pytest.mark.parametrize(("quotes", "message"), [(1, "line 3: a quote is not closed"), (2, r"\(line 3\) has a quote")])
def test_a_quote_never_swallows_rows(quotes, message, tmp_path):
    path = table_folder(tmp_path, TABLE) / "tracking.csv"
    text = path.read_text(encoding="utf-8").replace(",0-1,", ',"0-1,', 1)
    path.write_text(text.replace(",0-9,", ',0-9",', quotes - 1), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        jaxphase.load_match(tmp_path)


def test_a_workbook_of_any_name(tmp_path):
    table = TABLE[TABLE.frame < 40]
    table.to_excel(tmp_path / "export (2).xlsx", index=False)
    np.testing.assert_array_equal(jaxphase.load_match(tmp_path).positions, jaxphase.load_match(table).positions)
