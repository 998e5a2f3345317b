"""The weights of `USUAL_CONFIDENCE`, and how phases fare without the ball or without the players."""

import dataclasses

import numpy as np

import jaxphase
from jaxphase.decoding.confidence import are_right
from jaxphase.markdown import table
from jaxphase.metrics.ranking import calibration
from jaxphase.readers.labels import read_labels
from jaxphase.readers.source import Source
from jaxphase.runs.run import Run
from jaxphase.systems.estimators import fit_logistic
from jaxphase.systems.system import sigmoid
from jaxphase.tracking.match import ABSENT, Match

GAP_SECONDS = 20.0


def with_gaps(match: Match) -> Match:
    """By turns: everything, no ball, everything, no players."""
    turn = (match.time // GAP_SECONDS % 4)[:, None]
    return dataclasses.replace(
        match,
        ball=np.where(turn == 1, np.float32(np.nan), match.ball),
        positions=np.where(turn[..., None, None] == 3, np.float32(np.nan), match.positions),
        identity=np.where(turn[..., None] == 3, ABSENT, match.identity),
    )


def segments(run: Run, source: Source, gaps: bool) -> np.ndarray:
    """Each labelled segment's cues, and last whether it is right."""
    match = jaxphase.load_match(source)
    annotation = jaxphase.annotate(with_gaps(match) if gaps else match, run)
    _, scene, _, system, corpus = annotation.reading("phases")
    truth = read_labels(source.one("skillcorner/phases"), match, run.taxonomy)[match.nearest_row(scene.clock)]
    right, known = are_right(truth, annotation.steps.decoded, corpus.sequence)
    return np.column_stack([system.cues(annotation.steps, corpus), right])[known]


def report(runs: dict[str, Run], sources: dict[str, Source]) -> str:
    """`runs` has, for each match, one that has not learned from it. Each is scored by a fit on the other matches."""
    whole, gapped = ({id: segments(run, sources[id], gaps) for id, run in runs.items()} for gaps in (False, True))

    def fitted(ids: list[str]) -> np.ndarray:
        rows = np.concatenate([own for id in ids for own in (whole[id], gapped[id][gapped[id][:, 2:4].any(axis=1)])])
        return np.concatenate(list(fit_logistic(rows[:, :-1], rows[:, -1], 1.0).values()))

    def scored(found: dict[str, np.ndarray]) -> np.ndarray:
        fits = {id: fitted([other for other in runs if other != id]) for id in runs}
        return np.concatenate(
            [np.c_[own, sigmoid(own[:, :-1] @ fits[id][:-1] + fits[id][-1])] for id, own in found.items()]
        )

    partly = scored(gapped)
    kinds = {
        "As tracked": scored(whole),
        "No ball": partly[partly[:, 2] > 0.5],
        "No players": partly[partly[:, 3] > 0.5],
    }
    rows = [
        [name, len(own), own[:, -2].mean(), own[:, -1].mean(), calibration(own[:, -2], own[:, -1])[0]]
        for name, own in kinds.items()
    ]
    header = ["Segments", "Count", "Right", "Mean confidence", "Calibration error"]
    return f"{table(header, rows)}\n\nWeights: {fitted(list(runs)).round(2).tolist()}"
