"""Matches each judge on each dataset with what its baseline and the base commit say of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.git import Base
from judgetests.data.datasets import item_ids
from judgetests.gate.guard.recorded import AtBase, Recorded
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.declared import NO_CHECKS, Declared, declared_in
from judgetests.suite.detect import HOME, SUFFIXES, is_suite
from judgetests.suite.document import Document
from judgetests.suite.evaluation import BASELINES, Evaluation


@dataclass(frozen=True)
class Folder:
    """The suites that share one baselines/ folder."""

    declared: dict[Path, Recorded]
    """By each one's own baseline, for what the suites declare today."""
    removed: list[Recorded]
    """For what they no longer declare."""
    unused: list[Path]
    """Baselines that guard nothing."""


class History:
    def __init__(self, root: Path = Path(), find_base: Callable[[], Base | None] = lambda: None) -> None:
        self._root, self._find_base = root, find_base
        self._folders: dict[Path, Folder] = {}
        self._unsaved: dict[Path, Declared] = {}

    @cached_property
    def base(self) -> Base | None:
        return self._find_base()

    def close(self) -> None:
        if base := self.__dict__.get("base"):
            base.close()

    def add(self, suite: Document) -> None:
        """A suite that is in no file, so that only its baselines remember it."""
        self._unsaved |= {one.baseline_paths[0]: one for one in declared_in(suite, suite.path) or ()}

    def recorded(self, evaluation: Evaluation) -> Recorded:
        if unsaved := self._unsaved.get(evaluation.baseline_path):
            return Recorded(unsaved, self._at_base(None, unsaved))
        return self.folder(evaluation.suite_path.parent).declared[evaluation.baseline_path]

    def folder(self, path: Path) -> Folder:
        if path not in self._folders:
            self._folders[path] = self._read(path)
        return self._folders[path]

    def folders_that_lost_a_suite(self, asked_for: set[Path]) -> set[Path]:
        """Below the folders `asked_for`; and anywhere else for a suite that was plainly a gate, and no mere example."""
        base = self.base
        return {
            suite.parent
            for suite in self._gone
            if any(map(suite.is_relative_to, asked_for))
            or HOME in suite.relative_to(self._root).parts
            or (base and base.files(suite.parent / BASELINES / suite.stem, (".jsonl",)))
        }

    def _read(self, folder: Path) -> Folder:
        today = {path: declared_in(path, path) for path in sorted(folder.glob("*")) if is_suite(path)}
        live = [evaluation for evaluations in today.values() for evaluation in evaluations or ()]
        before = self._declared_at_base(folder, today)
        declared, carried_over = {}, set()
        for evaluation in live:
            earlier_name = next(
                (path for path in evaluation.baseline_paths if path in before), evaluation.baseline_paths[0]
            )
            declared[evaluation.baseline_paths[0]] = Recorded(
                evaluation, self._at_base(before.get(earlier_name), evaluation)
            )
            carried_over.add(earlier_name)

        # A suite that cannot be read fails by itself, and what it declares is not known.
        broken = {path.stem for path, evaluations in today.items() if evaluations is None}
        suites = {path.stem: path for path in today}
        removed = []
        for path, former in before.items():
            if path not in carried_over and path.parent.name not in broken:
                suite = suites.get(path.parent.name, former.suite_path)
                paths = tuple(_beside(folder, one) for one in former.baseline_paths)
                gone = replace(former, suite_path=suite, checks=NO_CHECKS, baseline_paths=paths)
                removed.append(Recorded(gone, self._at_base(former, gone)))

        files = [path for path in sorted(folder.glob(f"{BASELINES}/*/*.jsonl")) if path.parent.name not in broken]
        named = {path for one in [*declared.values(), *removed] for path in one.today.baseline_paths}
        for path in files:
            was_left_over_at_base = self.base and self.base.copy_of(path) == path
            if path not in named and not was_left_over_at_base:
                removed.append(Recorded(_left_behind(path, suites)))
        in_use = {one.source for one in [*declared.values(), *removed]}
        return Folder(declared, removed, [path for path in files if path not in in_use])

    def _declared_at_base(self, folder: Path, today: dict[Path, list[Declared] | None]) -> dict[Path, Declared]:
        """By where each one's baseline would be today."""
        if (base := self.base) is None:
            return {}
        stayed = [path for path in base.files(folder, SUFFIXES) if path.parent == folder and path not in self._moves]
        came = [old for old, new in self._moves.items() if new.parent == folder]
        found: dict[Path, Declared] = {}
        for path in [*stayed, *came]:
            if (copy := base.copy_of(path)) and is_suite(copy):
                evaluations = today[path] if copy == path else declared_in(copy, path)
                found |= {_beside(folder, evaluation.baseline_paths[0]): evaluation for evaluation in evaluations or ()}
        return found

    @cached_property
    def _gone(self) -> list[Path]:
        """The base's suites that are no longer where they were."""
        if (base := self.base) is None:
            return []
        missing = (path for path in base.files(self._root, SUFFIXES) if not is_suite(path))
        return [path for path in missing if (copy := base.copy_of(path)) and is_suite(copy)]

    @cached_property
    def _moves(self) -> dict[Path, Path]:
        """Each suite that is gone, to the one new suite of the same name in another folder."""
        moves: dict[Path, Path] = {}
        for old in self._gone:
            assert self.base
            new = [p for p in self.base.named_today(self._root, old.name) if is_suite(p) and not self.base.copy_of(p)]
            if len(new) == 1 and new[0] not in moves.values():
                moves[old] = new[0]
        return moves

    def _at_base(self, former: Declared | None, evaluation: Declared) -> AtBase:
        if (base := self.base) is None:
            return AtBase()
        baseline = next(filter(None, map(base.copy_of, (former or evaluation).baseline_paths)), None)
        flag = "" if base.is_head else f"--judge-base={base.commit[:12]}"
        if former is None:
            return AtBase(baseline=baseline, flag=flag)
        # Where a baseline lists the items, the regression test guards them.
        is_listed = baseline and former.checks.regression and evaluation.checks.regression
        if not (is_listed or evaluation.checks == NO_CHECKS):
            with suppress(DataError):  # The tests report a dataset that cannot be read.
                if (then := _with_other_items(base, former, evaluation)) and then.items and evaluation.items:
                    lost = item_ids(then.items, then.golds) - item_ids(evaluation.items, evaluation.golds)
                    return AtBase(former.checks, baseline, flag, tuple(sorted(lost)), then)
        return AtBase(former.checks, baseline, flag)


