"""Li and Link's demo files. The layout is taken from the code that reads them; the files have not been seen.

They hold positions that are already turned so that the team in possession attacks towards +x, and do not say which
club that is. So the team in possession is always team 0, and each episode is one possession.
"""

import io
from collections.abc import Iterator

import numpy as np
import pandas as pd

from jaxphase.files import MAX_TRACKING_BYTES, read_bytes
from jaxphase.readers.source import Source
from jaxphase.tracking.events import Event
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player, role_group
from jaxphase.tracking.match import ABSENT, DEFAULT_PITCH, Match

RATE = 25.0


def _table(source: Source, part: str) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(read_bytes(source.one(f"tgan_demo/{part}"), MAX_TRACKING_BYTES)))


def read_frames(source: Source) -> Feed:
    frames, nodes = _table(source, "ball"), _table(source, "tracking")
    row = pd.Index(frames["Frame_index"]).get_indexer(nodes["Frame_index"])
    nodes, row = nodes[row != ABSENT], row[row != ABSENT]
    people = nodes[["player_on_field_index", "team_in_possession", "player_position"]].fillna("")
    player, distinct = pd.factorize(pd.MultiIndex.from_frame(people))
    episode = frames["Episode"]
    # The first frame of an episode that touches the one before is left out, so that the two stay apart.
    alive = (episode.notna() & ((episode == episode.shift()) | episode.shift().isna())).to_numpy()
    notes = ["teams are not named: the team in possession is always the first"]
    return Feed(
        id=source.name,
        provider="tgan_demo",
        teams=("In possession", "Out of possession"),
        pitch=source.settings.pitch or DEFAULT_PITCH,
        players=[Player(str(index), str(index), int(not side), role_group(role)) for index, side, role in distinct],
        frame=frames["Frame"].to_numpy(np.int64),
        period=np.ones(len(frames), dtype=int),
        time=(frames["Frame"] - frames["Frame"].min()).to_numpy(float) / RATE,
        ball=frames[["ball_x", "ball_y", "ball_z"]].to_numpy(float),
        owner=np.zeros(len(frames), dtype=int),
        alive=alive,
        row=row,
        player=player,
        position=nodes[["player_x", "player_y"]].to_numpy(float),
        rate=RATE,
        notes=notes,
        guessed=() if source.settings.pitch else PITCH_SETTINGS,
    )


def read_events(source: Source, match: Match) -> Iterator[Event]:
    frames = _table(source, "ball").set_index("Frame_index")["Frame"]
    for action in _table(source, "events").dropna(subset="action_type").itertuples():
        frame, team = int(frames[action.Frame_index]), int(not action.is_possession_team)
        yield Event(str(action.action_type), team, frame=frame, success=bool(action.isSuccessful))
