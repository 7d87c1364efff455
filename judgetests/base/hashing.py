"""Hashes that are the same in every process, unlike Python's `hash`."""

import hashlib
import json
from pathlib import Path

from judgetests.base.storing import write_to_cache

_JSON = json.JSONEncoder(sort_keys=True, default=str)


def digest(*values: object) -> str:
    return hashlib.sha256(_JSON.encode(values).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_file_digest(path: Path, notes: Path) -> str:
    """A large file is hashed once, and its hash is kept in the folder `notes`.

    Any write changes ctime, which no copy or restore can preserve.
    """
    status = path.stat()
    if status.st_size < 64 << 20:
        return file_digest(path)
    note = notes / digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    known = note.read_text() if note.exists() else ""
    if len(known) != 64:
        known = file_digest(path)
        write_to_cache(note, known.encode())
    return known


def stable_seed(*values: object) -> int:
    """31 bits, which every random generator and inference server accepts."""
    return int(digest(*values)[:8], 16) >> 1
