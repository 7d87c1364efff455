"""Runs git."""

import hashlib
import os
import subprocess
from pathlib import Path

from judgetests.base.errors import DataError


class GitError(DataError):
    pass


def describe_commit(folder: Path) -> str | None:
    """Names HEAD, as in 62328ec1b5d0. If tracked files have changed since, -dirty- and a hash of the changes follow."""
    try:
        commit = git_line(folder, "rev-parse", "--verify", "HEAD")[:12]
        changes = git(folder, "diff", "HEAD", "--no-color", "--no-ext-diff", "--no-textconv", "--full-index")
    except GitError:
        return None
    return f"{commit}-dirty-{hashlib.sha256(changes).hexdigest()[:8]}" if changes else commit


def git_line(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments)).strip()


def git(folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL, check=False
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise GitError(os.fsdecode(done.stderr).strip().partition("\n")[0] or "git failed")
    return done.stdout
