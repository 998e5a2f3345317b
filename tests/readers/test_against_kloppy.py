"""Every reader gives what kloppy does: on the real files in its wheel, and on a simulated match in each format."""

import importlib

import numpy as np
import pytest
from helpers import samples

import jaxphase
from bench.formats import FORMATS, TEAMS, write_match
from bench.peers import with_kloppy
from jaxphase.readers import blocks
from jaxphase.readers.finding import one_source
from jaxphase.readers.from_kloppy import from_kloppy
from jaxphase.readers.source import kloppy_samples

pytestmark = pytest.mark.filterwarnings("ignore")


def hawkeye(kind):
    return [f"hawkeye_{part}.football.samples.{kind}" for part in ("1_1", "2_46")]


SIGNALITY = [f"signality_p{period}_raw_data_subset.json" for period in (1, 2)]
SAMPLES = [
    ("skillcorner", "load", "skillcorner_match_data.json", "skillcorner_structured_data.json"),
    ("skillcorner", "load", "skillcorner_match_data.json", "skillcorner_structured_data_timestamp.json"),
    ("skillcorner", "load", "skillcorner_meta_data.json", "skillcorner_v3_raw_data.jsonl"),
    *(
        ("pff", "load_tracking", f"pff_metadata_{n}.json", f"pff_rosters_{n}.json", f"pff_{n}.jsonl")
        for n in (10517, 3812)
    ),
    *(("tracab", "load", f"tracab_meta{n}.xml", "tracab_raw.dat") for n in ("", "_2", "_3", "_4")),
    ("tracab", "load", "tracab_meta.json", "tracab_raw.json"),
    *(
        ("secondspectrum", "load", "second_spectrum_fake_metadata.xml", f"second_spectrum_fake_data{own}.jsonl", *more)
        for own, more in (("", ["second_spectrum_fake_metadata.json"]), ("_utf8sig", []))
    ),
    *(("sportec", "load_tracking", "sportec_meta.xml", f"sportec_positional{own}.xml") for own in ("", "_w_referee")),
    ("metrica", "load_tracking_csv", "metrica_home.csv", "metrica_away.csv"),
    *(
        ("metrica", "load_tracking_epts", f"epts_metrica_metadata{own}.xml", f"epts_metrica_tracking{other}.txt")
        for own, other in (("", ""), ("_unused_sensor", "_with_empty_values"), ("_without_score", ""))
    ),
    *(("hawkeye", "load", hawkeye("ball"), hawkeye("centroids"), f"hawkeye_meta.{own}") for own in ("json", "xml")),
    *(
        ("statsperform", "load_tracking", f"statsperform_tracking_ma1.{own}", "statsperform_tracking_ma25.txt")
        for own in ("json", "xml")
    ),
    ("signality", "load", "signality_meta_data.json", SIGNALITY, "signality_venue_information.json"),
]


def read(folder, provider):
    return importlib.import_module(f"jaxphase.readers.providers.{provider}").read_frames(one_source(folder))


def sightings(feed, rows):
    """In these frames, by the frame's place among them and the player's team and id."""
    place = np.full(len(feed.frame), -1)
    place[rows] = np.arange(len(rows))
    who = np.array([f"{player.team} {player.id}" for player in feed.players])
    kept = np.flatnonzero((place[feed.row] >= 0) & np.isfinite(feed.position[:, 0]))
    rank = np.argsort(np.argsort(who))
    kept = kept[np.lexsort((rank[feed.player[kept]], place[feed.row[kept]]))]
    return place[feed.row[kept]], who[feed.player[kept]], feed.position[kept]


