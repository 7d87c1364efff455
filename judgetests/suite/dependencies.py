"""`depends_on`: the files that are part of a judge."""

import glob
import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from judgetests.base.hashing import digest, file_digest
from judgetests.suite.fields import OneOrMore, expand_variables, suite_folder

_LARGEST_TEXT, _LARGEST_PROMPT = 16 << 20, 1 << 18


class Dependency(str):
    """A pattern with the hash of its files."""

    files: tuple[Path, ...] = ()

    def texts(self, but_for: Collection[Path]) -> list[str]:
        small = (file for file in self.files if file not in but_for and file.stat().st_size <= _LARGEST_PROMPT)
        return [file.read_text(encoding="utf-8", errors="ignore") for file in small]


def _with_contents(patterns: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Adds to each pattern a hash of its files' names and contents, so that editing a file changes the judge."""
    folder, hashed = suite_folder(info), []
    for pattern in patterns:
        written = expand_variables(pattern)
        names = [written] if (folder / written).exists() else glob.glob(written, root_dir=folder, recursive=True)  # noqa: PTH207
        files = {file for name in names for file in _files(folder / name)}
        if not files:
            raise ValueError(f"no file matches '{pattern}'")
        try:
            common_folder = os.path.commonpath(files)
            contents = sorted((file.relative_to(common_folder).as_posix(), _content_hash(file)) for file in files)
        except OSError as error:
            raise ValueError(f"{error.filename} cannot be read: {error.strerror}") from None
        hashed.append(Dependency(f"{pattern}: {digest(contents)[:16]}"))
        hashed[-1].files = tuple(file.resolve() for file in sorted(files))
    return tuple(sorted(hashed))


def _files(path: Path) -> list[Path]:
    """The files under a path, without Python's caches and hidden files, which differ between machines."""
    if path.name == "__pycache__" or path.suffix == ".pyc":
        return []
    if not path.is_dir():
        return [path]
    return [file for inner in path.iterdir() if not inner.name.startswith(".") for file in _files(inner)]


def _content_hash(path: Path) -> str:
    """Hashes a file so that a checkout with other line ends gives the same hash."""
    if path.stat().st_size > _LARGEST_TEXT:
        return file_digest(path)
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


Dependencies = Annotated[OneOrMore[str], Field(min_length=1), AfterValidator(_with_contents)]
