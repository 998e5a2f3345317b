"""Every provider, on the real files in kloppy's wheel."""

import gzip
import json
import zipfile

import kloppy.sportec
import numpy as np
import pytest
from helpers import samples, skillcorner_files, write_files

import jaxphase
from jaxphase.errors import InputError
from jaxphase.readers.source import kloppy_samples
from jaxphase.tracking.match import EVENT_KINDS, ROLES
from jaxphase.tracking.synthetic import synthetic_feed

HAWKEYE = [f"hawkeye_{part}.football.samples.{kind}" for part in ("1_1", "2_46") for kind in ("ball", "centroids")]
FOLDERS = {
    "tracab-dat": (25, "tracab_meta.xml", "tracab_raw.dat"),
    "tracab-json": (25, "tracab_meta.json", "tracab_raw.json"),
    "tracab-decimal-comma": (25, "tracab_meta_3.xml", "tracab_raw.dat"),
    "sportec": (25, "sportec_meta.xml", "sportec_positional_w_referee.xml", "sportec_events.xml"),
    "skillcorner": (10, "skillcorner_meta_data.json", "skillcorner_v3_raw_data.jsonl"),
    "pff": (29.97, "pff_metadata_10517.json", "pff_rosters_10517.json", "pff_10517.jsonl"),
    "metrica-csv": (25, "metrica_home.csv", "metrica_away.csv"),
    "metrica-epts": (25, "epts_metrica_metadata.xml", "epts_metrica_tracking.txt", "metrica_events.json"),
    "secondspectrum-xml": (25, "second_spectrum_fake_metadata.xml", "second_spectrum_fake_data.jsonl"),
    "secondspectrum-json": (
        25,
        "second_spectrum_fake_metadata.xml",
        "second_spectrum_fake_metadata.json",
        "second_spectrum_fake_data.jsonl",
    ),
    "hawkeye": (50, "hawkeye_meta.json", *HAWKEYE),
    "statsperform": (10, "statsperform_tracking_ma1.xml", "statsperform_tracking_ma25.txt"),
    "signality": (
        25,
        "signality_meta_data.json",
        "signality_venue_information.json",
        "signality_p1_raw_data_subset.json",
        "signality_p2_raw_data_subset.json",
    ),
}


def load(name, tmp_path):
    return jaxphase.load_match(samples(tmp_path / name, *FOLDERS[name][1:]))


@pytest.mark.parametrize("name", FOLDERS)
def test_reads_prepares_and_annotates(name, tmp_path):
    match = load(name, tmp_path)
    assert name.startswith(match.provider.replace("_", "").replace("sportvu", "statsperform"))
    assert match.rate == pytest.approx(FOLDERS[name][0], abs=0.02)
    assert (np.diff(match.clock) > 0).all()
    assert np.nanmax(np.abs(match.positions[..., 0])) > 10
    assert not (np.abs(match.positions) > (59, 41)).any()
    assert not (match.positions == 0).all(axis=-1).any()
    assert jaxphase.prepare(tmp_path / name, tmp_path / "data").matches == [match.id]
    annotation = jaxphase.annotate(match)
    jaxphase.save(annotation, tmp_path / "out")
    assert (len(annotation.phases) > 0) >= (name in ("hawkeye", "sportec", "statsperform"))


@pytest.mark.parametrize("name", ["pff", "hawkeye", "statsperform", "tracab-json"])
def test_home_goalkeeper_stands_on_the_left_in_every_period(name, tmp_path):
    match = load(name, tmp_path)
    keeper = (match.roles[match.identity[:, 0]] == ROLES.index("GK")) & (match.identity[:, 0] >= 0)
    for period in np.unique(match.period):
        assert match.positions[:, 0, :, 0][keeper & (match.period == period)[:, None]].mean() < -10


def test_units_and_axes(tmp_path):
    assert np.abs(load("tracab-dat", tmp_path).ball[2]) == pytest.approx([27.10, 37.22, 0.11])
    x, y = map(float, (kloppy_samples() / "metrica_home.csv").read_text().splitlines()[3].split(",")[-2:])
    assert load("metrica-csv", tmp_path).ball[0, :2] == pytest.approx([(x - 0.5) * 105, (0.5 - y) * 68], abs=1e-3)


def test_inference_is_reported(tmp_path):
    notes = " ".join(load("statsperform", tmp_path).notes)
    assert "team in possession: inferred" in notes
    assert "assumed 105 x 68" in notes


def test_kloppy_objects_in_any_coordinates(tmp_path):
    metadata, tracking, events = (kloppy_samples() / name for name in FOLDERS["sportec"][1:])
    match = jaxphase.load_match(
        kloppy.sportec.load_tracking(metadata, tracking), events=kloppy.sportec.load_event(events, metadata)
    )
    from_files = load("sportec", tmp_path)
    np.testing.assert_allclose(match.positions, from_files.positions, atol=0.05)
    assert match.events.kind.tolist() == from_files.events.kind.tolist()
    assert EVENT_KINDS[match.events.kind[0]] == "kick_off"


def test_pff_events_are_placed_by_video_time(tmp_path):
    folder = samples(tmp_path / "m", *FOLDERS["pff"][1:])
    game = {"gameEventType": "OTB", "homeTeam": False, "playerId": 4622, "setpieceType": "O"}
    records = [{"eventTime": 155.0, "gameEvents": game, "possessionEvents": {"possessionEventType": "SH"}}]
    (folder / "e.json").write_text(
        json.dumps([*records, {"gameEvents": {"gameEventType": "OUT"}, "possessionEvents": None}])
    )
    match = jaxphase.load_match(folder)
    assert (match.frame[match.events.row].tolist(), match.events.team.tolist()) == ([4645], [1])


