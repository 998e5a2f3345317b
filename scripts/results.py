"""The tables and figures of docs/results.md.

    python scripts/results.py OUT [PART ...] [--matches FOLDER] [--world-cup FOLDER]

Without --matches, the seven A-League matches come from the recipe `skillcorner`. The part `world-cup` needs PFF's
files. Each part writes OUT/PART.md, and figures beside its runs. All of it takes about four hours of one core. The
same command carries on after an interruption.
"""

import argparse
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import check_confidence
import check_feeds
import check_fine_tuning
import check_shots
import check_similar
import yaml

import jaxphase
from jaxphase.bundled import bundled
from jaxphase.datasets.recipes import load_recipe, recipe_sources
from jaxphase.datasets.store import MANIFEST, Dataset
from jaxphase.graphs.paper_features import EVENT, paper_features
from jaxphase.graphs.scene import Scene
from jaxphase.markdown import table
from jaxphase.metrics.by_match import difference_interval
from jaxphase.outputs import write_text
from jaxphase.readers.source import Source
from jaxphase.report.save import save_crossval, write_figure
from jaxphase.report.score_figures import iotd_matrices
from jaxphase.report.tables import crossval_text, evaluation_text
from jaxphase.runs.run import Run
from jaxphase.systems.config_files import changed, load_config
from jaxphase.systems.tasks import TASKS
from jaxphase.systems.tasks.task import pooled
from jaxphase.tracking.match import Match

TRAIN, TEST = ["1886347", "1899585", "1953632", "2011166", "2013725"], ["1996435", "2017461"]
FOLDS, NO_VALIDATION = {"split.test": TEST}, {"split.validation": list[str]()}
SPLIT = {"split.train": TRAIN[:4], "split.validation": TRAIN[4:], "split.test": TEST}
SEEDS, FINAL = 3, "10517"
_PAPERS_LOSS = {"loss.name": "focal", "loss.gamma": 1, "loss.smoothness": 0, "loss.boundary": 0}
STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "paper": ("tgan-paper", {"paper.events": False}),
    "network": ("tgan", _PAPERS_LOSS | {"features": "paper-no-events", "train.occlusion": 0}),
    "features": ("tgan", _PAPERS_LOSS | {"train.occlusion": 0}),
    "loss": ("tgan", {}),
    "fourth-match": ("tgan", NO_VALIDATION),
    "no-graph": ("tgan-no-graph", NO_VALIDATION),
    "accelerator": ("tgan", NO_VALIDATION | {"train.batch": 16, "train.learning_rate": 6e-3, "train.average": 0.98}),
    "boosting": ("boosting", NO_VALIDATION),
}
BACKBONES = "gcn sage gat gatv2 gcnii gine gps gcn-plus gine-plus diffpool node-mode"


@jaxphase.register_features("paper-no-events")
def without_events(scene: Scene) -> jaxphase.Columns:
    """Less the two columns that only the rules read."""
    columns = paper_features(scene)
    kept = [name for name in list(columns.context)[:-2] if name not in list(columns.context)[EVENT]]
    return jaxphase.Columns(columns.nodes, {name: columns.context[name] for name in kept})


