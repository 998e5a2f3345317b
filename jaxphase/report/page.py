"""The self-contained HTML report."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from jaxphase import __version__
from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.profiles import team_profiles, transitions
from jaxphase.report.palette import TEAMS, colours, intention_colours
from jaxphase.runlength import find_runs
from jaxphase.tracking.match import PERIOD_SPACING, SHOT, SIDE
from jaxphase.tracking.possession import account

MAX_REPLAY_BYTES = 6_000_000
"""Before base64. Replays are thinned to fit, which keeps the page under 10 MB."""
_MISSING = -32768


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _replay(annotation: Annotation) -> dict[str, Any]:
    """What the script draws from. Places are decimetres; the home team is listed first and attacks to the right."""
    match, scene, steps = annotation.match, annotation.scene, annotation.steps
    step_bytes = 4 * (2 * SIDE + 1) + 2 * SIDE + steps.probabilities.shape[1] + 4
    stride = max(1, round(scene.rate / 5), math.ceil(len(scene.clock) * step_bytes / MAX_REPLAY_BYTES))
    kept = np.flatnonzero((np.arange(len(scene.clock)) - scene.first) % stride == 0)
    away = scene.team[kept, None] == 1

    def home_first(values: np.ndarray) -> np.ndarray:
        return np.where(away, np.roll(values[kept], SIDE, axis=1), values[kept])

    place = np.column_stack([home_first(scene.players[0]), scene.ball()[kept]]) * np.where(away, -10, 10)
    xy = np.nan_to_num(np.stack([place.real, place.imag], axis=-1).round(), nan=_MISSING)
    attention = np.full((len(kept), 2 * SIDE), 1 / SIDE) if steps.attention is None else home_first(steps.attention)
    starts, stops = find_runs(scene.sequence[kept])
    table, taxonomy = annotation.phases, annotation.taxonomy
    shots, (_, chance_rows, _, chances, _) = match.events.kind == SHOT, annotation.shot_chances
    chance_span = scene.spans.containing(chance_rows)
    return {
        "teams": match.teams,
        "teamColours": TEAMS,
        "pitch": match.pitch,
        "phases": taxonomy.names,
        "colours": colours(len(taxonomy.phases)),
        "intentions": taxonomy.intentions,
        "intentionColours": intention_colours(taxonomy),
        "parent": taxonomy.parent.tolist(),
        "periods": [[p, float(match.time[match.period == p].max())] for p in np.unique(match.period).tolist()],
        "possessions": [
            {"period": int(match.period[row]), "team": int(team), "first": int(first), "stop": int(stop)}
            for row, team, first, stop in zip(scene.spans.start, scene.spans.team, starts, stops)
        ],
        "segments": [
            {"possession": s.possession - 1, "start": s.start_s, "end": s.end_s, "phase": taxonomy.names.index(s.phase)}
            for s in table.itertuples()
        ],
        "shots": [
            [int(match.period[r]), float(match.time[r]), int(t)]
            for r, t in zip(match.events.row[shots], match.events.team[shots])
        ],
        "chances": [
            [int(s), float(match.time[r]), round(float(p), 3)] for s, r, p in zip(chance_span, chance_rows, chances)
        ],
        "time": _packed(
            scene.clock[kept] - PERIOD_SPACING * match.period[scene.spans.start][scene.sequence[kept]], "<f4"
        ),
        "xy": _packed(xy, "<i2"),
        "attention": _packed((255 * attention).round(), "u1"),
        "probability": _packed((255 * steps.probabilities[kept]).round(), "u1"),
    }


def report_page(annotation: Annotation) -> str:
    """One HTML document that needs no network."""
    match, taxonomy = annotation.match, annotation.taxonomy
    profiles = team_profiles(annotation.phases, taxonomy)
    teams = [
        {
            "name": name,
            "colour": colour,
            "profile": profiles[profiles["team"] == name].to_dict("records"),
            "transitions": transitions(annotation.phases, taxonomy, name).tolist(),
        }
        for name, colour in zip(match.teams, TEAMS)
    ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("report.html").render(
        match=match,
        teams=teams,
        phases=list(zip(taxonomy.names, colours(len(taxonomy.phases)))),
        run=annotation.phase_run,
        shot_run=annotation.reading("shots").run if len(annotation.chances) else None,
        has_attention=annotation.steps.attention is not None,
        account=account(match),
        version=__version__,
        data=_replay(annotation),
    )
