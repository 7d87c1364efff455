"""Reads and writes the files that judgetests keeps."""

import json
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from judgetests.base.errors import NewerFormatError
from judgetests.base.wording import short_path


def require_known_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise NewerFormatError(f"{short_path(path)}: format {version} needs a newer judgetests")


def read_json(text: str) -> Any:
    """pydantic's parser is twice as quick, and keeps one copy of a text that recurs."""
    from pydantic_core import from_json  # Every pytest run imports this module.

    try:
        return from_json(text)
    except (ValueError, TypeError):  # It refuses half of a surrogate pair, which a judge may well write.
        return json.loads(text)


def write_whole(path: Path, data: bytes) -> None:
    """Writes atomically, so that neither another process nor a run after a kill sees half of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_to_cache(path: Path, data: bytes) -> None:
    """Also tells git to ignore the file's folder."""
    write_whole(path, data)
    with suppress(FileExistsError), path.with_name(".gitignore").open("x") as ignore:
        ignore.write("*\n")


def scratch_folder() -> Path:
    """A folder that is removed when the process ends."""
    return Path(_scratch().name)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="judgetests-")
