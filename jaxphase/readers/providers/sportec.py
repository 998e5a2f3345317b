"""Sportec, for the DFL: XML with a `FrameSet` for each object and period, and events on the wall clock."""

import bisect
import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxphase.readers import columnar as c
from jaxphase.readers.blame import OtherMatch
from jaxphase.readers.blocks import blocks, head_of
from jaxphase.readers.documents import Node, find, get, holder, nodes, number, read_document, text
from jaxphase.readers.frames import Block, Frames, Sightings, frame_key, gather
from jaxphase.readers.metadata import Metadata, both, player_of, read_metadata, score_of
from jaxphase.readers.source import Source
from jaxphase.threads import in_threads
from jaxphase.tracking.clock import LONGEST_PERIOD_SECONDS
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import Feed, Player
from jaxphase.tracking.match import ABSENT, Match

RATE = 25.0
_PERIODS = {"firsthalf": 1, "secondhalf": 2, "firsthalfextra": 3, "secondhalfextra": 4}
_KICK_OFF_FRAMES = {1: 10_000, 2: 100_000, 3: 200_000, 4: 250_000}
_OUTCOMES = {"successfulshot": "goal", "savedshot": "saved", "blockedshot": "blocked", "shotwide": "off_target"}
_OUTCOMES |= {"shotwoodwork": "post"}
# An event is a nest of elements. The first of these that it has names it.
_NAMES = {"shotatgoal": "shot", "owngoal": "own goal", "kickoff": "kick_off", "throwin": "throw_in"}
_NAMES |= {"cornerkick": "corner", "freekick": "free_kick", "goalkick": "goal_kick", "cross": "cross", "play": "pass"}
_NAMES |= {"tacklinggame": "duel", "ballclaiming": "recovery", "foul": "foul", "otherballaction": "other"}
_REMARKS = {"nutmeg", "chancewithoutshot", "goaldisallowed", "sitterprevented", "spectacularplay", "run", "fairplay"}
_REMARKS |= {"offside", "delete", "possessionlossbeforegoal", "playernotsentoff", "otherplayeraction", "penalty"}


def _metadata(tree: Any) -> Metadata:
    teams = sorted(nodes(find(tree, "teams"), "teamid"), key=lambda team: text(get(team, "role")).casefold() != "home")
    if len(teams) != 2:
        raise ValueError("does not list the two teams")
    return Metadata(
        id=text(find(tree, "matchid")),
        teams=both(get(team, "teamname") for team in teams),
        team_ids=both(team["teamid"] for team in teams),
        players=[
            player_of(own, side, name=get(own, "shortname"))
            for side, team in enumerate(teams)
            for own in nodes(team.get("players"), "personid")
        ],
        rate=RATE,
        score=score_of(*text(find(tree, "result")).split(":")),
    )


def _tracks(path: Path) -> Iterator[tuple[dict[str, str], bytes]]:
    """The attributes of each `FrameSet`, with its frames in one or more parts."""
    attributes: dict[str, str] = {}
    for block, is_last in blocks(path, lambda data: data.rfind(b"<Frame")):
        if b"!" in block:
            if b"<!ENTITY" in block:
                raise ValueError("XML that declares entities is not read")
            block = re.sub(rb"(?s)<!--.*?(-->|\Z)", b"", block)
        if is_last and not re.search(rb"</(Positions|PutDataRequest)\s*>", block[-1000:]):
            raise ValueError("truncated or malformed (the positions do not end)")
        continued, *opened = re.split(b"<FrameSet", block.replace(b"'", b'"'))
        yield attributes, continued
        for part in opened:
            tag, _, frames = part.partition(b">")
            attributes = dict(re.findall(r'(\w+)\s*=\s*"([^"]*)"', tag.decode(errors="replace")))
            yield attributes, frames


def _attributes(frames: bytes, *wanted: str) -> Float[np.ndarray, "wanted frames"]:
    """Of each `Frame` element. Between the quotation marks of XML, names and values take turns."""
    tokens = c.pieces(frames, '"')
    name, before = c.distinct(tokens.take(np.arange(0, len(tokens) - 1, 2, dtype=np.int32)))
    if not all(own.endswith("=") for own in before):
        raise ValueError("truncated or malformed (a quote is not closed)")
    frame = np.array(["<Frame" in own for own in before], np.int32).take(name).cumsum(dtype=np.int32) - 1
    names = [own[:-1].split()[-1] for own in before]
    column = np.array([wanted.index(own) if own in wanted else ABSENT for own in names], np.int8).take(name)
    chosen = np.flatnonzero((column != ABSENT) & (frame >= 0))
    values = np.full((len(wanted), frame.max(initial=-1) + 1), np.nan)
    values[column[chosen], frame[chosen]] = c.numbers(tokens.take(2 * chosen + 1))
    return values


