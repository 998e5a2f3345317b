"""Second Spectrum: JSON Lines that state everything but the names."""

from jaxphase.readers import columnar as c
from jaxphase.readers.blocks import json_blocks
from jaxphase.readers.frames import Block, Frames, gather, sighted
from jaxphase.readers.metadata import SIDES, match_sheet, read_metadata
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.feed import Feed, Player

_LAYOUT = {
    **dict.fromkeys(("frameIdx", "period", "gameClock"), c.NUMBER),
    **{f"{side}Players": [{"number": c.ANY, "playerId": c.ANY, "xyz": [c.LENGTH]}] for side in SIDES},
    "ball": {"xyz": [c.LENGTH]},
    "live": c.ANY,
    "lastTouch": c.TEXT,
}


def _parse(block: bytes) -> Block:
    records = c.parse_json(block, _LAYOUT)
    frames = Frames(
        frame=c.numbers(c.field(records, "frameIdx")),
        period=c.numbers(c.field(records, "period")),
        time=c.numbers(c.field(records, "gameClock")),
        ball=c.coordinates(c.field(records, "ball", "xyz"), (0, 1, 2)),
        owner=c.meanings(c.field(records, "lastTouch"), {"home": 0, "away": 1}),
        in_play=c.meanings(c.field(records, "live"), {"true": 1, "1": 1, "false": 0, "0": 0}),
    )
    seen = []
    for side, word in enumerate(SIDES):
        row, people = c.members(c.field(records, f"{word}Players"))
        who = c.field(people, "number"), c.field(people, "playerId")
        seen.append(sighted(row, c.coordinates(c.field(people, "xyz"), (0, 1)), *who, side=side))
    return Block(frames, seen)


def read_frames(source: Source) -> Feed:
    path, metadata = source.one("secondspectrum/tracking"), read_metadata(source, "secondspectrum", match_sheet)

    def identify(side: int, shirt: str, id: str) -> Player:
        return (not shirt and metadata.with_id(id)) or metadata.wearing(side, shirt, id)

    return gather(in_threads(_parse, json_blocks(path)), identify).feed("secondspectrum", source, metadata)
