"""Suites that set a judge against synthetic raters."""

import krippendorff
import numpy as np
import pytest
from scipy.stats import spearmanr

import judgetests
from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.project import output
from tests.stats.alt_test_by_hand import by_hand

WIN_RATE, ADVANTAGE, UPDATE = "alt_test_win_rate", "alt_test_advantage", "--judge-update-baseline"
RATERS = ["r0", "r1", "r2", "r3"]
ITEMS = 120
KINDS = {
    "score": ({"scale": [1, 2, 3]}, [1, 2, 3]),
    "named score": ({"scale": ["bad", "fair", "good"]}, ["bad", "fair", "good"]),
    "pairwise": ({"task": "pairwise", "perturbations": []}, ["B", "tie", "A"]),
    "classify": ({"task": "classify", "classes": ["ant", "bee", "cat"]}, ["ant", "bee", "cat"]),
}
TRUTH = np.arange(ITEMS) % 3.0


def noisy(error, seed, columns=1):
    """Positions among three labels. This share of them is drawn at random."""
    random = np.random.default_rng(seed)
    return np.where(random.random((ITEMS, columns)) < error, random.integers(3, size=(ITEMS, columns)), TRUTH[:, None])


RATINGS = np.where(np.random.default_rng(0).random((ITEMS, 4)) < 0.15, np.nan, noisy(0.35, 1, 4))
GOOD, POOR = noisy(0.1, 2)[:, 0], noisy(0.6, 3)[:, 0]


