"""Users' files as bytes and as text, within a limit on their size."""

from pathlib import Path

import chardet

from judgetests.errors import DataError
from judgetests.wording import short_path

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    try:
        if path.stat().st_size > most_megabytes << 20:
            raise DataError(f"{short_path(path)}: the file is over the limit of {most_megabytes} MB")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None


def read_text(path: Path, most_megabytes: int) -> str:
    data = read_bytes(path, most_megabytes)
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    try:
        return data.decode(found["encoding"] or "utf-8").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise DataError(f"{short_path(path)}: byte {error.start} is not text. Save it as UTF-8.") from None
