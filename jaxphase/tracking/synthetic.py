"""A simulated match, for tests, benchmarks and trying things out. It is not football, but has its shape."""

import numpy as np
from jaxtyping import Float

from jaxphase.tracking.clean import clean
from jaxphase.tracking.events import Event, with_events
from jaxphase.tracking.feed import Feed, Player
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, SIDE, Match

_FORMATION = np.array(
    [(-42, 0), (-20, -20), (-22, -7), (-22, 7), (-20, 20), (-4, -22), (-4, 22), (-8, -6), (-8, 6), (8, -7), (8, 7)]
)
_ROLES = (0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4)


def _period(
    rng: np.random.Generator, period: int, time: Float[np.ndarray, " frames"]
) -> tuple[Float[np.ndarray, "frames 2"], np.ndarray, Float[np.ndarray, "frames 2 11 2"], list[Event]]:
    """The ball, the team in possession, the players and the events. The home team attacks towards +x."""
    touches, events = [], []
    now, place, team, dead = 0.0, np.zeros(2), period % 2, False
    while now < time[-1] + 1:
        forward, player = 1 - 2 * team, int(rng.integers(1, SIDE))
        shoots = not dead and place[0] * forward > 32 and rng.random() < 0.5
        touches.append((now, *place, ABSENT if dead else team))
        if not dead:
            name = "shot" if shoots else "pass"
            events.append(Event(name, team, f"{team}-{player}", period=period, seconds=now, x=place[0], y=place[1]))
        now += rng.uniform(1, 3)
        place = np.clip(place + rng.normal((5 * forward, 0), (9, 12)), (-50, -32), (50, 32))
        if shoots or (not dead and rng.random() < 0.15):
            team, dead = 1 - team, shoots or rng.random() < 0.3
        else:
            dead = False
    when, x, y, owner = np.array(touches).T
    ball = np.stack([np.interp(time, when, x), np.interp(time, when, y)], axis=1)
    shape = np.stack([_FORMATION, -_FORMATION])
    follow = np.where(np.arange(SIDE) == 0, 0.1, 0.5)[:, None]
    wander = 3 * np.sin(time[:, None, None, None] * rng.uniform(0.2, 0.8, shape.shape) + rng.uniform(0, 7, shape.shape))
    positions = np.clip(shape + follow * ball[:, None, None] + wander, (-52, -33), (52, 33))
    return ball, owner[np.searchsorted(when, time + 1e-9) - 1].astype(int), positions, events


def synthetic_feed(seed: int = 0, minutes: float = 10.0, rate: float = 10.0) -> tuple[Feed, list[Event]]:
    """Two halves with a change of ends, as a provider would deliver them."""
    time = np.arange(round(minutes * 30 * rate)) / rate
    (ball_1, owner_1, players_1, events_1), (ball_2, owner_2, players_2, events_2) = (
        _period(np.random.default_rng([seed, period]), period, time) for period in (1, 2)
    )
    frames, owner = 2 * len(time), np.concatenate([owner_1, owner_2])
    feed = Feed(
        id=f"synthetic-{seed}",
        provider="synthetic",
        teams=("Home", "Away"),
        pitch=DEFAULT_PITCH,
        players=[Player(f"{t}-{n}", f"{'HA'[t]}{n + 1}", t, _ROLES[n], n + 1) for t in (0, 1) for n in range(SIDE)],
        frame=np.arange(frames),
        period=np.repeat([1, 2], len(time)),
        time=np.tile(time, 2),
        ball=np.column_stack([np.concatenate([ball_1, -ball_2]), np.zeros(frames)]),
        owner=owner,
        alive=owner != ABSENT,
        row=np.repeat(np.arange(frames), 2 * SIDE),
        player=np.tile(np.arange(2 * SIDE), frames),
        position=np.concatenate([players_1, -players_2]).reshape(-1, 2),
    )
    return feed, [event for event in events_1 + events_2 if event.seconds <= time[-1]]


def synthetic_match(seed: int = 0, minutes: float = 10.0, rate: float = 10.0) -> Match:
    """A seeded match with events, in which shots come from near the goal."""
    feed, events = synthetic_feed(seed, minutes, rate)
    return with_events(clean(feed), events)
