import contextlib
import dataclasses
import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.errors import InputError
from jaxphase.readers.intervals import read_label_file
from jaxphase.readers.labels import labels_on_frames, read_labels, vendor_derived
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.readers.sheets import Row
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.match import SHOT

PAPER = load_taxonomy("paper")
XML = "<file><ALL_INSTANCES>{}</ALL_INSTANCES></file>"
MARKS = (("1st Half", 10, 130), ("Period 2", 900, 901))


def timeline(*instances, marks=MARKS):
    """Each instance is a code, a start, an end, and then groups and texts in turn."""

    def element(code, start, end, *labels):
        pairs = zip(labels[::2], labels[1::2])
        inner = "".join(f"<label><group>{group}</group><text>{text}</text></label>" for group, text in pairs)
        return f"<instance><start>{start}</start><end>{end}</end><code>{code}</code>{inner}</instance>\n"

    return XML.format("".join(element(*instance) for instance in (*marks, *instances)))


COUNTER, FINISH = ("Counter attack", 11.5, 14), ("Finishing", 960, 962.5)
SAME = {
    "numbered rows": "no,start_frame,end_frame,phase\n#1,15,40,Counter Attack\n# checked\n#2,1800,1825,Finishing\n",
    "a frame column too": "frame,start_frame,end_frame,phase\n20,15,40,Counter Attack\n1801,1800,1825,Finishing\n",
    "a note of two lines": 'start_frame,end_frame,phase,note\n15,40,Counter Attack,"a,\nb"\n1800,1825,Finishing,\n',
    "match clock": "period,start_s,end_s,phase\n1,1.5,4,Counter Attack\n2,46:00,46:02.5,Finishing\n",
    "periods from 0": "period,start_s,end_s,phase\n0,1.5,4,Counter Attack\n1,60,62.5,Finishing\n",
    "other codes": timeline(COUNTER, ("Corner", 11, 20), ("Failed Counter Attack", 50, 60), FINISH),
    "team prefixes": timeline(("Ashby Rovers - Counter Attack", 11.5, 14), ("Away Finishing", 960, 962.5)),
    "phase labels": timeline(("Ball", 11.5, 14, "Phase", "Counter attack", "Half", "2nd Half"), FINISH),
    "kick-offs as labels": timeline(
        COUNTER,
        FINISH,
        marks=[("Offsets", 10, 13, "Offset", "First half start"), ("Offsets", 900, 903, "", "Second half start")],
    ),
    "frames": "start_frame,end_frame,phase\n15,40,Counter Attack\n1800,1825,Finishing\n",
    "thousands": 'start_frame,end_frame,phase\n15,40,Counter Attack\n"1,800","1,825",Finishing\n',
    "seconds": "period,start_s,end_s,phase\n1,1.5,4,counter_attack\n2,60,62.5, FINISHING \n",
    "clock": "Period,Start,End,Label\n1,0:01.5,0:04,COUNTER-ATTACK\n2,01:00,00:01:02.5,finishing\n",
    "spreadsheet": "\ufeffMy labels;;\r\n\r\nperiod;start_s;end_s;phase\r\n"
    "1;1,5;4;Counter attack\r\n;;;\r\n2;60;62,5;Finishing\r\n",
    "one cell emptied": "period,start_frame,end_frame,start_s,end_s,phase\n"
    "1,15,,1.5,4,Counter Attack\n2,1800,1825,,,Finishing\n",
    "per frame": "frame\tphase\n"
    + "".join(f"{f}\tCounter Attack\n" for f in range(15, 40))
    + "".join(f"{f}\tFinishing\n" for f in range(1800, 1825)),
    "sportscode": timeline(COUNTER, FINISH),
}


def read(text, match, folder):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(folder / "labels.csv", match, PAPER)


@pytest.fixture
def expected(match):
    labels = np.full(len(match.frame), -1)
    labels[15:40], labels[1800:1825] = 2, 5
    return labels


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_labels(name, match, expected, tmp_path):
    np.testing.assert_array_equal(read(SAME[name], match, tmp_path), expected)


@pytest.mark.parametrize(
    "saved",
    [
        "start_frame;end_frame;phase;team\r\n15;40;Counter Attack;Köln\r\n1800;1825;Finishing;Bodø\r\n".encode(
            "cp1252"
        ),
        SAME["per frame"].replace("\n", "\r\n").encode("utf-16"),
        ('<?xml version="1.0" encoding="UTF-16"?>\r' + SAME["sportscode"].replace("\n", "\r")).encode("utf-16"),
        ("\ufeff" + SAME["sportscode"] + "\n").encode("utf-16-be"),
    ],
    ids=["Excel's CSV", "Unicode text", "Sportscode", "big-endian"],
)
def test_encodings(saved, match, expected, tmp_path):
    np.testing.assert_array_equal(read(saved, match, tmp_path), expected)


