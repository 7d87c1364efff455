"""The page's words and its tables say the same, and each capability has its place."""

import re

import numpy as np
import pytest
from scipy.stats import pearsonr

from judgetests.report.assurance import assurance
from judgetests.results.gather import CheckResult, gather
from judgetests.results.records import CheckRecord, Row
from tests.judges.endpoint.served import many_items
from tests.project import ITEMS, PAIRS
from tests.report.reading import follow, ids


def said_of(*thresholds):
    place = {"suite": "s", "file": "s.yaml", "judge": "j", "dataset": "d"}
    checks = [
        CheckRecord(
            **place,
            test=f"{name}[j-d]",
            line=1,
            status="passed",
            limits=f"{prefix}{limit}",
            is_on_the_interval=prefix.startswith("CI"),
            row=Row(**place, metric=name, value=value, ci=ci),
            **{"max" if "<" in prefix else "min": limit},
        )
        for name, value, ci, prefix, limit in thresholds
    ]
    return " ".join(assurance(gather([CheckResult(check=check) for check in checks])))


ROOMY = ("compression", 0.95, (0.91, 1.0), ">= ", 0.7)


@pytest.mark.parametrize(
    ("other", "intervals", "nearest"),
    [
        (("coverage", 0.84, (0.75, 0.92), ">= ", 0.9), "clear of the limit for 1 and crosses it for 1.", "coverage"),
        (("coverage", 0.84, (0.79, 0.89), ">= ", 0.9), "and lies wholly past it for 1.", "coverage"),
        (("mae", 0.74, (0.70, 0.78), "<= ", 0.75), "and crosses it for 1.", "mae"),
        (("mae", 0.01, (0.009, 0.011), "<= ", 0.05), "is clear of the limit for each.", "compression"),
        (("invalid_rate", 0, (0, 0.07), "<= ", 0.05), "and crosses it for 1.", "compression"),
        (("system_kendall", 0.81, None, ">= ", 0.8), "There is no interval for 1.", "system_kendall"),
    ],
)
def test_the_nearest_to_failing_and_where_the_intervals_lie(other, intervals, nearest):
    said = said_of(ROOMY, other)
    assert intervals in said
    assert f"Nearest to failing: {nearest} of" in said


def test_a_bound_is_as_near_as_its_intervals_end():
    assert "failing: kappa" in said_of(
        ("kappa", 0.8, (0.71, 0.9), "CI >= ", 0.7), ("mae", 0.5, (0.4, 0.6), "<= ", 0.55)
    )


def test_the_headline_leaves_out_the_replies_that_the_table_does(project, open_report):
    rows = [item | {"guess": "hm" if n % 25 == 0 else item["guess"]} for n, item in enumerate(many_items(100))]
    project.rows("items.jsonl", rows)
    project.suite(invalid="exclude", thresholds={"pearson": {"min": 0.99}})
    printed = project.run().stdout.str()
    gold, said = np.array([(row["gold"], row["guess"]) for row in rows if row["guess"] != "hm"]).T
    page, r = open_report(), pearsonr(gold, said).statistic
    found, failures = int((said[gold <= 2] <= 2).sum()), int((gold <= 2).sum())
    assert f"(r = {r:.2f})" in page.inner_text(".judge > summary")
    assert f"({found} of {failures})" in page.inner_text(".judge > summary")
    assert f"found {found} of {failures} failures" in printed
    assert page.locator(".checks .value").first.inner_text() == f"{r:.2f}"
    assert "leave out 4 items with an invalid reply" in page.inner_text(".judge")


def test_a_replays_card_has_its_notes_and_its_question_and_candidates(project, open_report):
    project.rows(
        "items.jsonl", [pair | {"question": "Which way?", "why": "It is safer.", "said": "A"} for pair in PAIRS]
    )
    judge = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "said"}}
    project.suite(task="pairwise", judge=judge, dataset={"notes": ["why"]}, perturbations=[])
    project.run()
    assert re.search(r"Which way\?\s*A\s*bad\s*B\s*good\s*why\s*It is safer", open_report().inner_text("#cards .item"))


