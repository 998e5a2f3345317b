"""What a page's script replays: clips, and the tracks that they need."""

import base64
import math
from typing import Any, NotRequired, TypedDict

import numpy as np
from jaxtyping import Float, Int

from jaxphase.runlength import ranges
from jaxphase.tracking.clock import minute_at
from jaxphase.tracking.match import ROLES, SHOT, SHOT_OUTCOMES, SIDE, Match

MAX_REPLAY_BYTES = 6_000_000
"""Before base64. Replays are thinned to fit, which keeps a page under 10 MB."""
STEP_BYTES = 4 + 4 * (2 * SIDE + 1) + 3 * 2 * SIDE
STEP_SECONDS = 0.2
SHOT_WORDS = dict(zip(SHOT_OUTCOMES, ("Shot", "Goal", "Saved", "Blocked", "Hit the post", "Off target")))
_MISSING = -32768


class Clip(TypedDict):
    """Times are on `Match.clock`."""

    id: str
    match: int
    team: int
    start: float
    end: float
    minute: str
    title: str
    detail: str
    colour: str
    tags: dict[str, list[str]]
    """For each filter, the choices that keep this clip."""
    mark: NotRequired[float]
    """The moment that the clip is about."""
    mirrored: NotRequired[bool]


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def replayed_rows(match: Match, clips: list[Clip]) -> Int[np.ndarray, " steps"]:
    """The clips' frames, at 5 Hz or as many as fit, with each clip's first and last."""
    first, stop = (np.searchsorted(match.clock, [clip[edge] - 1e-3 for clip in clips]) for edge in ("start", "end"))
    rows = np.unique(ranges(first, stop))
    stride = max(round(STEP_SECONDS * match.rate), 1)
    stride = max(stride, math.ceil(len(rows) * STEP_BYTES / MAX_REPLAY_BYTES))
    opens = np.diff(rows, prepend=-2) > 1
    return rows[(rows % stride == 0) | opens | np.roll(opens, -1)]


def tracks(
    match: Match, rows: Int[np.ndarray, " steps"], attention: Float[np.ndarray, "steps 22"] | None = None
) -> dict[str, Any]:
    """Places are decimetres. The home team comes first and attacks to the right, and the ball is last."""
    places = np.concatenate([match.positions[rows].reshape(-1, 2 * SIDE, 2), match.ball[rows, None, :2]], axis=1)
    players, who = np.unique(match.identity[rows].ravel(), return_inverse=True)
    shots, names = np.flatnonzero(match.events.kind == SHOT), (*match.player_names, "")
    return {
        "teams": match.teams,
        "pitch": match.pitch,
        "players": [
            {
                "name": names[own],
                "number": int(match.numbers[own]),
                "keeper": bool(match.roles[own] == ROLES.index("GK")),
            }
            for own in players.tolist()
        ],
        "shots": [
            {"at": round(float(match.clock[row]), 3), "team": int(team), "label": SHOT_WORDS[SHOT_OUTCOMES[outcome]]}
            for row, team, outcome in zip(
                match.events.row[shots], match.events.team[shots], match.events.outcome[shots]
            )
        ],
        "clock": _packed((1000 * match.clock[rows]).round(), "<i4"),
        "xy": _packed(np.nan_to_num((10 * places).round(), nan=_MISSING), "<i2"),
        "who": _packed(who, "<u2"),
        "attention": "" if attention is None else _packed((255 * attention).round(), "u1"),
        "segments": [],
        "chances": [],
    }


def span(match: Match, start: float, end: float, about: float) -> dict[str, Any]:
    """A clip's times, kept within the period of the moment that it is `about`."""
    own = match.clock[match.period == match.period[match.nearest_row(np.array([about]))[0]]]
    start, end = max(start, own[0]), min(end, own[-1] + 1 / match.rate)
    return {"start": round(float(start), 3), "end": round(float(end), 3), "minute": minute_at(about)}
