"""The match report."""

from typing import Any

import numpy as np

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.profiles import transitions
from jaxphase.analysis.shots import first_phases
from jaxphase.report.clips import NO_PHASE, OUTCOME_WORDS, match_replay, phase_clips, shot_clips
from jaxphase.report.findings import duration, findings, link, number_of
from jaxphase.report.palette import TEAMS, colours
from jaxphase.report.replay import SHOT_WORDS
from jaxphase.report.templates import render
from jaxphase.tracking.clock import MATCH_CLOCK, PERIOD_NAMES
from jaxphase.tracking.match import PERIOD_SPACING
from jaxphase.tracking.possession import account

_SOURCES = {"paper": "Li and Link's six phases", "skillcorner": "SkillCorner's eight phases"}


def _team(annotation: Annotation, side: int) -> dict[str, Any]:
    name, taxonomy = annotation.match.teams[side], annotation.taxonomy
    profile, shots = (own[own["team"] == name] for own in (annotation.profiles, annotation.shots))
    counts = transitions(annotation.phases, taxonomy, name)
    return {
        "side": side,
        "name": name,
        "colour": TEAMS[side],
        "profile": profile.set_index("phase").to_dict("index"),
        "seconds": profile["seconds"].sum(),
        "began": first_phases(shots).value_counts().to_dict(),
        "taken": shots["phase"].value_counts().to_dict(),
        "transitions": counts[taxonomy.in_order][:, [*taxonomy.in_order, -1]].tolist(),
    }


def report_page(annotation: Annotation) -> str:
    match, taxonomy = annotation.match, annotation.taxonomy
    levels = np.unique(taxonomy.ranks, return_inverse=True)[1] + 1
    phases = [
        {"name": name, "colour": colour, "height": float(level / levels.max())} | wording._asdict()
        for name, colour, level, wording in zip(taxonomy.names, colours(len(levels)), levels, taxonomy.wording)
    ]
    segments, shots = phase_clips(annotation), shot_clips(annotation)
    replay, has_events = match_replay(annotation, segments + shots), bool(len(match.events.row))
    periods = [
        {"name": PERIOD_NAMES[own], "start": own * PERIOD_SPACING, "minute": int(MATCH_CLOCK[own] // 60)}
        | {"seconds": float(match.time[match.period == own].max())}
        for own in np.unique(match.period).tolist()
    ]
    return render(
        "report.html",
        {"matches": [replay], "clips": segments + shots, "phases": phases, "periods": periods, "hasEvents": has_events},
        match=match,
        teams=[_team(annotation, side) for side in (0, 1)],
        phases=[phases[own] for own in taxonomy.in_order],
        shots=shots,
        findings=list(findings(annotation)),
        run=annotation.phase_run,
        taxonomy=_SOURCES.get(taxonomy.name, f"the phases of “{taxonomy.name}”"),
        shot_run=annotation.reading("shots").run if len(annotation.chances) else None,
        corrected=int(annotation.segments.by_user.sum()),
        labels=annotation.labels and annotation.labels.account(match, annotation.labelled.row),
        account=account(match),
        words={"outcomes": OUTCOME_WORDS, "results": SHOT_WORDS, "no_phase": NO_PHASE},
        link=link,
        duration=duration,
        number_of=number_of,
    )
