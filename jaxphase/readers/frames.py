"""From the blocks that a provider's reader parses to a `Feed`. Python sees each person once a block."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float, Int

from jaxphase.files import MAX_FRAMES
from jaxphase.readers.blocks import Growing
from jaxphase.readers.columnar import distinct
from jaxphase.readers.metadata import SIDES, Metadata
from jaxphase.readers.source import Source
from jaxphase.runlength import find_runs
from jaxphase.tracking.clock import LONGEST_PERIOD_SECONDS
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH

Identify = Callable[..., Player | None]
"""The player that the keys of a sighting stand for, if any."""
_KEY_BITS = 24
_BREAK_SECONDS = 60.0


class Frames(NamedTuple):
    frame: Float[np.ndarray, " frames"]
    period: Float[np.ndarray, " frames"]
    time: Float[np.ndarray, " frames"]
    ball: Float[np.ndarray, "frames 3"]
    owner: Int[np.ndarray, " frames"]
    in_play: Int[np.ndarray, " frames"]
    """1 or 0. Where this or `owner` is `ABSENT`, what was last stated holds."""

    @classmethod
    def blank(cls, count: int) -> Self:
        unknown, unstated = np.full(count, np.nan), np.full(count, ABSENT, np.int8)
        return cls(unknown, unknown, unknown, np.full((count, 3), np.nan, np.float32), unstated, unstated)


class Sightings(NamedTuple):
    row: Int[np.ndarray, " sightings"]
    """Index into the block's frames or, in a block without frames, a `frame_key`."""
    position: Float[np.ndarray, "sightings 2"]
    who: Int[np.ndarray, " sightings"]
    """Index into `people`."""
    people: Sequence[tuple]


class Block(NamedTuple):
    frames: Frames | None = None
    sightings: Sequence[Sightings] = ()


