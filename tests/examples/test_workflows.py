"""What the example workflows must hold to, given how GitHub treats skipped jobs, reruns and caches."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

import judgetests
from tests.project import REPOSITORY


def workflow(name):
    return yaml.safe_load((REPOSITORY / f"examples/workflows/{name}.yml").read_text(encoding="utf-8"))


def jobs(name):
    return workflow(name)["jobs"]


def steps_using(action, job):
    return [step for step in job["steps"] if step.get("uses", "").startswith(f"actions/{action}@")]


@pytest.mark.parametrize("result", ["success", "skipped", "failure", "cancelled"])
def test_the_required_check_passes_only_if_the_suites_ran_and_passed(result):
    gate = jobs("judges-gpu")["gate"]
    assert (gate["if"], gate["needs"]) == ("always()", "suites")
    done = subprocess.run(["sh", "-ec", gate["steps"][0]["run"]], env={"RESULT": result}, check=False)
    assert (done.returncode == 0) == (result == "success")


def runs(job, event, head_repository):
    """The job's condition, read as Python. To GitHub, a property that the event lacks is an empty string."""
    condition = job.get("if", "True")
    for written, meaning in {
        "github.event.pull_request.head.repo.full_name": repr(head_repository),
        "github.event_name": repr(event),
        "github.repository": repr("team/app"),
        "always()": "True",
        "&&": "and",
        "||": "or",
    }.items():
        condition = condition.replace(written, meaning)
    return eval(condition)


@pytest.mark.parametrize(
    ("name", "event", "head_repository", "expected"),
    [
        ("judges-cpu", "pull_request", "team/app", ["gate", "withdraw-comment", "comment"]),
        ("judges-cpu", "pull_request", "fork/app", ["gate"]),
        ("judges-cpu", "merge_group", "", ["gate"]),
        ("judges-cpu", "push", "", ["gate"]),
        ("judges-gpu", "pull_request", "team/app", ["suites", "gate", "withdraw-comment", "comment"]),
        ("judges-gpu", "pull_request", "fork/app", ["gate"]),
        ("judges-gpu", "merge_group", "", ["suites", "gate"]),
    ],
)
def test_which_jobs_an_event_runs(name, event, head_repository, expected):
    assert event in workflow(name)[True]  # To PyYAML, the key `on` is a boolean.
    assert [key for key, job in jobs(name).items() if runs(job, event, head_repository)] == expected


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


BOT, MARKER = "github-actions[bot]", "<!-- judgetests: Judges -->"
GREEN, RED = "## ✅ judgetests: May merge\n", "## ❌ judgetests: Do not merge\n"


class PullRequest:
    """Runs a job's own script, as GitHub's `shell: bash` does, against tests/examples/fake_gh.py."""

    def __init__(self, folder):
        self.folder, self.state = folder, {"head": "abc123", "refuses": [], "comments": []}
        (folder / "gh").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -IS "{REPOSITORY}/tests/examples/fake_gh.py" "$@"\n'
        )
        (folder / "gh").chmod(0o755)
        (folder / "reports").mkdir()

    def add(self, author, body):
        self.state["comments"].append({"id": 1000 + len(self.bodies), "user": {"login": author}, "body": body})

    @property
    def bodies(self):
        return [comment["body"] for comment in self.state["comments"]]

    def start(self):
        return self._run(jobs("judges-cpu")["withdraw-comment"], {})

    def finish(self, result, summary):
        path = self.folder / "reports/summary.md"
        path.write_text(summary, encoding="utf-8") if summary else path.unlink(missing_ok=True)
        return self._run(jobs("judges-cpu")["comment"], {"RESULT": result})

    def _run(self, job, given):
        (self.folder / "github.json").write_text(json.dumps(self.state))
        environment = job["env"] | given | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        environment |= {"NUMBER": "7", "COMMIT": "abc123", "GITHUB_WORKFLOW": "Judges", "GITHUB_RUN_ID": "42"}
        environment |= {"GITHUB_REPOSITORY": "team/app", "GITHUB_SERVER_URL": "https://github.test"}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", job["steps"][-1]["run"]]
        done = subprocess.run(command, cwd=self.folder, env=environment, check=True, capture_output=True, text=True)
        self.state = json.loads((self.folder / "github.json").read_text())
        assert ("::warning::" in done.stdout) == bool(self.state["refuses"]), done.stderr


