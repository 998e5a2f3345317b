"""`annotate`: a match and a model to phases and shot probabilities."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int, Shaped

from jaxphase.analysis.chances import ShotChances, chance_table, player_totals, player_values
from jaxphase.analysis.corrections import UserLabels, shipped_model_for
from jaxphase.analysis.defence import defending_shapes
from jaxphase.analysis.profiles import match_profiles
from jaxphase.analysis.segments import LabelledFrames, Segments, segment_table
from jaxphase.analysis.shots import shot_table
from jaxphase.bundled import bundled
from jaxphase.datasets.corpus import Corpus
from jaxphase.errors import InputError
from jaxphase.graphs.build import DEFAULT_RATE, scene_for, sequences_of
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.tensors import Sequences
from jaxphase.readers.finding import one_source
from jaxphase.readers.load import load_match
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.readers.source import Source
from jaxphase.runlength import ranges
from jaxphase.runs.run import Run
from jaxphase.systems.system import Phases
from jaxphase.systems.tasks import TASKS
from jaxphase.taxonomy import Taxonomy, slug
from jaxphase.tracking.events import UNREAD
from jaxphase.tracking.match import ABSENT, Match
from jaxphase.tracking.possession import Spells, stable_possessions, unseen_play

DEFAULT_MODEL = TASKS["phases"].default_model
NO_PHASES = "has positions only at its events, so it gets shot probabilities but no phases"


class Embeddings(NamedTuple):
    """What a network makes of each of its steps, as the mean over both mirror images. An ensemble's are joined."""

    index: pd.DataFrame
    """Each step's `frame`, `period`, `time_s`, `possession` and `team`."""
    steps: Float[np.ndarray, "steps width"]
    players: Float[np.ndarray, "steps 22 player_width"] | None
    """The team in possession first. Zero for a slot without a player."""
    player_ids: Shaped[np.ndarray, "steps 22"]
    """Empty for a slot without a player."""


class Reading(NamedTuple):
    """A match as one model reads it."""

    run: Run
    scene: Any
    sequences: Sequences
    system: Any
    corpus: Corpus

    @classmethod
    def of(cls, match: Match, run: Run) -> "Reading":
        rate = run.features.rate if run.features else DEFAULT_RATE
        scene = scene_for(match, run.feature_set, rate, run.record["attributes"])
        sequences = sequences_of(scene, run.feature_set)
        return cls(run, scene, sequences, *run.reading(Corpus.in_memory(sequences), f"the set '{run.feature_set}'"))

    def predict(self) -> Any:
        return self.system.predict(self.run.weights, self.corpus)


