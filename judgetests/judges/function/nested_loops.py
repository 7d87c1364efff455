"""Lets a judge call `asyncio.run()` on a thread whose loop is already running, as a notebook's is.

asyncio allows a thread one loop, and has no public way to set that one aside. So either the judge or its coroutine must
move to another thread. The coroutine does, since the judge may be tied to its thread, and only there does Ctrl-C land.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from judgetests.judges.function.event_loop import SECONDS_TO_CANCEL

_WAYS_TO_RUN_A_LOOP = ((asyncio, "run"), (asyncio.Runner, "run"), (asyncio.BaseEventLoop, "run_until_complete"))


@contextmanager
def allowing_nested_loops() -> Iterator[None]:
    """Changes only the calls that asyncio would refuse, and nothing at all if no loop is running."""
    outer = _running_loop()
    if outer is None:
        yield
        return
    replaced = []
    try:
        for owner, name in _WAYS_TO_RUN_A_LOOP:
            original = getattr(owner, name)
            if original.__module__.startswith("asyncio."):  # Or nest_asyncio has already seen to it.
                replacement = _nestable(original, outer)
                replaced.append((owner, name, original, replacement))
                setattr(owner, name, replacement)
        yield
    finally:
        for owner, name, original, replacement in replaced:
            if getattr(owner, name) is replacement:  # A judge's library may have applied nest_asyncio meanwhile.
                setattr(owner, name, original)
        asyncio.set_event_loop(outer)  # A judge may have set one of its own.


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _nestable(original: Callable[..., object], outer: asyncio.AbstractEventLoop) -> Callable[..., object]:
    def run(*arguments: Any, **options: Any) -> object:
        if _running_loop() is outer and arguments and inspect.isawaitable(arguments[-1]):
            return _on_another_thread(partial(original, *arguments[:-1], **options), arguments[-1])
        return original(*arguments, **options)

    return run


def _on_another_thread(run: Callable[[Awaitable[object]], object], awaitable: Awaitable[object]) -> object:
    """Waits for the result. An interrupt cancels the coroutine, as it would under `asyncio.run()`."""
    outcome, interrupted = Future[object](), Future[None]()

    async def until_interrupted() -> object:
        task = asyncio.current_task()
        assert task
        interrupted.add_done_callback(lambda _: task.done() or task.get_loop().call_soon_threadsafe(task.cancel))
        return await awaitable

    def work() -> None:
        try:
            outcome.set_result(run(until_interrupted()))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    try:
        thread.start()
        return outcome.result()
    finally:
        interrupted.set_result(None)
        if thread.is_alive():
            thread.join(SECONDS_TO_CANCEL)
