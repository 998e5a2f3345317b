"""Telling what each file in a match folder is, from its first bytes."""

import re
from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import decode, read_head
from jaxphase.readers import columns
from jaxphase.readers.sheets import TITLE_LINES, HeaderTest, find_header, is_workbook
from jaxphase.readers.workbooks import sheet_texts
from jaxphase.taxonomy import bundled_taxonomies, slug

Files = dict[str, list[Path]]
"""Files by kind. A kind is `provider/part`, or `?/` and what is wrong with the file."""

HEAD_BYTES = 64 << 10
MAX_FOLDER_FILES = 2_000
UNKNOWN = "?/is in no format that jaxphase knows"
LABELS = "user/labels"
RESULTS = "jaxphase/results"

_FIXED_NAMES = {
    "user/settings": r"^match\.ya?ml$",
    "tgan_demo/tracking": r"^node_demo_.*\.csv$",
    "tgan_demo/ball": r"^global_demo_.*\.csv$",
    "tgan_demo/events": r"^action_demo_.*\.csv$",
    "tgan_demo/labels": r"^label_demo_.*\.csv$",
    "hawkeye/ball": r"samples\.ball",
    "hawkeye/tracking": r"samples\.centroids",
}
# The first kind whose patterns all occur decides.
_CONTENTS: list[tuple[str, tuple[str, ...]]] = [
    (LABELS, (r"<ALL_INSTANCES",)),
    ("skillcorner/tracking", (r'"(player_data|possession)"\s*:', r'"(player_)?data"\s*:', r'"frame"\s*:')),
    ("skillcorner/metadata", (r'"home_team"\s*:\s*\{', r'"players"\s*:')),
    ("pff/tracking", (r'"frameNum"', r'"videoTimeMs"|"periodElapsedTime"')),
    ("pff/events", (r'"gameEvents"', r'"possessionEvents"')),
    ("statsbomb/frames", (r'"event_uuid"', r'"freeze_frame"')),
    ("statsbomb/events", (r'"possession_team"\s*:\s*\{', r'"play_pattern"')),
    ("statsbomb/metadata", (r'"team_name"', r'"lineup"', r'"player_name"')),
    ("pff/rosters", (r'"positionGroupType"|"nickname"', r'"shirtNumber"')),
    ("secondspectrum/tracking", (r'"frameIdx"', r'"gameClock"')),
    ("secondspectrum/metadata", (r"<MetaData", r"fPitchXSizeMeters|iFrameRateFps")),
    ("secondspectrum/metadata", (r'"homePlayers"', r'"awayPlayers"')),
    ("pff/metadata", (r'"homeTeam"\s*:\s*\{', r'"awayTeam"')),
    ("tracab/tracking", (r'"FrameCount"\s*:|\A\s*\d+:(-?\d+,){5}-?[\d.]+;|\A\s*\d+:;?:-?\d+,.*,(Alive|Dead)',)),
    ("tracab/metadata", (r"fPitchXSizeMeters|PitchLongSide|iStartFrame|Phase1StartFrame|<TracabMetaData",)),
    ("sportec/metadata", (r"<MatchInformation",)),
    ("sportec/tracking", (r"<Positions",)),
    ("sportec/events", (r"<PutDataRequest", r"<Event ")),
    ("metrica/tracking", (r"(?i)Period\W{1,4}Frame\W{1,4}Time \[s\]|\A\s*\d+:(-?[\d.]+|NaN)?,",)),
    ("metrica/metadata", (r"<main", r"<Metadata")),
    ("metrica/events", (r'"subtypes"', r'"frame"')),
    ("statsperform/tracking", (r"\A\s*\d+;\d+,\d+,\d+:",)),
    ("statsperform/events", (r"matchInfo", r"<qualifier|\"qualifierId\"")),
    ("statsperform/metadata", (r"matchInfo",)),
    ("signality/tracking", (r'"utc_time"', r'"match_time"')),
    ("signality/metadata", (r'"team_home_name"',)),
    ("signality/venue", (r'"pitch_size"',)),
    ("hawkeye/tracking", (r'"samples"\s*:\s*\{\s*"people"', r'"centroid"')),
    ("hawkeye/ball", (r'"samples"\s*:\s*\{\s*"ball"',)),
    ("hawkeye/metadata", (r'"KickOffTime"|<kickOffTime|"PitchLength"|"HomeTeam"\s*:',)),
]
_HEADERS: list[tuple[str, HeaderTest]] = [
    (RESULTS, columns.is_results),
    ("table/tracking", columns.is_tracking),
    ("skillcorner/events", set(columns.SKILLCORNER_EVENTS).issubset),
    ("skillcorner/phases", {"team_in_possession_phase_type", "frame_start"}.issubset),
    ("metrica/event_table", {"team", "type", "subtype", "start_frame", "from"}.issubset),
    (LABELS, lambda names: columns.is_labels(names) and bool(names & {*columns.END, *columns.END_FRAME})),
    ("user/events", columns.is_events),
    (LABELS, columns.is_labels),
]
# What a file is meant to be, if its contents do not say. Its reader then says what is wrong with it.
_TELLING_NAMES = {
    "table/tracking": r"tracking\.(csv|parquet)$",
    "skillcorner/phases": r"phases_of_play",
    "skillcorner/events": r"dynamic_events\.csv$",
    "user/events": r"^events\.(csv|tsv|xlsx)$",
    LABELS: r"(label|phase|sportscode|timeline|correct).*\.(csv|tsv|xlsx?|xlsm|ods|numbers|xml|parquet|sctimeline)$"
    r"|(labels|phases)\.(txt|json)$",
}


