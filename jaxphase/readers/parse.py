"""Running the right readers on a match's files, and naming the file when one fails."""

import dataclasses
import importlib
from pathlib import Path
from types import ModuleType

from jaxphase.errors import InputError
from jaxphase.files import MAX_TRACKING_BYTES
from jaxphase.readers.blame import OtherMatch, blaming
from jaxphase.readers.event_table import read_event_table
from jaxphase.readers.match_settings import TABLE_ONLY, MatchSettings
from jaxphase.readers.recognise import unrecognised
from jaxphase.readers.source import FREEZE_FRAME_KINDS, Source
from jaxphase.tracking.clean import clean, from_kick_offs
from jaxphase.tracking.events import UNREAD, with_events
from jaxphase.tracking.match import Match
from jaxphase.tracking.teams import likeness

PROVIDERS: tuple[str, ...] = (
    "skillcorner",
    "tracab",
    "sportec",
    "pff",
    "metrica",
    "secondspectrum",
    "hawkeye",
    "statsperform",
    "signality",
    "statsbomb",
    "tgan_demo",
    "table",
)
"""All but the last have a module in `providers/`."""
_TIMED_FROM_FIRST_FRAME = ("table", "metrica")


def _provider(source: Source) -> str:
    for part in ("tracking", "frames", "metadata", "events"):
        found = [name for name in PROVIDERS if f"{name}/{part}" in source.files]
        if len(found) > 1:
            raise InputError(f"{source.place}: has files of {' and '.join(found)}; choose one with --provider")
        if found:
            return found[0]
    raise InputError(f"{source.place}: no tracking file{unrecognised(source.files)}")


def _renamed(match: Match, settings: MatchSettings) -> Match:
    """A provider's match with the id and the names of `match.yaml`, which cannot change who is at home."""
    for side, name in enumerate((settings.home, settings.away)):
        if name and likeness(name, match.teams[1 - side]) > likeness(name, match.teams[side]):
            raise ValueError(f"the files have {' v '.join(match.teams)}, but match.yaml has {name} on the other side")
    unused = [name for name in TABLE_ONLY if getattr(settings, name) is not None]
    notes = [f"match.yaml: only tables use {', '.join(unused)}"] if unused else []
    teams = settings.home or match.teams[0], settings.away or match.teams[1]
    return dataclasses.replace(
        match,
        id=settings.id or match.id,
        teams=teams,
        score=settings.score or match.score,
        notes=(*match.notes, *notes),
    )


def _reader(provider: str) -> ModuleType:
    return importlib.import_module(f"jaxphase.readers.providers.{provider}")


def _tracking(source: Source, provider: str) -> Match:
    if provider == "table":
        from jaxphase.readers.long_table import read_long_table  # pandas is slow to import

        return read_long_table(source)
    return clean(_reader(provider).read_frames(source))


def _with_own_events(source: Source, match: Match, as_delivered: Match) -> tuple[Match, Path | None]:
    """With the user's events or else the provider's, and their file. If the provider's is damaged, the notes say so."""
    settings, provider = source.settings, match.provider
    if path := source.optional("user/events"):
        with blaming(path):
            return with_events(match, read_event_table(path, match, settings), settings.events, settings.clock), path
    if not (path := source.optional(f"{provider}/events") or source.optional(f"{provider}/event_table")):
        return match, None
    try:
        with blaming(path):
            found = list(_reader(provider).read_events(source, as_delivered))
            return with_events(match, found, settings.events, settings.clock or "period"), path
    except OtherMatch:
        raise
    except InputError as error:
        cause = str(error).replace(str(path), path.name)
        return dataclasses.replace(match, notes=(*match.notes, f"{UNREAD}: {cause}")), None


def parse(source: Source, provider: str | None = None) -> Match:
    provider, settings = provider or _provider(source), source.settings
    if provider not in PROVIDERS:
        raise InputError(f"unknown provider '{provider}'; choose from {', '.join(PROVIDERS)}")
    kinds = [f"{provider}/tracking", *(kind for kind in FREEZE_FRAME_KINDS if kind.startswith(provider))]
    source = dataclasses.replace(source)  # so that the documents that it keeps are let go of
    tracking = source.many(
        next((kind for kind in kinds if kind in source.files), kinds[-1] if provider == "statsbomb" else kinds[0])
    )
    for path in tracking:
        if path.stat().st_size > MAX_TRACKING_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TRACKING_BYTES >> 20} MB")
    with blaming(tracking[0] if len(tracking) == 1 else f"{tracking[0]} or the files beside it"):
        match = as_delivered = _tracking(source, provider)
        if provider != "table":
            match = _renamed(match, settings)
    match, events = _with_own_events(source, match, as_delivered)
    if provider in _TIMED_FROM_FIRST_FRAME and settings.kick_offs is None:
        match = from_kick_offs(match)
    kinds = [f"{provider}/ball", f"{provider}/rosters", "user/settings"]
    read = [
        *tracking,
        *(path for kind in kinds for path in source.files.get(kind, [])),
        *source.metadata(provider),
        events,
    ]
    return dataclasses.replace(match, files=tuple(sorted({path.name for path in read if path})))
