"""The Sportscode timeline, for video tools."""

import re

import numpy as np
from lxml import etree

from jaxphase.analysis.annotation import Annotation
from jaxphase.readers.checksums import CHECKSUM, CORRECTED, checksum
from jaxphase.report.clips import shot_clips
from jaxphase.report.palette import INK, colours
from jaxphase.tracking.match import PERIOD_SPACING

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def sportscode(annotation: Annotation, kick_offs: dict[int, float] | None = None) -> bytes:
    """The phases and the shots as a Sportscode timeline, with an instance to mark each period.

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
        for group, text in (("Team", segment.team), ("Intention", segment.intention), ("Outcome", segment.outcome)):
            element(instance, "label", group=group, text=text)
        if segment.source == "user":
            element(instance, "label", group="Source", text="user")
    shot_code = "Shot" if annotation.taxonomy.find("Shot") is None else "Recorded shot"
    for shot, clip in zip(annotation.shots.itertuples(), shot_clips(annotation)):
        shift = starts[shot.period] - PERIOD_SPACING * shot.period
        times = {"start": clip["start"] + shift, "end": clip["end"] + shift}
        instance = element(instances, "instance", ID=len(instances) + 1, **times, code=shot_code)
        for group, text in zip(
            ("Team", "Player", "Outcome", "Taken in"), (shot.team, shot.player, shot.outcome, shot.phase)
        ):
            if text:
                element(instance, "label", group=group, text=text)
    written = [(own.findtext("code"), *(float(own.findtext(edge)) for edge in ("start", "end"))) for own in instances]
    element(
        instances[0],
        "label",
        group=CHECKSUM.capitalize(),
        text=CORRECTED if annotation.segments.by_user.any() else checksum(written),
    )
    for name, colour in [*zip(names, colours(len(names))), *[(shot_code, INK)] * bool(len(annotation.shots))]:
        element(
            rows, "row", code=name, **{channel: 257 * value for channel, value in zip("RGB", bytes.fromhex(colour[1:]))}
        )
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)
