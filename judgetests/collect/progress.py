"""Shows how far a judge has got: a bar on a terminal, and plain lines anywhere else."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TextIO

SECONDS_BETWEEN_LINES = 15.0


@dataclass
class _Tally:
    total: int
    started: float
    done: int = 0

    def __str__(self) -> str:
        if not self.done:
            return f"0/{self.total:,}"
        rate = self.done / max(time.monotonic() - self.started, 1e-9)
        left = timedelta(seconds=round((self.total - self.done) / rate))
        return f"{self.done:,}/{self.total:,}  {rate:.{1 if rate >= 1 else 2}f}/s  {left} left"


@dataclass(frozen=True)
class Progress:
    stream: TextIO | None
    """None for silence."""
    shared: bool = False
    """Whether other processes write there too, which would garble a bar."""

    @contextmanager
    def track(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        """Gives a function to call after each reply."""
        tally = _Tally(total, time.monotonic())
        if self.stream is None:
            yield lambda: None
        else:
            live = self.stream.isatty() and not self.shared and not os.environ.get("CI")
            with (_bar if live else _lines)(self.stream, title, tally) as advance:
                yield advance


@contextmanager
def _lines(stream: TextIO, title: str, tally: _Tally) -> Iterator[Callable[[], None]]:
    last = tally.started

    def advance() -> None:
        nonlocal last
        tally.done += 1
        if tally.done == 1:
            last = time.monotonic()  # The first reply waits for a model to load, so it says little of the rate.
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES or tally.done == tally.total:
            print(f"{title}: {tally}", file=stream, flush=True)
            last = time.monotonic()

    print(f"\n{title}: {tally}", file=stream, flush=True)
    yield advance


@contextmanager
def _bar(stream: TextIO, title: str, tally: _Tally) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    def advance() -> None:
        tally.done += 1
        bar.update(task, completed=tally.done, tally=str(tally))

    columns = [progress.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[tally]}")]
    bar = progress.Progress(
        columns[0],
        progress.BarColumn(),
        columns[1],
        console=Console(file=stream),
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(title, total=tally.total, tally=str(tally))
    print(file=stream)
    with bar:
        yield advance
