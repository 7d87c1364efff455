"""Bytes inside a table's cell, such as an image."""

import hashlib
from functools import cached_property
from typing import Any


class Binary(bytes):
    """Its text form is short, so that no message, prompt or report can print the bytes themselves."""

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self).hexdigest()

    def __repr__(self) -> str:
        return f"<{len(self):,} bytes, {self.sha256[:16]}>"

    __str__ = __repr__


def with_binaries(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {name: with_binaries(part) for name, part in cell.items()}
    if isinstance(cell, list):
        return [with_binaries(part) for part in cell]
    return Binary(cell) if isinstance(cell, bytes) else cell
