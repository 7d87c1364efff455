import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.judges.endpoint.served import many_items
from tests.report.reading import need, wait_for_a_frame


@pytest.fixture(scope="module")
def browser():
    chromium = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def open_report(browser, project):
    """Opens a page from its file. The test fails on any console message, dialog or request for something else."""
    troubles, contexts = [], []

    def open_page(anchor="", file="reports/index.html", **settings):
        url = (project.path / file).as_uri()
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(str(trouble)))
        page.set_default_timeout(15_000)
        page.on(
            "request",
            lambda request: request.url.partition("#")[0] in (url, "about:blank") or troubles.append(request.url),
        )
        page.goto(url + anchor)
        if settings.get("java_script_enabled", True):
            wait_for_a_frame(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


@pytest.fixture
def red(project):
    """Right on five in six at the baseline. Then items 61 to 79 become 3, which 16 of them are not."""
    project.rows("items.jsonl", [item | {"kind": "xy"[n % 2]} for n, item in enumerate(many_items(100))])
    project.function(
        "return 3 if os.path.exists('worse') and 'i0060' < request.item_id < 'i0080' else request['guess']"
    )
    project.suite(judge={"prompt": "Grade {{ id }}."}, dataset={"slices": ["kind"]}, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    project.write("worse", "")
    project.run().assert_outcomes(passed=1, failed=2)
    return [f"i{n:04}" for n in range(61, 80) if n % 5 != 2 and n % 6]


@pytest.fixture
def two_suites(project):
    """Two files of one name, on other items. The judge `high` of each gives 5 throughout."""
    for team in ("north", "south"):
        rows = [
            item | {"id": f"{team}-{n:02}", "five": 5, "text": f"item {n} of the {team}"}
            for n, item in enumerate(many_items(40))
        ]
        rows[7]["text"] += ", where the light was green"
        project.rows(f"{team}.jsonl", rows)
        replay = {"kind": "replay", "path": f"../../{team}.jsonl"}
        judges = {"fair": replay | {"columns": {"verdict": "guess"}}, "high": replay | {"columns": {"verdict": "five"}}}
        project.suite(f"suites/{team}/answers.yaml", judges=judges, dataset={"path": replay["path"]})
    return project.run("suites")
