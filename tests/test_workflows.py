"""What the example workflows must hold to, given how GitHub treats skipped jobs, reruns and caches."""

import subprocess

import pytest
import yaml

from tests.project import REPOSITORY


def jobs(name):
    return yaml.safe_load((REPOSITORY / f"examples/workflows/{name}.yml").read_text())["jobs"]


def steps_using(action, job):
    return [step for step in job["steps"] if step.get("uses", "").startswith(f"actions/{action}@")]


@pytest.mark.parametrize("result", ["success", "skipped", "failure", "cancelled"])
def test_the_required_check_passes_only_if_the_suites_ran_and_passed(result):
    gate = jobs("judges-gpu")["gate"]
    assert (gate["if"], gate["needs"]) == ("always()", "suites")
    done = subprocess.run(["sh", "-ec", gate["steps"][0]["run"]], env={"RESULT": result}, check=False)
    assert (done.returncode == 0) == (result == "success")


def test_new_baselines_are_pushed_so_that_the_gate_starts_on_them():
    (job,) = jobs("judges-gpu-baselines").values()
    assert steps_using("checkout", job)[0]["with"]["token"] == "${{ secrets.JUDGE_PUSH_TOKEN }}"


def test_every_run_saves_its_verdicts():
    job = jobs("judges-cpu")["gate"]
    restore, save = (
        next(step for step in steps_using(f"cache/{verb}", job) if step["with"]["path"] == ".judgetests")
        for verb in ("restore", "save")
    )
    assert "github.run_id" in restore["with"]["key"]
    assert "cache-hit" not in save["if"]


@pytest.mark.parametrize("name", ["judges-cpu", "judges-gpu", "judges-gpu-baselines"])
def test_the_base_is_fetched(name):
    assert [step["with"]["fetch-depth"] for job in jobs(name).values() for step in steps_using("checkout", job)] == [0]
