"""What one pytest process holds for its suites: the store, the loaded model and each evaluation's readings."""

import atexit
import gc
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pytest

from judgetests.base.git import Base, GitError
from judgetests.base.hashing import digest
from judgetests.baselines.history import History
from judgetests.checks.cell_gate import CellGate, Update
from judgetests.collect.open_collectors import open_trials
from judgetests.collect.progress import Progress
from judgetests.collect.runner import Runner
from judgetests.collect.store import Store
from judgetests.judges.resources import Resources
from judgetests.plugin.missing_suites import files_under, suite_trees
from judgetests.plugin.model_order import ModelOrder
from judgetests.plugin.options import base_option, folder_option, resume_command
from judgetests.plugin.recorder import Recorder
from judgetests.registry import Registry
from judgetests.results.describe import Extras
from judgetests.results.records import FullRun
from judgetests.suite.detect import is_suite
from judgetests.suite.load import load_suite

_KEY = pytest.StashKey["Workspace"]()


class Workspace:
    @classmethod
    def of(cls, config: pytest.Config) -> "Workspace":
        if _KEY not in config.stash:
            config.stash[_KEY] = cls(config)
        return config.stash[_KEY]

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        recorder = config.pluginmanager.get_plugin(Recorder.NAME)
        assert isinstance(recorder, Recorder)
        self._recorder = recorder
        recorder.note("store opened")
        self.store = store = Store(
            folder_option(config, "judge_store"), recorder.run_id, resume=config.getoption("judge_resume")
        )
        self._runner = Runner(
            store,
            Progress(_uncaptured_stderr(config), shared=recorder.is_worker),
            Resources(recorder.worker),
            resume_command=resume_command(config),
            on_error=partial(recorder.note, "failed"),
        )
        config.add_cleanup(store.close)
        config.add_cleanup(self._runner.loaded.free)
        config.pluginmanager.register(
            ModelOrder(self._runner.loaded, recorder.groups_file if recorder.is_worker else None)
        )
        # Requests and verdicts are many small objects that last the whole run, so collecting often finds nothing.
        config.add_cleanup(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)  # Or Python walks them all again as it exits.
        self.extras = Extras(folder_option(config, "judge_store") / "thumbnails", config.getoption("judge_rationales"))
        updating = config.getoption("judge_update_baseline")
        self.update = Update(config.getoption("judge_accept_regression")) if updating else None
        self.history = History(config.rootpath, partial(Base.find, config.rootpath, base_option(config)))
        config.add_cleanup(self.history.close)
        self._gates: dict[Path, list[CellGate]] = {}
        self._planned: dict[Path, list[str]] = {}
        self._plan_sent = False
        self.described: dict[object, int] = {}
        """How many kinds of reading each evaluation had when it was last sent to the report."""

    def gates(self, path: Path, hooks: Any) -> list[CellGate]:
        """A suite's evaluations, with whatever the conftest files in `hooks` register."""
        if (key := path.resolve()) not in self._gates:
            registry = Registry()
            hooks.pytest_judgetests_register(registry=registry)
            trials = open_trials(load_suite(path, registry), registry.perturbations, self._runner)
            self._gates[key] = [
                CellGate(trial, trial.evaluation.metrics, self.update, self.history) for trial in trials
            ]
        return self._gates[key]

    @property
    def outages(self) -> dict[str, str]:
        return dict(self._runner.loaded.outages)

    def forbid_inference(self) -> None:
        self._runner.may_infer = False

    def resume_with(self, command: str) -> None:
        self._runner.resume_command = command

    def file_name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._config.rootpath)).as_posix()

    def plan(self, path: Path, tests: Sequence[str]) -> None:
        self._planned[path] = list(tests)
        self._recorder.note("suite collected")

    def unsent_plan(self) -> FullRun | None:
        """The tests of a full run: of the collected suites, of those beside them, and of all under the same suites/."""
        if self._plan_sent:
            return None
        self._plan_sent = True
        folders = sorted({path.parent for path in self._planned})
        trees = suite_trees(set(self._planned), self._config.rootpath)
        near = [*(p for folder in folders for p in folder.glob("*")), *(p for tree in trees for p in files_under(tree))]
        suites = {*self._planned, *filter(is_suite, near)}
        base, unused = None, []
        with suppress(GitError):  # Each suite reports a base that cannot be read.
            base = self.history.base
            unused = [path for folder in folders for path in self.history.folder(folder).unused]
        return FullRun(
            tests={self.file_name(path): self._planned.get(path, []) for path in sorted(suites)},
            contents={self.file_name(path): _content(path) for path in sorted(suites) if path.is_file()},
            unused_baselines=[*map(self.file_name, unused)],
            base=base.commit[:12] if base else None,
        )


def _content(path: Path) -> str:
    """The same for a checkout with other line ends."""
    return digest(path.read_bytes().splitlines())[:16]


def _uncaptured_stderr(config: pytest.Config) -> TextIO | None:
    if config.get_verbosity() < -1:
        return None
    capture: Any = config.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        stream = os.fdopen(os.dup(2), "w", encoding="utf-8", errors="replace")
    config.add_cleanup(stream.close)
    return stream
