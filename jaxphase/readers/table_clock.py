"""The long table's periods and times, one for each frame, by the rule of `tracking.clock`."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.readers.match_settings import MatchSettings
from jaxphase.tracking.clock import LONGEST_PERIOD_SECONDS, MATCH_CLOCK, tracking_kick_off

FASTEST_RATE = 130
_SECONDS = {"seconds": 1.0, "minutes": 60.0, "milliseconds": 0.001}
_LATE_SECONDS = 30.0


def first_period(period: Int[np.ndarray, " frames"], stated: int | None) -> int:
    """The number of the first half. Period 0 is either that, or what is recorded outside the periods."""
    numbers, frames = np.unique(period, return_counts=True)
    count = dict(zip(numbers.tolist(), frames.tolist()))
    if stated is not None or 0 not in count:
        return 1 if stated is None else stated
    if count[0] < 0.5 * count.get(1, 0) and 2 in count:
        return 1
    if count[0] >= 0.5 * count.get(1, 0) and set(count) in ({0}, {0, 1}, {0, 1, 2, 3}):
        return 0
    raise ValueError("period 0 could be the first half, or no play; state `first_period: 0` or `1` in match.yaml")


def _refined(frame: Int[np.ndarray, " frames"], time: Float[np.ndarray, " frames"]) -> Float[np.ndarray, " frames"]:
    """Times that were rounded to fewer values than there are frames, from the frame numbers at which they tick."""
    ticks = np.flatnonzero(np.diff(time)) + 1
    if len(ticks) > 1:
        rate = 1 / np.polyfit(frame[ticks] - frame[0], time[ticks], 1)[0]
        refined = time[0] + (frame - frame[0]) / (round(rate) if abs(rate - round(rate)) < 0.015 else rate)
        if np.abs(refined - time).max() <= 1.01 * np.median(np.diff(time[ticks])):
            return refined
    raise ValueError("many frames share a time, and their numbers do not tell the rate; give time_s more decimals")


def seconds(
    frame: Int[np.ndarray, " frames"],
    period: Int[np.ndarray, " frames"],
    time: Float[np.ndarray, " frames"],
    settings: MatchSettings,
    notes: list[str],
) -> Float[np.ndarray, " frames"]:
    """A time of its own for each frame, in seconds. Frames are in the order of their numbers."""
    time = time * _SECONDS[settings.time_units or "seconds"]
    for number in MATCH_CLOCK:
        rows = np.flatnonzero(period == number)
        if len(rows) < 3:
            continue
        if (np.diff(time[rows]) < 0).mean() > 0.5:
            raise ValueError(f"time_s falls as the frames of period {number} go on; give seconds from kick-off")
        if (np.diff(time[rows]) == 0).mean() > 0.1:
            time[rows] = _refined(frame[rows], time[rows])
            notes.append(f"period {number}: time_s is too coarse, so times are taken from the frame numbers")
        gap = np.median(np.abs(np.diff(time[rows])))
        if not 1 / FASTEST_RATE < gap <= 1:
            or_events = ". Freeze frames need an events.csv with a row for each" * bool(1 < gap < 10)
            raise ValueError(
                f"frames would be {gap:.2g} s apart, so the times are not seconds; "
                f"state `time_units` in match.yaml{or_events}"
            )
    return time


def event_seconds(
    period: Int[np.ndarray, " frames"], time: Float[np.ndarray, " frames"], settings: MatchSettings
) -> Float[np.ndarray, " frames"]:
    """The same for freeze frames, which come unevenly and may share a moment."""
    time = time * _SECONDS[settings.time_units or "seconds"]
    gaps = np.abs(np.diff(time))[np.diff(period) == 0]
    if len(gaps) > 2 and not 0.2 < (gap := gaps.mean()) < 300:
        raise ValueError(
            f"events would be {gap:.2g} s apart, so the times are not seconds; state `time_units` in match.yaml"
        )
    return time


def kick_offs(
    period: Int[np.ndarray, " frames"], time: Float[np.ndarray, " frames"], stated: tuple[float, ...] | None
) -> dict[int, float]:
    """Each period's kick-off on the table's clock, which may restart, show the match's time, or run on."""
    spans = {n: (time[period == n].min(), time[period == n].max()) for n in MATCH_CLOCK if n in period}
    if stated is not None:
        if len(stated) < max(spans, default=0):
            raise ValueError(f"`kick_offs` in match.yaml needs a time for each period up to {max(spans)}")
        return {number: stated[number - 1] for number in spans}
    found = {}
    for number, (first, last) in spans.items():
        found[number] = tracking_kick_off(number, first, last)
        on_match_clock = -1 <= first - MATCH_CLOCK[number] < _LATE_SECONDS
        before = spans.get(number - 1)
        unclear = last - found[number] > LONGEST_PERIOD_SECONDS
        if before and before[1] - 0.01 <= first and before[1] > 5 and abs(first - MATCH_CLOCK[number]) > 1:
            if first - before[1] <= 1 and before[0] - found[number - 1] < _LATE_SECONDS:
                found[number], unclear = float(first), False
            else:
                unclear |= not on_match_clock
        if unclear:
            raise ValueError(
                f"period {number} runs from {first:.0f} to {last:.0f}, which are not seconds from its kick-off for "
                "certain; state time_s at each kick-off in match.yaml, such as `kick_offs: [0, 2700]`"
            )
    return found
