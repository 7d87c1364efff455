"""What one pytest process holds for its suites: the store, the loaded model and each cell's readings."""

import atexit
import gc
import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pytest

from judgetests.gate.baselines import unused_baselines
from judgetests.gate.cell_gate import CellGate, Update
from judgetests.hashing import digest
from judgetests.judges.resources import Resources
from judgetests.judges.store import Store
from judgetests.plugin.model_order import ModelOrder
from judgetests.plugin.recorder import Recorder, folder_option
from judgetests.registry import Registry
from judgetests.report.describe import Extras
from judgetests.report.records import Plan
from judgetests.run.open_trials import open_trials
from judgetests.run.progress import Progress
from judgetests.run.runner import Runner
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
        self.store = store = Store(folder_option(config, "judge_store"), recorder.run_id)
        self._runner = Runner(
            store, Progress(_uncaptured_stderr(config), shared=recorder.is_worker), Resources(recorder.worker)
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
        self._update = Update(config.getoption("judge_accept_regression")) if updating else None
        self._gates: dict[Path, list[CellGate]] = {}
        self._planned: dict[Path, list[str]] = {}
        self._plan_sent = False
        self.described: dict[object, int] = {}
        """How many kinds of reading each cell had when it was last sent to the report."""

    def gates(self, path: Path, hooks: Any) -> list[CellGate]:
        """A suite's cells, with whatever the conftest files in `hooks` register."""
        if (key := path.resolve()) not in self._gates:
            registry = Registry()
            hooks.pytest_judgetests_register(registry=registry)
            trials = open_trials(load_suite(path, registry), registry.perturbations, self._runner)
            self._gates[key] = [CellGate(trial, registry.metrics(trial.cell.task), self._update) for trial in trials]
        return self._gates[key]

    @property
    def outages(self) -> dict[str, str]:
        return dict(self._runner.loaded.outages)

    def forbid_inference(self) -> None:
        self._runner.may_infer = False

    def file_name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._config.rootpath)).as_posix()

    def plan(self, path: Path, tests: Sequence[str]) -> None:
        self._planned[path] = list(tests)
        self._recorder.note("suite collected")

    def unsent_plan(self) -> Plan | None:
        """The tests of a full run: of the collected suites, of those beside them, and of all under the same suites/."""
        if self._plan_sent:
            return None
        self._plan_sent = True
        folders = sorted({path.parent for path in self._planned})
        root = self._config.rootpath
        trees = {up for path in self._planned for up in path.parents if up.name == "suites" and root in up.parents}
        near = [*(p for folder in folders for p in folder.iterdir()), *(p for tree in trees for p in tree.rglob("*"))]
        suites = {*self._planned, *filter(is_suite, near)}
        cells = [gate.cell for gates in self._gates.values() for gate in gates]
        unloaded = [path for path in suites if path.resolve() not in self._gates]
        return Plan(
            tests={self.file_name(path): self._planned.get(path, []) for path in sorted(suites)},
            contents={self.file_name(path): _content(path) for path in sorted(suites)},
            unused_baselines=[
                self.file_name(p) for folder in folders for p in unused_baselines(folder, cells, unloaded)
            ],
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
