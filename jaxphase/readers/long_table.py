"""The long table: one row per object per frame, for feeds of any other provider."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from jaxphase.errors import counted
from jaxphase.readers import table_clock
from jaxphase.readers.columns import TRACKING, TRACKING_OPTIONAL
from jaxphase.readers.event_table import event_rows
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.readers.metadata import shirt_number
from jaxphase.readers.sheets import is_blank, truth
from jaxphase.readers.source import Source
from jaxphase.readers.table_columns import TableColumns, read_columns
from jaxphase.readers.table_positions import read_positions
from jaxphase.runlength import find_runs
from jaxphase.taxonomy import slug
from jaxphase.tracking.clean import clean
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, Player, role_group
from jaxphase.tracking.match import ABSENT, ROLES, Match
from jaxphase.tracking.teams import SIDE_WORDS, sides_of

_GUESSES = ("units", "origin", *PITCH_SETTINGS, "time_units")
_BALL = {"ball", "football"}
_NOT_PLAYERS = {"referee", "referees", "ref", "official", "officials", "unknown", "other", *_BALL}
_NOBODY = {"dead", "out", "neutral", "loose", "nobody"}


@dataclasses.dataclass(frozen=True)
class _Teams:
    names: tuple[str, str]
    sides: dict[str, int]
    """By the spellings of the team column."""
    home_known: bool


def _teams(words: list[str], settings: MatchSettings, notes: list[str]) -> _Teams:
    spellings = [word for word in words if not is_blank(word) and slug(word) not in _NOT_PLAYERS]
    stated = settings.home, settings.away
    sides = sides_of(spellings, stated, settings.teams)
    # Spellings that differ only in case or punctuation are one team's.
    rest = sorted({slug(word) or word for word in spellings if word not in sides})
    free = [side for side in (0, 1) if side not in sides.values()]
    if len(rest) != len(free) or any(stated[side] for side in free):
        listed, names = ", ".join(spellings[:6]) or "none", " and ".join(filter(None, stated))
        fault = f"the team column has {listed}" + (f", but match.yaml has {names}" if names else ", not two teams")
        raise ValueError(f"{fault}; use the same names, or list them as `teams: {{NAME: home, OTHER: away}}`")
    sides |= {word: free[rest.index(slug(word) or word)] for word in spellings if word not in sides}
    home, away = (stated[side] or min(word for word in sides if sides[word] == side) for side in (0, 1))
    if len(free) == 2:
        notes.append(f"home team not given: {home} is listed first")
    return _Teams((home, away), sides, len(free) < 2)


def _per_frame(
    columns: TableColumns, name: str, values: Int[np.ndarray, " rows"], row: Int[np.ndarray, " rows"]
) -> Int[np.ndarray, " frames"]:
    """What the rows of each frame agree on, or `ABSENT` where all are empty."""
    agreed = np.full(row.max() + 1, ABSENT, np.int8)
    agreed[row[values != ABSENT][::-1]] = values[values != ABSENT][::-1]
    columns.refuse((values != ABSENT) & (values != agreed[row]), "differs from other rows of its frame", name)
    return agreed


def _possession(
    columns: TableColumns, row: Int[np.ndarray, " rows"], teams: _Teams, settings: MatchSettings
) -> tuple[Int[np.ndarray, " frames"], Bool[np.ndarray, " frames"] | None]:
    """The team in possession and whether the ball is in play, as far as the table says."""
    codes, words = columns.words("possession")
    named = [word for word in words if not is_blank(word) and slug(word) not in _NOBODY]
    spelled = {word: ("home", "away")[side] for word, side in teams.sides.items()}
    sides = sides_of(named, teams.names, spelled | settings.teams)
    unknown = np.array([word in named and word not in sides for word in words])
    columns.refuse(
        unknown[codes], f"is neither {' nor '.join(teams.names)}; list it under `teams` in match.yaml", "possession"
    )
    by_side = np.array(
        [not teams.home_known and slug(word) in {*SIDE_WORDS, "h", "a"} and word not in spelled for word in words]
    )
    columns.refuse(by_side[codes], f"could be {' or '.join(teams.names)}; state `home` in match.yaml", "possession")
    owner = _per_frame(
        columns, "possession", np.array([sides.get(word, ABSENT) for word in words], np.int8)[codes], row
    )

    codes, words = columns.words("in_play")
    columns.refuse(
        np.array([not is_blank(w) and truth(w) is None for w in words])[codes], "is not true or false", "in_play"
    )
    stated = np.array([ABSENT if is_blank(word) else int(bool(truth(word))) for word in words], np.int8)[codes]
    if (stated != ABSENT).any():
        return owner, _per_frame(columns, "in_play", stated, row) == 1
    return owner, owner != ABSENT if (owner == ABSENT).any() and (owner != ABSENT).any() else None


def _players(
    columns: TableColumns, side: Int[np.ndarray, " rows"], row: Int[np.ndarray, " rows"], anonymous: bool
) -> tuple[list[Player], Int[np.ndarray, " sightings"]]:
    """The players, and the one in each row that has a side."""
    code, ids = columns.words("player")
    rows = np.flatnonzero(side != ABSENT)
    who = code[rows].astype(np.int32)
    if len(nameless := np.flatnonzero(who == 0)):
        columns.refuse((side != ABSENT) & (code == 0) & (not anonymous), "has a team but no player")
        # Each is known only by his place among his team's rows of the frame, and by whether he keeps goal.
        role, roles = columns.words("role")
        keeps_goal = np.array([role_group(own) == ROLES.index("GK") for own in roles])[role[rows[nameless]]]
        keys = row[rows[nameless]].astype(np.int64) * 2 + side[rows[nameless]]
        who[nameless] = len(ids) + 2 * pd.Series(keys).groupby(keys).cumcount().to_numpy() + keeps_goal
    who = who * 2 + side[rows]
    example = np.full(who.max(initial=0) + 1, ABSENT)
    example[who[::-1]] = rows[::-1]
    rows = example[example != ABSENT]
    names, roles, shirts = (
        [words[own] for own in codes[rows]] for codes, words in map(columns.words, ("name", "role", "number"))
    )
    players = [
        Player(ids[code[own]], name or ids[code[own]], int(side[own]), role_group(role), shirt_number(shirt))
        if code[own]
        else Player("", "", int(side[own]), role_group(role) if role_group(role) == ROLES.index("GK") else ABSENT)
        for own, name, role, shirt in zip(rows, names, roles, shirts)
    ]
    return players, (np.cumsum(example != ABSENT, dtype=np.int32) - 1)[who]


def _frames(columns: TableColumns) -> tuple[np.ndarray, np.ndarray, np.ndarray, Int[np.ndarray, " rows"]]:
    """Each distinct frame's number, period and time, and the frame that each row belongs to."""
    frame, period, time = (columns.numbers(name) for name in ("frame", "period", "time_s"))
    whole = (frame == np.floor(frame)) & (np.abs(frame) < 2**48) & (period == np.floor(period)) & (np.abs(period) < 8)
    columns.refuse(~(whole & np.isfinite(time)), "lacks a whole frame number, a period from 1 to 4, or a time")
    starts, stops = find_runs(frame, period)
    _, first, of_run = np.unique(
        frame[starts].astype(float) * 16 + period[starts], return_index=True, return_inverse=True
    )
    first, row = starts[first], np.repeat(of_run.astype(np.int32), stops - starts)
    apart = time[first][row]
    apart -= time
    columns.refuse((apart > 0.02) | (apart < -0.02), "differs from other rows of its frame", "time_s")
    return frame[first].astype(np.int64), period[first].astype(np.int8), time[first].astype(float), row


