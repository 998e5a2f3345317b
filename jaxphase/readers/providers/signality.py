"""Signality: a JSON array of frames for each period."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxphase.readers import columnar as c
from jaxphase.readers.blame import blaming
from jaxphase.readers.blocks import json_blocks
from jaxphase.readers.documents import find, nodes
from jaxphase.readers.frames import Block, Frames, gather, sighted
from jaxphase.readers.metadata import SIDES, Metadata, both, player_of, read_metadata, shirt_number
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.feed import Feed, Player
from jaxphase.tracking.match import ABSENT

_LAYOUT = {
    **dict.fromkeys(("idx", "phase", "match_time"), c.NUMBER),
    **{f"{side}_team": [{"jersey_number": c.ANY, "position": [c.LENGTH]}] for side in SIDES},
    "ball": {"position": [c.LENGTH], "team": c.TEXT},
    "state": c.TEXT,
}


def _metadata(tree: Any) -> Metadata:
    squads = [nodes(find(tree, f"team{side}players"), "jerseynumber") for side in SIDES]
    return Metadata(
        teams=both(find(tree, f"team{side}name") for side in SIDES),
        players=[player_of(person, side) for side, squad in enumerate(squads) for person in squad],
    )


def _parse(block: bytes) -> Block:
    records = c.parse_json(block, _LAYOUT)
    state = c.field(records, "state")
    frames = Frames(
        frame=c.numbers(c.field(records, "idx")),
        period=c.numbers(c.field(records, "phase")),
        time=c.numbers(c.field(records, "match_time")) / 1000,
        ball=c.coordinates(c.field(records, "ball", "position"), (0, 1, 2)),
        owner=c.meanings(c.field(records, "ball", "team"), {"home_team": 0, "away_team": 1}),
        in_play=np.where(state.is_valid(), c.meanings(state, {"running": 1}) == 1, ABSENT),
    )
    seen = [
        sighted(row, c.coordinates(c.field(people, "position"), (0, 1)), c.field(people, "jersey_number"), side=side)
        for side, (row, people) in enumerate(c.members(c.field(records, f"{word}_team")) for word in SIDES)
    ]
    return Block(frames, seen)


def read_frames(source: Source) -> Feed:
    metadata = read_metadata(source, "signality", _metadata)

    def blocks() -> Iterator[Block]:
        for number, path in enumerate(source.many("signality/tracking"), 1):
            with blaming(path):
                for block in in_threads(_parse, json_blocks(path)):
                    assert block.frames
                    yield block._replace(
                        frames=block.frames._replace(period=np.nan_to_num(block.frames.period, nan=number))
                    )

    def identify(side: int, shirt: str) -> Player | None:
        return None if shirt_number(shirt) == ABSENT else metadata.wearing(side, shirt)

    feed = gather(blocks(), identify).feed("signality", source, metadata)
    # Each file counts its frames from 0. The match's numbers run on.
    for period in np.unique(feed.period)[1:]:
        feed.frame[feed.period == period] += feed.frame[feed.period < period].max() + 1
    return feed
