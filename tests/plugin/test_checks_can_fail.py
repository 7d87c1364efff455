"""A check that no judge could fail is refused, and a run that proves nothing is not green."""

import pytest
import scipy.stats

import judgetests
from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.project import PAIRS, output

ALWAYS_A = [pair | {"a": "good", "b": "bad", "gold": "A"} for pair in PAIRS]


@pytest.mark.parametrize(
    ("metric", "limits", "said"),
    [
        ("accuracy", {"max": 80}, "accuracy runs from 0 to 1, so no value can miss a max of 80. For 80%, write 0.8."),
        ("accuracy", {"min": 80}, "no value can meet a min of 80"),
        ("accuracy", {"max": 0.8}, "a higher accuracy is better, so this would pass the worst judge. Give a min."),
        ("accuracy", {"min": 0, "max": 0.8}, "Give a min."),
        ("accuracy", {"min": 0}, "no value can miss this"),
        ("kappa", {"min": -1}, "no value can miss this"),
        ("mae", {"min": 0.5}, "a lower mae is better, so this would pass the worst judge. Give a max."),
        ("mae", {"max": 4}, "mae runs from 0 to 4, so no value can miss this"),
        ("mae", {"max": -1}, "no value can meet a max of -1"),
        ("invalid_rate", {"max": 5}, "For 5%, write 0.05."),
        ("invalid_rate", {"max": 1}, "no value can miss this"),
        ("distinct_values", {"min": 1}, "no value can miss this"),
        ("compression", {"max": 0.7}, "the best compression is 1, which this would fail"),
        ("verbosity_bias", {"min": 0.2}, "the best verbosity_bias is 0"),
        ("review_rate", {"min": 0.2}, "Give a max."),
    ],
)
def test_a_limit_that_cannot_fail_or_points_the_wrong_way(project, metric, limits, said):
    with pytest.raises(SuiteError, match=rf"suite.yaml:\d+: thresholds.{metric}: ") as refused:
        project.evaluation(thresholds={metric: limits})
    assert said in str(refused.value)


@pytest.mark.parametrize(
    "thresholds",
    [
        {"accuracy": {"min": 1}},
        {"accuracy": {"min": 0.8, "max": 1}},
        {"mae": {"min": 0, "max": 0.5}},
        {"invalid_rate": {"max": 0}},
        {"compression": {"min": 0.7}},
        {"escalate_rate": {"max": 0.3}},
    ],
)
def test_limits_that_can_fail_are_taken(project, thresholds):
    assert project.collector(thresholds=thresholds).evaluation.thresholds[0].metric in thresholds


@pytest.mark.parametrize("settings", [{"max_drop": 5}, {"max_drop": {"mae": 5}}, {"min_drop": {"accuracy": 1}}])
def test_a_drop_beyond_the_metrics_range(project, settings):
    with pytest.raises(SuiteError, match="so no drop can be more than"):
        project.evaluation(regression=settings)


@pytest.mark.parametrize(
    ("keys", "refused"),
    [
        ({"thresholds": {"accuracy": {"min": 0.9}}}, True),
        ({"thresholds": {"accuracy": {"min": 0.9}}, "perturbations": []}, True),
        ({"thresholds": {"accuracy_flipped": {"min": 0.9}}}, True),
        ({"thresholds": {}, "regression": {"metrics": "accuracy"}}, True),
        ({"thresholds": {"accuracy_both": {"min": 0.9}}}, False),
        ({"thresholds": {"accuracy": {"min": 0.9}, "rr": {"min": 0.9}}}, False),
    ],
)
def test_gold_that_is_always_a_needs_both_orders(project, keys, refused):
    for body, good in (("return 'A'", False), ("return 'AB'[request['a'] == 'bad']", True)):
        project.pairwise_suite(body, **keys)
        project.rows("items.jsonl", ALWAYS_A)
        result = project.run("--judge-update-baseline")
        assert (result.ret == 0) == (good and not refused)
        assert ("gold is A for 10 of the 10 pairs" in output(result)) == refused


@pytest.mark.parametrize(
    ("other", "refused"),
    [
        ({"flip_rate": {"max": 0.1, "perturbation": "injection"}}, True),
        ({"rr": {"min": 0.9, "slice": "kind=y"}}, True),
        ({"flip_rate": {"max": 0.1, "perturbation": "position_flip"}}, False),
        ({"rr": {"min": 0.9, "slice": "kind=x"}}, False),
        ({"rr": {"min": 0.9, "worst_slice": True}}, False),
    ],
)
def test_the_other_order_must_be_gated_on_the_same_pairs(project, other, refused):
    thresholds = {"accuracy": {"min": 0.9, "slice": "kind=x"}} | other
    project.pairwise_suite("return 'A'", thresholds=thresholds, perturbations=["injection"], dataset={"slices": "kind"})
    project.rows("items.jsonl", [pair | {"kind": "xy"[n % 2]} for n, pair in enumerate(ALWAYS_A)])
    assert ("gold is A for 5 of the 5 pairs" in output(project.run())) == refused