def _feed(columns: TableColumns, settings: MatchSettings, name: str, events: int) -> tuple[Feed, dict[str, Any]]:
    """And what `Match` holds of tables alone."""
    if columns.table.empty:
        raise ValueError("the table has no rows")
    notes: list[str] = []
    frame, period, time, row = _frames(columns)
    first_period = table_clock.first_period(period, settings.first_period)
    if first_period == 0:
        period = period + 1
        notes.append("periods read as counting from 0")
    freeze_frames = len(frame) <= events
    if freeze_frames:
        time = table_clock.event_seconds(period, time, settings)
    else:
        time = table_clock.seconds(frame, period, time, settings, notes)

    (team, words), (code, ids) = columns.words("team"), columns.words("player")
    teams = _teams(words, settings, notes)
    side = np.array([teams.sides.get(word, ABSENT) for word in words], np.int8)[team]
    is_ball = np.array([slug(word) in _BALL for word in words])[team]
    is_ball |= (side == ABSENT) & np.array([slug(id) in _BALL for id in ids])[code]
    if not is_ball.any() and not freeze_frames:
        raise ValueError("no row has 'ball' in the team column")
    if len(others := team[(side == ABSENT) & ~is_ball]):
        notes.append(f"rows of neither team dropped: {counted(words[word] or 'no team' for word in others.tolist())}")
    if unused := [
        name for name in columns.table if name not in (*TRACKING, *TRACKING_OPTIONAL, "") and "unnamed" not in name
    ]:
        notes.append(f"columns not used: {', '.join(unused[:20])}")

    xyz = np.stack([columns.numbers(axis) for axis in "xyz"], axis=1, dtype=np.float32)
    xyz, pitch, from_corner = read_positions(xyz, side, period[row], settings, notes)
    ball, balls = np.full((len(frame), 3), np.nan), np.flatnonzero(is_ball & np.isfinite(xyz[:, 0]))
    ball[row[balls[::-1]]] = xyz[balls[::-1]]
    if repeated := len(balls) - int(np.isfinite(ball[:, 0]).sum()):
        notes.append(f"{repeated:,} repeated rows of the ball dropped")
    players, player = _players(columns, side, row, freeze_frames)
    owner, alive = _possession(columns, row, teams, settings)
    feed = Feed(
        id=settings.id or name,
        provider="table",
        teams=teams.names,
        pitch=pitch,
        players=players,
        frame=frame,
        period=period,
        time=time,
        ball=ball,
        owner=owner,
        alive=alive,
        row=row[side != ABSENT],
        player=player,
        position=xyz[side != ABSENT, :2],
        score=settings.score,
        freeze_frames=freeze_frames,
        notes=notes,
        guessed=tuple(name for name in _GUESSES if getattr(settings, name) is None),
        from_corner=from_corner,
        kick_offs=table_clock.kick_offs(period, time, settings.kick_offs),
    )
    return feed, {"home_known": teams.home_known, "first_period": first_period}


def from_table(columns: TableColumns, settings: MatchSettings, name: str = "match", events: int = 0) -> Match:
    """A table with no more frames than there are `events` is one of freeze frames."""
    feed, more = _feed(columns, settings, name, events)
    del columns  # a large table is freed before its positions are sorted
    return dataclasses.replace(clean(feed), **more)


def read_long_table(source: Source) -> Match:
    events = len(event_rows(path)) if (path := source.optional("user/events")) else 0
    return from_table(read_columns(source.one("table/tracking")), source.settings, source.name, events)