def rated(project, verdicts=GOOD, ratings=RATINGS, kind="score", dataset=None, **keys):
    own, labels = KINDS[kind]

    def label(position):
        return None if np.isnan(position) else labels[int(position)]

    rows = [
        {"id": f"i{n:03}", "a": n, "b": -n, "half": n // 60, "gold": label(TRUTH[n])}
        | {name: label(position) for name, position in zip(RATERS, ratings[n], strict=False)}
        for n in range(ITEMS)
    ]
    project.rows("items.jsonl", rows)
    project.rows("said.jsonl", [{"id": f"i{n:03}", "verdict": label(one) or "?"} for n, one in enumerate(verdicts)])
    return project.suite(
        judge={"kind": "replay", "path": "said.jsonl"},
        dataset={"raters": RATERS[: ratings.shape[1]]} | (dataset or {}),
        **{"thresholds": {WIN_RATE: {"min": 0.5}}} | own | keys,
    )


def figures(project, **where):
    return tuple(project.row(metric, **where)["value"] for metric in (WIN_RATE, ADVANTAGE))


def findings(project):
    return " ".join(project.results()["cells"][0]["findings"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_good_judge_passes_and_a_poor_one_fails(project, kind):
    for verdicts, is_good in ((GOOD, True), (POOR, False)):
        rated(project, verdicts, kind=kind)
        result = project.run()
        result.assert_outcomes(passed=1 + is_good, failed=1 - is_good)
        assert figures(project) == pytest.approx(by_hand(RATINGS.tolist(), verdicts.tolist(), kind == "score"))
        assert "the best constant" in output(result)
        assert ("as good as a rater" in (project.path / "reports/index.html").read_text()) == is_good


def test_epsilon_reaches_the_test_and_each_slice_is_tested_alone(project):
    verdicts, found = noisy(0.35, 4)[:, 0], []
    for epsilon in (0.05, 0.3):
        rated(project, verdicts, alt_test={"epsilon": epsilon}, dataset={"slices": "half"})
        project.run()
        found.append(figures(project))
        assert found[-1] == pytest.approx(by_hand(RATINGS.tolist(), verdicts.tolist(), True, epsilon))
        in_slice = by_hand(RATINGS[60:].tolist(), verdicts[60:].tolist(), True, epsilon)
        assert figures(project, slice="half=1") == pytest.approx(in_slice)
    assert found[0][0] < found[1][0]


def test_an_invalid_reply_loses_unless_it_is_left_out(project):
    verdicts = np.where(np.arange(ITEMS) % 10 == 0, np.nan, GOOD)
    valid = ~np.isnan(verdicts)
    for policy, kept in (("worst", slice(None)), ("exclude", valid)):
        rated(project, verdicts, invalid=policy)
        project.run()
        assert figures(project) == pytest.approx(by_hand(RATINGS[kept].tolist(), verdicts[kept].tolist(), True))


@pytest.mark.parametrize("mistakes", [0, 2])
def test_a_constant_that_beats_the_raters_meets_no_threshold(project, mistakes):
    ratings, verdicts = noisy(1, 5, 4), np.ones(ITEMS)
    verdicts[:mistakes] = 0
    rated(project, verdicts, ratings, thresholds={WIN_RATE: {"min": 0.5}, ADVANTAGE: {"min": 0.7}})
    result = project.run()
    result.assert_outcomes(passed=1, failed=2)
    assert "1.00 meets >= 0.5, but " in output(result)
    assert "always answering 2" in output(result)
    assert project.row("alt_test_constant")["value"] == pytest.approx(by_hand(ratings.tolist(), [1] * ITEMS, True)[1])
    assert "as good as" not in findings(project)


def test_a_lead_over_the_constant_that_may_be_chance_is_not_enough(project):
    ratings = np.zeros((ITEMS, 3))
    ratings[:10] = 2
    rated(project, np.where(np.arange(ITEMS) < 1, 2, 0), ratings, "classify", alt_test={"epsilon": 0.2})
    assert "1.00 meets >= 0.5, but its lead over always answering 'ant' may be chance" in output(project.run())
    assert project.row(WIN_RATE)["status"] == "failed"


def test_a_judge_that_is_one_of_the_raters_is_set_against_the_others(project):
    ratings = noisy(0.35, 1, 4)
    rated(project, ratings[:, 0], ratings)
    result = project.run()
    result.assert_outcomes(passed=1, failed=1)
    assert "but the judge's verdicts are one rater's labels" in output(result)
    fair = by_hand(ratings[:, 1:].tolist(), ratings[:, 0].tolist(), True)[1]
    assert fair < project.row(ADVANTAGE)["value"] - 0.02
    assert f"Its advantage on 120 items is {fair:.2f}," in findings(project)
    assert project.row("alt_test_margin")["value"] is None
    assert "compared with itself.</summary>" in (project.path / "reports/index.html").read_text()


def test_the_judge_and_the_raters_are_measured_alike(project):
    ratings = noisy(0.35, 1, 4)
    rated(project, GOOD, ratings, thresholds={"kappa": {"min": 0.5}})
    project.run()
    said, given = np.repeat(GOOD, 4), ratings.ravel()
    judge, raters = (krippendorff.alpha(table, level_of_measurement="ordinal") for table in ([said, given], ratings.T))
    assert f"rater at alpha {judge:.2f}, and the raters agree with each other at alpha {raters:.2f}" in findings(
        project
    )
    others = np.repeat(ratings.sum(axis=1), 4) - given
    judge, rater = (spearmanr(others, own).statistic for own in (said, given))
    assert f"is {judge:.2f} for the judge and {rater:.2f} for that rater" in findings(project)


def test_raters_with_too_few_items_fail_the_threshold(project):
    rated(project, ratings=np.where(np.arange(ITEMS)[:, None] < 29, noisy(0.35, 1, 4), np.nan))
    result = project.run()
    result.assert_outcomes(passed=1, failed=1)
    assert "undefined, because no rater has 30 items" in output(result)


def test_each_criterion_has_its_own_raters_in_a_crowd(workbench):
    """Six raters have a row each for a third of the items, and a seventh for too few."""
    crowd, kinds = noisy(0.35, 6, 7), noisy(0.5, 7, 7)
    for table in (crowd, kinds):
        table[(np.arange(ITEMS)[:, None] + np.arange(7)) % 3 > 0] = np.nan
        table[30:, 6] = np.nan
    rows = [
        {"id": f"i{n:03}", "n": int(n), "who": f"w{who}", "stars": crowd[n, who] + 1, "depth": kinds[n, who] + 1}
        for n, who in zip(*np.nonzero(~np.isnan(crowd)), strict=True)
    ]
    workbench.rows("items.jsonl", rows)
    workbench.function(f"n = request['n']\nreturn dict(stars={GOOD.tolist()}[n] + 1, depth={POOR.tolist()}[n] + 1)")
    suite = workbench.suite(
        criteria=["stars", "depth"], dataset={"raters": {"by": "who"}}, thresholds={ADVANTAGE: {"min": 0.85}}
    )
    judgetests.evaluate(suite).write("reports")
    for criterion, table, verdicts in (("stars", crowd, GOOD), ("depth", kinds, POOR)):
        expected = by_hand(table.tolist(), verdicts.tolist(), True)
        assert figures(workbench, criterion=criterion) == pytest.approx(expected)
    assert "Not tested, for having under 30 items: 1 rater." in findings(workbench)


def test_the_regression_gate_compares_the_advantage_and_the_audit_catches_a_constant(project, capsys):
    rated(project, regression={})
    project.run(UPDATE).assert_outcomes(passed=3)
    project.run().assert_outcomes(passed=3)
    main(["audit", "suite.yaml", "--seeds=1"])
    (constant,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  constant")]
    assert WIN_RATE in constant

    rated(project, POOR, regression={"max_drop": {WIN_RATE: 0.25}})
    assert f"worse than the baseline on {ADVANTAGE}, {WIN_RATE}" in output(project.run())
    changes = {one["name"]: (one["old"], one["new"]) for one in project.results()["checks"][-1]["changes"]}
    old, new = (by_hand(RATINGS.tolist(), verdicts.tolist(), True) for verdicts in (GOOD, POOR))
    assert [*changes[WIN_RATE], *changes[ADVANTAGE]] == pytest.approx([old[0], new[0], old[1], new[1]])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"thresholds": {WIN_RATE: {"min": 0.5}}}, "Say where they are, under 'raters' of the dataset 'd'"),
        ({"alt_test": {"epsilon": 0.1}}, "no dataset has 'raters'"),
        ({"alt_test": {"epsilon": 10}}, "less than 1"),
        ({"alt_test": {"epsilom": 0.1}}, "Did you mean 'epsilon'"),
    ],
)
def test_a_suite_that_cannot_be_tested_is_refused(project, keys, message):
    with pytest.raises(SuiteError, match=rf"suite\.yaml:\d+: .*{message}"):
        project.evaluation(**keys)


