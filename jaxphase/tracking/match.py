"""The one form that every tracking feed takes."""

import dataclasses
import functools
import itertools
import json
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.outputs import write_arrays

SIDE = 11
ABSENT = -1
ROLES = ("GK", "Back", "Winger", "Mid", "Forward")
DEFAULT_PITCH = (105.0, 68.0)
PERIOD_SPACING = 20_000.0
EVENT_KINDS = (
    "other",
    "pass",
    "cross",
    "shot",
    "reception",
    "carry",
    "take_on",
    "interception",
    "recovery",
    "duel",
    "clearance",
    "loss",
    "foul",
    "throw_in",
    "corner",
    "free_kick",
    "goal_kick",
    "kick_off",
)
SHOT = EVENT_KINDS.index("shot")
SHOT_OUTCOMES = ("", "goal", "saved", "blocked", "post", "off_target")
"""The first stands for any other event, and for a shot of which the file says no more."""


def match_clock(period: Int[np.ndarray, " n"], time: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """Seconds on one rising axis, on which periods lie far apart."""
    return time + PERIOD_SPACING * period


def same_match(signature: str | None, other: str | None) -> bool:
    """Whether two values of `Match.signature` are of one match."""
    if not signature or not other:
        return False
    own, theirs = bytes.fromhex(signature), bytes.fromhex(other)
    # Most pairs differ at once, and a season has 70,000 of them.
    misses = (1 for a, b in zip(own, theirs) if abs(a - b) > 2)
    return next(itertools.islice(misses, len(own) // 5, None), None) is None and len(set(own)) > 4


class Events(NamedTuple):
    """On-ball events in time order. Their places are those of the tracked ball."""

    row: Int[np.ndarray, " events"]
    """Index into the match's frames."""
    kind: Int[np.ndarray, " events"]
    """Index into `EVENT_KINDS`."""
    team: Int[np.ndarray, " events"]
    player: Int[np.ndarray, " events"]
    """Index into the match's players, or `ABSENT`."""
    success: Bool[np.ndarray, " events"]
    opens: Bool[np.ndarray, " events"]
    """Whether the event is a step of a chain, rather than the end of the step before."""
    outcome: Int[np.ndarray, " events"]
    """Index into `SHOT_OUTCOMES`."""
    number: Int[np.ndarray, " events"]
    """The event's position in its file, from 0."""
    restarts: Bool[np.ndarray, " events"]
    """Whether it is a set piece, or play had stopped before it."""


NO_EVENTS = Events(*(np.zeros(0, dtype) for dtype in (int, int, int, int, bool, bool, int, int, bool)))


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Match:
    """A match on the feed's own frames, in metres from the centre spot. The home team always attacks towards +x.

    Team 0 is the home team. Missing positions are NaN.
    """

    id: str
    provider: str
    teams: tuple[str, str]
    pitch: tuple[float, float]
    rate: float
    frame: Int[np.ndarray, " frames"]
    """The provider's frame numbers."""
    period: Int[np.ndarray, " frames"]
    time: Float[np.ndarray, " frames"]
    """Seconds from the period's kick-off."""
    ball: Float[np.ndarray, "frames 3"]
    owner: Int[np.ndarray, " frames"]
    """The team in possession, or `ABSENT` while the ball is out of play."""
    positions: Float[np.ndarray, "frames 2 11 2"]
    identity: Int[np.ndarray, "frames 2 11"]
    """The player in each slot, or `ABSENT`."""
    player_ids: tuple[str, ...]
    """Empty for an anonymous player, who need not be the same from one frame to the next."""
    player_names: tuple[str, ...]
    roles: Int[np.ndarray, " players"]
    """Index into `ROLES`."""
    numbers: Int[np.ndarray, " players"]
    """On the shirts, or `ABSENT`."""
    score: tuple[int, int] | None = None
    """The home and the away team's goals, if the files state them."""
    events: Events = NO_EVENTS
    freeze_frames: bool = False
    """Whether there are positions only at the events. Such a match has chains, and no phases."""
    notes: tuple[str, ...] = ()
    """What was dropped, assumed or inferred on loading."""
    files: tuple[str, ...] = ()
    """The names of the files that were read."""
    home_known: bool = True
    """Whether anything said which team is at home."""
    first_period: int = 1
    """The number that the tracking file gives the first half."""
    kick_offs: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """Each period's kick-off on a tracking table's own clock."""

    def __repr__(self) -> str:
        frames = "freeze frames" if self.freeze_frames else f"frames at {self.rate:.4g} Hz"
        return f"Match({self.id}: {' v '.join(self.teams)}, {len(self.frame):,} {frames})"

    @functools.cached_property
    def clock(self) -> Float[np.ndarray, " frames"]:
        return match_clock(self.period, self.time)

    @functools.cached_property
    def frame_step(self) -> int:
        """How far apart the numbers of consecutive frames are."""
        return max(1, int(np.median(np.diff(self.frame)))) if len(self.frame) > 1 else 1

    @property
    def signature(self) -> str:
        """Where the ball is at 24 moments, in half metres. It is much the same for a copy in other units or axes."""
        seen = np.flatnonzero(np.isfinite(self.ball[:, 0]))
        rows = seen[np.linspace(0, len(seen) - 1, 26).astype(int)[1:-1]] if len(seen) else seen
        return np.minimum(2 * np.abs(self.ball[rows, :2]), 255).astype(np.uint8).tobytes().hex()

    def squad(self, side: int) -> Int[np.ndarray, " players"]:
        """Those of a team's players who are seen."""
        return np.flatnonzero(np.bincount(self.identity[:, side].ravel() + 1)[1:])

    def nearest_row(self, clock: Float[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        return np.searchsorted((self.clock[1:] + self.clock[:-1]) / 2, clock - 1e-6)

    def select(self, keep: Bool[np.ndarray, " frames"], id: str | None = None) -> Self:
        """The match with some frames only, such as `match.select(match.period == 1)`."""
        events = Events(*(column[keep[self.events.row]] for column in self.events))
        per_frame = ("frame", "period", "time", "ball", "owner", "positions", "identity")
        return dataclasses.replace(
            self,
            id=id or self.id,
            events=events._replace(row=np.cumsum(keep)[events.row] - 1),
            **{name: getattr(self, name)[keep] for name in per_frame},
        )

    def save(self, path: Path) -> None:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        events = fields.pop("events")._asdict()
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        rest = json.dumps({name: value for name, value in fields.items() if name not in arrays})
        write_arrays(path, {"rest": np.array(rest.encode())} | arrays | events)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        rest = json.loads(arrays.pop("rest").item())
        events = Events(*(arrays.pop(name) for name in Events._fields))
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in rest.items()
        }
        return cls(**fields, **arrays, events=events)
