"""Exact Voronoi areas within the pitch, for many frames at once."""

import numpy as np
from jaxtyping import Complex, Float

_BLOCK = 128


def voronoi_areas(
    place: Complex[np.ndarray, "steps players"], pitch: tuple[float, float]
) -> Float[np.ndarray, "steps players"]:
    """Square metres nearer to each player than to any other; 0 for absent (NaN) players.

    Seen from a player, another at offset a bounds his cell by the line a/2 + i·a·t, and each side of the pitch is the
    line towards his own mirror image. The other lines clip t to an interval, over which the line spans a triangle
    of area |a|² Δt / 4.
    """
    blocks = [_areas(place[start : start + _BLOCK].T, pitch).T for start in range(0, len(place), _BLOCK)]
    return np.concatenate(blocks) if blocks else np.zeros(place.shape, dtype=np.float32)


def _areas(
    place: Complex[np.ndarray, "players steps"], pitch: tuple[float, float]
) -> Float[np.ndarray, "players steps"]:
    length, width = pitch
    x = np.clip(place.real, 0.01 - length / 2, length / 2 - 0.01)
    y = np.clip(place.imag, 0.01 - width / 2, width / 2 - 0.01)
    ax = np.concatenate([x[:, None] - x, [length - 2 * x, -length - 2 * x, 0 * x, 0 * x]])
    ay = np.concatenate([y[:, None] - y, [0 * y, 0 * y, width - 2 * y, -width - 2 * y]])
    square = ax * ax + ay * ay
    ax[square == 0] = np.nan
    low, high = np.full_like(ax, -np.inf), np.full_like(ax, np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        for bx, by, bb in zip(ax, ay, square):
            slope = ax * by - ay * bx + np.float32(0)  # adding 0 turns -0 into +0
            bound = (bb - (ax * bx + ay * by)) / (2 * slope)
            side = np.copysign(np.float32(np.inf), slope)
            # `maximum` passes on the NaN of an absent player or of the line itself, and `fmin` ignores it.
            np.fmin(high, np.maximum(bound, -side), out=high)
            np.fmax(low, np.minimum(bound, -side), out=low)
        return np.where(np.isnan(ax), 0, square * np.maximum(high - low, 0) / 4).sum(axis=0)
