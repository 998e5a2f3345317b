"""The long table's positions in metres from the centre spot: axes, origin, units, and markers for "lost"."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.readers.match_settings import YARD, MatchSettings
from jaxphase.tracking.feed import pitch_in_metres
from jaxphase.tracking.geometry import OUTSIDE_SHARE
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, SIDE

_MARKERS = (0, -1, 99, -99, 999, -999)
"""What feeds write for both x and y of something lost, and might pass for a place."""
_HIGHEST_BALL_METRES = 60
_SAMPLED_ROWS = 200_000


class Positions(NamedTuple):
    xyz: Float[np.ndarray, "rows 3"]
    pitch: tuple[float, float]
    from_corner: bool


def _typical_rows(xy: Float[np.ndarray, "rows 2"], side: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " some"]:
    """A sample of the players' rows, without any that could be markers."""
    rows = np.flatnonzero((side != ABSENT) & np.isfinite(xy[:, 0] + xy[:, 1]) & (xy[:, 0] != xy[:, 1]))
    if not len(rows):
        raise ValueError("no player has a position")
    if len(rows) > _SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLED_ROWS, replace=False)
    size = np.abs(xy[rows]).max(axis=1)
    return rows[size <= 4 * np.percentile(size, 75)]


def _runs_along_y(xy: Float[np.ndarray, "n 2"], side: Int[np.ndarray, " n"], period: Int[np.ndarray, " n"]) -> bool:
    """The teams' centres lie apart along the pitch, since each has its own goal behind it, and not across."""
    apart = np.zeros(2)
    for number in np.unique(period):
        home, away = (xy[(period == number) & (side == team)] for team in (0, 1))
        if len(home) and len(away):
            apart += np.abs(home.mean(axis=0) - away.mean(axis=0)) * (period == number).mean()
    along_x, along_y = apart / np.maximum(xy.std(axis=0), 1e-9)
    extent = np.ptp(np.percentile(xy, [0.5, 99.5], axis=0), axis=0)
    return bool(along_y > along_x * (1 if extent[1] > 1.2 * extent[0] else 3) and extent[1] > 0.8 * extent[0])


def _units(
    low: Float[np.ndarray, " 2"], high: Float[np.ndarray, " 2"], origin: str, pitch: tuple[float, float] | None
) -> str:
    reach = np.abs([low, high]).max()
    if reach < 1.5:
        if origin == "centre" and reach > 0.6:
            raise ValueError("positions between -1 and 1 are not read; use metres, or fractions of the pitch")
        return "fraction"
    if reach > 500:
        return "centimetres"
    if origin == "corner" and high[1] > (pitch or DEFAULT_PITCH)[1] + 10:
        raise ValueError(f"y reaches {high[1]:.0f}, which is not metres; state `units` in match.yaml")
    return "metres"


def _pitch(settings: MatchSettings, xy: Float[np.ndarray, "n 2"], origin: str) -> tuple[float, float] | None:
    """With positions in yards, the pitch is in yards too unless the players are then often off it."""
    given = pitch_in_metres(settings.pitch_length, settings.pitch_width)
    if given and settings.units == "yards":
        half = np.array(given) / 2
        off_pitch = (np.abs(xy - half * (origin == "corner")) > half + 1).any(axis=1)
        if off_pitch.mean() * 2 * SIDE < OUTSIDE_SHARE:
            return round(given[0] * YARD, 2), round(given[1] * YARD, 2)
    return settings.pitch


def read_positions(
    xyz: Float[np.ndarray, "rows 3"],
    side: Int[np.ndarray, " rows"],
    period: Int[np.ndarray, " rows"],
    settings: MatchSettings,
    notes: list[str],
) -> Positions:
    """`side` is `ABSENT` for rows that are not players. Whether the result is football is checked later."""
    xy, typical = xyz[:, :2], _typical_rows(xyz[:, :2], side)
    if _runs_along_y(xy[typical], side[typical], period[typical]):
        xy = xy[:, ::-1]
        notes.append("the pitch runs along y, so x and y are swapped")
    low, high = np.percentile(xy[typical], [0.1, 99.9], axis=0)
    origin = settings.origin or ("centre" if low.min() < -0.15 * np.abs([low, high]).max() else "corner")
    stated = _pitch(settings, xy[typical], origin)
    units = settings.units or _units(low, high, origin, stated)
    if None in (settings.units, settings.origin):
        notes.append(f"positions read as {units} from the {origin}")

    size = np.array(stated or DEFAULT_PITCH)
    lengths = {"metres": 1.0, "centimetres": 0.01, "yards": YARD}
    scale = lengths.get(units) or size / (100 if units == "percent" else 1)
    metres = np.empty_like(xyz)
    centred = np.multiply(xy, scale, out=metres[:, :2], dtype=float, casting="same_kind")
    centred -= size / 2 if origin == "corner" else 0
    centred[:, 1] *= -1 if settings.y_axis == "down" else 1

    # The centre spot is left to `clean`, since the ball does come to lie there.
    lost = np.flatnonzero(xy[:, 0] == xy[:, 1])
    is_marker = np.isin(xy[lost, 0], _MARKERS) & centred[lost].any(axis=1)
    if len(lost := lost[is_marker | (np.abs(centred[lost]) > size / 2).any(axis=1)]):
        notes.append(f"{len(lost):,} positions such as ({xy[lost][0, 0]:g}, {xy[lost][0, 1]:g}) read as missing")
    centred[lost] = np.nan
    height = np.multiply(xyz[:, 2], lengths.get(units, 1.0), out=metres[:, 2])
    odd = np.flatnonzero((height < -0.5) | (height > _HIGHEST_BALL_METRES))
    height[odd[centred[odd].any(axis=1)]] = np.nan
    return Positions(metres, stated or DEFAULT_PITCH, origin == "corner" and units in lengths)
