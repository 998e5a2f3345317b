"""A kloppy tracking data set as arrays. Its frames are visited once; all conversion happens in NumPy."""

from array import array
from typing import Any

import numpy as np
from jaxtyping import Float
from kloppy.domain import BallState, Ground, Orientation, Origin, Unit, VerticalOrientation

from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player, pitch_in_metres, role_group
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH

_SIDES = {Ground.HOME: 0, Ground.AWAY: 1}
_FIRST_DIRECTION = {Orientation.HOME_AWAY: 1, Orientation.AWAY_HOME: -1}
_NOWHERE = (np.nan,) * 3


def from_kloppy(dataset: Any, fallback_id: str = "match", pitch: tuple[float, float] | None = None) -> Feed:
    """`pitch` replaces the size that the data set states."""
    if dataset.metadata.orientation in (Orientation.BALL_OWNING_TEAM, Orientation.ACTION_EXECUTING_TEAM):
        dataset = dataset.transform(to_orientation=Orientation.STATIC_HOME_AWAY)
    metadata, frames = dataset.metadata, dataset.records
    stated = pitch or pitch_in_metres(metadata.pitch_dimensions.pitch_length, metadata.pitch_dimensions.pitch_width)
    pitch = stated or DEFAULT_PITCH

    players, counts, sightings = _sightings(frames)
    known = sightings[:, 0] != ABSENT
    points = [frame.ball_coordinates for frame in frames]
    ball = np.array([(p.x, p.y, getattr(p, "z", None)) if p else _NOWHERE for p in points], dtype=float).reshape(-1, 3)
    ball[:, :2] = to_metres(ball[:, :2], metadata, pitch)
    if metadata.pitch_dimensions.unit is Unit.CENTIMETERS:
        ball[:, 2] /= 100

    alive = np.array([frame.ball_state is BallState.ALIVE for frame in frames], dtype=bool)
    teams = sorted((team for team in metadata.teams if team.ground in _SIDES), key=lambda team: _SIDES[team.ground])
    first = _FIRST_DIRECTION.get(metadata.orientation)
    return Feed(
        id=str(metadata.game_id or fallback_id),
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
        position=to_metres(sightings[known, 1:], metadata, pitch),
        rate=metadata.frame_rate,
        stated_direction={1: first, 2: -first, 3: first, 4: -first} if first else {},
        from_corner=not _is_scaled(metadata) and metadata.coordinate_system.origin is not Origin.CENTER,
        guessed=() if stated else PITCH_SETTINGS,
    )


def side_of(team: Any) -> int:
    return _SIDES.get(team.ground, ABSENT) if team else ABSENT


def _sightings(frames: list[Any]) -> tuple[list[Player], list[int], Float[np.ndarray, "sightings 3"]]:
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
                player = Player(str(person.player_id), name, side_of(person.team), role_group(person.starting_position))
                number = ABSENT if player.team == ABSENT else numbers.setdefault(player, len(numbers))
                by_object[id(person)] = number
            point = data.coordinates
            if point is not None and point.x is not None and point.y is not None:
                row += (number, point.x, point.y)
        values.fromlist(row)
        counts.append(len(row) // 3)
    return list(numbers), counts, np.array(values).reshape(-1, 3)


def _is_scaled(metadata: Any) -> bool:
    """Whether positions are shares of the pitch rather than lengths."""
    return metadata.pitch_dimensions.unit is Unit.NORMED or metadata.pitch_dimensions.standardized


def to_metres(xy: Float[np.ndarray, "n 2"], metadata: Any, pitch: tuple[float, float]) -> Float[np.ndarray, "n 2"]:
    dimensions, system = metadata.pitch_dimensions, metadata.coordinate_system
    size = np.array(pitch)
    if _is_scaled(metadata):
        low, high = np.array([(axis.min, axis.max) for axis in (dimensions.x_dim, dimensions.y_dim)], dtype=float).T
        centred = ((xy - low) / (high - low) - 0.5) * size
    else:
        centred = xy * dimensions.unit.convert(Unit.METERS, 1.0) - (0 if system.origin is Origin.CENTER else size / 2)
    return centred * (1, -1 if system.vertical_orientation is VerticalOrientation.TOP_TO_BOTTOM else 1)
