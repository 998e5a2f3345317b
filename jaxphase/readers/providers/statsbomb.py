"""StatsBomb 360: events, and at most of them the players in the camera's view, who have no names."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from kloppy.domain import StatsBombCoordinateSystem

from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.documents import Node, find, get, nodes, read_document, several, text
from jaxphase.readers.freeze_frames import FreezeFrame, feed_of
from jaxphase.readers.from_kloppy import to_metres
from jaxphase.readers.metadata import Metadata, both, shirt_number
from jaxphase.readers.sheets import clock_seconds
from jaxphase.readers.source import Source
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed, Player, role_group
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, Match

_ACTIONS = {"Pass": "pass", "Ball Receipt*": "reception", "Carry": "carry", "Shot": "shot", "Clearance": "clearance"}
_ACTIONS |= {"Dribble": "take_on", "Ball Recovery": "recovery", "Interception": "interception", "Block": "interception"}
_ACTIONS |= {"Miscontrol": "loss", "Dispossessed": "loss", "Goal Keeper": "recovery"}
_RESTARTS = {"Throw-in": "throw_in", "Corner": "corner", "Free Kick": "free_kick", "Goal Kick": "goal_kick"}
_RESTARTS |= {"Kick Off": "kick_off"}
_STOPPAGES = {"Foul Committed", "Offside", "Injury Stoppage", "Referee Ball-Drop", "Own Goal For", "Substitution"}
_FAILURES = {"Incomplete", "Out", "Pass Offside", "Unknown", "Injury Clearance", "Lost In Play", "Lost Out", "Lost"}


def _name(node: Any, *path: str) -> str:
    for key in path:
        node = get(node, key)
    return text(get(node, "name"))


def _action(event: Node) -> str | None:
    """A ball that does not arrive, and a goalkeeper who only faces a shot, touch nothing."""
    kind = _name(event, "type")
    is_untouched = _name(event, "ballreceipt", "outcome") or _name(event, "goalkeeper", "type").startswith(
        ("Shot Faced", "Goal Conceded", "Penalty Conceded")
    )
    if is_untouched or not get(event, "location") or event["period"] > 4:
        return None
    crosses = "cross" if get(get(event, "pass"), "cross") else None
    return _RESTARTS.get(_name(event, "pass", "type")) or crosses or _ACTIONS.get(kind)


def _events(source: Source) -> tuple[list[Node], tuple[str, ...]]:
    """And the teams' names. The home team's line-up is the first event."""
    with blaming(source.one("statsbomb/events")):
        events = several(source.document("statsbomb/events"))
        if not (teams := both(dict.fromkeys(_name(event, "team") for event in events))):
            raise ValueError("does not have the events of two teams")
    return events, teams


def _metadata(source: Source, events: list[Node], teams: tuple[str, ...]) -> Metadata:
    lineups = source.optional("statsbomb/metadata")
    listed = {text(own["playerid"]): own for own in nodes(read_document(lineups), "playerid")} if lineups else {}
    shirts = {text(find(own["player"], "id")): own["jerseynumber"] for own in nodes(events[:2], "jerseynumber")}
    players: dict[str, Player] = {}
    goals = [0, 0]
    for event in events:
        side, id = teams.index(_name(event, "team")), text(get(get(event, "player"), "id"))
        if id and id not in players:
            name = text(get(listed.get(id), "playernickname")) or _name(event, "player")
            shirt = shirt_number(get(listed.get(id), "jerseynumber") or shirts.get(id))
            players[id] = Player(id, name, side, role_group(_name(event, "position")), shirt)
        is_goal = _name(event, "shot", "outcome") == "Goal" or _name(event, "type") == "Own Goal For"
        goals[side] += is_goal and event["period"] <= 4
    path = source.one("statsbomb/events")
    id = path.name.split(".")[0]
    return Metadata(
        id=id if id.isdigit() else "",
        teams=teams,
        players=list(players.values()),
        pitch=source.settings.pitch or DEFAULT_PITCH,
        score=(goals[0], goals[1]),
    )


def read_frames(source: Source) -> Feed:
    (events, teams), path = _events(source), source.one("statsbomb/frames")
    metadata = _metadata(source, events, teams)
    views = {own["eventuuid"]: own["freezeframe"] or [] for own in several(read_document(path))}
    if not any(event["id"] in views for event in events):
        raise OtherMatch(f"{path}: has none of the events of {source.one('statsbomb/events').name}")
    frames = []
    for number, event in enumerate(events):
        if _action(event):
            side, actor = teams.index(_name(event, "team")), metadata.with_id(text(get(get(event, "player"), "id")))
            seen: list[Any] = [(actor or Player("", "", side, ABSENT), *event["location"][:2])]
            for own in views.get(event["id"], ()):
                if not own["actor"]:
                    role = role_group("GK") if own["keeper"] else ABSENT
                    seen.append((Player("", "", side if own["teammate"] else 1 - side, role), *own["location"][:2]))
            seconds = clock_seconds(event["timestamp"]) or 0.0
            frames.append(FreezeFrame(number, event["period"], seconds, side, (*event["location"][:2], 0), seen))
    feed = feed_of(frames, "statsbomb", source, metadata)
    # Each event is drawn as if its own team attacked towards +x.
    system, turn = StatsBombCoordinateSystem(), 1 - 2 * feed.owner[:, None]
    feed.position = to_metres(feed.position, system, feed.pitch) * turn[feed.row]
    feed.ball[:, :2] = to_metres(feed.ball[:, :2], system, feed.pitch) * turn
    feed.known_direction = dict.fromkeys(np.unique(feed.period).tolist(), 1)
    return feed


def read_events(source: Source, match: Match) -> Iterator[Event]:
    (events, teams), stopped = _events(source), False
    for number, event in enumerate(events):
        stopped |= _name(event, "type") in _STOPPAGES and not get(get(event, "foulcommitted"), "advantage")
        if name := _action(event):
            outcome = text(get(find(event, "outcome"), "name"))
            yield Event(
                name=name,
                team=teams.index(_name(event, "team")),
                player=text(get(get(event, "player"), "id")),
                frame=number,
                period=event["period"],
                success=outcome not in _FAILURES and name != "loss",
                outcome=outcome,
                number=number,
                restarts=stopped or _name(event, "shot", "type") not in ("", "Open Play"),
            )
            stopped = False
