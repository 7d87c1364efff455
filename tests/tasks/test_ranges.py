"""A judge's own `range`, and the ranking metrics in a suite."""

import math

import pytest
import scipy.stats

from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.project import ECHO, ITEMS, PAIRS, output

GUESSES, GOLD = ([item[key] for item in ITEMS] for key in ("guess", "gold"))
ANY = {"judge": {"range": "any"}, "thresholds": {"spearman": {"min": 0.5}}}


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [
        ([0, 1], "(guess - 1) / 4"),
        ([0, 100], "f'Score: {25 * (guess - 1)}/100'"),
        ([10, 0], "12.5 - 2.5 * guess"),
        ({"min": -2, "max": 2}, "{str(guess - 3): 0.0}"),
    ],
)
def test_a_range_is_mapped_onto_the_scale(project, ends, verdict):
    project.function(f"guess = request['guess']\nreturn {verdict}")
    assert project.observe(judge={"range": ends}).anchor == pytest.approx(GUESSES)


@pytest.mark.parametrize(("ends", "verdict"), [([0, 1], "4"), ([0, 1], "-0.01"), ("any", "float('inf')")])
def test_a_verdict_beyond_the_range_is_invalid(project, ends, verdict):
    project.function(f"return {verdict} if request.item_id == 'i00' else 0.5")
    assert math.isnan(project.observe(**ANY | {"judge": {"range": ends}}).anchor[0])


def test_exemplars_are_shown_on_the_judges_range(project):
    judge = {"range": [0, 100], "prompt": "{{ id }} {{ exemplars[0].label }}"}
    collector = project.collector(judge=judge, exemplars={"rows": [{"id": "e", "gold": 4}], "count": 1})
    assert collector.questions(collector.items, ["anchor"])["anchor"][0][0].requests[0].prompt == "i00 75"


@pytest.mark.parametrize(("ends", "good", "bad"), [("any", 1e6, -3), ([1, 0], 0.1, 0.9)])
def test_a_judge_with_a_range_scores_each_candidate_of_a_pair(project, ends, good, bad):
    project.pairwise_suite(f"return {good} if request['candidate'] == 'good' else {bad}", judge={"range": ends})
    project.run().assert_outcomes(passed=2)
    assert (project.row("accuracy")["value"], len(project.take_calls())) == (1, 2 * len(PAIRS))


@pytest.mark.parametrize("size", [1e-9, 1e6])
def test_any_range_has_only_correlations_and_ranking_and_is_gated_on_them(project, size, capsys):
    project.function(f"return {size} * (request['guess'] ** 3 - 20)")
    project.suite(**ANY, regression={})
    assert project.run("--judge-update-baseline").ret == 0
    assert project.row("pearson")["value"] == pytest.approx(
        scipy.stats.pearsonr(GOLD, [g**3 for g in GUESSES]).statistic
    )
    assert not {"kappa", "mae", "accuracy", "fail_f1"} & {row["metric"] for row in project.results()["results"]}
    assert main(["audit", "suite.yaml", "--seeds=3"]) in (0, 1)
    assert "constant (always 1)" in capsys.readouterr().out
    project.function("return request['guess']")
    assert project.run().ret == 0
    project.function(f"return {size} * (int(request.item_id[1:]) * 7 % 11 - request['guess'])")
    assert "worse than the baseline on spearman" in output(project.run())


def test_a_judge_on_any_range_can_be_compared_and_later_be_put_on_the_scale(project, capsys):
    project.write("big.py", "def judge(request):\n    return 100 * request['guess']")
    big = ECHO | {"function": "big.py:judge", "range": "any"}
    project.suite(**ANY, judges={"j": big, "k": ECHO}, regression={})
    project.run("--judge-update-baseline")
    for reference in "jk":
        assert main(["compare", "reports", f"--reference={reference}"]) == 0
        assert main(["compare", "reports", f"--reference={reference}", "--metric=kappa"]) == 2
    thresholds = ANY["thresholds"] | {"kappa": {"min": 0.5}}
    project.suite(judges={"j": big | {"range": [100, 500]}, "k": ECHO}, thresholds=thresholds, regression={})
    assert "the baseline lacks the readings that kappa needs" in output(project.run())
    assert project.run("--judge-update-baseline").ret == 0
    assert project.run().ret == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"thresholds": {"kappa": {"min": 0.5}}}, "only correlations and ranking are defined"),
        ({"dataset": {"must_pass": "kind"}}, "no verdict of 'j' is right or wrong"),
        ({"judge": {"range": [1, 1]}}, "such as \\[0, 1\\], or else any"),
        ({"judge": {"range": "any", "prompt": "default"}}, "the default prompt cannot ask for this 'range'"),
        (
            {"judges": {"e": {"kind": "ensemble", "members": ["j", "k"]}, "j": ECHO | ANY["judge"], "k": ECHO}},
            "unknown range",
        ),
        ({"thresholds": {"top1_accuracy": {"min": 0.5}}}, "needs a 'cluster' column"),
        ({"thresholds": {"system_kendall": {"min": 0.5}}}, "needs a 'system' column"),
    ],
)
def test_what_is_refused(project, keys, message):
    with pytest.raises(SuiteError, match=message):
        project.evaluation(**ANY | keys)


def test_ranking_through_the_gate(project):
    rows = [{"id": f"{q}{m}", "q": q, "model": f"m{m}", "m": m, "gold": m + 1} for q in range(30) for m in range(3)]
    project.rows("items.jsonl", rows)
    thresholds = {name: {"min": 0.3} for name in ("top1_accuracy", "ranking_accuracy", "system_kendall")}
    project.suite(dataset={"cluster": "q", "system": "model"}, thresholds=thresholds, regression={})
    project.function("return request['m'] + 1")
    assert project.run("--judge-update-baseline").ret == 0
    project.function("return [1, 5, 2][request['m']] if request['q'] < 12 else request['m'] + 1")
    printed = output(project.run())
    assert [project.row(name)["value"] for name in thresholds] == pytest.approx([18 / 30, 78 / 90, 1 / 3])
    assert "worse than the baseline on top1_accuracy, ranking_accuracy" in printed
    assert main(["compare", "reports", "reports/results.json"]) == 0
