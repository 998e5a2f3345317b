"""Hawk-Eye: a JSON document of the ball and one of the people for each minute."""

import datetime
import itertools
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from jaxtyping import Float

from jaxphase.errors import InputError
from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.blocks import head_of, json_document
from jaxphase.readers.documents import get, text
from jaxphase.readers.frames import Block, Frames, frame_key, gather, sighted
from jaxphase.readers.metadata import both, match_sheet, read_metadata, shirt_number
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.clock import MATCH_CLOCK
from jaxphase.tracking.feed import Feed, Player, role_group
from jaxphase.tracking.match import ABSENT

_IDS = ("fifaId", "uefaId", "heId")
_LAST_MINUTES = {1: 45, 2: 90, 3: 105, 4: 120}
_SAMPLE = {"time": c.NUMBER, "pos": [c.LENGTH]}


class _Minute(NamedTuple):
    """One file."""

    about: dict[str, Any]
    """Everything but the samples."""
    samples: pa.Array
    period: int
    start: float
    """Seconds on the match clock."""


def _id(ids: dict[str, Any] | None) -> str:
    return text(get(ids, *_IDS))


def _start(path: Path, about: dict[str, Any]) -> float:
    """Added time repeats the last minute's number, or runs on into the next period's. The file's name counts it."""
    period, minute = int(about["sequences"]["segment"]), about["sequences"]["match-minute"]
    last = _LAST_MINUTES.get(period)
    if added := re.search(rf"_{period}_{last}_(\d\d?)\.", path.name):
        minute = _LAST_MINUTES[period] + int(added[1])
    elif minute == last:
        kick_off = next((own["startTimeUTC"] for own in about["segments"] or () if own["segment"] == period), None)
        if kick_off and (opens := get(about["time"], "startUTC")):
            elapsed = datetime.datetime.fromisoformat(opens) - datetime.datetime.fromisoformat(kick_off)
            minute = max(minute, round((MATCH_CLOCK[period] + elapsed.total_seconds()) / 60) + 1)
    return 60 * (minute - 1)


def _read(path: Path, key: str, sample: dict[str, Any], ids: dict[str, Any]) -> _Minute:
    player = {"id": ids, "teamId": ids, "jerseyNumber": c.ANY, "role": {"name": c.TEXT}}
    layout = {
        "details": {"match": {"id": ids}, "teams": [{"id": ids, "name": c.TEXT, "home": c.TRUTH}], "players": [player]},
        "sequences": {"segment": c.NUMBER, "match-minute": c.NUMBER},
        "segments": [{"segment": c.NUMBER, "startTimeUTC": c.TEXT}],
        "time": {"startUTC": c.TEXT},
    }
    document = c.parse_json(json_document(path, "samples", key), layout | {"samples": {key: [sample]}})
    about = {name: next(filter(None, c.field(document, name).to_pylist()), None) for name in layout}
    if not about["sequences"]:
        raise ValueError("does not say which minute it is of")
    return _Minute(
        about, c.field(document, "samples", key).flatten(), int(about["sequences"]["segment"]), _start(path, about)
    )


def _frames(minute: _Minute, time: Float[np.ndarray, " n"], rate: float) -> Float[np.ndarray, " n"]:
    """Frames are counted on the match clock. The cameras' own drifts a little, so rounding down would not do."""
    first = time.min(initial=np.inf)
    return np.floor((minute.start + first) * rate + 0.25) + np.rint((time - first) * rate) if len(time) else time


