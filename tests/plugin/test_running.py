"""What a user sees of a suite that can be measured."""

import gc
import re
from xml.etree import ElementTree

import pytest

import judgetests
from judgetests.cli.main import main
from judgetests.measure.measurer import Subject
from tests.project import ECHO, ITEMS, PAIRS, output

TWO_THRESHOLDS = {"accuracy": {"min": 0.8}, "mae": {"max": 0.1}}


def test_each_threshold_judge_and_dataset_is_a_test_and_collection_calls_no_judge(project):
    echo = {"kind": "python", "function": "judge.py:judge"}
    data = {"path": "items.jsonl"}
    project.suite(judges={"j": echo, "k": echo | {"datasets": "e"}}, datasets={"d": data, "e": data})
    assert [line for line in project.run("--collect-only", "-q").outlines if "::" in line] == [
        f"suite.yaml::{metric}[{cell}]" for cell in ("j-d", "j-e", "k-e") for metric in ("accuracy", "invalid_rate")
    ]
    assert project.take_calls() == []
    assert not (project.path / "reports").exists()


def test_a_failure_says_what_fell_short_and_where_to_look(project):
    project.suite(thresholds={"accuracy": {"min": 0.9}})
    result = project.run()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "accuracy[[]j-d]: 0.85 is below the minimum 0.90  (95% CI 0.64 to 0.95, 20 items)",
            "  The judge uses 1 to 5 of a 1 to 5 scale and found 7 of 8 failures.",
            "  Largest errors: i19 (gold 5, judged 3), i16 (gold 2, judged 3), i18 (gold 4, judged 3)",
            "  suite.yaml:10    reports/index.html#suite-j-d-*",
        ],
        consecutive=True,
    )
    result.stdout.fnmatch_lines(["failed  suite::accuracy[[]j-d] *0.85 *0.64 to 0.95 *>= 0.9 *20", "Do not merge: *"])
    assert "Traceback" not in output(result)
    assert 'id="suite-j-d-' in (project.path / "reports/index.html").read_text()


def test_results_have_a_row_for_every_measured_metric_and_slice(project):
    project.suite(dataset={"slices": ["kind"]})
    assert project.run().ret == 0
    assert (project.results()["format"], project.results()["verdict"]) == (2, "passed")
    expected = {"suite": "suite", "judge": "j", "dataset": "d", "value": 0.85, "n": 20, "status": "passed"}
    assert expected.items() <= project.row("accuracy").items()
    assert (project.row("mae")["value"], project.row("mae")["status"]) == (0.2, None)
    assert project.row("accuracy", slice="kind=y")["value"] == 0.7
    assert project.row("verbosity_bias")["value"] is None


def test_limits_are_included_and_a_near_miss_is_told_apart(project):
    project.suite(thresholds={"accuracy": {"min": 0.85, "max": 0.85}, "mae": {"max": 0.1999}})
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert "0.2000 is above the maximum 0.1999" in output(result)


def test_thresholds_on_a_slice_the_worst_slice_and_a_bound(project):
    kinds = [{}, {"slice": "kind=x"}, {"worst_slice": True}, {"bound": True}, {"slice": "kind=z"}]
    project.suite(dataset={"slices": ["kind"]}, thresholds={"accuracy": [{"min": 0.8} | kind for kind in kinds]})
    result = project.run()
    result.assert_outcomes(passed=3, failed=3)
    assert re.search(r"accuracy.worst_slice\[j-d\]: 0.70 is below .* 10 items in kind=y", output(result))
    assert "accuracy.bound[j-d]: 0.85, but its lower bound, 0.64, is below the minimum 0.80" in output(result)
    assert "no item is in the slice 'kind=z'" in output(result)
    assert [project.row("accuracy", slice=s)["status"] for s in ("kind=x", "kind=y")] == ["passed", "failed"]


@pytest.mark.parametrize(
    "selection", [["-k", "accuracy"], ["suite.yaml::accuracy[j-d]"], ["-x"], ["suite.yaml"], ["-m", "judge(name='j')"]]
)
def test_a_partial_run_gives_no_verdict(project, selection):
    project.suite(thresholds=TWO_THRESHOLDS)
    project.suite(
        "unselected.yaml", judges={"k": {"kind": "replay", "path": "absent.csv"}}, thresholds={"mae": {"max": 1}}
    )
    result = project.run(*selection, "--deselect", "unselected.yaml")
    assert "Partial run, so no verdict on the merge" in output(result)
    assert (project.results()["partial"], project.results()["verdict"]) == (True, None)
    assert {check["suite"] for check in project.results()["checks"]} == {"suite"}


def test_last_failed_reruns_only_the_failure(project):
    project.suite(thresholds=TWO_THRESHOLDS)
    project.run().assert_outcomes(passed=2, failed=1)
    project.run("--lf").assert_outcomes(failed=1)


def test_junit_has_the_figures(project):
    project.suite()
    project.run("--junitxml=junit.xml")
    case = ElementTree.parse(project.path / "junit.xml").find(".//testcase[@name='accuracy[j-d]']")
    figures = {p.get("name"): float(p.get("value")) for p in case.iter("property")}
    assert figures == pytest.approx({"value": 0.85, "ci_low": 0.6396, "ci_high": 0.9476, "n": 20}, abs=1e-4)


