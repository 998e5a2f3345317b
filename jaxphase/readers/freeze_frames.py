"""A `Feed` from events that each come with some players' positions."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxphase.readers.frames import Frames, Gathered
from jaxphase.readers.metadata import Metadata
from jaxphase.readers.source import Source
from jaxphase.tracking.clock import MATCH_CLOCK
from jaxphase.tracking.feed import Feed, Player


class FreezeFrame(NamedTuple):
    number: int
    """The event's position in its file."""
    period: int
    seconds: float
    """From the period's kick-off."""
    team: int
    ball: tuple[float | None, ...]
    players: Iterable[tuple[Player, float | None, float | None]]
    """An anonymous one has an empty id."""


def feed_of(frames: list[FreezeFrame], provider: str, source: Source, metadata: Metadata) -> Feed:
    numbers: dict[tuple[Player, int], int] = {}
    sightings = []
    for row, frame in enumerate(frames):
        alike = collections.Counter[Player]()
        for player, x, y in frame.players:
            alike[player] += not player.id
            sightings.append((row, numbers.setdefault((player, alike[player]), len(numbers)), x, y))
    if not sightings:
        raise ValueError("no event has players' positions; add the tracking file")
    table = np.array(sightings, dtype=float)
    number, period, seconds, team = np.array([frame[:4] for frame in frames]).T
    ball = np.array([frame.ball for frame in frames], dtype=float)
    gathered = Gathered(
        frames=Frames(number, period, seconds, ball, team.astype(np.int8), np.ones(len(frames), np.int8)),
        players=[player for player, _ in numbers],
        row=table[:, 0].astype(int),
        player=table[:, 1].astype(int),
        position=table[:, 2:],
        notes=[],
    )
    feed = gathered.feed(provider, source, metadata)
    feed.freeze_frames, feed.kick_offs = True, dict.fromkeys(MATCH_CLOCK, 0.0)
    return feed