def _with_other_items(base: Base, then: Declared, now: Declared) -> Declared | None:
    """`then`, reading the base's files. None where those and the way in which they are read are today's."""
    if not (then.items and now.items):
        return None
    copies = [copy for path in _files_at(base, then.items) if (copy := base.copy_of(path))]
    # For a file that git never had, a change of the suite's keys can still be seen.
    copies = copies or list(then.items.files())
    is_read_alike = (then.items, then.golds, then.gold_values) == (now.items, now.golds, now.gold_values)
    if is_read_alike and copies == list(now.items.files()):
        return None
    return replace(then, items=then.items.reading(copies))


def _files_at(base: Base, dataset: DatasetSpec) -> list[Path]:
    if dataset.shards is None:
        return [dataset.path]
    folder, pattern = dataset.shards
    names = sorted(path.relative_to(folder) for path in base.files(folder, ("",)))
    deep = "**" in pattern
    return [
        folder / name
        for name in names
        if fnmatch(name.as_posix(), pattern.replace("**/", "*"))
        and (deep or len(name.parts) == len(Path(pattern).parts))
    ]


def _beside(folder: Path, baseline: Path) -> Path:
    return folder / BASELINES / baseline.parent.name / baseline.name


def _left_behind(path: Path, suites: dict[str, Path]) -> Declared:
    """What a baseline's name says of the judge that it was for."""
    stem = path.parent.name
    judge, _, dataset = path.stem.rpartition("-")
    return Declared(suites.get(stem, path.parents[2] / f"{stem}.yaml"), judge, dataset, NO_CHECKS, (path,))
