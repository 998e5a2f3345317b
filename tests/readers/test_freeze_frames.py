"""Matches that have positions only at their events."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import cli, freeze_frames, pff_event_file, samples, table_folder
from kloppy import statsbomb

import jaxphase
from jaxphase.errors import ConfigError, InputError
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.scene import facing, players_at
from jaxphase.tracking.match import ABSENT, SHOT, SHOT_OUTCOMES

STATSBOMB = tuple(f"statsbomb_3788741_{kind}.json" for kind in ("event", "360", "lineup"))


def saved(folder, table, events, settings=""):
    events.to_csv(table_folder(folder, table, settings) / "events.csv", index=False)
    return folder


def assert_same_frames(own, match):
    np.testing.assert_array_equal(own.events.team, match.events.team)
    np.testing.assert_allclose(own.clock[own.events.row], match.clock[match.events.row], atol=1e-3)
    np.testing.assert_allclose(own.ball[own.events.row, :2], match.ball[match.events.row, :2], atol=0.01)


def test_a_long_table_of_the_frames_that_events_name(match, tmp_path):
    own = jaxphase.load_match(saved(tmp_path, *freeze_frames(match)))
    assert own.freeze_frames
    assert_same_frames(own, match)
    np.testing.assert_allclose(own.positions[own.events.row], match.positions[match.events.row], atol=0.01)


def test_few_anonymous_players_stand_still_and_get_chances(match, tmp_path):
    table, events = freeze_frames(match, nearest=12)
    own = jaxphase.load_match(
        saved(tmp_path, table.assign(player="", role=""), events, "units: metres\norigin: centre")
    )
    assert_same_frames(own, match)
    sequences = build_graphs(own, "shot")
    assert (sequences.graphs.mask.sum(axis=1) == 12).all()
    assert not sequences.graphs.nodes[..., sequences.features.nodes.index("velocity_x")].any()
    annotation = jaxphase.annotate(own, "shot")
    assert annotation.chances.shot_probability.between(0, 1, "neither").all() and annotation.players.empty


def test_velocities_come_from_an_earlier_frame_of_the_same_player(match, tmp_path):
    own = jaxphase.load_match(saved(tmp_path, *freeze_frames(match)))
    sequences, event = build_graphs(own, "shot"), find_chains(own).event[5]
    rows, team = own.events.row[[event - 1, event]], own.events.team[[event, event]]
    (before, now), seconds = players_at(own, rows, team)[0], np.diff(own.clock[rows])
    velocity = 4 * sequences.graphs.nodes[5, :, sequences.features.nodes.index("velocity_x")]
    np.testing.assert_allclose(velocity, (now - before).real / seconds, atol=0.01)


def test_times_in_minutes_are_refused_until_stated(match, tmp_path):
    table, events = freeze_frames(match)
    table["time_s"] /= 60
    with pytest.raises(InputError, match="time_units"):
        jaxphase.load_match(saved(tmp_path / "unsaid", table, events))
    assert_same_frames(jaxphase.load_match(saved(tmp_path / "said", table, events, "time_units: minutes")), match)


def test_phases_are_refused_and_chances_written(match, tmp_path):
    folder = saved(tmp_path / "match", *freeze_frames(match))
    with pytest.raises(InputError, match="only at its events"):
        _ = jaxphase.annotate(folder).phases
    done = cli("annotate", folder, "--out", tmp_path / "out")
    assert done.returncode == 0 and "no phases" in done.stdout
    assert (tmp_path / "out" / "chances.csv").is_file() and not (tmp_path / "out" / "phases.csv").exists()


def test_pffs_events_without_its_tracking(match, tmp_path):
    records = pff_event_file(match, 7)
    records.insert(3, records[3] | {"possessionEvents": {"possessionEventType": "PA", "nonEvent": True}})
    (tmp_path / "7.json").write_text(json.dumps(records))
    own = jaxphase.load_match(tmp_path)
    assert (own.id, own.teams, own.freeze_frames) == ("7", match.teams, True)
    assert_same_frames(own, match)
    assert own.events.number[:5].tolist() == [0, 1, 2, 4, 5] and own.events.restarts[3]


def test_the_world_cup_recipe_reads_the_event_files_alone(match, tmp_path):
    (tmp_path / "Event Data").mkdir()
    for id, own in ((3812, match), (10517, jaxphase.synthetic_match(1, minutes=3))):
        (tmp_path / "Event Data" / f"{id}.json").write_text(json.dumps(pff_event_file(own, id)))
    data = jaxphase.prepare("pff-world-cup", tmp_path / "data", files=tmp_path)
    assert (data.usable("shot"), data.manifest["split"]["test"]) == (["3812", "10517"], ["10517"])
    with pytest.raises(ConfigError, match="only at their events"):
        jaxphase.train("tgan", data, tmp_path / "run")


def test_statsbomb_360_against_kloppy(tmp_path):
    events, views, lineups = (samples(tmp_path, *STATSBOMB) / name for name in STATSBOMB)
    own = jaxphase.load_match(tmp_path)
    theirs = statsbomb.load(events, lineups, views, coordinates="tracab")
    assert own.teams == tuple(team.name for team in theirs.metadata.teams) and own.score == (0, 3)
    ids = [event["id"] for event in json.loads(events.read_text("utf-8"))]
    shots = np.flatnonzero(own.events.kind == SHOT)
    attempts = [shot.event_id for shot in theirs.find_all("shot") if shot.result.name != "OWN_GOAL"]
    assert [ids[n] for n in own.events.number[shots]] == attempts
    assert (own.events.outcome[shots] == SHOT_OUTCOMES.index("goal")).sum() == 2  # and an own goal

    passes = {event.event_id: event for event in theirs.find_all("pass") if event.freeze_frame}
    steps = [step for step, n in enumerate(own.events.number) if ids[n] in passes][::10]
    rows, team = own.events.row[steps], own.events.team[steps]
    for step, ball, place, identity in zip(steps, facing(own.ball[rows], team), *players_at(own, rows, team)):
        event = passes[ids[own.events.number[step]]]
        assert abs(ball - complex(event.coordinates.x, event.coordinates.y) / 100) < 0.5
        seen = pd.Series({p: complex(at.x, at.y) / 100 for p, at in event.freeze_frame.players_coordinates.items()})
        assert np.median(np.abs(seen.to_numpy()[:, None] - place[identity != ABSENT]).min(axis=1)) < 0.5
        assert own.player_ids[own.events.player[step]] == event.player.player_id
