"""PFF FC: broadcast tracking as JSON Lines, and events that each have all players' positions."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.blocks import head_of, json_blocks
from jaxphase.readers.documents import Node, find, get, holder, nodes, number, read_document, text
from jaxphase.readers.frames import Block, Frames, gather, sighted
from jaxphase.readers.freeze_frames import FreezeFrame, feed_of
from jaxphase.readers.metadata import SIDES, Metadata, both, pitch_in, plain, player_of, read_metadata, shirt_number
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.clock import MATCH_CLOCK
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed, Player, role_group
from jaxphase.tracking.match import Match

_IN_PLAY = {f"{nth}kickoff": 1 for nth in ("first", "second", "third", "fourth")} | {"otb": 1, "out": 0, "end": 0}
_HOME_BALL = {"true": 0, "1": 0, "false": 1, "0": 1}
_ACTIONS = {"PA": "pass", "CR": "cross", "SH": "shot", "CL": "clearance", "BC": "carry", "TC": "touch"}
_ACTIONS |= {"IT": "reception", "CH": "challenge", "RE": "rebound"}
_RESTARTS = {"T": "throw_in", "C": "corner", "F": "free_kick", "G": "goal_kick", "K": "kick_off"}
_OUTCOMES = {"G": "goal", "S": "saved", "F": "saved", "O": "off_target", "B": "blocked", "C": "blocked", "L": "blocked"}
_NAMED = (("hometeam", "teamname"), ("playerid", "playername"))
_XY = {"x": c.LENGTH, "y": c.LENGTH}
_FRAME = dict.fromkeys(("frameNum", "period", "periodElapsedTime"), c.NUMBER)


def _metadata(source: Source, id: str) -> Metadata:
    def parse(tree: Any) -> Metadata:
        listed = list(nodes(tree, "hometeam"))
        root = next((own for own in listed if text(get(own, "id")) == id), listed[0])
        teams, left = [root[f"{side}team"] for side in SIDES], get(root, "hometeamstartleft")
        return Metadata(
            id=text(get(root, "id")),
            teams=both(get(team, "name", "shortname") for team in teams),
            team_ids=both(get(team, "id") for team in teams),
            rate=number(get(root, "fps")),
            directions={} if left is None else {1: 1 if left else -1, 2: -1 if left else 1},
        )

    metadata = read_metadata(source, "pff", parse)
    if (rosters := source.optional("pff/rosters")) and metadata.team_ids:
        with blaming(rosters):
            for own in nodes(read_document(rosters), "shirtnumber"):
                if (team := text(find(own["team"], "id"))) not in metadata.team_ids:
                    raise OtherMatch(f"{rosters}: lists team {team}, which is not in match {metadata.id}")
                metadata.players.append(
                    player_of(own["player"] | own, metadata.team_ids.index(team), own["player"]["id"])
                )
    return metadata


def read_frames(source: Source) -> Feed:
    if "pff/tracking" not in source.files:
        return _from_events(source)
    path = source.one("pff/tracking")
    head = head_of(path)
    id = b"".join(re.findall(rb'"gameRefId"\s*:\s*"?(\d+)', head)[:1]).decode()
    metadata = _metadata(source, id)
    metadata.require_match(id, path)
    metadata.id = metadata.id or id
    smoothed = "Smoothed" * (b'PlayersSmoothed"' in head)
    squads, balls = [f"{side}Players{smoothed}" for side in SIDES], f"balls{smoothed}"

    def parse(block: bytes) -> Block:
        is_list, xyz = c.first_value(block, balls) == b"[", _XY | {"z": c.LENGTH}
        layout = _FRAME | {squad: [_XY | {"jerseyNum": c.ANY}] for squad in squads} | {balls: [xyz] if is_list else xyz}
        records = c.parse_json(block, layout | {"game_event": {"game_event_type": c.TEXT, "home_ball": c.ANY}})
        ball = c.field(records, balls)
        frames = Frames(
            frame=c.numbers(c.field(records, "frameNum")),
            period=c.numbers(c.field(records, "period")),
            time=c.numbers(c.field(records, "periodElapsedTime")),
            ball=c.coordinates(c.nth(ball, 0) if is_list else ball, "xyz"),
            owner=c.meanings(c.field(records, "game_event", "home_ball"), _HOME_BALL),
            in_play=c.meanings(c.field(records, "game_event", "game_event_type"), _IN_PLAY),
        )
        seen = [
            sighted(row, c.coordinates(people, "xy"), c.field(people, "jerseyNum"), side=side)
            for side, (row, people) in enumerate(c.members(c.field(records, squad)) for squad in squads)
        ]
        return Block(frames, seen)

    return gather(in_threads(parse, json_blocks(path)), metadata.wearing).feed("pff", source, metadata)


def _actions(source: Source) -> Iterator[tuple[int, Node, bool]]:
    """The possession events that count: each one's position in the file, and whether another event came before it."""
    stopped, tree = False, source.document("pff/events")
    for index, record in enumerate(tree if isinstance(tree, list) else nodes(tree, "gameevents")):
        game, action = record["gameevents"], get(record, "possessionevents")
        if get(game, "endtype") == "G":  # a shoot-out is filed under the last period
            return
        is_void = get(game, "initialnonevent") if get(action, "nonevent") is None else action["nonevent"]
        if get(action, "possessioneventtype") in _ACTIONS and get(game, "hometeam") is not None and not is_void:
            yield index, record, stopped
            stopped = False
        else:
            stopped = True


