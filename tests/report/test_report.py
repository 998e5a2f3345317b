import dataclasses

import kloppy.sportscode
import numpy as np
import pandas as pd
import pytest

import jaxphase
from jaxphase.analysis.profiles import team_profiles
from jaxphase.readers.labels import read_labels
from jaxphase.report import clips, lettering, match_figures, replay

TEAMS = ("=1+1", "<b>$\\x$</b></script><script>window.hacked=1</script>")


@pytest.fixture(scope="module")
def annotation(match):
    return jaxphase.annotate(dataclasses.replace(match, teams=TEAMS))


@pytest.fixture(scope="module")
def folder(annotation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    jaxphase.save(annotation, folder, kick_offs={1: 30.0, 2: 1000.0})
    return folder


def test_names_stay_text_in_spreadsheets(folder):
    assert set(pd.read_csv(folder / "phases.csv").team) == {"'=1+1", TEAMS[1]}


def test_sportscode_is_read_back_by_kloppy_and_as_labels(annotation, folder):
    every = kloppy.sportscode.load(folder / "sportscode.xml").codes
    shots, codes = ([code for code in every if code.code in own] for own in (["Shot"], annotation.taxonomy.names))
    assert [code.labels["Player"] for code in shots] == annotation.shots.player.tolist() != []
    for code, shot in zip(shots, annotation.shots.itertuples()):
        on_video = shot.time_s + {1: 30, 2: 1000}[shot.period]
        assert code.timestamp.total_seconds() < on_video < code.end_timestamp.total_seconds()
    assert [code.code for code in codes] == annotation.phases.phase.tolist()
    assert [code.labels["Team"] for code in codes] == annotation.phases.team.tolist()
    assert codes[0].timestamp.total_seconds() == pytest.approx(30 + annotation.phases.start_s[0])
    labels = (
        read_labels(folder / name, annotation.match, annotation.taxonomy) for name in ("sportscode.xml", "phases.csv")
    )
    np.testing.assert_array_equal(*labels)


def test_figures_draw(annotation, tmp_path):
    shares = match_figures.phase_shares(team_profiles(annotation.phases, annotation.taxonomy), annotation.taxonomy)
    assert sum(bar.get_width() for bar in shares.axes[0].patches) == pytest.approx(200, abs=0.1)
    for figure in (shares, match_figures.phase_maps(annotation), match_figures.phase_transitions(annotation)):
        figure.savefig(tmp_path / "figure.png")


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("fonts", ["installed", "none"])
def test_names_in_any_script_are_drawn(fonts, match, tmp_path, monkeypatch):
    if fonts == "none":
        monkeypatch.setattr(lettering, "_FAMILIES", ["DejaVu Sans"])
    lettering.families.cache_clear()
    annotation = jaxphase.annotate(dataclasses.replace(match, teams=("浦和レッズ", "上海海港")))
    jaxphase.save(annotation, tmp_path)
    shares = match_figures.phase_shares(annotation.profiles, annotation.taxonomy)
    shares.savefig(tmp_path / "shares.png")
    assert fonts != "none" or shares.axes[0].get_yticklabels()[0].get_text().startswith("ShangHai")
    lettering.families.cache_clear()


def test_a_long_match_at_a_high_rate_stays_under_10_mb(monkeypatch):
    monkeypatch.setattr(replay, "MAX_REPLAY_BYTES", replay.MAX_REPLAY_BYTES // 100)
    annotation = jaxphase.annotate(jaxphase.synthetic_match(minutes=4, rate=25), "rules")
    tracks = clips.match_replay(annotation, clips.phase_clips(annotation))
    assert 4e4 < sum(len(tracks[key]) for key in ("clock", "xy", "who")) < 9e4
