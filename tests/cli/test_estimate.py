import json
from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from benchmarks import estimate as benchmark
from judgetests.cli.main import main

BINARY = {"scale": [0, 1]}


def binary(n, prefix="n"):
    """Synthetic: 70% pass, and the judge is wrong on a seventh."""
    gold = [int(i * 37 % 100 < 70) for i in range(n)]
    return [{"id": f"{prefix}{i:04}", "gold": g, "guess": g ^ (i % 7 == 0)} for i, g in enumerate(gold)]


def graded(n):
    gold = [i * 37 % 100 // 20 + 1 for i in range(n)]
    return [
        {"id": f"n{i:04}", "gold": g, "guess": min(5, max(1, g + i % 3 - (i % 7 == 0)))} for i, g in enumerate(gold)
    ]


def confused(counts, prefix):
    """So many rows of each gold and verdict."""
    pairs = [pair for pair, times in counts.items() for _ in range(times)]
    return [{"id": f"{prefix}{i}", "gold": gold, "guess": guess} for i, (gold, guess) in enumerate(pairs)]


def with_gold_in(rows, labelled):
    return [row if i < labelled else {k: v for k, v in row.items() if k != "gold"} for i, row in enumerate(rows)]


KNOWN = confused({(1, 1): 306, (1, 0): 34, (0, 0): 48, (0, 1): 12}, "k")
"""85% pass. Sensitivity 0.9, specificity 0.8."""
WORSE = confused({(1, 1): 441, (1, 0): 49, (0, 0): 408, (0, 1): 102}, "n")
"""49% pass, with the same error rates."""


@pytest.fixture
def estimate(project, capsys):
    """The JSON, or the message of an error."""

    def estimate(rows, *flags, text=False):
        if rows is not None:
            project.rows("new.jsonl", rows)
        capsys.readouterr()
        status = main(["estimate", "suite.yaml", "new.jsonl", *flags, *([] if text else ["--json"])])
        printed = capsys.readouterr()
        assert status == (0 if printed.out else 2)
        return printed.err if status else printed.out if text else json.loads(printed.out)

    project.rows("items.jsonl", KNOWN)
    project.suite(**BINARY)
    return estimate


# From ppi_mean_pointestimate and ppi_mean_ci(alpha=0.05) of ppi-python 0.2.3, on these very rows.
@pytest.mark.parametrize(
    ("rows", "labelled", "keys", "of", "expected"),
    [
        (binary(600), 150, BINARY, "pass_rate", (0.7065263183, 0.6472843302, 0.7657683065)),
        (binary(100), 90, BINARY, "pass_rate", (0.6867286334, 0.5932808288, 0.7801764380)),
        (graded(500), 80, {}, "mean", (3.0104074093, 2.8089222016, 3.2118926170)),
        (graded(500), 80, {"pass_at_least": 4}, "pass_rate", (0.4020175458, 0.3176524527, 0.4863826389)),
    ],
)
def test_it_equals_ppi_python(project, estimate, rows, labelled, keys, of, expected):
    project.suite(**keys)
    (project.path / "items.jsonl").unlink()  # With gold in the file, the dataset is not needed.
    found = estimate(with_gold_in(rows, labelled))
    assert (found["of"], found["method"], found["labelled"]) == (of, "ppi++", labelled)
    assert (found["estimate"], *found["ci"]) == pytest.approx(expected, abs=1e-9)
    guesses = np.array([row["guess"] for row in rows])
    assert found["raw"] == pytest.approx(np.mean(guesses >= 4 if "pass_at_least" in keys else guesses))
    assert len(project.take_calls()) == len(rows)


def test_with_no_gold_it_undoes_the_judges_errors(estimate):
    found = estimate(with_gold_in(WORSE, 0))
    assert (found["estimate"], found["raw"]) == pytest.approx((0.49, 0.543))
    assert (found["method"], found["sensitivity"], found["specificity"]) == ("rogan_gladen", 0.9, 0.8)
    # By the delta method, with the variances of all three rates.
    error = np.sqrt(0.543 * 0.457 / 1000 + 0.49**2 * 0.09 / 340 + 0.51**2 * 0.16 / 60) / 0.7
    assert found["ci"] == pytest.approx([0.49 - 1.96 * error, 0.49 + 1.96 * error], abs=0.025)
    printed = estimate(None, text=True)
    assert "pass rate: 0.490  (95% CI 0." in printed
    assert "assumes that the judge's sensitivity and specificity on the dataset 'd' carry over" in printed


@pytest.mark.parametrize(
    ("known", "why"),
    [
        ({(1, 1): 110, (1, 0): 90, (0, 0): 105, (0, 1): 95}, "too near chance"),
        ({(1, 1): 20, (1, 0): 180, (0, 0): 20, (0, 1): 180}, "too near chance"),
        ({(1, 1): 200, (0, 1): 200}, "too near chance"),
        ({(1, 1): 3, (1, 0): 1, (0, 0): 2}, "too near chance, as far as those 6 items can show"),
        ({(1, 1): 90, (1, 0): 10}, "gold's pass rate there is 1"),
    ],
)
def test_a_judge_that_cannot_be_corrected_is_refused_before_it_is_paid(project, estimate, known, why):
    project.rows("items.jsonl", confused(known, "k"))
    assert why in estimate(with_gold_in(WORSE, 0))
    assert not [call for call in project.take_calls() if call.startswith("n")]


def test_a_rate_beyond_the_judges_own_errors_stays_a_rate_with_an_interval(estimate):
    found = estimate(with_gold_in(confused({(1, 1): 500}, "n"), 0))
    assert found["estimate"] == found["ci"][1] == 1
    assert 0.9 < found["ci"][0] < 0.98
    assert "No true rate would give these verdicts" in found["caution"]


def test_invalid_replies_are_not_dropped(estimate):
    """The judge has no verdict on any of the failures."""
    rows = [row | {"guess": 1 if row["gold"] else None} for row in binary(600)]
    found = estimate(with_gold_in(rows, 100))
    assert (found["invalid"], found["estimate"]) == (180, pytest.approx(0.7))
    assert estimate(with_gold_in(rows, 0))["ci"][0] < 0.7
    assert "all 50 replies are invalid" in estimate([row | {"guess": None} for row in binary(50)])


def test_every_row_has_gold(estimate):
    found = estimate(binary(200))
    assert (found["method"], found["estimate"], found["more_labels"]) == ("labels", pytest.approx(0.7), None)
    assert found["ci"] == pytest.approx(proportion_confint(140, 200))
    assert "needs more outputs" in estimate(None, text=True)


def test_labels_that_all_pass_do_not_prove_that_everything_does(estimate):
    found = estimate(with_gold_in(confused({(1, 1): 500}, "n"), 20))
    assert found["estimate"] == 1
    assert found["ci"][0] <= 0.05 ** (1 / 20)


def test_bad_input(project, estimate):
    assert "at least two items" in estimate(with_gold_in(binary(100), 1))
    judged_to_fail_first = sorted(binary(600), key=lambda row: row["guess"])
    assert "were not drawn at random" in estimate(with_gold_in(judged_to_fail_first, 80))
    assert "new.jsonl, line 2: item 'b': gold 7 is not on" in estimate([{"id": "a"}, {"id": "b", "gold": 7}])
    assert "no 'passrate' to estimate. Did you mean 'pass_rate'?" in estimate(binary(9), "--of=passrate")
    project.suite(**BINARY, dataset={"cluster": "topic"})
    assert "there is no column 'topic'" in estimate(binary(9))
    project.suite(scale={"min": 0, "max": 1}, thresholds={"mae": {"max": 0.5}})
    assert "only a rate can be corrected" in estimate(with_gold_in(binary(9), 0))
    project.suite(task="pairwise", dataset={"preference": {"chosen": "x", "rejected": "y"}})
    assert "neither is one system's" in estimate(binary(9))


@pytest.mark.parametrize("labelled", [0, 150])
def test_copies_within_a_cluster_add_nothing(project, estimate, labelled):
    alone = estimate(with_gold_in(binary(600), labelled))

    def five_of_each(rows):
        return [row | {"id": f"{row['id']}-{n}", "topic": row["id"]} for row in rows for n in range(5)]

    project.rows("items.jsonl", five_of_each(KNOWN))
    project.suite(**BINARY, dataset={"cluster": "topic"})
    copied = estimate(five_of_each(with_gold_in(binary(600), labelled)))
    assert copied["ci"] == pytest.approx(alone["ci"], abs=0.005)


@pytest.mark.parametrize("labelled", [0, 100])
def test_the_labels_that_it_asks_for_give_the_width(estimate, labelled):
    rows = np.random.default_rng(0).permutation(WORSE).tolist()
    more = estimate(with_gold_in(rows, labelled), "--width=0.09")["more_labels"]
    assert np.ptp(estimate(with_gold_in(rows, labelled + more))["ci"]) == pytest.approx(0.09, rel=0.08)
    assert estimate(None, "--width=0.2")["more_labels"] == 0
    assert estimate(None, "--width=0.05")["more_labels"] is None


def test_classes_whose_mix_has_changed(project, estimate):
    """The judge takes `mid` for `bad` far more often than it does `ok`, so the specificity for `bad` changes."""
    errors = {"ok": {"ok": 9, "mid": 1}, "mid": {"mid": 6, "bad": 4}, "bad": {"bad": 8, "ok": 2}}

    def system(prefix, **tens):
        return confused({(g, v): tens[g] * times for g in errors for v, times in errors[g].items()}, prefix)

    project.rows("items.jsonl", system("k", ok=40, mid=8, bad=8))
    project.suite(task="classify", classes=["bad", "mid", "ok"])
    found = estimate(with_gold_in(system("n", ok=10, mid=30, bad=10), 0))
    shares = {entry["of"]: entry["estimate"] for entry in [found, *found["others"]]}
    assert shares == pytest.approx({"bad": 0.2, "mid": 0.6, "ok": 0.2})
    assert (found["of"], found["raw"]) == ("bad", pytest.approx(0.4))
    assert estimate(None, "--of=MID")["of"] == "mid"

    project.suite(task="classify", classes=["bad", "mid", "ok", "odd"])
    half_odd = system("n", ok=10, mid=30, bad=10) + confused({("odd", "odd"): 500}, "o")
    found = estimate(with_gold_in(half_odd, 0))
    assert found["estimate"] == pytest.approx(0.1)
    assert "The share of 'odd' is left out" in found["notes"][-1]


def test_pairs_with_a_judge_that_leans_to_the_first(project, estimate):
    def pairs(prefix, a, b):
        rows = confused({("A", "A"): 10 * a, ("B", "A"): 3 * b, ("B", "B"): 7 * b}, prefix)
        return [row | {"a": "x", "b": "y"} for row in rows]

    project.rows("items.jsonl", pairs("k", 20, 20))
    project.suite(task="pairwise")
    found = estimate(with_gold_in(pairs("n", 20, 30), 0))
    assert (found["of"], found["estimate"], found["raw"]) == ("A", pytest.approx(0.4), pytest.approx(0.58))
    assert [entry["of"] for entry in found["others"]] == ["B"]


def test_a_graded_scale_with_no_gold_gives_its_pass_rate(project, estimate):
    def stars(rows):
        return [row | {"gold": 2 + 3 * row["gold"], "guess": 3 + row["guess"]} for row in rows]

    project.rows("items.jsonl", stars(KNOWN))
    project.suite()
    found = estimate(with_gold_in(stars(WORSE), 0))
    assert (found["of"], found["estimate"], found["others"]) == ("pass_rate", pytest.approx(0.49), [])


def test_a_judge_with_a_range_of_its_own(project, estimate):
    plain = estimate(with_gold_in(binary(600), 150))
    project.suite(**BINARY, judge={"range": "any"}, thresholds={"spearman": {"min": 0}})
    rows = [row | {"guess": 80 * row["guess"] - 300} for row in binary(600)]
    found = estimate(with_gold_in(rows, 150))
    assert (found["raw"], found["ci"]) == (None, pytest.approx(plain["ci"]))
    assert "neither right nor wrong" in estimate(with_gold_in(rows, 0))


def test_each_criterion_has_its_own_gold(project, estimate):
    def two(rows, labelled):
        return [
            {"id": row["id"], "guess": row["guess"], "true": row["gold"] if i < labelled else None}
            | ({"kind": row["gold"]} if labelled == len(rows) else {})
            for i, row in enumerate(rows)
        ]

    project.rows("items.jsonl", two(KNOWN, len(KNOWN)))
    project.function("return dict.fromkeys(['true', 'kind'], request['guess'])")
    project.suite(**BINARY, criteria={"true": {}, "kind": {}})
    assert estimate(two(binary(600), 150), "--criterion=true")["labelled"] == 150
    assert estimate(two(WORSE, 150), "--criterion=kind")["estimate"] == pytest.approx(0.49)
    assert "must pick one of" in estimate(None)


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_replay_of_the_datasets_own_column_reads_the_new_files(project, estimate, has_ids):
    def saved(rows):
        return rows if has_ids else [{"candidate" if k == "id" else k: v for k, v in row.items()} for row in rows]

    project.rows("items.jsonl", saved(KNOWN))
    replay = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "guess"}}
    project.suite(**BINARY, judges={"j": replay, "panel": {"kind": "ensemble", "members": ["j", "e"]}, "e": replay})
    for judge in ("j", "panel"):
        assert estimate(saved(with_gold_in(WORSE, 0)), f"--judge={judge}")["estimate"] == pytest.approx(0.49)