def test_a_workbook_with_a_sheet_for_each_half(match, expected, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for row in ([1, 1.5, datetime.time(0, 0, 4), "Counter Attack"], [2, datetime.time(1, 0), 62.5, "Finishing"]):
        sheet = book.create_sheet()
        sheet.append(["Period", "Start", "End", "Phase"])
        sheet.append(row)
    sheet["B2"].number_format = "h:mm"  # as Excel stores a typed 1:00
    book.save(tmp_path / "labels.xlsx")
    np.testing.assert_array_equal(read_labels(tmp_path / "labels.xlsx", match, PAPER), expected)


def test_what_is_skipped_is_counted(tmp_path):
    (tmp_path / "a.xml").write_text(SAME["other codes"])
    assert read_label_file(tmp_path / "a.xml").summary.endswith("Corner (1), Failed Counter Attack (1)")
    (tmp_path / "a.csv").write_text("start_frame,end_frame,phase\n1,5,Finishing\n5,9,\n")
    assert read_label_file(tmp_path / "a.csv").summary == "1 labels in a.csv; without a phase: rows (1)"


def test_45_10_in_a_long_second_half_is_settled_by_the_user(match, tmp_path):
    long = dataclasses.replace(match, time=match.time * 24, rate=10 / 24)
    (tmp_path / "a.csv").write_text("period,start_s,end_s,phase\n2,45:10,45:36,Finishing\n")
    file = read_label_file(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"line 2: 45:10 in period 2 .* `clock: period` or `clock: match`"):
        labels_on_frames(file, long, PAPER)
    for clock, start in (("match", 10), ("period", 2710)):
        labels = labels_on_frames(file, long, PAPER, MatchSettings(clock=clock))
        assert long.time[labels == 5][0] == pytest.approx(start, abs=2.4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start_frame,end_frame,phase\n1,5,Pressing\n", "line 2: unknown phase 'Pressing'; choose from Build Up"),
        ("start_frame,end_frame,phase\n1,50,Finishing\n40,60,Build Up\n", "line 3: overlaps line 2"),
        ("start_frame,end_frame,phase\n9,5,Finishing\n", "line 2: the end .* is before the start"),
        ("period,start_s,end_s,phase\n1,10,9000,Finishing\n", "line 2: second 9000 is outside period 1"),
        ("period,start_s,end_s,phase\n3,1,2,Finishing\n", "period 3 is not in the match"),
        ("start_s,end_s,phase\n1,2,Finishing\n", "need their period"),
        ("period,start_frame,end_frame,start_s,end_s,phase\n1,15,40,1.5,9,Finishing\n", "end_frame and end_s disagree"),
        ('period,start_s,end_s,phase\n1,"1,500",9,Finishing\n', "decimals or thousands"),
        ("period;start_s;end_s;phase\n1;1,5;1.200;Finishing\n", "decimals or thousands"),
        ("period,start_s,end_s,phase\n1,1,5,4,Finishing\n", "5 cells under 4 columns"),
        ("match_id,start_frame,end_frame,phase\nother,1,5,Finishing\n", "labels of match other"),
        ('start_frame,end_frame,phase,note\n1,5,Finishing,"late\n5,9,Build Up,\n', "line 2: a quote is not closed"),
        ('start_frame,end_frame,phase,note\n1,5,Finishing,"a\n5,9,Build Up,b"\n', "line 2: a quote is not closed"),
        ("start_frame,end_frame,phase\n#1,5,Finishing\n", "line 2: start_frame '#1' is not a number"),
        (
            "match_id,start_frame,end_frame,phase\nsynthetic-0,1,5,Finishing\nsynthetic-1,5,9,Finishing\n",
            "line 3: has labels of match synthetic-1",
        ),
        (timeline(("Possession", 11, 14, "Phase", "Build Up", "Phase", "Finishing")), "line 3: .* names two phases"),
        (timeline(("Build Up", 11, 14, "Phase", "Finishing")), "line 3: .* names two phases"),
        (timeline(("Build Up", 11, 14), ("Progresion", 20, 24)), "line 4: unknown phase 'Progresion'"),
        (timeline(("Build Up", 2, 4)), "line 3: .* before the first kick-off"),
        (timeline(("Corner", 11, 14)), r"holds no labels, only Corner \(1\)"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><file>&b;</file>'.encode("utf-16"), "declares entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "labels.csv">]><file>&b;</file>', "declares entities"),
    ],
)
def test_faults_name_the_row(text, message, match, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text, match, tmp_path)


@given(
    st.sampled_from(list(SAME.values())),
    st.integers(0, 150),
    st.integers(0, 4),
    st.text(',;:."\n\r\0-19e<>é', max_size=6),
)
def test_damaged_text_is_read_or_refused(match, tmp_path_factory, text, at, cut, noise):
    with contextlib.suppress(InputError):
        labels = read(text[:at] + noise + text[at + cut :], match, tmp_path_factory.getbasetemp())
        assert labels.shape == match.frame.shape
        assert set(labels) <= {-1, 2, 5}


@given(st.integers(0, 7200_00), st.sampled_from(".,"))
def test_times_round_trip(hundredths, point):
    minutes, seconds = divmod(hundredths / 100, 60)
    for text in (
        f"{hundredths / 100:.2f}",
        f"{minutes:.0f}:{seconds:05.2f}",
        f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}",
    ):
        assert Row("f", 1, {"t": text.replace(".", point)}).seconds("t") == pytest.approx(hundredths / 100)


def test_vendor_derived_labels(match):
    eight = load_taxonomy("skillcorner")

    def derived(name):
        return vendor_derived(np.where(match.owner >= 0, eight.find(name), -1), match)

    assert set(derived("build_up")) == {-1, PAPER.find("Maintenance"), PAPER.find("Finishing")}
    shot = match.events.row[match.events.kind == SHOT][0]
    assert derived("chaotic")[shot - 11 : shot - 1].tolist() == [-1] + [PAPER.find("Finishing")] * 9
    forward = np.gradient(match.ball[:, 0]) * (1 - 2 * match.owner)
    assert forward[derived("create") == PAPER.find("Progression")].mean() > 0 > forward[derived("create") == 0].mean()
