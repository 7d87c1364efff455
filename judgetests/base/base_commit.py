"""The commit that a change is measured against, and its version of each file.

git itself says which files differ, so line ends, filters and sparse checkouts make no false changes.
"""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from judgetests.base import ci_services
from judgetests.base.git import GitError, git, git_line
from judgetests.base.text_files import NOT_DOWNLOADED, is_lfs_pointer
from judgetests.base.wording import short_path

_FETCH = "Fetch the history (on GitHub, 'fetch-depth: 0' for actions/checkout), or name a commit with --judge-base."
_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"
"""git's modes."""
_MOST_LINKS = 40


class _Difference(NamedTuple):
    repository: Path
    commit: str
    old_mode: str
    new_mode: str = ""


@dataclass
class BaseCommit:
    root: Path
    commit: str
    is_head: bool
    """Whether HEAD was taken because no base was named. Any later run would then take it too."""
    _followed: dict[Path, Path] = field(default_factory=dict)

    @classmethod
    def find(cls, folder: Path, asked_for: str | None) -> "BaseCommit | None":
        """The base that `asked_for` or the CI service names, or else HEAD.

        It is None outside a checkout, and before the first commit.
        """
        has_git_folder = any((above / ".git").exists() for above in (folder, *folder.parents))
        is_pull_request = ci_services.ci_names_a_base()
        if not (asked_for or has_git_folder or (is_pull_request and ci_services.is_in_the_checkout(folder))):
            return None
        if asked_for:
            return cls._asked_for(folder, asked_for)
        return cls._named_by_ci(folder) if is_pull_request else cls._head(folder)

    @classmethod
    def _asked_for(cls, folder: Path, name: str) -> "BaseCommit":
        try:
            roots = _repositories_around(folder)
            root = next((root for root in roots if _has_commit(root, name)), None)
            if root is None:
                raise GitError("this checkout has no such commit.")
        except GitError as error:
            raise GitError(f"the base '{name}' of --judge-base cannot be read: {error}") from None
        commit = _commit(root, name)
        with suppress(GitError):  # What that branch gained since is not held against this one.
            commit = git_line(root, "merge-base", "HEAD", commit)
        return cls(root, commit, is_head=False)

    @classmethod
    def _named_by_ci(cls, folder: Path) -> "BaseCommit":
        commit, branch = ci_services.named_commit(), ci_services.target_branch() or ""
        try:
            root = _repositories_around(folder)[-1]
            return cls(root, _commit(root, commit) if commit else _merge_base(root, branch), is_head=False)
        except GitError as error:
            name = commit or ("origin/HEAD" if branch == ci_services.DEFAULT_BRANCH else branch)
            raise GitError(f"the pull request's base, '{name}', cannot be read: {error}\n  {_FETCH}") from None

    @classmethod
    def _head(cls, folder: Path) -> "BaseCommit | None":
        try:
            root = _repositories_around(folder)[0]
        except GitError as error:
            raise GitError(f"the base cannot be read, though {short_path(folder)} is in a checkout: {error}") from None
        return cls(root, _commit(root, "HEAD"), is_head=True) if _has_commit(root, "HEAD") else None

    @property
    def flag(self) -> str:
        """The flag that makes another run take the same base."""
        return "" if self.is_head else f"--judge-base={self.commit[:12]}"

    @property
    def changed_files(self) -> list[Path]:
        """The files that differ from the base's, including those that were added, whether git tracks them or not."""
        return list(self._differences)

    @cached_property
    def deleted_files(self) -> list[Path]:
        """The files that are gone since the base, except those in folders that a sparse checkout leaves out."""
        deleted = [path for path, difference in self._differences.items() if difference.new_mode == _ABSENT]
        is_sparse = deleted and git_line(self.root, "config", "--default=false", "core.sparseCheckout") == "true"
        return [path for path in deleted if path.parent.exists()] if is_sparse else deleted

    @cached_property
    def has_other_links(self) -> bool:
        """Whether a symbolic link was added, removed or changed since the base."""
        return any(_LINK in (difference.old_mode, difference.new_mode) for difference in self._differences.values())

    def has(self, path: Path) -> bool:
        """Whether the base has this file."""
        real = self.follow_links(path)
        if difference := self._differences.get(real):
            return difference.old_mode != _ABSENT
        self._require_history(real)
        return real.is_relative_to(self.root) and real.relative_to(self.root).as_posix() in self._tracked

    def version_of(self, path: Path) -> Path | None:
        """A file or folder with what `path` held at the base. It is `path` itself unless git knows of a change.

        It is None for a file that was added. `path` may also lie beside an earlier result, as an image does beside its
        table.
        """
        real = self.follow_links(self.outside_the_copies(path))
        self._require_history(real)
        if real not in self._differences and real not in self._changed_folders:
            return real
        difference, copy = self._differences.get(real), self._scratch / real.relative_to(real.anchor)
        if difference is None:
            return self._copy_of_folder(real, copy)
        if difference.old_mode == _ABSENT:
            return None
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._checked_out(real))
        return copy

    def outside_the_copies(self, path: Path) -> Path:
        """The place in the checkout that a path among the results of `version_of` stands for."""
        if "_temporary_folder" not in self.__dict__ or not path.is_relative_to(self._scratch):
            return path
        return Path(os.path.normpath(self.root.anchor / path.relative_to(self._scratch)))

    def without_the_copies_folder(self, message: str) -> str:
        """Takes the temporary folder out of the paths in an error about a result of `version_of`."""
        return message.replace(f"{self._scratch / self.root.relative_to(self.root.anchor)}{os.sep}", "")

    def follow_links(self, path: Path, depth: int = 0) -> Path:
        """Resolves a path as `Path.resolve` would have at the base."""
        if path == path.parent or depth > _MOST_LINKS:
            return path
        if path not in self._followed:
            folder = self.follow_links(path.parent, depth)
            found = folder.parent if path.name == ".." else folder / path.name
            if difference := self._differences.get(found):
                target = os.fsdecode(self._content(found, "blob")) if difference.old_mode == _LINK else None
            else:
                target = str(found.readlink()) if found.is_symlink() else None
            self._followed[path] = self.follow_links(folder / target, depth + 1) if target else found
        return self._followed[path]

    def _require_history(self, path: Path) -> None:
        """Raises if `path` is in a submodule that lacks the base's commit."""
        for submodule in self._unreadable_submodules:
            if path.is_relative_to(submodule):
                raise GitError(
                    f"the base's version of the submodule {short_path(submodule)} cannot be read. "
                    f"Fetch its history: git -C {short_path(submodule)} fetch --unshallow"
                )

    def close(self) -> None:
        if folder := self.__dict__.pop("_temporary_folder", None):
            folder.cleanup()

    @cached_property
    def _differences(self) -> dict[Path, _Difference]:
        return _differences_since(self.root, self.commit)

    @cached_property
    def _tracked(self) -> set[str]:
        return set(os.fsdecode(git(self.root, "ls-files", "-z", "--recurse-submodules")).split("\0"))

    @cached_property
    def _changed_folders(self) -> set[Path]:
        return {folder for path in self._differences for folder in path.parents}

    @cached_property
    def _unreadable_submodules(self) -> list[Path]:
        return [path for path, difference in self._differences.items() if difference.old_mode == _SUBMODULE]

    def _content(self, path: Path, form: str) -> bytes:
        repository, commit, *_ = self._differences[path]
        return git(repository, "cat-file", form, f"{commit}:{path.relative_to(repository).as_posix()}")

    def _checked_out(self, path: Path) -> bytes:
        try:
            content = self._content(path, "--filters")
            if is_lfs_pointer(content):
                raise GitError(NOT_DOWNLOADED)
        except GitError as error:
            raise GitError(f"the base's version of {short_path(path)} cannot be read: {error}") from None
        return content

    def _copy_of_folder(self, folder: Path, copy: Path) -> Path | None:
        """Copies the base's versions of the files that lie directly in a folder."""
        files = {
            *filter(Path.is_file, folder.glob("*")),
            *(path for path in self.deleted_files if path.parent == folder),
        }
        versions = {file.name: version for file in files if (version := self.version_of(file))}
        copy.mkdir(parents=True, exist_ok=True)
        for name, version in versions.items():
            if not (copy / name).exists():
                (copy / name).write_bytes(version.read_bytes())
        return copy if versions else None

    @cached_property
    def _temporary_folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="judgetests-base-")

    @property
    def _scratch(self) -> Path:
        return Path(self._temporary_folder.name)