def test_the_report_folder_comes_from_the_flag_or_the_ini_file(project):
    project.suite()
    project.pytester.makeini("[pytest]\njudge_report = from-ini")
    project.run()
    project.run("--judge-report=from-flag")
    assert project.results("from-ini")["verdict"] == project.results("from-flag")["verdict"] == "passed"


def test_users_text_stays_text_in_the_report(project, monkeypatch):
    hostile = "</pre><script>alert(1)</script>|```[x](y){{ 7 }}"
    project.rows("items.jsonl", [item | {"id": hostile + item["id"], "kind": hostile} for item in ITEMS])
    project.suite(judge={"prompt": "{{ kind }}"}, dataset={"slices": "kind"}, thresholds=TWO_THRESHOLDS)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.write("step.md", "earlier\n")))
    project.run()
    page, summary = ((project.path / "reports" / name).read_text() for name in ("index.html", "summary.md"))
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert hostile in summary
    assert "<script>" not in re.sub(r"(?s)````text.*?````", "", summary)
    assert (project.path / "step.md").read_text() == f"earlier\n{summary}\n"


def test_a_plan_lists_an_ensemble_under_its_own_name(project):
    judges = {name: ECHO | {"prompt": name} for name in "ab"}
    project.suite(judges=judges | {"panel": {"kind": "ensemble", "members": ["a", "b"]}})

    def planned(*flags):
        return re.findall(r"(?m)^(suite \S+|Total) +(\d+) +\d+ +(\d+)", output(project.run("--judge-plan", *flags)))

    assert planned("-k", "panel") == [("suite [panel-d]", "40", "0"), ("Total", "40", "0")]
    assert planned() == [
        ("suite [a-d]", "20", "0"),
        ("suite [b-d]", "20", "0"),
        ("suite [panel-d]", "0", "40"),
        ("Total", "40", "40"),
    ]


def test_a_declared_failure_is_strict(project):
    project.suite(judge={"xfail": ["mae"]}, thresholds=TWO_THRESHOLDS)
    project.run().assert_outcomes(passed=2, xfailed=1)
    assert (project.row("mae")["status"], project.results()["verdict"]) == ("xfailed", "passed")
    project.suite(judge={"xfail": ["accuracy"]})
    result = project.run()
    result.assert_outcomes(passed=1, failed=1)
    assert "declared to fail this" in output(result)


def test_an_invalid_reply_counts_as_the_worst_answer_unless_excluded(project):
    project.function("return 'Sorry.' if request.item_id == 'i19' else request['guess']")
    project.suite()
    project.run().assert_outcomes(passed=2)
    assert project.row("invalid_rate")["value"] == 0.05
    assert (project.row("mae")["value"], project.row("mae")["valid_only"]) == pytest.approx((6 / 20, 2 / 19))
    project.suite(invalid="exclude")
    project.run()
    assert (project.row("mae")["value"], project.row("mae")["n"]) == (pytest.approx(2 / 19), 19)
    assert project.row("invalid_rate")["value"] == 0.05


def test_refusals_do_not_pass_for_spread(project):
    project.function("return None if request.item_id < 'i10' else 3")
    assert project.measurer().measure(Subject("compression")).value == 0


def test_a_pairwise_suite_flips_and_maps_letters_back(project):
    project.pairwise_suite()
    project.run().assert_outcomes(passed=2)
    assert [project.row(m)["value"] for m in ("rr", "accuracy_flipped", "first_position_rate")] == [1, 1, 0.5]
    project.pairwise_suite("return 'A'", thresholds={"rr": {"min": 0.5}})
    result = project.run()
    assert "inconsistent on 10 pairs when they are flipped and picks the one shown first 100%" in output(result)
    assert project.row("rr")["value"] == 0


def test_only_the_readings_of_selected_tests_are_taken(project):
    project.pairwise_suite()
    project.run("-k", "accuracy")
    assert project.take_calls() == [f"{pair['id']} anchor" for pair in PAIRS]


def test_a_scoring_judge_serves_a_pairwise_suite(project):
    body = "return 3 if request.item_id == 'p0' or request['candidate'] == 'good' else 2"
    project.pairwise_suite(body, judge={"scale": [1, 2, 3]})
    project.run().assert_outcomes(passed=2)
    assert (project.row("accuracy")["value"], project.row("rr")["value"]) == (0.9, 1)  # p0 is a tie.
    assert len(project.take_calls()) == 20


def test_the_best_of_several_references_counts(project):
    project.rows("items.jsonl", [{"id": 1, "gold": 4, "reference": ["2", "4", "3"]}])
    project.function("return request['reference']")
    assert project.observe(judge={"best_of": "reference"}).anchor.tolist() == [4]


def test_progress_is_plain_lines_off_a_terminal(project):
    project.suite()
    result = project.run_apart()
    result.stderr.re_match_lines([r"suite \[j-d\]: 20/20  [\d.]+/s  0:00:00 left"])
    assert "\x1b" not in output(result)


def test_a_run_leaves_the_garbage_collector_as_it_was(project):
    project.suite()
    gc.unfreeze()
    before = gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()
    project.run("suite.yaml").assert_outcomes(passed=2)
    assert judgetests.evaluate("suite.yaml").passed
    assert main(["report"]) == 0
    assert (gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()) == before