def assert_same(ours, dataset, provider):
    theirs = from_kloppy(dataset)
    if provider == "metrica" and not hasattr(dataset.metadata, "sensors"):
        # kloppy's fault: it turns the CSV format's y upwards, but still declares it as pointing down.
        theirs.position[:, 1] *= -1
        theirs.ball[:, 1] *= -1
    if provider == "pff" and ours.id == "10517":
        # kloppy turns extra time to face as the first half does. Here that is left to `clean`.
        theirs.position[theirs.period[theirs.row] > 2] *= -1
        theirs.ball[theirs.period > 2, :2] *= -1
    # kloppy leaves out frames without the ball or without players.
    row_of = {key: row for row, key in enumerate(zip(ours.period, np.nan_to_num(ours.time * 100).round()))}
    if provider != "hawkeye":
        row_of = {key: row for row, key in enumerate(zip(ours.period, ours.frame))}
        others = list({key: row for row, key in enumerate(zip(theirs.period, theirs.frame))}.values())
        rows = [row_of[key] for key in zip(theirs.period[others], theirs.frame[others])]
    else:
        # kloppy's fault: it rounds the drifting clock down, so that one frame a minute overwrites the one before.
        others = np.arange(len(theirs.frame))
        rows = [row_of[key] for key in zip(theirs.period[others], (theirs.time[others] * 100).round())]
        assert np.abs(ours.frame[rows] - theirs.frame[others]).max() <= 1
    assert len(rows) >= 0.7 * np.isin(np.unique(ours.row), np.flatnonzero(ours.period)).sum()

    np.testing.assert_allclose(ours.time[rows], theirs.time[others], atol=1e-3)
    np.testing.assert_allclose(ours.ball[rows, :2], theirs.ball[others, :2], atol=0.02)
    heights = (np.nan_to_num(ball[:, 2] + 0 * ball[:, 0]) for ball in (ours.ball[rows], theirs.ball[others]))
    np.testing.assert_allclose(*heights, atol=1e-4)
    (row, who, position), expected = sightings(ours, rows), sightings(theirs, others)
    assert np.array_equal(row, expected[0]) and np.array_equal(who, expected[1])
    np.testing.assert_allclose(position, expected[2], atol=0.02)
    # kloppy's fault: it reads neither Hawk-Eye's possession nor its ball state.
    stated = theirs.owner[others] >= 0
    assert np.array_equal(ours.owner[rows][stated], theirs.owner[others][stated])
    assert (
        provider in ("hawkeye", "signality")
        or not ((ours.owner >= 0) & (ours.alive is None or ours.alive))[rows][~stated].any()
    )
    if theirs.alive is not None:
        assert np.array_equal(ours.alive[rows], theirs.alive[others])
    shirts = {player.id: player.number for player in theirs.players}
    assert all(shirts.get(player.id, player.number) == player.number for player in ours.players)
    assert ours.pitch == pytest.approx(theirs.pitch, abs=0.01)
    assert ours.score == theirs.score or not any(theirs.score or ())


@pytest.mark.parametrize(
    "sample", SAMPLES, ids=lambda sample: "+".join(own for own in sample[2:] if isinstance(own, str))
)
def test_the_samples_in_its_wheel(sample, tmp_path):
    provider, function, *files = sample
    paths = [
        [kloppy_samples() / name for name in own] if isinstance(own, list) else kloppy_samples() / own for own in files
    ]
    options = {"coordinates": provider.replace("statsperform", "sportvu")}
    options |= {"include_empty_frames": True} if provider == "skillcorner" else {}
    dataset = getattr(importlib.import_module(f"kloppy.{provider}"), function)(*paths, **options)
    assert_same(read(samples(tmp_path, *np.hstack(files)), provider), dataset, provider)


@pytest.mark.parametrize("format", FORMATS)
def test_a_simulated_match_in_many_small_blocks(format, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_011)
    folder, provider = write_match(tmp_path, format, minutes=0.5), format.split("-")[0]
    assert_same(read(folder, provider), with_kloppy.load(folder, format), provider)
    match, truth = jaxphase.load_match(folder), jaxphase.synthetic_match(minutes=0.5, rate=FORMATS[format][1])
    np.testing.assert_allclose(match.positions, truth.positions, atol=0.011)
    assert match.teams == (TEAMS if format != "metrica" else ("Home", "Away"))
    assert match.numbers[match.identity[0]].tolist() == [list(range(1, 12))] * 2
    assert provider in ("metrica", "statsperform") or (match.owner == truth.owner)[:-1].mean() > 0.99
