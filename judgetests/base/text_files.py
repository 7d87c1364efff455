"""Users' files as bytes and as text, within a limit on their size."""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, short_path

_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_WINDOWS = ["cp874", "cp932", "cp949", *(f"cp{number}" for number in range(1250, 1258))]
_ENCODINGS = [*_UNICODE, *_WINDOWS, "gb18030", "big5", "euc-jp", "koi8-r"]
_SURE = 0.13
"""The confidence that a sentence or two earn. Most files in Windows-1252 have just a few accents, and earn less."""
_REMEDY = "Save the file as UTF-8, or name its encoding beside its path, such as encoding: cp1252, cp1251 or gbk"
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:")
_LONGEST_LFS_POINTER = 1024
NOT_DOWNLOADED = (
    "this is a Git LFS pointer, and the file itself was not downloaded. "
    "Run 'git lfs install' and 'git lfs pull' in its repository, or on GitHub give actions/checkout 'lfs: true'"
)


def suffix_of(path: Path) -> str:
    """The one that says what the file holds: .csv for answers.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    try:
        if path.stat().st_size > most_megabytes << 20:
            raise DataError(f"{short_path(path)}: the file is over the limit of {most_megabytes} MB")
        refuse_lfs_pointer(path)
        return _unzipped(path, most_megabytes) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{short_path(path)}: not a whole gzip file: {error}") from None
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None


def refuse_lfs_pointer(path: Path) -> None:
    if 0 < path.stat().st_size < _LONGEST_LFS_POINTER and is_lfs_pointer(path.read_bytes()):
        raise DataError(f"{short_path(path)}: {NOT_DOWNLOADED}")


def is_lfs_pointer(content: bytes) -> bool:
    """A checkout without Git LFS leaves a few lines of text in the place of each large file."""
    return len(content) < _LONGEST_LFS_POINTER and bool(_LFS_POINTER.match(content))


def _unzipped(path: Path, most_megabytes: int) -> bytes:
    with gzip.open(path) as file:
        data = file.read(most_megabytes << 20)
        if file.read(1):
            raise DataError(f"{short_path(path)}: unzipped, the file is over the limit of {most_megabytes} MB")
    return data


def read_text(
    path: Path, most_megabytes: int, encoding: str | None = None, remark: Callable[[str], None] = lambda _: None
) -> str:
    """`remark` is told if the encoding was only the likeliest one."""
    data = read_bytes(path, most_megabytes)
    encoding = encoding or _encoding_of(path, data, remark)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{short_path(path)}, line {line}: the text is not {encoding}. {_REMEDY}") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(path: Path, data: bytes, remark: Callable[[str], None]) -> str:
    if data.isascii():
        return "utf-8"
    # Lines of plain ASCII read the same in every encoding, and many of them would outvote the lines that do not.
    lines = [line for line in data.splitlines() if not line.isascii()]
    # One stray byte in UTF-8 must be reported, and not turn all of the other accents into garbage.
    if 2 * sum(line.decode("utf-8", "ignore").encode() == line for line in lines) >= len(lines):
        return "utf-8"
    import chardet  # Slow to import, and most files are UTF-8.

    sample = b"\n".join(lines)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    encoding = found["encoding"] or "utf-8"
    text, western, turkish = (sample.decode(name, "replace") for name in (encoding, "cp1252", "cp1254"))
    line = next(number for number, line in enumerate(data.splitlines(), 1) if not line.isascii())
    # Turkish's own letters are Icelandic's in Windows-1252, and the library confuses the two.
    if not (text == turkish if text == western else found["confidence"] >= _SURE):
        raise DataError(f"{short_path(path)}, line {line}: the encoding cannot be told. {_REMEDY}")
    if text == western:  # Nearly any bytes are valid there, so a reader should look at the result.
        word = next(word for word in re.split(r"[ \t\n,;|]", text) if not word.isascii())
        remark(
            f"{short_path(path)} was read as Windows-1252, in which line {line} has {excerpt(word)}. "
            "If that is right, give the dataset encoding: cp1252. If not, name its encoding there."
        )
    return encoding
