"""A simulated match written in each provider's format, with the fields and the rate of real deliveries."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxphase.files import DECOMPRESSORS
from jaxphase.tracking.synthetic import synthetic_feed

TEAMS = ("Saint-Aubin Rovers", "Köln United")
Files = Iterator[tuple[str, Iterable[str]]]
"""Each file's name, and its text in pieces."""


class Frame(NamedTuple):
    number: int
    period: int
    time: float
    ball: list[float]
    owner: int
    """The team that last had the ball."""
    alive: bool
    players: list[list[float]]
    """The home team's eleven first. A player's id is his index plus 100."""


def simulated_frames(minutes: float, rate: float) -> list[Frame]:
    feed = synthetic_feed(0, minutes, rate)[0]
    owner = feed.owner[np.maximum.accumulate(np.where(feed.owner >= 0, np.arange(len(feed.owner)), 0))]
    players = feed.position.reshape(-1, 22, 2).round(2)
    columns = (feed.frame, feed.period, feed.time.round(4), feed.ball.round(2), owner, feed.owner >= 0, players)
    return list(map(Frame, *(column.tolist() for column in columns)))


def _squads(entry: Callable[[int, int], Any]) -> list[list[Any]]:
    """`entry` gets a player's id and shirt number."""
    return [[entry(100 + 11 * side + shirt - 1, shirt) for shirt in range(1, 12)] for side in (0, 1)]


def _ranges(frames: list[Frame]) -> list[tuple[int, int, int]]:
    half = len(frames) // 2
    return [(1, 1000, 999 + half), (2, 31_000 + half, 30_999 + 2 * half)]


def _numbered(frame: Frame) -> int:
    """With a break at half time."""
    return frame.number + 1000 + 30_000 * (frame.period - 1)


def _skillcorner_match() -> str:
    people = _squads(
        lambda id, shirt: (
            {"id": id, "trackable_object": id, "team_id": 1 + (id > 110), "number": shirt}
            | {
                "first_name": "Player",
                "last_name": str(id),
                "start_time": "00:00:00",
                "player_role": {"id": 8 * (shirt > 1)},
            }
        )
    )
    match = {
        "id": 7,
        "home_team": {"id": 1, "name": TEAMS[0]},
        "away_team": {"id": 2, "name": TEAMS[1]},
        "referees": [],
    }
    match |= {
        "players": people[0] + people[1],
        "ball": {"trackable_object": 55},
        "pitch_length": 105,
        "pitch_width": 68,
    }
    return json.dumps(match | {"home_team_score": 2, "away_team_score": 1})


def _skillcorner_frame(frame: Frame) -> tuple[str, str]:
    minutes, seconds = divmod(frame.time + 2700 * (frame.period - 1), 60)
    group = f'"{("home", "away")[frame.owner]} team"' if frame.alive else "null"
    return f"{minutes:02.0f}:{seconds:05.2f}", f'"possession": {{"player_id": null, "group": {group}}}'


def skillcorner(frames: list[Frame], rate: float) -> Files:
    corners = {f"{axis}_{y}_{x}": 31.76 for y in ("top", "bottom") for x in ("left", "right") for axis in "xy"}

    def line(frame: Frame) -> str:
        (clock, possession), (x, y, z) = _skillcorner_frame(frame), frame.ball
        people = (
            f'{{"x": {x}, "y": {y}, "player_id": {id}, "is_detected": true}}'
            for id, (x, y) in enumerate(frame.players, 100)
        )
        return (
            f'{{"frame": {frame.number}, "timestamp": "00:{clock}", "period": {frame.period}, '
            f'"ball_data": {{"x": {x}, "y": {y}, "z": {z}, "is_detected": true}}, {possession}, '
            f'"image_corners_projection": {json.dumps(corners)}, "player_data": [{", ".join(people)}]}}\n'
        )

    yield "7_match.json", [_skillcorner_match()]
    yield "7_tracking_extrapolated.jsonl", map(line, frames)


def _array(records: Iterable[str], opening: str = "[", closing: str = "]") -> Iterator[str]:
    yield from (f"{', ' if index else opening}{record}" for index, record in enumerate(records))
    yield closing


