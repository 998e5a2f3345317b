"""Telling what each file in a match folder is, from its first bytes."""

import re
from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import read_head

Files = dict[str, list[Path]]

HEAD_BYTES = 64 << 10
MAX_FOLDER_FILES = 2_000

# A kind is `provider/part`. The first kind whose patterns all occur decides. Tables that users write go by name.
_NAMES = {
    "table/tracking": r"tracking\.(csv|parquet)$",
    "table/settings": r"^match\.ya?ml$",
    "skillcorner/phases": r"phases_of_play\.csv$",
    "skillcorner/events": r"dynamic_events\.csv$",
    "user/labels": r"(labels|phases)\.(csv|tsv|txt|xml)$",
    "user/events": r"^events\.(csv|tsv)$",
    "tgan_demo/tracking": r"^node_demo_.*\.csv$",
    "tgan_demo/ball": r"^global_demo_.*\.csv$",
    "tgan_demo/events": r"^action_demo_.*\.csv$",
    "tgan_demo/labels": r"^label_demo_.*\.csv$",
    "hawkeye/ball": r"samples\.ball",
    "hawkeye/tracking": r"samples\.centroids",
}
_CONTENTS: list[tuple[str, tuple[bytes, ...]]] = [
    ("skillcorner/tracking", (rb'"possession"\s*:', rb'"(player_)?data"\s*:', rb'"frame"\s*:')),
    ("skillcorner/metadata", (rb'"home_team"\s*:', rb'"trackable_object"')),
    ("pff/tracking", (rb'"frameNum"', rb'"videoTimeMs"')),
    ("pff/events", (rb'"gameEvents"', rb'"possessionEvents"')),
    ("pff/metadata", (rb'"homeTeamStartLeft"',)),
    ("pff/rosters", (rb'"positionGroupType"', rb'"shirtNumber"')),
    ("secondspectrum/tracking", (rb'"frameIdx"', rb'"gameClock"')),
    ("secondspectrum/metadata", (rb"<MetaData", rb"fPitchXSizeMeters")),
    ("secondspectrum/lineups", (rb'"homePlayers"', rb'"fps"')),
    ("tracab/metadata", (rb"fPitchXSizeMeters|PitchLongSide",)),
    ("tracab/tracking", (rb'"FrameData"|\A\d+:-?\d+,-?\d+,-?\d+,-?\d+,-?\d+,[\d.]+;',)),
    ("sportec/metadata", (rb"<MatchInformation",)),
    ("sportec/tracking", (rb"<Positions",)),
    ("sportec/events", (rb"<PutDataRequest", rb"<Event ")),
    ("metrica/tracking", (rb"Period,Frame,Time \[s\]|\A\d+:(-?[\d.]+|NaN)?,",)),
    ("metrica/metadata", (rb"<main", rb"<Metadata")),
    ("metrica/events", (rb'"subtypes"', rb'"frame"')),
    ("metrica/event_table", (rb"\ATeam,Type,Subtype,Period",)),
    ("statsperform/tracking", (rb"\A\d+;\d+,\d,\d:",)),
    ("statsperform/events", (rb"matchInfo", rb"<qualifier|\"qualifierId\"")),
    ("statsperform/metadata", (rb"matchInfo",)),
    ("signality/tracking", (rb'"utc_time"', rb'"match_time"')),
    ("signality/metadata", (rb'"team_home_name"',)),
    ("signality/venue", (rb'"pitch_size"',)),
    ("hawkeye/metadata", (rb'"KickOffTime"|<kickOffTime',)),
    ("user/labels", (rb"<ALL_INSTANCES",)),
]


def kind_of(path: Path) -> str:
    """A kind, or `?/` and what the file seems to be instead."""
    try:
        head = read_head(path, HEAD_BYTES)
    except InputError as error:
        return f"?/{str(error).removeprefix(f'{path}: ')}"
    if not head.strip():
        return "?/is empty"
    if re.match(rb"\s*<(!doctype )?html", head, re.IGNORECASE):
        return "?/is an HTML page"
    if head.startswith(b"version https://git-lfs"):
        return "?/is a Git LFS pointer; run 'git lfs pull'"
    name = re.sub(r"\.(gz|bz2|xz)$", "", path.name.casefold())
    for kind, pattern in _NAMES.items():
        if re.search(pattern, name):
            return kind
    for kind, patterns in _CONTENTS:
        if all(re.search(pattern, head) for pattern in patterns):
            return kind
    return "?/is in no format that jaxphase knows"


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those that operating systems and spreadsheets leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))


def recognise(paths: list[Path]) -> Files:
    """Files by kind."""
    if len(paths) > MAX_FOLDER_FILES:
        raise InputError(f"{paths[0].parent}: holds more than the limit of {MAX_FOLDER_FILES} files for a match")
    files: Files = {}
    for path in paths:
        files.setdefault(kind_of(path), []).append(path)
    return files


def strangers(files: Files) -> str:
    """What is wrong with the files that were not recognised, as the tail of an error message."""
    faults = [f"{path.name} {kind[2:]}" for kind, paths in files.items() if kind.startswith("?/") for path in paths]
    return f" ({'; '.join(faults[:4])})" if faults else ""
