import codecs
import json

import pandas as pd
import pytest
from helpers import cli, long_table, table_folder, write_files

from jaxphase.bundled import bundled
from jaxphase.tracking.synthetic import synthetic_feed


@pytest.mark.parametrize(
    "arguments",
    [
        ("prepare", "absent", "--out", "out"),
        ("annotate", "absent", "--out", "out"),
        ("train", "absent", "--data", "data", "--out", "out"),
        ("train", "tgan", "--data", "absent", "--out", "out"),
        ("evaluate", "--truth", "absent", "--predicted", "absent"),
    ],
)
def test_a_missing_file_gets_one_line_and_no_output(arguments, tmp_path):
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("error: absent") and len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_annotate_evaluate_and_styles(tmp_path):
    for seed in (0, 1):
        table_folder(
            tmp_path / "season" / f"m{seed}", long_table(synthetic_feed(seed, minutes=1)[0]), f"home: A\naway: B{seed}"
        )
    assert cli("annotate", "season/m0", "--out", "out", cwd=tmp_path).returncode == 0
    files = ["frames.parquet", "phases.csv", "profiles.csv", "report.html", "sportscode.xml", "timeline.png"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".jaxphase-written.json", *files]
    assert "--overwrite" in cli("annotate", "season/m0", "--out", "out", cwd=tmp_path).stderr

    done = cli("evaluate", "--truth", "out/phases.csv", "--predicted", "out/phases.csv", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["phases"]["decoded"]["iotd_f1"] == pytest.approx(1)
    assert cli("styles", "season", "--out", "styles", cwd=tmp_path).returncode == 0
    assert pd.read_csv(tmp_path / "styles" / "styles.csv").groupby("team").matches.first().to_dict() == {
        "A": 2,
        "B0": 1,
        "B1": 1,
    }


def test_help_is_true():
    assert all(name in cli("train", "--help").stdout for name in bundled("configs"))
    assert "rules" not in cli("explain", "--help").stdout


def test_the_account_and_kick_offs_as_typed(tmp_path):
    folder = table_folder(tmp_path / "m", long_table(synthetic_feed(minutes=1)[0]), "home: Köln\naway: B")
    write_files(folder, {"log.csv": "frame,team,type\n5,Köln,Goal\n".encode("cp1252"), "video.mp4": b"\0\1"})
    said = cli("annotate", folder, "--out", tmp_path / "out", "--kick-off", "0:12").stdout
    assert "used: log.csv, match.yaml, tracking.csv" in said and "not used: video.mp4" in said
    assert "1 events, of which 1 are shots" in said
    assert "<start>12.000</start>" in (tmp_path / "out" / "sportscode.xml").read_text(encoding="utf-8")
    assert (tmp_path / "out" / "phases.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_styles_reports_two_matches_with_one_id(tmp_path):
    for seed in (0, 1):
        table_folder(tmp_path / "season" / str(seed) / "final", long_table(synthetic_feed(seed, minutes=1)[0]))
    done = cli("styles", "season", "--out", "styles", cwd=tmp_path)
    assert done.returncode == 1 and "match final is there twice" in done.stderr


def test_a_batch_too_large_for_any_memory(tmp_path):
    done = cli("train", "tgan", "--data", "d", "--out", "o", "train.batch=65536", "train.row=8192", cwd=tmp_path)
    assert len(done.stderr.splitlines()) == 1 and "lower train.batch" in done.stderr
