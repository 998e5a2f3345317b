"""Deliveries as providers really make them: thin or wrapped metadata, other generations, untidy events, damage."""

import dataclasses
import json
import re

import kloppy.metrica
import numpy as np
import pytest
from helpers import samples, write_files
from kloppy.domain import Dimension, MetricPitchDimensions

import jaxphase
from bench.formats import FORMATS, TEAMS, write_match
from bench.peers import with_kloppy
from jaxphase.errors import InputError
from jaxphase.graphs.chains import find_chains
from jaxphase.readers import blocks
from jaxphase.readers.finding import one_source
from jaxphase.readers.providers import metrica
from jaxphase.readers.source import kloppy_samples
from jaxphase.tracking.clean import clean
from jaxphase.tracking.events import with_events
from jaxphase.tracking.match import EVENT_KINDS, ROLES, SHOT, SHOT_OUTCOMES
from jaxphase.tracking.synthetic import synthetic_feed


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    """A format's files as {name: text}, and the match that they hold."""
    made = {}

    def files(format):
        if format not in made:
            folder = write_match(tmp_path_factory.mktemp(format), format, minutes=0.4)
            made[format] = (
                {path.name: path.read_text("utf-8") for path in folder.iterdir()},
                jaxphase.load_match(folder),
            )
        return dict(made[format][0]), made[format][1]

    return files


def assert_same_play(match, expected):
    np.testing.assert_allclose(match.clock, expected.clock, atol=1e-3)
    np.testing.assert_allclose(match.positions, expected.positions, atol=1e-3)
    np.testing.assert_array_equal(match.owner, expected.owner)


def largest(files):
    return max(files, key=lambda name: len(files[name]))


def indented(text):
    return json.dumps(json.loads(text), indent=2, sort_keys=True) if re.fullmatch(r"[\[{].*", text) else text


