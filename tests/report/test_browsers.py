"""The page's main path in Firefox, and its accessibility by axe-core."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.project import ECHO, ITEMS, REPOSITORY
from tests.report.reading import axe_violations, need


@pytest.fixture
def firefox(tmp_path):
    program = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    driver = Marionette(
        bin=program, port=0, headless=True, gecko_log=str(tmp_path / "firefox.log"), workspace=str(tmp_path)
    )
    driver.start_session()
    yield driver
    driver.cleanup()


def test_the_main_path_in_firefox(red, project, firefox):
    def texts(selector):
        return [element.text for element in firefox.find_elements(By.CSS_SELECTOR, selector)]

    def shows(expected, search, opened):
        Wait(firefox, timeout=10).until(lambda _: sorted(texts("#cards .id")) == expected)
        controls = [firefox.find_element(By.ID, name).get_property("value") for name in ("flag", "search")]
        assert (controls, texts("#cards .item[open] .id")) == (["made accuracy worse", search], [opened])

    firefox.navigate((project.path / "reports/index.html").as_uri())
    assert "Do not merge" in texts("h1")[0]
    firefox.find_element(By.PARTIAL_LINK_TEXT, "made accuracy worse").click()
    shows(red, "", red[0])
    firefox.find_element(By.ID, "search").send_keys("i007 grade")
    seventies = [key for key in red if key.startswith("i007")]
    firefox.find_element(By.CSS_SELECTOR, "#cards .item:last-child .id").click()
    assert f"Grade {seventies[-1]}." in texts("#cards .item:last-child")[0]
    firefox.refresh()
    shows(seventies, "i007 grade", seventies[-1])
    firefox.navigate("about:blank")
    firefox.go_back()
    shows(seventies, "i007 grade", seventies[-1])
    firefox.go_back()
    shows(red, "", red[0])


@pytest.fixture
def varied(red, project):
    """Besides a regression: criteria with classes, plans with pictures, and a suite that cannot load."""
    project.rows("both.jsonl", [item | {"tone": "ab"[n % 2]} for n, item in enumerate(ITEMS)])
    project.write("both.py", "def judge(request):\n    return {'grade': request['guess'], 'tone': 'a'}")
    criteria = {"grade": {"gold": "gold"}, "tone": {"gold": "tone", "task": "classify", "classes": ["a", "b"]}}
    judge = ECHO | {"function": "both.py:judge"}
    project.suite(
        "both.yaml", criteria=criteria, judge=judge, dataset={"path": "both.jsonl"}, perturbations=["temperature"]
    )
    plans = {"path": str(REPOSITORY / "fixtures/road_plans/plans.jsonl"), "images": "candidate_bev", "notes": "notes"}
    keys = {"scale": {"min": 0, "max": 1}, "thresholds": {"mae": {"max": 0.2}}}
    project.suite("plans.yaml", judge={"kind": "epdms"}, dataset=plans | {"system": "planner"}, **keys)
    project.write("broken.yaml", "task: score\njudges: {}")
    project.run()


def test_axe_finds_nothing(varied, open_report):
    for scheme, width, search in (("light", 1200, "i0061"), ("dark", 390, "s0-0005.p0"), ("light", 390, "i19")):
        page = open_report(f"#items?q={search}", color_scheme=scheme, viewport={"width": width, "height": 800})
        assert axe_violations(page) == {}
