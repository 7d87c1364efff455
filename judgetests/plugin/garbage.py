"""Spares a run of suites the searches for garbage that would find nothing. Every pytest run imports this."""

import atexit
import gc
from contextlib import ExitStack

import pytest

from judgetests.base.garbage import collecting_seldom


class Garbage:
    """It changes nothing until it is told to expect suites, and nothing for good."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._expects_suites = self._runs_only_suites = self._has_frozen = False

    @staticmethod
    def of(config: pytest.Config) -> "Garbage":
        return config.stash.setdefault(_KEY, Garbage(config))

    def expect_suites(self) -> None:
        """Best called before the imports that they need."""
        if not self._expects_suites:
            self._expects_suites = True
            (to_undo := ExitStack()).enter_context(collecting_seldom())
            self._config.add_cleanup(to_undo.close)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        of_suites = [hasattr(item, "send_to_judgetests_report") for item in session.items]
        self._runs_only_suites = any(of_suites) and all(of_suites)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """pytest now walks every object twice, to warn of what tests left open. Python does so again as it exits."""
        if self._runs_only_suites:
            gc.freeze()
            self._has_frozen = True
        if self._expects_suites:
            atexit.register(gc.freeze)

    def thaw(self) -> None:
        """After pytest's own clean-up, since the process may go on."""
        if self._has_frozen:
            gc.unfreeze()


_KEY = pytest.StashKey[Garbage]()