def _parse(track: tuple[dict[str, str], bytes]) -> Block:
    about, part = track
    if not (period := _PERIODS.get(about.get("GameSection", "").casefold())) or b"<Frame" not in part:
        return Block()
    if about.get("TeamId", "").casefold() != "ball":
        frame, *xy = _attributes(part, "N", "X", "Y")
        who, position = (about.get("TeamId", ""), about.get("PersonId", "")), np.stack(xy, axis=1, dtype=np.float32)
        return Block(None, [Sightings(frame_key(period, frame), position, np.zeros(len(frame), np.int32), [who])])
    frame, x, y, z, owner, in_play = _attributes(part, "N", "X", "Y", "Z", "BallPossession", "BallStatus")
    frame_key(period, frame)
    owner, in_play = np.select([owner == 1, owner == 2], [0, 1], ABSENT), np.nan_to_num(in_play, nan=ABSENT)
    ball = np.stack([x, y, z], axis=1, dtype=np.float32)
    return Block(Frames(frame, np.full(len(x), period), frame / RATE, ball, owner, in_play.astype(np.int8)))


def read_frames(source: Source) -> Feed:
    path, _ = source.one("sportec/tracking"), source.many("sportec/metadata")
    metadata, head = read_metadata(source, "sportec", _metadata), head_of(path).decode(errors="replace")
    metadata.require_match("".join(re.findall(r'MatchId="([^"]+)"', head)[:1]), path)
    if size := re.search(r'<PitchSize X="([\d.]+)" Y="([\d.]+)"', head):
        metadata.pitch = metadata.pitch or (float(size[1]), float(size[2]))

    def identify(team: str, id: str) -> Player | None:
        unlisted = Player(id, id, metadata.team_ids.index(team), ABSENT) if team in metadata.team_ids else None
        return metadata.with_id(id) or unlisted

    gathered = gather(in_threads(_parse, _tracks(path)), identify).joined_by_key()
    feed = gathered.trimmed(of_ball=True).feed("sportec", source, metadata)
    for period in set(np.unique(feed.period).tolist()) - {0}:
        rows = feed.period == period
        first, usual = feed.frame[rows].min(), _KICK_OFF_FRAMES[period]
        is_usual = -60 * RATE < first - usual < LONGEST_PERIOD_SECONDS * RATE
        feed.time[rows] = (feed.frame[rows] - (usual if is_usual else first)) / RATE
    return feed


def _name(event: Node) -> str:
    if find(event, "defensiveclearance") == "true":
        return "clearance"
    if get(event.get("ballclaiming"), "type") == "InterceptedBall":
        return "interception"
    return next((name for tag, name in _NAMES.items() if holder(event, tag)), "")


def read_events(source: Source, match: Match) -> Iterator[Event]:
    """In the order of their times, which need not be the file's."""
    path, teams = source.one("sportec/events"), read_metadata(source, "sportec", _metadata).team_ids
    listed = enumerate(nodes(read_document(path), "eventtime"))
    events = sorted((datetime.datetime.fromisoformat(own["eventtime"]), place, own) for place, own in listed)
    kick_offs: dict[int, datetime.datetime] = {}
    for when, _, event in events:
        if (id := text(get(event, "matchid"))) not in ("", match.id):
            raise OtherMatch(f"{path}: has events of match {id}, not of {match.id}")
        if period := _PERIODS.get(text(get(get(event, "kickoff", "kickoffwhistle"), "gamesection")).casefold()):
            kick_offs.setdefault(period, when)
    if not kick_offs:
        raise ValueError("no event marks the kick-off of a period")

    for when, place, event in events:
        team = text(find(event, "team", "winnerteam", "teamfouler"))
        if team and team not in teams:
            raise OtherMatch(f"{path}: has events of team {team}, which is not in match {match.id}")
        if not team:
            continue
        tag = next((key for key, value in event.items() if isinstance(value, dict)), "")
        period = list(kick_offs)[max(bisect.bisect_right(list(kick_offs.values()), when) - 1, 0)]
        x, y = (number(get(event, f"{axis}sourceposition", f"{axis}position")) for axis in "xy")
        frame = number(get(event, "calculatedframe"))
        yield Event(
            name=_name(event) or ("remark" if tag in _REMARKS else tag),
            team=teams.index(team),
            player=text(find(event, "player", "winner", "fouler")),
            frame=None if frame is None else int(frame),
            period=period,
            number=place,
            seconds=(when - kick_offs[period]).total_seconds(),
            success=find(event, "evaluation") != "unsuccessful",
            x=np.nan if x is None else x - match.pitch[0] / 2,
            y=np.nan if y is None else y - match.pitch[1] / 2,
            outcome=next((outcome for tag, outcome in _OUTCOMES.items() if holder(event, tag)), ""),
        )
