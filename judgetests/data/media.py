"""The pictures that a cell stands for, whether it names files or holds their bytes."""

import base64
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from judgetests.base.binary import Binary
from judgetests.base.errors import DataError
from judgetests.base.storing import write_to_cache
from judgetests.base.wording import excerpt, short_path
from judgetests.data import video
from judgetests.data.cells import is_blank, parsed
from judgetests.data.frames import read_frames
from judgetests.data.images import Image
from judgetests.data.lists import as_list

_LONGEST_PATH = 1024
# A data URL, or the opening of a JPEG, PNG, GIF or WebP in Base64.
_BASE64 = re.compile(r"data:(?:image|video)/[\w.+-]+;base64,|(?=/9j/|iVBORw0KGgo|R0lGOD|UklGR)(?=[\w+/]{60})")


def held_bytes(value: object) -> Binary | None:
    """The file that a cell holds, as in Hugging Face's Parquet files or in Base64. None if it holds no file."""
    if isinstance(value, dict):
        value = value.get("bytes")
    if not isinstance(value, str):
        return value if isinstance(value, Binary) else None
    opening = _BASE64.match(value)
    try:
        return Binary(base64.b64decode(value[opening.end() :])) if opening else None
    except ValueError as error:
        raise DataError(f"not valid Base64: {error}") from None


@dataclass(frozen=True)
class Media:
    count: int | None
    """How many frames to take from each file or folder."""
    cache: Path | None
    find: Callable[[Path], Path] = Path
    """The version to read of a file that a cell names."""
    _frames_by_path: dict[Path, tuple[Image, ...]] = field(default_factory=dict)

    def frames(self, cell: object, folder: Path, column: str) -> tuple[Image, ...]:
        held = parsed(cell)
        is_an_object = isinstance(held, dict) or (isinstance(held, list) and any(isinstance(v, dict) for v in held))
        values = as_list(held if is_an_object else cell)
        if not values or any(map(is_blank, values)):
            raise DataError(f"{column} names no image")
        try:
            return tuple(frame for value in values for frame in self._from_value(value, folder))
        except (DataError, OSError, ValueError) as error:
            raise DataError(f"the image in {column}: {error}") from None

    def _from_value(self, value: object, folder: Path) -> tuple[Image, ...]:
        name = value.get("path") if isinstance(value, dict) else value
        if (data := held_bytes(value)) is not None:
            return self._from_bytes(data, Path(str(name)).name if isinstance(value, dict) and name else "in the table")
        if not isinstance(name, str | int | float | Path) or len(str(name)) > _LONGEST_PATH:
            raise DataError(f"{excerpt(value, 60)} is neither a path nor a file's bytes")
        if re.match(r"\w{2,}://", str(name)):
            raise DataError(f"{excerpt(name)} is an address. Download the file, and give its path.")
        # Spreadsheets made on Windows part folders with backslashes.
        return self._from_path(self.find(folder / str(name).replace("\\", "/")))

    def _from_path(self, path: Path) -> tuple[Image, ...]:
        if path not in self._frames_by_path:
            is_video = path.suffix.lower() in video.SUFFIXES and not path.is_dir()
            self._frames_by_path[path] = (
                video.frames(path, self.count, self._cache) if is_video else read_frames(path, self.count)
            )
        return self._frames_by_path[path]

    def _from_bytes(self, data: Binary, name: str) -> tuple[Image, ...]:
        """The bytes are written to the cache, so that every image has a path that a judge can open."""
        path = self._cache / f"{data.sha256}{_suffix(data)}"
        if not path.exists():
            write_to_cache(path, data)
        try:
            frames = self._from_path(path)
        except DataError as error:
            raise DataError(str(error).replace(short_path(path), repr(data))) from None
        return tuple(replace(frame, label=frame.name.replace(path.name, name)) for frame in frames)

    @property
    def _cache(self) -> Path:
        return self.cache or Path(_scratch().name)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="judgetests-")


def _suffix(data: bytes) -> str:
    signatures = {
        ".jpg": rb"\xff\xd8",
        ".png": rb"\x89PNG",
        ".gif": rb"GIF8",
        ".webp": rb"RIFF....WEBP",
        ".mp4": rb"....ftyp(?!avi|hei|mif)",
        ".mkv": rb"\x1aE\xdf\xa3",
        ".avi": rb"RIFF....AVI ",
    }
    return next((suffix for suffix, start in signatures.items() if re.match(start, data, re.S)), "")
