import dataclasses

import numpy as np
import pytest
from scipy.spatial import cKDTree

from jaxphase.graphs import paper_features
from jaxphase.graphs.attributes import read_attributes
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.rules import rule_phases
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.tensors import EDGE_NAMES, mirror_signs
from jaxphase.graphs.voronoi import voronoi_areas
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.events import Event, with_events


@pytest.mark.parametrize("name", ["tgan", "paper", "shot"])
def test_mirror_signs_equal_a_mirrored_match(name, match):
    mirrored = dataclasses.replace(
        match, ball=match.ball * np.float32([1, -1, 1]), positions=match.positions * np.float32([1, -1])
    )
    (features, plain, *_), other = build_graphs(match, name), build_graphs(mirrored, name).graphs
    for names, own, theirs in zip((features.nodes, EDGE_NAMES, features.context), plain, other):
        # An angle of exactly 180 degrees is its own mirror image.
        assert (np.isclose(own * mirror_signs(names), theirs, atol=2e-3) | (np.abs(own) == 1)).all()


def test_the_team_in_possession_comes_first_and_attacks_right(match):
    sequences = build_graphs(match)
    graphs, keeper = sequences.graphs, sequences.graphs.role == 0
    assert set(sequences.team) == {0, 1}
    assert (graphs.nodes[:, :11, 0][keeper[:, :11]] < -0.5).all()
    assert (graphs.nodes[:, 11:, 0][keeper[:, 11:]] > 0.5).all()
    xy = 50 * graphs.nodes[7, :, :2].astype(float)
    assert 20 * graphs.edges[7, 2, 5] == pytest.approx([*(xy[16] - xy[2]), np.linalg.norm(xy[16] - xy[2])], abs=0.1)


def test_the_papers_feature_counts(match):
    features = build_graphs(match, "paper").features
    assert len(features.nodes) == 11
    groups = [features.context[part] for part in (paper_features.FRAME, paper_features.EVENT, paper_features.PREVIOUS)]
    assert all("event" in name for name in groups[1]) and all("previous" in name for name in groups[2])
    assert features.context[paper_features.HAS_EVENT] == "has_event"


def test_voronoi_areas_against_counting_points():
    rng = np.random.default_rng(0)
    place = (rng.uniform(-52, 52, (6, 22)) + 1j * rng.uniform(-33, 33, (6, 22))).astype(np.complex64)
    place[1, 5:] = np.nan
    place[2, :4] = [10j, 20j, -10j, 10]
    points = np.stack(np.meshgrid(np.arange(-52.4, 52.5, 0.2), np.arange(-33.9, 34, 0.2)), -1).reshape(-1, 2)
    for own, areas in zip(place, voronoi_areas(place, (105, 68))):
        seen = own[~np.isnan(own)]
        counted = np.bincount(cKDTree(np.c_[seen.real, seen.imag]).query(points)[1], minlength=22) * 0.04
        np.testing.assert_allclose(areas, counted, atol=4)
        assert areas.sum() == pytest.approx(105 * 68, rel=1e-3)


def test_rules_against_the_ball(match):
    sequences, scene = build_graphs(match, "paper"), Scene.of(match, 5)
    names = np.array(load_taxonomy("paper").names)[rule_phases(sequences.graphs.context, sequences.features)]
    ball, gain = scene.ball(), (scene.ball(0.2) - scene.ball(-0.2)).real
    assert ((names == "Maintenance") == (ball.real < -17.5)).all()
    assert ((names == "Finishing") == ((ball.real >= 36) & (abs(ball.imag) <= 20.16))).all()
    assert gain[names == "Progression"].mean() > 1 > 0 > gain[names == "Build Up"].mean()
    opponent, length, gap = scene.neighbour(-1)
    assert (opponent & (length >= 6) & (gap <= 1))[names == "Counter Attack"].all()


def test_chains(match):
    owner = np.repeat([0, 1, 0, 1, -1], [100, 100, 100, 20, len(match.frame) - 320])
    plan = [
        ("pass", 0, 10),
        ("pass", 0, 30),
        ("shot", 0, 50),
        ("pass", 0, 70),
        ("pass", 1, 110),
        ("duel", 0, 120),
        ("pass", 1, 150),
    ]
    plan += [("pass", 0, 210), ("pass", 1, 305), ("pass", 1, 310)]
    own = with_events(
        dataclasses.replace(match, owner=owner), [Event(name, team, frame=frame) for name, team, frame in plan]
    )
    chains = find_chains(own)
    assert own.events.row[chains.event].tolist() == [10, 30, 110, 150, 210, 305, 310]
    assert chains.lengths.tolist() == [2, 2, 1, 2]
    assert chains.outcomes[:, 0].tolist() == [1, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("only_events", [False, True])
def test_cutting_a_match_short_changes_no_earlier_step(only_events, match):
    if only_events:
        match = dataclasses.replace(
            match.select(np.isin(range(len(match.frame)), match.events.row)), freeze_frames=True
        )
    steps, whole = match.events.row[find_chains(match).event], build_graphs(match, "shot").graphs
    for last in np.random.default_rng(0).choice(match.events.row[5:], 12):
        short = match.select(np.arange(len(match.frame)) <= last)
        assert short.events.row[find_chains(short).event].tolist() == steps[steps <= last].tolist()
        for own, theirs in zip(build_graphs(short, "shot").graphs, whole):
            np.testing.assert_array_equal(own, theirs[: len(own)])


def test_shot_features_know_nothing_of_the_future(match):
    chains, before = find_chains(match), build_graphs(match, "shot")
    step = len(chains.event) // 2
    future = np.arange(len(match.frame)) > match.events.row[chains.event[step]]
    changed = dataclasses.replace(
        match,
        ball=np.where(future[:, None], np.nan, match.ball),
        positions=np.where(future[:, None, None, None], -match.positions, match.positions),
        events=match.events._replace(kind=np.where(future[match.events.row], 1, match.events.kind)),
    )
    for own, theirs in zip(before.graphs, build_graphs(changed, "shot").graphs):
        np.testing.assert_array_equal(own[: step + 1], theirs[: step + 1])


def test_player_attributes(match, tmp_path):
    (tmp_path / "players.csv").write_text("player_id;note;Height\n0-1;A;1,70\n0-2;B;1,90\nTotal;;3,6\n")
    sequences = build_graphs(match, "shot", attributes=read_attributes(tmp_path / "players.csv").values)
    assert sequences.features.nodes[-1] == "attribute(height)"
    assert sorted(sequences.graphs.nodes[0, :, -1]) == [-1, *[0] * 20, 1]
