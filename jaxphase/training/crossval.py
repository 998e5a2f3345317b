"""`crossval`: leave one match out, for several configs on the same folds."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase.datasets.labelling import ORIGINS
from jaxphase.datasets.store import Dataset, read_arrays
from jaxphase.errors import ConfigError
from jaxphase.metrics.phases import label_scores
from jaxphase.metrics.ranking import auroc, interval, resampled_auroc
from jaxphase.outputs import require_free, staged_file, write_json
from jaxphase.training.config import Config, Split, load_config
from jaxphase.training.devices import is_main
from jaxphase.training.evaluate import Outcome, outcome, pooled, scores_of
from jaxphase.training.run import SYSTEMS, WEIGHTS, Run
from jaxphase.training.splits import validation_count
from jaxphase.training.train import Training, train_together

SUMMARY = "crossval.json"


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


def _tested(training: Training, data: Dataset) -> Outcome:
    """A fold's predictions on its test match, kept beside its run."""
    test = list(training.config.split.test or ())
    path = training.out / f"test-{data.manifest['matches'][test[0]]['digest']}.npz"
    if path.is_file() and path.stat().st_mtime_ns >= (training.out / WEIGHTS).stat().st_mtime_ns:
        return read_arrays(path)
    result = outcome(Run.open(training.out), data, test)
    if is_main():
        with staged_file(path) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **result)
    return result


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
    data, out = Dataset.open(data), Path(out)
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
    shots = kinds.pop()
    data.require(loaded[0].split.test or ())
    matches = [id for id in data.usable(SYSTEMS[loaded[0].model].feature_set) if id not in (loaded[0].split.test or ())]
    if len(matches) < 2:
        raise ConfigError(f"{data.folder}: leaving one match out needs at least two with labels")
    require_free(out, overwrite or (out / SUMMARY).is_file())

    plan = {
        config.name: [
            (config.updated({"split": split.model_dump(), "train.seed": config.train.seed + seed}), seed, str(test))
            for seed in range(seeds)
            for test, split in zip(matches, folds(matches, config.split.validation != ()))
        ]
        for config in loaded
    }
    if is_main() and not (out / SUMMARY).is_file():
        write_json(out / SUMMARY, {"models": {}})

    models: dict[str, Any] = {}
    resampled = {}
    for name, runs in plan.items():
        home = out / "runs" / folder_name(name)
        trainings = [
            Training(config, data, home / f"{folder_name(test)}-seed{seed}", overwrite) for config, seed, test in runs
        ]
        train_together(trainings, together, progress, lambda own: f"{own.config.name}, without {own.out.name}")
        outcomes = [_tested(training, data) for training in trainings]
        whole = pooled(outcomes)
        models[name] = scores_of(whole, data.taxonomy) | {
            "folds": [
                {"match": test, "seed": seed} | _headline(own, data) for (_, seed, test), own in zip(runs, outcomes)
            ],
            "training_seconds": float(np.mean([_seconds(training.out) for training in trainings])),
        }
        if shots:
            # Every seed scores the same chains, so they are resampled as one.
            chain = np.tile(pooled(outcomes[: len(matches)])["sequence"], seeds)
            resampled[name] = resampled_auroc(whole["truth"], whole["probability"], chain)
            models[name]["every_step"]["auroc_interval"] = interval(resampled[name])
            models[name]["auroc_difference_interval"] = interval(resampled[name] - resampled[names[0]])

    summary = {
        "task": "shots" if shots else "phases",
        "matches": matches,
        "labels": ORIGINS["events" if shots else data.manifest["labels"]],
        "models": models,
    }
    if is_main():
        write_json(out / SUMMARY, summary)
    return summary


def _seconds(folder: Path) -> float:
    """The time that a run's networks spent in the training loop."""
    path = folder / "metrics.jsonl"
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines()) if path.is_file() else ()
    return sum({(line["network"], line["member"]): line["seconds"] for line in lines}.values())
