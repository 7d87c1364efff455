"""What the processes of one run share under xdist: its id, what has happened in any of them, and the scheduling."""

import os
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any, Literal

import pytest

from judgetests.plugin.options import folder_option

Event = Literal["store opened", "suite collected", "failed"]

_CHANNEL = "judgetests"
"""Our key in what xdist passes to a worker and back."""


class Processes:
    """Without xdist, the only process is the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        given: dict[str, Any] | None = getattr(config, "workerinput", None)
        self.run_id: str = given[_CHANNEL] if given else os.urandom(16).hex()
        self.worker = int(re.sub(r"\D", "", given["workerid"]) or 0) if given else None
        """This process's number. None in the controller."""
        self._events: set[Event] = set()

    @staticmethod
    def from_config(config: pytest.Config) -> "Processes":
        if _KEY not in config.stash:
            config.stash[_KEY] = Processes(config)
        return config.stash[_KEY]

    @property
    def is_worker(self) -> bool:
        return self.worker is not None

    @property
    def groups_file(self) -> Path:
        return folder_option(self._config, "judge_store") / "locks" / f"groups-{self.run_id}.json"

    def note(self, event: Event) -> None:
        self._events.add(event)
        getattr(self._config, "workeroutput", {})[_CHANNEL] = sorted(self._events)

    def saw(self, event: Event) -> bool:
        """The controller learns of a worker's events when that worker ends."""
        return event in self._events

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_CHANNEL] = self.run_id

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._events.update(getattr(node, "workeroutput", {}).get(_CHANNEL, ()))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self) -> None:
        self.note("failed")

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self, log: Any) -> Generator[None, Any, Any]:
        from judgetests.plugin.scheduling import GroupScheduling

        chosen = yield
        is_default = type(chosen) is GroupScheduling.__base__
        return GroupScheduling(self._config, log, self.groups_file) if is_default else chosen


_KEY = pytest.StashKey[Processes]()
