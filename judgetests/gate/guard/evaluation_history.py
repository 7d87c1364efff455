"""The earlier versions of one evaluation: its baseline file, and what the base commit has."""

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
from judgetests.suite.dataset_spec import DatasetSpec, JoinSpec
from judgetests.suite.evaluation import Evaluation, baseline_source
from judgetests.suite.tables import TableSpec

Table = TypeVar("Table", bound=TableSpec)
_MEDIA = ("", *frames.SUFFIXES, *video.SUFFIXES)


@dataclass(frozen=True)
class EvaluationHistory:
    suite_path: Path
    baseline_paths: Sequence[Path]
    """The path of its baseline, followed by the paths under its earlier names."""
    names: tuple[str | None, ...] = ()
    """The names of its judge, dataset and criterion."""
    base: BaseCommit | None = None
    base_evaluation: Evaluation | None = None
    """The same evaluation in the base's suite, under whatever name."""
    base_suite_error: str | None = None
    """Why the base's suite cannot be loaded."""

    @property
    def baseline_path(self) -> Path:
        """Where an update writes the baseline."""
        return self.baseline_paths[0]

    @cached_property
    def baseline_source(self) -> Path:
        """Where the baseline is loaded from, which may be under an earlier name."""
        return baseline_source(self.baseline_paths)

    @cached_property
    def baseline_file(self) -> BaselineFile | None:
        return BaselineFile.read(self.baseline_source) if self.baseline_source.exists() else None

    @cached_property
    def base_baseline_path(self) -> Path | None:
        """A file that holds the base's version of the baseline, or None if the base has none."""
        paths = self.base_evaluation.baseline_paths if self.base_evaluation else self.baseline_paths
        return next(filter(None, (version_at(self.base, path) for path in paths)), None)

    @cached_property
    def base_baseline_file(self) -> BaselineFile | None:
        """The base's baseline file, or None if it is absent or damaged. A change can mend damage, with a reason."""
        try:
            if self.base_baseline_path == self.baseline_source.resolve():
                return self.baseline_file
            return BaselineFile.read(self.base_baseline_path) if self.base_baseline_path else None
        except GitError:
            raise
        except DataError:
            return None

    def base_has_table(self, dataset: DatasetSpec) -> bool:
        """Whether the base commit has the dataset's rows, and those that were joined to them."""
        if not self.base:
            return False
        tables = [table for table in (dataset, *self._joined_at_base(dataset)) if table.records is None]
        return all(self.base.has(path) for table in tables for path in self._files_at_base(table))

    def table_has_changed(self, dataset: DatasetSpec, *, with_media: bool) -> bool:
        """Whether git knows of a change to the dataset's files."""
        if not self.base or not self.base.changed_files:
            return False
        if with_media and any(path.suffix.lower() in _MEDIA for path in self.base.changed_files):
            return True
        return _files_of(self._dataset_at_base(dataset)) != _files_of(dataset)

    def has_changed_nothing_but(self, dataset: DatasetSpec) -> bool:
        """Whether no files but the dataset's differ from the base's."""
        files = {path.resolve() for table in dataset.tables for path in table.files()}
        return bool(self.base and {*self.base.changed_files} <= files)

    def with_the_bases_files(self, former: Evaluation) -> Evaluation:
        """The evaluation, set to load the base's versions of its dataset's files and of a replay's."""

        def with_its_replay(criterion: Criterion) -> Criterion:
            judge = criterion.judge
            return replace(criterion, judge=self._as_at_base(judge)) if isinstance(judge, TableSpec) else criterion

        criteria = tuple(map(with_its_replay, former.criteria))
        dataset = self._dataset_at_base(former.dataset)
        return replace(former, dataset=dataset, criterion=with_its_replay(former.criterion), criteria=criteria)

    def _dataset_at_base(self, dataset: DatasetSpec) -> DatasetSpec:
        joined = tuple(map(self._as_at_base, self._joined_at_base(dataset)))
        return self._as_at_base(dataset).model_copy(update={"join": joined})

    def _joined_at_base(self, dataset: DatasetSpec) -> list[JoinSpec]:
        """A file that was added since is left out, though the base's suite names it. Its labels are today's."""
        base = self.base
        assert base
        return [
            entry
            for entry in dataset.join
            if entry.records is not None or any(map(base.version_of, self._files_at_base(entry)))
        ]

    def _as_at_base(self, table: Table) -> Table:
        """The table with the base's versions of its files. Today's files stand in for those that git did not have."""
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
    """A file with what `path` held at the base, or None if the base has no such file."""
    return base.version_of(path) if base and base.has(path) else None


def _files_of(dataset: DatasetSpec) -> list[Path]:
    return [path.resolve() for table in dataset.tables if table.records is None for path in table.files()]


def _matches(name: Path, pattern: str) -> bool:
    is_as_deep = "**" in pattern or len(name.parts) == len(Path(pattern).parts)
    return is_as_deep and fnmatch(name.as_posix(), pattern.replace("**/", "*"))
