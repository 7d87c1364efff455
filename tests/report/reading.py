"""What a person reads off the page."""

import os
import sys
from pathlib import Path

import pytest

AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")
PHONE, DESKTOP = {"width": 390, "height": 740}, {"width": 1280, "height": 720}


def need(found, name):
    if not found:
        (pytest.fail if os.environ.get("JUDGETESTS_REQUIRE_DATA") else pytest.skip)(f"{name} is not installed")
    return found


def ids(page):
    return page.locator("#cards .id").all_inner_texts()


def follow(page, link):
    """The ids that a link leads to, from every page of the list."""
    link.click()
    page.wait_for_function("() => document.activeElement.id === 'items'")
    while page.is_visible("#more"):
        page.click("#more")
    return ids(page)


def wait_for_a_frame(page):
    """A page loads its unsaved labels at its first frame."""
    page.evaluate("new Promise(requestAnimationFrame)")


def reload(page):
    page.reload()
    wait_for_a_frame(page)


def chosen(page):
    """The text of each control."""
    selects = page.locator(".filters select").evaluate_all("all => all.map(select => select.selectedOptions[0].text)")
    return [*selects, page.input_value("#search")]


def open_ids(page):
    return page.locator("#cards .item[open] .id").all_inner_texts()


def axe_violations(page):
    """With every fold open."""
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    page.evaluate(need(AXE.exists(), "axe-core") and AXE.read_text(encoding="utf-8"))
    results = page.evaluate("axe.run({resultTypes: ['violations']})")
    assert len(results["passes"]) > 20
    return {
        violation["id"]: violation["nodes"][0]["html"] + violation["nodes"][0]["failureSummary"]
        for violation in results["violations"]
    }


def is_in_view(locator):
    """Whether its top and its bottom are on the screen, and nothing lies over them."""
    return locator.evaluate(
        """node => {
            const box = node.getBoundingClientRect();
            const isUncovered = (y) => node.contains(document.elementFromPoint(box.left + 6, y));
            return isUncovered(box.top + 3) && isUncovered(box.bottom - 3);
        }"""
    )


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def downloaded(page, act, folder):
    """Puts the file that `act` saves into the folder, and gives its path."""
    with page.expect_download() as download:
        act()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
