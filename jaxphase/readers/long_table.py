"""The long table: one row per object per frame, as CSV or Parquet, for feeds that kloppy does not read."""

import io
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxphase.files import MAX_TRACKING_BYTES, read_bytes, read_text
from jaxphase.readers.sheets import find_header
from jaxphase.readers.source import Source
from jaxphase.settings import Settings, read_yaml
from jaxphase.taxonomy import slug
from jaxphase.tracking.feed import Feed, Player, pitch_in_metres, role_group
from jaxphase.tracking.match import ABSENT

COLUMNS = ("frame", "period", "time_s", "team", "player", "x", "y")
_NOT_PLAYERS = {"", "ball", "referee", "official", "unknown", "other"}
_TRUTH = {"true": 1, "1": 1, "1_0": 1, "yes": 1, "alive": 1, "false": 0, "0": 0, "0_0": 0, "no": 0, "dead": 0, "": 0}


class TableSettings(Settings):
    """The optional `match.yaml` beside the table."""

    id: str | None = None
    home: str | None = None
    away: str | None = None
    pitch_length: str | None = None
    pitch_width: str | None = None
    units: Literal["metres", "centimetres", "yards", "fraction", "percent"] | None = None
    origin: Literal["centre", "corner"] | None = None
    y_axis: Literal["up", "down"] = "up"


def read_long_table(source: Source) -> Feed:
    path, settings = source.one("table/tracking"), source.optional("table/settings")
    return from_table(
        _read(path), TableSettings.checked(read_yaml(settings), settings) if settings else TableSettings(), source.name
    )


def _read(path: Path) -> pd.DataFrame:
    if ".parquet" in path.suffixes:
        return pd.read_parquet(io.BytesIO(read_bytes(path, MAX_TRACKING_BYTES)))
    text = read_text(path, MAX_TRACKING_BYTES)
    skipped, delimiter = find_header(text[: 1 << 16], path, set(COLUMNS).issubset, f"the columns {', '.join(COLUMNS)}")
    return pd.read_csv(io.StringIO(text), sep=delimiter, skiprows=skipped, skipinitialspace=True, low_memory=False)


def _numbers(column: pd.Series) -> Float[np.ndarray, " rows"]:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    text = column.astype("string").str.strip().str.replace(",", ".").replace("", None)
    values = pd.to_numeric(text, errors="coerce")
    if (bad := values.isna() & text.notna()).any():
        raise ValueError(f"{column.name} '{column[bad].iloc[0]}' in data row {bad.idxmax() + 1} is not a number")
    return values.to_numpy(dtype=float, na_value=np.nan)


def _words(column: pd.Series) -> tuple[Int[np.ndarray, " rows"], list[str]]:
    """Each row's index into the column's distinct texts. Empty cells are the last, ''."""
    codes, values = pd.factorize(column)
    words = [f"{value:.0f}" if isinstance(value, float) else str(value).strip() for value in values]
    return np.where(codes < 0, len(words), codes), [*words, ""]


def _teams(words: list[str], settings: TableSettings) -> tuple[dict[str, int], tuple[str, str]]:
    """Which side each spelling stands for, and the teams' names."""
    found = {slug(word): word for word in words if slug(word) not in _NOT_PLAYERS}
    if len(found) != 2:
        raise ValueError(f"the team column must name two teams and 'ball', but has {', '.join(words[:6])}")
    home = {"home", slug(settings.home or "")}
    order = sorted(found, key=lambda key: (key not in home, key == "away", key))
    names = settings.home or found[order[0]], settings.away or found[order[1]]
    return {"home": 0, "away": 1, order[0]: 0, order[1]: 1}, names


