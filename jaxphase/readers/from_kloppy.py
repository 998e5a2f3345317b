"""The data sets that users load with kloppy. Their frames are visited once; all conversion happens in NumPy."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from kloppy.domain import (
    BallState,
    EventType,
    Ground,
    Orientation,
    Origin,
    PassQualifier,
    PassType,
    Point,
    PositionType,
    Provider,
    SetPieceQualifier,
    ShotResult,
    Unit,
    VerticalOrientation,
)

from jaxphase.readers.metadata import score_of, shirt_number
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player, pitch_in_metres, role_group
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, Match

_SIDES = {Ground.HOME: 0, Ground.AWAY: 1}
_FIRST_DIRECTION = {Orientation.HOME_AWAY: 1, Orientation.AWAY_HOME: -1}
_NOWHERE = (np.nan,) * 3
_GRID = 2001
_OFF_THE_BALL = {"GENERIC", "SUBSTITUTION", "CARD", "PLAYER_ON", "PLAYER_OFF", "BALL_OUT", "PRESSURE"}
_OFF_THE_BALL |= {"FORMATION_CHANGE"}


def from_kloppy(dataset: Any) -> Feed:
    if dataset.metadata.orientation in (Orientation.BALL_OWNING_TEAM, Orientation.ACTION_EXECUTING_TEAM):
        dataset = dataset.transform(to_orientation=Orientation.STATIC_HOME_AWAY)
    metadata, frames = dataset.metadata, dataset.records
    stated = pitch_in_metres(metadata.pitch_dimensions.pitch_length, metadata.pitch_dimensions.pitch_width)
    pitch = stated or DEFAULT_PITCH

    players, counts, sightings = _sightings(frames, metadata.provider)
    known = sightings[:, 0] != ABSENT
    points = [frame.ball_coordinates for frame in frames]
    ball = np.array([(p.x, p.y, getattr(p, "z", None)) if p else _NOWHERE for p in points], dtype=float).reshape(-1, 3)
    ball[:, :2] = to_metres(ball[:, :2], metadata.coordinate_system, pitch)
    if metadata.pitch_dimensions.unit is Unit.CENTIMETERS:
        ball[:, 2] /= 100

    alive = np.array([frame.ball_state is BallState.ALIVE for frame in frames], dtype=bool)
    teams = sorted((team for team in metadata.teams if team.ground in _SIDES), key=lambda team: _SIDES[team.ground])
    first = _FIRST_DIRECTION.get(metadata.orientation)
    return Feed(
        id=str(metadata.game_id or "match"),
        provider=metadata.provider.value if metadata.provider else "kloppy",
        teams=(str(teams[0].name), str(teams[1].name)),
        pitch=pitch,
        players=players,
        frame=np.array([frame.frame_id for frame in frames], dtype=np.int64),
        period=np.array([frame.period.id if frame.period else 0 for frame in frames], dtype=int),
        time=np.array([frame.timestamp.total_seconds() for frame in frames]),
        ball=ball,
        owner=np.array([side_of(frame.ball_owning_team) for frame in frames], dtype=int),
        alive=alive if alive.any() else None,
        row=np.repeat(np.arange(len(frames)), counts)[known],
        player=sightings[known, 0].astype(int),
        position=to_metres(sightings[known, 1:], metadata.coordinate_system, pitch),
        rate=metadata.frame_rate,
        score=score_of(metadata.score.home, metadata.score.away) if metadata.score else None,
        stated_direction={1: first, 2: -first, 3: first, 4: -first} if first else {},
        from_corner=not _has_bounds(metadata.pitch_dimensions)
        and metadata.coordinate_system.origin is not Origin.CENTER,
        guessed=() if stated else PITCH_SETTINGS,
    )


def side_of(team: Any) -> int:
    return _SIDES.get(team.ground, ABSENT) if team else ABSENT


def _sightings(frames: list[Any], provider: Any) -> tuple[list[Player], list[int], Float[np.ndarray, "sightings 3"]]:
    """The players, the number of sightings in each frame, and each sighting's player (`ABSENT` if none), x and y."""
    numbers: dict[Player, int] = {}
    by_object: dict[int, int] = {}  # hashing a kloppy player costs more than the rest of the loop
    values, counts = array("d"), []
    for frame in frames:
        row: list[float] = []
        for person, data in frame.players_data.items():
            number = by_object.get(id(person))
            if number is None:
                name = str(person.name or person.full_name or person.player_id)
                role, shirt = _role(person.starting_position, provider), shirt_number(person.jersey_no)
                player = Player(str(person.player_id), name, side_of(person.team), role, shirt)
                number = ABSENT if player.team == ABSENT else numbers.setdefault(player, len(numbers))
                by_object[id(person)] = number
            point = data.coordinates
            if point is not None and point.x is not None and point.y is not None:
                row += (number, point.x, point.y)
        values.fromlist(row)
        counts.append(len(row) // 3)
    return list(numbers), counts, np.array(values).reshape(-1, 3)


def _role(position: Any, provider: Any) -> int:
    is_central = provider is Provider.SKILLCORNER and position in (
        PositionType.LeftMidfield,
        PositionType.RightMidfield,
    )
    return role_group("Mid" if is_central else position)


def _has_bounds(dimensions: Any) -> bool:
    return None not in (dimensions.x_dim.min, dimensions.x_dim.max, dimensions.y_dim.min, dimensions.y_dim.max)


def to_metres(xy: Float[np.ndarray, "n 2"], system: Any, pitch: tuple[float, float]) -> Float[np.ndarray, "n 2"]:
    """From the centre spot. kloppy's conversion is linear between the pitch's markings, so a grid of it serves."""
    dimensions, half = system.pitch_dimensions, np.array(pitch) / 2
    if _has_bounds(dimensions):
        low, high = np.array([(axis.min, axis.max) for axis in (dimensions.x_dim, dimensions.y_dim)], dtype=float).T
        grid = low + (high - low) * np.r_[-100, np.linspace(0, 1, _GRID), 101][:, None]
        points = [dimensions.to_metric_base(Point(x, y), *pitch) for x, y in grid.tolist()]
        metres = np.array([(point.x, point.y) for point in points]) - half
        centred = np.stack([np.interp(xy[:, axis], grid[:, axis], metres[:, axis]) for axis in (0, 1)], axis=1)
    else:
        centred = xy * dimensions.unit.convert(Unit.METERS, 1.0) - (0 if system.origin is Origin.CENTER else half)
    return centred * (1, -1 if system.vertical_orientation is VerticalOrientation.TOP_TO_BOTTOM else 1)


def _event_name(event: Any) -> str:
    if event.result is ShotResult.OWN_GOAL:
        return "own goal"
    if event.event_type is not EventType.PASS:
        return event.event_type.name
    restart = event.get_qualifier_value(SetPieceQualifier)
    return (
        restart.name if restart else "cross" if PassType.CROSS in event.get_qualifier_values(PassQualifier) else "pass"
    )


def kloppy_events(dataset: Any, match: Match, ids: Sequence[str] = ()) -> Iterator[Event]:
    """The on-ball events of any kloppy event data set. `ids` are those of its file, in order."""
    numbers = {id: number for number, id in enumerate(ids or [event.event_id for event in dataset.records])}
    events = [
        own for own in dataset.records if own.event_type.name not in _OFF_THE_BALL and side_of(own.team) != ABSENT
    ]
    places = [(own.coordinates.x, own.coordinates.y) if own.coordinates else (None, None) for own in events]
    for event, (x, y) in zip(
        events, to_metres(np.array(places, float).reshape(-1, 2), dataset.metadata.coordinate_system, match.pitch)
    ):
        yield Event(
            name=_event_name(event),
            team=side_of(event.team),
            player=str(event.player.player_id) if event.player else "",
            period=event.period.id,
            seconds=event.timestamp.total_seconds(),
            success=getattr(event.result, "is_success", True),
            x=x,
            y=y,
            outcome=event.result.name if isinstance(event.result, ShotResult) else "",
            number=numbers.get(str(event.event_id).rpartition("-")[2] if ids else event.event_id, ABSENT),
        )
