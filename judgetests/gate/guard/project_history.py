"""Matches today's evaluations with the base's and with the baseline files, and finds those that are gone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from judgetests.base.base_commit import BaseCommit
from judgetests.base.errors import JudgetestsError
from judgetests.gate.guard.evaluation_history import EvaluationHistory, version_at
from judgetests.gate.guard.item_matching import one_to_one
from judgetests.suite.base_version import load_base_version
from judgetests.suite.detect import SUFFIXES, SUITES_FOLDER, is_suite
from judgetests.suite.document import Document
from judgetests.suite.evaluation import BASELINES, DICT_SUFFIX, Evaluation
from judgetests.suite.vocabulary import Vocabulary


@dataclass(frozen=True)
class _Folder:
    """The suites that share one baselines/ folder. Evaluations are listed by the paths of their baselines."""

    today: dict[Path, Evaluation]
    at_base: dict[Path, Evaluation]
    broken_today: set[str]
    """The suites that cannot be loaded today, so that what they declare is not known."""
    broken_at_base: dict[Path, str]
    """The suites whose version at the base cannot be loaded, each with its error."""

    def predecessor(self, evaluation: Evaluation) -> Evaluation | None:
        """The base's version of an evaluation, if this folder had it."""
        return next(filter(None, map(self.at_base.get, evaluation.baseline_paths)), None)

    @cached_property
    def unclaimed(self) -> dict[Path, Evaluation]:
        """The base's evaluations that are the predecessor of none in this folder."""
        claimed = {former.baseline_path for former in map(self.predecessor, self.today.values()) if former}
        left = {path: former for path, former in self.at_base.items() if path not in claimed}
        return {path: former for path, former in left.items() if former.suite_path.stem not in self.broken_today}