@dataclasses.dataclass(frozen=True)
class Results:
    out: Path
    matches: Path | None
    world_cup: Path | None

    @functools.cached_property
    def recipe(self) -> Path:
        """The recipe `skillcorner`, with only the seven matches."""
        whole = yaml.safe_load(bundled("data_prep")["skillcorner"].read_text(encoding="utf-8"))
        write_text(
            path := self.out / "aleague.yaml", yaml.safe_dump(whole | {"matches": dict.fromkeys(sorted(TRAIN + TEST))})
        )
        return path

    @functools.cached_property
    def sources(self) -> dict[str, Source]:
        return {source.name: source for source in recipe_sources(load_recipe(self.recipe), self.matches)[0]}

    def match(self, id: str) -> Match:
        return jaxphase.load_match(self.sources[id])

    def data(self, name: str, **options: Any) -> Dataset:
        if not (self.out / name / MANIFEST).is_file():
            jaxphase.prepare(self.recipe, self.out / name, files=self.matches, **options)
        return Dataset.open(self.out / name)

    def train(self, name: str, config: str, data: Dataset, settings: dict[str, Any]) -> Run:
        return jaxphase.train(changed(load_config(config), settings), data, self.out / "runs" / data.folder.name / name)

    def crossval(self, name: str, configs: list[str], data: Dataset, settings: dict[str, Any], seeds: int = 1) -> Any:
        summary = jaxphase.crossval(configs, data, self.out / name, settings, seeds=seeds)
        save_crossval(summary, self.out / name)
        return summary

    def step(self, name: str) -> dict[str, Any]:
        config, settings = STEPS[name]
        summary = self.crossval(f"steps/{name}", [config], self.data("eight"), FOLDS | settings, SEEDS)
        return summary["models"][config]

    def ensembles(self) -> dict[str, Run]:
        """For each match left out, its three seeds' networks as one run with the settings of `aleague`."""
        self.step("fourth-match")
        joined = {}
        for id in TRAIN:
            runs = [Run.open(self.out / f"steps/fourth-match/runs/tgan/{id}-seed{seed}") for seed in range(SEEDS)]
            weights = {
                name.replace(".0.", f".{n}.", 1): own for n, run in enumerate(runs) for name, own in run.weights.items()
            }
            config = changed(
                runs[0].config, {"train.members": SEEDS, "decode.prior": load_config("aleague").get("decode.prior")}
            )
            joined[id] = dataclasses.replace(runs[0], config=config, weights=weights)
        return joined


def steps(results: Results) -> str:
    """From the paper's system to the default, one change at a time. The last three rows branch off `fourth-match`."""
    data, models = results.data("eight"), {name: results.step(name) for name in STEPS}
    outcomes = {id: run.outcome(data, [id]) for id, run in results.ensembles().items()}
    task = TASKS["phases"]
    models["ensemble"] = task.scores(pooled(list(outcomes.values())), data.taxonomy)
    models["ensemble"]["folds"] = [{"match": id} | task.headline(own, data.taxonomy) for id, own in outcomes.items()]
    path = [("paper", "decoded"), *((name, "raw") for name in ("paper", "network", "features", "loss"))]
    path += [(name, "decoded") for name in ("loss", "fourth-match", "ensemble")]
    aside = [((name, "decoded"), ("fourth-match", "decoded")) for name in ("no-graph", "accelerator", "boosting")]

    def folds(name: str, when: str) -> list[dict[str, Any]]:
        prefix = "raw_" * (when == "raw")
        return [own | {key: own[prefix + key] for key in task.headlines} for own in models[name]["folds"]]

    rows = []
    for (name, when), before in [*zip(path, [None, *path]), *aside]:
        row: list[Any] = [f"{name}, {when}"]
        for key in task.headlines:
            change = before and difference_interval(folds(name, when), folds(*before), key)
            row += [models[name]["phases"][when][key], change]
        rows.append(row)
    header = ["Step", "Frame F1", "Change, 95% by match", "IoT-D F1", "Change, 95% by match"]
    return "\n\n".join([table(header, rows), *task.tables(models["ensemble"])])


def live(results: Results) -> str:
    return crossval_text(results.crossval("live", ["live"], results.data("eight"), FOLDS | NO_VALIDATION))


def confidence(results: Results) -> str:
    live(results)
    streams = {id: Run.open(results.out / f"live/runs/live/{id}-seed0") for id in TRAIN}
    fits = (check_confidence.report(runs, results.sources) for runs in (results.ensembles(), streams))
    return "The ensemble:\n\n{}\n\nLive:\n\n{}".format(*fits)


def test(results: Results) -> str:
    """The only part in eight phases that sees the test matches."""
    data = results.data("eight")
    runs = [results.train(name, name, data, FOLDS | NO_VALIDATION) for name in ("aleague", "live", "boosting")]
    similar = check_similar.report(runs[0], [results.sources[id] for id in TEST])
    return "\n\n".join([evaluation_text(jaxphase.evaluate([*runs], data)), similar])


def six(results: Results) -> str:
    configs = ["tgan", "tgan-paper", "graph-only", "transformer-only", "forest", "rules"]
    return crossval_text(results.crossval("six-phases", configs, results.data("six", taxonomy="paper"), {}))


