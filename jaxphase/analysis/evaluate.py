"""`evaluate`: a run's scores on matches of a data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.runs.run import Run


def evaluate(
    model: str | Path | Run, data: str | Path | Dataset, matches: Sequence[str] | None = None
) -> dict[str, Any]:
    """Scores as plain numbers, with the origin of the labels.

    By default the matches are the run's test matches, or else those that it has not seen, or else all. `seen` in the
    result lists those that the model, or the one that it started from, was trained or validated on.
    """
    run, data = Run.open(model), Dataset.open(data)
    usable, seen = data.distinct(run.feature_set), run.seen(data)
    tests = [id for id in run.config.split.test or () if id in data.usable(run.feature_set)]
    chosen = list(dict.fromkeys(matches or tests or [id for id in usable if id not in seen] or usable))
    if not chosen:
        raise ConfigError(f"{data.folder}: no match has labels to score against")
    data.require(chosen)
    return {
        "task": run.task.name,
        "model": run.name,
        "matches": chosen,
        "seen": [id for id in chosen if id in seen],
        "seen_by_start": {id: run.config.get("train.init") for id in chosen if seen.get(id) == "start"},
        "labels": in_words(run.task.origins(data, chosen)),
    } | run.task.scores(run.outcome(data, chosen), data.taxonomy)
