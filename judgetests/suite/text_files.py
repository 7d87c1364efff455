"""Users' files as bytes and as text, within a limit on their size."""

from pathlib import Path

import chardet

from judgetests.errors import DataError
from judgetests.wording import excerpt, short_path

_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_WINDOWS = ["cp874", "cp932", "cp949", *(f"cp{number}" for number in range(1250, 1258))]
_ENCODINGS = [*_UNICODE, *_WINDOWS, "gb18030", "big5", "euc-jp", "koi8-r"]
_SURE = 0.13
"""The confidence that a sentence or two earn."""
_USUAL, _CLEAR_LEAD = "Windows-1252", 1.3
"""A few accents fit several encodings about as well, and then the commonest of them is meant."""
_REMEDY = "Save the file as UTF-8, or name its encoding beside its path, as in encoding: cp1252"


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    try:
        if path.stat().st_size > most_megabytes << 20:
            raise DataError(f"{short_path(path)}: the file is over the limit of {most_megabytes} MB")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None


def read_text(path: Path, most_megabytes: int, encoding: str | None = None) -> str:
    data = read_bytes(path, most_megabytes)
    encoding = encoding or _encoding_of(path, data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{short_path(path)}, line {line}: the text is not {encoding}. {_REMEDY}") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(path: Path, data: bytes) -> str:
    # Lines of plain ASCII read the same in every encoding, and many of them would outvote the lines that do not.
    lines = {number: line for number, line in enumerate(data.splitlines(), 1) if not line.isascii()}
    sample = b"\n".join(lines.values())
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    confidence = {guess["encoding"] or "utf-8": guess["confidence"] for guess in guesses}
    best = max(confidence, key=confidence.__getitem__)
    if confidence[best] >= _SURE:
        return best
    if confidence[best] <= _CLEAR_LEAD * confidence.get(_USUAL, 0):
        return _USUAL
    for number, line in lines.items():
        usual, other = line.decode(_USUAL, "replace"), line.decode(best, "replace")
        if usual != other:
            raise DataError(
                f"{short_path(path)}, line {number}: the encoding cannot be told. The line reads "
                f"{excerpt(usual)} in {_USUAL} and {excerpt(other)} in {best}. {_REMEDY}"
            )
    return best
