"""`annotate`: a match and a model to phases and shot probabilities."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.errors import InputError
from jaxphase.graphs.build import DEFAULT_RATE, build_graphs
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.tensors import Sequences
from jaxphase.readers.load import load_match
from jaxphase.runlength import find_runs, ranges
from jaxphase.taxonomy import Taxonomy, slug
from jaxphase.tracking.match import ABSENT, Match
from jaxphase.training.run import Run
from jaxphase.training.system import Phases

DEFAULT_MODEL, DEFAULT_SHOT_MODEL = "tgan", "shot"


class ShotChances(NamedTuple):
    """The steps of a match's chains."""

    row: Int[np.ndarray, " steps"]
    team: Int[np.ndarray, " steps"]
    probability: Float[np.ndarray, " steps"]


def graphs_for(run: Run, match: Match) -> tuple[Sequences, Any]:
    """The match as the model reads it, and the model's system."""
    rate = run.features.rate if run.features else DEFAULT_RATE
    sequences = build_graphs(match, run.feature_set, rate, run.record.get("attributes"))
    return sequences, run.system(sequences.features, "this version of jaxphase")


def require_events(match: Match) -> None:
    if not len(match.events.row):
        raise InputError(f"match {match.id}: shot models need events, and it has none; add an events.csv to its folder")


@dataclasses.dataclass(frozen=True, repr=False)
class Annotation:
    """What the models say about one match. Everything is computed when it is first asked for."""

    match: Match
    run: Run
    """The model that was asked for."""

    def __repr__(self) -> str:
        return f"Annotation({self.match.id}, model {self.run.name})"

    @property
    def is_for_shots(self) -> bool:
        return self.run.feature_set == "shot"

    @functools.cached_property
    def phase_run(self) -> Run:
        return Run.open(DEFAULT_MODEL) if self.is_for_shots else self.run

    @functools.cached_property
    def shot_run(self) -> Run:
        return self.run if self.is_for_shots else Run.open(DEFAULT_SHOT_MODEL)

    @property
    def taxonomy(self) -> Taxonomy:
        return self.phase_run.taxonomy

    @functools.cached_property
    def scene(self) -> Scene:
        features = self.phase_run.features
        return Scene.of(self.match, features.rate if features else DEFAULT_RATE)

    @functools.cached_property
    def steps(self) -> Phases:
        """The phase model's answer at its own rate, for the steps of `scene`."""
        sequences, system = graphs_for(self.phase_run, self.match)
        if not len(sequences.lengths):
            return Phases(np.zeros((0, len(self.taxonomy.phases)), np.float32), sequences.lengths, sequences.lengths)
        return system.predict(self.phase_run.weights, Corpus.in_memory(sequences))

    @functools.cached_property
    def chances(self) -> ShotChances:
        """Empty for a match without events."""
        if len(self.match.events.row):
            sequences, system = graphs_for(self.shot_run, self.match)
            if len(sequences.lengths):
                probability = system.predict(self.shot_run.weights, Corpus.in_memory(sequences))
                return ShotChances(self.match.nearest_row(sequences.clock), sequences.team, probability)
        return ShotChances(np.zeros(0, int), np.zeros(0, int), np.zeros(0))

    @functools.cached_property
    def _rows(self) -> Int[np.ndarray, " frames"]:
        return ranges(self.scene.spans.start, self.scene.spans.stop)

    def _table(self, rows: Int[np.ndarray, " n"], team: Int[np.ndarray, " n"]) -> pd.DataFrame:
        match, span = self.match, self.scene.spans.containing(rows)
        columns = {
            "frame": match.frame[rows],
            "period": match.period[rows].astype(int),
            "time_s": match.time[rows].round(3),
            "possession": pd.arrays.IntegerArray(span + 1, span == ABSENT) if (span == ABSENT).any() else span + 1,
            "team": np.array(match.teams, dtype=object)[team],
        }
        return pd.DataFrame(columns)

    @functools.cached_property
    def frames(self) -> pd.DataFrame:
        """A row for each frame of a stable possession or, for a shot model, each step of a chain."""
        if self.is_for_shots:
            return self._table(self.chances.row, self.chances.team).assign(shot_probability=self.chances.probability)
        step, names = self.scene.step_at(self._rows), self.taxonomy.names
        return self._table(self._rows, self.scene.team[step]).assign(
            phase=np.array(names, dtype=object)[self.steps.decoded[step]],
            **{f"p_{slug(name)}": column for name, column in zip(names, self.steps.probabilities[step].T)},
        )

    @functools.cached_property
    def phases(self) -> pd.DataFrame:
        """A row for each segment. Ends are exclusive, and confidence is the mean probability of the phase."""
        match, taxonomy, step = self.match, self.taxonomy, self.scene.step_at(self._rows)
        label = self.steps.decoded[step]
        starts, stops = find_runs(label, self.scene.sequence[step])
        first, last, phase = self._rows[starts], self._rows[stops - 1], label[starts]
        total = np.append(0, self.steps.probabilities[step, label].cumsum(dtype=float))
        table = self._table(first, self.scene.team[step[starts]])
        columns = {
            "match_id": match.id,
            **table[["period", "possession", "team"]],
            "start_frame": table["frame"],
            "end_frame": match.frame[last] + match.frame_step,
            "start_s": table["time_s"],
            "end_s": (match.time[last] + 1 / match.rate).round(3),
            "intention": np.array(taxonomy.intentions, dtype=object)[taxonomy.parent[phase]],
            "phase": np.array(taxonomy.names, dtype=object)[phase],
            "confidence": ((total[stops] - total[starts]) / (stops - starts)).round(3),
        }
        return pd.DataFrame(columns)


def annotate(match: Any, model: str | Path | Run = DEFAULT_MODEL) -> Annotation:
    """Phases and shot probabilities for a match: see `.phases` and `.frames` of the result.

    Args:
        match: Anything that `load_match` takes.
        model: `tgan`, `skillcorner`, `shot`, `rules`, or a run folder.
    """
    run = Run.open(model)
    annotation = Annotation(load_match(match), run)
    if annotation.is_for_shots:
        require_events(annotation.match)
    return annotation