def test_on_a_phone_every_figure_of_a_check_is_on_the_screen_and_wide_tables_say_so(red, open_report):
    page = open_report(viewport={"width": 390, "height": 800})
    row = page.locator(".checks tr.failed").first
    for cell, text in ((".value", "0.71"), (".ci", "0.61 to 0.79"), (".limits", ">= 0.8"), (".since", "-0.120")):
        box = row.locator(cell).bounding_box()
        assert text in row.locator(cell).inner_text()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390
    hint = "box => getComputedStyle(box, '::before').content"
    assert "Scroll sideways" in page.locator("[aria-label='Against the baseline'].wider").evaluate(hint)
    assert page.get_by_label("Checks").evaluate(hint) == "none"


def test_the_items_that_moved_most_show_the_perturbed_verdict_and_the_move(project, open_report):
    project.function("""
        moves = {'i04': -3.5, 'i00': 2} if request.perturbation == 'temperature' and request.sample == 1 else {}
        return request['guess'] + moves.get(request.item_id, 0)
    """)
    project.suite(perturbations=["temperature"])
    project.run()
    page = open_report("#items?sort=moved")
    first, second = page.locator("#cards .item > summary").all_inner_texts()[:2]
    assert re.search(r"i04.*judged\s*5\s*under temperature\s*1.5\s*moved\s*-3.5", first, re.S)
    assert re.search(r"i00.*judged\s*1\s*under temperature\s*3\s*moved\s*\+2", second, re.S)
    assert re.search(r"temperature\s*5, 1.5, 5", page.inner_text("#cards .card"))


def test_criteria_are_summed_up_together_and_shown_on_each_card(project, open_report):
    project.rows("items.jsonl", [item | {"tone": "ab"[n % 2]} for n, item in enumerate(ITEMS)])
    project.function("return {'grade': request['guess'], 'tone': 'a'}")
    criteria = {"grade": {"gold": "gold"}, "tone": {"gold": "tone", "task": "classify", "classes": ["a", "b"]}}
    project.suite(criteria=criteria)
    project.run()
    page = open_report("#items?q=i01")
    assert re.search(r"(?s)grade.*✓.*accuracy 0.85.*tone.*✕.*accuracy 0.50", page.inner_text("table.criteria"))
    assert re.search(r"grade\s*2\s*✓ gold 2\s*tone\s*a\s*✕ gold b", page.inner_text(".tiles.criteria"))


def test_ranking_shows_the_systems_and_leads_to_the_wrong_picks(project, open_report):
    scores = {"p": [(5, 4), (3, 2), (1, 3)], "q": [(4, 2), (2, 1), (3, 5)]}
    rows = [
        {"id": f"{prompt}{system}", "prompt": prompt, "by": system, "gold": gold, "guess": guess}
        for prompt, answers in scores.items()
        for system, (gold, guess) in zip("xyz", answers, strict=True)
    ]
    project.rows("items.jsonl", rows)
    project.suite(dataset={"cluster": "prompt", "system": "by"}, thresholds={"top1_accuracy": {"min": 0.9}})
    project.run()
    page = open_report()
    assert [
        line.split() for line in page.get_by_label("Ranking of the systems").locator("tbody tr").all_inner_texts()
    ] == [
        ["x", "1", "2", "(lower)", "4.500", "3.000", "2"],
        ["y", "2", "3", "(lower)", "2.500", "1.500", "2"],
        ["z", "3", "1", "(higher)", "2.000", "4.000", "2"],
    ]
    assert follow(page, page.locator(".problem").get_by_text("1 mispicked item")) == ["qz"]


def test_a_card_has_each_raters_label(project, open_report):
    project.rows("items.jsonl", [item | {"r1": 2, "r2": None, "r3": 4} for item in ITEMS])
    project.suite(dataset={"raters": ["r1", "r2", "r3"]})
    project.run()
    page = open_report("#items?q=i03")
    assert ids(page) == ["i03"]
    assert re.search(r"gold\s*4\s*raters\s*2, 4", page.inner_text(".tiles"))


def test_a_crash_is_told_once_for_all_of_a_judges_criteria(project):
    project.function("raise MemoryError('no room')")
    project.suite(criteria={"grade": {"gold": "gold"}, "again": {"gold": "gold"}})
    ending = project.run().stdout.str().partition("= judgetests =")[2].partition("short test summary")[0]
    first_screen = (project.path / "reports/index.html").read_text().partition('<h2 id="judges">')[0]
    assert (ending.count("\nerror "), first_screen.count("<pre>")) == (1, 1)
    assert "and 3 more" in ending