def skillcorner_older(frames: list[Frame], rate: float) -> Files:
    def record(frame: Frame) -> str:
        (clock, possession), objects = _skillcorner_frame(frame), [(55, frame.ball[:2]), *enumerate(frame.players, 100)]
        data = ", ".join(
            f'{{"y": {y}, "x": {x}, "trackable_object": {id}, "track_id": {id}}}' for id, (x, y) in objects
        )
        return (
            f'{{{possession}, "frame": {frame.number}, "data": [{data}], "period": {frame.period}, "time": "{clock}"}}'
        )

    yield "match_data.json", [_skillcorner_match()]
    yield "structured_data.json", _array(map(record, frames))


def pff(frames: list[Frame], rate: float) -> Files:
    def line(frame: Frame, before: Frame | None) -> str:
        squads = ""
        for word, own in (("home", frame.players[:11]), ("away", frame.players[11:])):
            people = [
                f'{{"jerseyNum":"{n}","confidence":"HIGH","visibility":"VISIBLE","x":{x},"y":{y}'
                for n, (x, y) in enumerate(own, 1)
            ]
            raw = ',"speed":1.134},'.join(people)
            squads += f'"{word}Players":[{raw},"speed":1.134}}],"{word}PlayersSmoothed":[{"},".join(people)}}}],'
        ball, event = '{{"visibility":"VISIBLE","x":{},"y":{},"z":{}}}'.format(*frame.ball), None
        if not before or (before.period, before.owner, before.alive) != (frame.period, frame.owner, frame.alive):
            event = {"game_event_type": "OTB" if frame.alive else "OUT", "home_ball": frame.owner == 0}
        return (
            f'{{"version":"4.1.0","gameRefId":7.0,"videoTimeMs":{1000 * frame.number / rate:.3f},"frameNum":{frame.number},'
            f'"period":{frame.period},"periodElapsedTime":{frame.time},{squads}"balls":[{ball}],"ballsSmoothed":{ball},'
            f'"game_event":{json.dumps(event)},"possession_event":null}}\n'
        )

    teams = [{"id": str(side + 1), "name": name} for side, name in enumerate(TEAMS)]
    match = {"id": "7", "homeTeam": teams[0], "awayTeam": teams[1], "homeTeamStartLeft": True, "fps": rate, "week": 1}
    people = _squads(
        lambda id, shirt: (
            {"player": {"id": str(id), "nickname": f"Player {id}"}, "shirtNumber": str(shirt)}
            | {"positionGroupType": "CM" if shirt > 1 else "GK", "team": teams[id > 110]}
        )
    )
    yield "metadata.json", [json.dumps([match | {"stadium": {"pitches": [{"length": 105, "width": 68}]}}])]
    yield "rosters.json", [json.dumps(people[0] + people[1])]
    yield "7.jsonl", map(line, frames, [None, *frames])


def _tracab_metadata(frames: list[Frame], rate: float) -> str:
    people = _squads(
        lambda id, shirt: {
            "PlayerID": id,
            "FirstName": "Player",
            "LastName": str(id),
            "JerseyNo": shirt,
            "StartFrameCount": 1000,
        }
    )
    match: dict[str, Any] = {"GameID": 7, "FrameRate": rate, "PitchShortSide": 6800, "PitchLongSide": 10500}
    for period, first, last in [*_ranges(frames), (3, 0, 0), (4, 0, 0)]:
        match |= {f"Phase{period}StartFrame": first, f"Phase{period}EndFrame": last}
    for side, word in enumerate(("HomeTeam", "AwayTeam")):
        match[word] = {"LongName": TEAMS[side], "ShortName": TEAMS[side][:3], "TeamID": side, "Players": people[side]}
    return json.dumps(match)


def _tracab_objects(frame: Frame) -> list[tuple[int, int, int, int]]:
    """The team, the shirt and the place in centimetres of 29 objects: players, officials and unused slots."""
    players = [(int(n < 11), n % 11 + 1, round(100 * x), round(100 * y)) for n, (x, y) in enumerate(frame.players)]
    return [*players, *[(3, n, 500, 3400) for n in range(3)], *[(4, -1, 5550, 4400)] * 4]


