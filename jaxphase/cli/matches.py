"""The commands that apply a model to matches: the files that they leave and the lines that they print."""

import concurrent.futures
import importlib
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxphase.errors import ConfigError, InputError
from jaxphase.ownership import locked, require_free, require_untouched

Say = Callable[[str], None]
"""Prints a line for the user."""


def _load_while_compiling(source: Any, provider: str | None, model: str | None) -> Any:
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
    say: Say,
    match: str,
    name: str,
    model: str | None,
    provider: str | None,
    overwrite: bool,
    kick_offs: list[str],
    labels: Path | None,
) -> None:
    from jaxphase.analysis.corrections import shipped_model_for
    from jaxphase.readers.finding import one_source

    starts, source = _kick_offs(kick_offs), one_source(match)
    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "sportscode.xml"])
        model = model or (shipped_model_for(labels) if labels else None)
        loaded = _load_while_compiling(source, provider, model)

        from jaxphase.analysis.annotation import NO_PHASES, annotate
        from jaxphase.tracking.possession import account

        annotation = annotate(loaded, model)
        annotation = annotation.corrected(labels, source.settings) if labels else annotation
        with concurrent.futures.ThreadPoolExecutor(1) as pool:  # each fills the time that the other spends in XLA
            phases = pool.submit(lambda: loaded.freeze_frames or annotation.phases)
            from jaxphase.report.save import save

            _ = annotation.shot_chances, phases.result()
        save(annotation, out, overwrite=overwrite, kick_offs=starts)
    lines = [*account(loaded), *source.account([*loaded.files, *([labels.name] if labels else [])], {})]
    say("\n  ".join([f"{loaded.id}: {' v '.join(loaded.teams)}", *lines]))
    run = annotation.reading("shots").run if loaded.freeze_frames else annotation.run
    say(f"The model '{run.name}' was trained on {run.labels}.")
    if run.features and run.features.causal:
        say("It looks no more than 1 s ahead, so it labels the short spells too.")
    if annotation.labels:
        own = annotation.labels.account(loaded, annotation.labelled.row)
        say(f"{annotation.segments.by_user.sum()} segments are yours, from {own}.")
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


def _require_none(failures: list[str]) -> None:
    if failures:
        raise InputError("\n".join(f"left out: {failure}" for failure in failures))


def styles(
    say: Say, matches: list[str], name: str, model: str, provider: str | None, overwrite: bool, teams: list[str]
) -> None:
    from jaxphase.analysis.season import styles
    from jaxphase.markdown import table
    from jaxphase.report.save import save

    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["phases.csv", "styles.csv", "matches.csv"])
        save(found := styles(matches, model, teams, provider), out, overwrite=overwrite)
    order, rows = found.taxonomy.in_order, []
    for team, profile in found.profiles.groupby("team"):
        own = found.matches[found.matches["team"] == team]
        shots = own[["shots_for", "shots_against"]].dropna()
        shares = map("{:.0%}".format, [own["possession"].mean(), *profile["share"].iloc[order]])
        rows.append([team, len(own), "{:.1f} : {:.1f}".format(*shots.mean()) if len(shots) else None, *shares])
    titles = [found.taxonomy.titles[phase] for phase in order]
    say(table(["Team", "Matches", "Shots a match", "Possession", *titles], rows))
    say(f"\nThe tables and the chart are in {name}.")
    _require_none(found.failures)


def players(say: Say, matches: list[str], name: str, model: str, provider: str | None, overwrite: bool) -> None:
    from jaxphase.analysis.season import players
    from jaxphase.markdown import table
    from jaxphase.report.save import save

    with locked(name) as out:
        require_free(out, overwrite)
        require_untouched(out, ["chances.csv", "players.csv"])
        save(found := players(matches, model, provider), out, overwrite=overwrite)
    rows = found.players.head(10)[["player", "team", "matches", "actions", "value"]].to_numpy().tolist()
    say(table(["Player", "Team", "Matches", "Actions", "Shots added"], rows))
    say(f"\nThe tables and the chart are in {name}.")
    _require_none(found.failures)


def similar(
    say: Say, matches: list[str], to: str, name: str, model: str, count: int, provider: str | None, overwrite: bool
) -> None:
    from jaxphase.analysis.similar import similar
    from jaxphase.markdown import table
    from jaxphase.report.similar_page import save_similar

    with locked(name) as out:
        require_free(out, overwrite)
        save_similar(found := similar(matches, to, model, count, provider), out, overwrite)
    say("Most like {team} at {minute} in match {match_id}, in {phase}:\n".format(**found.describe(found.query)))
    columns = {"match_id": "Match", "minute": "Minute", "team": "Team", "phase": "Phase", "similarity": "Similarity"}
    say(table(list(columns.values()), found.table[list(columns)].to_numpy().tolist()))
    say(f"\nThe table is in {out / 'similar.csv'}. Open {out / 'similar.html'}")
    _require_none(found.season.failures)


def clip(
    say: Say,
    match: str,
    at: str,
    out: str,
    model: str | None,
    labels: Path | None,
    provider: str | None,
    **options: Any,
) -> None:
    from jaxphase.analysis.annotation import annotate
    from jaxphase.report.moment import clip, require_clip

    require_clip(out, at, **options)
    clip(annotate(match, model, labels, provider), at, out, **options)
    say(f"The clip is {out}.")