def _differences_since(repository: Path, commit: str) -> dict[Path, _Difference]:
    """The files that differ from a commit's. A submodule stands for its files, unless it lacks the base's commit."""
    untracked = os.fsdecode(git(repository, "ls-files", "-z", "--others", "--exclude-standard")).split("\0")
    found = {repository / name: _Difference(repository, commit, _ABSENT) for name in untracked if name}
    options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"]
    fields = os.fsdecode(git(repository, "diff", *options, commit, "--")).split("\0")
    for facts, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_object, *_ = facts.removeprefix(":").split()
        path = repository / name
        if old_mode == _SUBMODULE and (path / ".git").exists() and _has_commit(path, old_object):
            found |= _differences_since(path, old_object)
        else:
            found[path] = _Difference(repository, commit, old_mode, new_mode)
    return found


def _repositories_around(folder: Path) -> list[Path]:
    """The folder's repository, followed by each that has the one before as a submodule."""
    inner, *outer = git_line(folder, "rev-parse", "--show-toplevel", "--show-superproject-working-tree").splitlines()
    return [Path(inner), *(_repositories_around(Path(outer[0])) if outer else ())]


def _merge_base(root: Path, branch: str) -> str:
    remotes = dict.fromkeys(["origin", *git_line(root, "remote").split()])
    local = [] if branch == ci_services.DEFAULT_BRANCH else [branch]  # The local HEAD is the pull request itself.
    for name in [*(f"refs/remotes/{remote}/{branch}" for remote in remotes), *local]:
        with suppress(GitError):
            return git_line(root, "merge-base", "HEAD", _commit(root, name))
    raise GitError("this checkout lacks that branch, or the commit that it shares with HEAD.")


def _commit(root: Path, name: str) -> str:
    try:
        return git_line(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        raise GitError("this checkout has no such commit.") from None


def _has_commit(root: Path, name: str) -> bool:
    with suppress(GitError):
        return bool(_commit(root, name))
    return False
