"""Stats Perform: lines of `stamp;time,period,state:objects:ball`, in metres from a corner, with Opta's events."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from jaxphase.files import MAX_TABLE_BYTES, read_bytes
from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch
from jaxphase.readers.blocks import line_blocks
from jaxphase.readers.documents import Node, find, get, nodes, read_document, text
from jaxphase.readers.frames import Block, Frames, gather, sighted
from jaxphase.readers.metadata import Metadata, both, player_of, read_metadata, score_of, shirt_number
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed, Player, role_group
from jaxphase.tracking.match import ABSENT, Match

_SIDES = {"0": 0, "1": 1, "3": 0, "4": 1}
_GOALKEEPERS = ("3", "4")


def _role(person: Node) -> str:
    """Central players are on the side `Left/Centre`, `Centre` or `Centre/Right`."""
    position, is_wide = text(get(person, "subposition", "position")), get(person, "positionside") in ("Left", "Right")
    return "Winger" if is_wide and position not in ("Defender", "Wing Back") else position


def _metadata(tree: Any) -> Metadata:
    teams = sorted(nodes(find(tree, "contestant"), "position"), key=lambda team: team["position"] != "home")
    ids, goals = both(get(team, "id") for team in teams), find(find(tree, "scores"), "total", "ft")
    return Metadata(
        id=text(get(find(tree, "matchinfo"), "id")),
        teams=both(get(team, "name", "officialname") for team in teams),
        team_ids=ids,
        players=[
            player_of(person, ids.index(squad["contestantid"]), role=_role(person), name=get(person, "matchname"))
            for squad in nodes(find(tree, "lineup"), "contestantid")
            if squad["contestantid"] in ids
            for person in nodes(squad, "playerid")
        ],
        score=score_of(get(goals, "home"), get(goals, "away")),
    )


def _parse(block: bytes) -> Block:
    parts = c.split(c.lines(block), ":")
    objects = c.nth(parts, 1)
    is_whole = pc.or_kleene(pc.ends_with(objects, ";"), c.nth(parts, 2).is_valid())
    if not pc.all(is_whole.fill_null(False), min_count=0).as_py():
        raise ValueError("truncated or malformed (a line stops short)")
    stamps, (row, objects) = c.split(c.nth(parts, 0), ";"), c.listed_cells(objects)
    clock, ball = c.split(c.nth(stamps, 1), ","), c.split(c.nth(c.split(c.nth(parts, 2), ";"), 0), ",")
    frames = Frames.blank(len(parts))._replace(
        frame=c.numbers(c.nth(stamps, 0)),
        period=c.numbers(c.nth(clock, 1)),
        time=c.numbers(c.nth(clock, 0)) / 1000,
        ball=c.coordinates(ball, (0, 1, 2)),
        in_play=(c.numbers(c.nth(clock, 2)) == 0).astype(np.int8),
    )
    return Block(frames, [sighted(row, c.coordinates(objects, (3, 4)), *(c.nth(objects, cell) for cell in range(3)))])


def read_frames(source: Source) -> Feed:
    path, metadata = source.one("statsperform/tracking"), read_metadata(source, "statsperform", _metadata)

    def identify(kind: str, id: str, shirt: str) -> Player | None:
        if kind not in _SIDES:
            return None
        role = role_group("GK") if kind in _GOALKEEPERS else ABSENT
        return metadata.with_id(id) or Player(id, id, _SIDES[kind], role, shirt_number(shirt))

    feed = gather(in_threads(_parse, line_blocks(path)), identify).trimmed().feed("statsperform", source, metadata)
    for values in (feed.position, feed.ball):
        values[(values[:, 0] == 0) & (values[:, 1] == 0)] = np.nan  # lost, rather than at the corner flag
        values[:, 0] -= feed.pitch[0] / 2
        values[:, 1] = feed.pitch[1] / 2 - values[:, 1]
    feed.from_corner = True
    return feed


def read_events(source: Source, match: Match) -> Iterator[Event]:
    """kloppy reads Opta's events."""
    import kloppy.statsperform

    from jaxphase.readers.from_kloppy import kloppy_events

    metadata, events = (source.one(f"statsperform/{part}") for part in ("metadata", "events"))
    if (id := text(get(find(tree := read_document(events), "matchinfo"), "id"))) not in ("", match.id):
        raise OtherMatch(f"{events}: has events of match {id}, not of {match.id}")
    ids = [text(own["id"]) for own in nodes(tree, "typeid")]
    files = (io.BytesIO(read_bytes(path, MAX_TABLE_BYTES).lstrip()) for path in (metadata, events))
    return kloppy_events(kloppy.statsperform.load_event(*files, coordinates="opta"), match, ids)