def tracab(frames: list[Frame], rate: float) -> Files:
    def line(frame: Frame) -> str:
        objects = "".join(
            f"{team},{n},{shirt},{x},{y},2.15;" for n, (team, shirt, x, y) in enumerate(_tracab_objects(frame))
        )
        x, y, z = (round(100 * own) for own in frame.ball)
        return f"{_numbered(frame)}:{objects}:{x},{y},{z},9.40,{'HA'[frame.owner]},{('Dead', 'Alive')[frame.alive]};:\n"

    yield "metadata.json", [_tracab_metadata(frames, rate)]
    yield "raw.dat", map(line, frames)


def tracab_json(frames: list[Frame], rate: float) -> Files:
    def record(frame: Frame) -> str:
        objects = (
            f'{{"Team":{team},"JerseyNumber":{shirt},"X":{x},"Y":{y},"Speed":2.15}}'
            for team, shirt, x, y in _tracab_objects(frame)
        )
        ball = dict(
            zip("XYZ", (round(100 * own) for own in frame.ball)),
            Speed=9.4,
            BallOwningTeam="HA"[frame.owner],
            BallStatus=("Dead", "Alive")[frame.alive],
        )
        return f'{{"FrameCount":{_numbered(frame)},"PlayerPositions":[{",".join(objects)}],"BallPosition":[{json.dumps(ball)}]}}'

    yield "metadata.json", [_tracab_metadata(frames, rate)]
    yield "raw.json", _array(map(record, frames), '{"FrameData":[', '],"GameID":"7"}')


def secondspectrum(frames: list[Frame], rate: float) -> Files:
    def line(frame: Frame) -> str:
        people = [
            f'{{"playerId": "player-{n + 100}", "number": {n % 11 + 1}, "xyz": [{x}, {y}, 0.0], "speed": 2.15}}'
            for n, (x, y) in enumerate(frame.players)
        ]
        return (
            f'{{"period": {frame.period}, "frameIdx": {frame.number}, "gameClock": {frame.time}, "wallClock": 1930000000000, '
            f'"homePlayers": [{", ".join(people[:11])}], "awayPlayers": [{", ".join(people[11:])}], '
            f'"ball": {{"xyz": {frame.ball}, "speed": 9.4}}, "live": {json.dumps(frame.alive)}, "lastTouch": "{("home", "away")[frame.owner]}"}}\n'
        )

    people = _squads(
        lambda id, shirt: {
            "name": f"Player {id}",
            "number": shirt,
            "position": "CM" if shirt > 1 else "GK",
            "ssiId": f"player-{id}",
            "optaId": str(id),
        }
    )
    match = {
        "description": f"{TEAMS[0]} - {TEAMS[1]} : 2031-3-1",
        "year": 2031,
        "month": 3,
        "day": 1,
        "ssiId": "7",
        "fps": rate,
    }
    match |= {"pitchLength": 105, "pitchWidth": 68, "homeScore": 2, "awayScore": 1, "homeOptaId": 1, "awayOptaId": 2}
    match["periods"] = [
        {"number": period, "startFrameIdx": first, "endFrameIdx": last} for period, first, last in _ranges(frames)
    ]
    yield "metadata.json", [json.dumps(match | {"homePlayers": people[0], "awayPlayers": people[1]})]
    yield "data.jsonl", map(line, frames)


