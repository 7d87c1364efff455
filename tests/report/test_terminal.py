"""What a run prints: one screen by default, and the rest under -v."""

import textwrap

import pytest

import judgetests
from judgetests.cli.main import main
from judgetests.gate.outcome import Accepted, Note
from judgetests.report.terminal import render_text, summary_lines
from tests.project import ECHO
from tests.report.runs import check, green_checks, guessing, run_of

UPDATE = "--judge-update-baseline"


def rows_on_a_screen(text):
    return sum(len(textwrap.wrap(line, 80)) or 1 for line in text.splitlines())


def ending(result):
    return result.stdout.str().partition("= judgetests =")[2]


@pytest.fixture
def gated(project):
    """Thirty tests, of six judges."""
    guessing(project, 80)
    thresholds = {"accuracy": {"min": 0.7}, "mae": {"max": 1}, "fail_f1": {"min": 0.3}}
    project.suite(judges={f"j{n}": ECHO for n in range(6)}, thresholds=thresholds, regression={})
    return project


def test_a_green_run_fits_one_screen_and_v_has_the_rest(gated, capsys):
    recorded = ending(gated.run(UPDATE))
    assert recorded.count("with 100 items") == 6
    assert rows_on_a_screen(recorded) < 24

    results = judgetests.evaluate("suite.yaml", progress=False)
    brief, whole = [ending(gated.run()), str(results)], [ending(gated.run("-v")), results.text(verbose=True)]
    capsys.readouterr()
    for printed, command in (
        (brief, ["merge", "reports"]),
        (whole, ["merge", "reports", "-v"]),
        (whole, ["report", "-v"]),
    ):
        assert main(command) == 0
        printed.append(capsys.readouterr().out)
    for text in brief:
        assert "May merge: 30 passed." in text
        assert rows_on_a_screen(text) < 10
        assert "detect" not in text
    for text in whole:
        assert text.count("\npassed  suite::") == 30
        assert text.count("Smallest drop that these items can detect") == 6
        assert "The failing class is a score of 2 or less." in text


def test_a_red_run_lists_only_what_failed_beside_the_verdict(gated, capsys):
    gated.run(UPDATE, "-k", "j0")
    guessing(gated, 60)
    result = gated.run("-k", "j0")
    result.stdout.re_match_lines(
        [
            "=+ judgetests =+",
            "Status +Test +Value",
            r"failed  suite::accuracy\[j0-d\] +0.60 ",
            r"failed  suite::regression\[j0-d\] +worse than the baseline on accuracy",
            "$",
            "Partial run, so no verdict on the merge: 2 failed, 3 passed. Not run: ",
        ],
        consecutive=True,
    )
    capsys.readouterr()
    assert main(["merge", "reports"]) == 1
    assert capsys.readouterr().out.startswith("accuracy[j0-d]: 0.60 is below the minimum 0.70")


def test_a_few_checks_are_shown_with_their_figures(project):
    project.suite()
    project.run().stdout.re_match_lines([r"passed  suite::accuracy\[j-d\] +0.85 +0.64 to 0.95 +>= 0.8 +20"])


@pytest.mark.parametrize("judges", range(1, 12))
def test_the_table_is_dropped_before_it_overflows_the_screen(judges):
    assert rows_on_a_screen(render_text(run_of(green_checks(judges)), verbose=False)) <= 20


def test_a_gain_and_an_updates_changes_are_told(project):
    guessing(project, 80)
    project.suite(regression={})
    project.run(UPDATE)
    guessing(project, 100)
    assert "Better than the baseline: accuracy 0.800 -> 1.000. To hold the judge to that" in ending(project.run())
    updated = ending(project.run(UPDATE))
    assert "accuracy: 0.800 -> 1.000" in updated
    assert "detect" not in updated.lower()


def test_what_a_person_must_know_stays_however_long():
    advice = "It keeps 1 reading. To replace it: pytest --judge-update-baseline"
    updates = [
        check(
            f"u{n}",
            name="regression",
            message=f"updated {n}.jsonl",
            notes=[Note(f"updated {n}.jsonl", details=("kappa: 1 -> 1",))],
        )
        for n in range(30)
    ]
    others = [
        check("a", name="regression", message="updated a.jsonl", notes=[Note("updated a.jsonl"), Note(advice)]),
        check("b", name="regression", notes=[Note("Relabelled: 1 item (i3)")]),
        check("c", name="guard", accepted=[Accepted("a limit was lowered", "A harder set")]),
    ]
    results = run_of([*updates, *others], outages={"http://a.test": "refused"}, unused_baselines=["old.jsonl"])
    text = render_text(results, verbose=False)
    for said in (advice, "Relabelled: 1 item", "A harder set", "Gave up on http://a.test", "deleted: old.jsonl"):
        assert said in text
    assert (text.count("updated "), text.count("kappa: 1 -> 1")) == (31, 0)
    assert render_text(results, verbose=True).count("kappa: 1 -> 1") == 30


def test_many_judges_costs_are_summed_and_their_cautions_said_once(workbench):
    workbench.suite()
    (record,) = judgetests.evaluate("suite.yaml", progress=False).evaluations
    paid = {"counted": 20, "computed": 0, "reused": 20, "input_tokens": 100, "cautions": ["Labels are unlikely."]}
    evaluations = [record.model_copy(update=paid | {"judge": f"j{n}", "cost": 1.5 if n else None}) for n in range(5)]
    text = render_text(run_of(green_checks(5), evaluations=evaluations), verbose=False)
    assert "In all: 100 replies took 500 input tokens (0 cached) and 0 output tokens, at a cost of 6.00." in text
    assert "leaves out the judges that have no 'prices'" in text
    assert (text.count("tokens ("), text.count("Labels are unlikely.")) == (1, 1)
    two_alike = render_text(run_of(green_checks(2), evaluations=evaluations[1:3]), verbose=False)
    assert two_alike.count("at a cost of 1.50.") == 2
    assert "It rests on 100 replies reused from earlier runs." in text


def test_many_failures_do_not_bury_the_verdict():
    lines = summary_lines(run_of([*green_checks(20), *(check(f"k{n}", "failed") for n in range(50))]), verbose=False)
    assert len(lines) <= 20
    assert [line.text for line in lines if line.colour == "red"][-2:] == [
        "and 38 more",
        "Do not merge: 50 failed, 40 passed.",
    ]
