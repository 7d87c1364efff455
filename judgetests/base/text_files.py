"""Users' files as bytes and as text, within a limit on their size."""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import excerpt, short_path

# Without a list, chardet takes a few accents for a DOS or Macintosh code page.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", "euc-jp", "koi8-r", "cp874", "cp932", "cp949"),
    *(f"cp{number}" for number in range(1250, 1258)),
]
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
    """The suffix that says what the file holds: .csv for answers.CSV.gz."""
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
    """`remark` is told if no encoding was named and the file is not Unicode, since chardet can then be wrong."""
    data, is_named = read_bytes(path, most_megabytes), encoding is not None
    encoding = encoding or _detected_encoding(path, data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{short_path(path)}, line {line}: the text is not {encoding}. {_REMEDY}") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not (is_named or text.isascii() or encoding.startswith("utf")):
        remark(_request_to_check(path, text, encoding))
    return text


def _detected_encoding(path: Path, data: bytes) -> str:
    # Lines of plain ASCII read the same in every encoding, and many of them would outvote the others.
    lines = [line for line in data.splitlines() if not line.isascii()]
    if 2 * sum(line.decode("utf-8", "ignore").encode() == line for line in lines) >= len(lines):
        return "utf-8"  # For one stray byte, chardet would garble every other accent. Decoding reports its line.
    import chardet  # Every pytest run imports this module.

    sample = b"\n".join(lines)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, compat_names=False)
    encoding = found["encoding"] or "utf-8"  # It names none for what looks like a binary file.
    text, western, turkish = (sample.decode(name, "replace") for name in (encoding, "cp1252", "cp1254"))
    # Turkish's own letters are Icelandic's in Windows-1252, and the library confuses the two.
    is_sure = text == turkish if text == western else found["confidence"] >= _SURE
    if not is_sure:
        line = data.splitlines().index(lines[0]) + 1
        raise DataError(f"{short_path(path)}, line {line}: the encoding cannot be told. {_REMEDY}")
    return encoding


def _request_to_check(path: Path, text: str, encoding: str) -> str:
    word = next(word for word in re.split(r"[ \t\n,;|]", text) if not word.isascii())
    line = text.count("\n", 0, text.index(word)) + 1
    return (
        f"{short_path(path)} was read as {encoding}, in which line {line} has {excerpt(word)}. "
        f"If that is right, give the dataset encoding: {encoding}. If not, name its encoding there."
    )
