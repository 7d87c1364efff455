"""Keeps Python's collector of cycles from going through a run's data again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def fewer_garbage_collections() -> Iterator[None]:
    """Rows, requests and verdicts are many small objects that last the whole run, so collecting finds nothing.

    `benchmarks/garbage_collection.py` measures the gain.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
