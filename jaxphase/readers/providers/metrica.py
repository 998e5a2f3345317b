"""Metrica Sports: fractions of the pitch, in a CSV file for each team or in FIFA's EPTS format."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from jaxtyping import Float

from jaxphase.errors import InputError
from jaxphase.files import decode
from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.blocks import head_of, line_blocks
from jaxphase.readers.documents import Node, find, get, nodes, number, read_document, read_xml, several, text
from jaxphase.readers.frames import Block, Frames, Gathered, Sightings, gather
from jaxphase.readers.metadata import SIDES, Metadata, both, frame_ranges, player_of, read_metadata, score_of
from jaxphase.readers.sheets import read_rows
from jaxphase.readers.source import Source
from jaxphase.taxonomy import slug
from jaxphase.threads import in_threads
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed
from jaxphase.tracking.match import Match
from jaxphase.tracking.teams import sides_of

USUAL_RATE = 25.0
_HEADER = re.compile(r"^ *Period *([,;\t]) *Frame.*", re.MULTILINE | re.IGNORECASE)
_HALVES = ("first_half", "second_half", "first_extra_half", "second_extra_half")
_OUTCOMES = {"GOAL": "goal", "WOODWORK": "post", "SAVED": "saved", "BLOCKED": "blocked", "OFF TARGET": "off_target"}
_KICKS = {"GOAL KICK": "goal_kick", "CROSS": "cross", "CLEARANCE": "clearance"}
_NO_KICK = {"THEFT", "HAND BALL", "END HALF", "REFEREE HIT"}


def _sightings(x: Float[np.ndarray, "people frames"], y: Float[np.ndarray, "people frames"], people: list) -> Sightings:
    """Those who are never seen, such as substitutes before they come on, are left out."""
    used = np.flatnonzero(np.isfinite(x).any(axis=1))
    position = np.empty((len(used), x.shape[1], 2), np.float32)
    position[..., 0], position[..., 1] = x[used], y[used]
    who, row = np.indices(position.shape[:2], np.int32).reshape(2, -1)
    return Sightings(row, position.reshape(-1, 2), who, [people[index] for index in used])


def _ball(x: Float[np.ndarray, " frames"], y: Float[np.ndarray, " frames"]) -> Float[np.ndarray, "frames 3"]:
    return np.stack([x, y, np.zeros_like(x)], axis=1, dtype=np.float32)


def _head(path: Path) -> str:
    return "\n".join(decode(head_of(path)).replace('"', "").splitlines())


def _team_table(path: Path, side: int) -> tuple[str, Gathered]:
    """The team's name, and its frames on the file's own clock."""
    if not (header := _HEADER.search(head := _head(path))):
        raise InputError(f"{path}: no header line with Period, Frame and Time")
    delimiter, above = header[1], head[: header.start()].splitlines()
    names = [name.strip().title() for name in header[0].split(delimiter)]
    shirts = {column: re.sub(r"^Player\s*", "", name) for column, name in enumerate(names) if column > 2 and name}
    ball = next(column for column, name in shirts.items() if name == "Ball")
    del shirts[ball]
    columns, people = np.array(list(shirts)), [(side, shirt) for shirt in shirts.values()]

    def parse(numbered: tuple[int, bytes]) -> Block:
        block = numbered[1].split(b"\n", len(above) + 1)[-1] if numbered[0] == 0 else numbered[1]
        if not block.strip():
            return Block()
        table = c.parse_numbers(block, max(len(names), ball + 2), delimiter)
        frames = Frames.blank(table.shape[1])._replace(
            period=table[0].copy(), frame=table[1].copy(), time=table[2].copy(), ball=_ball(*table[ball : ball + 2])
        )
        return Block(frames, [_sightings(table[columns], table[columns + 1], people)])

    cells = [cell.strip() for line in above[-2:] for cell in line.split(delimiter)[3:]]
    name = next((cell for cell in cells if cell and not cell.isdigit()), SIDES[side])
    with blaming(path):
        return name, gather(in_threads(parse, enumerate(line_blocks(path))), Metadata().wearing)


def _from_tables(source: Source, paths: list[Path]) -> Feed:
    if len(paths) != 2:
        raise InputError(f"{source.place}: Metrica's CSV format needs two files, one for each team")
    paths = sorted(paths, key=lambda path: (b"away" in head_of(path)[:32].lower(), "away" in path.name.lower()))
    names, (home, away) = zip(*(_team_table(path, side) for side, path in enumerate(paths)))
    if not np.array_equal(home.frames.frame, away.frames.frame, equal_nan=True):
        raise InputError(f"{paths[1]}: does not have the frames of {paths[0].name}; is one of them cut short?")
    if np.nan_to_num(np.abs(home.frames.ball - away.frames.ball)).max(initial=0) > 0.01:
        raise OtherMatch(f"{paths[1]}: has another ball than {paths[0].name}; are they of one match?")
    away.player += len(home.players)
    joined = {name: np.concatenate([vars(home)[name], vars(away)[name]]) for name in ("row", "player", "position")}
    gathered = dataclasses.replace(home, players=home.players + away.players, **joined)

    frame, period, time = gathered.frames[:3]
    rate = round(np.ptp(frame) / np.ptp(time), 2) if len(frame) > 1 and np.ptp(time) > 0 else USUAL_RATE
    played = np.unique(period[np.isfinite(period)]).astype(int).tolist()
    periods = {own: (frame[period == own].min() - 1, frame[period == own].max()) for own in played}
    for own, (before, _) in periods.items():
        time[period == own] = (frame[period == own] - before) / rate
    return gathered.feed("metrica", source, Metadata(teams=names, pitch=source.settings.pitch, rate=rate))


def _parameters(tree: Any) -> dict[str, Any]:
    return {text(get(own, "name")): own["value"] for own in nodes(tree, "value")}


def _metadata(tree: Any) -> Metadata:
    teams, score = {own["id"]: own for own in nodes(find(tree, "teams"), "id")}, find(tree, "score")
    ids = both(get(score, key) for key in ("idlocalteam", "idvisitingteam")) or both(teams)
    people = [own for own in nodes(find(tree, "players"), "teamid") if own["teamid"] in ids]
    stated, way = _parameters(find(tree, "globalconfig")), _parameters(teams[ids[0]]).get("attack_direction_first_half")
    return Metadata(
        teams=both(get(teams[id], "name") for id in ids),
        team_ids=ids,
        players=[
            player_of(own, ids.index(own["teamid"]), role=_parameters(own).get("position_type")) for own in people
        ],
        rate=number(find(tree, "framerate")),
        score=score_of(get(score, "localteamscore"), get(score, "visitingteamscore")),
        periods=frame_ranges(
            {n: (stated.get(f"{own}_start"), stated.get(f"{own}_end")) for n, own in enumerate(_HALVES, 1)}
        ),
        directions={1: 1 if way == "left_to_right" else -1} if way else {},
    )


class _Layout(NamedTuple):
    """What the cells of the lines of some frames are. It changes with each substitution."""

    first: float
    last: float
    columns: dict[tuple[str, str], int]
    """By the object, which is empty for the ball, and the channel."""
    width: int


def _layouts(path: Path) -> list[_Layout]:
    root, layouts = read_xml(path), []
    channels = {own.get("id"): (own.get("playerId"), own.get("channelId")) for own in root.iter("{*}PlayerChannel")}
    for stated in root.iter("{*}DataFormatSpecification"):
        cells = list(stated.iter("{*}StringRegister", "{*}PlayerChannelRef", "{*}BallChannelRef"))
        meanings = [channels.get(cell.get("playerChannelId"), ("", cell.get("channelId"))) for cell in cells]
        first, last = float(stated.get("startFrame", 0)), float(stated.get("endFrame", "inf"))
        layouts.append(_Layout(first, last, {meaning: column for column, meaning in enumerate(meanings)}, len(cells)))
    if not layouts:
        raise InputError(f"{path}: does not say what the columns of the tracking are")
    return layouts


def _from_epts(source: Source) -> Feed:
    path, layouts = source.one("metrica/tracking"), _layouts(source.one("metrica/metadata"))
    metadata = read_metadata(source, "metrica", _metadata)

    def parse(block: bytes) -> list[Block]:
        # A list may end in its separator.
        lines = pc.ascii_rtrim(c.lines(block.replace(b";:", b":").replace(b":", b";")), ";")
        frame, parts = c.numbers(c.nth(pc.split_pattern(lines, ";", max_splits=1), 0)), []
        for first, last, columns, width in layouts:
            if (inside := (frame >= first) & (frame <= last)).any():
                table = c.parse_numbers(c.joined(lines.filter(inside)).replace(b";", b","), width)
                ids = [id for id, channel in columns if id and channel == "x"]
                x, y = (table[[columns[id, axis] for id in ids]] for axis in "xy")
                ball = _ball(table[columns["", "x"]], table[columns["", "y"]])
                frames = Frames.blank(len(ball))._replace(frame=frame[inside], ball=ball)
                parts.append(Block(frames, [_sightings(x, y, [(id,) for id in ids])]))
                frame = np.where(inside, np.nan, frame)
        undescribed = frame[np.isfinite(frame)]
        return [*parts, Block(Frames.blank(len(undescribed)))]

    gathered = gather((own for parts in in_threads(parse, line_blocks(path)) for own in parts), metadata.with_id)
    if not metadata.rate:
        gathered.notes.append(f"frame rate not given: assumed {USUAL_RATE:g} Hz")
    return gathered.timed_by_number(metadata, metadata.rate or USUAL_RATE).feed("metrica", source, metadata)


def read_frames(source: Source) -> Feed:
    paths = source.many("metrica/tracking")
    feed = _from_tables(source, paths) if _HEADER.search(_head(paths[0])) else _from_epts(source)
    for axis, size in enumerate((feed.pitch[0], -feed.pitch[1])):
        for values in (feed.position[:, axis], feed.ball[:, axis]):
            values -= 0.5
            values *= size
    return feed


class _Record(NamedTuple):
    """An event as both of Metrica's formats have it."""

    kind: str
    details: list[str]
    team: str
    player: str
    period: int
    frame: int


