"""Runs the coroutines of `async def` judges."""

import asyncio
import atexit
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

Awaiter = Callable[[Awaitable[object]], object]
_SECONDS_TO_CANCEL = 5


class _SharedLoop:
    """One loop for the process, since a client or semaphore that outlives a run is bound to its first loop."""

    def __init__(self) -> None:
        self._loop, self._lock, self._users = asyncio.new_event_loop(), threading.Lock(), 0
        atexit.register(lambda: self._users or self._loop.close())

    def __enter__(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if not self._users:
                self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
                self._thread.start()
            self._users += 1
        return self._loop

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()


_shared_loop = cache(_SharedLoop)


@contextmanager
def awaiting() -> Iterator[Awaiter]:
    """Gives a function with which any thread can wait for a coroutine. The loop runs only meanwhile."""
    running = set[asyncio.Task[object] | None]()

    async def outcome(awaitable: Awaitable[object]) -> tuple[object, BaseException | None]:
        task = asyncio.current_task()
        running.add(task)
        try:
            return await awaitable, None
        except BaseException as error:  # A sys.exit() would otherwise stop the loop, and leave the others waiting.
            return None, error
        finally:
            running.remove(task)

    def wait_for(awaitable: Awaitable[object]) -> object:
        returned, error = asyncio.run_coroutine_threadsafe(outcome(awaitable), loop).result()
        if error:
            raise error
        return returned

    async def cancel() -> None:
        await asyncio.gather(*[task for task in list(running) if task and task.cancel()], return_exceptions=True)

    with _shared_loop() as loop:
        try:
            yield wait_for
        finally:
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(cancel(), loop).result(_SECONDS_TO_CANCEL)
