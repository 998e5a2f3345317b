"""What each command does beyond one call of the library: the files that it leaves and the lines that it prints."""

import concurrent.futures
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxphase.errors import InputError
from jaxphase.outputs import require_free, staged_folder, write_json, write_text

Say = Callable[[str], None]


def prepare(say: Say, sources: list[str], out: Path, **options: Any) -> None:
    from jaxphase.datasets.labelling import ORIGINS
    from jaxphase.datasets.prepare import prepare

    data = prepare(sources, out, **options)
    for id, entry in data.manifest["matches"].items():
        say("\n  ".join([f"{id}: {' v '.join(entry['teams'])}", *entry["account"]]))
    say(f"{len(data.matches)} prepared in {out}: taxonomy '{data.taxonomy.name}', {ORIGINS[data.manifest['labels']]}.")
    if data.failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in data.failures))


def train(say: Say, config: str, data: Path, out: Path, overrides: list[str], **options: Any) -> None:
    from jaxphase.report.save import write_figure
    from jaxphase.report.score_figures import learning_curves
    from jaxphase.training.devices import is_main
    from jaxphase.training.train import train

    run = train(config, data, out, overrides, progress=True, **options)
    if is_main():
        if (out / "metrics.jsonl").is_file():
            write_figure(learning_curves(out), out / "curves.png")
        for part, matches in run.config.split:
            say(f"{part}: {', '.join(matches) or 'none'}")
        say(f"The finished run is in {out}. It learned from {run.labels}.")


def crossval(say: Say, configs: list[str], data: Path, out: Path, overrides: list[str], **options: Any) -> None:
    from jaxphase.report import score_figures as figures
    from jaxphase.report.save import write_figure
    from jaxphase.report.tables import crossval_text
    from jaxphase.training.crossval import crossval, folder_name
    from jaxphase.training.devices import is_main

    summary = crossval(configs, data, out, overrides, progress=True, **options)
    if not is_main():
        return
    models, drawn = summary["models"], {"folds": figures.fold_spread(summary)}
    if summary["task"] == "shots":
        drawn["calibration"] = figures.calibration(models)
    else:
        drawn["class-f1"] = figures.class_f1(summary)
        drawn |= {f"iotd-{folder_name(name)}": figures.iotd_matrices(scores) for name, scores in models.items()}
        drawn |= {"differences": figures.iotd_differences(summary)} if len(models) > 1 else {}
    for name, figure in drawn.items():
        write_figure(figure, out / f"{name}.png")
    write_text(out / "results.md", crossval_text(summary) + "\n")
    say(f"{crossval_text(summary)}\n\nTables, figures and runs are in {out}.")


def _load_while_compiling(match: str, provider: str | None, model: str) -> Any:
    """Parsing takes one core for seconds. The other imports JAX and compiles the model on a simulated match."""
    from jaxphase.readers.load import cache_entry, load_source, one_source

    source = one_source(match)
    if cache_entry(source, provider).exists() or "jax" in sys.modules:
        return load_source(source, provider)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        parsed = pool.submit(load_source, source, provider)
        import jaxphase.report.save  # noqa: F401
        from jaxphase.analysis.annotation import annotate
        from jaxphase.tracking.synthetic import synthetic_match

        rehearsal = annotate(synthetic_match(minutes=1), model)
        _ = rehearsal.steps, any("event" in kind for kind in source.files) and rehearsal.chances
        return parsed.result()


def annotate(
    say: Say, match: str, out: Path, model: str, provider: str | None, overwrite: bool, kick_offs: list[float]
) -> None:
    require_free(out, overwrite)
    loaded = _load_while_compiling(match, provider, model)

    from jaxphase.analysis.annotation import annotate
    from jaxphase.report.save import save
    from jaxphase.tracking.possession import account

    annotation = annotate(loaded, model)
    save(annotation, out, overwrite=overwrite, kick_offs=dict(enumerate(kick_offs, 1)))
    say("\n  ".join([f"{loaded.id}: {' v '.join(loaded.teams)}", *account(loaded)]))
    say(f"The model '{annotation.run.name}' stands on {annotation.run.labels}.")
    say(f"{len(annotation.phases)} phases are in {out / 'phases.csv'}. Open {out / 'report.html'}")


def explain(say: Say, match: str, out: Path, model: str, provider: str | None, overwrite: bool) -> None:
    require_free(out, overwrite)
    loaded = _load_while_compiling(match, provider, model)

    from jaxphase.analysis.explanation import explain
    from jaxphase.report.save import save

    save(explain(loaded, model), out, overwrite=overwrite)
    say(f"In {out}: {', '.join(sorted(path.name for path in out.iterdir()))}")


def styles(say: Say, matches: list[str], out: Path, model: str, provider: str | None, overwrite: bool) -> None:
    import pandas as pd

    from jaxphase.analysis.annotation import annotate
    from jaxphase.readers.load import load_match
    from jaxphase.readers.source import find_sources
    from jaxphase.report.save import save_styles
    from jaxphase.report.tables import table
    from jaxphase.training.run import Run

    require_free(out, overwrite)
    run, phases, failures = Run.open(model), {}, []
    for source in [source for match in matches for source in find_sources(match)]:
        try:
            annotation = annotate(load_match(source, provider), run)
            phases[annotation.match.id] = annotation.phases
        except InputError as error:
            failures.append(f"left out: {error}")
    if phases:
        profiles = save_styles(pd.concat(phases.values(), ignore_index=True), annotation.taxonomy, out)
        rows = [
            [team, own["matches"].iloc[0], *own["share"].map("{:.0%}".format)] for team, own in profiles.groupby("team")
        ]
        say(f"{table(['Team', 'Matches', *annotation.taxonomy.names], rows)}\n\nThe table and chart are in {out}.")
    if failures:
        raise InputError("\n".join(failures))


def demo(say: Say, out: Path, overwrite: bool) -> None:
    """The whole way on the sample match, with labels from the paper's rules."""
    require_free(out, overwrite)

    import jaxphase
    from jaxphase.report.tables import evaluation_text

    say("Reading Bayern v Dortmund, 2019, from SkillCorner's open data ...")
    match = jaxphase.load_match("sample")
    halves = [match.select(match.period == period, f"{match.id}-half-{period}") for period in (1, 2)]
    with staged_folder(out) as folder:
        data = jaxphase.prepare(halves, folder / "demo-data", labels="rules")
        say("Training on the first half ...")
        train(lambda _: None, "demo", data.folder, folder / "demo-run", [f"split.test=[{halves[1].id}]"])
        scores = jaxphase.evaluate(folder / "demo-run", data)
        write_json(folder / "scores.json", scores)
        say(f"\n{evaluation_text(scores)}\n\nThis is agreement with rules, not accuracy on the paper's task.")
        say("Rule labels flicker, and decoding does not, so it lowers these scores.")
        jaxphase.save(jaxphase.annotate(match, folder / "demo-run"), folder, overwrite=True)
    say(f"\nThe results are in {out}: phases.csv, frames.parquet, timeline.png. Open {out / 'report.html'}")
