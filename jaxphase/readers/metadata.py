"""What a provider's metadata says about a match. Any of it may be missing."""

import dataclasses
import html
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.documents import Node, find, get, holder, nodes, number, read_document, several, text
from jaxphase.readers.source import Source
from jaxphase.tracking.feed import Player, pitch_in_metres, role_group
from jaxphase.tracking.match import ABSENT

SIDES = ("home", "away")
_SHIRT = ("jerseyno", "jerseynumber", "shirtnumber", "number")


@dataclasses.dataclass
class Metadata:
    id: str = ""
    teams: tuple[str, ...] = ()
    """Their names, the home team's first."""
    team_ids: tuple[str, ...] = ()
    players: list[Player] = dataclasses.field(default_factory=list)
    aliases: dict[str, str] = dataclasses.field(default_factory=dict)
    """Players' ids by the other ids that frames or events may use."""
    pitch: tuple[float, float] | None = None
    rate: float | None = None
    score: tuple[int, int] | None = None
    periods: dict[int, tuple[float, float]] = dataclasses.field(default_factory=dict)
    """The first and last frame of each."""
    directions: dict[int, int] = dataclasses.field(default_factory=dict)
    """The sign of x towards which the home team attacks in each period."""
    paths: tuple[Path, ...] = ()

    def with_id(self, id: str) -> Player | None:
        return next((player for player in self.players if player.id == self.aliases.get(id, id)), None)

    def wearing(self, side: int, shirt: str, id: str = "") -> Player:
        """The listed player, or else one known only from the frames."""
        worn = shirt_number(shirt)
        listed = (own for own in self.players if (own.team, own.number) == (side, worn) and worn != ABSENT)
        name = f"{SIDES[side]}_{shirt}" if shirt else id
        return next(listed, None) or Player(id or name, name, side, ABSENT, worn)

    def require_match(self, id: str, path: Path) -> None:
        """Refuse a file that states another match's id."""
        if id and self.id and id != self.id:
            raise OtherMatch(f"{self.paths[0]}: describes match {self.id}, but {path.name} is of match {id}")


def read_metadata(source: Source, provider: str, parse: Callable[[Any], Metadata]) -> Metadata:
    """From all of a provider's metadata files. Where several state a fact, that with the most players counts."""
    found = []
    for path in source.metadata(provider):
        with blaming(path):
            tree = read_document(path)
            found.append(dataclasses.replace(parse(tree), pitch=source.settings.pitch or pitch_in(tree), paths=(path,)))
    found.sort(key=lambda own: -len(own.players))
    for own in found[1:]:
        if own.paths[0].suffixes == found[0].paths[0].suffixes:
            found[0].require_match(own.id, own.paths[0])
    facts: dict[str, Any] = {
        name: next((vars(own)[name] for own in found if vars(own)[name]), default)
        for name, default in vars(Metadata()).items()
    }
    return dataclasses.replace(Metadata(**facts), pitch=source.settings.pitch or facts["pitch"])


def pitch_in(tree: Any) -> tuple[float, float] | None:
    pitch, field = holder(find(tree, "pitch", "pitches"), "length"), find(tree, "fieldsize")
    sizes = [
        (find(tree, "pitchlength"), find(tree, "pitchwidth")),
        (
            find(tree, "fpitchxsizemeters", "pitchlongside", "pitchx"),
            find(tree, "fpitchysizemeters", "pitchshortside", "pitchy"),
        ),
        (get(pitch, "length"), get(pitch, "width")),
        (get(field, "width"), get(field, "height")),
        (*several(find(tree, "pitchsize")), None, None),
    ]
    return next(filter(None, (pitch_in_metres(number(size[0]), number(size[1])) for size in sizes)), None)


def shirt_number(value: Any) -> int:
    return ABSENT if (worn := number(value)) is None or not 0 <= worn < 1000 else int(worn)


def plain(name: Any) -> str:
    """A name without doubled spaces, and without the HTML escapes that some providers leave in it."""
    return " ".join(re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), text(name)).split())


def player_of(person: Node, side: int, id: Any = None, role: Any = None, name: Any = None) -> Player:
    """A line-up's entry, under the keys that providers use."""
    worn = shirt_number(get(person, *_SHIRT))
    id = text(id or get(person, "playerid", "personid", "optaid", "id", "ssiid")) or f"{SIDES[side]}_{worn}"
    whole = " ".join(filter(None, (text(get(person, part)) for part in ("firstname", "lastname"))))
    name = plain(name or whole or get(person, "name", "nickname", "matchname", "shortname") or id)
    role = role or get(person, "startingposition", "playingposition", "positiongrouptype", "position")
    return Player(id, name, side, role_group(role), worn)


def score_of(*goals: Any) -> tuple[int, int] | None:
    home, away = (*map(number, goals), None, None)[:2]
    return None if home is None or away is None else (int(home), int(away))


def both(values: Iterable[Any]) -> tuple[str, ...]:
    """The two teams' names or ids, or nothing if either is missing."""
    texts = tuple(map(plain, values))
    return texts if len(texts) == 2 and all(texts) else ()


def match_sheet(tree: Any) -> Metadata:
    """The metadata of TRACAB, Second Spectrum and Hawk-Eye, who deliver each other's formats."""
    root = holder(tree, "gameid", "matchid", "iid", "homeplayers", "hometeam", "kickofftime", "fps")
    teams = [find(tree, f"{side}team") for side in SIDES]
    squads = [find(tree, f"{side}players") or team for side, team in zip(SIDES, teams)]
    people = [(side, person) for side, squad in enumerate(squads) for person in nodes(squad, *_SHIRT)]
    players = [player_of(person, side) for side, person in people]
    described = re.split(r"\s+(?:[-–]|vs?\.?)\s+", re.sub(r"\s*:[^:]*$", "", text(find(tree, "description"))))

    ranges = {
        period: (find(tree, f"phase{period}startframe"), find(tree, f"phase{period}endframe")) for period in range(1, 6)
    }
    ranges |= {int(own["iid"]): (own["istartframe"], own.get("iendframe")) for own in nodes(tree, "istartframe")}
    left = {period: find(tree, f"phase{period}homegkleft") for period in range(1, 5)}
    left |= {int(own["number"]): own["homeattpositive"] for own in nodes(tree, "homeattpositive")}
    return Metadata(
        id=text(
            get(root, "gameid", "matchid", "ssiid", "optaid", "id") or text(get(find(tree, "match"), "iid")).lstrip("0")
        ),
        teams=both(get(team, "longname", "name", "shortname") for team in teams)
        or both(described if len(described) > 1 else described[0].split("-")),
        players=players,
        aliases={text(own["ssiid"]): player.id for (_, own), player in zip(people, players) if get(own, "ssiid")},
        rate=number(find(tree, "iframeratefps", "framerate", "fps")),
        score=score_of(
            *(find([tree, {f"{side}score": get(team, "score")}], f"{side}score") for side, team in zip(SIDES, teams))
        ),
        periods=frame_ranges(ranges),
        directions={period: 1 if text(own).casefold() == "true" else -1 for period, own in left.items() if text(own)},
    )


def frame_ranges(stated: dict[int, tuple[Any, Any]]) -> dict[int, tuple[float, float]]:
    """Without the periods that were not played. One without an end lasts until the next starts."""
    ranges = {period: (number(first) or 0.0, number(last) or 0.0) for period, (first, last) in stated.items()}
    return {period: (first, last or float("inf")) for period, (first, last) in sorted(ranges.items()) if first or last}