def test_gold_that_is_always_a_in_the_gated_slice(project):
    thresholds = {"accuracy": {"min": 0.9, "slice": "side=a"}}
    project.pairwise_suite("return 'A'", thresholds=thresholds, dataset={"slices": "side"})
    project.rows("items.jsonl", [pair | {"side": pair["gold"].lower()} for pair in PAIRS])
    assert "gold is A for 5 of the 5 pairs in 'side=a' of 'd'" in output(project.run())


@pytest.mark.parametrize(("body", "status"), [("return 'tie'", 1), ("return 'AB'[request['a'] == 'bad']", 0)])
def test_consistency_shows_nothing_of_a_constant_judge(project, body, status):
    project.pairwise_suite(body, thresholds={"rr": {"min": 0.9}})
    assert (project.run().ret, project.row("rr")["status"]) == (status, "passed")


@pytest.mark.parametrize(
    "keys",
    [
        {"judge": {"xfail": ["accuracy"]}},
        {"judge": {"xfail": ["accuracy"]}, "regression": {}},
        {"thresholds": {"invalid_rate": {"max": 0.1}}},
        {"thresholds": {"kappa": {"min": 0.6}, "compression": {"min": 0.5}}, "judge": {"xfail": ["kappa"]}},
    ],
)
def test_a_run_in_which_no_check_of_quality_passed_is_red(project, keys):
    project.function("return 6 - request['guess']")
    project.suite(**keys)
    project.run("--judge-update-baseline")
    result = project.run()
    assert (result.ret, project.results()["verdict"]) == (1, "failed")
    assert "No check of a judge's quality passed" in output(result)
    assert main(["merge", "reports", "--out", "merged"]) == 1


@pytest.mark.parametrize(
    ("scale", "gold", "named"),
    [
        (["hallucinated", "faithful"], None, "'hallucinated'"),
        ([0, 1], None, "'0'"),
        (None, [1, 5], "a score of 2 or less"),
    ],
)
def test_results_name_the_failing_class(project, scale, gold, named):
    project.rows("items.jsonl", [{"id": n, "gold": label, "guess": label} for n, label in enumerate(gold or scale)])
    project.suite(scale=scale)
    printed, said = output(project.run("-v")), f"The failing class is {named}."
    assert project.results()["cells"][0]["failing"] == said
    assert said in printed
    assert said in (project.path / "reports/summary.md").read_text()
    assert said in (project.path / "reports/index.html").read_text().replace("&#39;", "'")


LOPSIDED = [{"id": f"i{n:03}", "n": n, "gold": 1 if n < 10 else 5, "critical": n >= 90} for n in range(100)]
SHUFFLED = "This does not show that the judge works: its verdicts do no better than if they were shuffled"


@pytest.mark.parametrize(
    "keys",
    [
        {"thresholds": {"accuracy": {"min": 0.8}}},
        {"thresholds": {"mae": {"max": 0.7}}, "regression": {}},
        {"thresholds": {}, "dataset": {"must_pass": "critical"}},
    ],
)
@pytest.mark.parametrize(
    ("body", "works"),
    [
        ("return 5", False),
        ("return 1 if request['n'] == 50 else 5", False),
        ("return '?' if request['n'] < 4 else 5", False),
        ("return 1 if request['n'] < 8 else 5", True),
    ],
)
def test_on_lopsided_gold_a_judge_must_beat_its_own_verdicts_shuffled(project, keys, body, works):
    project.rows("items.jsonl", LOPSIDED)
    project.function(body)
    project.suite(**keys)
    result = project.run("--judge-update-baseline")
    assert {check["status"] for check in project.results()["checks"]} == {"passed"}
    assert (result.ret, project.results()["verdict"]) == ((0, "passed") if works else (1, "failed"))
    assert any(SHUFFLED in (check["note"] or "") for check in project.results()["checks"]) != works


LIKE_A_CONSTANT = "it is not significantly better than one answer throughout"


