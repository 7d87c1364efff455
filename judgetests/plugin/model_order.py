"""Runs the tests of one model together, so that it is loaded once, and frees it after the last."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from judgetests.base.storing import write_whole
from judgetests.judges.resources import Resources
from judgetests.run.suite_tests import SuiteTest, model_groups


class ModelOrder:
    def __init__(self, loaded: Resources, groups_file: Path | None) -> None:
        """An xdist worker tells the controller's scheduler of the groups in `groups_file`."""
        self._loaded, self._groups_file = loaded, groups_file
        self._groups: dict[pytest.Item, int] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        tests = [test if isinstance(test := getattr(item, "test", None), SuiteTest) else None for item in items]
        self._groups = groups = {
            item: group
            for item, test, group in zip(items, tests, model_groups(tests), strict=True)
            if test and test.models
        }
        places = {test: groups.get(test, index) for index, test in enumerate(items)}
        items.sort(key=places.__getitem__)
        if path := self._groups_file:
            with suppress(OSError):  # The tests report a store that cannot be written.
                write_whole(path, json.dumps({test.nodeid: group for test, group in groups.items()}).encode())

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        group, next_group = self._groups.get(item), self._groups.get(nextitem) if nextitem else None
        # A test of the user's own may leave a model for the next, but not while that keeps other workers waiting.
        if self._loaded.holds_a_device if group is None else group != next_group:
            self._loaded.free()
