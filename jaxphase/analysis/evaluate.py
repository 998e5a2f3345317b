"""`evaluate`: a run's scores on matches of a data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.runs.run import Run


def evaluate(
    model: str | Path | Run | list[str | Path | Run], data: str | Path | Dataset, matches: Sequence[str] | None = None
) -> dict[str, Any]:
    """Scores as plain numbers, with the origin of the labels.

    By default the matches are the run's test matches, or else those that it has not seen, or else all. `seen` in the
    result lists those that the model, or the one that it started from, was trained or validated on.

    For a list of models, `models` in the result has each one's scores on the matches chosen for the first.
    """
    runs, data = [Run.open(own) for own in (model if isinstance(model, list) else [model])], Dataset.open(data)
    run, names = runs[0], [own.name for own in runs]
    if len({own.task for own in runs}) > 1 or len(set(names)) < len(names):
        raise ConfigError("the models to compare must all be for phases or all for shots, in folders of other names")
    usable, seen = data.distinct(run.feature_set), {id: how for own in runs for id, how in own.seen(data).items()}
    tests = [id for id in run.config.split.test or () if id in data.usable(run.feature_set)]
    chosen = list(dict.fromkeys(matches or tests or [id for id in usable if id not in seen] or usable))
    if not chosen:
        raise ConfigError(f"{data.folder}: no match has labels to score against")
    data.require(chosen)
    about = {
        "task": run.task.name,
        "model": ", ".join(names),
        "matches": chosen,
        "seen": [id for id in chosen if id in seen],
        "seen_by_start": {id: run.config.get("train.init") for id in chosen if seen.get(id) == "start"},
        "labels": in_words(run.task.origins(data, chosen)),
    }
    outcomes = {own.name: [[own.outcome(data, chosen)]] for own in runs}
    models = {name: run.task.scores(own, data.taxonomy) for name, ((own,),) in outcomes.items()}
    if not isinstance(model, list):
        return about | models[run.name]
    for name, ((own,),) in outcomes.items():
        models[name]["folds"] = [{"match": ", ".join(chosen)} | run.task.headline(own, data.taxonomy)]
    run.task.compare(models, outcomes)
    return about | {"models": models}
