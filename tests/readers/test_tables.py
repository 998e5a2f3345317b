"""Damaged tables that users write are read or refused with a message, never with a traceback."""

import contextlib

import numpy as np
from helpers import long_table, table_folder
from hypothesis import given
from hypothesis import strategies as st

import jaxphase
from jaxphase.errors import InputError
from jaxphase.graphs.attributes import read_attributes
from jaxphase.tracking.match import EVENT_KINDS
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
        assert all(abs(np.mean(list(column.values()))) < 1e-3 for column in read_attributes(path).values())
