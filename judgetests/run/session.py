"""Suites in, results out. pytest, the command and `evaluate` are all clients of this."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

from judgetests.base.base_commit import BaseCommit
from judgetests.base.errors import JudgetestsError, unexpected
from judgetests.base.garbage import collecting_seldom
from judgetests.base.git import GitError
from judgetests.base.hashing import digest
from judgetests.base.wording import printable
from judgetests.collect.collector import Collector
from judgetests.collect.items import DatasetItems
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.collect.store import Store
from judgetests.data.items import Item
from judgetests.evidence.expense import Expense
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.history import History
from judgetests.gate.guard.reasons import ShownFailures, Update
from judgetests.gate.guard.recorded import Recorded
from judgetests.gate.guard.recording import RecordingRule
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.weakenings import needs_a_guard_test
from judgetests.judges.resources import Resources
from judgetests.results.gather import CheckResult
from judgetests.results.records import GUARD, CheckRecord, FullRun, Place
from judgetests.run.evaluation_run import EvaluationRun, Surroundings
from judgetests.run.registry import Registry
from judgetests.run.suite_tests import BrokenSuite, CheckTest, GuardTest, RefusedUpdate, SuiteTest
from judgetests.suite.detect import files_under, is_suite, suite_trees
from judgetests.suite.document import Document
from judgetests.suite.evaluation import Check, Evaluation, GuardCheck
from judgetests.suite.load import load_suite


@dataclass(frozen=True)
class Settings:
    """Most are pytest's flags of the same names."""

    root: Path
    store: Path
    registry_for: Callable[[Path], Registry]
    """With what the plugins of a suite's folder add."""
    update: Update | None = None
    limit: int | None = None
    """With one, no baseline is recorded."""
    base: str | None = None
    resume: bool = False
    rationales: bool = False
    runxfail: bool = False
    may_infer: bool = True
    progress: Progress = field(default_factory=lambda: Progress(None))
    stop_if_interrupted: Callable[[], None] = lambda: None
    """For a session on a thread that Ctrl-C does not reach."""
    resume_command: str = "pytest --judge-resume"
    run_id: str = field(default_factory=lambda: os.urandom(16).hex())
    """The processes of one run share it."""
    worker: int | None = None


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store(settings.store, settings.run_id, resume=settings.resume)
        self.reply_cache = ReplyCache(
            self.store,
            settings.progress,
            Resources(settings.worker),
            settings.may_infer,
            settings.resume_command,
            settings.stop_if_interrupted,
        )
        self._history = History(
            partial(BaseCommit.find, settings.root, settings.base), self._load, settings.registry_for
        )
        self._loaded: dict[Path, Sequence[Evaluation]] = {}
        self._items_at_base: dict[Path, DatasetItems] = {}
        self._runs: dict[Path, list[EvaluationRun]] = {}
        self._test_names: dict[Path, list[str]] = {}
        self._folders: set[Path] = set()
        """Those of the suites that are files."""
        self._has_sent_full_run = self._has_errors = self._has_looked_ahead = False
        self._to_undo = ExitStack()
        self._to_undo.enter_context(collecting_seldom())

    def close(self) -> None:
        self._to_undo.close()
        self._history.close()
        self.reply_cache.loaded.free()
        self.store.close()

    @property
    def is_unfinished(self) -> bool:
        """Whether a judge failed, or a test could not get its evidence."""
        return self.reply_cache.has_failed or self._has_errors

    def evaluations(self, suite: Path | Document) -> list[EvaluationRun]:
        path = suite if isinstance(suite, Path) else suite.path
        if (key := path.resolve()) not in self._runs:
            perturbations = self.settings.registry_for(path).perturbations
            items = DatasetItems(self.settings.store / "frames", self.settings.limit)

            def open_collector(variant: Evaluation) -> Collector:
                return open_collectors([variant], perturbations, self.reply_cache, items)[0]

            surroundings = self._surroundings(open_collector, items)
            collectors = open_collectors(self._load(suite), perturbations, self.reply_cache, items)
            self._runs[key] = [EvaluationRun(collector, surroundings) for collector in collectors]
        return self._runs[key]

    def tests(self, suite: Path | Document) -> list[SuiteTest]:
        """A suite that cannot be loaded has one failing test, so that it does not stop the others."""
        path = suite if isinstance(suite, Path) else suite.path
        if isinstance(suite, Path):
            self._folders.add(path.parent)
        try:
            tests = [test for run in self.evaluations(suite) for test in self._tests_of(run, path)]
            tests += self._guard_tests(path, self._removed(self._folders & {path.parent}))
        except JudgetestsError as error:
            return self._listed(path, [self._broken(path, str(error))])
        except Exception as error:
            return self._listed(path, [self._broken(path, f"{self.file_name(path)}: {unexpected(error)}")])
        return self._listed(path, tests)

    def tests_of_missing_suites(
        self, problems: Mapping[Path, str], folders: set[Path], asked_for: set[Path]
    ) -> list[SuiteTest]:
        """For each suite in `problems`, and each that is gone from `folders` or since the base."""
        removed, moved = list[Recorded](), list[Path]()
        with suppress(GitError):  # Each suite reports a base that cannot be read.
            lost = self._history.folders_that_lost_a_suite(asked_for, self.settings.root)
            removed = self._removed(sorted(folders | lost))
            moved = self._history.suites_moved_out_of(sorted(asked_for)) if lost else []
        gone = dict.fromkeys(recorded.suite_path for recorded in removed)
        tests = {path: self._guard_tests(path, removed) for path in gone if not is_suite(path)}
        for path, problem in sorted(problems.items()):
            tests.setdefault(path, []).append(self._broken(path, problem))
        self._folders |= {path.parent for path, own in tests.items() if own}
        followed = [test for path in moved if path not in self._test_names for test in self.tests(path)]
        return [*(test for path, own in tests.items() if own for test in self._listed(path, own)), *followed]

    def collect(self, test: SuiteTest, selected: Iterable[SuiteTest]) -> CheckResult | None:
        """Gets the evidence for one of the `selected` tests. A result means that it could not be had."""
        if not self._has_looked_ahead:
            self._look_ahead(selected := list(selected))
        try:
            test.collect(selected)
        except JudgetestsError as error:
            self._has_errors = True
            return self.result(test.record(status="error", message=printable(str(error))))
        return None

    def decide(self, test: SuiteTest) -> CheckResult:
        self.settings.stop_if_interrupted()
        figures: Mapping[str, float] = {}
        try:
            outcome, xfail = test.decide(), isinstance(test, CheckTest) and test.check.xfail
            record, figures = test.conclude(outcome, xfail=xfail, excused=not self.settings.runxfail), outcome.figures
        except JudgetestsError as error:
            record = test.record(status="failed", message=printable(str(error)))
        news = None
        if isinstance(test, CheckTest):
            thumbnails = self.settings.store / "thumbnails"
            news = test.run.record_if_changed(test.place, thumbnails, with_rationales=self.settings.rationales)
            if news and not any(judge.recorded for judge in test.judges):
                news = news.model_copy(update={"per_item": Expense.shown_by(test.run.collector.so_far())})
        # xdist cannot send NumPy's floats.
        plain = {
            name: one if isinstance(one, int) else float(one) for name, one in figures.items() if not math.isnan(one)
        }
        return self.result(record).model_copy(update={"evaluation": news, "figures": plain})

    def result(self, record: CheckRecord) -> CheckResult:
        full_run = None if self._has_sent_full_run else self._full_run()
        self._has_sent_full_run = True
        return CheckResult(check=record, plan=full_run, outages=dict(self.reply_cache.loaded.outages))

    def file_name(self, path: Path) -> str:
        """As results.json has it."""
        return Path(os.path.relpath(path, self.settings.root)).as_posix()

    def _look_ahead(self, tests: Iterable[SuiteTest]) -> None:
        self._has_looked_ahead = True
        for judge in (judge for test in tests for judge in test.judges):
            judge.look_ahead()
        import_module("scipy.special")  # Every interval needs it, and it loads while the judges wait for the network.

    def _place(
        self, path: Path, judge: str | None = None, dataset: str | None = None, criterion: str | None = None
    ) -> Place:
        return Place(suite=path.stem, file=self.file_name(path), judge=judge, dataset=dataset, criterion=criterion)

    def _broken(self, path: Path, problem: str) -> SuiteTest:
        return BrokenSuite(path, self._place(path), "load", problem)

    def _load(self, suite: Path | Document) -> Sequence[Evaluation]:
        path = suite if isinstance(suite, Path) else suite.path
        if path not in self._loaded:
            self._loaded[path] = load_suite(suite, self.settings.registry_for(path))
        return self._loaded[path]

    def _surroundings(self, open_collector: Callable[[Evaluation], Collector], items: DatasetItems) -> Surroundings:
        def items_of(former: Evaluation) -> Sequence[Item]:
            datasets = self._items_at_base.setdefault(former.suite_path, DatasetItems(self.settings.store / "frames"))
            return datasets.selected(former)

        return Surroundings(
            self._history,
            self.reply_cache,
            self._rule_for,
            self.settings.update is not None,
            open_collector,
            items_of,
            items,
        )

    def _rule_for(self, guard: Guard) -> GuardRule:
        shown, update = ShownFailures(self.settings.store / "shown"), self.settings.update
        return RecordingRule(guard, shown, update=update) if update else GuardRule(guard, shown)

    def _tests_of(self, run: EvaluationRun, path: Path) -> list[SuiteTest]:
        evaluation, guard = run.evaluation, run.guard
        checks: list[Check] = [*evaluation.checks]
        if not evaluation.regression and needs_a_guard_test(guard):
            checks.append(GuardCheck(GUARD, line=1, xfail=False))
        place, last = self._place(path, *evaluation.names), evaluation.test_name(checks[-1].name)
        if self.settings.update and (evaluation.regression or isinstance(checks[-1], GuardCheck)):
            try:
                if refusal := run.guard_rule.certain_refusal():
                    return [RefusedUpdate(path, place, last, refusal)]
            except JudgetestsError as error:
                return [BrokenSuite(path, place, last, str(error))]
        return [CheckTest(path, place, evaluation.test_name(check.name), run, check) for check in checks]

    def _removed(self, folders: Iterable[Path]) -> list[Recorded]:
        return [recorded for folder in folders for recorded in self._history.removed(folder)]

    def _guard_tests(self, path: Path, removed: Iterable[Recorded]) -> list[SuiteTest]:
        guards = (Guard(recorded) for recorded in removed if recorded.suite_path == path)
        return [
            GuardTest(
                path, self._place(path, *one.recorded.names), f"{GUARD}[{one.recorded.path.stem}]", self._rule_for(one)
            )
            for one in guards
            if needs_a_guard_test(one)
        ]

    def _listed(self, path: Path, tests: list[SuiteTest]) -> list[SuiteTest]:
        self._test_names[path] = [test.name for test in tests]
        return tests

    def _full_run(self) -> FullRun:
        """The tests of the suites that were opened, of those beside them, and of all under the same suites/."""
        folders = sorted(self._folders)
        trees = suite_trees({path for path in self._test_names if path.parent in folders}, self.settings.root)
        near = [*(p for folder in folders for p in folder.glob("*")), *(p for tree in trees for p in files_under(tree))]
        suites = sorted({*self._test_names, *filter(is_suite, near)})
        base, unused = None, []
        with suppress(GitError):  # Each suite reports a base that cannot be read.
            base = self._history.base
            unused = [path for folder in folders for path in self._history.unused_baselines(folder)]
        return FullRun(
            tests={self.file_name(path): self._test_names.get(path, []) for path in suites},
            # By lines, so that it is the same for a checkout with other line ends.
            contents={self.file_name(p): digest(p.read_bytes().splitlines())[:16] for p in suites if p.is_file()},
            unused_baselines=[*map(self.file_name, unused)],
            base=base.commit[:12] if base else None,
            limit=self.settings.limit,
        )
