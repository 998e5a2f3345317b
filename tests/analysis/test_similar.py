"""Searching for moments, and drawing one."""

import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import cli, long_table, table_folder
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import jaxphase
from jaxphase.analysis.similar import _measure
from jaxphase.errors import ConfigError, OutputError
from jaxphase.tracking.clock import match_minute, moment_of
from jaxphase.tracking.synthetic import synthetic_feed


@given(st.integers(1, 4), st.integers(0, 3400))
def test_match_minutes_are_read_back(period, seconds):
    assert moment_of(match_minute(period, seconds), range(1, 5)) == (period, seconds)


def test_a_moment_is_found_on_the_other_side_and_wing(match):
    turned = dataclasses.replace(
        match.select(match.period == 1, "turned"),
        owner=np.where(match.owner < 0, -1, 1 - match.owner)[match.period == 1],
        ball=match.ball[match.period == 1] * np.float32([-1, 1, 1]),
        positions=match.positions[match.period == 1, ::-1] * np.float32([-1, 1]),
        identity=match.identity[match.period == 1, ::-1],
    )
    season = jaxphase.embed([match, jaxphase.synthetic_match(1, 4), turned])
    found = season.similar("0:20", count=6)
    asked, best = found.describe(found.query), found.table.iloc[0]
    assert (best.match_id, best.time_s, best.team, best.other_wing) == (
        "turned",
        asked["time_s"],
        asked["opponent"],
        True,
    )
    assert best.similarity == pytest.approx(1, abs=1e-3)

    measure = _measure(season.moments[0], found.query.moment)
    rows = [(n, p, s) for n, own in enumerate(season.moments) for p, s in zip(own.possession, measure(own))]
    bests = pd.DataFrame(rows).groupby([0, 1])[2].max().drop((0, season.moments[0].possession[found.query.moment]))
    np.testing.assert_allclose(found.table.similarity, bests.nlargest(6), atol=1e-4)


@pytest.mark.parametrize(("to", "message"), [("1:75", "no time on the match's clock"), ("30:00", "try 45:0|try 1:5")])
def test_a_time_that_is_not_in_the_match(to, message, match):
    with pytest.raises(ConfigError, match=message):
        jaxphase.similar(match, to)


def test_embedded_matches_are_searched_again_without_jax(tmp_path):
    for seed in (0, 1):
        table_folder(tmp_path / "season" / f"m{seed}", long_table(synthetic_feed(seed, minutes=2)[0]))
    done = cli("similar", "season/m1", "season", "--to", "0:20", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    code = "import jaxphase, sys; found = jaxphase.similar(['season/m1', 'season'], '0:20')"
    code += "; print(*found.table.minute, 'jax' in sys.modules)"
    again = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert again.stdout.split() == [*pd.read_csv(tmp_path / "out" / "similar.csv").minute, "False"]


def test_clips(match, tmp_path):
    annotation = jaxphase.annotate(match)
    jaxphase.clip(annotation, "45:00.5", tmp_path / "a.gif", before=2, after=1)
    with Image.open(tmp_path / "a.gif") as gif:
        first = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert gif.n_frames == 16 and (np.asarray(gif.convert("RGB")) != first).any()  # nothing before the kick-off
    jaxphase.clip(annotation, "0:20", tmp_path / "a.svg")
    phase = annotation.frames.query("period == 1 and time_s == 20").iloc[0]
    assert f"0:20   {phase.team}: {phase.phase}" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    with pytest.raises(OutputError, match="--overwrite"):
        jaxphase.clip(annotation, "0:21", tmp_path / "a.svg")
    with pytest.raises(ConfigError, match="no frame at 30:00"):
        jaxphase.clip(annotation, "30:00", tmp_path / "b.png")


def test_a_moment_without_players_is_never_offered(match):
    lost = match.time % 10 < 2
    positions = np.where(lost[:, None, None, None], np.float32(np.nan), match.positions)
    gapped = dataclasses.replace(match, positions=positions, identity=np.where(lost[:, None, None], -1, match.identity))
    (moments,) = jaxphase.embed(gapped).moments
    assert len(moments.clock) and not lost[match.nearest_row(moments.clock)].any()