def _table_records(path: Path) -> Iterator[_Record]:
    for row in read_rows(path, {"team", "type", "start_frame"}.issubset, "Metrica's event columns"):
        if (frame := row.integer("start_frame")) is None:
            raise row.error("an event needs a frame")
        kind, *details = (
            slug(own).upper().replace("_", " ") for own in (row.text("type"), *row.text("subtype").split("-"))
        )
        yield _Record(kind, details, row.text("team"), row.text("from"), row.integer("period") or 0, frame)


def _json_record(event: Node) -> _Record:
    details = [text(own["name"]) for own in several(event.get("subtypes"))]
    team, player = text(get(event["team"], "id", "name")), text(get(event.get("from"), "id"))
    return _Record(event["type"]["name"], details, team, player, event.get("period") or 0, event["start"]["frame"])


def _name(record: _Record, before: _Record | None) -> str:
    """A set piece has a record of its own before the kick. A pass that fails is a `BALL LOST` or a `BALL OUT`."""
    kind, details = record.kind, set(record.details)
    if kind == "CHALLENGE" and "DRIBBLE" in details:
        return "take_on"
    if kind == "RECOVERY" and "INTERCEPTION" in details:
        return "interception"
    if kind == "SET PIECE":
        return "free_kick" if "PENALTY" in details else record.details[0] or kind
    if kind not in ("PASS", "BALL LOST", "BALL OUT") or (kind == "BALL LOST" and details & _NO_KICK):
        return kind
    if before and before.kind == "SET PIECE" and _takes(record, before):
        return _name(before, None)
    return next((name for detail, name in _KICKS.items() if detail in details), "pass")


