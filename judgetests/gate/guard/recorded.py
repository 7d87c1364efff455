"""What is on record for one evaluation: its baseline file, and what the base commit has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from judgetests.base.base_commit import BaseCommit
from judgetests.base.errors import DataError
from judgetests.base.git import GitError
from judgetests.data import frames, video
from judgetests.gate.baselines.file import BaselineFile
from judgetests.suite.criterion import Criterion
from judgetests.suite.evaluation import Evaluation, baseline_source
from judgetests.suite.tables import TableSpec

Table = TypeVar("Table", bound=TableSpec)
_MEDIA = ("", *frames.SUFFIXES, *video.SUFFIXES)


@dataclass(frozen=True)
class Recorded:
    suite_path: Path
    baseline_paths: Sequence[Path]
    """Its own, and then those of its earlier names."""
    names: tuple[str | None, ...] = ()
    """Of its judge, dataset and criterion."""
    base: BaseCommit | None = None
    at_base: Evaluation | None = None
    """The same evaluation in the base's suite, under whatever name."""
    suite_problem: str | None = None
    """Why the base's suite cannot be loaded."""

    @property
    def path(self) -> Path:
        return self.baseline_paths[0]

    @cached_property
    def source(self) -> Path:
        return baseline_source(self.baseline_paths)

    @cached_property
    def file(self) -> BaselineFile | None:
        return BaselineFile.read(self.source) if self.source.exists() else None

    @cached_property
    def base_path(self) -> Path | None:
        """Of the base's version of its baseline."""
        paths = self.at_base.baseline_paths if self.at_base else self.baseline_paths
        return next(filter(None, (version_at(self.base, path) for path in paths)), None)

    @cached_property
    def base_file(self) -> BaselineFile | None:
        """None too if it is damaged. A change can mend that, with a reason."""
        try:
            if self.base_path == self.source.resolve():
                return self.file
            return BaselineFile.read(self.base_path) if self.base_path else None
        except GitError:
            raise
        except DataError:
            return None

    def base_has(self, table: TableSpec) -> bool:
        """Whether git keeps its rows."""
        return bool(self.base and (table.records is not None or all(map(self.base.has, self._files_at_base(table)))))

    def has_changed(self, table: TableSpec, *, with_media: bool) -> bool:
        """Whether git knows of a change to its files."""
        if not self.base or not self.base.changed_files:
            return False
        if with_media and any(path.suffix.lower() in _MEDIA for path in self.base.changed_files):
            return True
        return table.records is None and self._as_at_base(table).files() != [path.resolve() for path in table.files()]

    def has_changed_nothing_but(self, table: TableSpec) -> bool:
        return bool(self.base and {*self.base.changed_files} <= {path.resolve() for path in table.files()})

    def with_the_bases_files(self, former: Evaluation) -> Evaluation:
        """With the base's versions of its dataset's files, and of a replay's."""

        def with_its_replay(criterion: Criterion) -> Criterion:
            judge = criterion.judge
            return replace(criterion, judge=self._as_at_base(judge)) if isinstance(judge, TableSpec) else criterion

        criteria = tuple(map(with_its_replay, former.criteria))
        dataset = self._as_at_base(former.dataset)
        return replace(former, dataset=dataset, criterion=with_its_replay(former.criterion), criteria=criteria)

    def _as_at_base(self, table: Table) -> Table:
        """Today's files stand in for those that git did not have."""
        base = self.base
        assert base

        def version(path: Path) -> Path:
            return base.version_of(path) or base.outside_the_copies(path)

        return table.with_files([*map(version, self._files_at_base(table))] if table.records is None else [], version)

    def _files_at_base(self, table: TableSpec) -> Sequence[Path]:
        if table.shards is None or not self.base:
            return [table.path]
        folder, pattern = table.shards
        deleted = [path for path in self.base.deleted_files if path.is_relative_to(folder)]
        files = [path for path in deleted if _matches(path.relative_to(folder), pattern)]
        files += [path for path in table.shard_files() if self.base.version_of(path)]
        return sorted(files) or table.files()


def version_at(base: BaseCommit | None, path: Path) -> Path | None:
    """None unless the base has that file."""
    return base.version_of(path) if base and base.has(path) else None


def _matches(name: Path, pattern: str) -> bool:
    is_as_deep = "**" in pattern or len(name.parts) == len(Path(pattern).parts)
    return is_as_deep and fnmatch(name.as_posix(), pattern.replace("**/", "*"))