def _to_metres(
    xy: Float[np.ndarray, "rows 2"], pitch: tuple[float, float], settings: TableSettings, notes: list[str]
) -> tuple[Float[np.ndarray, "rows 2"], float]:
    """Positions from the centre spot, and metres per unit of height."""
    low, high = np.nanpercentile(xy, [0.1, 99.9], axis=0)
    reach = np.abs([low, high]).max()
    origin = settings.origin or ("centre" if low.min() < -0.15 * reach else "corner")
    units = settings.units or ("fraction" if reach < 1.5 else "centimetres" if reach > 500 else "metres")
    if settings.units is None and units == "metres" and origin == "corner" and high[1] > pitch[1] + 6:
        raise ValueError(f"y reaches {high[1]:.0f}, which is not metres; state `units` in match.yaml")
    if settings.units is None and units == "fraction" and origin == "centre" and reach > 0.6:
        raise ValueError("positions between -1 and 1 are not read; use metres, or fractions of the pitch")
    if None in (settings.units, settings.origin):
        notes.append(f"positions read as {units} from the {origin}")
    size = np.array(pitch)
    scale = {"metres": 1, "centimetres": 0.01, "yards": 0.9144, "fraction": size, "percent": size / 100}[units]
    centred = xy * scale - (size / 2 if origin == "corner" else 0)
    return centred * (1, 1 if settings.y_axis == "up" else -1), scale if isinstance(scale, float) else 1.0


def from_table(table: pd.DataFrame, settings: TableSettings, name: str = "match") -> Feed:
    table = table.rename(columns=lambda column: slug(str(column))).dropna(how="all")
    if missing := [column for column in COLUMNS if column not in table]:
        raise ValueError(f"the column '{missing[0]}' is missing")
    for column in ("z", "role", "name", "possession", "in_play"):
        table[column] = table.get(column, np.nan)
    notes: list[str] = []
    pitch = pitch_in_metres(settings.pitch_length, settings.pitch_width, notes)
    frame, period, time, x, y, z = (_numbers(table[column]) for column in ("frame", "period", "time_s", "x", "y", "z"))
    if (bad := ~np.isfinite(frame + period + time) | (frame % 1 != 0)).any():
        raise ValueError(f"data row {table.index[bad][0] + 1} lacks a whole frame number, a period or a time")
    xy, height_scale = _to_metres(np.stack([x, y], axis=1), pitch, settings, notes)
    _, first, row = np.unique(frame * 16 + period, return_index=True, return_inverse=True)

    team_code, team_words = _words(table["team"])
    sides, teams = _teams(team_words, settings)
    side = np.array([sides.get(slug(word), ABSENT) for word in team_words])[team_code]
    is_ball = np.array([slug(word) == "ball" for word in team_words])[team_code]
    if not is_ball.any():
        raise ValueError("no row has 'ball' in the team column")
    ball = np.full((len(first), 3), np.nan)
    ball[row[is_ball]] = np.column_stack([xy[is_ball], z[is_ball] * height_scale])

    def per_frame(column: str, meanings: dict[str, int], default: int) -> Int[np.ndarray, " frames"]:
        codes, words = _words(table[column])
        if unknown := [word for word in words if slug(word) not in meanings]:
            raise ValueError(f"{column} '{unknown[0]}' is none of {', '.join(filter(None, meanings))}")
        values = np.full(len(first), default)
        np.maximum.at(values, row, np.array([meanings[slug(word)] for word in words])[codes])
        return values

    owner = per_frame("possession", sides | {"": ABSENT, "none": ABSENT}, ABSENT)
    alive = per_frame("in_play", _TRUTH, 0).astype(bool) if table["in_play"].notna().any() else None
    if alive is None and (owner == ABSENT).any() and (owner != ABSENT).any():
        alive = owner != ABSENT

    playing = np.flatnonzero(side != ABSENT)
    code, ids = _words(table["player"].iloc[playing])
    _, example, player = np.unique(code * 2 + side[playing], return_index=True, return_inverse=True)
    rows = table.iloc[playing[example]]
    players = [
        Player(ids[number], str(label) if pd.notna(label) else ids[number], int(team), role_group(role))
        for number, label, team, role in zip(code[example], rows["name"], side[playing[example]], rows["role"])
    ]
    if any(not entry.id for entry in players):
        raise ValueError(f"data row {table.index[playing[code == len(ids) - 1][0]] + 1} has a team but no player")
    return Feed(
        id=settings.id or name,
        provider="table",
        teams=teams,
        pitch=pitch,
        players=players,
        frame=frame[first].astype(np.int64),
        period=period[first].astype(int),
        time=time[first],
        ball=ball,
        owner=owner,
        alive=alive,
        row=row[playing],
        player=player,
        position=xy[playing],
        notes=notes,
    )
