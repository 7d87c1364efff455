"""The frames of a picture, an animation or a folder."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.data.images import Image, ImageFile

T = TypeVar("T")

MOST_FRAMES = 256
"""The limit for one animation, unless the dataset says how many to take."""
SUFFIXES = (".png", ".apng", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")


def read_frames(path: Path, count: int | None = None) -> tuple[Image, ...]:
    """All of them, or `count` that are evenly spaced."""
    files = _files_in(path) if path.is_dir() else [path]
    if count is None:
        return tuple(image for file in files for image in _all_frames(file))
    opened = lru_cache(maxsize=1)(ImageFile)  # One at a time, since a folder may not fit in memory.
    places = [(file, frame) for file in files for frame in opened(file).frames]
    return tuple(opened(file).image(frame) for file, frame in evenly_spaced(places, count))


def _all_frames(path: Path) -> list[Image]:
    file = ImageFile(path)
    if len(file.frames) > MOST_FRAMES:
        raise DataError(
            f"{short_path(path)}: {len(file.frames):,} frames is over the limit of {MOST_FRAMES}. "
            "Say how many to take in the dataset, as in frames: 8"
        )
    return [file.image(frame) for frame in file.frames]


def evenly_spaced(values: Sequence[T], count: int) -> Sequence[T]:
    """Takes `count` values, from the first to the last. A single value is taken from the middle."""
    if count >= len(values):
        return values
    if count == 1:
        return [values[len(values) // 2]]
    return [values[round(step * (len(values) - 1) / (count - 1))] for step in range(count)]


def _files_in(folder: Path) -> list[Path]:
    """A folder's images, with frame_2 before frame_10, and 0.25 before 0.5."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    if not files:
        raise DataError(f"{short_path(folder)}: the folder holds no images")
    as_decimals = {path: re.sub(r"(\d+)(?:\.(\d+))?", _padded, path.name) for path in files}
    if len(set(as_decimals.values())) == len(files):  # Where 1.1 and 1.10 are both there, they are counters.
        return sorted(files, key=as_decimals.__getitem__)
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), path.name))


def _padded(number: re.Match[str]) -> str:
    return number[1].zfill(24) + (number[2] or "").ljust(24, "0")