@pytest.fixture
def pull_request(tmp_path):
    if not shutil.which("jq"):
        (pytest.fail if os.environ.get("JUDGETESTS_REQUIRE_DATA") else pytest.skip)("jq is not installed")
    return PullRequest(tmp_path)


def test_later_runs_update_the_one_comment(pull_request):
    pull_request.start()
    assert pull_request.bodies == []
    pull_request.finish("failure", RED)
    footer = "For abc123. [The run](https://github.test/team/app/actions/runs/42) has the log and the full report."
    assert pull_request.bodies == [f"{MARKER}\n{RED}\n{footer}\n"]
    pull_request.finish("success", GREEN)
    assert pull_request.bodies == [f"{MARKER}\n{GREEN}\n{footer}\n"]


def test_the_comment_is_found_on_a_later_page_and_no_other_is_touched(pull_request):
    pull_request.add("someone", f"{MARKER}\nI copied this.")
    pull_request.add(BOT, f"Another workflow quotes {MARKER}")
    pull_request.add(BOT, "<!-- judgetests: Judges on a GPU -->")
    for _ in range(230):
        pull_request.add("someone", "Looks good")
    others = pull_request.bodies
    pull_request.add(BOT, f"{MARKER}\n{GREEN}")
    pull_request.finish("failure", RED)
    assert pull_request.bodies[:-1] == others
    assert pull_request.bodies[-1].startswith(f"{MARKER}\n{RED}")


@pytest.mark.parametrize(
    ("result", "summary"), [("running", None), ("cancelled", None), ("failure", None), ("failure", GREEN)]
)
def test_no_old_may_merge_stands_unless_the_job_passed(pull_request, result, summary):
    pull_request.add(BOT, f"{MARKER}\n{GREEN}")
    pull_request.start() if result == "running" else pull_request.finish(result, summary)
    (body,) = pull_request.bodies
    assert "No verdict" in body
    assert "May merge" not in body


def test_the_script_knows_a_real_summarys_verdict(pull_request, workbench):
    workbench.suite()
    judgetests.evaluate("suite.yaml").write()
    summary = (workbench.path / "reports/summary.md").read_text(encoding="utf-8")
    for result in ("success", "failure"):
        pull_request.finish(result, summary)
        assert ("May merge" in pull_request.bodies[0]) == (result == "success")


def test_a_run_of_an_older_commit_leaves_the_comment(pull_request):
    pull_request.add(BOT, f"{MARKER}\n{RED}")
    pull_request.state["head"] = "def456"
    pull_request.finish("success", GREEN)
    assert pull_request.bodies == [f"{MARKER}\n{RED}"]


@pytest.mark.parametrize("refused", ["POST", "PATCH", "GET repos/team/app/issues"])
def test_a_refusal_is_a_warning_and_makes_no_second_comment(pull_request, refused):
    if refused != "POST":
        pull_request.add(BOT, f"{MARKER}\n{RED}")
    before, pull_request.state["refuses"] = pull_request.bodies, [refused]
    pull_request.finish("success", GREEN)
    assert pull_request.bodies == before


def test_the_summary_is_posted_as_it_is(pull_request):
    summary = RED + "$(touch ran) `touch ran` '\" %s \\n 判定\n"
    pull_request.finish("failure", summary)
    assert summary in pull_request.bodies[0]
    assert not (pull_request.folder / "ran").exists()


@pytest.mark.parametrize(("name", "tester"), [("judges-cpu", "gate"), ("judges-gpu", "suites")])
def test_only_jobs_that_run_no_code_of_the_pull_request_may_write(name, tester):
    found = jobs(name)
    writers = {key: job for key, job in found.items() if "permissions" in job}
    assert list(writers) == ["withdraw-comment", "comment"]
    for job in writers.values():
        assert job["permissions"] == {"pull-requests": "write"}
        assert job["if"].endswith("github.event.pull_request.head.repo.full_name == github.repository")
        assert not steps_using("checkout", job)
        assert job["steps"][-1] == jobs("judges-cpu")["comment"]["steps"][-1]
    assert found["comment"]["if"].startswith("always() && ")
    assert found["comment"]["needs"] == [tester, "withdraw-comment"]
    assert found["comment"]["env"] == {"RESULT": "${{ needs." + tester + ".result }}"}


@pytest.mark.parametrize("name", ["judges-cpu", "judges-gpu", "judges-gpu-baselines"])
def test_nothing_is_pasted_into_a_script(name):
    scripts = [step["run"] for job in jobs(name).values() for step in job["steps"] if "run" in step]
    assert scripts
    assert not [script for script in scripts if "${{" in script]
