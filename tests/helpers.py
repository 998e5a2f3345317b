"""Writing simulated matches as users' files, and running the command line."""

import contextlib
import itertools
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from jaxphase.errors import TrainingError
from jaxphase.readers.source import kloppy_samples
from jaxphase.tracking.match import EVENT_KINDS, ROLES

TINY = (
    "graph={layers: 1, width: 8}",
    "temporal={width: 16, layers: 1, convolutions: 1, heads: 2}",
    "train={epochs: 4, row: 64, batch: 2, learning_rate: 0.01}",
)
COMMAND = (sys.executable, "-m", "jaxphase")


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


@contextlib.contextmanager
def stopped_after(dispatches):
    """The training in the block is asked to stop, as by SIGTERM."""
    from jaxphase.training.loop import _Loop

    count, after_dispatch = itertools.count(1), _Loop.after_dispatch

    def counting(loop, *arguments):
        loop.stops.extend([15] * (next(count) == dispatches))
        after_dispatch(loop, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(TrainingError, match="stopped on request"):
        patch.setattr(_Loop, "after_dispatch", counting)
        yield


def history(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def column(folder, key="loss"):
    return [line[key] for line in history(folder)]


def samples(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(kloppy_samples() / name, folder / name)
    return folder


def long_table(feed):
    side = np.array([player.team for player in feed.players])[feed.player]
    players = {
        "row": feed.row,
        "team": np.array(["home", "away"])[side],
        "player": np.array([player.id for player in feed.players])[feed.player],
        "role": np.array([ROLES[player.role] for player in feed.players])[feed.player],
        "x": feed.position[:, 0],
        "y": feed.position[:, 1],
    }
    ball = {"row": np.arange(len(feed.frame)), "team": "ball", "player": "", "x": feed.ball[:, 0], "y": feed.ball[:, 1]}
    table = pd.concat([pd.DataFrame(players), pd.DataFrame(ball)]).sort_values("row", kind="stable", ignore_index=True)
    row = table.pop("row").to_numpy()
    owner = np.array(["home", "away", ""])[feed.owner[row]]
    return table.assign(frame=feed.frame[row], period=feed.period[row], time_s=feed.time[row], possession=owner).round(
        3
    )


def table_folder(folder, table, settings="", **csv):
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "tracking.csv", index=False, **csv)
    if settings:
        (folder / "match.yaml").write_text(settings, encoding="utf-8")
    return folder


def skillcorner_files(feed, id):
    """SkillCorner's current format, as {file name: text}. The metadata has no `referees`."""
    people = [
        {
            "id": n,
            "trackable_object": n,
            "team_id": 10 + player.team,
            "number": n,
            "first_name": "P",
            "last_name": str(n),
        }
        | {"start_time": "00:00:00", "player_role": {"id": 0 if player.role == 0 else 9}}
        for n, player in enumerate(feed.players)
    ]
    metadata = {
        "id": id,
        "home_team": {"id": 10, "name": "Home"},
        "away_team": {"id": 11, "name": "Away"},
        "players": people,
    }
    metadata |= {
        "ball": {"trackable_object": 55},
        "pitch_length": 105,
        "pitch_width": 68,
        "home_team_score": 0,
        "away_team_score": 0,
    }
    lines = []
    for row, places in enumerate(feed.position.round(2).reshape(-1, 22, 2).tolist()):
        seconds = feed.time[row] + 2700 * (feed.period[row] - 1)
        frame = {
            "frame": row,
            "timestamp": f"00:{int(seconds // 60)}:{seconds % 60:.2f}",
            "period": int(feed.period[row]),
        }
        frame["ball_data"] = dict(zip("xyz", feed.ball[row].round(2).tolist()))
        frame["possession"] = {"group": ["home team", "away team", None][feed.owner[row]]}
        lines.append(
            json.dumps(frame | {"player_data": [{"x": x, "y": y, "player_id": n} for n, (x, y) in enumerate(places)]})
        )
    phases = "match_id,period,frame_start,frame_end,team_in_possession_phase_type\n"
    phases += f"{id},1,0,100,create\n{id},1,100,200,finish\n"
    events = "match_id,event_type,frame_start,frame_end,team_id,player_id,start_type,end_type\n"
    events += f"{id},player_possession,110,120,11,12,recovery,shot\n{id},passing_option,110,120,11,13,,\n"
    texts = {"match.json": json.dumps(metadata), "tracking_extrapolated.jsonl": "\n".join(lines) + "\n"}
    return {
        f"{id}_{name}": text
        for name, text in (texts | {"phases_of_play.csv": phases, "dynamic_events.csv": events}).items()
    }


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def freeze_frames(match, nearest=22):
    """A long table of the match's frames that have events, with the players nearest the ball, and its events.csv."""
    rows, sides = [], ("home", "away")
    for row in np.unique(match.events.row):
        when = {"frame": match.frame[row], "period": match.period[row], "time_s": match.time[row]}
        place, who = match.positions[row].reshape(22, 2), match.identity[row].ravel()
        rows.append(when | {"team": "ball", "x": match.ball[row, 0], "y": match.ball[row, 1]})
        for slot in sorted(np.linalg.norm(place - match.ball[row, :2], axis=1).argsort()[:nearest]):
            player = {
                "team": sides[slot // 11],
                "player": match.player_ids[who[slot]],
                "role": ROLES[match.roles[who[slot]]],
            }
            rows.append(when | player | {"x": place[slot, 0], "y": place[slot, 1]})
    events = {
        "frame": match.frame[match.events.row],
        "type": np.array(EVENT_KINDS)[match.events.kind],
        "team": np.array(sides)[match.events.team],
        "player": np.array(match.player_ids)[match.events.player],
    }
    return pd.DataFrame(rows).round(3), pd.DataFrame(events)


def pff_event_file(match, id):
    records = []
    for row, kind, team, player in np.array(match.events[:4]).T.tolist():
        period, seconds = int(match.period[row]), float(match.time[row])
        game = {"gameEventType": "OTB", "period": period, "startGameClock": 2700 * (period - 1) + seconds}
        game |= {"homeTeam": not team, "teamName": match.teams[team], "playerId": player + 1, "setpieceType": "O"}
        record = {"gameId": id, "gameEventId": row, "eventTime": 3500 * period + seconds, "gameEvents": game}
        record["possessionEvents"] = {"possessionEventType": "SH" if EVENT_KINDS[kind] == "shot" else "PA"}
        record["ball"] = [dict(zip("xyz", match.ball[row].tolist()))]
        for word, places, who in zip(("home", "away"), match.positions[row].tolist(), match.identity[row].tolist()):
            record[f"{word}Players"] = [{"playerId": own + 1, "x": x, "y": y} for own, (x, y) in zip(who, places)]
        records.append(record)
    return records
