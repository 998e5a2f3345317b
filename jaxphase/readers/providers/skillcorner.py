"""SkillCorner: JSON Lines with `player_data`, or the older array in which the ball is one of the objects."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch
from jaxphase.readers.blocks import head_of, json_blocks
from jaxphase.readers.columns import SKILLCORNER_EVENTS
from jaxphase.readers.documents import find, get, holder, nodes, several, text
from jaxphase.readers.frames import Block, Frames, Sightings, gather, sighted
from jaxphase.readers.metadata import SIDES, Metadata, both, player_of, read_metadata, score_of
from jaxphase.readers.sheets import read_rows, truth
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.clock import MATCH_CLOCK
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed, Player
from jaxphase.tracking.match import ABSENT, Match

RATE = 10.0
_BALL = "ball"
_GROUPS = {"home team": 0, "home_team": 0, "away team": 1, "away_team": 1}
# By the id of `player_role`. Left and Right Midfield, 9 and 10, are central midfielders here.
_ROLE_IDS = {"GK": (0,), "Back": (2, 3, 4, 5, 6, 19, 20), "Mid": (7, 8, 9, 10, 11, 21, 22), "Winger": (12, 13, 14, 16)}
_ROLES = {str(id): role for role, ids in _ROLE_IDS.items() for id in ids} | {"15": "Forward"}
_XY = {"x": c.LENGTH, "y": c.LENGTH}
_FRAME = {"frame": c.NUMBER, "period": c.NUMBER, "possession": {"group": c.TEXT, "team_id": c.NUMBER}}
_CURRENT = {"ball_data": _XY | {"z": c.LENGTH}, "player_data": [_XY | {"player_id": c.ANY}]}
_OLDER = {"data": [_XY | {"z": c.LENGTH, "trackable_object": c.ANY, "track_id": c.ANY, "group_name": c.TEXT}]}


def _metadata(tree: Any, is_older: bool = False) -> Metadata:
    root = holder(tree, "hometeam")
    teams = [root[f"{side}team"] for side in SIDES]
    ids = both(team["id"] for team in teams)
    people = [own for own in nodes(root["players"], "teamid") if text(own["teamid"]) in ids]
    players = []
    for own in people:
        role = get(own, "playerrole")
        role = _ROLES.get(text(get(role, "id"))) or get(role, "positiongroup", "name")
        players.append(player_of(own, ids.index(text(own["teamid"])), role=role))
    objects = {text(get(own, "trackableobject")): player.id for own, player in zip(people, players)}
    objects[text(find(root.get("ball"), "trackableobject") or 55)] = _BALL
    return Metadata(
        id=text(get(root, "id")),
        teams=both(get(team, "name", "shortname") for team in teams),
        team_ids=ids,
        players=players,
        aliases=objects if is_older else {},
        rate=RATE,
        score=score_of(*(get(root, f"{side}teamscore") for side in SIDES)),
        directions={
            n: 1 if way == "left_to_right" else -1 for n, way in enumerate(several(root.get("hometeamside")), 1)
        },
    )


def _seconds(clock: pa.Array) -> Float[np.ndarray, " frames"]:
    """Of `mm:ss.ff` or `hh:mm:ss.ff`."""
    if clock.type != c.TEXT:
        return c.numbers(clock)
    parts = c.split(clock, ":")
    seconds = c.numbers(c.nth(parts, 0))
    for place in (1, 2):
        smaller = c.numbers(c.nth(parts, place))
        seconds = np.where(np.isnan(smaller), seconds, 60 * seconds + smaller)
    return seconds


def _older_objects(records: pa.Array, ball_id: str) -> tuple[Float[np.ndarray, "frames 3"], Sightings]:
    row, objects = c.members(c.field(records, "data"))
    id, group = c.field(objects, "trackable_object"), c.field(objects, "group_name")
    is_ball = (c.meanings(id, {ball_id: 1}) == 1) | (c.meanings(group, {"balls": 1}) == 1)
    xyz, ball = c.coordinates(objects, "xyz"), np.full((len(records), 3), np.nan, np.float32)
    ball[row[is_ball]] = xyz[is_ball]
    keys = id, group, pc.if_else(id.is_null(), c.field(objects, "track_id"), None)
    return ball, sighted(row[~is_ball], xyz[~is_ball, :2], *(key.filter(~is_ball) for key in keys))


def read_frames(source: Source) -> Feed:
    path, _ = source.one("skillcorner/tracking"), source.many("skillcorner/metadata")
    head = head_of(path)
    is_older, clock = b'"player_data"' not in head, "time" if b'"time"' in head else "timestamp"
    metadata = read_metadata(source, "skillcorner", lambda tree: _metadata(tree, is_older))
    metadata.require_match("".join(re.findall(r"^(\d+)_tracking", path.name)), path)
    ball_id = next((id for id, meaning in metadata.aliases.items() if meaning == _BALL), "")

    def parse(block: bytes) -> Block:
        records = c.parse_json(block, _FRAME | {clock: c.ANY} | (_OLDER if is_older else _CURRENT))
        if is_older:
            ball, seen = _older_objects(records, ball_id)
        else:
            ball = c.coordinates(c.field(records, "ball_data"), "xyz")
            row, people = c.members(c.field(records, "player_data"))
            seen = sighted(row, c.coordinates(people, "xy"), c.field(people, "player_id"))
        by_id = c.meanings(c.field(records, "possession", "team_id"), dict(zip(metadata.team_ids, (0, 1))))
        owner = np.maximum(c.meanings(c.field(records, "possession", "group"), _GROUPS), by_id)
        frame, period = (c.numbers(c.field(records, name)) for name in ("frame", "period"))
        return Block(Frames(frame, period, _seconds(c.field(records, clock)), ball, owner, owner != ABSENT), [seen])

    def identify(id: str, group: str = "", track: str = "") -> Player | None:
        if id or group not in _GROUPS:
            return metadata.with_id(id) if id and (id in metadata.aliases or not is_older) else None
        return Player(f"{SIDES[_GROUPS[group]]}_anon_{track}", f"Anon_{track}", _GROUPS[group], ABSENT)

    feed = gather(in_threads(parse, json_blocks(path)), identify).feed("skillcorner", source, metadata)
    if (feed.owner == ABSENT).all():
        feed.alive = None
    for period, kick_off in MATCH_CLOCK.items():
        rows = feed.period == period
        if np.isnan(feed.time[rows]).all():
            feed.time[rows] = (feed.frame[rows] - feed.frame[rows][:1]) / RATE
        elif np.nanmin(feed.time[rows]) > kick_off - 60:
            feed.time[rows] = (feed.time[rows] - kick_off).round(6)
    return feed


def read_events(source: Source, match: Match) -> Iterator[Event]:
    """A player possession gives a step for how it starts, and an event for how it ends."""
    teams, columns = read_metadata(source, "skillcorner", _metadata).team_ids, set(SKILLCORNER_EVENTS)
    rows = read_rows(source.one("skillcorner/events"), columns.issubset, "SkillCorner's dynamic events columns")
    possessions = {number: row for number, row in enumerate(rows) if row.text("event_type") == "player_possession"}
    shots = [
        (row.id("team_id"), row.integer("frame_end") or 0)
        for row in possessions.values()
        if row.text("end_type") == "shot"
    ]
    for number, row in possessions.items():
        if row.id("match_id") not in ("", match.id):
            raise OtherMatch(str(row.error(f"an event of match {row.text('match_id')}, not of {match.id}")))
        if (team := row.id("team_id")) not in teams:
            raise OtherMatch(str(row.error(f"an event of team {team}, which is not in match {match.id}")))
        who, end = (teams.index(team), row.id("player_id")), row.integer("frame_end")
        success = row.text("pass_outcome") in ("", "successful") and row.text("end_type") != "possession_loss"
        # `lead_to_goal` looks 10 s ahead, so it also marks a shot whose rebound goes in.
        scores = truth(row.text("lead_to_goal")) and not any(
            team == own and 0 < frame - (end or 0) <= 10 * RATE for own, frame in shots
        )
        yield Event(row.text("start_type") or "unknown", *who, frame=row.integer("frame_start"), number=number)
        yield Event(
            row.text("end_type") or "unknown",
            *who,
            frame=end,
            success=success,
            opens=False,
            number=number,
            outcome="goal" if scores else "",
        )
