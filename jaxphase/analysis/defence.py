"""How the team without the ball stands."""

import numpy as np
import pandas as pd

from jaxphase.analysis.segments import Segments
from jaxphase.runlength import owners, ranges
from jaxphase.tracking.match import ABSENT, ROLES, SIDE, Match

SHAPE = ("line_height", "length", "width")
"""In metres: from the goal line to the deepest outfield player, from him to the foremost, and from side to side."""
FEWEST_PLAYERS = 9
"""A frame counts if it shows all ten outfield players, or so many with the goalkeeper. Else the last may be unseen."""


def defending_shapes(match: Match, segments: Segments) -> pd.DataFrame:
    """For each segment, the other team's mean `SHAPE`, and in how many frames enough of it was `seen`."""
    rows, segment = ranges(segments.start, segments.stop), owners(segments.stop - segments.start)
    side = 1 - segments.team[segment]
    identity = match.identity[rows, side]
    outfield = (identity != ABSENT) & (match.roles[identity] != ROLES.index("GK"))
    place = np.where(outfield[..., None], match.positions[rows, side], np.nan)
    place *= (1 - 2 * side[:, None, None]).astype(np.float32)
    low, high = np.fmin.reduce(place, axis=1), np.fmax.reduce(place, axis=1)
    frames = pd.DataFrame(dict(zip(SHAPE, [low[:, 0] + match.pitch[0] / 2, *(high - low).T])), dtype=float)
    seen = (identity != ABSENT).sum(axis=1)
    in_view = np.where(seen > outfield.sum(axis=1), seen >= FEWEST_PLAYERS, seen >= SIDE - 1)
    groups = frames.where(pd.Series(in_view), axis=0).groupby(segment)
    return groups.mean().assign(seen=groups[SHAPE[0]].count())