def published(results: Results) -> str:
    """The paper's system at its own rate and with events, beside the same at 5 Hz."""
    texts = []
    for name, options, row in (("six-25", {"rate": 25}, 200), ("six", {}, 64)):
        data = results.data(name, taxonomy="paper", **options)
        run = results.train(f"tgan-paper-{name}", "tgan-paper", data, SPLIT | {"train.row": row})
        texts.append(evaluation_text(scores := jaxphase.evaluate(run, data)))
        write_figure(iotd_matrices(scores), results.out / f"{run.name}.png")
    return "\n\n".join(texts)


def variations(results: Results) -> str:
    """On one split, scored on its validation match."""
    changes: dict[str, dict[str, Any]] = {"tgan": {}, "tgan-jraph": {}, "bfloat16": {"train.precision": "bfloat16"}}
    data, rows = results.data("eight"), []
    for name, settings in changes.items():
        config = name if name.startswith("tgan") else "tgan"
        runs = [results.train(f"{name}-{n}", config, data, SPLIT | settings | {"train.seed": n}) for n in range(2)]
        rows.append([name, *(jaxphase.evaluate(run, data, TRAIN[4:])["phases"]["decoded"]["frame_f1"] for run in runs)])
    return table(["Validation frame F1", "Seed 0", "Seed 1"], rows)


def feeds(results: Results) -> str:
    groups = {"Fitted on": TRAIN, "The other two": TEST, "All seven": TRAIN + TEST}
    matches = {name: list(map(results.match, ids)) for name, ids in groups.items()}
    sample = jaxphase.annotate("sample")
    shares = sample.profiles[["team", "phase", "share"]]
    return "\n\n".join(
        [
            check_feeds.alterations(results.ensembles(), results.sources),
            check_feeds.inferred_possession(matches | {"sample": [sample.match]}),
            table(list(shares), shares.to_numpy().tolist()),
        ]
    )


def fine_tuning(results: Results) -> str:
    return check_fine_tuning.report(results.match(TRAIN[2]), results.match(TEST[0]), results.out / "fine-tuning")


def shots(results: Results) -> str:
    summary = results.crossval("shots", ["logistic", "shot-small"], results.data("eight"), {"split.test": []})
    return f"{crossval_text(summary)}\n\n{check_shots.explanations('shot', results.match(TEST[0]))}"


def world_cup(results: Results) -> str:
    if results.world_cup is None:
        return "Left out: it needs --world-cup."
    data = jaxphase.prepare("pff-world-cup", results.out / "world-cup", files=results.world_cup)
    runs = [results.train(name, name, data, NO_VALIDATION) for name in ("shot-boosting", "logistic", "ball-x", "shot")]
    runs.append(results.train("shot-no-messages", "shot", data, {"graph.backbone": "none"}))
    brief = NO_VALIDATION | {"train.epochs": 4, "train.batch": 8}
    runs += [results.train(name, name, data, brief) for name in (f"soccerai-{own}" for own in BACKBONES.split())]
    jaxphase.save(jaxphase.players(results.world_cup, runs[3]), results.out / "players", overwrite=True)
    sources = {source.name: source for source in recipe_sources(load_recipe("pff-world-cup"), results.world_cup)[0]}
    knockouts = {id: jaxphase.load_match(sources[id]) for id in data.manifest["split"]["test"]}
    scores = [
        jaxphase.evaluate([*runs], data),
        jaxphase.evaluate(runs[3], results.data("eight"), TRAIN + TEST),
        jaxphase.evaluate("shot", data, list(knockouts)),
    ]
    anonymous = check_shots.few_and_anonymous(runs[3], [own.select(own.period <= 2) for own in knockouts.values()])
    return "\n\n".join([*map(evaluation_text, scores), anonymous, check_shots.explanations(runs[3], knockouts[FINAL])])


PARTS: dict[str, Callable[[Results], str]] = {
    part.__name__.replace("_", "-"): part
    for part in (steps, live, confidence, test, six, published, variations, feeds, fine_tuning, shots, world_cup)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--matches", type=Path, help="a local copy of SkillCorner's open data")
    parser.add_argument("--world-cup", type=Path, help="the folder that holds PFF's Event Data")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part '{min(unknown)}'")
    jaxphase.tune_jax()
    results = Results(options.out, options.matches, options.world_cup)
    for name in options.parts or PARTS:
        write_text(options.out / f"{name}.md", (text := PARTS[name](results)) + "\n")
        print(f"## {name}\n\n{text}\n", flush=True)


if __name__ == "__main__":
    main()