def _from_events(source: Source) -> Feed:
    """Without tracking, the positions that each event comes with."""
    actions = list(_actions(source))
    if not actions:
        raise ValueError("has no event on the ball")
    id = text(get(actions[0][1], "gameid"))
    metadata, games = _metadata(source, id), [record["gameevents"] for _, record, _ in actions]
    metadata.require_match(id, source.one("pff/events"))
    teams, names = ({get(game, key): get(game, name) for game in games} for key, name in _NAMED)
    metadata.id, metadata.teams = metadata.id or id, metadata.teams or both([teams.get(True), teams.get(False)])
    metadata.pitch = metadata.pitch or pitch_in(actions[0][1])

    @functools.cache
    def identify(side: int, id: int | None, shirt: int | None, role: str | None) -> Player:
        unlisted = Player(text(id), plain(names.get(id) or id), side, role_group(role), shirt_number(shirt))
        return metadata.with_id(text(id)) or unlisted

    frames, kick_offs = [], dict[int, float]()
    for index, record, _ in actions:
        game, when = record["gameevents"], get(record, "eventtime", "starttime")
        nominal = MATCH_CLOCK.get(game["period"], 0)
        kick_off = kick_offs.setdefault(game["period"], when - max((get(game, "startgameclock") or 0) - nominal, 0))
        seen = [
            (identify(side, *map(own.get, ("playerid", "jerseynum", "positiongrouptype"))), own["x"], own["y"])
            for side, word in enumerate(SIDES)
            for own in record.get(f"{word}players") or ()
        ]
        ball = tuple(map(holder(record.get("ball"), "x").get, "xyz"))
        frames.append(FreezeFrame(index, game["period"], when - kick_off, int(not game["hometeam"]), ball, seen))
    return feed_of(frames, "pff", source, metadata)


def read_events(source: Source, match: Match) -> Iterator[Event]:
    """PFF times events on the video, whose frames are those of the tracking."""
    path, rate = source.one("pff/events"), _metadata(source, match.id).rate or match.rate * match.frame_step
    for index, record, stopped in _actions(source):
        if (id := text(get(record, "gameid"))) not in ("", match.id):
            raise OtherMatch(f"{path}: has events of match {id}, not of {match.id}")
        game, action = record["gameevents"], record["possessionevents"]
        name = _ACTIONS[action["possessioneventtype"]]
        yield Event(
            name=name if name == "shot" else _RESTARTS.get(get(game, "setpiecetype"), name),
            team=int(not game["hometeam"]),
            player=text(get(game, "playerid")),
            frame=index if match.freeze_frames else round(get(record, "eventtime", "starttime") * rate),
            success=get(action, "passoutcometype", "crossoutcometype") in ("C", None),
            outcome=_OUTCOMES.get(get(action, "shotoutcometype"), ""),
            number=index,
            restarts=stopped or get(game, "setpiecetype") not in ("O", None),
        )
