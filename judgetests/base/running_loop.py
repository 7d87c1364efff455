"""Moves work off a thread whose event loop is running, as in a notebook. A judge could not start a loop there."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

StopIfInterrupted = Callable[[], None]
"""Raises KeyboardInterrupt once the caller was interrupted."""

SECONDS_TO_STOP = 5
_SECONDS_BETWEEN_LOOKS = 0.05


def outside_any_loop(work: Callable[[StopIfInterrupted], T]) -> T:
    """Runs `work` on the calling thread, or on a new one if a loop is running. Ctrl-C is passed on to that thread."""
    if not _is_in_a_loop():
        return work(lambda: None)
    outcome, interrupted = Future[T](), threading.Event()

    def stop_if_interrupted() -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt

    def run() -> None:
        try:
            outcome.set_result(work(stop_if_interrupted))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    task = asyncio.current_task()
    cancellations = task.cancelling() if task else 0
    try:
        while not wait([outcome], _SECONDS_BETWEEN_LOOKS).done:
            if task and task.cancelling() > cancellations:  # This is all that Ctrl-C does under asyncio.run().
                raise asyncio.CancelledError
        return outcome.result()
    finally:
        interrupted.set()
        wait([outcome], SECONDS_TO_STOP)


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
