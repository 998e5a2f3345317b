"""Scoring one label file against another, without a model or a match."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxphase.errors import InputError
from jaxphase.files import MAX_FRAMES, local_path
from jaxphase.readers.checksums import state_of, table_state
from jaxphase.readers.intervals import Interval, likeliest_taxonomy, paint, read_label_file
from jaxphase.runlength import find_runs, owners
from jaxphase.systems.tasks.phases import PhaseTask
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy

TICKS_PER_SECOND = 100
_MAX_TICKS = 50 * MAX_FRAMES


def _bounds(interval: Interval, in_frames: bool) -> tuple[int, int] | None:
    start, end = (interval.start_frame, interval.end_frame) if in_frames else (interval.start_s, interval.end_s)
    scale = 1 if in_frames else TICKS_PER_SECOND
    return None if start is None or end is None else (round(start * scale), round(end * scale))


def compare_files(
    truth: str | Path, predicted: str | Path, taxonomy: str | Path | Taxonomy | None = None
) -> dict[str, Any]:
    """The scores of `evaluate`, over what `truth` labels. Segments end where its possession or team changes."""
    given = load_taxonomy(taxonomy) if taxonomy else None
    read = [read_label_file(local_path(path), given) for path in (truth, predicted)]
    files = [file.intervals for file in read]
    classes = given or likeliest_taxonomy(files[0])
    both = files[0] + files[1]
    in_frames = all(_bounds(interval, True) for interval in both)
    by_match, by_period = all(i.match_id for i in both), all(i.period is not None for i in both)
    periods = {interval.period for interval in both} - {None}
    if not in_frames and (
        not all(_bounds(interval, False) for interval in both) or (len(periods) > 1 and not by_period)
    ):
        raise InputError(f"{truth} and {predicted}: both need frames in every row, or both periods and seconds")

    # Each period of each match gets a stretch of one axis.
    parts = [(i.match_id if by_match else "", i.period if by_period else 0) for i in both]
    if not set(parts[: len(files[0])]) & set(parts[len(files[0]) :]):
        raise InputError(f"{truth} and {predicted}: they share no match and period")
    numbers = {part: number for number, part in enumerate(dict.fromkeys(parts))}
    part = np.array([numbers[own] for own in parts])
    bounds = np.array([_bounds(interval, in_frames) for interval in both], dtype=float)
    size = 0.0
    for number in numbers.values():
        bounds[part == number] += size - bounds[part == number].min()
        size = bounds[part == number].max() + 1
    if size > _MAX_TICKS:
        raise InputError(f"{truth} and {predicted}: they span more than the limit of {_MAX_TICKS:,} frames")

    own, other = np.split(bounds.astype(int), [len(files[0])])
    labels = [paint(int(size), file, classes, edges.tolist()) for file, edges in zip(read, (own, other))]
    owner = np.zeros(int(size), dtype=np.int32)
    names: dict[str, int] = {}
    for interval, (start, stop) in zip(files[0], own):
        owner[start:stop] = names.setdefault(
            interval.row.text("possession", "team", "team_in_possession_id"), len(names) + 1
        )
    starts, stops = find_runs(owner)
    known = labels[0] != UNLABELLED
    result = {"truth": labels[0][known], "decoded": labels[1][known], "sequence": owners(stops - starts)[known]}
    is_untouched = (state_of(read[0].path) if read[0].is_timeline else table_state(files[0])) == "untouched"
    whose = "a model's uncorrected phases" if is_untouched else "those"
    about = {
        "task": PhaseTask.name,
        "model": str(predicted),
        "matches": [],
        "seen": [],
        "labels": f"{whose} in {truth}",
    }
    return about | {"account": [file.summary for file in read]} | PhaseTask().scores(result, classes)
