"""What a person reads off the page."""

import os

import pytest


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


def chosen(page):
    """The text of each control."""
    selects = page.locator(".filters select").evaluate_all("all => all.map(select => select.selectedOptions[0].text)")
    return [*selects, page.input_value("#search")]


def open_ids(page):
    return page.locator("#cards .item[open] .id").all_inner_texts()
