"""Running the right readers on a match's files, and naming the file when one fails."""

import contextlib
import dataclasses
import gc
import warnings
from collections.abc import Iterator

from jaxphase.errors import InputError, JaxphaseError
from jaxphase.files import MAX_TRACKING_BYTES
from jaxphase.readers import providers
from jaxphase.readers.event_readers import EVENT_READERS
from jaxphase.readers.long_table import read_long_table
from jaxphase.readers.match_settings import TABLE_ONLY, MatchSettings
from jaxphase.readers.recognise import unrecognised
from jaxphase.readers.source import LABEL_KINDS, Source
from jaxphase.readers.tgan_demo import read_tgan_demo
from jaxphase.tracking.clean import clean
from jaxphase.tracking.clock import from_kick_offs
from jaxphase.tracking.events import with_events
from jaxphase.tracking.match import Match
from jaxphase.tracking.teams import likeness

READERS = providers.READERS | {"tgan_demo": read_tgan_demo}
PROVIDERS = (*READERS, "table")
_TIMED_FROM_FIRST_FRAME = ("table", "metrica")


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Parsers fail in every way on files that they do not expect. Users get one line about `place`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (JaxphaseError, MemoryError):
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing; are all the files whole, and of one match?") from error
    except Exception as error:
        cause = str(error) if type(error) is ValueError else f"truncated or malformed ({error})"
        raise InputError(f"{place}: {cause}") from error


def _provider(source: Source) -> str:
    for part in ("tracking", "metadata"):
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
    return dataclasses.replace(match, id=settings.id or match.id, teams=teams, notes=(*match.notes, *notes))


def _tracking(source: Source, provider: str) -> Match:
    if provider == "table":
        return read_long_table(source)
    # kloppy makes millions of objects and no garbage; looking for cycles among them would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return clean(READERS[provider](source))
    finally:
        if collecting:
            gc.enable()


def _files_read(source: Source, provider: str, events: str | None) -> tuple[str, ...]:
    def is_read(kind: str) -> bool:
        own = kind.startswith(f"{provider}/") and kind not in (*EVENT_READERS, *LABEL_KINDS)
        return own or kind in (events, "user/settings")

    return tuple(sorted({path.name for kind, paths in source.files.items() if is_read(kind) for path in paths}))


def parse(source: Source, provider: str | None = None) -> Match:
    provider, settings = provider or _provider(source), source.settings
    if provider not in PROVIDERS:
        raise InputError(f"unknown provider '{provider}'; choose from {', '.join(PROVIDERS)}")
    tracking = source.many(f"{provider}/tracking")
    for path in tracking:
        if path.stat().st_size > MAX_TRACKING_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TRACKING_BYTES >> 20} MB")
    with blaming(tracking[0] if len(tracking) == 1 else f"{tracking[0]} or the files beside it"):
        match = as_delivered = _tracking(source, provider)
        if provider != "table":
            match = _renamed(match, settings)
    kind = next(
        (kind for kind in EVENT_READERS if kind in source.files and kind.split("/")[0] in ("user", provider)), None
    )
    if kind:
        with blaming(source.one(kind)):
            found = list(EVENT_READERS[kind](source, match if kind == "user/events" else as_delivered))
            match = with_events(match, found, settings.events, settings.clock)
    if provider in _TIMED_FROM_FIRST_FRAME and settings.kick_offs is None:
        match = from_kick_offs(match)
    return dataclasses.replace(match, files=_files_read(source, provider, kind))