SAVED = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "indented": indented,
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("format", FORMATS)
def test_saved_another_way(format, how, delivered, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_011)
    monkeypatch.setattr(blocks, "_DOCUMENT_BYTES", 9001)
    files, expected = delivered(format)
    match = jaxphase.load_match(write_files(tmp_path, {name: SAVED[how](text) for name, text in files.items()}))
    assert_same_play(match, expected)
    assert (match.teams, match.player_names) == (expected.teams, expected.player_names)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_stops_short_is_named(format, delivered, tmp_path):
    files = delivered(format)[0]
    name = largest(files)
    cut = files[name].index(",", len(files[name]) * 2 // 3) + 1 if format != "sportec" else len(files[name]) // 2
    with pytest.raises(InputError, match=f"{name}: truncated"):
        jaxphase.load_match(write_files(tmp_path, files | {name: files[name][:cut]}))


def edited(change):
    def edit(text):
        return json.dumps(change(json.loads(text)))

    return edit


def without(*keys):
    return edited(lambda root: {key: value for key, value in root.items() if not key.startswith(keys)})


def match_sheet(_):
    squads = [
        [{"Id": str(100 + 11 * side + n), "Name": "N", "JerseyNumber": n + 1} for n in range(11)] for side in (0, 1)
    ]
    teams = {
        f"{word}Team": {"Name": TEAMS[side], "Players": squads[side]} for side, word in enumerate(("Home", "Away"))
    }
    return json.dumps({"MatchId": "7", "KickOffTime": {}, "Stadium": {"PitchLength": 105, "PitchWidth": 68}} | teams)


def wrapped(text):
    return f'{{"status": "ok", "data": [{text}]}}'


THIN = [
    ("skillcorner", "7_match.json", without("referees", "ball", "pitch", "home_team_score")),
    ("skillcorner", "7_match.json", wrapped),
    ("skillcorner", "7_tracking_extrapolated.jsonl", lambda text: re.sub(r'"timestamp": "[^"]*", ', "", text)),
    (
        "skillcorner",
        "7_tracking_extrapolated.jsonl",
        lambda text: re.sub(r'"group": "(h|a)[^"]*"', lambda m: f'"team_id": {1 + (m[1] == "a")}', text),
    ),
    (
        "skillcorner",
        "7_tracking_extrapolated.jsonl",
        lambda text: re.sub(r'"player_id": (\d+)', r'"player_id": "\1"', text),
    ),
    ("pff", "metadata.json", edited(lambda root: {key: root[0][key] for key in ("homeTeam", "awayTeam")})),
    ("pff", "7.jsonl", lambda text: re.sub(r'"jerseyNum":"(\d+)"', r'"jerseyNum":\1', text)),
    ("tracab", "metadata.json", without("Phase", "FrameRate", "GameID")),
    ("tracab", "metadata.json", wrapped),
    ("tracab", "raw.dat", lambda text: text.replace(":1,0,1,", ":2,99,7,10,10,0.0;1,98,-1,20,20,0.0;1,0,1,")),
    ("secondspectrum", "metadata.json", without("periods", "fps", "year", "homeOptaId", "homeScore")),
    ("secondspectrum", "metadata.json", lambda text: re.sub(r'"optaId": "\d+"', '"optaId": ""', text)),
    ("secondspectrum", "metadata.json", wrapped),
    ("secondspectrum", "metadata.json", match_sheet),
    (
        "sportec",
        "information.xml",
        lambda text: re.sub(r"<(Environment|Other|Trainer)[^>]*>| (Result|KickoffTime)=\"[^\"]*\"", "", text),
    ),
    ("sportec", "positions.xml", lambda text: re.sub(r'(X="[^"]*") (Y="[^"]*")', r"\2\n\1", text).replace('"', "'")),
    ("hawkeye", "metadata.json", match_sheet),
    ("statsperform", "ma1.json", edited(lambda root: {"matchInfo": root["matchInfo"]})),
    (
        "metrica-epts",
        "metadata.xml",
        lambda text: re.sub(r"<ProviderGlobalParameters>.*</ProviderGlobalParameters>", "", text),
    ),
    ("secondspectrum", "data.jsonl", lambda text: text.replace(", 0.0]", ", NaN]")),
    ("metrica-epts", "tracking.txt", lambda text: text.replace("2.151:", "2.151;:")),
]


@pytest.mark.parametrize(("format", "name", "edit"), THIN, ids=[f"{own[0]}-{n}" for n, own in enumerate(THIN)])
def test_thin_wrapped_or_of_another_generation(format, name, edit, delivered, tmp_path):
    files, expected = delivered(format)
    assert edit(files[name]) != files[name]
    match = jaxphase.load_match(write_files(tmp_path, files | {name: edit(files[name])}))
    assert_same_play(match, expected)
    assert match.teams == TEAMS and match.numbers.tolist() == expected.numbers.tolist()


@pytest.mark.parametrize("format", ["pff", "tracab", "secondspectrum", "hawkeye", "statsperform", "signality"])
def test_frames_that_say_who_is_who_need_no_metadata(format, delivered, tmp_path):
    files, expected = delivered(format)
    frames = {name: text for name, text in files.items() if not re.match("metadata|rosters|ma1|venue", name)}
    assert_same_play(jaxphase.load_match(write_files(tmp_path, frames)), expected)


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"metrica"}))
def test_damaged_metadata_is_blamed_itself(format, delivered, tmp_path):
    files = delivered(format)[0]
    name = next(name for name in files if re.search("match|metadata|information|ma1", name))
    with pytest.raises(InputError, match=f"{name}: truncated"):
        jaxphase.load_match(write_files(tmp_path, files | {name: files[name][:-3]}))


def test_metricas_tables_from_a_spreadsheet(delivered, tmp_path):
    files, expected = delivered("metrica")
    saved = {
        name: "sep=;\n" + text.replace(",", ";").replace(".", ",").replace("NaN", "") for name, text in files.items()
    }
    match = jaxphase.load_match(write_files(tmp_path, {name: text + ";" * 32 for name, text in saved.items()}))
    assert_same_play(match, expected)
    assert match.teams == ("Home", "Away")


def test_only_the_second_half_and_the_score(delivered, tmp_path):
    files, whole = delivered("secondspectrum")
    lines = [line for line in files["data.jsonl"].splitlines() if line.startswith('{"period": 2')]
    match = jaxphase.load_match(write_files(tmp_path, files | {"data.jsonl": "\n".join(lines)}))
    assert_same_play(match, whole.select(whole.period == 2))
    assert match.score == (2, 1)
    assert jaxphase.load_match(write_files(tmp_path, {"match.yaml": "score: 0:3"})).score == (0, 3)


