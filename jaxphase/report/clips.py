"""A match's clips: one for each segment and one for each shot."""

from typing import Any

import numpy as np

from jaxphase.analysis.annotation import Annotation
from jaxphase.report.palette import FAINT, colours
from jaxphase.report.replay import SHOT_WORDS, Clip, replayed_rows, span, tracks
from jaxphase.tracking.match import ABSENT, SHOT, SIDE
from jaxphase.tracking.possession import spells

OUTCOME_WORDS = {
    "goal": "Led to a goal",
    "shot": "Led to a shot",
    "advanced": "Moved to a more advanced phase",
    "kept": "Kept the ball, no further on",
    "lost": "Lost the ball",
    "stopped": "Play or tracking stopped",
}
NO_PHASE = "No settled possession"
_ALSO = {"goal": ["shot", "success"], "shot": ["success"], "advanced": ["success"]}
_SHORTEST_SECONDS, _AFTER_SHOT_SECONDS = 3.0, 2.5
_LEAD_UP_SECONDS = 8.0, 20.0
"""The least and the most that a clip shows before its shot."""


def phase_clips(annotation: Annotation) -> list[Clip]:
    """A segment that soon leads to a shot plays on through it."""
    match, segments, titles = annotation.match, annotation.segments, annotation.taxonomy.titles
    starts, ends = match.clock[segments.start], match.clock[segments.stop - 1] + 1 / match.rate
    shot_at = np.full(len(starts), np.inf)
    for event, segment in zip(*segments.of_shots(match)):
        if segment != ABSENT:
            move = segments.move(segment)
            shot_at[move] = np.minimum(shot_at[move], match.clock[match.events.row[event]])
    ends = np.where(shot_at - ends < _LEAD_UP_SECONDS[1], np.maximum(ends, shot_at + _AFTER_SHOT_SECONDS), ends)
    clips: list[Any] = []
    for row, start, end, team, phase in zip(
        annotation.phases.itertuples(), starts, ends, segments.team.tolist(), segments.phase.tolist()
    ):
        tags = {"kind": ["phases"], "team": [str(team)], "phase": [row.phase], "source": [row.source]}
        about = {"id": f"phase-{row.period}-{row.start_frame}", "match": 0, "team": team, "title": titles[phase]}
        words = [
            f"{row.end_s - row.start_s:.1f} s",
            OUTCOME_WORDS[row.outcome],
            *["Your label"] * (row.source == "user"),
        ]
        about |= {"detail": " · ".join(words), "colour": colours(len(titles))[phase]}
        about["tags"] = tags | {"outcome": [row.outcome, *_ALSO.get(row.outcome, ())]}
        clips.append(about | span(match, start, max(end, start + _SHORTEST_SECONDS), start))
    return clips


def shot_clips(annotation: Annotation) -> list[Clip]:
    match, segments, taxonomy = annotation.match, annotation.segments, annotation.taxonomy
    clips: list[Any] = []
    for row, event, segment in zip(annotation.shots.itertuples(), *segments.of_shots(match)):
        at, team = float(match.clock[match.events.row[event]]), int(match.events.team[event])
        move = [] if segment == ABSENT else segments.move(segment).tolist()
        phases = segments.phase[move].tolist()
        lead_up = np.clip(at - match.clock[segments.start[move[0]]] if move else 0, *_LEAD_UP_SECONDS)
        names = [taxonomy.names[phase] for phase in phases] or ["none"]
        about = {"id": f"shot-{row.event}", "match": 0, "team": team, "mark": round(at, 3)}
        about["title"] = SHOT_WORDS[row.outcome] + f", {row.player}" * bool(row.player)
        about["detail"] = " → ".join(taxonomy.titles[phase] for phase in phases) or NO_PHASE
        about["colour"] = colours(len(taxonomy.phases))[phases[-1]] if phases else FAINT
        about["tags"] = {"kind": ["shots"], "team": [str(team)], "phase": names[-1:], "began": names[:1]} | {
            "result": [row.outcome or "unknown"]
        }
        clips.append(about | span(match, at - lead_up, at + _AFTER_SHOT_SECONDS, at))
    return clips


def _segments(annotation: Annotation) -> list[dict[str, Any]]:
    """With the model's mean probability for each one's phase, and for the likeliest other."""
    match, segments = annotation.match, annotation.segments
    own = np.arange(segments.probabilities.shape[1]) == segments.phase[:, None]
    others = np.where(own, -1, segments.probabilities)
    columns = {
        "start": match.clock[segments.start].round(3),
        "end": (match.clock[segments.stop - 1] + 1 / match.rate).round(3),
        "team": segments.team,
        "phase": segments.phase,
        "user": segments.by_user,
        "sure": segments.confidence.round(2),
        "mean": segments.probabilities[own].round(2),
        "other": others.argmax(axis=1),
        "otherMean": others.max(axis=1).round(2),
    }
    return [dict(zip(columns, values)) for values in zip(*(column.tolist() for column in columns.values()))]


def _chances(annotation: Annotation) -> list[list[float]]:
    """Each step's start, end, team and probability. The last of a chain holds until its shot, or its spell's end."""
    match, chances, every = annotation.match, annotation.shot_chances, spells(annotation.match)
    at, last = match.clock[chances.row], np.cumsum(chances.chains.lengths) - 1
    shots = np.append(match.clock[match.events.row[match.events.kind == SHOT]], np.inf)
    until = np.roll(at, -1)
    spell_end = match.clock[every.stop[every.containing(chances.row[last])] - 1]
    until[last] = np.minimum(spell_end, shots[np.searchsorted(shots, at[last])])
    return np.column_stack([at, until, chances.team, chances.probability]).round(3).tolist()


def match_replay(annotation: Annotation, clips: list[Clip]) -> dict[str, Any]:
    match, scene, attention = annotation.match, annotation.scene, annotation.steps.attention
    rows = replayed_rows(match, clips)
    if attention is not None:
        step = scene.step_at(rows)
        attention = np.where(scene.team[step, None] == 1, np.roll(attention[step], SIDE, axis=1), attention[step])
        attention[step == ABSENT] = 0
    return tracks(match, rows, attention) | {"segments": _segments(annotation), "chances": _chances(annotation)}
