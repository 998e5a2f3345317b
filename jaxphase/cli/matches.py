"""The commands that apply a model to matches: the files that they leave and the lines that they print."""

import concurrent.futures
import importlib
import multiprocessing
import sys
from collections.abc import Callable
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
        _ = rehearsal.steps, any("event" in kind for kind in source.files) and rehearsal.chances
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

        from jaxphase.analysis.annotation import annotate
        from jaxphase.tracking.possession import account

        annotation = annotate(loaded, model)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:  # each fills the time that the other spends in XLA
            phases = pool.submit(lambda: annotation.phases)
            from jaxphase.report.save import save

            _ = annotation.chances, phases.result()
        save(annotation, out, overwrite=overwrite, kick_offs=starts)
    lines = [*account(loaded), *source.account(list(loaded.files), {})]
    say("\n  ".join([f"{loaded.id}: {' v '.join(loaded.teams)}", *lines]))
    say(f"The model '{annotation.run.name}' was trained on {annotation.run.labels}.")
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


def styles(say: Say, matches: list[str], name: str, model: str, provider: str | None, overwrite: bool) -> None:
    import pandas as pd

    from jaxphase.analysis.annotation import annotate
    from jaxphase.markdown import table
    from jaxphase.readers.finding import Found, find_sources
    from jaxphase.readers.load import load_match
    from jaxphase.report.save import save_styles
    from jaxphase.runs.run import Run
    from jaxphase.tracking.match import same_match

    found = Found()
    for match in matches:
        found.add(find_sources(match))
    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "styles.csv"])
        run, phases, signatures = Run.open(model), [], dict[str, str]()
        for source in found.sources:
            try:
                loaded = load_match(source, provider)
                signature = loaded.signature
                for id, earlier in signatures.items():
                    if id == loaded.id or same_match(earlier, signature):
                        raise InputError(f"{source.place}: match {id} is there twice; the first is kept")
                annotation = annotate(loaded, run)
                phases.append(annotation.phases)
                signatures[loaded.id] = signature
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
