"""TRACAB: centimetres, as lines of `frame:objects:ball:` or as one JSON document."""

from jaxphase.readers import columnar as c
from jaxphase.readers.blocks import head_of, json_blocks, line_blocks
from jaxphase.readers.frames import Block, Frames, gather, sighted
from jaxphase.readers.metadata import match_sheet, read_metadata, shirt_number
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.feed import Feed, Player
from jaxphase.tracking.match import ABSENT

USUAL_RATE = 25.0
_TEAMS = {"1": 0, "0": 1}
_OWNERS, _STATES = {"h": 0, "a": 1}, {"alive": 1, "dead": 0}
_XY = {"X": c.LENGTH, "Y": c.LENGTH}
_LAYOUT = {
    "FrameCount": c.NUMBER,
    "PlayerPositions": [_XY | {"Team": c.ANY, "JerseyNumber": c.ANY}],
    "BallPosition": [_XY | {"Z": c.LENGTH, "BallOwningTeam": c.TEXT, "BallStatus": c.TEXT}],
}


def _parse_lines(block: bytes) -> Block:
    parts = c.split(c.lines(block), ":")
    if c.nth(parts, 2).null_count:
        raise ValueError("truncated or malformed (a line lacks its ball)")
    row, objects = c.listed_cells(c.nth(parts, 1))
    ball = c.split(c.nth(c.split(c.nth(parts, 2), ";"), 0), ",")
    frames = Frames.blank(len(parts))._replace(
        frame=c.numbers(c.nth(parts, 0)),
        ball=c.coordinates(ball, (0, 1, 2)) / 100,
        owner=c.meanings(c.nth(ball, 4), _OWNERS),
        in_play=c.meanings(c.nth(ball, 5), _STATES),
    )
    return Block(frames, [sighted(row, c.coordinates(objects, (3, 4)) / 100, c.nth(objects, 0), c.nth(objects, 2))])


def _parse_json(block: bytes) -> Block:
    records = c.parse_json(block, _LAYOUT)
    (row, objects), ball = c.members(c.field(records, "PlayerPositions")), c.nth(c.field(records, "BallPosition"), 0)
    frames = Frames.blank(len(records))._replace(
        frame=c.numbers(c.field(records, "FrameCount")),
        ball=c.coordinates(ball, "XYZ") / 100,
        owner=c.meanings(c.field(ball, "BallOwningTeam"), _OWNERS),
        in_play=c.meanings(c.field(ball, "BallStatus"), _STATES),
    )
    keys = c.field(objects, "Team"), c.field(objects, "JerseyNumber")
    return Block(frames, [sighted(row, c.coordinates(objects, "XY") / 100, *keys)])


def read_frames(source: Source) -> Feed:
    path, metadata = source.one("tracab/tracking"), read_metadata(source, "tracab", match_sheet)

    def identify(team: str, shirt: str) -> Player | None:
        return metadata.wearing(_TEAMS[team], shirt) if team in _TEAMS and shirt_number(shirt) != ABSENT else None

    if b'"FrameCount"' in head_of(path):
        gathered = gather(in_threads(_parse_json, json_blocks(path, "FrameData")), identify)
    else:
        gathered = gather(in_threads(_parse_lines, line_blocks(path)), identify)
    if not metadata.rate:
        gathered.notes.append(f"frame rate not given: assumed {USUAL_RATE:g} Hz")
    return gathered.timed_by_number(metadata, metadata.rate or USUAL_RATE).feed("tracab", source, metadata)
