"""The files of one match, and the account of which were used."""

import dataclasses
import functools
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxphase.errors import InputError
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.readers.recognise import LABELS, RESULTS, Files, faults, unrecognised
from jaxphase.settings import read_yaml

LABEL_KINDS = (LABELS, "tgan_demo/labels", "skillcorner/phases")
FREEZE_FRAME_KINDS = ("pff/events", "statsbomb/frames")
"""Files that make a match without tracking."""
_SHARE_METADATA = ("tracab", "secondspectrum", "hawkeye")
_LISTED = 12


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    """Serves as the match's id where the files have none."""
    place: str
    """What error messages call it."""
    files: Files
    subfolders: tuple[Path, ...] = ()
    """Folders beside the files that hold no match."""
    stray_labels: tuple[Path, ...] = ()
    """Label files in those folders."""

    @functools.cached_property
    def settings(self) -> MatchSettings:
        path = self.optional("user/settings")
        return MatchSettings.checked(read_yaml(path), path) if path else MatchSettings()

    def many(self, kind: str) -> list[Path]:
        if kind not in self.files:
            raise InputError(f"{self.place}: no {kind.replace('/', ' ')} file{unrecognised(self.files)}")
        return self.files[kind]

    def one(self, kind: str) -> Path:
        paths = self.many(kind)
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths[:4])
            raise InputError(f"{self.place}: more than one {kind.replace('/', ' ')} file ({names}); keep one")
        return paths[0]

    def optional(self, kind: str) -> Path | None:
        return self.one(kind) if kind in self.files else None

    @functools.cached_property
    def _documents(self) -> dict[str, Any]:
        return {}

    def document(self, kind: str) -> Any:
        """A file that gives both the frames and the events is parsed once. `parse` works on a copy of the source."""
        from jaxphase.readers.documents import read_document

        if kind not in self._documents:
            self._documents[kind] = read_document(self.one(kind))
        return self._documents[kind]

    def metadata(self, provider: str) -> list[Path]:
        """A provider's own metadata files or, failing those, any in a format that it shares with others."""
        own = [path for part in ("metadata", "venue") for path in self.files.get(f"{provider}/{part}", [])]
        others = _SHARE_METADATA if provider in _SHARE_METADATA else ()
        return own or [path for other in others for path in self.files.get(f"{other}/metadata", [])]

    def account(self, used: list[str], reasons: Mapping[Path, str]) -> list[str]:
        """A line for the files that were `used`, and one for each other file, with its reason."""
        listed = used if len(used) <= _LISTED else [*used[: _LISTED - 1], f"{len(used) - _LISTED + 1} more"]
        general = {path: _why_not(kind) for kind, paths in self.files.items() for path in paths}
        unused = general | faults(self.files) | dict(reasons)
        lines = [f"used: {', '.join(listed)}"]
        lines += [f"not used: {path.name} {reason}" for path, reason in sorted(unused.items()) if path.name not in used]
        return lines + [f"not used: {folder.name}/ is a folder within the match's" for folder in self.subfolders]


def _why_not(kind: str) -> str:
    if kind in LABEL_KINDS:
        return "holds labels, which `prepare` reads, or `annotate --labels`"
    if kind == RESULTS:
        return "holds jaxphase's results"
    return (
        "holds events, but another file's are taken" if "/event" in kind else f"is {kind.replace('/', ' ')}, not needed"
    )


def kloppy_samples() -> Path:
    """The folder of real provider files in kloppy's wheel."""
    spec = importlib.util.find_spec("kloppy")
    assert spec and spec.origin
    return Path(spec.origin).parent / "tests" / "files"