@pytest.mark.parametrize("minute", [45, 46])
def test_hawk_eyes_added_time(minute, delivered, tmp_path):
    files, _ = delivered("hawkeye")
    for kind in ("ball", "centroids"):
        text = files.pop(f"2031_1_7_1_1.football.samples.{kind}")
        for name, stated in (("45", 45), ("45_1", minute)):
            files[f"2031_1_7_1_{name}.football.samples.{kind}"] = text.replace(
                '"match-minute": 1,', f'"match-minute": {stated},'
            )
    match = jaxphase.load_match(write_files(tmp_path, files))
    assert np.bincount(match.period).tolist() == [0, 1200, 600]
    assert match.time[[0, 600, 1200]] == pytest.approx([2640, 2700, 0], abs=1e-3)
    assert not any("inferred" in note for note in match.notes if "roles" not in note)


def test_kloppy_data_sets_in_any_coordinates(delivered, tmp_path):
    files, expected = delivered("skillcorner")
    dataset = with_kloppy.load(write_files(tmp_path, files), "skillcorner")
    centred = MetricPitchDimensions(
        Dimension(-52.5, 52.5), Dimension(-34, 34), pitch_length=105, pitch_width=68, standardized=False
    )
    others = [dataset.transform(to_coordinate_system=name) for name in ("opta", "statsbomb", "wyscout", "kloppy")]
    for other in [*others, others[-1].transform(to_pitch_dimensions=centred)]:
        np.testing.assert_allclose(jaxphase.load_match(other).positions, expected.positions, atol=0.02)


def dfl_events(*events, match="7"):
    rows = (f'<Event MatchId="{match}" EventTime="2031-03-01T{time}+01:00">{inner}</Event>' for time, inner in events)
    return f"<PutDataRequest>{''.join(rows)}</PutDataRequest>"


PLAY = '<Play Team="2" Player="115" Evaluation="unsuccessful"><Cross/></Play>'
DFL = [
    ("15:00:00", '<KickoffWhistle GameSection="firstHalf"/>'),
    ("15:00:01", PLAY),
    ("15:00:02", '<TacklingGame WinnerTeam="1" Winner="103" LoserTeam="2" Loser="115"/>'),
    ("15:00:03", '<OtherBallAction Team="1" Player="103"/>'),
    ("15:00:04", '<Caution Team="1" Player="103"/>'),
    ("16:00:01", '<ShotAtGoal Team="1" Player="109"><BlockedShot Player="113"/></ShotAtGoal>'),
    ("16:00:00", '<KickOff GameSection="secondHalf"><Play Team="1" Player="110"><Pass/></Play></KickOff>'),
]


def test_the_dfls_events_in_an_older_and_untidy_form(delivered, tmp_path):
    match = jaxphase.load_match(write_files(tmp_path, delivered("sportec")[0] | {"events.xml": dfl_events(*DFL)}))
    events = match.events
    assert [EVENT_KINDS[kind] for kind in events.kind] == ["cross", "duel", "other", "kick_off", "shot"]
    assert [match.player_ids[player] for player in events.player] == ["115", "103", "103", "110", "109"]
    assert match.time[events.row].tolist() == [1, 2, 3, 0, 1] and match.period[events.row].tolist() == [1, 1, 1, 2, 2]
    assert not events.success[0] and SHOT_OUTCOMES[events.outcome[-1]] == "blocked"


@pytest.mark.parametrize(
    "events", [dfl_events(*DFL, match="8"), dfl_events(DFL[0], ("15:00:01", PLAY.replace('"2"', '"9"')))]
)
def test_events_of_another_match_are_refused_by_name(events, delivered, tmp_path):
    with pytest.raises(InputError, match=r"events\.xml: has events of"):
        jaxphase.load_match(write_files(tmp_path, delivered("sportec")[0] | {"events.xml": events}))


def test_unreadable_events_do_not_cost_the_phases(delivered, tmp_path):
    write_files(tmp_path, delivered("sportec")[0] | {"events.xml": dfl_events(*DFL)[:-40]})
    annotation = jaxphase.annotate(tmp_path)
    assert len(annotation.phases) and "events not read: events.xml: truncated" in annotation.match.notes[-1]
    with pytest.raises(InputError, match=r"need events; events not read: events\.xml"):
        jaxphase.annotate(tmp_path, "shot")