@pytest.mark.parametrize(
    ("keys", "weakened"),
    [
        ({"alt_test": {"epsilon": 0.2}}, "alt_test.epsilon 0.1 -> 0.2"),
        ({"alt_test": {"epsilon": 0.05}}, None),
        ({"dataset": {"raters": RATERS[1:], "notes": "r0"}}, "items were left with fewer raters' labels"),
    ],
)
def test_an_easier_test_needs_a_reason(project, keys, weakened):
    rated(project, regression={})
    project.run(UPDATE)
    rated(project, regression={}, **keys)
    result = project.run()
    result.assert_outcomes(passed=2 + (not weakened), failed=int(bool(weakened)))
    assert (weakened or "May merge") in output(result)


def test_a_constant_that_gains_on_the_raters_proves_nothing(project):
    keys = {"ratings": noisy(1, 5, 4), "thresholds": {}, "regression": {"metrics": [WIN_RATE]}}
    rated(project, **keys)
    project.run(UPDATE)
    rated(project, np.ones(ITEMS), **keys)
    result = project.run()
    result.assert_outcomes(passed=2)
    assert f"{WIN_RATE} none" in output(result)
    assert project.results()["verdict"] == "failed"


@pytest.mark.parametrize("source", ["reports", "suite.yaml"])
def test_compare_has_the_raters_and_epsilon(project, capsys, source):
    middling = noisy(0.35, 4)[:, 0]
    rated(project, middling)
    (project.path / "said.jsonl").rename(project.path / "other.jsonl")
    judges = {name: {"kind": "replay", "path": f"{name}.jsonl"} for name in ("said", "other")}
    rated(project, judges=judges, alt_test={"epsilon": 0.3})
    project.run()
    capsys.readouterr()
    assert main(["compare", source, "--metric", WIN_RATE, "--metric", ADVANTAGE]) == 0
    lines = capsys.readouterr().out.splitlines()
    for metric, value in zip(
        (WIN_RATE, ADVANTAGE), by_hand(RATINGS.tolist(), middling.tolist(), True, 0.3), strict=True
    ):
        assert any(line.split()[:3] == [metric, "other", f"{value:.3f}"] for line in lines)


