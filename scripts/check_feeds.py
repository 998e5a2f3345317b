"""What other rates, fewer players and missing fields do to the answers."""

import dataclasses
from collections.abc import Callable

import numpy as np
from sklearn.metrics import f1_score

import jaxphase
from jaxphase.markdown import table
from jaxphase.readers.labels import read_labels
from jaxphase.readers.source import Source
from jaxphase.runs.run import Run
from jaxphase.tracking.control import ball_at, infer_owner
from jaxphase.tracking.in_play import infer_alive
from jaxphase.tracking.match import ABSENT, Match


def nearest_players(match: Match, count: int) -> Match:
    """With only so many players in each frame, those nearest the ball."""
    ball = ball_at(match.ball, match.clock, match.clock)[:, None, None, :2]
    distance = np.linalg.norm(match.positions - ball, axis=3)
    hidden = distance > np.sort(distance.reshape(len(ball), -1))[:, count - 1, None, None]
    positions = np.where(hidden[..., None], np.float32(np.nan), match.positions)
    return dataclasses.replace(match, positions=positions, identity=np.where(hidden, ABSENT, match.identity))


def _mirrored(match: Match) -> Match:
    flip = np.array([1, -1, 1], np.float32)
    return dataclasses.replace(match, ball=match.ball * flip, positions=match.positions * flip[:2])


def _thinned(match: Match) -> Match:
    return dataclasses.replace(match.select(match.frame % 2 == 0), rate=match.rate / 2)


ALTERATIONS: dict[str, Callable[[Match], Match]] = {
    "None": lambda match: match,
    "Every second frame": _thinned,
    "Only the 13 players nearest the ball": lambda match: nearest_players(match, 13),
    "Mirrored": _mirrored,
}


def alterations(runs: dict[str, Run], sources: dict[str, Source]) -> str:
    """`runs` has, for each match, one that has not learned from it."""
    rows = []
    for name, alter in ALTERATIONS.items():
        pairs = []
        for id, run in runs.items():
            match = alter(jaxphase.load_match(sources[id]))
            frames = jaxphase.annotate(match, run).labelled
            truth = read_labels(sources[id].one("skillcorner/phases"), match, run.taxonomy)[frames.row]
            pairs.append(np.stack([truth, frames.phase])[:, truth >= 0])
        rows.append([name, float(f1_score(*np.concatenate(pairs, axis=1), average="macro"))])
    return table(["Alteration", "Frame F1 where there is a phase"], rows)


def inferred_possession(groups: dict[str, list[Match]]) -> str:
    rows = []
    for name, matches in groups.items():
        stated = np.concatenate([own.owner for own in matches])
        team = np.concatenate([infer_owner(own.ball, own.positions, own.clock, own.rate) for own in matches])
        alive = np.concatenate(
            [infer_alive(own.ball, own.positions, own.identity, own.clock, own.pitch, own.rate) for own in matches]
        )
        live = stated != ABSENT
        rows.append([name, (team == stated)[live].mean(), alive[~live].mean(), 1 - alive[live].mean()])
    return table(["Matches", "The team is right", "Dead taken for live", "Live taken for dead"], rows)