def sportec(frames: list[Frame], rate: float) -> Files:
    def positions() -> Iterator[str]:
        yield '<?xml version="1.0"?>\n<PutDataRequest>\n<Positions>\n'
        for period, section, first in ((1, "firstHalf", 10_000), (2, "secondHalf", 100_000)):
            own = [
                (f'<Frame N="{first + n}" T="2031-03-01T15:00:00.000+00:00"', frame)
                for n, frame in enumerate(own for own in frames if own.period == period)
            ]
            rest = 'D="2.78" S="2.33" A="0.76" M="1"'
            for player in range(22):
                yield f'<FrameSet GameSection="{section}" MatchId="7" TeamId="{1 + player // 11}" PersonId="{100 + player}">\n'
                yield "".join('{} X="{}" Y="{}" {}/>\n'.format(tag, *frame.players[player], rest) for tag, frame in own)
                yield "</FrameSet>\n"
            yield f'<FrameSet GameSection="{section}" MatchId="7" TeamId="BALL" PersonId="0">\n'
            for tag, frame in own:
                yield '{} X="{}" Y="{}" Z="{}" {} BallPossession="{}" BallStatus="{}"/>\n'.format(
                    tag, *frame.ball, rest, frame.owner + 1, int(frame.alive)
                )
            yield "</FrameSet>\n"
        yield "</Positions>\n</PutDataRequest>\n"

    people = _squads(
        lambda id, shirt: (
            f'<Player PersonId="{id}" ShirtNumber="{shirt}" FirstName="Player" LastName="{id}" Shortname="{id}" Starting="true" PlayingPosition="{"DMZ" if shirt > 1 else "TW"}"/>'
        )
    )
    teams = "".join(
        f'<Team TeamId="{side + 1}" TeamName="{TEAMS[side]}" Role="{role}"><Players>{"".join(people[side])}</Players><TrainerStaff/></Team>'
        for side, role in enumerate(("home", "guest"))
    )
    information = (
        '<PutDataRequest><MatchInformation><General MatchId="7" MatchDay="1" KickoffTime="2031-03-01T15:00:00" Result="2:1"/>'
        f'<Environment PitchX="105" PitchY="68"/><Teams>{teams}</Teams>'
        '<OtherGameInformation TotalTimeFirstHalf="2700000" TotalTimeSecondHalf="2700000"/></MatchInformation></PutDataRequest>'
    )
    yield "information.xml", [information]
    yield "positions.xml", positions()


def _fractions(places: list[list[float]], after: str = "") -> list[str]:
    return [f"{place[0] / 105 + 0.5:.5f},{0.5 - place[1] / 68:.5f}{after}" for place in places]


def metrica(frames: list[Frame], rate: float) -> Files:
    def lines(side: int) -> Iterator[str]:
        shirts = range(1, 15)
        yield f",,,{(('Home', 'Away')[side] + ',,') * 14},\n,,,{''.join(f'{n},,' for n in shirts)},\n"
        yield f"Period,Frame,Time [s],{''.join(f'Player{n},,' for n in shirts)}Ball,\n"
        for frame in frames:
            *people, ball = _fractions([*frame.players[11 * side : 11 * side + 11], frame.ball])
            yield f"{frame.period},{frame.number + 1},{(frame.number + 1) / rate:.2f},{','.join(people)},{'NaN,' * 6}{ball}\n"

    yield "Home.csv", lines(0)
    yield "Away.csv", lines(1)


def metrica_epts(frames: list[Frame], rate: float) -> Files:
    def each(template: str, items: Iterable[Any] = range(100, 122)) -> str:
        return "".join(template.format(own) for own in items)

    def line(frame: Frame) -> str:
        return f"{_numbered(frame)}:{';'.join(_fractions(frame.players, ',2.151'))}:{_fractions([frame.ball])[0]}\n"

    halves = [
        (f"{name}_half_{end}", frame)
        for name, (_, *ends) in zip(("first", "second"), _ranges(frames))
        for end, frame in zip(("start", "end"), ends)
    ]
    people = _squads(
        lambda id, shirt: (
            f'<Player id="{id}" teamId="{1 + (id > 110)}"><Name>Player {id}</Name><ShirtNumber>{shirt}</ShirtNumber></Player>'
        )
    )
    metadata = [
        f"<main><Metadata><GlobalConfig><ProviderName>Metrica Sports</ProviderName><FrameRate>{rate}</FrameRate>",
        "<ProviderGlobalParameters>",
        each("<ProviderParameter><Name>{0[0]}</Name><Value>{0[1]}</Value></ProviderParameter>", halves),
        "</ProviderGlobalParameters></GlobalConfig><Sessions><Session><FieldSize><Width>105</Width><Height>68</Height>",
        "</FieldSize></Session></Sessions><Teams>",
        each('<Team id="{0[0]}"><Name>{0[1]}</Name></Team>', enumerate(TEAMS, 1)),
        f'</Teams><Players>{"".join(people[0] + people[1])}</Players><Devices><Device><Sensors><Sensor id="position"><Channels>',
        each('<Channel id="{}"><Unit>normalized</Unit></Channel>', "xy"),
        '</Channels></Sensor><Sensor id="speed"><Channels><Channel id="s"/></Channels></Sensor></Sensors></Device></Devices><PlayerChannels>',
        each(each('<PlayerChannel id="{{0}}{0}" channelId="{0}" playerId="{{0}}"/>', "xys")),
        '</PlayerChannels></Metadata><DataFormatSpecifications><DataFormatSpecification startFrame="1" endFrame="999999" separator=":">',
        '<StringRegister name="frameCount"/><SplitRegister separator=";">',
        each(
            '<SplitRegister separator=",">'
            + each('<PlayerChannelRef playerChannelId="{{0}}{}"/>', "xys")
            + "</SplitRegister>"
        ),
        '</SplitRegister><SplitRegister separator=","><BallChannelRef channelId="x"/><BallChannelRef channelId="y"/>',
        "</SplitRegister></DataFormatSpecification></DataFormatSpecifications></main>",
    ]
    yield "metadata.xml", metadata
    yield "tracking.txt", map(line, frames)


