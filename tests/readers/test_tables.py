"""Damaged tables that users write are read or refused with a message, never with a traceback."""

import contextlib

import numpy as np
import pytest
from helpers import long_table, table_folder
from hypothesis import given
from hypothesis import strategies as st

import jaxphase
from jaxphase.errors import InputError
from jaxphase.graphs.attributes import read_attributes
from jaxphase.tracking.event_names import event_kind
from jaxphase.tracking.match import EVENT_KINDS
from jaxphase.tracking.possession import account
from jaxphase.tracking.synthetic import synthetic_feed

TABLE = long_table(synthetic_feed(minutes=0.05)[0])
EVENTS = "period,time_s,team,type,player,success\n1,0.5,home,Pass,0-1,true\n2,1.0,Away,Shot on goal,1-9,no\n"
DAMAGE = st.tuples(st.integers(0, 200), st.integers(0, 5), st.text(',;:."\n\r\0-19e<>é', max_size=6))


def damaged(text, at, cut, noise):
    return text[:at] + noise + text[at + cut :]


def test_an_events_table(tmp_path):
    (table_folder(tmp_path, TABLE) / "events.csv").write_text(EVENTS)
    match = jaxphase.load_match(tmp_path)
    events = match.events
    assert [EVENT_KINDS[kind] for kind in events.kind] == ["pass", "shot"]
    assert (match.time[events.row].tolist(), events.team.tolist(), events.success.tolist()) == (
        [0.5, 1],
        [0, 1],
        [1, 0],
    )
    assert [match.player_ids[player] for player in events.player] == ["0-1", "1-9"]


@given(st.sampled_from(["tracking.csv", "events.csv"]), DAMAGE)
def test_tracking_and_events(tmp_path_factory, name, damage):
    folder = table_folder(tmp_path_factory.mktemp("match"), TABLE)
    (folder / "events.csv").write_text(EVENTS)
    (folder / name).write_bytes(damaged((folder / name).read_text(), *damage).encode())
    with contextlib.suppress(InputError):
        match = jaxphase.load_match(folder)
        assert (np.diff(match.clock) > 0).all() and not (np.abs(match.positions) > 60).any()
        assert (match.events.row < len(match.frame)).all()


@given(DAMAGE)
def test_attributes(tmp_path_factory, damage):
    path = tmp_path_factory.getbasetemp() / "players.csv"
    path.write_bytes(
        damaged("player_id,height,shots\n" + "".join(f"{n},1.{n},{n}\n" for n in range(25)), *damage).encode()
    )
    with contextlib.suppress(InputError):
        assert all(abs(np.mean(list(column.values()))) < 1e-3 for column in read_attributes(path).values.values())


def test_attributes_as_spreadsheets_write_them(tmp_path):
    (tmp_path / "a.csv").write_text("player_id;minutes;foot\n51649.0;1 200;left\n007;1\u00a0400;right\n;2 600;\n")
    table = read_attributes(tmp_path / "a.csv")
    assert table.values == {"minutes": {"51649": -1, "007": 1}}
    assert "not used: foot; 1 rows without a player" in table.account


def load_events(folder, text, settings="", table=TABLE):
    (table_folder(folder, table, settings) / "match_events.csv").write_text(text)
    return jaxphase.load_match(folder)


SHOTS = ["Penalty", "Header Goal", "Attempt Saved", "Miss", "Post", "goal", "BlockedShot", "SHOT_ON_TARGET"]
SHOTS += ["Shot (weak)", "Free kick shot", "Penalty kick", "ShotWoodWork", "Free Kick Goal"]
NOT_SHOTS = ["shot assist", "Shot Faced", "Shot Block", "Goal Kick", "Own Goal", "Missed pass", "Penalty won", "Save"]
NOT_SHOTS += ["Goal Keeper", "Pass attempt", "Header", "Chance missed", "Penalty area entry", "Free kick", "Snapshot"]


def test_which_names_are_shots():
    assert [name for name in SHOTS + NOT_SHOTS if event_kind(name) == "shot"] == SHOTS


def test_every_event_is_used_or_counted(tmp_path):
    text = "frame,team,type\n1,home,Abschluss\n2,home,Yoga\n3,,Card\n999,away,Pass\n"
    match = load_events(tmp_path, text, "events: {abschluss: Shot}")
    assert [EVENT_KINDS[kind] for kind in match.events.kind] == ["shot", "other"]
    said = " ".join(account(match))
    assert all(part in said for part in ("of which 1 are shots", "Yoga (1)", "Card (1)", "1 events outside"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,team,type,success\n1,home,Pass,maybe\n", "line 2: success 'maybe'"),
        ("frame,team,type\n1,Perth,Pass\n", "line 2: team 'Perth' is neither"),
        ("match_id,frame,team,type\n7,1,home,Pass\n8,2,home,Pass\n", "line 3: an event of match 8"),
    ],
)
def test_events_are_refused_with_their_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_events(tmp_path, text)


def test_events_share_the_rule_for_clocks(tmp_path):
    text = "period,time_s,team,type,player\n0,0.5,home,Pass,51649.0\n1,45:01,away,Pass,\n"
    match = load_events(tmp_path, text, table=TABLE.replace({"player": {"0-1": "51649"}}))
    assert (match.period[match.events.row].tolist(), match.time[match.events.row].tolist()) == ([1, 2], [0.5, 1])
    assert match.player_ids[match.events.player[0]] == "51649"
    from_zero, text = TABLE.assign(period=TABLE.period - 1), "period,time_s,team,type\n1,0.5,home,Pass\n"
    with pytest.raises(InputError, match="could be either half; state `first_period: 0`"):
        load_events(tmp_path, text, table=from_zero)
    match = load_events(tmp_path, text, "first_period: 0", from_zero)
    assert match.period[match.events.row].tolist() == [2]