def read_frames(source: Source) -> Feed:
    balls, people = source.many("hawkeye/ball"), source.many("hawkeye/tracking")
    if len(balls) != len(people):
        raise InputError(f"{source.place}: {len(balls)} ball files do not pair with {len(people)} centroid files")
    metadata, head = read_metadata(source, "hawkeye", match_sheet), head_of(people[0])
    found = {key: c.first_value(head, key) for key in _IDS}
    ids = {key: c.TEXT if first == b'"' else c.NUMBER for key, first in found.items() if first} or {"heId": c.TEXT}
    listed: dict[str, dict[str, Any]] = {}

    def read_ball(path: Path) -> _Minute:
        with blaming(path):
            return _read(path, "ball", _SAMPLE | {"possession": {"teamId": ids}, "play": c.TEXT}, ids)

    minutes = list(in_threads(read_ball, balls))
    times = [c.numbers(c.field(minute.samples, "time")) for minute in minutes]
    steps = np.concatenate([np.diff(np.unique(own)) for own in times])
    rate = round(1 / np.median(steps)) if len(steps) else metadata.rate or 50
    details = minutes[0].about["details"]
    teams, id = sorted(details["teams"], key=lambda team: not team["home"]), _id(get(details["match"], "id"))
    sides = {text(own).casefold(): side for side, team in enumerate(teams) for own in team["id"].values() if own}

    def require_match(minute: _Minute, path: Path) -> None:
        if (other := _id(get(get(minute.about["details"], "match"), "id"))) not in ("", id):
            raise OtherMatch(f"{path}: is of match {other}, but {balls[0].name} is of match {id}")

    def ball_block(path: Path, minute: _Minute, time: Float[np.ndarray, " frames"]) -> Block:
        require_match(minute, path)
        with blaming(path):
            frame = _frames(minute, time, rate)
            frame_key(minute.period, frame)
        owners = [c.meanings(c.field(minute.samples, "possession", "teamId", key), sides) for key in ids]
        frames = Frames(
            frame=frame,
            period=np.full(len(time), minute.period),
            time=minute.start - MATCH_CLOCK.get(minute.period, 0) + time,
            ball=c.coordinates(c.field(minute.samples, "pos"), (0, 1, 2)),
            owner=np.max(owners, axis=0),
            in_play=c.meanings(c.field(minute.samples, "play"), {"in": 1, "out": 0}),
        )
        return Block(frames)

    def people_block(path: Path) -> Block:
        key = next(reversed(ids))
        with blaming(path):
            minute = _read(path, "people", {"personId": {key: ids[key]}, "centroid": [_SAMPLE]}, ids)
            require_match(minute, path)
            listed.update({text(own["id"][key]): own for own in get(minute.about["details"], "players") or ()})
            person, samples = c.members(c.field(minute.samples, "centroid"))
            row = frame_key(minute.period, _frames(minute, c.numbers(c.field(samples, "time")), rate))
            who = c.field(minute.samples, "personId", key).take(person)
            return Block(None, [sighted(row, c.coordinates(c.field(samples, "pos"), (0, 1)), who)])

    def identify(key: str) -> Player | None:
        if key not in listed or (side := sides.get(_id(listed[key]["teamId"]).casefold(), ABSENT)) == ABSENT:
            return None
        own = listed[key]
        named = metadata.wearing(side, text(own["jerseyNumber"]), _id(own["id"]))
        role = role_group(get(own["role"], "name"))
        return Player(
            _id(own["id"]), named.name, side, named.role if role == ABSENT else role, shirt_number(own["jerseyNumber"])
        )

    metadata.id, metadata.rate = metadata.id or id, rate
    metadata.teams = both(team["name"] for team in teams) or metadata.teams
    blocks = itertools.chain(map(ball_block, balls, minutes, times), in_threads(people_block, people))
    feed = gather(blocks, identify).joined_by_key().feed("hawkeye", source, metadata)
    # Frames without the ball take their time from the last one with it.
    nominal = feed.frame / rate - np.array([0, *MATCH_CLOCK.values(), 0, 0, 0])[feed.period]
    timed = np.isfinite(feed.time)
    late = np.append(0, (feed.time - nominal)[timed])[timed.cumsum()[~timed]]
    feed.time[~timed], feed.kick_offs = nominal[~timed] + late, dict.fromkeys(MATCH_CLOCK, 0.0)
    return feed