class ProjectHistory:
    """Finds the earlier versions of a project's evaluations."""

    def __init__(
        self,
        find_base: Callable[[], BaseCommit | None],
        load: Callable[[Path], Sequence[Evaluation]],
        vocabulary_for: Callable[[Path], Vocabulary],
    ) -> None:
        self._find_base, self._load, self._vocabulary_for = find_base, load, vocabulary_for
        self._folder = cache(self._load_folder)

    @cached_property
    def base(self) -> BaseCommit | None:
        return self._find_base()

    def close(self) -> None:
        if base := self.__dict__.get("base"):
            base.close()

    def for_evaluation(self, evaluation: Evaluation) -> EvaluationHistory:
        history = EvaluationHistory(evaluation.suite_path, evaluation.baseline_paths, evaluation.names, self.base)
        if evaluation.suite_path.suffix == DICT_SUFFIX or not self.base:
            return history
        folder = self._folder(evaluation.suite_path.parent)
        former = folder.predecessor(evaluation)
        if former is None:
            former = self._predecessors_of_moved.get(_as_git_names_it(evaluation.baseline_path))
        error = folder.broken_at_base.get(evaluation.suite_path)
        return replace(history, base_evaluation=former, base_suite_error=error)

    def removed(self, path: Path) -> list[EvaluationHistory]:
        """The evaluations that the base or a baseline file has in this folder, and that no suite declares today."""
        folder, base = self._folder(path), self.base
        suites = {evaluation.suite_path.stem: evaluation.suite_path for evaluation in folder.today.values()}
        removed = [
            EvaluationHistory(
                suites.get(former.suite_path.stem, former.suite_path), former.baseline_paths, former.names, base, former
            )
            for former in folder.unclaimed.values()
            if _as_git_names_it(former.baseline_path) not in self._moved_from
        ]
        for suite, problem in folder.broken_at_base.items():
            if not is_suite(suite):
                removed.append(
                    EvaluationHistory(suite, [path / BASELINES / suite.stem / "suite.jsonl"], (), base, None, problem)
                )
        named = {file for evaluation in folder.today.values() for file in evaluation.baseline_paths}
        named |= {file for history in removed for file in history.baseline_paths}
        for file in self._baseline_files(path):
            if file not in named and not (base and base.has(file)):
                judge, _, dataset = file.stem.rpartition("-")
                suite = suites.get(file.parent.name, path / f"{file.parent.name}.yaml")
                removed.append(EvaluationHistory(suite, [file], (judge, dataset), base))
        return removed

    def unused_baselines(self, path: Path) -> list[Path]:
        in_use = {evaluation.baseline_source for evaluation in self._folder(path).today.values()}
        in_use |= {history.baseline_source for history in self.removed(path)}
        return [file for file in self._baseline_files(path) if file not in in_use]

    def folders_that_lost_a_suite(self, asked_for: Iterable[Path], root: Path) -> set[Path]:
        """The folders from which a suite is gone since the base.

        Outside the folders `asked_for`, a suite counts only if it was plainly a gate, and no mere example.
        """
        gone = (
            path for path in self._changed_suite_files if path.is_relative_to(root.resolve()) and not is_suite(path)
        )
        return {
            root / path.parent.relative_to(root.resolve())
            for path in gone
            if any(path.is_relative_to(folder.resolve()) for folder in asked_for)
            or SUITES_FOLDER in path.relative_to(root.resolve()).parts
            or self._had_baselines(path)
        }

    def suites_moved_out_of(self, folders: Sequence[Path]) -> list[Path]:
        """Today's paths of the suites that left these folders.

        They still run, or a move would be a way round the gate.
        """

        def is_within(path: Path) -> bool:
            return any(path.is_relative_to(folder.resolve()) for folder in folders)

        left = (
            path
            for path, former in self._predecessors_of_moved.items()
            if is_within(former.suite_path) and not is_within(path)
        )
        return sorted({self._folder(path.parents[2]).today[path].suite_path for path in left})

    def _baseline_files(self, folder: Path) -> list[Path]:
        files = sorted(folder.glob(f"{BASELINES}/*/*.jsonl"))
        return [file for file in files if file.parent.name not in {"dicts", *self._folder(folder).broken_today}]

    def _had_baselines(self, suite: Path) -> bool:
        folder = suite.parent / BASELINES / suite.stem
        return folder.exists() or bool(self.base and any(path.parent == folder for path in self.base.deleted_files))

    @cached_property
    def _changed_suite_files(self) -> list[Path]:
        """The changed files that may be suites, or may have been. A sparse checkout lacks some that are not gone."""
        if not self.base:
            return []
        here = {*filter(Path.exists, self.base.changed_files), *self.base.deleted_files}
        return sorted(path for path in here if path.suffix.lower() in SUFFIXES)

    def _load_folder(self, path: Path) -> _Folder:
        folder, suites = _Folder({}, {}, set(), {}), dict[Path, Sequence[Evaluation]]()
        for suite in filter(is_suite, sorted(path.glob("*"))):
            try:
                suites[suite] = self._load(suite)
            except Exception:  # Its own test reports that.
                folder.broken_today.add(suite.stem)
        folder.today.update(
            {evaluation.baseline_path: evaluation for evaluations in suites.values() for evaluation in evaluations}
        )
        changed = [path / file.name for file in self._changed_suite_files if file.parent == path.resolve()]
        for suite in dict.fromkeys([*suites, *changed] if self.base else ()):
            assert self.base
            version, former = self.base.version_of(suite), suites.get(suite, ())
            if version != suite.resolve() or self.base.has_other_links:
                try:
                    former = self._load_earlier(version, suite) if version and is_suite(version) else ()
                except JudgetestsError as error:
                    folder.broken_at_base[suite], former = self.base.without_the_copies_folder(str(error)), ()
            folder.at_base.update({evaluation.baseline_path: evaluation for evaluation in former})
        return folder

    def _load_earlier(self, version: Path, suite: Path) -> Sequence[Evaluation]:
        assert self.base
        document = replace(Document.read(version), path=suite, follow_links=self.base.follow_links)
        return load_base_version(document, self._vocabulary_for(suite))

    @cached_property
    def _predecessors_of_moved(self) -> dict[Path, Evaluation]:
        """Maps the baseline path of each new evaluation to the evaluation that it replaces.

        That is one which is gone, and which had its name or its baseline or is much like it.
        """
        folders = [*map(self._folder, sorted({path.parent for path in self._changed_suite_files}))]
        gone = {path: former for folder in folders for path, former in folder.unclaimed.items()}
        new = {
            path: today for folder in folders for path, today in folder.today.items() if not folder.predecessor(today)
        }

        @cache
        def lines(file: Path | None) -> list[bytes] | None:
            return file.read_bytes().splitlines() if file and file.exists() else None

        def likeness(path: Path, former_path: Path) -> tuple[int, ...] | None:
            today, former = new[path], gone[former_path]
            has_its_baseline = bool(lines(path)) and lines(path) == lines(version_at(self.base, former_path))
            alike = (
                today.suite_path.stem == former.suite_path.stem,
                today.dataset.path == former.dataset.path,
                today.judge_name == former.judge_name,
                today.dataset_name == former.dataset_name,
            )
            strong_signs = today.name == former.name, has_its_baseline
            same_criterion = today.criterion.name == former.criterion.name
            return (*strong_signs, sum(alike), same_criterion, *alike) if any(strong_signs) or sum(alike) >= 2 else None

        return {path: gone[former] for path, former in one_to_one(product(new, gone), likeness).items()}

    @cached_property
    def _moved_from(self) -> set[Path]:
        """The baseline paths of the base's evaluations that were moved or renamed."""
        return {former.baseline_path for former in self._predecessors_of_moved.values()}


def _as_git_names_it(baseline: Path) -> Path:
    """A baseline's path with the links in its suite's folder resolved, as git names it."""
    return baseline.parents[2].resolve().joinpath(*baseline.parts[-3:])
