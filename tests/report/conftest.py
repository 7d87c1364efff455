import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("JUDGETESTS_REQUIRE_DATA") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def open_report(browser, project):
    """Opens index.html from its file. The test fails on any console message, dialog or request for something else."""
    troubles, contexts = [], []

    def open_page(anchor="", **settings):
        url = (project.path / "reports/index.html").as_uri()
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(str(trouble)))
        page.on("request", lambda request: request.url == url or troubles.append(request.url))
        page.goto(url + anchor)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
