"""`crossval`: several configs, or values of a setting, on the same folds."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxphase.backend.hosts import from_main
from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset, read_arrays
from jaxphase.errors import ConfigError, OutputError
from jaxphase.files import read_text
from jaxphase.outputs import file_name, write_arrays, write_json, write_text
from jaxphase.ownership import require_free
from jaxphase.runs.run import WEIGHTS, Run
from jaxphase.systems.catalogue import feature_set, task_of
from jaxphase.systems.config import Config, Split
from jaxphase.systems.config_files import Overrides, Written
from jaxphase.systems.tasks.task import Outcome, Task, pooled
from jaxphase.training.pending import PendingRun
from jaxphase.training.splits import folds, resolve_split
from jaxphase.training.sweeps import Variant, variants
from jaxphase.training.train import finish_all, held

SUMMARY = "crossval.json"
_UNFINISHED = ".jaxphase-partial-crossval"


class _Plan(NamedTuple):
    """What every variant is trained and scored on."""

    data: Dataset
    out: Path
    task: Task
    matches: list[str]
    """Those that are scored."""
    split: Split | None
    """The one split, or `None` where each match is left out in turn."""

    def folder(self, name: str, match: str, seed: int) -> Path:
        """The run that is scored on a match."""
        return self.out / "runs" / file_name(name) / f"{'one-split' if self.split else file_name(match)}-seed{seed}"

    def outcome_file(self, name: str, match: str, seed: int) -> Path:
        return self.folder(name, match, seed) / f"test-{self.data.manifest['matches'][match]['digest']}.npz"

    def outcome(self, name: str, match: str, seed: int) -> Outcome:
        """A run's predictions on a match, kept beside it."""
        path = self.outcome_file(name, match, seed)
        if path.is_file() and path.stat().st_mtime_ns >= (path.parent / WEIGHTS).stat().st_mtime_ns:
            return read_arrays(path)
        outcome = Run.open(path.parent).outcome(self.data, [match])
        write_arrays(path, outcome, compress=True)
        return outcome

    def runs(self, variant: Variant, seeds: int) -> dict[Path, Written]:
        config = variant.written.checked()
        splits = [self.split] * len(self.matches) if self.split else folds(self.matches, config.split.validation != ())
        runs = {}
        for seed in range(seeds):
            seeded = {} if config.get("train.seed") is None else {"train.seed": config.get("train.seed") + seed}
            for match, split in zip(self.matches, splits):
                changes = {"split": split.model_dump()} | seeded
                runs[self.folder(variant.name, match, seed)] = variant.written.with_overrides(changes)
        return runs


def _plan(configs: list[Config], data: Dataset, out: Path, one_split: bool) -> _Plan:
    first, features = configs[0], feature_set(configs[0])
    if len({task_of(config) for config in configs}) > 1 or len({config.split.test for config in configs}) > 1:
        raise ConfigError(
            "the configs of one crossval must all be for phases or all for shots, with the same split.test"
        )
    if one_split:
        split = resolve_split(first.split, data, features)
        if not split.validation:
            raise ConfigError("one split is scored on its validation matches, and has none; name split.validation")
        return _Plan(data, out, task_of(first), list(split.validation), split)
    data.require(first.split.test or (), "split.test")
    matches = data.distinct(features, besides=first.split.test or ())
    if len(matches) < 2:
        raise ConfigError(f"{data.folder}: leaving one match out needs at least two with labels")
    return _Plan(data, out, task_of(first), matches, None)


def _earlier(plan: _Plan, names: list[str], overwrite: bool) -> dict[str, tuple[int, dict[str, Any]]]:
    """The other variants whose results the folder holds, with their numbers of seeds and their swept settings."""
    summary = json.loads(read_text(plan.out / SUMMARY)) if (plan.out / SUMMARY).is_file() else {"models": {}}
    kept = {}
    for name, scores in summary["models"].items():
        if name in names:
            continue
        seeds = len(scores["folds"]) // len(summary["matches"])
        files = [plan.outcome_file(name, match, seed) for match in plan.matches for seed in range(seeds)]
        trained_on = plan.split and list(plan.split.train or ())
        same = (summary["task"], summary["matches"], summary.get("train")) == (plan.task.name, plan.matches, trained_on)
        if same and all(path.is_file() for path in files):
            kept[name] = seeds, scores.get("settings", {})
        elif not overwrite:
            raise OutputError(f"{plan.out}: holds results of '{name}' for other matches or labels; pass --overwrite")
    return kept


