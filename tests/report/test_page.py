"""The report and the page of similar moments, in real browsers."""

import dataclasses
import time

import browsers
import numpy as np
import pandas as pd
import pytest

import jaxphase
from jaxphase.tracking.clock import match_minute
from jaxphase.tracking.match import SHOT, SHOT_OUTCOMES

TEAMS = ("Rovers", "<b>$\\x$</b></script><script>window.hacked=1</script>")
LISTED = "[...document.querySelectorAll('#clips li')].map((item) => item.id)"
PICTURE = "pitch.getContext('2d').getImageData(0, 0, pitch.width, pitch.height).data.reduce((a, b) => 31 * a + b | 0)"
CHOSEN = "document.querySelector('#clips [aria-selected=true]').id"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    match = jaxphase.synthetic_match(2, minutes=16)
    outcome = np.zeros_like(match.events.outcome)
    outcome[np.flatnonzero(match.events.kind == SHOT)[1]] = SHOT_OUTCOMES.index("goal")
    match = dataclasses.replace(match, teams=TEAMS, score=(1, 0), events=match.events._replace(outcome=outcome))
    folder = tmp_path_factory.mktemp("pages")
    jaxphase.save(annotation := jaxphase.annotate(match), folder)
    first = annotation.phases.iloc[3]
    jaxphase.save(jaxphase.similar(match, match_minute(first.period, first.start_s + 1), count=4), folder / "similar")
    return folder


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with browsers.browser(request.param, tmp_path_factory.mktemp("browser")) as own:
        yield own


@pytest.fixture
def visit(browser, folder):
    def go(fragment="", width=1280, page="report.html"):
        browser.visit((folder / page).as_uri() + fragment, width)
        browser.js(browsers.WATCH)

    yield go
    assert browser.js("window.errors") == [] and all(url.startswith("file:") for url in browser.requests)


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False)


def text(browser, id):
    return browser.js(f"document.getElementById('{id}').textContent")


def wait_for(browser, expression):
    for _ in range(600):
        if browser.js(expression):
            return
        time.sleep(0.05)
    pytest.fail(f"never true: {expression}")


def slider(browser):
    return browser.js("['min', 'value', 'max'].map((key) => Number(document.getElementById('scrub')[key]))")


def slide(browser, clock):
    browser.js(f"(scrub.value = {clock}, scrub.dispatchEvent(new Event('input')))")


def test_every_shots_clip_holds_it_and_is_its_teams(browser, visit, folder):
    shots = table(folder, "shots")
    visit("#kind=shots")
    assert len(shots) > 5 and browser.js(LISTED) == [f"shot-{event}" for event in shots.event]
    for shot in shots.itertuples():
        (start, _, end), at, minute = (
            slider(browser),
            20_000 * shot.period + shot.time_s,
            match_minute(shot.period, shot.time_s),
        )
        assert start <= at - min(shot.time_s, 7.9) and at < end
        assert text(browser, "heading").startswith(f"{minute} {shot.team}: ")
        slide(browser, at)
        assert text(browser, "clock") == minute
        browser.js("document.getElementById('next').click()")


def test_the_numbers_are_a_recount_of_the_tables(browser, visit, folder):
    phases, shots = table(folder, "phases"), table(folder, "shots")
    phases["seconds"], phases["success"] = (
        phases.end_s - phases.start_s,
        phases.outcome.isin(["goal", "shot", "advanced"]),
    )
    visit()

    def rows(section):
        cells = "(row) => [row.dataset.phase, [...row.querySelectorAll('td')].map((cell) => cell.textContent)]"
        own = f"(team) => Object.fromEntries([...team.querySelectorAll('tr[data-phase]')].map({cells}))"
        return browser.js(f"[...document.querySelectorAll('#{section} .pair > div')].map({own})")

    for team, attack, conceded, origins in zip(TEAMS, rows("attack"), rows("defence")[::-1], rows("shots")):
        own, taken = phases[phases.team == team], shots[shots.team == team]
        for phase, segments in own.groupby("phase"):
            minutes = "{}:{:02}".format(*divmod(round(segments.seconds.sum()), 60))
            share, success = f"{segments.seconds.sum() / own.seconds.sum():.0%}", f"{segments.success.mean():.0%}"
            assert attack[phase] == [minutes, share, str(len(segments)), success]
            assert conceded[phase][:3] == [minutes, success, str((taken.phase == phase).sum())]
        began = taken.phases_before.str.split(" > ").str[0].where(taken.phases_before != "", taken.phase)
        recount = {
            name: [str((began == name).sum()), str((taken.phase == name).sum())] for name in {*began, *taken.phase}
        }
        assert origins == recount
    more = shots.team.value_counts()
    assert f"{more.index[0]} took {more.iloc[0]} shots" in text(browser, "findings") and text(browser, "score") == "1–0"
    assert browser.js("window.hacked") is None


