import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.errors import InputError
from jaxphase.readers.labels import read_labels, vendor_derived
from jaxphase.readers.sheets import Row
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.match import SHOT

PAPER = load_taxonomy("paper")
XML = "<file><ALL_INSTANCES>{}</ALL_INSTANCES></file>"
INSTANCE = "<instance><start>{}</start><end>{}</end><code>{}</code></instance>\n"
SAME = {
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
    "sportscode": XML.format(
        "".join(
            INSTANCE.format(*row)
            for row in [
                (10, 130, "1st Half"),
                (11.5, 14, "Counter attack"),
                (900, 901, "Period 2"),
                (960, 962.5, "Finishing"),
            ]
        )
    ),
}


def read(text, match, folder):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(folder / "labels.csv", match, PAPER)


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_labels(name, match, tmp_path):
    expected = np.full(len(match.frame), -1)
    expected[15:40], expected[1800:1825] = 2, 5
    np.testing.assert_array_equal(read(SAME[name], match, tmp_path), expected)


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
        ("start_frame,end_frame,phase\n1,5,Finishing\n".encode("utf-16"), "save it as UTF-8"),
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
