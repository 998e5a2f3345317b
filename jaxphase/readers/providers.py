"""One thin reader per provider. kloppy parses, in the provider's own coordinates, so that it transforms nothing."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kloppy.hawkeye
import kloppy.metrica
import kloppy.pff
import kloppy.secondspectrum
import kloppy.signality
import kloppy.skillcorner
import kloppy.sportec
import kloppy.statsperform
import kloppy.tracab
from lxml import etree

from jaxphase.errors import InputError
from jaxphase.files import DECOMPRESSORS, MAX_FRAMES, MAX_TABLE_BYTES, MAX_TRACKING_BYTES, is_xml, read_bytes, read_head
from jaxphase.readers.from_kloppy import from_kloppy
from jaxphase.readers.recognise import HEAD_BYTES
from jaxphase.readers.source import Source
from jaxphase.tracking.feed import PITCH_SETTINGS, Feed, pitch_in_metres
from jaxphase.tracking.match import DEFAULT_PITCH


def frames_file(path: Path) -> io.BytesIO:
    """A large file, with plain line ends and no blank lines around it."""
    data = read_bytes(path, MAX_TRACKING_BYTES).replace(b"\r\n", b"\n").strip()
    if not data.startswith((b"<", b"[", b"{\n")) and data.count(b"\n") > MAX_FRAMES:
        raise InputError(f"{path}: more than the limit of {MAX_FRAMES:,} frames")
    return io.BytesIO(data)


def _require_limits(paths: list[Path]) -> None:
    """For files that kloppy opens itself."""
    for path in paths:
        if path.suffix in DECOMPRESSORS:
            read_bytes(path, MAX_TRACKING_BYTES)


def document(path: Path) -> io.BytesIO:
    """A small JSON or XML file. It is parsed here first, so that a fault is blamed on the right file."""
    data = read_bytes(path, MAX_TABLE_BYTES).lstrip()
    try:
        (etree.fromstring if is_xml(data) else json.loads)(data)
    except (ValueError, etree.XMLSyntaxError) as error:
        raise InputError(f"{path}: truncated or malformed ({error})") from error
    return io.BytesIO(data)


def _feed(dataset: Any, source: Source, states_pitch: bool = True) -> Feed:
    """`states_pitch` is false where the size that kloppy gives is only its default."""
    feed = from_kloppy(dataset, source.name, source.settings.pitch)
    if not states_pitch and not source.settings.pitch:
        feed.guessed = PITCH_SETTINGS
    return feed


def _same_match(feed: Feed, source: Source, stated: re.Match | None) -> Feed:
    """Refuse metadata whose id is not the one that the tracking file states."""
    if stated and (other := stated[1] if isinstance(stated[1], str) else stated[1].decode()) != feed.id:
        tracking, metadata = (source.one(f"{feed.provider}/{part}") for part in ("tracking", "metadata"))
        raise InputError(f"{metadata}: describes match {feed.id}, but {tracking.name} is of match {other}")
    return feed


def _skillcorner(source: Source) -> Feed:
    tracking = source.one("skillcorner/tracking")
    metadata = json.load(document(source.one("skillcorner/metadata")))
    stated = source.settings.pitch or pitch_in_metres(metadata.get("pitch_length"), metadata.get("pitch_width"))
    length, width = stated or DEFAULT_PITCH
    metadata |= {"referees": metadata.get("referees") or [], "pitch_length": length, "pitch_width": width}
    dataset = kloppy.skillcorner.load(
        io.BytesIO(json.dumps(metadata).encode()),
        frames_file(tracking),
        coordinates="skillcorner",
        include_empty_frames=True,
        data_version="V3" if b'"player_data"' in read_head(tracking, HEAD_BYTES) else "V2",
    )
    feed = _feed(dataset, source, states_pitch=bool(stated))
    return _same_match(feed, source, re.match(r"(\d+)_tracking", tracking.name))


def _tracab(source: Source) -> Feed:
    files = document(source.one("tracab/metadata")), frames_file(source.one("tracab/tracking"))
    return _feed(kloppy.tracab.load(*files, coordinates="tracab"), source)


def _sportec(source: Source) -> Feed:
    tracking = source.one("sportec/tracking")
    files = document(source.one("sportec/metadata")), frames_file(tracking)
    feed = _feed(kloppy.sportec.load_tracking(*files, coordinates="sportec"), source)
    return _same_match(feed, source, re.search(rb'MatchId="([^"]+)"', read_head(tracking, HEAD_BYTES)))


def _pff(source: Source) -> Feed:
    tracking = source.one("pff/tracking")
    files = document(source.one("pff/metadata")), document(source.one("pff/rosters")), frames_file(tracking)
    feed = _feed(kloppy.pff.load_tracking(*files, coordinates="pff"), source)
    return _same_match(feed, source, re.search(rb'"gameRefId": ?(\d+)', read_head(tracking, HEAD_BYTES)))


def _metrica(source: Source) -> Feed:
    tracking = source.many("metrica/tracking")
    if b"Period,Frame" not in read_head(tracking[0], HEAD_BYTES):
        files = document(source.one("metrica/metadata")), frames_file(source.one("metrica/tracking"))
        return _feed(kloppy.metrica.load_tracking_epts(*files, coordinates="metrica"), source)
    if len(tracking) != 2:
        raise InputError(f"{source.place}: Metrica's CSV format needs two files, one for each team")
    home, away = sorted(tracking, key=lambda path: b"away" in (path.name.encode() + read_head(path, 32)).lower())
    dataset = kloppy.metrica.load_tracking_csv(frames_file(home), frames_file(away), coordinates="metrica")
    feed = _feed(dataset, source, states_pitch=False)
    # kloppy turns this format's y upwards, but still declares it as pointing down.
    feed.position[:, 1] *= -1
    feed.ball[:, 1] *= -1
    return feed


def _secondspectrum(source: Source) -> Feed:
    lineups = source.optional("secondspectrum/lineups")
    # The JSON file stands alone in newer deliveries; in older ones it only adds the line-ups to the XML.
    alone = lineups and b"startFrameIdx" in read_head(lineups, HEAD_BYTES)
    metadata = lineups if lineups and alone else source.one("secondspectrum/metadata")
    files = document(metadata), frames_file(source.one("secondspectrum/tracking"))
    dataset = kloppy.secondspectrum.load(*files, lineups and document(lineups), coordinates="secondspectrum")
    return _feed(dataset, source)


def _hawkeye(source: Source) -> Feed:
    ball, players = source.many("hawkeye/ball"), source.many("hawkeye/tracking")
    if len(ball) != len(players):
        raise InputError(f"{source.place}: {len(ball)} ball files do not pair with {len(players)} centroid files")
    metadata = source.optional("hawkeye/metadata")
    if metadata:
        document(metadata)
    _require_limits(ball + players)
    # A match has gigabytes of these, so kloppy opens them itself, one at a time.
    dataset = kloppy.hawkeye.load(ball, players, meta_data=metadata, coordinates="hawkeye")
    return _feed(dataset, source, states_pitch=bool(metadata))


def _statsperform(source: Source) -> Feed:
    files = document(source.one("statsperform/metadata")), frames_file(source.one("statsperform/tracking"))
    return _feed(kloppy.statsperform.load_tracking(*files, coordinates="sportvu"), source)


def _signality(source: Source) -> Feed:
    _require_limits(source.many("signality/tracking"))
    dataset = kloppy.signality.load(
        document(source.one("signality/metadata")),
        source.many("signality/tracking"),  # kloppy opens each twice, so it needs paths
        document(source.one("signality/venue")),
        coordinates="signality",
    )
    return _feed(dataset, source)


READERS: dict[str, Callable[[Source], Feed]] = {
    "skillcorner": _skillcorner,
    "tracab": _tracab,
    "sportec": _sportec,
    "pff": _pff,
    "metrica": _metrica,
    "secondspectrum": _secondspectrum,
    "hawkeye": _hawkeye,
    "statsperform": _statsperform,
    "signality": _signality,
}
