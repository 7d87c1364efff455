"""Runs the tests of one model together, so that it is loaded once, and frees it after the last."""

import json
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from judgetests.base.storing import write_whole
from judgetests.judges.resources import Resources


class ModelOrder:
    def __init__(self, loaded: Resources, groups_file: Path | None) -> None:
        """An xdist worker tells the controller's scheduler of the groups in `groups_file`."""
        self._loaded, self._groups_file = loaded, groups_file
        self._groups: dict[pytest.Item, int] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._groups = groups = _groups(items)
        places = {test: groups.get(test, index) for index, test in enumerate(items)}
        items.sort(key=places.__getitem__)
        if path := self._groups_file:
            with suppress(OSError):  # The tests report a store that cannot be written.
                write_whole(path, json.dumps({test.nodeid: group for test, group in groups.items()}).encode())

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if self._groups.get(item) not in (None, self._groups.get(nextitem) if nextitem else None):
            self._loaded.free()


def _groups(tests: Sequence[pytest.Item]) -> dict[pytest.Item, int]:
    """Each suite test's group, as the position of its first test. An ensemble joins its members' groups."""
    shared: dict[pytest.Item, set[Hashable]] = {test: keys for test in tests if (keys := getattr(test, "shares", None))}
    group_of: dict[Hashable, int] = {}
    for position, test in enumerate(tests):
        if keys := shared.get(test):
            joined = {group_of.get(key, position) for key in keys}
            first = min(joined)
            group_of = {key: first if group in joined else group for key, group in group_of.items()}
            group_of |= dict.fromkeys(keys, first)
    return {test: group_of[next(iter(keys))] for test, keys in shared.items()}