def sighted(
    row: Int[np.ndarray, " sightings"], position: Float[np.ndarray, "sightings 2"], *keys: pa.Array, side: int = ABSENT
) -> Sightings:
    """`keys` are the columns that say who is seen. They reach `Identify` as text, after `side` if that is given."""
    who = np.zeros(len(row), np.int32)
    people: list[tuple] = [() if side == ABSENT else (side,)]
    for key in keys:
        index, words = distinct(key)
        if len(people) == 1:
            who, pairs = index, list(range(len(words)))
        else:
            joined = pc.dictionary_encode(pa.array(who * np.int64(len(words)) + index))
            who, pairs = joined.indices.to_numpy(), joined.dictionary.to_pylist()
        people = [(*people[pair // len(words)], words[pair % len(words)]) for pair in pairs]
    return Sightings(row, position, who, people)


def frame_key(period: int, frame: Float[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """For feeds that keep each object's track apart. A frame is its period and its number, never that alone."""
    if not ((frame >= 0) & (frame < 1 << _KEY_BITS)).all() or not 0 <= period < 8:
        raise ValueError("a frame has no number or time, or one outside any match")
    return frame.astype(np.int32) + np.int32(period << _KEY_BITS)


@dataclasses.dataclass
class Gathered:
    frames: Frames
    players: list[Player]
    row: Int[np.ndarray, " sightings"]
    player: Int[np.ndarray, " sightings"]
    position: Float[np.ndarray, "sightings 2"]
    notes: list[str]

    def joined_by_key(self) -> Self:
        """For sightings whose rows are `frame_key`s. Frames that only they have get no ball and no time."""
        own = self.frames.frame.astype(np.int32) + (self.frames.period.astype(np.int32) << _KEY_BITS)
        present = np.zeros(max(own.max(initial=0), self.row.max(initial=0)) + 1, bool)
        present[own] = present[self.row] = True
        keys, rows = np.flatnonzero(present), np.empty(len(present), np.int32)
        _require_few(len(keys))
        rows[keys] = np.arange(len(keys))
        frames = Frames(*(column.copy() for column in Frames.blank(len(keys))))
        for column, stated in zip(frames, self.frames):
            column[rows[own]] = stated
        frames = frames._replace(frame=keys % (1 << _KEY_BITS), period=keys >> _KEY_BITS)
        return dataclasses.replace(self, frames=frames, row=rows[self.row])

    def timed_by_number(self, metadata: Metadata, rate: float) -> Self:
        """For frames that have only numbers. Periods are those of the metadata, or else lie between the breaks."""
        frame, periods, notes = self.frames.frame, metadata.periods, self.notes
        if not periods and len(numbers := np.unique(frame)):
            starts, stops = find_runs(np.cumsum(np.diff(numbers, prepend=numbers[0]) > _BREAK_SECONDS * rate))
            periods = dict(enumerate(zip(numbers[starts], numbers[stops - 1]), 1))
            if len(periods) > 5 or any(
                last - first > LONGEST_PERIOD_SECONDS * rate for first, last in periods.values()
            ):
                lack = f"{metadata.paths[0].name} does not say" if metadata.paths else "there is no metadata to say"
                raise ValueError(f"the frames do not show where the periods start, and {lack}")
            notes = [*notes, "periods not given: taken from the breaks between the frames"]
        period, time = np.zeros(len(frame)), np.full(len(frame), np.nan)
        for number, (first, last) in periods.items():
            inside = (frame >= first) & (frame <= last)
            period[inside], time[inside] = number, (frame[inside] - first) / rate
        return dataclasses.replace(self, frames=self.frames._replace(period=period, time=time), notes=notes)

    def trimmed(self, of_ball: bool = False) -> Self:
        """Without each period's frames before the first sighting of a player, or of the ball, and after the last."""
        period = self.frames.period.copy()
        seen = np.isfinite(self.frames.ball[:, 0]) if of_ball else np.bincount(self.row, minlength=len(period)) > 0
        for start, stop in zip(*find_runs(period)):
            if len(rows := start + np.flatnonzero(seen[start:stop])):
                period[start : rows[0]] = period[rows[-1] + 1 : stop] = 0
        return dataclasses.replace(self, frames=self.frames._replace(period=period))

    def feed(self, provider: str, source: Source, metadata: Metadata) -> Feed:
        frame, period, time, ball, owner, in_play = self.frames
        period = np.where(np.isfinite(frame) & (np.abs(period) < 8), period, 0).astype(int)
        home, away = metadata.teams or SIDES
        return Feed(
            id=metadata.id or source.name,
            provider=provider,
            teams=(home, away),
            pitch=metadata.pitch or DEFAULT_PITCH,
            players=self.players,
            frame=np.nan_to_num(frame).astype(np.int64),
            period=period,
            time=time,
            ball=ball,
            owner=_held(owner, period),
            alive=None if (in_play == ABSENT).all() else _held(in_play, period) == 1,
            row=self.row,
            player=self.player,
            position=self.position,
            rate=metadata.rate,
            score=metadata.score,
            stated_direction=metadata.directions,
            notes=self.notes,
            guessed=() if metadata.pitch else PITCH_SETTINGS,
        )


def _held(values: Int[np.ndarray, " frames"], period: Int[np.ndarray, " frames"]) -> Int[np.ndarray, " frames"]:
    stated = (values != ABSENT) | (np.diff(period, prepend=ABSENT) != 0)
    return values[np.maximum.accumulate(np.where(stated, np.arange(len(values)), 0))]


def _require_few(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ValueError(f"more than the limit of {MAX_FRAMES:,} frames")


def gather(blocks: Iterable[Block], identify: Identify) -> Gathered:
    """Blocks end to end, with the sightings of players alone."""
    frames, count, dropped = [Frames.blank(0)], 0, 0
    rows, players, positions = Growing(np.int32), Growing(np.int32), Growing(np.float32)
    numbers: dict[Player, int] = {}
    known: dict[tuple, int] = {}
    for block in blocks:
        for row, position, who, people in block.sightings:
            for keys in people:
                if keys not in known:
                    found = identify(*keys)
                    known[keys] = numbers.setdefault(found, len(numbers)) if found else ABSENT
            player = np.array([known[keys] for keys in people], np.int32).take(who)
            if not (is_player := player != ABSENT).all():
                row, player, position = (own.compress(is_player, axis=0) for own in (row, player, position))
                dropped += len(who) - len(row)
            rows.add(row + np.int32(count if block.frames else 0))
            players.add(player)
            positions.add(position)
        if block.frames:
            frames.append(block.frames)
            _require_few(count := count + len(block.frames.frame))
    notes = [f"{dropped:,} positions of officials and other objects dropped"] if dropped else []
    joined = Frames(*map(np.concatenate, zip(*frames)))
    return Gathered(joined, list(numbers), rows.array(), players.array(), positions.array().reshape(-1, 2), notes)
