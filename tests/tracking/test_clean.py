"""The faults of real feeds, each put into a simulated one."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from helpers import long_table, table_folder
from hypothesis import given
from hypothesis import strategies as st

import jaxphase
from jaxphase.errors import InputError
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.scene import Scene
from jaxphase.tracking.clean import clean
from jaxphase.tracking.events import with_events
from jaxphase.tracking.feed import pitch_in_metres, role_group
from jaxphase.tracking.match import ROLES
from jaxphase.tracking.possession import spells, stable_possessions
from jaxphase.tracking.slots import assign_slots
from jaxphase.tracking.synthetic import synthetic_feed

FEED, EVENTS = synthetic_feed(minutes=2)
TABLE = long_table(FEED)
SWAP = {"home": "away", "away": "home"}


def phases(match):
    return jaxphase.annotate(match).frames[["frame", "period", "time_s", "possession", "phase"]]


SAME_MATCH = {
    "turned by 180 degrees": (TABLE.assign(x=-TABLE.x, y=-TABLE.y), ""),
    "home and away swapped": (TABLE.replace({"team": SWAP, "possession": SWAP}), ""),
    "rows in another order": (TABLE.sample(frac=1, random_state=0), ""),
    "players named otherwise": (TABLE.assign(player=TABLE.player.str[::-1]), ""),
    "centimetres": (TABLE.assign(x=100 * TABLE.x, y=100 * TABLE.y), "pitch_length: 10500\npitch_width: 6800"),
    "fractions, y down": (TABLE.assign(x=TABLE.x / 105 + 0.5, y=0.5 - TABLE.y / 68), "y_axis: down"),
    "percent": (TABLE.assign(x=TABLE.x / 1.05 + 50, y=TABLE.y / 0.68 + 50), "units: percent"),
    "second half from 2700 s": (TABLE.assign(time_s=TABLE.time_s + 2700 * (TABLE.period - 1)), ""),
    "repeated frames": (pd.concat([TABLE, TABLE[:999].assign(frame=TABLE.frame + 5000)]), ""),
    "a shoot-out": (pd.concat([TABLE, TABLE[:2300].assign(period=5)]), ""),
    "a referee": (pd.concat([TABLE, TABLE[TABLE.team == "ball"].assign(team="referee", player="R")]), ""),
    "a twelfth man on the line": (
        pd.concat([TABLE, TABLE[TABLE.team == "ball"].assign(team="home", player="S", y=35)]),
        "",
    ),
}


@pytest.mark.parametrize("name", SAME_MATCH)
def test_the_same_phases(name, tmp_path):
    pd.testing.assert_frame_equal(phases(table_folder(tmp_path, *SAME_MATCH[name])), phases(TABLE))


def test_semicolons_decimal_commas_and_parquet(tmp_path):
    pd.testing.assert_frame_equal(phases(table_folder(tmp_path / "a", TABLE, sep=";", decimal=",")), phases(TABLE))
    (tmp_path / "b").mkdir()
    TABLE.to_parquet(tmp_path / "b" / "tracking.parquet")
    pd.testing.assert_frame_equal(phases(tmp_path / "b"), phases(TABLE))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.assign(x=TABLE.x / 1.05 + 50, y=TABLE.y / 0.68 + 50), "state `units`"),
        (TABLE.assign(x=3 * TABLE.x), "off the pitch"),
        (TABLE.drop(columns="period"), "no header line"),
        (TABLE.assign(x=TABLE.x.astype(str).where(TABLE.index != 4, "far")), "'far' in data row 5"),
        (TABLE.assign(time_s=1000 * TABLE.time_s), "not seconds"),
    ],
)
def test_ambiguous_tables_name_the_cause(table, cause, tmp_path):
    with pytest.raises(InputError, match=rf"tracking\.csv.*{cause}"):
        jaxphase.load_match(table_folder(tmp_path, table))


@pytest.mark.parametrize("rate", [25, 29.97, 50])
def test_any_rate_gives_the_same_phases(rate):
    frames, other = phases(clean(FEED)), phases(jaxphase.synthetic_match(minutes=2, rate=rate))
    paired = pd.merge_asof(
        *(table.sort_values("time_s") for table in (frames, other)), on="time_s", by="period", direction="nearest"
    )
    assert (paired.phase_x == paired.phase_y).mean() > 0.93


@pytest.mark.parametrize("missing", [(np.nan,) * 3, (0, 0, -10)])
@pytest.mark.parametrize(("frames", "lost"), [(10, 0), (46, 23)])
def test_short_ball_gaps_are_bridged_and_in_long_ones_it_is_amid_the_players(missing, frames, lost):
    ball = FEED.ball.copy()
    ball[100 : 100 + frames] = missing
    match = clean(dataclasses.replace(FEED, ball=ball, owner=np.zeros_like(FEED.owner), alive=FEED.period == 1))
    scene = Scene.of(match, 5)
    assert (len(stable_possessions(match).start), scene.ball_lost.sum()) == (1, lost)
    np.testing.assert_allclose(scene.ball()[scene.ball_lost], scene.players[0][scene.ball_lost].mean(axis=1), atol=1e-3)
    assert np.isfinite(build_graphs(match).graphs.context).all()


def test_no_speed_crosses_a_gap_or_a_change_of_player():
    late = (TABLE.frame >= 300) & (TABLE.player == "0-5")
    still = TABLE.assign(**TABLE.groupby(["player", "period"])[["x", "y"]].transform("mean"))
    still["x"] += 2 * (still.frame > 130)
    changed = still.assign(
        player=TABLE.player.mask(late, "substitute"), y=still.y.mask(late, -still.y), possession="home", in_play=True
    )
    sequences = build_graphs(jaxphase.load_match(changed[~changed.frame.between(100, 160)]))
    assert len(sequences.lengths) == 3
    assert sequences.graphs.nodes[..., sequences.features.nodes.index("speed")].max() == 0


def test_positions_overrule_the_stated_direction():
    match = clean(dataclasses.replace(FEED, stated_direction={1: 1, 2: 1}))
    np.testing.assert_array_equal(match.positions, clean(FEED).positions)
    assert [note[:8] for note in match.notes] == ["period 2"]


def test_red_cards_and_players_at_zero_are_masked():
    lost = TABLE.player == "1-3"
    match = jaxphase.load_match(TABLE.assign(x=TABLE.x.mask(lost, 0), y=TABLE.y.mask(lost, 0))[TABLE.player != "0-3"])
    assert (build_graphs(match).graphs.mask.sum(axis=1) == 20).all()


@given(st.integers(0, 10**6))
def test_slots_are_never_shared_and_kept_while_tracked(seed):
    rng = np.random.default_rng(seed)
    seen = np.cumsum(rng.random((40, 16)) < 0.1, axis=0) % 2 == rng.integers(2, size=16)
    player, row = np.nonzero((seen & (seen.cumsum(axis=1) <= 11)).T)
    slot = assign_slots(row, 0 * row, player)
    assert len(set(zip(row, slot))) == len(row)
    assert (np.diff(slot)[(np.diff(player) == 0) & (np.diff(row) == 1)] == 0).all()


def test_roles():
    names = {
        "TW": "GK",
        "Goalkeeper": "GK",
        "IVL": "Back",
        "LeftWingBack": "Back",
        "LA": "Winger",
        **dict.fromkeys(("DMZ", "DLM", "DRM", "MZ", "CMR", "RDM"), "Mid"),
        **dict.fromkeys(("HL", "HR", "ROM", "OHL"), "Winger"),
        "STZ": "Forward",
    }
    assert {name: ROLES[role_group(name)] for name in names} == names
    inferred = jaxphase.load_match(TABLE.drop(columns="role"))
    assert (inferred.roles == jaxphase.load_match(TABLE).roles).mean() > 0.9
    assert any("roles" in note for note in inferred.notes)


def test_pitch_sizes():
    assert pitch_in_metres("104,5", "68") == pitch_in_metres(10450, 6800) == (104.5, 68)


def test_possession_is_inferred_from_who_is_on_the_ball():
    carried = FEED.position.reshape(-1, 22, 2).copy()
    rows = np.flatnonzero(FEED.alive)
    carried[rows, 11 * FEED.owner[rows] + 9] = FEED.ball[rows, :2] + 0.3
    match = clean(dataclasses.replace(FEED, position=carried.reshape(-1, 2), owner=np.full_like(FEED.owner, -1)))
    assert (match.owner == FEED.owner)[rows].mean() > 0.9


def test_a_ball_that_lies_still_is_dead():
    ball = FEED.ball.copy()
    ball[200:300] = ball[200]
    match = clean(dataclasses.replace(FEED, ball=ball, alive=None, owner=np.zeros_like(FEED.owner)))
    assert (match.owner[210:290] == -1).all()
    assert len(spells(match).start) == 3


def test_a_ball_that_is_carried_back_while_the_players_walk_is_dead():
    ball, places = FEED.ball.copy(), FEED.position.reshape(-1, 22, 2).copy()
    seconds, ways = FEED.time[:200, None], np.exp(1j * np.arange(22))
    ball[200:400, :2] = ball[200, :2] + seconds * (1.2, 0)
    places[200:400] = places[200] + 1.1 * seconds[..., None] * np.stack([ways.real, ways.imag], axis=1)
    places[200:400, 5] = ball[200:400, :2] + 0.3
    match = clean(
        dataclasses.replace(FEED, ball=ball, position=places.reshape(-1, 2), alive=None, owner=0 * FEED.owner)
    )
    assert (match.owner[230:370] == -1).all() and (match.owner[:180] == 0).mean() > 0.9


def test_events_on_another_clock_with_y_flipped():
    match = clean(FEED)
    moved = [event._replace(seconds=event.seconds + 7.3 + 2700 * (event.period - 1), y=-event.y) for event in EVENTS]
    right, found = with_events(match, EVENTS).events, with_events(match, moved).events
    assert np.abs(found.row - right.row).max() <= 1
