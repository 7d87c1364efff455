"""Shows how far a judge has got: a bar on a terminal, and plain lines anywhere else."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TextIO

SECONDS_BETWEEN_LINES = 15.0
SECONDS_OF_A_STALL = 5.0
"""With no reply for this long, progress says that it is waiting."""


@dataclass
class _Tally:
    total: int
    started: float
    last_reply: float
    done: int = 0

    def advance(self) -> None:
        self.last_reply = monotonic()
        self.done += 1

    def __str__(self) -> str:
        now, parts = monotonic(), [f"{self.done:,}/{self.total:,}"]
        waited = now - self.last_reply
        is_stalled = self.done < self.total and waited >= SECONDS_OF_A_STALL
        if self.done:
            rate = self.done / max(now - self.started, 1e-9)
            parts.append(f"{rate:.{1 if rate >= 1 else 2}f}/s")
            left = (self.total - self.done) / rate
            if waited < left or not is_stalled:
                parts.append(f"{_clock(left)} left")
        if is_stalled:
            parts.append(f"waiting {_clock(waited)} for the {'next' if self.done else 'first'} reply")
        return "  ".join(parts)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


@dataclass(frozen=True)
class Progress:
    stream: TextIO | None
    """Where progress is written, or None for silence."""
    shared: bool = False
    """Whether other processes write there too, which would garble a bar."""

    @contextmanager
    def track(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        """Gives a function to call after each reply."""
        tally = _Tally(total, started=monotonic(), last_reply=monotonic())
        if self.stream is None:
            yield lambda: None
        else:
            live = self.stream.isatty() and not self.shared and not os.environ.get("CI")
            with (_bar if live else _lines)(self.stream, title, tally) as advance:
                yield advance

    def waiting_for_others(self, title: str) -> AbstractContextManager[None]:
        """A context that reports a long wait for another process. It says nothing of a short one."""
        stream, started = self.stream, monotonic()
        if stream is None:
            return nullcontext()
        why = "for another process, which is using this judge or its device"
        return _repeating(lambda: _write(stream, f"{title}: waiting {_clock(monotonic() - started)} {why}"))


@contextmanager
def _repeating(show: Callable[[], None]) -> Iterator[None]:
    """Calls `show` at intervals from another thread, so that it goes on while this one waits."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            show()

    writer = threading.Thread(target=repeat, name="judgetests progress", daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()


def _write(stream: TextIO, line: str) -> None:
    stream.write(line + "\n")
    stream.flush()


@contextmanager
def _lines(stream: TextIO, title: str, tally: _Tally) -> Iterator[Callable[[], None]]:
    def show() -> None:
        _write(stream, f"{title}: {tally}")

    def advance() -> None:
        tally.advance()
        if tally.done == tally.total:
            repeating.close()
            show()

    stream.write("\n")
    show()
    with ExitStack() as repeating:
        repeating.enter_context(_repeating(show))
        yield advance


@contextmanager
def _bar(stream: TextIO, title: str, tally: _Tally) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    def advance() -> None:
        tally.advance()
        bar.update(task, completed=tally.done)

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[tally]}", markup=False),
        console=Console(file=stream),
        redirect_stdout=False,
        redirect_stderr=False,
    )
    # The bar redraws itself, and words the tally afresh each time.
    task = bar.add_task(title, total=tally.total, tally=tally)
    print(file=stream)
    with bar:
        yield advance