def test_a_replay_file_serves_new_ids_and_no_new_answer_under_an_old_one(project, estimate):
    project.rows("items.jsonl", [row | {"candidate": "old"} for row in KNOWN])
    project.rows("verdicts.jsonl", [{"id": row["id"], "verdict": row["guess"]} for row in KNOWN + WORSE])
    project.suite(**BINARY, judge={"kind": "replay", "path": "verdicts.jsonl"})
    assert estimate([{"id": row["id"], "candidate": "new"} for row in WORSE])["estimate"] == pytest.approx(0.49)
    assert "item 'k0' has another candidate" in estimate([{"id": row["id"], "candidate": "new"} for row in KNOWN])


def test_gold_may_come_from_raters_or_stand_alone(project, estimate):
    rows = with_gold_in(binary(600), 150)
    expected = estimate(rows)["ci"]
    project.suite(**BINARY, dataset={"raters": {"by": "who"}})
    by_rater = [row | {"who": who} for row in rows[:150] for who in "xy"] + rows[150:]
    assert estimate(rows)["ci"] == estimate(by_rater)["ci"] == expected
    project.suite(**BINARY, dataset={"raters": ["x", "y"], "gold_from": "majority"})
    in_columns = [{"id": row["id"], "guess": row["guess"], "x": row.get("gold")} for row in rows]
    assert estimate(rows)["ci"] == estimate(in_columns)["ci"] == expected


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (benchmark.some_labels(10, 0.7, 0.85), 0.7),
        (benchmark.some_labels(100, 0.98, 0.9), 0.98),
        (benchmark.some_labels(100, 0.85, 0.98), 0.85),
        (benchmark.some_labels(150, 0.7, 0.85, 10), 0.7),
        (benchmark.no_labels(200, 0.49, 0.85), 0.49),
    ],
)
def test_coverage(draw, truth):
    found = benchmark.estimates(draw, 300)
    assert len(found) > 290
    assert benchmark.coverage_and_width(found, truth)[0] >= 0.93


@pytest.mark.parametrize("clustered", [False, True])
def test_nq301(reference_data, clustered):
    seen = benchmark.nq301()
    found = benchmark.estimates(benchmark.labelling(seen if clustered else replace(seen, clusters=seen.ids), 150), 400)
    assert len(found) == 400
    assert benchmark.coverage_and_width(found, seen.gold.mean())[0] >= 0.94
    assert benchmark.narrowing(found) >= 0.2
