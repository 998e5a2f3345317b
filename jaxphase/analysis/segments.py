"""Runs of one phase within a possession, and what became of each."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, run_means
from jaxphase.taxonomy import Taxonomy
from jaxphase.tracking.match import ABSENT, SHOT, SHOT_OUTCOMES, Match
from jaxphase.tracking.possession import spells

SHOOTING = ("goal", "shot")
"""The outcomes of a segment whose move goes on to a shot."""
LOOSE_SECONDS = 5.0
"""A shot that comes this soon after its team's possession, such as a rebound, still belongs to that move."""
_TURNOVER_SECONDS = 1.0


class LabelledFrames(NamedTuple):
    """The frames of a match's stable possessions."""

    row: Int[np.ndarray, " frames"]
    possession: Int[np.ndarray, " frames"]
    phase: Int[np.ndarray, " frames"]
    by_user: Bool[np.ndarray, " frames"]
    probabilities: Float[np.ndarray, "frames phases"]
    """The model's."""
    confidence: Float[np.ndarray, " frames"]

    @classmethod
    def none(cls) -> Self:
        return cls(
            np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool), np.zeros((0, 0)), np.zeros(0)
        )


class Segments(NamedTuple):
    start: Int[np.ndarray, " segments"]
    stop: Int[np.ndarray, " segments"]
    """Rows of the match."""
    possession: Int[np.ndarray, " segments"]
    team: Int[np.ndarray, " segments"]
    phase: Int[np.ndarray, " segments"]
    by_user: Bool[np.ndarray, " segments"]
    probabilities: Float[np.ndarray, "segments phases"]
    confidence: Float[np.ndarray, " segments"]
    """Both are means over the frames."""

    @classmethod
    def of(cls, match: Match, frames: LabelledFrames) -> Self:
        starts, stops = find_runs(frames.phase, frames.possession)
        first, last = frames.row[starts], frames.row[stops - 1]
        means, sure = run_means(frames.probabilities, starts, stops), run_means(frames.confidence, starts, stops)
        by_user, team = np.logical_or.reduceat(frames.by_user, starts), match.owner[first].astype(int)
        return cls(first, last + 1, frames.possession[starts], team, frames.phase[starts], by_user, means, sure)

    def of_shots(self, match: Match) -> tuple[Int[np.ndarray, " shots"], Int[np.ndarray, " shots"]]:
        """The match's shots, as indices into its events, and the segment that each ends, or `ABSENT`.

        That is the shooting team's segment at the shot, or just before it with no opponents' segment ending between.
        """
        shots = np.flatnonzero(match.events.kind == SHOT)
        found = np.full(len(shots), ABSENT)
        for number, (row, team) in enumerate(zip(match.events.row[shots], match.events.team[shots])):
            # A feed may give the ball to the opponents at the very frame of the shot.
            earlier = np.flatnonzero((self.start <= row) & ((self.team == team) | (self.stop <= row)))
            if len(earlier) and self.team[last := earlier[-1]] == team:
                found[number] = last if match.clock[row] - match.clock[self.stop[last] - 1] <= LOOSE_SECONDS else ABSENT
        return shots, found

    def move(self, segment: int) -> Int[np.ndarray, " segments"]:
        """A segment and those before it in its possession."""
        return np.arange(np.searchsorted(self.possession, self.possession[segment]), segment + 1)


def _outcomes(match: Match, taxonomy: Taxonomy, segments: Segments) -> np.ndarray:
    goes_on = segments.possession == np.append(segments.possession[1:], ABSENT)
    rank, every = taxonomy.ranks[segments.phase], spells(match)
    following = np.searchsorted(every.start, segments.stop)
    wait = np.append(match.clock[every.start], np.inf)[following] - match.clock[segments.stop - 1]
    shoots, scores = np.zeros((2, len(rank)), bool)
    for event, segment in zip(*segments.of_shots(match)):
        if segment != ABSENT:
            shoots[segments.move(segment)] = True
            scores[segments.move(segment)] |= SHOT_OUTCOMES[match.events.outcome[event]] == "goal"
    conditions = {
        "goal": scores,
        "shot": shoots,
        "advanced": goes_on & (np.roll(rank, -1) > rank),
        "kept": goes_on,
        "lost": (np.append(every.team, ABSENT)[following] == 1 - segments.team) & (wait <= _TURNOVER_SECONDS),
    }
    return np.select(list(conditions.values()), list(conditions), "stopped").astype(object)


def segment_table(match: Match, taxonomy: Taxonomy, segments: Segments) -> pd.DataFrame:
    first, last, phase = segments.start, segments.stop - 1, segments.phase
    columns = {
        "match_id": match.id,
        "period": match.period[first].astype(int),
        "possession": segments.possession + 1,
        "team": np.array(match.teams, dtype=object)[segments.team],
        "start_frame": match.frame[first],
        "end_frame": match.frame[last] + match.frame_step,
        "start_s": match.time[first].round(3),
        "end_s": (match.time[last] + 1 / match.rate).round(3),
        "intention": np.array(taxonomy.intentions, dtype=object)[taxonomy.parent[phase]],
        "phase": np.array(taxonomy.names, dtype=object)[phase],
        "confidence": np.where(segments.by_user, np.nan, segments.confidence).round(3),
        "outcome": _outcomes(match, taxonomy, segments),
        "source": np.where(segments.by_user, "user", "model").astype(object),
    }
    return pd.DataFrame(columns)
