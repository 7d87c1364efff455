"""A link, a reload and Back all give the same list, and search finds an item wherever it is."""

import re
from contextlib import contextmanager

from judgetests.results import details
from judgetests.results.records import Place
from tests.project import output
from tests.report.reading import chosen, follow, ids, open_ids


def narrow_down(page):
    page.select_option("#list", label="south/answers [high-d]")
    page.select_option("#flag", "wrong")
    page.select_option("#sort", "id")
    page.locator("#search").press_sequentially("south-1")
    page.click("#cards .item:nth-child(3) > summary")


@contextmanager
def following_the_address(page):
    """The browser tells the page of a new address a moment after it has changed."""
    page.evaluate("window.isFollowed = false; addEventListener('hashchange', () => window.isFollowed = true)")
    yield
    page.wait_for_function("() => window.isFollowed !== false")


def go_back(page, steps):
    for _ in range(steps):
        with following_the_address(page):
            page.go_back()


NARROWED = ["south/answers [high-d]", "wrong (32)", "All", "Id", "south-1"]
WRONG_TEENS = [f"south-{n}" for n in range(10, 20) if n % 5 != 4]


def test_a_link_a_reload_and_back_from_another_page_keep_the_view(two_suites, open_report):
    page = open_report()
    narrow_down(page)
    shared = open_report("#" + page.url.partition("#")[2])
    page.reload()
    assert (chosen(page), ids(page), open_ids(page)) == (NARROWED, WRONG_TEENS, ["south-12"])
    page.goto("about:blank")
    page.go_back()
    for tab in (page, shared):
        assert (chosen(tab), ids(tab), open_ids(tab)) == (NARROWED, WRONG_TEENS, ["south-12"])
        assert all(re.search(r"judged\s*5", line) for line in tab.locator("#cards .item > summary").all_inner_texts())


def test_back_undoes_one_step_at_a_time(two_suites, open_report):
    page = open_report()
    at_first = chosen(page), ids(page)
    narrow_down(page)
    with following_the_address(page):
        page.click("nav >> text=Verdict")
    page.reload()
    assert chosen(page) == NARROWED
    go_back(page, 2)
    assert chosen(page) == [*NARROWED[:4], ""]
    assert ids(page)[:2] == ["south-00", "south-01"]
    go_back(page, 3)
    assert (chosen(page), ids(page)) == at_first


def test_an_items_own_link_opens_it_however_far_down_it_is(two_suites, open_report):
    page = open_report()
    page.fill("#search", "north-39")
    last = page.locator("#cards .item").last
    last.locator("summary").first.click()
    judge = last.locator(".whose").inner_text()
    for address in (page.url, last.get_by_text("Link to this item").get_attribute("href")):
        linked = open_report("#" + address.partition("#")[2], viewport={"width": 1000, "height": 600})
        card = linked.locator("#cards .item[open]")
        assert open_ids(linked) == ["north-39"]
        assert judge in card.inner_text() + chosen(linked)[0]
        assert 0 < card.bounding_box()["y"] < 500


def test_a_link_from_another_report_says_what_is_missing(two_suites, open_report):
    page = open_report("#items?judge=gone&item=%3Cb%3Ex&sort=constructor&q=%")
    assert "no judge “gone” and no order “constructor” and no item “<b>x”" in page.inner_text("#meaning")
    assert chosen(page) == ["All judges", "All", "All", "Most urgent", "%"]


def test_search_covers_every_list_by_words_in_any_order(two_suites, open_report):
    page = open_report()
    page.fill("#search", "GRÉEN  light")
    assert sorted(ids(page)) == ["north-07", "north-07", "south-07", "south-07"]
    page.fill("#search", '"green light"')
    assert ids(page) == []
    page.fill("#search", '"light was green" south')
    assert ids(page) == ["south-07"] * 2
    page.select_option("#list", label="north/answers [fair-d]")
    assert ids(page) == []
    assert follow(page, page.get_by_text("Show 2 more that match")) == ["south-07"] * 2
    assert chosen(page)[0] == "All judges"


def test_search_says_what_it_could_not_search(project, open_report, monkeypatch):
    monkeypatch.setattr(details, "DETAILED_FIRST", 5)
    project.suite()
    project.run()
    page = open_report("#items?q=i03")
    assert ids(page) == ["i03"]
    assert re.match("Not searched.*replies and frames of 15 items", page.inner_text("#left-out"))


def test_two_suites_of_one_name_have_their_own_links(two_suites, open_report):
    links = dict(re.findall(r"suites/(\w+)/answers.yaml:\d+ +reports/index.html(#\S+)", output(two_suites)))
    assert len(set(links.values())) == 2
    for team, link in links.items():
        page = open_report(link)
        section = page.locator(":target")
        assert {key.partition("-")[0] for key in follow(page, section.get_by_text("32 wrong items", exact=True))} == {
            team
        }
    every_id = page.locator("[id]").evaluate_all("all => all.map(node => node.id)")
    assert len(every_id) == len(set(every_id))


def test_names_that_read_alike_have_other_section_ids():
    places = [
        ("suites/a.yaml", "b-c", "d"),
        ("suites/a-b.yaml", "c", "d"),
        ("suites/a.yaml", "b", "c-d"),
        ("suites/a.yml", "b-c", "d"),
        ("a.yaml", "b-c", "d"),
        ("suites/a.yaml", "b c", "d"),
        ("suites/a.yaml", "b_c", "d"),
    ]
    anchors = [
        Place(suite=re.sub(r".*/|\..*", "", file), file=file, judge=judge, dataset=dataset).section_id
        for file, judge, dataset in places
    ]
    assert (anchors[0], len(set(anchors))) == ("a-b-c-d", len(places))


def test_a_reload_scrolls_to_the_open_item(two_suites, open_report):
    page = open_report(viewport={"width": 1280, "height": 800})
    page.select_option("#flag", "wrong")
    page.click("#cards .item:nth-child(20) > summary")
    page.mouse.wheel(0, 400)
    page.reload()
    page.wait_for_timeout(300)  # The browser's own scrolling comes late.
    assert 0 < page.locator("#cards .item[open]").bounding_box()["y"] < 600
