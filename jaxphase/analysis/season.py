"""`styles` and `players`: what many matches add up to."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.analysis.annotation import DEFAULT_MODEL, Annotation, annotate
from jaxphase.analysis.chances import player_totals, player_values
from jaxphase.analysis.profiles import match_profiles
from jaxphase.errors import ConfigError, InputError
from jaxphase.readers.load import each_match
from jaxphase.runs.run import Run
from jaxphase.taxonomy import Taxonomy, slug
from jaxphase.tracking.match import SHOT


@dataclasses.dataclass(frozen=True, repr=False)
class Styles:
    matches: pd.DataFrame
    """A row for each team and match."""
    profiles: pd.DataFrame
    """A row for each team and phase, over all its matches."""
    phases: pd.DataFrame
    shots: pd.DataFrame
    """Of both teams in each match."""
    taxonomy: Taxonomy
    failures: list[str]
    """Why matches were left out."""


@dataclasses.dataclass(frozen=True, repr=False)
class PlayerValues:
    players: pd.DataFrame
    chances: pd.DataFrame
    failures: list[str]


def _annotations(matches: Any, run: Run, provider: str | None, failures: list[str]) -> Iterator[Annotation]:
    for match in each_match(matches, provider, failures):
        try:
            yield annotate(match, run)
        except InputError as error:
            failures.append(str(error))


def _require_any(results: list[Any], failures: list[str]) -> None:
    if not results:
        raise InputError("\n".join(f"left out: {failure}" for failure in failures) or "no match was given")


def _match_rows(annotation: Annotation) -> Iterator[dict[str, Any]]:
    match, names = annotation.match, annotation.taxonomy.names
    seconds = annotation.profiles.pivot(index="team", columns="phase", values="seconds")
    seconds = seconds.reindex(index=match.teams, columns=names, fill_value=0).to_numpy(float)
    shots = np.bincount(match.events.team[match.events.kind == SHOT], minlength=2) if len(match.events.row) else None
    for side, own in enumerate(seconds):
        row: dict[str, Any] = {"match_id": match.id, "team": match.teams[side], "opponent": match.teams[1 - side]}
        row |= {"possession": own.sum() / (seconds.sum() or np.nan), "minutes": own.sum() / 60}
        for word, counts in (("goals", match.score), ("shots", shots)):
            counts = (pd.NA, pd.NA) if counts is None else counts
            row |= {f"{word}_for": counts[side], f"{word}_against": counts[1 - side]}
        yield row | {f"share_{slug(name)}": share for name, share in zip(names, own / (own.sum() or np.nan))}


def _named(wanted: str, teams: Sequence[str]) -> str:
    """The team that has this name, or is alone in having it in its name."""
    exact = [own for own in teams if slug(own) == slug(wanted)]
    partial = [own for own in teams if slug(wanted) in slug(own)]
    if len(found := exact or partial) != 1:
        raise ConfigError(f"the team '{wanted}' is not one of: {', '.join(sorted(found or teams))}")
    return found[0]


def styles(
    matches: Any, model: str | Path | Run = DEFAULT_MODEL, team: str | Sequence[str] = (), provider: str | None = None
) -> Styles:
    """Each team's playing style, by match and in all.

    Args:
        matches: A folder of matches, or a list of anything that `load_match` takes.
        team: One or several, by name or a part of it, to keep only their rows and their matches.
    """
    rows, phases, shots, failures = list[dict[str, Any]](), [], [], list[str]()
    wanted = [team] if isinstance(team, str) else list(team)
    teams: set[str] = set()
    for annotation in _annotations(matches, Run.open(model), provider, failures):
        teams |= set(annotation.match.teams)
        if not wanted or any(slug(name) in slug(own) for name in wanted for own in annotation.match.teams):
            try:
                taxonomy = annotation.taxonomy
            except InputError as error:
                failures.append(str(error))
                continue
            rows += _match_rows(annotation)
            phases.append(annotation.phases.join(annotation.shapes))
            shots.append(annotation.shots)
    chosen = [_named(name, list(teams)) for name in wanted if teams] or teams
    _require_any(rows, failures)
    table = pd.DataFrame(rows).round(4)
    table = table[table["team"].isin(chosen)].astype(dict.fromkeys(table.filter(regex="_(for|against)$"), "Int64"))
    segments, taken = (
        pd.concat(own).loc[lambda joined: joined["match_id"].isin(table["match_id"])].reset_index(drop=True)
        for own in (phases, shots)
    )
    profiles = match_profiles(segments, taken, taxonomy).loc[lambda own: own["team"].isin(chosen)]
    table = table.sort_values(["team", "match_id"], ignore_index=True)
    segments = segments.loc[:, :"source"]
    return Styles(table, profiles.reset_index(drop=True), segments, taken, taxonomy, failures)


def players(matches: Any, model: str | Path | Run = "shot", provider: str | None = None) -> PlayerValues:
    """What each player's actions added to the chance of a shot, over a folder or a list of matches."""
    if not (run := Run.open(model)).task.needs_events:
        raise ConfigError(f"'{run.name}' gives phases; players are valued by a shot model, such as 'shot'")
    chances, totals, failures = [], [], list[str]()
    for annotation in _annotations(matches, run, provider, failures):
        chances.append(annotation.chances)
        totals.append(player_totals(annotation.match, annotation.shot_chances))
    _require_any(chances, failures)
    return PlayerValues(player_values(totals), pd.concat(chances, ignore_index=True), failures)
