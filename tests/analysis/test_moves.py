"""Segments' outcomes, how shots arose, the defending side, and a user's own labels."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from helpers import cli, long_table, table_folder

import jaxphase
from jaxphase.analysis.defence import defending_shapes
from jaxphase.analysis.profiles import team_profiles
from jaxphase.errors import ConfigError, InputError
from jaxphase.readers.checksums import state_of
from jaxphase.tracking.events import Event, with_events
from jaxphase.tracking.synthetic import synthetic_feed

PLAN = "start_frame,end_frame,phase\n0,50,Maintenance\n50,100,Counter Attack\n100,150,Sustained Threat\n"
PLAN += "150,200,Progression\n200,250,Maintenance\n300,400,Build Up\n"


@pytest.fixture
def planned(match, tmp_path):
    """The home team shoots, and scores from the rebound. The away team shoots only in a spell too short for a phase."""
    owner = np.repeat([0, 1, -1, 1, 0, -1, 1, -1], [150, 100, 50, 100, 5, 195, 10, len(match.frame) - 610])
    owner[150:160], owner[160:170] = -1, 0
    shots = [Event("shot", 0, "0-9", frame=148), Event("goal", 0, "0-8", frame=165), Event("shot", 1, frame=605)]
    (tmp_path / "plan.csv").write_text(PLAN)
    own = with_events(dataclasses.replace(match, owner=owner), [Event("pass", 0, frame=5), *shots])
    return jaxphase.annotate(own, labels=tmp_path / "plan.csv")


def test_outcomes_and_how_shots_arose(planned):
    assert planned.phases.outcome.tolist() == ["goal", "goal", "goal", "kept", "stopped", "lost"]
    before = "Maintenance > Counter Attack"
    assert planned.shots.drop(columns=["match_id", "period"]).to_numpy().tolist() == [
        [1, 14.8, "Home", "H10", "", "Sustained Threat", before],
        [2, 16.5, "Home", "H9", "goal", "Sustained Threat", before],
        [3, 60.5, "Away", "", "", "", ""],
    ]
    success = team_profiles(planned.phases, planned.taxonomy).set_index(["team", "phase"]).success_rate
    assert (success["Home", "Sustained Threat"], success["Away", "Progression"]) == (1, 0)
    assert "2.0 s of them lie outside" in planned.labels.account(planned.match, planned.labelled.row)


def test_the_defending_shape_against_a_loop_over_frames(planned):
    match, profiles = planned.match, planned.profiles.set_index(["team", "phase"])
    for team, phase, rows in (("Home", "Counter Attack", range(50, 100)), ("Away", "Build Up", range(300, 400))):
        side, shapes = int(team == "Home"), []
        for row in rows:
            x, y = match.positions[row, side][match.roles[match.identity[row, side]] != 0].T
            shapes.append([min(abs(x - (52.5 if side else -52.5))), np.ptp(x), np.ptp(y)])
        assert profiles.loc[team, phase].filter(like="opponents_").tolist() == pytest.approx(
            np.mean(shapes, axis=0), abs=0.06
        )


@pytest.mark.parametrize("model", ["tgan", "skillcorner"])
def test_corrections_reach_every_output(model, tmp_path):
    folder = table_folder(tmp_path / "m", long_table(synthetic_feed(minutes=2)[0]))
    jaxphase.save(first := jaxphase.annotate(folder, model), tmp_path / "first")
    assert set(jaxphase.annotate(folder, labels=tmp_path / "first" / "sportscode.xml").phases.source) == {"model"}
    table = pd.read_csv(tmp_path / "first" / "phases.csv")
    other = next(name for name in first.taxonomy.names[::-1] if name not in set(table.phase[1:4]))
    table.loc[2, "phase"] = other
    table.drop(index=5).to_csv(tmp_path / "mine.csv", index=False)

    done = cli("annotate", folder, "--labels", tmp_path / "mine.csv", "--out", out := tmp_path / "second")
    assert done.returncode == 0, done.stderr
    again = pd.read_csv(out / "phases.csv")
    assert again.phase.tolist() == table.phase.tolist() and again.index[again.source == "user"].tolist() == [2]
    frames = pd.read_parquet(out / "frames.parquet").set_index("frame")
    assert frames.phase[table.start_frame[2]] == other
    assert "Your labels: 1 segment" in (out / "report.html").read_text(encoding="utf-8")
    for name in ("phases.csv", "sportscode.xml"):  # they are not taken for a model's own output
        assert state_of(out / name) == "edited"
        assert jaxphase.annotate(folder, labels=out / name).phases.source.tolist() == again.source.tolist()


def test_labels_of_another_match_or_taxonomy_are_refused(match, tmp_path):
    (path := tmp_path / "own.csv").write_text("match_id,start_frame,end_frame,phase\nother,0,50,Finishing\n")
    with pytest.raises(InputError, match="labels of match other"):
        jaxphase.annotate(match, labels=path)
    path.write_text(PLAN)
    with pytest.raises(InputError, match="unknown phase 'Maintenance'"):
        jaxphase.annotate(match, "skillcorner", path)


def test_results_beside_the_tracking_are_not_read_as_its_events_or_labels(planned, tmp_path):
    jaxphase.save(planned, folder := tmp_path / "m")
    for name in ("phases.csv", "sportscode.xml"):
        (folder / name).unlink()
    table_folder(folder, long_table(synthetic_feed(minutes=1)[0]))
    data = jaxphase.prepare(folder, tmp_path / "data")
    assert data.manifest["labels"] == "rules" and not len(jaxphase.load_match(folder).events.row)


def test_styles_by_match_and_for_one_team():
    pairs = [("Rovers", "City"), ("United", "Rovers FC"), ("City", "United")]
    matches = [dataclasses.replace(jaxphase.synthetic_match(n, 6), teams=own) for n, own in enumerate(pairs)]
    every = jaxphase.styles(matches)
    assert every.matches.groupby("match_id").possession.sum().tolist() == pytest.approx([1, 1, 1])
    for row in every.matches.itertuples():
        shots = every.shots[every.shots.match_id == row.match_id].team.tolist()
        assert (row.shots_for, row.shots_against) == (shots.count(row.team), shots.count(row.opponent))
    own = jaxphase.styles(matches, team="rovers")
    assert own.matches.team.tolist() == ["Rovers"] and set(own.phases.match_id) == {"synthetic-0"}
    with pytest.raises(ConfigError, match="not one of: Rovers, Rovers FC"):
        jaxphase.styles(matches, team="rov")


def test_a_shape_needs_the_last_line_in_view(planned):
    for hidden, counts in (([0], True), ([9, 10], True), ([0, 1], False), ([1, 2, 3], False)):
        identity = planned.match.identity.copy()
        identity[:, :, hidden] = -1
        shapes = defending_shapes(dataclasses.replace(planned.match, identity=identity), planned.segments)
        assert (shapes.line_height.notna() == counts).all()
