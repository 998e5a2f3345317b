import dataclasses
import shutil

import kloppy.sportscode
import numpy as np
import pandas as pd
import pytest

import jaxphase
from jaxphase.analysis.profiles import team_profiles
from jaxphase.readers.labels import read_labels
from jaxphase.report import match_figures

TEAMS = ("=1+1", "<b>$\\x$</b></script><script>window.hacked=1</script>")


@pytest.fixture(scope="module")
def annotation(match):
    return jaxphase.annotate(dataclasses.replace(match, teams=TEAMS))


@pytest.fixture(scope="module")
def folder(annotation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    jaxphase.save(annotation, folder, kick_offs={1: 30.0, 2: 1000.0})
    return folder


def test_names_stay_text_in_spreadsheets(folder):
    assert set(pd.read_csv(folder / "phases.csv").team) == {"'=1+1", TEAMS[1]}


def test_sportscode_is_read_back_by_kloppy_and_as_labels(annotation, folder):
    codes = [
        code for code in kloppy.sportscode.load(folder / "sportscode.xml").codes if not code.code.startswith("Period")
    ]
    assert [code.code for code in codes] == annotation.phases.phase.tolist()
    assert [code.labels["Team"] for code in codes] == annotation.phases.team.tolist()
    assert codes[0].timestamp.total_seconds() == pytest.approx(30 + annotation.phases.start_s[0])
    labels = (
        read_labels(folder / name, annotation.match, annotation.taxonomy) for name in ("sportscode.xml", "phases.csv")
    )
    np.testing.assert_array_equal(*labels)


def test_figures_draw(annotation, tmp_path):
    shares = match_figures.phase_shares(team_profiles(annotation.phases, annotation.taxonomy), annotation.taxonomy)
    assert sum(bar.get_width() for bar in shares.axes[0].patches) == pytest.approx(200, abs=0.1)
    for figure in (shares, match_figures.phase_maps(annotation), match_figures.phase_transitions(annotation)):
        figure.savefig(tmp_path / "figure.png")


@pytest.mark.parametrize("width", [1366, 390])
def test_the_page_in_a_browser(width, annotation, folder):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": width, "height": 800})
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.clock.install()
        page.goto((folder / "report.html").as_uri())
        page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
        assert TEAMS[1] in page.inner_text("h1") and page.evaluate("window.hacked") is None
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".segment").count() == len(annotation.phases)

        def picture():
            return page.evaluate("document.getElementById('pitch').toDataURL()")

        phases = annotation.phases
        segment = phases.loc[(phases.end_s - phases.start_s).nlargest(2).index[1]]
        page.locator(".segment").nth(segment.name).click(force=True)
        assert page.text_content("#now") == f"{segment.team}: {segment.phase}"
        first = picture()
        page.clock.run_for(1000)
        assert float(page.input_value("#scrub")) == pytest.approx(segment.start_s + 1, abs=0.1) and picture() != first
        page.click("#play", force=True)
        paused = picture()
        page.clock.run_for(1000)
        assert (page.text_content("#play"), picture()) == ("Play", paused)
        page.evaluate("s => { scrub.value = s; scrub.dispatchEvent(new Event('input')) }", segment.start_s)
        assert picture() == first
        assert (errors, len(requests)) == ([], 1)
