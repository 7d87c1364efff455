"""Hashes that are the same in every process, unlike Python's `hash`."""

import hashlib
import json
from pathlib import Path

_JSON = json.JSONEncoder(sort_keys=True, default=str)


def digest(*values: object) -> str:
    return hashlib.sha256(_JSON.encode(values).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stable_seed(*values: object) -> int:
    """31 bits, which every random generator and inference server accepts."""
    return int(digest(*values)[:8], 16) >> 1