def test_a_filtered_list_steps_through_exactly_its_clips(browser, visit, folder):
    phases = table(folder, "phases").query("team == @TEAMS[1] and outcome in ['goal', 'shot', 'advanced']")
    phases = phases[phases.phase == phases.phase.mode()[0]]
    visit(width=360)
    browser.tap(f"#attack .pair > div:last-child tr[data-phase='{phases.phase.iloc[0]}'] td:last-child a")
    wait_for(browser, "location.hash.includes('clip=')")
    seen = []
    for _ in range(len(phases) + 1):
        seen.append(browser.js(CHOSEN))
        browser.js("document.getElementById('next').click()")
    expected = [f"phase-{own.period}-{own.start_frame}" for own in phases.itertuples()]
    assert len(expected) > 2 and seen == [*expected, expected[-1]]
    assert browser.js("document.documentElement.scrollWidth <= innerWidth")

    visit(browser.js("document.getElementById('link').hash"))
    assert (browser.js(LISTED), browser.js(CHOSEN)) == (expected, expected[-1])
    assert text(browser, "now").startswith(f"Now: {TEAMS[1]}, {phases.phase.iloc[0]}.")


def test_every_link_leads_to_clips(browser, visit):
    visit()
    for link in set(browser.js("[...document.querySelectorAll('header a, #findings a, td a')].map((a) => a.hash)")):
        browser.js(f"(location.hash = '{link}', 0)")
        wait_for(browser, "location.hash.includes('clip=')")


def test_a_clip_ends_where_it_does_however_it_is_paused(browser, visit):
    visit("#kind=shots")
    start, _, end = slider(browser)
    clip = browser.js(CHOSEN)
    assert "ends in a shot" in (slide(browser, end - 3) or text(browser, "chance"))
    slide(browser, end - 0.3)
    browser.tap("#play")
    wait_for(browser, "play.textContent === 'Play'")
    assert (slider(browser)[1], browser.js(CHOSEN)) == (pytest.approx(end), clip)
    # In one script, since a window may still be settling to its size.
    again = "(play.click(), play.click(), Number(scrub.value))"
    ended, now, rewound, first = browser.js(f"[{PICTURE}, {again}, {PICTURE}, (seek({start}), {PICTURE})]")
    assert now == pytest.approx(start) and ended != rewound == first


def test_by_keyboard_alone(browser, visit):
    visit()
    browser.press("Tab")
    browser.press("Enter")  # the goal
    wait_for(browser, "document.activeElement.id === 'play'")
    assert "Goal" in text(browser, "heading") and text(browser, "play") == "Pause"
    for _ in range(8):
        if browser.js("document.activeElement.id") != "clips":
            browser.press("Tab")
    listed = browser.js(LISTED)
    browser.press("ArrowDown")
    browser.press("Space")
    assert (browser.js(CHOSEN), text(browser, "play")) == (listed[2], "Play")
    browser.press("End")
    assert browser.js(CHOSEN) == listed[-1]


@pytest.mark.parametrize("owner", [-1, 0])
def test_a_match_in_which_one_team_or_none_has_the_ball(owner, browser, visit, folder):
    match = jaxphase.synthetic_match(2, minutes=2)
    annotation = jaxphase.annotate(dataclasses.replace(match, owner=np.full_like(match.owner, owner)))
    jaxphase.save(annotation, folder / str(owner), overwrite=True)
    visit(page=f"{owner}/report.html")
    assert len(browser.js(LISTED)) == len(annotation.phases) and text(browser, "count")
    assert browser.js("document.querySelectorAll('.track').length") == 2


def test_similar_moments_are_replayed(browser, visit, folder):
    visit(page="similar/similar.html", width=360)
    for own in table(folder / "similar", "similar").itertuples():
        browser.tap(f"#moment-{own.rank}")
        assert text(browser, "heading") == f"{own.minute} {own.team}: {own.phase}"
        assert slider(browser)[0] <= 20_000 * own.period + own.time_s < slider(browser)[2]