@pytest.fixture(scope="module")
def files():
    return skillcorner_files(synthetic_feed(minutes=1)[0], 77)


TRACKING, METADATA = "77_tracking_extrapolated.jsonl", "77_match.json"


@pytest.mark.parametrize(
    "save",
    [
        lambda name, text: (name, "\ufeff" + text),
        lambda name, text: (name, text.replace("\n", "\r\n") + "\r\n"),
        lambda name, text: (name + ".gz", gzip.compress(text.encode())),
    ],
    ids=["byte-order mark", "crlf", "gzip"],
)
def test_saved_another_way(files, save, tmp_path):
    clean = jaxphase.load_match(write_files(tmp_path / "clean", files))
    other = jaxphase.load_match(write_files(tmp_path / "mé and you", dict(save(*item) for item in files.items())))
    np.testing.assert_array_equal(other.positions, clean.positions)
    assert [EVENT_KINDS[kind] for kind in other.events.kind] == ["recovery", "shot"]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (TRACKING, lambda text: text[: len(text) // 2], "truncated"),
        (METADATA, lambda text: text[:-20], "truncated"),
        (TRACKING, lambda _: "", "is empty"),
        (METADATA, lambda _: "<!DOCTYPE html><html>Sign in</html>", "HTML page"),
        (TRACKING, lambda _: b"\x89PNG\x00\xff", "no format"),
        (TRACKING, lambda _: "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (METADATA, lambda text: text.replace('"id": 77', '"id": 78'), "describes match 78"),
    ],
)
def test_bad_files_are_named(files, name, damage, cause, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        jaxphase.load_match(write_files(tmp_path, files | {name: damage(files[name])}))


def test_cache_notices_a_changed_file(files, tmp_path):
    assert jaxphase.load_match(write_files(tmp_path, files)).teams[0] == "Home"
    write_files(tmp_path, {METADATA: files[METADATA].replace('"Home"', '"Hone"')})
    assert jaxphase.load_match(tmp_path).teams[0] == "Hone"


def test_zip_archive(files, tmp_path):
    with zipfile.ZipFile(tmp_path / "match.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"delivery/{name}", text)
    assert jaxphase.load_match(tmp_path / "match.zip").id == "77"


def test_the_authors_layout(tmp_path):
    frames = range(200)
    nodes = [
        f"{f},{p},{int(p < 11)},0,{p * 3 - 30},{p - 10.5},{'TW' if p == 0 else 'IVL'}"
        for f in frames
        for p in range(22)
    ]
    files = {
        "Global_demo_a.csv": [
            "Frame,Frame_index,Episode,Episode_indices,ball_x,ball_y,ball_z",
            *(f"{1000 + f},{f},{f // 100},0,{f / 9},1,0" for f in frames),
        ],
        "Node_demo_a.csv": [
            "Frame_index,player_on_field_index,team_in_possession,is_IBA_player,player_x,player_y,player_position",
            *nodes,
        ],
        "Action_demo_a.csv": ["Frame_index,action_type,isSuccessful,is_possession_team", "190,ShotAtGoal,0,1"],
        "Label_demo_a.csv": [
            "Frame,Episode,Matchphases_new",
            *(f"{1000 + f},{f // 100},Counter attack" for f in frames),
        ],
    }
    write_files(tmp_path / "copy" / "a", {name: "\n".join(lines) for name, lines in files.items()})
    data = jaxphase.prepare("tgan-demo", tmp_path / "data", files=tmp_path / "copy")
    corpus = data.corpus("tgan", ["a"])
    assert (data.manifest["labels"], len(corpus.lengths), set(corpus.labels)) == ("authors", 2, {2})


def test_any_provider_takes_the_pitch_and_the_names_from_match_yaml(tmp_path):
    assumed = load("metrica-csv", tmp_path)
    write_files(tmp_path / "metrica-csv", {"match.yaml": "pitch_length: 73\npitch_width: 46\nhome: Rovers"})
    match = jaxphase.load_match(tmp_path / "metrica-csv")
    assert (match.pitch, match.teams[0]) == ((73, 46), "Rovers") and "assumed" not in " ".join(match.notes)
    np.testing.assert_allclose(match.positions, assumed.positions * (73 / 105, 46 / 68), atol=1e-3)
    write_files(tmp_path / "metrica-csv", {"match.yaml": f"home: {assumed.teams[1]}"})
    with pytest.raises(InputError, match="on the other side"):
        jaxphase.load_match(tmp_path / "metrica-csv")


def test_metrica_counts_from_the_kick_off_in_its_events(tmp_path):
    feed = synthetic_feed(minutes=1, rate=25)[0]
    places = (feed.position.reshape(-1, 2, 11, 2) / (105, -68) + 0.5)[np.r_[[0] * 350, :750]]
    ball = np.r_[np.full((350, 2), np.nan), feed.ball[:750, :2] / (105, -68) + 0.5]
    files = {"events.csv": "Team,Type,Subtype,Period,Start Frame,From\nAway,SET PIECE,KICK OFF,1,351,Player24\n"}
    for side, team in enumerate(("Home", "Away")):
        numbers = range(11 * side + 1, 11 * side + 12)
        lines = [",,," + f"{team},," * 11 + ",", ",,," + "".join(f"{n},," for n in numbers) + ","]
        lines.append("Period,Frame,Time [s]," + "".join(f"Player{n},," for n in numbers) + "Ball,")
        for row in range(1100):
            lines.append(",".join(map(str, [1, row + 1, (row + 1) / 25, *places[row, side].ravel(), *ball[row]])))
        files[f"{team}.csv"] = "\n".join(lines).replace("nan", "NaN")
    match = jaxphase.load_match(write_files(tmp_path, files))
    assert (match.frame[0], match.time[0]) == (351, pytest.approx(0, abs=0.05))
