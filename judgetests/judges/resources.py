"""What the judges of one process share."""

import gc
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

T = TypeVar("T")


class Resources:
    """Above all the model that was used last, so that it is loaded once."""

    def __init__(self, worker: int | None = None) -> None:
        self.worker = worker
        """This process's number, if a run has several."""
        self.outages: dict[str, str] = {}
        """Each server that was given up on, and why."""
        self.remarks: list[str] = []
        """What the judge at work has to tell its owner. Whoever asked it takes these away."""
        self._key: Hashable = None
        self._model: object = None

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        if key != self._key:
            self.free()
            self._model, self._key = load(), key
        return cast(T, self._model)

    def free(self) -> None:
        if self._key is not None:
            self._key = self._model = None
            gc.collect()