def _by_name(patterns: dict[str, str], path: Path) -> str | None:
    name = re.sub(r"\.(gz|bz2|xz)$", "", path.name.casefold())
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, name)), None)


def _names_phases(text: str) -> bool:
    """Whether a table's cells name phases, as labels do whatever their header."""
    lines = [line for line in text.splitlines()[:TITLE_LINES] if re.search(r"\d", line)]
    cells = {slug(cell) for line in lines for cell in re.split("[,;\t|]", line, maxsplit=100)}
    names = {slug(name) for taxonomy in bundled_taxonomies() for name in taxonomy.names}
    return len(cells & names) >= min(2, max(len(lines), 1))


def _by_contents(text: str) -> str | None:
    for kind, patterns in _CONTENTS:
        if all(re.search(pattern, text) for pattern in patterns):
            return kind
    if text.lstrip().startswith(("<", "{", "[")):
        return None
    by_header = next((kind for kind, accept in _HEADERS if find_header(text, accept)), None)
    return by_header or (LABELS if _names_phases(text) else None)


def _heads(path: Path) -> list[str]:
    """The start of a file as text: of each sheet of a workbook, and of a Parquet file its columns."""
    head = read_head(path, HEAD_BYTES)
    if is_workbook(path) and head.startswith(b"PK"):
        return list(sheet_texts(path, TITLE_LINES).values())
    if head.startswith(b"PAR1") and path.suffix == ".parquet":
        import pyarrow.parquet

        try:
            names = pyarrow.parquet.read_schema(path).names
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: is truncated or malformed") from error
        return [",".join(names) if columns.is_tracking(set(map(slug, names))) else "Parquet"]
    return [decode(head)]


def _fault(heads: list[str]) -> str | None:
    head = "".join(heads)
    if not head.strip():
        return "is empty"
    if re.match(r"\s*<(!doctype )?html", head, re.IGNORECASE):
        return "is an HTML page"
    return "is a Git LFS pointer; run 'git lfs pull'" if head.startswith("version https://git-lfs") else None


def kinds_of(path: Path) -> list[str]:
    """What a file is. A workbook may be several things, and a damaged file of labels is also listed as labels."""
    meant = _by_name(_TELLING_NAMES, path)
    try:
        heads = _heads(path)
        fault = _fault(heads)
    except InputError as error:
        fault = str(error).removeprefix(f"{path}: ")
    if fault:
        return [f"?/{fault}", *([meant] if meant in (LABELS, "skillcorner/phases") else [])]
    if fixed := _by_name(_FIXED_NAMES, path):
        return [fixed]
    found = list(dict.fromkeys(filter(None, map(_by_contents, heads))))
    if found == ["skillcorner/phases"] and meant == LABELS:
        return [LABELS]  # the user's own copy of the vendor's file
    return found or [meant or ("?/is a zip archive; unpack it" if path.suffix.casefold() == ".zip" else UNKNOWN)]


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those that operating systems and spreadsheets leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))


def recognise(paths: list[Path]) -> Files:
    if len(paths) > MAX_FOLDER_FILES:
        raise InputError(f"{paths[0].parent}: holds more than the limit of {MAX_FOLDER_FILES} files for a match")
    files: Files = {}
    for path in paths:
        for kind in kinds_of(path):
            files.setdefault(kind, []).append(path)
    return files


def faults(files: Files) -> dict[Path, str]:
    """What is wrong with each file that was not recognised."""
    return {path: kind[2:] for kind, paths in files.items() if kind.startswith("?/") for path in paths}


def unrecognised(files: Files) -> str:
    """`faults` as the tail of an error message."""
    listed = [f"{path.name} {fault}" for path, fault in faults(files).items()]
    return f" ({'; '.join(listed[:4])})" if listed else ""
