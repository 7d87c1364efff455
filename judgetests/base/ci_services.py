"""How each CI service names the base of a pull request."""

import json
import os
from pathlib import Path

from judgetests.base.git import GitError

TARGET_BRANCH_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",  # GitLab
    "SYSTEM_PULLREQUEST_TARGETBRANCH",  # Azure Pipelines
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",  # Jenkins
)
TARGET_IF_A_PULL_REQUEST = {
    "TRAVIS_PULL_REQUEST": "TRAVIS_BRANCH",
    "DRONE_PULL_REQUEST": "DRONE_TARGET_BRANCH",
    "CI_COMMIT_PULL_REQUEST": "CI_COMMIT_TARGET_BRANCH",  # Woodpecker
}
"""These services may set the second variable for a push too."""
MERGE_BASE_VARIABLE = "CI_MERGE_REQUEST_DIFF_BASE_SHA"
GITHUB_EVENT, CIRCLECI_PULL_REQUEST = "GITHUB_EVENT_NAME", "CIRCLE_PULL_REQUEST"
CI_VARIABLES = (
    *TARGET_BRANCH_VARIABLES,
    *TARGET_IF_A_PULL_REQUEST,
    MERGE_BASE_VARIABLE,
    GITHUB_EVENT,
    CIRCLECI_PULL_REQUEST,
)
"""Any of these can make the base another commit than HEAD."""
DEFAULT_BRANCH = "HEAD"
"""The name for the remote's default branch, as in origin/HEAD."""


def ci_names_a_base() -> bool:
    return bool(os.environ.get(MERGE_BASE_VARIABLE) or target_branch() or _is_in_a_merge_queue())


def is_in_the_checkout(folder: Path) -> bool:
    """Without git, GitHub's checkout downloads the files alone."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    return bool(workspace and folder.is_relative_to(workspace))


def target_branch() -> str | None:
    names = list(TARGET_BRANCH_VARIABLES)
    for pull_request, target in TARGET_IF_A_PULL_REQUEST.items():
        if os.environ.get(pull_request, "") not in ("", "false"):
            names.append(target)
    if named := next(filter(None, map(os.environ.get, names)), None):
        return named.removeprefix("refs/heads/")
    return DEFAULT_BRANCH if os.environ.get(CIRCLECI_PULL_REQUEST) else None  # CircleCI names no target.


def named_commit() -> str | None:
    """GitHub's merge queue has its base only in the file that describes the event."""
    if not _is_in_a_merge_queue():
        return os.environ.get(MERGE_BASE_VARIABLE)
    try:
        return str(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["merge_group"]["base_sha"])
    except (OSError, ValueError, KeyError, TypeError):
        raise GitError(
            "the merge queue's base cannot be read from the file at GITHUB_EVENT_PATH. Name it with --judge-base."
        ) from None


def _is_in_a_merge_queue() -> bool:
    return os.environ.get(GITHUB_EVENT) == "merge_group"
