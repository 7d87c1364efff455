"""Which faults a suite must catch: not those that do no harm, nor those that it waives."""

import re

import pytest

from judgetests.base.errors import SuiteError
from judgetests.cli.main import main

HARMLESS = "not applicable: no worse than the real verdicts"


@pytest.fixture
def audit(project, capsys):
    def audit(path="suite.yaml"):
        project.run()
        capsys.readouterr()
        status = main(["audit", path, "--seeds=1"])
        return status, re.sub(" +", " ", capsys.readouterr().out)

    return audit


def pairs(project, shorter_wins=0, gold_a=20, **keys):
    """Of 40 pairs, the judge gets the last 4 wrong. The longer answer wins all but the first `shorter_wins`."""
    rows = []
    for n in range(40):
        better, worse = ("good", "bad and long") if n < shorter_wins else ("good and long", "bad")
        sides = {"a": better, "b": worse, "gold": "A"} if n < gold_a else {"a": worse, "b": better, "gold": "B"}
        rows.append({"id": n, "n": n} | sides)
    body = "return 'A' if request['a'].startswith('good') == (request['n'] < 36) else 'B'"
    project.pairwise_suite(body, **{"thresholds": {"accuracy_both": {"min": 0.8}}} | keys)
    project.rows("items.jsonl", rows)


def test_the_sample_suite_passes_its_audit(audit):
    assert main(["init"]) == 0
    assert audit("suites/")[0] == 0


@pytest.mark.parametrize(("shorter_wins", "shown"), [(0, HARMLESS), (4, HARMLESS), (5, "NOT CAUGHT")])
def test_favouring_long_answers_is_a_fault_only_if_it_is_worse(project, audit, shorter_wins, shown):
    pairs(project, shorter_wins)
    status, printed = audit()
    assert f"favours long answers {shown}" in printed
    assert status == (shown != HARMLESS)


def test_always_first_is_worse_in_the_other_order(project, audit):
    pairs(project, gold_a=40)
    assert "always first accuracy_both" in audit()[1]


def test_refusing_items_that_were_wrong_anyway_is_worse(project, audit):
    pairs(project)
    assert "refuses the hard items invalid_rate" in audit()[1]


def test_giving_up_on_a_rare_label_is_worse_though_it_errs_less(project, audit):
    rows = [{"id": n, "gold": "fail" if n < 4 else "pass", "guess": "fail" if n < 10 else "pass"} for n in range(40)]
    project.rows("items.jsonl", rows)
    project.suite(scale=["fail", "pass"])
    printed = audit()[1]
    assert "blind to failures NOT CAUGHT" in printed
    assert "constant (always pass) NOT CAUGHT" in printed


def test_losing_a_class_is_worse_though_the_judge_seldom_finds_it(project, audit):
    verdicts = [("a", "a")] * 14 + [("a", "c")] * 6 + [("b", "b")] * 10 + [("c", "b")] * 9 + [("c", "c")]
    project.rows("items.jsonl", [{"id": n, "gold": gold, "guess": said} for n, (gold, said) in enumerate(verdicts)])
    project.suite(task="classify", classes=["a", "b", "c"], thresholds={"accuracy": {"min": 0.6}})
    assert "blind to one class (c) NOT CAUGHT" in audit()[1]


def test_each_form_applies_or_not_by_itself(project, audit):
    """The judge has the slice y backwards, so inverting that would mend it."""
    rows = [{"id": n, "gold": "ab"[n % 2], "guess": "ab"[(n + (n < 4)) % 2], "kind": "xy"[n < 4]} for n in range(40)]
    project.rows("items.jsonl", rows)
    project.suite(task="classify", classes=["a", "b"], dataset={"slices": "kind"})
    status, printed = audit()
    assert status == 0
    assert f"broken on one slice (kind=x) accuracy\n broken on one slice (kind=y) {HARMLESS}" in printed


def test_the_waiver_that_the_message_offers_works(project, audit):
    pairs(project, shorter_wins=5)
    offered = audit()[1].partition("waive it in the suite: ")[2]
    with (project.path / "suite.yaml").open("a") as suite:
        suite.write(offered)
    status, printed = audit()
    assert status == 0
    assert "favours long answers not caught, but waived: the reason" in printed
    assert printed.endswith("Every systematic fault is caught or waived.\n")


def test_a_waiver_hides_no_catch_and_no_other_fault(project, audit):
    pairs(project, shorter_wins=5, audit={"waive": {"always first": "A reason"}})
    status, printed = audit()
    assert status == 1
    assert "always first accuracy_both" in printed
    assert "A reason" not in printed


@pytest.mark.parametrize(
    ("waiver", "said"),
    [
        ("constant:", "audit.waive.constant: say why"),
        ("constant: ' '", "audit.waive.constant: say why"),
        ("favors long answers: A reason", "unknown fault 'favors long answers'. Did you mean 'favours long answers'?"),
        ("always first: A reason", "unknown fault 'always first'."),
    ],
)
def test_a_bad_waiver_is_an_error_on_its_line(project, waiver, said):
    text = f"audit:\n  waive:\n    lenient by a point: A reason\n    {waiver}\n{project.suite().read_text()}"
    with pytest.raises(SuiteError, match=rf"suite.yaml:4: .*{re.escape(said)}"):
        project.open(project.write("suite.yaml", text))
