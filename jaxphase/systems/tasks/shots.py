"""The task of saying, at every step of a chain, how likely it is to end in a shot."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.graphs.attributes import Attributes
from jaxphase.graphs.tensors import POSITION_SCALE
from jaxphase.markdown import table
from jaxphase.metrics.ranking import auroc, binary_scores, interval, resampled_areas
from jaxphase.runlength import find_runs
from jaxphase.systems.shot_system import answers_of
from jaxphase.systems.tasks.task import Outcome, Scores, Task, Weights, pooled
from jaxphase.taxonomy import Taxonomy
from jaxphase.tracking.match import DEFAULT_PITCH

_COLUMNS = {"auroc": "AUROC", "auroc_interval": "95% interval", "average_precision": "AP", "accuracy": "Accuracy"}
_COLUMNS |= {"f1": "F1", "brier": "Brier", "calibration_error": "Calibration error"}
_MEASURES = {"every_step": "every step", "within_10s": "a shot within 10 s", "last_step": "last step"}
_MEASURES |= {"last_step_near_goal": "last step, near the goal"}
NEAR_METRES = 25.0
"""SoccerAI scores the last steps that are this near the goal line."""


def _row(scores: Scores, columns: Iterable[str]) -> list[Any]:
    return [scores.get(key) for key in columns]


def _measures(outcome: Outcome) -> dict[str, tuple[np.ndarray, ...]]:
    """The truth, the probability and the chain of the steps that each measure is over."""
    columns = outcome["truth"], outcome["probability"], outcome["sequence"]
    last = find_runs(outcome["sequence"])[1] - 1
    measures = {"every_step": columns, "last_step": tuple(own[last] for own in columns)}
    if "truth_soon" in outcome:
        measures["within_10s"] = outcome["truth_soon"], outcome["probability_soon"], outcome["sequence"]
    if "is_near" in outcome and len(near := last[outcome["is_near"][last]]):
        measures["last_step_near_goal"] = tuple(own[near] for own in columns)
    return measures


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
        truth, (probability, soon) = answers_of(corpus) > 0.5, system.predict(weights, corpus).T
        stored = data.corpus("shot", matches)
        ball_x = stored.collect(lambda graphs: graphs.context[:, stored.features.context.index("ball_x")])
        outcome = {"truth": truth[:, 0], "sequence": corpus.sequence, "probability": probability}
        outcome["is_near"] = ball_x.astype(float) * POSITION_SCALE >= DEFAULT_PITCH[0] / 2 - NEAR_METRES
        knows_soon = truth.shape[1] > 1 and np.isfinite(soon).all()
        return outcome | ({"truth_soon": truth[:, 1], "probability_soon": soon} if knows_soon else {})

    def scores(self, outcome: Outcome, taxonomy: Taxonomy) -> Scores:
        return {name: binary_scores(*columns) for name, columns in _measures(outcome).items()}

    def headline(self, outcome: Outcome, taxonomy: Taxonomy) -> dict[str, float | None]:
        return {"auroc": auroc(outcome["truth"], outcome["probability"])}

    def main_scores(self, scores: Scores) -> Scores:
        return scores["every_step"]

    def compare(self, models: dict[str, Scores], outcomes: dict[str, list[list[Outcome]]]) -> None:
        """Paired intervals. Every seed scores the same chains, so they are resampled as one."""
        firsts: dict[str, np.ndarray] = {}
        for name, seeds in outcomes.items():
            by_seed = [_measures(pooled(own)) for own in seeds]
            for measure in by_seed[0]:
                resampled = resampled_areas(*map(np.concatenate, zip(*(own[measure] for own in by_seed))))
                first = firsts.setdefault(measure, resampled)
                for key, own, other in zip(("auroc", "average_precision"), resampled, first):
                    models[name][measure] |= {
                        f"{key}_interval": interval(own),
                        f"{key}_difference": interval(own - other),
                    }
            models[name]["auroc_difference_interval"] = models[name]["every_step"]["auroc_difference"]

    def tables(self, scores: Scores) -> list[str]:
        rows = [[title, *_row(scores[name], _COLUMNS)] for name, title in _MEASURES.items() if name in scores]
        return [table(["", *_COLUMNS.values()], rows)]

    def comparison(self, models: dict[str, Scores]) -> list[str]:
        first = next(iter(models))
        columns = _COLUMNS | {"auroc_difference": f"AUROC difference from {first}"}
        columns |= {"average_precision_difference": "AP difference"}
        rows = {
            title: [[name, *_row(own[measure], columns)] for name, own in models.items() if measure in own]
            for measure, title in _MEASURES.items()
        }
        return [table([title.capitalize(), *columns.values()], own) for title, own in rows.items() if own]
