"""What each command does beyond one call of the library: the files that it leaves and the lines that it prints."""

import concurrent.futures
import importlib
import json
import multiprocessing
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxphase.errors import ConfigError, InputError
from jaxphase.outputs import staged_file, write_json
from jaxphase.ownership import WRITTEN, adopt, locked, require_free, require_untouched, results

Say = Callable[[str], None]
_SLOW_IMPORTS = ("pandas", "matplotlib.figure", "jax", "flax.nnx", "jaxphase.report.save")


def prepare(say: Say, sources: list[str], out: Path, **options: Any) -> None:
    from jaxphase.datasets.origins import in_words
    from jaxphase.datasets.prepare import prepare

    data = prepare(sources, out, **options)
    for id, entry in data.manifest["matches"].items():
        copy = [f"the same match as {data.original[id]}, which splits take instead"] * (data.original[id] != id)
        say("\n  ".join([f"{id}: {' v '.join(entry['teams'])}", *copy, *entry["account"]]))
    for line in data.manifest["account"]:
        say(line)
    say(f"{len(data.matches)} prepared in {out}: taxonomy '{data.taxonomy.name}', {in_words(data.manifest['labels'])}.")
    if data.failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in data.failures))


def train(say: Say, config: str, data: Path, out: Path, overrides: list[str], **options: Any) -> None:
    from jaxphase.training.config import load_config
    from jaxphase.training.memory import require_room

    loaded = load_config(config, overrides)
    require_room(loaded.train)

    from jaxphase.report.save import write_figure
    from jaxphase.report.score_figures import learning_curves
    from jaxphase.report.tables import fine_tuning_text
    from jaxphase.training.devices import is_main
    from jaxphase.training.train import FINE_TUNING, held, train

    with held(out) as out:
        run = train(loaded, data, out, progress=True, **options)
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


def _adopt_unrecorded_results(out: Path) -> None:
    """Format 1 kept no record of a cross-validation's files. They are untouched if the table is the summary's."""
    from jaxphase.report.tables import crossval_text

    if (out / "results.md").is_file() and (out / "crossval.json").is_file() and not (out / WRITTEN).exists():
        texts = (
            (out / "results.md").read_text(encoding="utf-8"),
            crossval_text(json.loads((out / "crossval.json").read_bytes())),
        )
        found, expected = ([re.findall(r"\d+", line) for line in text.strip().splitlines()] for text in texts)
        if found == expected:
            drawn = [
                path.name
                for path in out.glob("*.png")
                if re.match("folds|calibration|class-f1|iotd-|differences", path.name)
            ]
            adopt(out, ["results.md", *drawn], "crossval")


def crossval(say: Say, configs: list[str], data: Path, out: Path, overrides: list[str], **options: Any) -> None:
    from jaxphase.training.config import load_config
    from jaxphase.training.memory import require_room

    loaded = [load_config(config, overrides) for config in configs]
    for config in loaded:
        require_room(config.train)

    from jaxphase.report import score_figures as figures
    from jaxphase.report.save import write_figure
    from jaxphase.report.tables import crossval_text
    from jaxphase.training.crossval import crossval, folder_name
    from jaxphase.training.devices import is_main
    from jaxphase.training.train import held

    with held(out) as out:
        if is_main():
            _adopt_unrecorded_results(out)
            require_untouched(out, ["results.md"])
        summary = crossval(loaded, data, out, progress=True, **options)
        if not is_main():
            return
        models, drawn = summary["models"], {"folds": figures.fold_spread(summary)}
        if summary["task"] == "shots":
            drawn["calibration"] = figures.calibration(models)
        else:
            drawn["class-f1"] = figures.class_f1(summary)
            drawn |= {f"iotd-{folder_name(name)}": figures.iotd_matrices(scores) for name, scores in models.items()}
            drawn |= {"differences": figures.iotd_differences(summary)} if len(models) > 1 else {}
        with results(out, "crossval", overwrite=True) as folder:
            for name, figure in drawn.items():
                write_figure(figure, folder / f"{name}.png")
            (folder / "results.md").write_text(crossval_text(summary) + "\n", encoding="utf-8")
    say(f"{crossval_text(summary)}\n\nTables, figures and runs are in {out}.")


def _load_while_compiling(source: Any, provider: str | None, model: str) -> Any:
    """Parsing takes one core for seconds. The other imports JAX and compiles the model on a simulated match."""
    from jaxphase.readers.load import cache_entry, load_source

    if cache_entry(source, provider).exists() or "jax" in sys.modules:
        return load_source(source, provider)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        parsed = pool.submit(load_source, source, provider)
        for module in _SLOW_IMPORTS:
            importlib.import_module(module)
            if parsed.done():  # a short match, or a refusal
                return parsed.result()

        from jaxphase.analysis.annotation import annotate
        from jaxphase.tracking.synthetic import synthetic_match

        rehearsal = annotate(synthetic_match(minutes=1), model)
        _ = rehearsal.steps, any("event" in kind for kind in source.files) and rehearsal.chances
        return parsed.result()


