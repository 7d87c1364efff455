"""Spares a run of suites the searches for garbage at its end, which walk every row and all of torch.

`benchmarks/garbage_collection.py` measures the gain. Every pytest run imports this.
"""

import atexit
import gc
import io
from contextlib import suppress

import pytest


class FinalCollections:
    def __init__(self) -> None:
        self._runs_only_suites = False

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        of_suites = [hasattr(item, "send_to_judgetests_report") for item in session.items]
        self._runs_only_suites = any(of_suites) and all(of_suites)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """pytest now collects several times, to warn of what tests left open. Python does so again as it exits."""
        if self._runs_only_suites:
            gc.freeze()
            atexit.register(_freeze_unless_a_file_is_open)

    def thaw(self) -> None:
        """After pytest's own clean-up, since the process may go on."""
        if self._runs_only_suites:
            gc.unfreeze()


def _freeze_unless_a_file_is_open() -> None:
    """A judge may have left one open, and only a collection would flush it."""
    kinds = {io.BufferedWriter, io.BufferedRandom}
    buffers = [found for found in gc.get_objects() if type(found) in kinds]
    with suppress(ValueError, AttributeError):  # A buffer may be detached, or have no name.
        if all(buffer.closed or buffer.name in ("<stdout>", "<stderr>") for buffer in buffers):
            gc.freeze()
