"""Each CI service's own way of naming the base of a pull request."""

import json

import pytest

from tests.gate.test_guard import Repository
from tests.project import output


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"GITHUB_EVENT_NAME": "merge_group", "GITHUB_EVENT_PATH": "event.json"}, "accuracy: min 0.9 -> 0.6"),
        ({"GITHUB_EVENT_NAME": "merge_group", "GITHUB_EVENT_PATH": "absent"}, "merge queue's base cannot be read"),
        ({"TRAVIS_PULL_REQUEST": "7", "TRAVIS_BRANCH": "main"}, "accuracy: min 0.9 -> 0.6"),
        ({"TRAVIS_PULL_REQUEST": "false", "TRAVIS_BRANCH": "v1.0"}, None),
        ({"DRONE_PULL_REQUEST": "7", "DRONE_TARGET_BRANCH": "main"}, "accuracy: min 0.9 -> 0.6"),
        ({"CI_COMMIT_PULL_REQUEST": "7", "CI_COMMIT_TARGET_BRANCH": "main"}, "accuracy: min 0.9 -> 0.6"),
        ({"CIRCLE_PULL_REQUEST": "7"}, "accuracy: min 0.9 -> 0.6"),
    ],
)
def test_a_committed_loosening_is_red_in_a_pull_request(project, monkeypatch, variables, said):
    repository = Repository(project)
    repository.suite(regression=False, thresholds={"accuracy": {"min": 0.9}})
    repository.start()
    repository.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    project.write("event.json", json.dumps({"merge_group": {"base_sha": repository.git("rev-parse", "HEAD")}}))
    repository.suite(regression=False, thresholds={"accuracy": {"min": 0.6}})
    repository.commit()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = project.run("suites")
    assert result.ret == bool(said)
    assert (said or "May merge") in output(result)