def _kick_offs(texts: list[str]) -> dict[int, float]:
    from jaxphase.readers.sheets import Row

    try:
        return {period: Row("", 0, {"time": text}).seconds("time") or 0.0 for period, text in enumerate(texts, 1)}
    except InputError:
        raise ConfigError(f"--kick-off takes seconds, mm:ss or hh:mm:ss, not {', '.join(texts)}") from None


def annotate(
    say: Say, match: str, out: Path, model: str, provider: str | None, overwrite: bool, kick_offs: list[str]
) -> None:
    from jaxphase.readers.finding import one_source

    starts, source = _kick_offs(kick_offs), one_source(match)
    with locked(out) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "sportscode.xml"])
        loaded = _load_while_compiling(source, provider, model)

        from jaxphase.analysis.annotation import annotate
        from jaxphase.report.save import save
        from jaxphase.tracking.possession import account

        annotation = annotate(loaded, model)
        save(annotation, out, overwrite=overwrite, kick_offs=starts)
    lines = [*account(loaded), *source.account(list(loaded.files), {})]
    say("\n  ".join([f"{loaded.id}: {' v '.join(loaded.teams)}", *lines]))
    say(f"The model '{annotation.run.name}' was trained on {annotation.run.labels}.")
    say(f"{len(annotation.phases)} phases are in {out / 'phases.csv'}. Open {out / 'report.html'}")


def explain(say: Say, match: str, out: Path, model: str, provider: str | None, overwrite: bool) -> None:
    from jaxphase.readers.finding import one_source

    source = one_source(match)
    with locked(out) as out:
        require_free(out, overwrite)
        loaded = _load_while_compiling(source, provider, model)

        from jaxphase.analysis.explanation import explain
        from jaxphase.report.save import save

        save(explain(loaded, model), out, overwrite=overwrite)
    say(f"In {out}: {', '.join(sorted(path.name for path in out.glob('[!.]*')))}")


def styles(say: Say, matches: list[str], out: Path, model: str, provider: str | None, overwrite: bool) -> None:
    import pandas as pd

    from jaxphase.analysis.annotation import annotate
    from jaxphase.readers.finding import Found, find_sources
    from jaxphase.readers.load import load_match
    from jaxphase.report.save import save_styles
    from jaxphase.report.tables import table
    from jaxphase.tracking.match import same_match
    from jaxphase.training.run import Run

    found = Found()
    for match in matches:
        found.add(find_sources(match))
    with locked(out) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "styles.csv"])
        run, phases, signatures = Run.open(model), [], dict[str, str]()
        for source in found.sources:
            try:
                loaded = load_match(source, provider)
                for id, signature in signatures.items():
                    if id == loaded.id or same_match(signature, loaded.signature):
                        raise InputError(f"{source.place}: match {id} is there twice; the first is kept")
                annotation = annotate(loaded, run)
                phases.append(annotation.phases)
                signatures[loaded.id] = loaded.signature
            except InputError as error:
                found.failures.append(str(error))
        if phases:
            taxonomy = annotation.taxonomy
            profiles = save_styles(pd.concat(phases, ignore_index=True), taxonomy, out)
            rows = [
                [team, own["matches"].iloc[0], *own["share"].map("{:.0%}".format)]
                for team, own in profiles.groupby("team")
            ]
            say(f"{table(['Team', 'Matches', *taxonomy.names], rows)}\n\nThe table and chart are in {out}.")
    if found.failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in found.failures))


def demo(say: Say, out: Path, overwrite: bool) -> None:
    """The whole way on the sample match, with labels from the paper's rules."""
    with results(out, "demo", overwrite) as folder:
        require_untouched(folder.parent, ["phases.csv", "sportscode.xml", "demo-run"])

        import jaxphase
        from jaxphase.report.save import write_annotation
        from jaxphase.report.tables import evaluation_text

        say("Reading Bayern v Dortmund, 2019, from SkillCorner's open data ...")
        match = jaxphase.load_match("sample")
        halves = [match.select(match.period == period, f"{match.id}-half-{period}") for period in (1, 2)]
        data = jaxphase.prepare(halves, folder / "demo-data", labels="rules")
        say("Training on the first half ...")
        train(lambda _: None, "demo", data.folder, folder / "demo-run", [f"split.test=[{halves[1].id}]"])
        scores = jaxphase.evaluate(folder / "demo-run", data)
        write_json(folder / "scores.json", scores)
        say(f"\n{evaluation_text(scores)}\n\nThis is agreement with rules, not accuracy on the paper's task.")
        say("Rule labels flicker, and decoding does not, so it lowers these scores.")
        write_annotation(jaxphase.annotate(match, folder / "demo-run"), folder)
    say(f"\nThe results are in {out}: phases.csv, frames.parquet, timeline.png. Open {out / 'report.html'}")