def test_items_on_which_the_raters_are_split_stay_in_a_suite_with_the_test(project):
    ratings, dataset = noisy(0.35, 1, 2), {"gold_from": "majority", "unlabelled": "skip"}
    split = int((ratings[:, 0] != ratings[:, 1]).sum())
    for own, keys in (({"even_split": "unlabelled"}, {}), ({}, {"thresholds": {"kappa": {"min": 0.5}}})):
        rated(project, GOOD, ratings, "classify", dataset | own, **keys)
        assert f"split on {split} items. Leaving them out" in output(project.run())
        assert project.row(ADVANTAGE)["n"] == ITEMS - split
    rated(project, GOOD, ratings, "classify", dataset)
    assert f"split on {split} items. Their gold is drawn" in output(project.run())
    assert figures(project) == pytest.approx(by_hand(ratings.tolist(), GOOD.tolist(), False))
    gold = np.array([KINDS["classify"][1].index(row["gold"]) for row in project.results()["cells"][0]["observations"]])
    overruled = (gold[:, None] != ratings).sum(axis=0)
    assert overruled.sum() == split
    assert overruled.min() > split / 4


def test_no_check_rests_on_drawn_gold_unless_the_suite_asks_for_it(project):
    ratings, dataset = noisy(0.35, 1, 2), {"gold_from": "majority"}
    split, both = int((ratings[:, 0] != ratings[:, 1]).sum()), {WIN_RATE: {"min": 0.5}, "kappa": {"min": 0.3}}
    rated(project, GOOD, ratings, "classify", dataset, thresholds=both)
    result = project.run()
    assert (result.ret, "its raters are evenly split" in output(result)) == (1, True)
    for own, items in (({"unlabelled": "skip"}, ITEMS - split), ({"even_split": "draw"}, ITEMS)):
        rated(project, GOOD, ratings, "classify", dataset | own, thresholds=both)
        project.run()
        assert project.row("kappa")["n"] == items


def test_an_edit_to_a_raters_labels_must_be_recorded_where_the_test_is_gated(project):
    edited = RATINGS.copy()
    edited[:20, 0] = (edited[:20, 0] + 1) % 3
    for thresholds, status in (({"accuracy": {"min": 0.8}}, 0), ({WIN_RATE: {"min": 0.5}}, 1)):
        rated(project, thresholds=thresholds, regression={})
        project.run(UPDATE, "--judge-accept-regression", "Other checks")
        rated(project, ratings=edited, thresholds=thresholds, regression={})
        result = project.run()
        assert result.ret == status
    assert "items were relabelled (i000" in output(result)
    assert (project.run(UPDATE).ret, project.run().ret) == (0, 0)


def test_raters_labels_cannot_be_moved_to_match_a_worse_judge_without_a_reason(project):
    perfect, worse, followed = TRUTH.copy(), TRUTH.copy(), RATINGS.copy()
    unanimous = np.flatnonzero((TRUTH[:, None] == RATINGS).all(axis=1))[:10]
    worse[unanimous] = (TRUTH[unanimous] + 1) % 3
    followed[unanimous] = worse[unanimous, None]
    rated(project, perfect, regression={})
    project.run(UPDATE)
    rated(project, worse, followed, regression={})
    assert "not recorded: by the base's checks and data, the judge is worse" in output(project.run(UPDATE))
