"""The few sentences that open a report. Each states counts from its tables, and leads to their clips."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.shots import first_phases

_FEWEST_SEGMENTS, _NOTABLE_METRES = 10, 2.0


class Finding(NamedTuple):
    text: str
    link: str
    action: str


def link(**filters: object) -> str:
    """The address of the clips that pass some filters."""
    return "#" + urlencode(filters)


def duration(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def number_of(count: int, thing: str) -> str:
    return f"{count or 'no'} {thing}{'s' * (count != 1)}"


def _on_shots(annotation: Annotation, titles: dict[str, str]) -> Iterator[Finding]:
    shots, teams = annotation.shots, annotation.match.teams
    counts = [int((shots["team"] == team).sum()) for team in teams]
    more = int(counts[1] > counts[0])
    text = f"{teams[more]} took {number_of(counts[more], 'shot')}, and {teams[1 - more]} {counts[1 - more] or 'none'}."
    yield Finding(text, link(kind="shots"), "Watch the shots")
    for side, team in enumerate(teams):
        began = first_phases(shots[shots["team"] == team]).loc[lambda own: own != ""].value_counts()
        if len(began) and began.iloc[0] > 1:
            phase, count = began.index[0], began.iloc[0]
            text = f"{count} of the {counts[side]} shots of {team} came from moves that began as {titles[phase]}."
            yield Finding(text, link(kind="shots", team=side, began=phase), f"Watch the {count}")


def findings(annotation: Annotation) -> Iterator[Finding]:
    taxonomy, teams = annotation.taxonomy, annotation.match.teams
    titles = dict(zip(taxonomy.names, taxonomy.titles))
    if len(annotation.shots):
        yield from _on_shots(annotation, titles)
    if set(annotation.profiles["team"]) != set(teams):
        return
    table = annotation.profiles.pivot(index="phase", columns="team")
    seconds, heights = (table[name][list(teams)] for name in ("seconds", "opponents_line_height"))

    side, total = int(seconds.sum().argmax()), seconds.sum()
    text = f"{teams[side]} had {total.iloc[side] / total.sum():.0%} of the settled possession: "
    text += f"{duration(total.iloc[side])} minutes to {duration(total.iloc[1 - side])}."
    yield Finding(text, link(team=side), "Watch it")

    shares = seconds / total
    for side, team in enumerate(teams):
        phase = (shares[team] - shares[teams[1 - side]]).idxmax()
        own, other = (
            f"{shares.loc[phase, name]:.0%} ({duration(seconds.loc[phase, name])})" for name in (team, teams[1 - side])
        )
        text = (
            f"{team} leaned on {titles[phase]}: {own} of their time on the ball, against {other} for {teams[1 - side]}."
        )
        yield Finding(text, link(team=side, phase=phase), f"Watch {titles[phase]}")

    heights = heights[table["segments"].min(axis=1) >= _FEWEST_SEGMENTS].dropna()
    if (apart := heights.max(axis=1) - heights.min(axis=1)).max() >= _NOTABLE_METRES:
        phase = apart.idxmax()
        attacker, name = int(heights.loc[phase].argmax()), taxonomy.wording[taxonomy.names.index(phase)].defending
        higher, lower = heights.loc[phase].max(), heights.loc[phase].min()
        text = (
            f"{name}: the last defender of {teams[1 - attacker]} stood {higher:.0f} m from their goal line on average, "
        )
        yield Finding(
            f"{text}and that of {teams[attacker]} {lower:.0f} m.", link(team=attacker, phase=phase), "Watch them defend"
        )
