"""Files for spreadsheets and video tools."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from lxml import etree

from jaxphase.analysis.annotation import Annotation
from jaxphase.readers.checksums import CHECKSUM, SEGMENT, checksum
from jaxphase.report.palette import colours

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which jaxphase drops on reading."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "'")) else value

    text = {
        name: column.astype(object).map(inert)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    table.assign(**text).to_csv(path, index=False, encoding="utf-8-sig")  # Excel needs the mark to show accents


def write_phases(phases: pd.DataFrame, path: Path) -> None:
    """With each match's checksum in its rows, so that an uncorrected copy is never taken for labels."""
    sums = {id: checksum(own[list(SEGMENT)].itertuples(index=False)) for id, own in phases.groupby("match_id")}
    write_csv(phases.assign(**{CHECKSUM: phases["match_id"].map(sums)}), path)


def sportscode(annotation: Annotation, kick_offs: dict[int, float] | None = None) -> bytes:
    """The phases as a Sportscode timeline, with an instance to mark each period.

    Args:
        kick_offs: Each period's kick-off in seconds of the video. By default the periods follow one another from 0.
    """
    match, names = annotation.match, annotation.taxonomy.names
    lengths = {
        period: match.time[match.period == period].max() + 1 / match.rate for period in np.unique(match.period).tolist()
    }
    starts: dict[int, float] = {}
    end = 0.0
    for period, length in lengths.items():
        starts[period] = (kick_offs or {}).get(period, float(np.ceil(end)))
        end = starts[period] + length
    root = etree.Element("file")
    instances, rows = etree.SubElement(root, "ALL_INSTANCES"), etree.SubElement(root, "ROWS")

    def element(parent: etree._Element, tag: str, **children: object) -> etree._Element:
        made = etree.SubElement(parent, tag)
        for name, value in children.items():
            etree.SubElement(made, name).text = _NOT_IN_XML.sub(
                "", f"{value:.3f}" if isinstance(value, float) else str(value)
            )
        return made

    for period, start in starts.items():
        element(
            instances,
            "instance",
            ID=len(instances) + 1,
            start=float(start),
            end=start + lengths[period],
            code=f"Period {period}",
        )
    for segment in annotation.phases.itertuples():
        times = {"start": starts[segment.period] + segment.start_s, "end": starts[segment.period] + segment.end_s}
        instance = element(instances, "instance", ID=len(instances) + 1, **times, code=segment.phase)
        for group, text in (("Team", segment.team), ("Intention", segment.intention)):
            element(instance, "label", group=group, text=text)
    written = [(own.findtext("code"), *(float(own.findtext(edge)) for edge in ("start", "end"))) for own in instances]
    element(instances[0], "label", group=CHECKSUM.capitalize(), text=checksum(written))
    for name, colour in zip(names, colours(len(names))):
        element(
            rows, "row", code=name, **{channel: 257 * value for channel, value in zip("RGB", bytes.fromhex(colour[1:]))}
        )
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)
