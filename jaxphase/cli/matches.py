"""The commands that apply a model to matches: the files that they leave and the lines that they print."""

import concurrent.futures
import importlib
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from typing import Any

from jaxphase.errors import ConfigError, InputError
from jaxphase.ownership import locked, require_free, require_untouched

Say = Callable[[str], None]
"""Prints a line for the user."""


def _load_while_compiling(source: Any, provider: str | None, model: str) -> Any:
    """Another process reads the match, while this one imports JAX and compiles the model on a simulated match."""
    from jaxphase.readers.load import cache_entry, load_source

    if cache_entry(source, provider).exists() or "jax" in sys.modules:
        return load_source(source, provider)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        parsed = pool.submit(load_source, source, provider)
        for module in ("jax", "flax.nnx", "pandas", "jaxphase.analysis.annotation", "jaxphase.report.save"):
            importlib.import_module(module)
            if parsed.done():
                return parsed.result()

        from jaxphase.analysis.annotation import annotate
        from jaxphase.tracking.synthetic import synthetic_match

        rehearsal = annotate(synthetic_match(minutes=1), model)
        _ = rehearsal.steps, any("event" in kind for kind in source.files) and rehearsal.shot_chances
        return parsed.result()


def _kick_offs(texts: list[str]) -> dict[int, float]:
    from jaxphase.readers.sheets import Row

    try:
        return {period: Row("", 0, {"time": text}).seconds("time") or 0.0 for period, text in enumerate(texts, 1)}
    except InputError:
        raise ConfigError(f"--kick-off takes seconds, mm:ss or hh:mm:ss, not {', '.join(texts)}") from None


def annotate(
    say: Say, match: str, name: str, model: str, provider: str | None, overwrite: bool, kick_offs: list[str]
) -> None:
    from jaxphase.readers.finding import one_source

    starts, source = _kick_offs(kick_offs), one_source(match)
    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "sportscode.xml"])
        loaded = _load_while_compiling(source, provider, model)

        from jaxphase.analysis.annotation import NO_PHASES, annotate
        from jaxphase.tracking.possession import account

        annotation = annotate(loaded, model)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:  # each fills the time that the other spends in XLA
            phases = pool.submit(lambda: loaded.freeze_frames or annotation.phases)
            from jaxphase.report.save import save

            _ = annotation.shot_chances, phases.result()
        save(annotation, out, overwrite=overwrite, kick_offs=starts)
    lines = [*account(loaded), *source.account(list(loaded.files), {})]
    say("\n  ".join([f"{loaded.id}: {' v '.join(loaded.teams)}", *lines]))
    run = annotation.reading("shots").run if loaded.freeze_frames else annotation.run
    say(f"The model '{run.name}' was trained on {run.labels}.")
    if len(loaded.events.row):
        say(f"{len(annotation.chances):,} actions' shot probabilities and values are in {out / 'chances.csv'}.")
    if loaded.freeze_frames:
        say(f"The match {NO_PHASES}.")
    else:
        say(f"{len(annotation.phases)} phases are in {out / 'phases.csv'}. Open {out / 'report.html'}")


def explain(say: Say, match: str, name: str, model: str, provider: str | None, overwrite: bool) -> None:
    from jaxphase.readers.finding import one_source

    source = one_source(match)
    with locked(name) as out:
        require_free(out, overwrite)
        loaded = _load_while_compiling(source, provider, model)

        from jaxphase.analysis.explain import explain
        from jaxphase.report.save import save

        save(explain(loaded, model), out, overwrite=overwrite)
        files = sorted(path.name for path in out.glob("[!.]*"))
    say(f"In {out}: {', '.join(files)}")


def _each_match(matches: list[str], model: str, provider: str | None, failures: list[str]) -> Iterator[Any]:
    """The annotation of each match under these folders, once each. Those that cannot be read go to `failures`."""
    from jaxphase.analysis.annotation import annotate
    from jaxphase.readers.finding import Found, find_sources
    from jaxphase.readers.load import load_match
    from jaxphase.runs.run import Run
    from jaxphase.tracking.match import same_match

    found, run, signatures = Found(failures=failures), Run.open(model), dict[str, str]()
    for match in matches:
        found.add(find_sources(match))
    for source in found.sources:
        try:
            loaded = load_match(source, provider)
            signature = loaded.signature
            for id, earlier in signatures.items():
                if id == loaded.id or same_match(earlier, signature):
                    raise InputError(f"{source.place}: match {id} is there twice; the first is kept")
            annotation = annotate(loaded, run)
            annotation.reading(run.task.name)
        except InputError as error:
            failures.append(str(error))
        else:
            signatures[loaded.id] = signature
            yield annotation


def _require_none(failures: list[str]) -> None:
    if failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in failures))


def styles(say: Say, matches: list[str], name: str, model: str, provider: str | None, overwrite: bool) -> None:
    import pandas as pd

    from jaxphase.markdown import table
    from jaxphase.report.save import save_styles

    phases, failures = [], list[str]()
    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "styles.csv"])
        for annotation in _each_match(matches, model, provider, failures):
            phases.append(annotation.phases)
        if phases:
            taxonomy = annotation.taxonomy
            profiles = save_styles(pd.concat(phases, ignore_index=True), taxonomy, out)
            rows = [
                [team, own["matches"].iloc[0], *own["share"].map("{:.0%}".format)]
                for team, own in profiles.groupby("team")
            ]
            say(f"{table(['Team', 'Matches', *taxonomy.names], rows)}\n\nThe table and chart are in {out}.")
    _require_none(failures)


def players(say: Say, matches: list[str], name: str, model: str, provider: str | None, overwrite: bool) -> None:
    import pandas as pd

    from jaxphase.analysis.chances import player_totals, player_values
    from jaxphase.markdown import table
    from jaxphase.report.save import save_players
    from jaxphase.runs.run import Run

    if not Run.open(model).task.needs_events:
        raise ConfigError(f"'{model}' gives phases; players are valued by a shot model, such as 'shot'")
    chances, totals, failures = [], [], list[str]()
    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["chances.csv", "players.csv"])
        for annotation in _each_match(matches, model, provider, failures):
            chances.append(annotation.chances)
            totals.append(player_totals(annotation.match, annotation.shot_chances))
        if chances:
            save_players(pd.concat(chances, ignore_index=True), values := player_values(totals), out)
            rows = values.head(10)[["player", "team", "matches", "actions", "value"]].to_numpy().tolist()
            say(table(["Player", "Team", "Matches", "Actions", "Shots added"], rows))
            say(f"\nThe tables and the chart are in {out}.")
    _require_none(failures)