def _takes(record: _Record, set_piece: _Record) -> bool:
    is_kick = record.kind in ("PASS", "BALL LOST", "BALL OUT", "SHOT")
    return is_kick and record.team == set_piece.team and 0 <= record.frame - set_piece.frame <= USUAL_RATE


def read_events(source: Source, match: Match) -> Iterator[Event]:
    path = source.optional("metrica/events") or source.one("metrica/event_table")
    is_json = "metrica/events" in source.files
    records = list(map(_json_record, nodes(read_document(path), "subtypes")) if is_json else _table_records(path))
    sides = sides_of([record.team for record in records], match.teams, source.settings.teams)
    sides |= dict(zip(read_metadata(source, "metrica", _metadata).team_ids, (0, 1)))
    for place, (before, record, after) in enumerate(zip([None, *records], records, [*records[1:], None])):
        if record.team not in sides:
            raise OtherMatch(f"{path}: has events of '{record.team}', who are neither {' nor '.join(match.teams)}")
        kind, side = record.kind, sides[record.team]
        if not (kind == "SET PIECE" and after and _takes(after, record)):
            yield Event(
                name=_name(record, before),
                team=side,
                player=re.sub(r"^Player\s*(?=\d+$)", f"{SIDES[side]}_", record.player),
                frame=record.frame,
                period=record.period,
                number=place,
                success=kind not in ("BALL LOST", "BALL OUT") and "LOST" not in record.details,
                outcome=next((outcome for detail, outcome in _OUTCOMES.items() if detail in record.details), ""),
            )
