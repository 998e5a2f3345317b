"""The task of giving every frame of a possession its phase."""

import statistics
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.graphs.attributes import Attributes
from jaxphase.markdown import table
from jaxphase.metrics.by_match import difference_interval
from jaxphase.metrics.phases import label_scores
from jaxphase.metrics.review import review_scores
from jaxphase.systems.tasks.task import Outcome, Scores, Task, Weights
from jaxphase.taxonomy import UNLABELLED, Taxonomy

_COLUMNS = {"frame_f1": "Frame F1", "iotd_f1": "IoT-D F1", "iou_f1": "IoU F1", "f1@10": "F1@10", "f1@25": "F1@25"}
_COLUMNS |= {"f1@50": "F1@50", "edit": "Edit"}
_REVIEW = {"calibration_error": "Calibration error by segment", "least_sure": "Frame F1, least sure tenth corrected"}
_REVIEW |= {"random": "A random tenth"}
_WHEN = {"raw": "before decoding", "decoded": "after decoding"}


def _levels(scores: Scores) -> dict[str, Scores]:
    given = {f"Phases given {name}": own for name, own in scores.get("given_intention", {}).items()}
    return {"Intentions": scores["intentions"], "Phases": scores["phases"]} | given


def _given_intention(outcome: Outcome, taxonomy: Taxonomy, intention: int) -> Scores:
    """The scores of one intention's phases, on the frames that truly have that intention."""

    def own(labels: np.ndarray) -> np.ndarray:
        return np.where(taxonomy.intention_of(labels) == intention, labels, UNLABELLED)

    truth, sequence = own(outcome["truth"]), outcome["sequence"]
    return {when: label_scores(truth, own(outcome[f"given_{when}"]), sequence, taxonomy.names) for when in _WHEN}


class PhaseTask(Task):
    name, default_features, default_model = "phases", "tgan", "tgan"
    has_classes, needs_events = True, False
    headlines = {"frame_f1": "Frame macro F1", "iotd_f1": "IoT-D F1"}  # noqa: RUF012

    def origins(self, data: Dataset, matches: Iterable[str]) -> str:
        return data.origins(matches)

    def mismatch(self, taxonomy: Taxonomy, attributes: Attributes, data: Dataset) -> str | None:
        if taxonomy.same_classes(data.taxonomy):
            return None
        return (
            f"has the taxonomy '{taxonomy.name}' ({', '.join(taxonomy.names)}), "
            f"but {data.folder} has '{data.taxonomy.name}' ({', '.join(data.taxonomy.names)})"
        )

    def outcome(self, system: Any, weights: Weights, corpus: Corpus, data: Dataset, matches: list[str]) -> Outcome:
        free = system.predict(weights, corpus)
        given = system.predict(weights, corpus, data.taxonomy.intention_of(corpus.targets))
        by_step = {"raw": free.raw, "decoded": free.decoded, "given_raw": given.raw, "given_decoded": given.decoded}
        frames = data.frames(matches, corpus.features.name)
        by_frame = {
            name: np.append(own.astype(int), UNLABELLED)[frames.step].astype(np.int8) for name, own in by_step.items()
        }
        confidence = np.append(free.sureness, 0)[frames.step].astype(np.float16)
        return {"truth": frames.truth, "sequence": frames.spell, "confidence": confidence} | by_frame

    def scores(self, outcome: Outcome, taxonomy: Taxonomy) -> Scores:
        truth, sequence = outcome["truth"], outcome["sequence"]
        scores: Scores = {"frames": int((truth != UNLABELLED).sum()), "phases": {}, "intentions": {}}
        for when in [when for when in _WHEN if when in outcome]:
            intentions = taxonomy.intention_of(truth), taxonomy.intention_of(outcome[when])
            scores["phases"][when] = label_scores(truth, outcome[when], sequence, taxonomy.names)
            scores["intentions"][when] = label_scores(*intentions, sequence, taxonomy.intentions)
        if "confidence" in outcome:
            scores["review"] = review_scores(
                truth, outcome["decoded"], sequence, outcome["confidence"], len(taxonomy.phases)
            )
        if "given_raw" in outcome:
            with_several = np.flatnonzero(np.bincount(taxonomy.parent) > 1).tolist()
            scores["given_intention"] = {
                taxonomy.intentions[n]: _given_intention(outcome, taxonomy, n) for n in with_several
            }
        return scores

    def headline(self, outcome: Outcome, taxonomy: Taxonomy) -> dict[str, float | None]:
        raw, decoded = (
            label_scores(outcome["truth"], outcome[when], outcome["sequence"], taxonomy.names) for when in _WHEN
        )
        return {key: decoded[key] for key in self.headlines} | {f"raw_{key}": raw[key] for key in self.headlines}

    def main_scores(self, scores: Scores) -> Scores:
        return scores["phases"]["decoded"]

    def tables(self, scores: Scores) -> list[str]:
        rows = [
            [f"{level}, {_WHEN[when]}" if len(whens) > 1 else level, *(own[key] for key in _COLUMNS)]
            for level, whens in _levels(scores).items()
            for when, own in whens.items()
        ]
        final = self.main_scores(scores)
        matrix = [[name, f1, *row] for (name, f1), row in zip(final["class_f1"].items(), final["iotd"]["f1"])]
        tables = [
            table(["", *_COLUMNS.values()], rows),
            "Each phase's frame F1, then its IoT-D F1 with each predicted phase:",
            table(["True phase", "Frame F1", *final["class_f1"]], matrix),
        ]
        if scores.get("review"):
            tables.append(table(list(_REVIEW.values()), [[scores["review"][key] for key in _REVIEW]]))
        return tables

    def _with_spread(self, scores: Scores, key: str) -> str:
        folds = [fold[key] for fold in scores["folds"]]
        return f"{self.main_scores(scores)[key]:.3f}" + (f" ± {statistics.stdev(folds):.3f}" if len(folds) > 1 else "")

    def comparison(self, models: dict[str, Scores]) -> list[str]:
        first, reference = next(iter(models.items()))
        rows = []
        for name, own in models.items():
            lead = self.main_scores(own)["frame_f1"] - self.main_scores(reference)["frame_f1"]
            spreads = [self._with_spread(own, key) for key in self.headlines]
            interval = None if name == first else difference_interval(own["folds"], reference["folds"], "frame_f1")
            rows.append([name, *spreads, f"{lead:+.3f}", interval, round(own.get("training_seconds", 0)) or None])
        header = ["Phases (± over folds)", "Frame F1", "IoT-D F1", f"Frame F1 difference from {first}", "95%, by match"]
        tables = [table([*header, "Seconds in the loop"], rows)]
        for level in _levels(reference):
            rows = []
            for name, own in models.items():
                raw, decoded = (_levels(own)[level][when] for when in _WHEN)
                rows.append([name, raw["frame_f1"], raw["iotd_f1"], *(decoded[key] for key in _COLUMNS)])
            tables.append(table([level, "Raw frame F1", "Raw IoT-D F1", *_COLUMNS.values()], rows))
        rows = [[name, *self.main_scores(own)["class_f1"].values()] for name, own in models.items()]
        reviews = [[name, *map(own["review"].get, _REVIEW)] for name, own in models.items() if own.get("review")]
        tables.append(table(["Frame F1 by phase", *self.main_scores(reference)["class_f1"]], rows))
        return [*tables, table(["Confidence", *_REVIEW.values()], reviews)]