def hawkeye(frames: list[Frame], rate: float) -> Files:
    def ids(id: int) -> dict[str, str]:
        return {"heId": f"15cf8544-76b5-4958-5642-08da73c2b{id:03}", "fifaId": str(id)}

    people = _squads(
        lambda id, shirt: {
            "id": ids(id),
            "teamId": ids(1 + (id > 110)),
            "jerseyNumber": str(shirt),
            "role": {"name": "Outfielder" if shirt > 1 else "Goalkeeper"},
        }
    )
    details = {
        "match": {"id": ids(7)},
        "teams": [{"id": ids(side + 1), "name": TEAMS[side], "home": not side} for side in (0, 1)],
    }
    stamp = "2031-03-01T15:00:00.000Z"
    segments = [{"segment": period, "startTimeUTC": stamp, "endTimeUTC": stamp} for period in (1, 2)]
    motion = '"speed":{"mph":0.8033473481601656,"mps":0.3591278032312738},"distance":{"metres":0.007181837809019013,"feet":0.02356246075734194}'
    persons = [
        f'"personId":{json.dumps(own["id"])},"role":{json.dumps(own["role"])},"trackId":96999'
        for own in people[0] + people[1]
    ]
    minutes: dict[tuple[int, int], list[tuple[str, Frame]]] = {}
    for frame in frames:
        minutes.setdefault((frame.period, int(frame.time // 60) + 45 * frame.period - 44), []).append(
            (f'"time":{frame.time % 60 + 8e-5:.5f}', frame)
        )
    for (period, minute), own in minutes.items():
        about = {"sequences": {"match-minute": minute, "segment": period}, "segments": segments}
        balls = (
            f'{{{motion},"pos":{frame.ball},"possession":{{"teamId":{json.dumps(ids(frame.owner + 1))}}},{time},"play":"{("Out", "In")[frame.alive]}"}}'
            for time, frame in own
        )
        seen = (
            f'{{"centroid":[{{{motion},"pos":{place},{time}}}],{person}}}'
            for time, frame in own
            for place, person in zip(frame.players, persons)
        )
        for suffix, key, samples, more in (
            ("ball", "ball", balls, {}),
            ("centroids", "people", seen, {"players": people[0] + people[1]}),
        ):
            opening = f'{json.dumps(about | {"details": details | more})[:-1]},"samples":{{"{key}":['
            yield f"2031_1_7_{period}_{minute}.football.samples.{suffix}", _array(samples, opening, "]}}")
    yield (
        "metadata.json",
        [json.dumps({"MatchId": "7", "MatchDay": "1", "Stadium": {"PitchLength": 105, "PitchWidth": 68}})],
    )


def statsperform(frames: list[Frame], rate: float) -> Files:
    def line(frame: Frame) -> str:
        objects = "".join(
            f"{n // 11 + 3 * (n % 11 == 0)},{100 + n},{n % 11 + 1},{x + 52.5:.3f},{34 - y:.3f};"
            for n, (x, y) in enumerate(frame.players)
        )
        clock = f"{round(1000 * frame.time)},{frame.period},{not frame.alive:d}"
        return f"{1598184000000 + round(1000 * _numbered(frame) / rate)};{clock}:{objects}:{frame.ball[0] + 52.5:.2f},{34 - frame.ball[1]:.2f},0;\n"

    people = _squads(
        lambda id, shirt: {
            "playerId": str(id),
            "firstName": "Player",
            "lastName": str(id),
            "matchName": str(id),
            "shirtNumber": shirt,
            "position": "Midfielder" if shirt > 1 else "Goalkeeper",
            "positionSide": "Centre",
            "formationPlace": str(shirt),
        }
    )
    teams = [{"id": str(side + 1), "name": TEAMS[side], "position": word} for side, word in enumerate(("home", "away"))]
    periods = [{"id": period, "start": "2031-03-01T15:00:00Z", "end": "2031-03-01T15:45:00Z"} for period in (1, 2)]
    live = {
        "matchDetails": {"period": periods, "scores": {"total": {"home": 2, "away": 1}}},
        "lineUp": [{"contestantId": str(side + 1), "formationUsed": "442", "player": people[side]} for side in (0, 1)],
    }
    yield "ma1.json", [json.dumps({"matchInfo": {"id": "7", "contestant": teams}, "liveData": live})]
    yield "ma25.txt", map(line, frames)


def signality(frames: list[Frame], rate: float) -> Files:
    def record(frame: Frame) -> str:
        people = [
            f'{{"jersey_number":{n % 11 + 1},"role":1,"position":{place},"track_id":"{n}","distance":0.602,"speed":0.513}}'
            for n, place in enumerate(frame.players)
        ]
        index, half = frame.number % (len(frames) // 2), len(frames) // 2
        state = "end" if index == half - 1 else "running" if frame.alive else "stopped"
        return (
            f'{{"utc_time":1728216001420,"phase":{frame.period},"idx":{index},"state":"{state}","match_time":{round(1000 * frame.time)},'
            f'"home_team":[{",".join(people[:11])}],"away_team":[{",".join(people[11:])}],'
            f'"ball":{{"position":{frame.ball},"team":"{("home", "away")[frame.owner]}_team"}}}}'
        )

    people = _squads(lambda id, shirt: {"name": f"Player {id}", "jersey_number": shirt})
    match = {
        "team_home_name": TEAMS[0],
        "team_away_name": TEAMS[1],
        "team_home_players": people[0],
        "team_away_players": people[1],
    }
    yield "metadata.json", [json.dumps(match)]
    yield "venue.json", [json.dumps({"pitch_size": [105, 68]})]
    for period in (1, 2):
        yield f"p{period}.json", _array(record(frame) for frame in frames if frame.period == period)


FORMATS: dict[str, tuple[Callable[[list[Frame], float], Files], float]] = {
    "skillcorner": (skillcorner, 10),
    "skillcorner-older": (skillcorner_older, 10),
    "pff": (pff, 29.97),
    "tracab": (tracab, 25),
    "tracab-json": (tracab_json, 25),
    "secondspectrum": (secondspectrum, 25),
    "sportec": (sportec, 25),
    "metrica": (metrica, 25),
    "metrica-epts": (metrica_epts, 25),
    "hawkeye": (hawkeye, 50),
    "statsperform": (statsperform, 25),
    "signality": (signality, 25),
}
"""Each one's writer and rate."""


def write_match(folder: Path, format: str, minutes: float = 90, compression: str = "") -> Path:
    """`compression` is a suffix, such as `.gz`, for the files of frames."""
    writer, rate = FORMATS[format]
    folder.mkdir(parents=True, exist_ok=True)
    for name, pieces in writer(simulated_frames(minutes, rate), rate):
        suffix = "" if isinstance(pieces, list) else compression
        options = {"compresslevel": 6} if suffix == ".gz" else {}
        with DECOMPRESSORS.get(suffix, open)(folder / (name + suffix), "wt", encoding="utf-8", **options) as file:
            file.writelines(pieces)
    return folder


def write_long_table(folder: Path, minutes: float) -> Path:
    """No match lasts much longer than 90 minutes, so a larger table has a higher rate instead."""
    with (folder / "tracking.csv").open("w") as file:
        file.write("frame,period,time_s,team,player,x,y,z,possession\n")
        for frame in simulated_frames(min(minutes, 90), 10 * max(minutes / 90, 1)):
            start, owner = f"{frame.number},{frame.period},{frame.time}", ("home", "away")[frame.owner] * frame.alive
            file.write(f"{start},ball,,{frame.ball[0]},{frame.ball[1]},0.1,{owner}\n")
            sides = ["home"] * 11 + ["away"] * 11
            file.writelines(
                f"{start},{sides[n]},{100 + n},{x},{y},,{owner}\n" for n, (x, y) in enumerate(frame.players)
            )
    return folder
