"""What the release at 62328ec stored opens whole. That release wrote the synthetic files beside this one."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from judgetests.cli.main import main
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.driving import epdms
from judgetests.driving.learning.features import Features
from judgetests.driving.learning.head import Examples, Head
from judgetests.driving.scenes.format import read_scenes
from judgetests.evidence.rows import to_rows
from judgetests.gate.baselines.baseline import Baseline
from judgetests.judges.local import judge as local_judge
from judgetests.judges.training_record import TrainingRecord
from judgetests.results.read import read_results
from judgetests.tasks.built_in import stored_task
from tests.released.stored import FOLDERS, header_and_items, holds

RELEASED = Path(__file__).parent / "62328ec"


@pytest.fixture
def released(project, monkeypatch):
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)
    monkeypatch.setattr(local_judge, "library_versions", lambda: {"torch": "2.13.0+cpu", "transformers": "5.27.1"})
    return project


@pytest.mark.parametrize(("name", "calibrated"), [("pairs/function-d", False), ("scores/function-d", True)])
def test_a_baseline(name, calibrated):
    path = RELEASED / f"baselines/{name}.jsonl"
    header, items = header_and_items(path)
    baseline = Baseline.read(path, stored_task("score" if calibrated else "pairwise", header["scale"]))
    assert holds(to_rows(baseline.observations), items)
    assert (baseline.metrics, baseline.judge) == (header["metrics"], header["judge"])
    assert bool(baseline.calibration) == calibrated
    assert holds(baseline.calibration and baseline.calibration.as_json(), header["calibration"])


@pytest.mark.parametrize("updated", [False, True])
def test_stored_verdicts_are_found_and_the_baselines_give_the_same_results(released, updated):
    if updated:
        assert released.run(*FOLDERS, "--judge-update-baseline").ret == 0
    released.run(*FOLDERS).assert_outcomes(passed=14, xfailed=2)
    then, today = released.results("report"), released.results("today")
    # An earlier version of the engine wrote the local model's replies, so its 8 pairs are asked again, in both orders.
    computed = [(cell["judge"], cell["computed"]) for cell in today["cells"] if cell["computed"]]
    assert computed == ([] if updated else [("local", 16)])
    assert [cell["changed"] for cell in today["cells"]] == [[], [], [], []]
    assert holds([cell["observations"] for cell in today["cells"]], [cell["observations"] for cell in then["cells"]])
    refitted = "coverage" if updated else None  # An update fits the calibrator in today's way.
    rows = [[check["row"] for check in run["checks"] if check["row"]] for run in (then, today)]
    values = [[row["value"] for row in own if row["metric"] != refitted] for own in rows]
    assert values[1] == pytest.approx(values[0])


def test_results(tmp_path, capsys):
    stored = json.loads((RELEASED / "report/results.json").read_text())
    assert holds(read_results(RELEASED / "report").model_dump(mode="json"), stored)
    for command in ("report", "merge"):
        assert main([command, str(RELEASED / "report"), "--out", str(tmp_path / command)]) == 0
        assert "May merge: 14 passed, 2 failed as declared." in capsys.readouterr().out
        assert "good 7" in (tmp_path / command / "index.html").read_text()


def test_a_scene_file():
    (scene,) = read_scenes(RELEASED / "scenes.jsonl")
    assert holds(scene.model_dump(mode="json"), json.loads((RELEASED / "scenes.jsonl").read_text()))


def test_a_head_and_what_it_was_trained_on():
    features = [Features(torch.full((2, 4), n / 4), torch.tensor([True, False])) for n in range(4)]
    subscores = [dict.fromkeys(epdms.NAMES, 1.0) | {"EP": 0.2 * n} for n in range(4)]
    head = Head.load(RELEASED / "head/head.safetensors", {"model": "m"})
    scores = head.score(Examples.from_features(features, subscores)).tolist()
    assert scores == pytest.approx([0.203207, 0.400329, 0.600159, 0.803070], abs=1e-5)

    shown = [{"scene": "s1"}, {"scene": "s2"}, *({"frame": Image.read(RELEASED / f"{c}.png")} for c in ("red", "blue"))]
    items = [Item(str(n), fields, 1, str(n), {}) for n, fields in enumerate(shown)]
    assert TrainingRecord.read(RELEASED / "head").seen_among(items) == ["0", "2"]


def test_a_scoring_judges_scale_is_recorded_as_it_was(project):
    """Otherwise it would count as another judge than its baseline's."""
    recorded = project.open(project.pairwise_suite(judge={"scale": {"min": 0, "max": 1}})).collector.identity()["scale"]
    assert list(recorded) == ["low", "high", "labels", "names", "numeric", "fail_at_most", "pass_at_least"]


def test_a_baseline_gates_with_its_one_reading_where_the_suite_asks_for_repeats(released):
    suite = released.path / "scores.yaml"
    suite.write_text(suite.read_text().replace("{alpha: 0.05}", "{alpha: 0.05, repeats: 5}"))
    result = released.run_apart("scores.yaml", *FOLDERS)
    assert result.ret == 0
    assert "Took 1 reading of each item, as the baseline holds one" in result.stdout.str()
    released.write("released_judge.py", "def score(request):\n    return max(1, request['guess'] - 2)\n")
    assert "worse than the baseline on kappa" in released.run_apart("scores.yaml", *FOLDERS).stdout.str()
    assert released.results("today")["cells"][0]["computed"] == 80