def test_metricas_two_formats_of_events_agree_with_each_other_and_with_kloppy(tmp_path):
    folder = samples(tmp_path / "json", "epts_metrica_metadata.xml", "epts_metrica_tracking.txt", "metrica_events.json")
    match = jaxphase.load_match(folder)
    lines = ["Team,Type,Subtype,Period,Start Frame,From"]
    for own in json.loads((folder / "metrica_events.json").read_text())["data"]:
        details = own["subtypes"] if isinstance(own["subtypes"], list) else [own["subtypes"] or {"name": ""}]
        cells = own["team"]["name"], own["type"]["name"], "-".join(one["name"] for one in details), own["period"]
        lines.append(",".join(map(str, [*cells, own["start"]["frame"], own["from"]["id"]])))
    table = samples(tmp_path / "csv", "epts_metrica_metadata.xml", "epts_metrica_tracking.txt")
    events, from_table = (
        list(metrica.read_events(one_source(own), match))
        for own in (folder, write_files(table, {"e.csv": "\n".join(lines)}))
    )
    assert [own[:5] + own[6:8] for own in events] == [own[:5] + own[6:8] for own in from_table]
    theirs = kloppy.metrica.load_event(
        kloppy_samples() / "metrica_events.json", kloppy_samples() / "epts_metrica_metadata.xml"
    )
    assert sum(own.name == "SHOT" for own in events) == len(theirs.find_all("shot"))
    assert sum(own.outcome == "goal" and own.name == "SHOT" for own in events) == len(theirs.find_all("shot.goal"))
    assert sum(own.name == "THROW IN" for own in events) == 50


def test_metricas_table_names_its_players(delivered, tmp_path):
    rows = [
        "Away,SET PIECE,CORNER KICK,1,50,Player7",
        "Away,BALL LOST,CROSS,1,50,Player7",
        "Home,CARD,YELLOW,1,60,Player2",
    ]
    files = delivered("metrica")[0] | {"e.csv": "\n".join(["Team,Type,Subtype,Period,Start Frame,From", *rows])}
    match = jaxphase.load_match(write_files(tmp_path, files))
    (kind,), (player,), (success,) = match.events.kind, match.events.player, match.events.success
    assert (EVENT_KINDS[kind], match.player_ids[player], success) == ("corner", "away_7", False)


@pytest.mark.parametrize("located", [True, False])
def test_a_shot_that_is_early_or_late_by_itself_keeps_its_chain(located):
    feed, events = synthetic_feed(minutes=30)
    match, rng = clean(feed), np.random.default_rng(0)
    slipped = [
        own._replace(seconds=own.seconds + rng.uniform(-2, 6), x=own.x if located else np.nan)
        if own.name == "shot"
        else own
        for own in events
    ]
    right, found = (with_events(match, own) for own in (events, slipped))
    shots = found.events.kind == SHOT
    assert (match.owner[found.events.row] == found.events.team)[shots].all()
    positive = [find_chains(own).outcomes[np.cumsum(find_chains(own).lengths) - 1, 0].sum() for own in (right, found)]
    assert positive[1] >= 0.85 * positive[0] > 5


def test_a_period_whose_positions_are_under_the_other_teams_players():
    feed = synthetic_feed(minutes=10)[0]
    places, rows = feed.position.reshape(-1, 22, 2).copy(), np.flatnonzero(feed.alive & (feed.frame % 20 < 10))
    places[rows, 11 * feed.owner[rows] + 9] = feed.ball[rows, :2] + 0.3
    right = clean(dataclasses.replace(feed, position=places.reshape(-1, 2).copy()))
    places[feed.period == 2] = np.roll(places[feed.period == 2], 11, axis=1)
    match = clean(dataclasses.replace(feed, position=places.reshape(-1, 2)))
    assert_same_play(match, right)
    assert np.array_equal(match.identity, right.identity) and not right.notes
    assert match.notes[0].startswith("period 2: each team's positions were under the other's players")


def test_skillcorners_left_and_right_midfield_are_central():
    match = jaxphase.load_match("sample")
    people = json.loads((kloppy_samples() / "skillcorner_match_data.json").read_text("utf-8"))["players"]
    ids = [str(own["id"]) for own in people if own["player_role"]["acronym"] in ("LM", "RM")]
    assert {ROLES[match.roles[match.player_ids.index(id)]] for id in ids} == {"Mid"}
