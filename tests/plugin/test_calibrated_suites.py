import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import calibration as benchmark
from benchmarks import small_calibrations
from benchmarks.harness import observed
from judgetests.cli.main import main
from judgetests.gate.baselines.baseline import Baseline
from judgetests.measure.estimates import Calibration
from judgetests.measure.measurer import Subject
from judgetests.suite.check_specs import CalibrationSpec
from judgetests.tasks.scale import DEFAULT_SCALE
from judgetests.tasks.score import Score
from tests.project import output
from tests.released.test_62328ec import RELEASED

UPDATE = "--judge-update-baseline"
ITEMS = [{"id": f"i{n:03}", "n": n, "clip": n // 4, "gold": n % 5 + 1} for n in range(400)]
# Squeezed into 2.2 to 3.8, with an error that stays with the item and a larger one for each reading.
SQUEEZED = """
import random
lasting, passing = random.Random(request["n"]).gauss(0, 0.1), random.Random(request.seed).gauss(0, 0.25)
return min(5, 2.2 + 0.4 * (request["n"] % 5) + lasting + passing + float(os.environ.get("DRIFT", 0)))
"""
COVERAGE = {"coverage": {"min": 0.9, "significance": 0.05}}


@pytest.fixture
def project(project):
    project.rows("items.jsonl", ITEMS)
    project.function(SQUEEZED)
    return project


def suite(project, **keys):
    usual = {"dataset": {"cluster": "clip"}, "perturbations": ["temperature"], "calibration": {}, "regression": {}}
    project.suite(**usual | {"thresholds": COVERAGE} | keys)


def test_thresholds_see_the_anchor_unless_they_ask_and_estimates_stand_side_by_side(project):
    suite(project, thresholds={"kappa": [{"min": 0.8}, {"min": 0.8, "estimate": "calibrated"}]}, regression=False)
    result = project.run("-v")
    assert [check["status"] for check in project.results()["checks"]] == ["failed", "passed", "passed", "passed"]
    result.stdout.fnmatch_lines(
        ["*on 200 items:", "  Estimate *kappa*", "  anchor*", "  mean*", "  denoised*", "  calibrated*"]
    )
    pearson = {
        r["estimate"]: r["value"] for r in project.results()["cells"][0]["estimates"] if r["metric"] == "pearson"
    }
    assert pearson["mean"] > pearson["anchor"] + 0.04


def test_parts_are_split_by_cluster_and_routes_follow_the_interval(project):
    measurer = project.measurer(dataset={"cluster": "clip"}, calibration={})
    held_out, used = measurer.observations(Subject("coverage")), measurer.fresh_calibration.used
    assert (len(held_out), len(used), measurer.fresh_calibration.calibrator.calibration_n) == (200, 200, 100)
    assert not {int(key[1:]) // 4 for key in used} & set(map(int, held_out.clusters))
    expected = [-1 if high <= 2 else 1 if low >= 4 else 0 for low, high in held_out.intervals]
    assert held_out.routes.tolist() == expected
    assert set(expected) == {-1, 0, 1}
    assert measurer.measure(Subject("review_rate")).value == expected.count(0) / 200


def test_coverage_asks_whether_the_stored_calibrator_still_holds(project, monkeypatch):
    suite(project)
    assert "holds no calibrator yet" in output(project.run())
    project.run(UPDATE).assert_outcomes(passed=4)
    project.run().assert_outcomes(passed=4)
    monkeypatch.setenv("DRIFT", "0.5")
    assert "is below the minimum 0.90, significantly (p = " in output(project.run())
    assert project.row("coverage")["status"] == "failed"
    project.run(UPDATE).assert_outcomes(passed=4)  # The judge ranks as well as before, so a refit is all it needs.
    project.function("return 1 + request['n'] % 5 // 3 + request['n'] % 3")
    assert "not recorded: the judge is worse than the baseline (spearman" in output(project.run(UPDATE))
    suite(project, calibration={"alpha": 0.2})
    assert "another method, alpha or perturbations" in output(project.run())


def test_coverage_alone_is_refused_since_it_could_not_fail(project):
    suite(project, regression=False)
    assert "a fresh calibrator covers for any judge" in output(project.run())
    project.function("return request['n'] * 7 % 3 + 2")
    suite(project, regression=False, thresholds=COVERAGE | {"interval_width": {"max": 2}})
    project.run()
    assert (project.row("coverage")["status"], project.row("interval_width")["status"]) == ("passed", "failed")


@pytest.mark.parametrize(
    ("items", "keys", "message"),
    [
        (16, {}, "'density' takes 8 items to fit, and there are 4. That takes about 32 valid items"),
        (24, {}, "'density' takes 16 items that are not held out, and there are 12"),
        (16, {"calibration": {"method": "residual"}}, "alpha 0.1 takes 9 calibration items, and there are 8"),
        (400, {"calibration": {"method": "published"}, "perturbations": []}, "needs several readings of an item"),
    ],
)
def test_a_calibration_that_cannot_be_made_is_an_error_even_if_nothing_gates_it(project, items, keys, message):
    project.rows("items.jsonl", ITEMS[:items])
    suite(project, thresholds={"mae": {"max": 3}}, regression=False, **keys)
    result = project.run()
    assert project.row("invalid_rate", estimate="anchor")["status"] == "error"
    assert message in output(result)


def test_an_invalid_anchor_is_uncovered_as_wide_as_the_scale_and_reviewed(project):
    project.function("return None if request['n'] % 4 == (request.perturbation != 'anchor') else request['n'] % 5 + 1")
    measurer = project.measurer(dataset={"cluster": "clip"}, perturbations=["temperature"], calibration={})
    coverage, width = (measurer.measure(Subject(name)) for name in ("coverage", "interval_width"))
    assert (coverage.value, coverage.valid_only, width.value, width.valid_only) == (0.75, 1, 1, 0)
    held_out = measurer.observations(Subject("coverage"))
    assert set(held_out.routes[~held_out.valid()]) == {0}


def test_refusing_perturbed_readings_does_not_help(project):
    project.function("return None if request.sample == 2 else request['n'] % 5 + 1")
    suite(project, thresholds={"mae": {"max": 0.1, "estimate": "mean"}}, regression=False)
    project.run()
    assert project.row("mae", estimate="mean")["value"] == pytest.approx((4 + 3 + 2 + 3 + 4) / 5 / 4)
    assert [project.row("invalid_rate", estimate=e)["status"] for e in ("anchor", "mean")] == ["passed", "failed"]


def test_one_readings_label_probabilities_inform_the_calibrator(project):
    # Every score is 3. Only how the probability is spread tells a gold 3 from a gold 1.
    project.rows("items.jsonl", [item | {"gold": 1 + 2 * (item["n"] % 2)} for item in ITEMS])
    project.function("return {'3': 0.0} if request['n'] % 2 else {'1': -1.0, '5': -1.0}")
    measurer = project.measurer(calibration={})
    assert measurer.measure(Subject("accuracy", estimate="calibrated")).value == 1


def test_score_routes_unlabelled_items_and_refuses_another_judge(project, capsys):
    suite(project)
    project.write("new.csv", "id,n\n=low,1000\nmiddle,1002\nhigh,1004\n")
    project.function("request.fields['n'] = int(request['n'])\n" + SQUEEZED)
    assert main(["score", "suite.yaml", "new.csv", "--out", "out.csv"]) == 2
    assert "no calibrator" in capsys.readouterr().err
    project.run(UPDATE)
    assert main(["score", "suite.yaml", "new.csv", "--out", "out.csv"]) == 0
    with (project.path / "out.csv").open() as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert {key: row["route"] for key, row in rows.items()} == {
        "'=low": "escalate",
        "middle": "review",
        "high": "release",
    }
    assert float(rows["high"]["lower"]) <= 5 == float(rows["high"]["upper"])
    project.write("bare.csv", "n\n1004\n1000\n1002\n")
    assert main(["score", "suite.yaml", "bare.csv", "--out", "bare.jsonl"]) == 0
    scored = map(json.loads, (project.path / "bare.jsonl").read_text().splitlines())
    routes = [("bare.csv:2", "release"), ("bare.csv:3", "escalate"), ("bare.csv:4", "review")]
    assert [(row["row"], row["route"]) for row in scored] == routes

    suite(project, calibration={"alpha": 0.02})
    assert main(["score", "suite.yaml", "new.csv", "--out", "other.jsonl"]) == 2
    assert "has another method, alpha or perturbations" in capsys.readouterr().err
    suite(project, judge={"prompt": "{{ n }}"})
    assert main(["score", "suite.yaml", "new.csv", "--out", "other.jsonl"]) == 2
    assert "fitted to a different judge" in capsys.readouterr().err
    assert not (project.path / "other.jsonl").exists()


def test_held_out_gold_plays_no_part_in_the_calibrator():
    seen = small_calibrations.synthetic(np.random.default_rng(0), 200, cluster_size=4)
    fitted = Calibration.fit(seen, [], CalibrationSpec(), 0)
    spoilt = replace(seen, gold=np.where(fitted.apply(seen).held_out, 1.5, seen.gold))
    assert Calibration.fit(spoilt, [], CalibrationSpec(), 0) == fitted


def test_a_stored_calibrator_gives_the_same_intervals(project):
    measurer = project.measurer(perturbations=["temperature"], calibration={})
    seen, fresh = measurer.evidence.seen, measurer.fresh_calibration
    stored = Calibration.from_json(json.loads(json.dumps(fresh.as_json())))
    np.testing.assert_array_equal(stored.apply(seen).intervals, fresh.apply(seen).intervals)


def test_a_calibrator_of_the_last_release_gives_what_that_release_gave():
    task, verdicts = Score(DEFAULT_SCALE), np.array([1, 2, 2.5, 3, 3.5, 4, 5])
    stored = Baseline.read(RELEASED / "baselines/scores/function-d.jsonl", task).calibration
    scored = stored.apply(observed(task, verdicts, verdicts))
    assert scored.intervals.tolist() == [[1, 2], [1, 3], [2, 3], [2, 4], [3, 4], [3, 5], [4, 5]]
    assert scored.anchor == pytest.approx([1.2715, 2.1637, 2.7375, 3.0871, 3.6189, 4.0246, 4.9208], abs=1e-4)


# The widths are those of 62328ec's own code on the same draws, from `small_calibrations.figures_then`.
@pytest.mark.parametrize(("judge", "draws", "width_then"), [("Noisy", 150, 1.04), ("Whole verdicts", 400, 1.3239)])
def test_intervals_on_200_items_are_narrower_than_the_last_releases_and_still_cover(judge, draws, width_then):
    datasets = small_calibrations.draws(small_calibrations.SYNTHETIC[judge], 200, draws)
    coverage, width, red = small_calibrations.figures_now(datasets).mean(axis=0)
    assert coverage >= 0.895
    assert width <= 0.95 * width_then
    assert red <= 0.05


@pytest.mark.parametrize("judge", benchmark.JUDGES)
def test_the_default_method_on_hanna(reference_data, judge):
    seen = benchmark.hanna(judge, reference_data)
    coverage, width, ece, _ = benchmark.over_splits(seen, "density", benchmark.NOISE)
    assert coverage >= 0.895
    assert width <= 0.7 * benchmark.over_splits(seen, "published", benchmark.NOISE)[1]
    assert ece <= 0.05


def test_a_point_of_drift_in_beluga_turns_coverage_red(project, reference_data):
    with (reference_data / "hanna/verdicts/beluga-13b.csv").open() as file:
        rows = list(csv.DictReader(file))
    dataset = {"path": str(reference_data / "hanna/items.csv"), "cluster": "story_prompt"}
    suite(project, dataset=dataset, judge={"kind": "replay", "path": "v.jsonl"}, perturbations="all")
    for drift, flags, status in ((0, [UPDATE], "passed"), (0, [], "passed"), (1, [], "failed")):
        project.rows("v.jsonl", [row | {"verdict": min(5, float(row["verdict"]) + drift)} for row in rows])
        project.run(*flags)
        assert project.row("coverage")["status"] == status
