import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import jaxphase
from jaxphase.analysis.agreement import compare_files
from jaxphase.analysis.profiles import team_profiles, transitions
from jaxphase.bundled import bundled
from jaxphase.errors import InputError
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.match import NO_EVENTS

COLUMNS = (
    "match_id period possession team start_frame end_frame start_s end_s intention phase confidence outcome source"
)


@pytest.mark.parametrize("model", ["tgan", "skillcorner", "live", "rules"])
def test_the_two_tables_agree(model, match):
    annotation = jaxphase.annotate(match, model)
    phases, frames = annotation.phases, annotation.frames
    assert list(phases) == COLUMNS.split()
    assert list(frames)[:6] == ["frame", "period", "time_s", "possession", "team", "phase"]
    assert np.repeat(phases.phase, phases.end_frame - phases.start_frame).tolist() == frames.phase.tolist()
    assert frames.team.tolist() == [match.teams[team] for team in match.owner[frames.frame]]
    np.testing.assert_allclose(frames.filter(like="p_").sum(axis=1), 1, atol=1e-5)


def test_mirroring_changes_nothing(match):
    mirrored = dataclasses.replace(
        match, ball=match.ball * np.float32([1, -1, 1]), positions=match.positions * np.float32([1, -1])
    )
    pd.testing.assert_frame_equal(jaxphase.annotate(mirrored).frames, jaxphase.annotate(match).frames, atol=1e-5)


def test_shots_need_events(match):
    frames = jaxphase.annotate(match, "shot").frames
    assert list(frames)[-1] == "shot_probability"
    assert frames.shot_probability.between(0, 1, "neither").all() and set(frames.frame) <= set(match.events.row)
    with pytest.raises(InputError, match="need events"):
        jaxphase.annotate(dataclasses.replace(match, events=NO_EVENTS), "shot")


def test_shipped_models_are_small_and_have_cards():
    assert list(bundled("shipped")) == ["live", "shot", "skillcorner", "tgan"]
    for folder in bundled("shipped").values():
        assert sum(path.stat().st_size for path in folder.iterdir()) < 5e6
        assert "jaxphase train" in (folder / "README.md").read_text(encoding="utf-8")


def test_comparing_files(tmp_path):
    (tmp_path / "a.csv").write_text("period,start_s,end_s,phase\n1,0,10,Build Up\n2,0,10,Build Up\n")
    (tmp_path / "b.csv").write_text("period,start_s,end_s,phase\n1,0,7,Build Up\n1,7,8,Finishing\n1,8,30,Build Up\n")
    scores = compare_files(tmp_path / "a.csv", tmp_path / "b.csv")["phases"]["decoded"]
    assert (scores["accuracy"], scores["iotd"]["recall"][0][0]) == pytest.approx((0.45, 0.35))


def test_profiles():
    rows = [(1, 0, 6, "Maintenance"), (1, 6, 8, "Progression"), (2, 20, 22, "Maintenance")]
    phases = pd.DataFrame(rows, columns=["possession", "start_s", "end_s", "phase"]).assign(match_id="m", team="A")
    profile = team_profiles(phases, load_taxonomy("paper")).set_index("phase")
    assert profile.loc["Maintenance", ["segments", "share", "success_rate"]].tolist() == [2, 0.8, 0.5]
    assert transitions(phases, load_taxonomy("paper"), "A")[3].tolist() == [0, 1, 0, 0, 0, 0, 1]


def test_play_with_only_the_ball_or_only_the_players_gets_a_less_sure_phase(match):
    owner, ball, positions, identity = (
        own.copy() for own in (match.owner, match.ball, match.positions, match.identity)
    )
    owner[:630] = np.tile(np.repeat([0, -1], [200, 10]), 3)
    seen = dataclasses.replace(match, owner=owner)
    ball[:200] = ball[500:560] = positions[210:410] = positions[500:560] = np.nan
    identity[210:410] = identity[500:560] = -1
    annotation = jaxphase.annotate(dataclasses.replace(seen, ball=ball, positions=positions, identity=identity))
    assert set(range(620)) - set(annotation.frames.frame) == {*range(200, 210), *range(410, 420), *range(500, 560)}
    assert annotation.unseen.iloc[:, 1:].to_numpy().tolist() == [[1, "Home", 50.0, 56.0]]
    segments, weights = annotation.segments, annotation.run.weights["confidence"]
    mean = segments.probabilities[np.arange(len(segments.phase)), segments.phase].clip(1e-3, 1 - 1e-3)
    seconds = (segments.stop - segments.start) / match.rate
    if_all_were_seen = weights[0] * logit(mean) + weights[1] * np.log(seconds) + weights[-1]
    lowered = pd.Series(if_all_were_seen - logit(segments.confidence)).groupby(segments.possession).median()
    assert lowered[0] > 1 and lowered[1] > 0.2 and abs(lowered[4:].median()) < 0.05
