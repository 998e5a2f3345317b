"""The user's own table of events."""

from pathlib import Path

import numpy as np

from jaxphase.readers.columns import EVENT_FRAME, EVENT_TYPE, PERIOD
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.readers.sheets import Row, is_blank, read_rows, truth
from jaxphase.taxonomy import slug
from jaxphase.tracking.clock import period_shift
from jaxphase.tracking.event_names import IGNORE, event_kind
from jaxphase.tracking.events import Event
from jaxphase.tracking.match import Match
from jaxphase.tracking.teams import SIDE_WORDS, sides_of


def _name(row: Row) -> str:
    if not (name := row.text(*EVENT_TYPE)):
        raise row.error("the type is missing")
    return name


def _side(row: Row, sides: dict[str, int], match: Match, settings: MatchSettings) -> int:
    team = row.id("team")
    if team not in sides:
        name = _name(row)
        if (settings.events.get(name) or event_kind(name)) == IGNORE:
            return 0  # a whistle or a stoppage belongs to no team
        raise row.error(f"team '{team}' is neither {' nor '.join(match.teams)}; list it under `teams` in match.yaml")
    if not match.home_known and slug(team) in {*SIDE_WORDS, "h", "a"} and team not in match.teams:
        raise row.error(f"team '{team}' could be {' or '.join(match.teams)}; state `home` in match.yaml")
    return sides[team]


def _event(row: Row, side: int) -> Event:
    frame, seconds, period = row.integer(*EVENT_FRAME), row.seconds("time_s"), row.integer(*PERIOD)
    if frame is None and (period is None or seconds is None):
        raise row.error("an event needs a frame, or a period and time_s")
    success = is_blank(row.text("success")) or truth(row.text("success"))
    if success is None:
        raise row.error(f"success '{row.text('success')}' is not true or false")
    x, y = row.number("x"), row.number("y")
    return Event(
        name=_name(row),
        team=side,
        player="" if is_blank(row.text("player")) else row.id("player"),
        frame=frame,
        period=period or 0,
        seconds=np.nan if seconds is None else seconds,
        success=success,
        x=np.nan if x is None else x,
        y=np.nan if y is None else y,
        outcome=row.text("outcome", "result"),
    )


def event_rows(path: Path) -> list[Row]:
    wanted = "the columns type and team"
    return list(read_rows(path, lambda names: "team" in names and bool(names & set(EVENT_TYPE)), wanted))


def read_event_table(path: Path, match: Match, settings: MatchSettings) -> list[Event]:
    rows = event_rows(path)
    for row in rows:
        # A table's match takes its folder's name, which need not be the id that its events have.
        own = rows[0].id("match_id") if match.provider == "table" and not settings.id else match.id
        if row.id("match_id") not in ("", own):
            raise row.error(f"an event of match {row.id('match_id')}, not of {own}")
    sides = sides_of([row.id("team") for row in rows], match.teams, settings.teams)
    events = [_event(row, _side(row, sides, match, settings)) for row in rows]

    numbered = [index for index, row in enumerate(rows) if row.integer(*PERIOD) is not None]
    periods, frames = ([getattr(events[index], name) for index in numbered] for name in ("period", "frame"))
    shift = period_shift(match, np.array(periods, dtype=int), np.array(frames, dtype=float), settings.first_period)
    for index in numbered:
        events[index] = events[index]._replace(period=events[index].period + shift)
    return events