def _seconds(folder: Path) -> float:
    """The time that a run's networks spent in the training loop."""
    path = folder / "metrics.jsonl"
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines()) if path.is_file() else ()
    return sum({(line["network"], line["member"]): line["seconds"] for line in lines}.values())


def _summary(plan: _Plan, entries: dict[str, tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    task, taxonomy, models, outcomes = plan.task, plan.data.taxonomy, {}, {}
    for name, (seeds, swept) in entries.items():
        outcomes[name] = [[plan.outcome(name, match, seed) for match in plan.matches] for seed in range(seeds)]
        each = {(match, seed): own for seed in range(seeds) for match, own in zip(plan.matches, outcomes[name][seed])}
        models[name] = task.scores(pooled(list(each.values())), taxonomy) | {
            "settings": swept,
            "folds": [
                {"match": match, "seed": seed} | task.headline(own, taxonomy) for (match, seed), own in each.items()
            ],
            "training_seconds": float(np.mean([_seconds(plan.folder(name, *fold)) for fold in each])),
        }
    task.compare(models, outcomes)
    return {
        "task": task.name,
        "matches": plan.matches,
        "train": plan.split and list(plan.split.train or ()),
        "labels": in_words(task.origins(plan.data, plan.matches)),
        "models": models,
    }


def _open(plan: _Plan, names: list[str], overwrite: bool) -> tuple[dict[str, tuple[int, dict[str, Any]]], bool]:
    """Claim the folder. Gives `_earlier`, and whether the last command here came to its end."""
    require_free(plan.out, overwrite or (plan.out / SUMMARY).is_file())
    earlier = _earlier(plan, names, overwrite)
    if not (plan.out / SUMMARY).is_file():
        write_json(plan.out / SUMMARY, {"models": {}})
    return earlier, not (plan.out / _UNFINISHED).is_file()


def _close(plan: _Plan, entries: dict[str, tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    summary = _summary(plan, entries)
    write_json(plan.out / SUMMARY, summary)
    (plan.out / _UNFINISHED).unlink()
    return summary


def crossval(
    configs: Sequence[str | Path | Config],
    data: str | Path | Dataset,
    out: str | Path,
    overrides: Overrides = (),
    *,
    seeds: int = 1,
    one_split: bool = False,
    together: bool | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train every variant on every fold, and pool each one's predictions on the matches left out.

    Each fold is a run folder, so the same call carries on after an interruption, and variants can be added later. A
    config's `split.test` is kept out altogether, and `split.validation: []` trains without early stopping.

    Args:
        configs: Phase configs or shot configs. The first is the one that the others are compared with.
        overrides: Each goes to the configs that read it. Several values, as in `{"train.clip": [1, 5]}` or
            `"train.clip=1,5"`, make a variant each.
        seeds: Runs of each fold. Scores pool them all.
        one_split: Train on the first config's split alone, and score on its validation matches.
        together: Whether networks of one shape train together under `vmap`. By default they do on accelerators.
    """
    chosen = variants([configs] if isinstance(configs, str | Path) else configs, overrides)
    with held(out) as out:
        plan = _plan([variant.written.checked() for variant in chosen], Dataset.open(data), out, one_split)
        # After an interruption, finished folds are not repeated. Old runs go once all the new ones are whole.
        earlier, repeat = from_main(lambda: _open(plan, [variant.name for variant in chosen], overwrite))
        titles = {
            PendingRun(written, plan.data, folder, overwrite, repeat): f"{variant.name}, {folder.name}"
            for variant in chosen
            for folder, written in plan.runs(variant, seeds).items()
        }
        from_main(lambda: write_text(out / _UNFINISHED, ""))
        finish_all(list(titles), together, progress, titles.__getitem__)
        for run in titles:
            run.replace_old_run()

        own = {variant.name: (seeds, variant.swept) for variant in chosen}
        return from_main(lambda: _close(plan, earlier | own if len(own) == 1 else own | earlier))
