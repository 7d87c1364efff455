"""What the release at 9dfc0d7 stored opens whole. That release wrote the synthetic files beside this one."""

import json
import math
import shutil
from pathlib import Path

import pytest

from judgetests.cli.main import main
from judgetests.driving.scenes.format import read_scenes
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.file import BaselineFile
from judgetests.results.read import read_results
from judgetests.tasks.built_in import stored_task
from tests.project import output
from tests.released.stored import FOLDERS, header_and_items, holds
from tests.stats.published_by_hand import published_recipe

RELEASED = Path(__file__).parent / "9dfc0d7"
SUITES = ("criteria.yaml", "repeats.yaml")
OPENING_OF_THE_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>May merge · judgetests</title>
"""


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    ("name", "readings"),
    [
        ("criteria/function-d-grade", 1),
        ("criteria/function-d-safe", 1),
        ("repeats/noisy-d", 3),
        ("repeats/served-d", 3),
    ],
)
def test_a_baseline_is_read_and_written_again_with_nothing_lost(name, readings, tmp_path):
    header, items = header_and_items(path := RELEASED / f"baselines/{name}.jsonl")
    file = BaselineFile.read(path)
    baseline = Baseline.from_file(file, stored_task("score", header["scale"]))
    assert len(baseline.references) == readings
    baseline.file().with_guard_header({}, file.accepted).write(tmp_path / "again.jsonl")
    del header["checks"]  # A later test shows that the checks still guard.
    assert holds(list(header_and_items(tmp_path / "again.jsonl")), [header, items])


@pytest.mark.parametrize("updated", [False, True])
def test_stored_replies_are_found_and_the_baselines_give_the_same_results(released, updated):
    if updated:
        assert released.run(*SUITES, *FOLDERS, "--judge-update-baseline").ret == 0
    released.run(*SUITES, *FOLDERS).assert_outcomes(passed=12)
    then = [cell for cell in released.results("report")["cells"] if cell["file"] in SUITES]
    today = released.results("today")["cells"]
    assert [(cell["computed"], cell["changed"]) for cell in today] == [(0, [])] * 4
    for key in ("observations", "per_item", "cost", "accepted"):
        assert holds([cell[key] for cell in today], [cell[key] for cell in then])
    assert today[-1]["accepted"][0]["reason"] == "The limit was set too high."


def test_a_baseline_still_guards_its_checks_and_its_verdicts(released):
    suite = released.path / "criteria.yaml"
    suite.write_text(suite.read_text().replace("kappa: {min: 0.6}", "kappa: {min: 0.1}"))
    assert "kappa: min 0.6 -> 0.1" in output(released.run("criteria.yaml", *FOLDERS))
    released.write("released_judge.py", "def noisy(request):\n    return max(1, request['guess'] - 2)\n")
    assert "worse than the baseline on kappa" in output(released.run_apart("repeats.yaml", "-k", "noisy", *FOLDERS))


def test_a_calibrator_of_the_earlier_published_recipe_is_fitted_again_on_its_own_items(released):
    header, items = header_and_items(path := RELEASED / "baselines/published/noisy-d.jsonl")
    stored, scores = header["calibration"], []
    for item in (item for item in items if item["id"] in stored["used"]):
        mean, variance = published_recipe([*item["readings"]["anchor"], *item["readings"]["temperature"]])
        scores.append(abs(item["gold"] - min(max(mean, 1), 5)) / max(variance**0.5, 1e-3))
    calibration = Baseline.read(path, stored_task("score", header["scale"])).calibration
    assert calibration.used == stored["used"]
    assert calibration.calibrator.quantile == pytest.approx(sorted(scores)[math.ceil(31 * 0.9) - 1], rel=1e-3)
    assert calibration.calibrator.quantile != pytest.approx(stored["calibrator"]["quantile"], rel=0.01)

    released.run("published.yaml", *FOLDERS).assert_outcomes(passed=5)
    assert main(["score", "published.yaml", "items.jsonl", "--out", "scored.csv", "--judge-store", "store"]) == 0


def test_the_releases_report_is_known_as_ours(released):
    released.write("report/index.html", OPENING_OF_THE_PAGE)
    assert released.run("criteria.yaml", "--judge-store=store", "--judge-report=report").ret == 0
    assert released.results("report")["partial"]


def test_results(tmp_path, capsys):
    stored = json.loads((RELEASED / "report/results.json").read_text())
    assert holds(read_results(RELEASED / "report").model_dump(mode="json"), stored)
    for command in ("report", "merge"):
        assert main([command, str(RELEASED / "report"), "--out", str(tmp_path / command)]) == 0
        assert "May merge: 17 passed." in capsys.readouterr().out
        assert "Item i07." in (tmp_path / command / "index.html").read_text()


def test_scenes():
    stored = [json.loads(line) for line in (RELEASED / "scenes.jsonl").read_text().splitlines()]
    assert [scene["format"] for scene in stored] == [2, 2]
    assert holds([scene.model_dump(mode="json") for scene in read_scenes(RELEASED / "scenes.jsonl")], stored)