def may_merge(workbench, found, false_alarms, cluster_size=1, **keys):
    """Whether the run may merge, for a judge that finds some of the 20 failures among 200 items."""
    said = ["fail" if n < found or n >= 200 - false_alarms else "pass" for n in range(200)]
    rows = [
        {"id": n, "gold": "fail" if n < 20 else "pass", "said": one, "group": n // cluster_size, "marked": n == 100}
        | {"half": n % 2}
        for n, one in enumerate(said)
    ]
    dataset = {"rows": rows, "cluster": "group", "slices": "half"} | keys.pop("dataset", {})
    judge = {"kind": "python", "function": lambda request: request["said"]}
    suite = {"task": "score", "scale": ["fail", "pass"], "datasets": {"d": dataset}, "judges": {"j": judge}}
    results = judgetests.evaluate(suite | keys, update_baseline="regression" in keys, progress=False)
    assert {check.status for check in results.checks} == {"passed"}
    assert results.passed or any(LIKE_A_CONSTANT in (check.note or "") for check in results.checks)
    return results.passed


@pytest.mark.parametrize(
    "keys",
    [
        {"thresholds": {"accuracy": {"min": 0.8}}},
        {"thresholds": {"accuracy": {"min": 0.8, "worst_slice": True}}},
        {"thresholds": {"accuracy": {"min": 0.8, "bound": True}}},
        {"thresholds": {"mae": {"max": 0.2}}, "regression": {}},
        {"thresholds": {"accuracy": {"min": 0.8}, "compression": {"min": 0.3}, "distinct_values": {"min": 2}}},
        {"thresholds": {"shift": {"max": 0.1}}, "perturbations": ["temperature"]},
        {"dataset": {"must_pass": "marked"}},
    ],
)
@pytest.mark.parametrize(("found", "false_alarms"), [(1, 3), (4, 0), (5, 0), (16, 12), (8, 2), (9, 2), (20, 0)])
def test_a_check_that_a_constant_passes_needs_a_significantly_better_judge(workbench, keys, found, false_alarms):
    """Against always passing, each failure found is a win and each false alarm a loss, as in a sign test."""
    p = scipy.stats.binomtest(found, found + false_alarms, alternative="greater").pvalue
    assert may_merge(workbench, found, false_alarms, **keys) == (p <= 0.05)


@pytest.mark.parametrize(("found", "false_alarms", "works"), [(20, 0, True), (19, 30, True), (19, 168, False)])
def test_a_limit_on_recall_alone_needs_more_than_failing_nearly_everything(workbench, found, false_alarms, works):
    assert may_merge(workbench, found, false_alarms, thresholds={"fail_recall": {"min": 0.9}}) == works


def test_two_limits_may_rule_out_every_constant_between_them(workbench):
    assert may_merge(workbench, 20, 20, thresholds={"accuracy": {"min": 0.85}, "fail_recall": {"min": 0.9}})


def test_failures_of_one_cluster_count_once(workbench):
    assert not may_merge(workbench, 20, 0, cluster_size=10, thresholds={"accuracy": {"min": 0.8}})


def test_a_check_that_no_constant_passes_needs_no_more(workbench):
    assert may_merge(workbench, 16, 19, thresholds={"accuracy": {"min": 0.8}, "fail_f1": {"min": 0.5}})


@pytest.mark.parametrize("body", ["return 1", "return request['gold_again']", "return 5 if request['n'] == 0 else 2"])
def test_a_set_of_failures_alone_passes_its_check_but_cannot_carry_a_run(project, body):
    golds = [1, 2] * 10 + [4, 5] * 10
    rows = [{"id": n, "n": n, "gold": gold, "gold_again": gold} for n, gold in enumerate(golds)]
    project.rows("items.jsonl", rows[:20])
    project.function(body)
    project.suite(thresholds={"fail_recall": {"min": 0.9}})
    assert (project.run().ret, project.row("fail_recall")["status"]) == (1, "passed")
    assert "all the gold is alike" in project.results()["checks"][0]["note"]

    project.rows("mixed.jsonl", rows)
    datasets = {"d": {"path": "items.jsonl"}, "mixed": {"path": "mixed.jsonl"}}
    project.suite(thresholds={"fail_recall": {"min": 0.9}}, datasets=datasets)
    assert (project.run().ret == 0) == ("gold_again" in body)


def test_a_scorer_needs_no_mixed_gold_to_show_that_it_picks_the_better_candidate(project):
    body = "return 5 if request['candidate'] == 'good' else 1"
    project.pairwise_suite(body, judge={"scale": [1, 2, 3, 4, 5]})
    project.rows("items.jsonl", ALWAYS_A)
    assert project.run().ret == 0


@pytest.mark.parametrize(
    ("limits", "refused"),
    [
        # Gold 2, 3 and 4 are at most 3, 2 and 3 from an answer.
        ({"max": 3}, "mae 2.67, which meets <= 3"),
        ({"max": 2.5}, None),
        ({"max": 2.5, "slice": "kind=3"}, "mae 2.00, which meets <= 2.5"),
        ({"max": 2.9, "worst_slice": True}, None),
    ],
)
def test_a_limit_that_the_gold_puts_out_of_reach(project, limits, refused):
    project.rows("items.jsonl", [{"id": n, "gold": n % 3 + 2, "guess": n % 3 + 2, "kind": n % 3 + 2} for n in range(9)])
    project.suite(thresholds={"mae": limits}, dataset={"slices": "kind"})
    result = project.run()
    assert result.ret == bool(refused)
    assert not refused or f"even the worst answer on every item gives {refused}" in output(result)
