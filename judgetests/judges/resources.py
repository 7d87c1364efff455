"""What the judges of one process share."""

import gc
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar, cast

T = TypeVar("T")


class Resources:
    """Keeps the model that was used last, so that it is loaded once, and the lock on its device."""

    def __init__(self, worker: int | None = None) -> None:
        self.worker = worker
        """This process's number, if a run has several."""
        self.outages: dict[str, str] = {}
        """Each server that was given up on, and why."""
        self.remarks: list[str] = []
        """Notes for the user from the judge that is running. Its caller collects and clears them."""
        self._key: Hashable = None
        self._model: object = None
        self._release: Callable[[], object] = gc.collect
        self._device: str | None = None
        self._device_lock = ExitStack()

    def get(self, key: Hashable, load: Callable[[], T], release: Callable[[], object] = gc.collect) -> T:
        """`release` is called once the model has been let go, to hand its memory back."""
        if key != self._key:
            self._drop_model()
            self._model, self._key, self._release = load(), key, release
        return cast(T, self._model)

    def hold(self, device: str, lock: AbstractContextManager[object]) -> None:
        """Keeps other processes off the device until `free`, so that two models never share its memory."""
        if device != self._device:
            self.free()
            self._device_lock.enter_context(lock)
            self._device = device

    @property
    def holds_a_device(self) -> bool:
        return self._device is not None

    def free(self) -> None:
        with self._device_lock:
            self._device = None
            self._drop_model()

    def _drop_model(self) -> None:
        if self._key is not None:
            self._key = self._model = None
            self._release()
