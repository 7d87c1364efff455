"""Suites in, results out. pytest, the command and `evaluate` are all clients of this."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path

from judgetests.base.base_commit import BaseCommit
from judgetests.base.errors import JudgetestsError, unexpected
from judgetests.base.garbage import fewer_garbage_collections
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
from judgetests.gate.guard.evaluation_history import EvaluationHistory
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.project_history import ProjectHistory
from judgetests.gate.guard.reasons import ShownFailures, Update
from judgetests.gate.guard.recording import RecordingRule
from judgetests.gate.guard.rule import GuardRule
from judgetests.gate.guard.weakenings import needs_a_guard_test
from judgetests.judges.resources import Resources
from judgetests.results.gather import CheckResult
from judgetests.results.records import GUARD, CheckRecord, Place, RunPlan
from judgetests.run.evaluation_run import EvaluationRun, SessionContext
from judgetests.run.registry import Registry
from judgetests.run.suite_tests import BrokenSuite, CheckTest, GuardTest, RefusedUpdate, SuiteTest
from judgetests.suite.detect import files_under, is_suite, suite_trees
from judgetests.suite.document import Document
from judgetests.suite.evaluation import Check, Evaluation, GuardCheck
from judgetests.suite.load import load_suite


@dataclass(frozen=True)
class Settings:
    """How a session runs. Most fields are pytest's flags of the same names."""

    root: Path
    store: Path
    registry_for: Callable[[Path], Registry]
    """Gives a suite's registry, with what the plugins of its folder add."""
    update: Update | None = None
    limit: int | None = None
    """The most items that a quick look takes from each dataset. With a limit, no baseline is recorded."""
    base: str | None = None
    resume: bool = False
    rationales: bool = False
    runxfail: bool = False
    may_infer: bool = True
    progress: Progress = field(default_factory=lambda: Progress(None))
    stop_if_interrupted: Callable[[], None] = lambda: None
    """Raises after Ctrl-C, for a session on a thread that the signal does not reach."""
    resume_command: str = "pytest --judge-resume"
    run_id: str = field(default_factory=lambda: os.urandom(16).hex())
    """The id that all the processes of one run share."""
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
        self._project_history = ProjectHistory(
            partial(BaseCommit.find, settings.root, settings.base), self._load, settings.registry_for
        )
        self._loaded: dict[Path, Sequence[Evaluation]] = {}
        self._items_at_base: dict[Path, DatasetItems] = {}
        self._runs: dict[Path, list[EvaluationRun]] = {}
        self._test_names: dict[Path, list[str]] = {}
        self._folders: set[Path] = set()
        """The folders of the opened suites that are files."""
        self._has_sent_full_run = self._has_errors = self._has_looked_ahead = False
        self._to_undo = ExitStack()
        self._to_undo.enter_context(fewer_garbage_collections())

    def close(self) -> None:
        self._to_undo.close()
        self._project_history.close()
        self.reply_cache.loaded.free()
        self.store.close()

    @property
    def is_unfinished(self) -> bool:
        """Whether a judge failed, or a test could not get its evidence."""
        return self.reply_cache.has_failed or self._has_errors

    def evaluations(self, suite: Path | Document) -> list[EvaluationRun]:
        path = suite if isinstance(suite, Path) else suite.path
        key = path.resolve()
        if key not in self._runs:
            perturbations = self.settings.registry_for(path).perturbations
            items = DatasetItems(self.settings.store / "frames", self.settings.limit)

            def open_collector(variant: Evaluation) -> Collector:
                return open_collectors([variant], perturbations, self.reply_cache, items)[0]

            context = self._context(open_collector, items)
            collectors = open_collectors(self._load(suite), perturbations, self.reply_cache, items)
            self._runs[key] = [EvaluationRun(collector, context) for collector in collectors]
        return self._runs[key]

    def tests(self, suite: Path | Document) -> list[SuiteTest]:
        """A suite's tests. A suite that cannot be loaded has one failing test, so that it does not stop the others."""
        path = suite if isinstance(suite, Path) else suite.path
        if isinstance(suite, Path):
            self._folders.add(path.parent)
        try:
            tests = [test for run in self.evaluations(suite) for test in self._check_tests(run, path)]
            tests += self._guard_tests(path, self._removed_evaluations(self._folders & {path.parent}))
        except JudgetestsError as error:
            tests = [self._broken_suite_test(path, str(error))]
        except Exception as error:
            tests = [self._broken_suite_test(path, f"{self.file_name(path)}: {unexpected(error)}")]
        self._remember_names(path, tests)
        return tests

    def tests_of_missing_suites(
        self, problems: Mapping[Path, str], folders: set[Path], asked_for: set[Path]
    ) -> list[SuiteTest]:
        """The tests for each suite in `problems`, and for each that is gone from `folders` or since the base."""
        removed, moved = list[EvaluationHistory](), list[Path]()
        with suppress(GitError):  # Each suite reports a base that cannot be read.
            lost = self._project_history.folders_that_lost_a_suite(asked_for, self.settings.root)
            removed = self._removed_evaluations(sorted(folders | lost))
            moved = self._project_history.suites_moved_out_of(sorted(asked_for)) if lost else []
        gone = dict.fromkeys(history.suite_path for history in removed)
        tests = {path: self._guard_tests(path, removed) for path in gone if not is_suite(path)}
        for path, problem in sorted(problems.items()):
            tests.setdefault(path, []).append(self._broken_suite_test(path, problem))
        tests = {path: suite_tests for path, suite_tests in tests.items() if suite_tests}
        self._folders |= {path.parent for path in tests}
        moved_tests = [test for path in moved if path not in self._test_names for test in self.tests(path)]
        for path, suite_tests in tests.items():
            self._remember_names(path, suite_tests)
        return [*chain(*tests.values()), *moved_tests]

    def collect(self, test: SuiteTest, selected: Iterable[SuiteTest]) -> CheckResult | None:
        """Gets the evidence for one of the `selected` tests. It returns a result only if that failed."""
        if not self._has_looked_ahead:
            selected = list(selected)
            self._look_ahead(selected)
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
        evaluation_record = None
        if isinstance(test, CheckTest):
            thumbnails = self.settings.store / "thumbnails"
            evaluation_record = test.run.record_if_changed(
                test.place, thumbnails, with_rationales=self.settings.rationales
            )
            if evaluation_record and not any(judge.is_replay for judge in test.judges):
                expense = Expense.from_evidence(test.run.collector.evidence_so_far())
                evaluation_record = evaluation_record.model_copy(update={"per_item": expense})
        # xdist cannot send NumPy's floats.
        plain_figures = {
            name: value if isinstance(value, int) else float(value)
            for name, value in figures.items()
            if not math.isnan(value)
        }
        return self.result(record).model_copy(update={"evaluation": evaluation_record, "figures": plain_figures})

    def result(self, record: CheckRecord) -> CheckResult:
        """Wraps a record for sending. The first result also says what a full run would hold."""
        full_run = None if self._has_sent_full_run else self._full_run()
        self._has_sent_full_run = True
        return CheckResult(check=record, plan=full_run, outages=dict(self.reply_cache.loaded.outages))

    def file_name(self, path: Path) -> str:
        """A path as results.json has it: relative to the root, with forward slashes."""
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

    def _broken_suite_test(self, path: Path, problem: str) -> SuiteTest:
        return BrokenSuite(path, self._place(path), "load", problem)

    def _load(self, suite: Path | Document) -> Sequence[Evaluation]:
        path = suite if isinstance(suite, Path) else suite.path
        if path not in self._loaded:
            self._loaded[path] = load_suite(suite, self.settings.registry_for(path))
        return self._loaded[path]

    def _context(self, open_collector: Callable[[Evaluation], Collector], items: DatasetItems) -> SessionContext:
        def load_base_items(former: Evaluation) -> Sequence[Item]:
            datasets = self._items_at_base.setdefault(former.suite_path, DatasetItems(self.settings.store / "frames"))
            return datasets.selected(former)

        return SessionContext(
            self._project_history,
            self.reply_cache,
            self._rule_for,
            self.settings.update is not None,
            open_collector,
            load_base_items,
            items,
        )

    def _rule_for(self, guard: Guard) -> GuardRule:
        shown, update = ShownFailures(self.settings.store / "shown"), self.settings.update
        return RecordingRule(guard, shown, update=update) if update else GuardRule(guard, shown)

    def _check_tests(self, run: EvaluationRun, path: Path) -> list[SuiteTest]:
        evaluation, guard = run.evaluation, run.guard
        checks: list[Check] = [*evaluation.checks]
        if not evaluation.regression and needs_a_guard_test(guard):
            checks.append(GuardCheck(GUARD, line=1, xfail=False))
        place, last_test_name = self._place(path, *evaluation.names), evaluation.test_name(checks[-1].name)
        if self.settings.update and (evaluation.regression or isinstance(checks[-1], GuardCheck)):
            try:
                if refusal := run.guard_rule.certain_refusal():
                    return [RefusedUpdate(path, place, last_test_name, refusal)]
            except JudgetestsError as error:
                return [BrokenSuite(path, place, last_test_name, str(error))]
        return [CheckTest(path, place, evaluation.test_name(check.name), run, check) for check in checks]

    def _removed_evaluations(self, folders: Iterable[Path]) -> list[EvaluationHistory]:
        return [history for folder in folders for history in self._project_history.removed(folder)]

    def _guard_tests(self, path: Path, removed: Iterable[EvaluationHistory]) -> list[SuiteTest]:
        guards = (Guard(history) for history in removed if history.suite_path == path)
        return [
            GuardTest(
                path,
                self._place(path, *guard.history.names),
                f"{GUARD}[{guard.history.baseline_path.stem}]",
                self._rule_for(guard),
            )
            for guard in guards
            if needs_a_guard_test(guard)
        ]

    def _remember_names(self, path: Path, tests: Sequence[SuiteTest]) -> None:
        self._test_names[path] = [test.name for test in tests]

    def _full_run(self) -> RunPlan:
        """The tests of the suites that were opened, of those beside them, and of all under the same suites/."""
        folders = sorted(self._folders)
        trees = suite_trees({path for path in self._test_names if path.parent in folders}, self.settings.root)
        nearby = [
            *(path for folder in folders for path in folder.glob("*")),
            *(path for tree in trees for path in files_under(tree)),
        ]
        suites = sorted({*self._test_names, *filter(is_suite, nearby)})
        base, unused = None, []
        with suppress(GitError):  # Each suite reports a base that cannot be read.
            base = self._project_history.base
            unused = [path for folder in folders for path in self._project_history.unused_baselines(folder)]
        return RunPlan(
            tests={self.file_name(path): self._test_names.get(path, []) for path in suites},
            # By lines, so that it is the same for a checkout with other line ends.
            contents={
                self.file_name(path): digest(path.read_bytes().splitlines())[:16] for path in suites if path.is_file()
            },
            unused_baselines=[*map(self.file_name, unused)],
            base=base.commit[:12] if base else None,
            limit=self.settings.limit,
        )
