"""The task of saying, at every step of a chain, how likely it is to end in a shot."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.graphs.attributes import Attributes
from jaxphase.markdown import table
from jaxphase.metrics.ranking import auroc, binary_scores, interval, resampled_auroc
from jaxphase.runlength import find_runs
from jaxphase.systems.tasks.task import Outcome, Scores, Task, Weights, pooled
from jaxphase.taxonomy import Taxonomy

_COLUMNS = {"auroc": "AUROC", "auroc_interval": "95% interval", "average_precision": "AP", "accuracy": "Accuracy"}
_COLUMNS |= {"f1": "F1", "brier": "Brier", "calibration_error": "Calibration error"}


def _row(scores: Scores, when: str) -> list[Any]:
    return [scores[when][key] for key in _COLUMNS]


class ShotTask(Task):
    name, default_features, default_model = "shots", "shot", "shot"
    has_classes, needs_events = False, True
    headlines = {"auroc": "AUROC at every step"}  # noqa: RUF012

    def origins(self, data: Dataset, matches: Iterable[str]) -> str:
        return "events"

    def attributes(self, data: Dataset) -> Attributes:
        return data.manifest["attributes"]

    def mismatch(self, taxonomy: Taxonomy, attributes: Attributes, data: Dataset) -> str | None:
        differs = any(column != self.attributes(data).get(name) for name, column in attributes.items())
        return f"and {data.folder} have other tables of player attributes" if differs else None

    def outcome(self, system: Any, weights: Weights, corpus: Corpus, data: Dataset, matches: list[str]) -> Outcome:
        truth = corpus.targets[:, 0] > 0.5
        return {"truth": truth, "sequence": corpus.sequence, "probability": system.predict(weights, corpus)}

    def scores(self, outcome: Outcome, taxonomy: Taxonomy) -> Scores:
        columns = outcome["truth"], outcome["probability"], outcome["sequence"]
        last = find_runs(outcome["sequence"])[1] - 1
        return {"every_step": binary_scores(*columns), "last_step": binary_scores(*(own[last] for own in columns))}

    def headline(self, outcome: Outcome, taxonomy: Taxonomy) -> dict[str, float | None]:
        return {"auroc": auroc(outcome["truth"], outcome["probability"])}

    def main_scores(self, scores: Scores) -> Scores:
        return scores["every_step"]

    def compare(self, models: dict[str, Scores], outcomes: dict[str, list[list[Outcome]]]) -> None:
        """Paired intervals. Every seed scores the same chains, so they are resampled as one."""
        resampled = {}
        for name, seeds in outcomes.items():
            whole = pooled([pooled(own) for own in seeds])
            chain = np.tile(pooled(seeds[0])["sequence"], len(seeds))
            resampled[name] = resampled_auroc(whole["truth"], whole["probability"], chain)
            models[name]["every_step"]["auroc_interval"] = interval(resampled[name])
            models[name]["auroc_difference_interval"] = interval(resampled[name] - next(iter(resampled.values())))

    def tables(self, scores: Scores) -> list[str]:
        rows = [["every step", *_row(scores, "every_step")], ["last step", *_row(scores, "last_step")]]
        return [table(["", *_COLUMNS.values()], rows)]

    def comparison(self, models: dict[str, Scores]) -> list[str]:
        every = [[name, *_row(own, "every_step"), own["auroc_difference_interval"]] for name, own in models.items()]
        last = [[name, *_row(own, "last_step")] for name, own in models.items()]
        return [
            table(["Every step", *_COLUMNS.values(), f"AUROC difference from {next(iter(models))}"], every),
            table(["Last step", *_COLUMNS.values()], last),
        ]
