"""`crossval`: leave one match out, for several configs on the same folds."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset, read_arrays
from jaxphase.errors import ConfigError, OutputError
from jaxphase.files import read_text
from jaxphase.metrics.phases import label_scores
from jaxphase.metrics.ranking import auroc, interval, resampled_auroc
from jaxphase.outputs import staged_file, write_json, write_text
from jaxphase.ownership import require_free
from jaxphase.training.config import Config, Split, load_config
from jaxphase.training.devices import is_main
from jaxphase.training.evaluate import Outcome, outcome, pooled, scores_of
from jaxphase.training.run import SYSTEMS, WEIGHTS, Run
from jaxphase.training.splits import distinct, validation_count
from jaxphase.training.train import Training, held, train_together

SUMMARY = "crossval.json"
_UNFINISHED = ".jaxphase-partial-crossval"


def folds(matches: list[str], validate: bool = True) -> list[Split]:
    """Each match is tested once. The matches after it in the list validate, and the others train."""
    splits = []
    for index, test in enumerate(matches):
        rest = matches[index + 1 :] + matches[:index]
        held = validation_count(len(rest)) * validate
        splits.append(Split(train=tuple(sorted(rest[held:])), validation=tuple(rest[:held]), test=(test,)))
    return splits


def folder_name(text: str) -> str:
    return "".join(c if c.isalnum() or c in "-_" else f"%{ord(c):02X}" for c in text)


def _fold_folder(out: Path, name: str, test: str, seed: int) -> Path:
    return out / "runs" / folder_name(name) / f"{folder_name(test)}-seed{seed}"


def _outcome_file(folder: Path, data: Dataset, test: str) -> Path:
    return folder / f"test-{data.manifest['matches'][test]['digest']}.npz"


def _tested(folder: Path, data: Dataset, test: str) -> Outcome:
    """A fold's predictions on its test match, kept beside its run."""
    path = _outcome_file(folder, data, test)
    if path.is_file() and path.stat().st_mtime_ns >= (folder / WEIGHTS).stat().st_mtime_ns:
        return read_arrays(path)
    result = outcome(Run.open(folder), data, [test])
    if is_main():
        with staged_file(path) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **result)
    return result


def _earlier(
    out: Path, names: list[str], task: str, data: Dataset, matches: list[str], overwrite: bool
) -> dict[str, int]:
    """The other configs whose results the folder holds, with their numbers of seeds."""
    summary = json.loads(read_text(out / SUMMARY)) if (out / SUMMARY).is_file() else {"models": {}}
    kept = {}
    for name in [name for name in summary["models"] if name not in names]:
        seeds = len(summary["models"][name]["folds"]) // len(summary["matches"])
        files = [_outcome_file(_fold_folder(out, name, id, seed), data, id) for id in matches for seed in range(seeds)]
        if (summary["task"], summary["matches"]) == (task, matches) and all(path.is_file() for path in files):
            kept[name] = seeds
        elif not overwrite:
            raise OutputError(
                f"{out}: holds results of '{name}' for other matches or labels; choose another or pass --overwrite"
            )
    return kept


def _headline(result: Outcome, data: Dataset) -> dict[str, float | None]:
    if "probability" in result:
        area = float(auroc(result["truth"], result["probability"]))
        return {"auroc": None if np.isnan(area) else area}
    scores = label_scores(result["truth"], result["decoded"], result["sequence"], data.taxonomy.names)
    return {key: scores[key] for key in ("frame_f1", "iotd_f1")}


