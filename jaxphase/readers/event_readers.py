"""One thin reader per format of events."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import kloppy.metrica
import kloppy.sportec
import kloppy.statsperform
import numpy as np
from kloppy.domain import EventType, SetPieceQualifier

from jaxphase.readers.columns import SKILLCORNER_EVENTS
from jaxphase.readers.event_table import read_event_table
from jaxphase.readers.from_kloppy import side_of, to_metres
from jaxphase.readers.providers import document
from jaxphase.readers.sheets import read_rows
from jaxphase.readers.source import Source
from jaxphase.readers.tgan_demo import demo_table
from jaxphase.tracking.events import Event
from jaxphase.tracking.match import ABSENT, Match

_OFF_THE_BALL = {
    "GENERIC",
    "SUBSTITUTION",
    "CARD",
    "PLAYER_ON",
    "PLAYER_OFF",
    "BALL_OUT",
    "PRESSURE",
    "FORMATION_CHANGE",
}
_PFF_ACTIONS = {"PA": "pass", "CR": "cross", "SH": "shot", "CL": "clearance", "BC": "carry", "TC": "touch"}
_PFF_ACTIONS |= {"IT": "reception", "CH": "challenge", "RE": "rebound"}
_PFF_RESTARTS = {"T": "throw_in", "C": "corner", "F": "free_kick", "G": "goal_kick", "K": "kick_off"}


def kloppy_events(dataset: Any, match: Match) -> Iterator[Event]:
    """The on-ball events of any kloppy event data set."""
    for event in dataset.records:
        if event.event_type.name in _OFF_THE_BALL or side_of(event.team) == ABSENT:
            continue
        restart = event.event_type is EventType.PASS and event.get_qualifier_value(SetPieceQualifier)
        point = event.coordinates
        place = np.array([(point.x, point.y) if point else (None, None)], dtype=float)
        x, y = to_metres(place, dataset.metadata, match.pitch)[0]
        yield Event(
            name=(restart or event.event_type).name,
            team=side_of(event.team),
            player=str(event.player.player_id) if event.player else "",
            period=event.period.id,
            seconds=event.timestamp.total_seconds(),
            success=getattr(event.result, "is_success", True),
            x=x,
            y=y,
        )


def _skillcorner(source: Source, match: Match) -> Iterator[Event]:
    """A player possession gives a step for how it starts, and an event for how it ends."""
    home = str(json.load(document(source.one("skillcorner/metadata")))["home_team"]["id"])
    columns = set(SKILLCORNER_EVENTS)
    for row in read_rows(source.one("skillcorner/events"), columns.issubset, "SkillCorner's dynamic events columns"):
        if row.id("match_id") not in ("", match.id):
            raise row.error(f"an event of match {row.text('match_id')}, not of {match.id}")
        if row.text("event_type") == "player_possession":
            who = int(row.id("team_id") != home), row.id("player_id")
            success = row.text("pass_outcome") in ("", "successful") and row.text("end_type") != "possession_loss"
            yield Event(row.text("start_type") or "unknown", *who, frame=row.integer("frame_start"))
            yield Event(
                row.text("end_type") or "unknown", *who, frame=row.integer("frame_end"), success=success, opens=False
            )


def _pff(source: Source, match: Match) -> Iterator[Event]:
    """PFF times events on the video, whose frames are those of the tracking."""
    fps = float(json.load(document(source.one("pff/metadata")))[0]["fps"])
    for record in json.load(document(source.one("pff/events"))):
        game, action = record["gameEvents"], record.get("possessionEvents") or {}
        name = _PFF_ACTIONS.get(action.get("possessionEventType") or "")
        if name and game.get("homeTeam") is not None and not action.get("nonEvent"):
            yield Event(
                name=name if name == "shot" else _PFF_RESTARTS.get(game.get("setpieceType"), name),
                team=int(not game["homeTeam"]),
                player=str(game.get("playerId") or ""),
                frame=round((record.get("eventTime") or record["startTime"]) * fps),
                success=(action.get("passOutcomeType") or action.get("crossOutcomeType") or "C") == "C",
            )


def _table(kind: str) -> Callable[[Source, Match], Iterable[Event]]:
    return lambda source, match: read_event_table(source.one(kind), match, source.settings)


def _through_kloppy(provider: str, load: Callable[..., Any]) -> Callable[[Source, Match], Iterator[Event]]:
    def read(source: Source, match: Match) -> Iterator[Event]:
        events, metadata = (document(source.one(f"{provider}/{part}")) for part in ("events", "metadata"))
        return kloppy_events(load(events, metadata), match)

    return read


def _tgan_demo(source: Source, match: Match) -> Iterator[Event]:
    frames = demo_table(source, "ball").set_index("Frame_index")["Frame"]
    for action in demo_table(source, "events").dropna(subset="action_type").itertuples():
        frame, team = int(frames[action.Frame_index]), int(not action.is_possession_team)
        yield Event(str(action.action_type), team, frame=frame, success=bool(action.isSuccessful))


# By the kind of file that each reads. The first that a folder has is used.
EVENT_READERS: dict[str, Callable[[Source, Match], Iterable[Event]]] = {
    "user/events": _table("user/events"),
    "skillcorner/events": _skillcorner,
    "pff/events": _pff,
    "sportec/events": _through_kloppy("sportec", kloppy.sportec.load_event),
    "metrica/events": _through_kloppy("metrica", kloppy.metrica.load_event),
    "metrica/event_table": _table("metrica/event_table"),
    "statsperform/events": _through_kloppy("statsperform", lambda ma3, ma1: kloppy.statsperform.load_event(ma1, ma3)),
    "tgan_demo/events": _tgan_demo,
}
