"""Under xdist, sends all the tests of one model to one worker.

The controller knows only the tests' ids, so the workers leave it a file that says which belong together.
"""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling


class GroupScheduling(LoadScheduling):  # type: ignore[misc]
    """Where no test is in a group, this is xdist's default scheduling unchanged."""

    def __init__(self, config: pytest.Config, log: Any, groups_file: Path) -> None:
        super().__init__(config, log)
        self._groups_file = groups_file

    @cached_property
    def _groups(self) -> list[int | None]:
        groups = {}
        with suppress(OSError):
            groups = json.loads(self._groups_file.read_bytes())
        return [groups.get(test) for test in self.collection]

    def _send_tests(self, node: Any, num: int) -> None:
        groups = self._groups
        if any(groups[test] is not None for test in self.pending[:num]):
            # Two at least, since a worker starts a test only once it knows the next.
            first = self.pending[: min(num, 2)]
            wanted = {groups[test] for test in first} - {None}
            together = dict.fromkeys(test for test in self.pending if test in first or groups[test] in wanted)
            self.pending[:] = [*together, *(test for test in self.pending if test not in together)]
            num = len(together)
        super()._send_tests(node, num)
