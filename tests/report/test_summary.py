"""summary.md, as a Markdown renderer reads it."""

import html
import re

import pytest
from markdown_it import MarkdownIt

import judgetests
from judgetests.gate.outcome import Accepted, Note
from judgetests.report.summary import render_summary
from tests.project import ECHO
from tests.report.runs import DETECTABLE, check, green_checks, guessing, run_of

COMMENT_LIMIT = 65_536
"""GitHub's, in characters. In bytes it holds whichever way they are counted."""
OUR_TAGS = {"h2", "h3", "p", "ul", "li", "strong", "em", "code", "pre", "br", "sub", "details", "summary"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def rendered(results):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(render_summary(results))


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", page.replace("<br>", " "))).split())


def unfolded(page):
    return words(re.sub("(?s)<details>.*?</details>", "", page))


def assert_is_well_formed(page):
    opened = []
    for closes, tag in re.findall(r"<(/?)(\w+)", page):
        assert tag in OUR_TAGS
        if closes:
            assert opened.pop() == tag
        elif tag != "br":
            opened.append(tag)
    assert opened == []
    assert "<td></td>" not in page
    assert re.search(r"<sub>Finished [^<]*</sub></p>\n$", page)


def test_a_green_run_is_its_verdict_with_the_rest_folded():
    page = rendered(run_of(green_checks(45)))
    assert_is_well_formed(page)
    assert unfolded(page).startswith("✅ judgetests: May merge 90 passed. Finished ")
    assert page.count("<tr>") == 1 + 90
    assert DETECTABLE in page
    assert "Left out" not in page


def test_what_changed_comes_first(workbench):
    def run(right, least, **options):
        guessing(workbench, right)
        broken = {"broken": ECHO | {"function": "judge.py:absent"}} if right == 60 else {}
        workbench.suite(judges={"j": ECHO} | broken, thresholds={"accuracy": {"min": least}}, regression={})
        page = rendered(judgetests.evaluate("suite.yaml", progress=False, **options))
        assert_is_well_formed(page)
        return unfolded(page)

    assert re.search(r"Worth knowing .* recorded \S+ with 100 items", run(80, 0.7, update_baseline=True))
    worse = run(60, 0.7)
    assert re.match(r"❌ judgetests: Do not merge .* What got worse or fell short .*accuracy.* 0.80+ to 0.60", worse)
    assert re.search(r"suite \[broken-d\].*absent", worse)
    assert re.match(r"✅ .* What got better .*accuracy 0.800 -> 1.000", run(100, 0.7))
    loosened = run(80, 0.5, update_baseline=True, accept_regression="A harder set")
    assert re.match(r'✅ .* Loosened or accepted .*0\.7.*0\.5.* The reason given: "A harder set"', loosened)
    assert "Smallest drop" not in worse + loosened


def test_a_partial_run_says_what_did_not_run():
    said = unfolded(rendered(run_of([check("j"), check("k", "skipped", message="")])))
    assert "no verdict on the merge 1 passed, 1 skipped. Not run: suite.yaml::kappa[k-d]." in said


def test_the_same_failure_in_two_suites_is_told_apart():
    failed = check("j", "failed")
    results = run_of([failed.model_copy(update={"suite": f"{at}/suite", "file": f"{at}/suite.yaml"}) for at in "ab"])
    assert "in full a/suite [j-d] Measured b/suite [j-d] Measured" in words(rendered(results))


def test_the_folded_lists_are_cut_first_and_say_by_how_much():
    results = run_of([*green_checks(2000), *(check(f"bad{n}", "failed") for n in range(30))])
    page = rendered(results)
    assert_is_well_formed(page)
    assert 0.8 * COMMENT_LIMIT < len(render_summary(results).encode()) < COMMENT_LIMIT - 1000
    assert (page.count("<li>❌"), unfolded(page).count("kappa is 0.40")) == (30, 10)
    assert page.count("<td>failed</td>") == 30
    assert f"Left out for length: {4030 - page.count('<tr>') + 1:,} of 4,030." in page


@pytest.mark.parametrize("unit", ["🚗", "`", "\x1b", "<|*\n", "\ud800"], ids=ascii)
def test_no_run_is_too_long_for_a_comment(unit):
    huge = "x" + unit * 1600
    checks = [check(f"{n}{huge}", "error", message=f"{n}{huge}") for n in range(40)]
    checks += [
        check(f"{n}{huge}", name="regression", notes=[Note(f"{n}{huge[:700]}"), Note(f"{n}{huge[:700]}", "gain")])
        for n in range(10)
    ]
    checks += [check("last", name="guard", accepted=[Accepted(huge, f"Because {huge}")] * 40)]
    results = run_of(checks, other_failures=[huge], not_run=[huge])
    assert len(render_summary(results).encode(errors="replace")) < COMMENT_LIMIT - 1000
    page = rendered(results)
    assert_is_well_formed(page)
    assert page.startswith("<h2>❌ judgetests: Do not merge</h2>")
    assert page.count("<h3>") == 4
    for said in ('The reason given: "Because', "(cut short)", "of 40. The full report has them all."):
        assert said in unfolded(page)


@pytest.mark.parametrize(
    "text",
    ["</details><b>x", "a|b `c` ``d", "**a** _b_ ~~c~~", "[a](b) ![c](d) &amp; $x$ \\", "# a", "- a", "1. a", "```"],
)
def test_users_text_stays_text(text):
    checks = [
        check(text, "error", message=text),
        check("j", name="guard", accepted=[Accepted(text, text)], notes=[Note(text)]),
    ]
    page = rendered(run_of(checks, outages={text: text}))
    assert_is_well_formed(page)
    assert f'suite [j-d]: {text} The reason given: "{text}"' in unfolded(page)
    cells = [words(cell) for cell in re.findall("<td>(.*)</td>", page)]
    assert cells[:4] == ["in error", f"suite [{text}-d]", "kappa", text]


def test_users_text_notifies_nobody_and_links_nowhere():
    reason = "Ask @team about #12, https://a.test or www.b.test"
    summary = render_summary(run_of([check("j", accepted=[Accepted("a limit was lowered", reason)])]))
    assert not re.search(r"@team|#12|https:/|www\.b", summary)
    assert reason in words(MarkdownIt().render(summary)).replace("\u200b", "")
