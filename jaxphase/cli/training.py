"""The commands that make data sets and runs: the files that they leave and the lines that they print."""

import json
import re
from pathlib import Path
from typing import Any

from jaxphase.cli.matches import Say
from jaxphase.errors import InputError
from jaxphase.outputs import staged_file, write_json
from jaxphase.ownership import require_untouched, results


def prepare(say: Say, sources: list[str], name: str, **options: Any) -> None:
    from jaxphase.datasets.origins import in_words
    from jaxphase.datasets.prepare import prepare

    data = prepare(sources, name, progress=True, **options)
    for id, entry in data.manifest["matches"].items():
        copy = [f"the same match as {data.original[id]}, which splits take instead"] * (data.original[id] != id)
        say("\n  ".join([f"{id}: {' v '.join(entry['teams'])}", *copy, *entry["account"]]))
    for line in data.manifest["account"]:
        say(line)
    say(
        f"{len(data.matches)} prepared in {name}: taxonomy '{data.taxonomy.name}', {in_words(data.manifest['labels'])}."
    )
    if data.failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in data.failures))


def train(say: Say, config: str, data: str, name: str, overrides: list[str], **options: Any) -> None:
    from jaxphase.systems.config_files import read_config
    from jaxphase.training.memory import require_room

    require_room(read_config(config).with_overrides(overrides))  # before the slow imports

    from jaxphase.backend.hosts import is_main
    from jaxphase.report.save import write_figure
    from jaxphase.report.score_figures import learning_curves
    from jaxphase.report.tables import fine_tuning_text
    from jaxphase.runs.folder import FINE_TUNING
    from jaxphase.training.train import held, train

    with held(name) as out:
        run = train(config, data, out, overrides, progress=True, **options)
        if not is_main():
            return
        if (out / "metrics.jsonl").is_file() and not (out / "curves.png").exists():
            with staged_file(out / "curves.png") as scratch:
                write_figure(learning_curves(out), scratch)
        for part, matches in run.config.split:
            say(f"{part}: {', '.join(matches) or 'none'}")
        if (out / FINE_TUNING).is_file():
            say(fine_tuning_text(json.loads((out / FINE_TUNING).read_bytes()), str(run.config.train.init)))
    say(f"The finished run is in {out}. It learned from {run.labels}.")


def _keep_results_of_format_1(out: Path) -> None:
    """Nothing tells whether those tables and figures were edited, so they move to a folder of their own."""
    summary, kept = out / "crossval.json", out / "results-of-0.1.0"
    if summary.is_file() and {"matches", "train"} & json.loads(summary.read_bytes()).keys() == {"matches"}:
        for path in sorted(out.iterdir()):
            is_result = re.fullmatch(r"results\.md|(folds|calibration|class-f1|iotd-.*|differences)\.png", path.name)
            if is_result and not (kept / path.name).exists():
                kept.mkdir(exist_ok=True)
                path.rename(kept / path.name)


def crossval(say: Say, configs: list[str], data: str, name: str, overrides: list[str], **options: Any) -> None:
    from jaxphase.systems.config_files import read_config

    for config in configs:
        read_config(config)  # before the slow imports

    from jaxphase.backend.hosts import from_main, is_main
    from jaxphase.report.save import save_crossval
    from jaxphase.report.tables import crossval_text
    from jaxphase.training.crossval import crossval
    from jaxphase.training.train import held

    with held(name) as out:
        from_main(lambda: _keep_results_of_format_1(out))
        from_main(lambda: require_untouched(out, ["results.md", "results.csv"]))
        summary = crossval(configs, data, out, overrides, progress=True, **options)
        if is_main():
            save_crossval(summary, out)
    if is_main():
        say(f"{crossval_text(summary)}\n\nTables, figures and runs are in {out}.")


def demo(say: Say, name: str, overwrite: bool) -> None:
    """The whole way on the sample match, with labels from the paper's rules."""
    with results(name, "demo", overwrite) as folder:
        require_untouched(folder.parent, ["phases.csv", "sportscode.xml", "demo-run"])

        import jaxphase
        from jaxphase.report.save import write_annotation
        from jaxphase.report.tables import evaluation_text

        say("Reading Bayern v Dortmund, 2019, from SkillCorner's open data ...")
        match = jaxphase.load_match("sample")
        halves = [match.select(match.period == period, f"{match.id}-half-{period}") for period in (1, 2)]
        data = jaxphase.prepare(halves, folder / "demo-data", labels="rules")
        say("Training on the first half ...")
        train(lambda _: None, "demo", str(data.folder), str(folder / "demo-run"), [f"split.test=[{halves[1].id}]"])
        scores = jaxphase.evaluate(folder / "demo-run", data)
        write_json(folder / "scores.json", scores)
        say(f"\n{evaluation_text(scores)}\n\nThis is agreement with rules, not accuracy on the paper's task.")
        say("Rule labels flicker, and decoding does not, so it lowers these scores.")
        write_annotation(jaxphase.annotate(match, folder / "demo-run"), folder)
    out = folder.parent
    say(f"\nThe results are in {name}: phases.csv, frames.parquet, timeline.png. Open {out / 'report.html'}")
