import json

import pandas as pd
import pytest
from helpers import cli, long_table, table_folder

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
    files = ["frames.parquet", "phases.csv", "report.html", "sportscode.xml", "timeline.png"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == files
    assert "--overwrite" in cli("annotate", "season/m0", "--out", "out", cwd=tmp_path).stderr

    done = cli("evaluate", "--truth", "out/phases.csv", "--predicted", "out/phases.csv", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["phases"]["decoded"]["iotd_f1"] == pytest.approx(1)
    assert cli("styles", "season", "--out", "styles", cwd=tmp_path).returncode == 0
    assert pd.read_csv(tmp_path / "styles" / "styles.csv").groupby("team").matches.first().to_dict() == {
        "A": 2,
        "B0": 1,
        "B1": 1,
    }