@dataclasses.dataclass(frozen=True, repr=False)
class Annotation:
    """What the models say about one match. Everything is computed when it is first asked for."""

    match: Match
    run: Run
    """The model that was asked for."""
    labels: UserLabels | None = None

    def __repr__(self) -> str:
        return f"Annotation({self.match.id}, model {self.run.name})"

    def corrected(self, labels: str | Path, settings: MatchSettings | None = None) -> "Annotation":
        """With the phases of a label file in place of the model's."""
        return dataclasses.replace(self, labels=UserLabels.read(labels, self.match, self.taxonomy, settings))

    @functools.cached_property
    def _readings(self) -> dict[str, Reading]:
        return {}

    def reading(self, task: str) -> Reading:
        """By the model that was asked for if it does this task, and otherwise by the shipped one that does."""
        if task == "phases" and self.match.freeze_frames:
            raise InputError(f"match {self.match.id} {NO_PHASES}")
        if task not in self._readings:
            run = self.run if self.run.task.name == task else Run.open(bundled("shipped")[TASKS[task].default_model])
            self._readings[task] = Reading.of(self.match, run)
        return self._readings[task]

    @property
    def phase_run(self) -> Run:
        return self.reading("phases").run

    @property
    def taxonomy(self) -> Taxonomy:
        return self.phase_run.taxonomy

    @property
    def scene(self) -> Scene:
        return self.reading("phases").scene

    @functools.cached_property
    def steps(self) -> Phases:
        """The phase model's answer at its own rate, for the steps of `scene`."""
        if not len(none := self.scene.lengths):
            return Phases(np.zeros((0, len(self.taxonomy.phases)), np.float32), none, none)
        return self.reading("phases").predict()

    @functools.cached_property
    def shot_chances(self) -> ShotChances:
        """Empty for a match without events."""
        if len(self.match.events.row) and len((reading := self.reading("shots")).scene.lengths):
            return ShotChances(reading.scene.chains, reading.scene.row, reading.scene.team, *reading.predict().T)
        return ShotChances(find_chains(self.match), np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0))

    @functools.cached_property
    def shots(self) -> pd.DataFrame:
        """A row for each recorded shot, with the phases that led to it."""
        return shot_table(self.match, self.segments, [] if self.match.freeze_frames else self.taxonomy.names)

    @functools.cached_property
    def chances(self) -> pd.DataFrame:
        """A row for each on-ball event before its chain's shot."""
        return chance_table(self.match, self.shot_chances)

    @functools.cached_property
    def players(self) -> pd.DataFrame:
        """What each player's actions added to the chance of a shot."""
        return player_values([player_totals(self.match, self.shot_chances)])

    @functools.cached_property
    def embeddings(self) -> Embeddings:
        """By the model that was asked for."""
        run, scene, _, system, corpus = self.reading(self.run.task.name)
        steps, players = system.embed(run.weights, corpus)
        identity = scene.players[1]
        return Embeddings(
            index=self._table(self.match.nearest_row(scene.clock), scene.team),
            steps=steps,
            players=None if players is None else players * (identity != ABSENT)[..., None],
            player_ids=np.array([*self.match.player_ids, ""])[identity],
        )

    @functools.cached_property
    def labelled(self) -> LabelledFrames:
        """The model's phases, and over them the user's."""
        rows = ranges(self.scene.spans.start, self.scene.spans.stop)
        step = self.scene.step_at(rows)
        phase, by_user = self.steps.decoded[step], np.zeros(len(rows), bool)
        if self.labels:
            phase, by_user = self.labels.over(rows, phase)
        return LabelledFrames(
            rows, self.scene.sequence[step], phase, by_user, self.steps.probabilities[step], self.steps.sureness[step]
        )

    @functools.cached_property
    def segments(self) -> Segments:
        return Segments.of(self.match, LabelledFrames.none() if self.match.freeze_frames else self.labelled)

    @functools.cached_property
    def _possessions(self) -> Spells:
        return self.scene.spans if self.run.task.has_classes else stable_possessions(self.match)

    def _table(self, rows: Int[np.ndarray, " n"], team: Int[np.ndarray, " n"]) -> pd.DataFrame:
        match, span = self.match, self._possessions.containing(rows)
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
        return {"phases": self._phase_frames, "shots": self._chain_steps}[self.run.task.name]()

    def _chain_steps(self) -> pd.DataFrame:
        chances = self.shot_chances
        return self._table(chances.row, chances.team).assign(shot_probability=chances.probability)

    def _phase_frames(self) -> pd.DataFrame:
        frames, names = self.labelled, self.taxonomy.names
        return self._table(frames.row, self.match.owner[frames.row]).assign(
            phase=np.array(names, dtype=object)[frames.phase],
            **{f"p_{slug(name)}": column for name, column in zip(names, frames.probabilities.T)},
        )

    @functools.cached_property
    def phases(self) -> pd.DataFrame:
        """A row for each segment. Ends are exclusive."""
        return segment_table(self.match, self.taxonomy, self.segments)

    @functools.cached_property
    def unseen(self) -> pd.DataFrame:
        """A row for each stretch of play that has no phase because neither the ball nor a player is seen."""
        match, (start, stop, team) = self.match, unseen_play(self.match)
        columns = {"match_id": match.id, "period": match.period[start].astype(int)}
        columns |= {"team": np.array(match.teams, dtype=object)[team], "unseen_from_s": match.time[start].round(3)}
        return pd.DataFrame(columns | {"unseen_to_s": (match.time[stop - 1] + 1 / match.rate).round(3)})

    @functools.cached_property
    def shapes(self) -> pd.DataFrame:
        """For each row of `phases`, how the other team stood."""
        return defending_shapes(self.match, self.segments)

    @functools.cached_property
    def profiles(self) -> pd.DataFrame:
        """A row for each team and phase: how it spent its possession, and how its opponents defended."""
        return match_profiles(self.phases.join(self.shapes), self.shots, self.taxonomy)


def annotate(
    match: Any, model: str | Path | Run | None = None, labels: str | Path | None = None, provider: str | None = None
) -> Annotation:
    """Phases and shot probabilities for a match: see `.phases`, `.frames`, `.shots`, `.chances` and `.players`.

    Args:
        match: Anything that `load_match` takes.
        model: `tgan`, `skillcorner`, `live`, `shot`, `rules`, or a run folder. By default `tgan`, or the shipped model
            that has the phases of `labels`.
        labels: A table or Sportscode timeline of your own phases, which take the place of the model's.
    """
    match = one_source(match) if isinstance(match, str | Path) else match
    run = Run.open(model or (shipped_model_for(labels) if labels else DEFAULT_MODEL))
    annotation = Annotation(load_match(match, provider), run)
    if labels:
        annotation = annotation.corrected(labels, match.settings if isinstance(match, Source) else None)
    if run.task.needs_events and not len(annotation.match.events.row):
        unread = [note for note in annotation.match.notes if note.startswith(UNREAD)]
        advice = unread[0] if unread else "add an events.csv to its folder"
        raise InputError(f"match {annotation.match.id}: shot models need events; {advice}")
    return annotation