def crossval(
    configs: Sequence[str | Path | Config],
    data: str | Path | Dataset,
    out: str | Path,
    overrides: Iterable[str] | Mapping[str, Any] = (),
    *,
    seeds: int = 1,
    together: bool | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train every config on every fold, and pool each one's predictions on the matches left out.

    Each fold is a run folder, so the same call carries on after an interruption, and configs can be added later. A
    config's `split.test` is kept out altogether, and `split.validation: []` trains without early stopping.

    Args:
        configs: Phase configs or shot configs. The first is the one that the others are compared with.
        seeds: Runs of each fold. Scores pool them all.
        together: Whether folds and seeds train together under `vmap`. By default they do on accelerators.
    """
    data = Dataset.open(data)
    overrides = overrides if isinstance(overrides, Mapping) else list(overrides)
    loaded = [load_config(config, overrides) for config in ([configs] if isinstance(configs, str | Path) else configs)]
    names = [config.name for config in loaded]
    if not loaded or len(set(names)) < len(names):
        raise ConfigError(f"crossval needs configs with different names, not: {', '.join(names) or 'none'}")
    kinds = {SYSTEMS[config.model].feature_set == "shot" for config in loaded}
    if len(kinds) > 1 or len({config.split.test for config in loaded}) > 1:
        raise ConfigError(
            "the configs of one crossval must all be for phases or all for shots, with the same split.test"
        )
    task, held_out = "shots" if kinds.pop() else "phases", loaded[0].split.test or ()
    data.require(held_out, "split.test")
    matches = distinct(data, SYSTEMS[loaded[0].model].feature_set, held_out)
    if len(matches) < 2:
        raise ConfigError(f"{data.folder}: leaving one match out needs at least two with labels")

    with held(out) as out:
        require_free(out, overwrite or (out / SUMMARY).is_file())
        earlier = _earlier(out, names, task, data, matches, overwrite)
        if is_main() and not (out / SUMMARY).is_file():
            write_json(out / SUMMARY, {"models": {}})
        _train_folds(loaded, data, out, matches, seeds, together, overwrite, progress)
        own = dict.fromkeys(names, seeds)
        summary = _summary(earlier | own if len(names) == 1 else own | earlier, task, data, out, matches)
        if is_main():
            write_json(out / SUMMARY, summary)
            (out / _UNFINISHED).unlink()
    return summary


def _train_folds(
    configs: list[Config],
    data: Dataset,
    out: Path,
    matches: list[str],
    seeds: int,
    together: bool | None,
    overwrite: bool,
    progress: bool,
) -> None:
    """Old runs are replaced once all the new ones are whole. After an interruption, finished folds are not repeated."""
    repeat = not (out / _UNFINISHED).is_file()
    groups = [
        [
            Training(
                config.updated({"split": split.model_dump(), "train.seed": config.train.seed + seed}),
                data,
                _fold_folder(out, config.name, test, seed),
                overwrite,
                repeat,
            )
            for seed in range(seeds)
            for test, split in zip(matches, folds(matches, config.split.validation != ()))
        ]
        for config in configs
    ]
    if is_main():
        write_text(out / _UNFINISHED, "")
    for trainings in groups:
        train_together(trainings, together, progress, lambda own: f"{own.config.name}, without {own.out.name}")
    for training in itertools.chain(*groups):
        training.replace_old_run()


def _summary(seeds: dict[str, int], task: str, data: Dataset, out: Path, matches: list[str]) -> dict[str, Any]:
    models: dict[str, Any] = {}
    resampled = {}
    for name in seeds:
        runs = {(test, seed): _fold_folder(out, name, test, seed) for seed in range(seeds[name]) for test in matches}
        outcomes = [_tested(folder, data, test) for (test, _), folder in runs.items()]
        whole = pooled(outcomes)
        models[name] = scores_of(whole, data.taxonomy) | {
            "folds": [
                {"match": test, "seed": seed} | _headline(own, data) for (test, seed), own in zip(runs, outcomes)
            ],
            "training_seconds": float(np.mean([_seconds(folder) for folder in runs.values()])),
        }
        if task == "shots":
            # Every seed scores the same chains, so they are resampled as one.
            chain = np.tile(pooled(outcomes[: len(matches)])["sequence"], seeds[name])
            resampled[name] = resampled_auroc(whole["truth"], whole["probability"], chain)
            models[name]["every_step"]["auroc_interval"] = interval(resampled[name])
            models[name]["auroc_difference_interval"] = interval(resampled[name] - next(iter(resampled.values())))
    labels = in_words("events" if task == "shots" else data.origins(matches))
    return {"task": task, "matches": matches, "labels": labels, "models": models}


def _seconds(folder: Path) -> float:
    """The time that a run's networks spent in the training loop."""
    path = folder / "metrics.jsonl"
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines()) if path.is_file() else ()
    return sum({(line["network"], line["member"]): line["seconds"] for line in lines}.values())
