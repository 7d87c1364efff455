"""The pictures that a cell stands for, whether it names files or holds their bytes."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from judgetests.base.binary import Binary
from judgetests.base.errors import DataError
from judgetests.base.grouping import grouped
from judgetests.base.storing import scratch_folder, write_to_cache
from judgetests.base.wording import excerpt, short_path
from judgetests.data import video
from judgetests.data.cells import is_blank, parsed
from judgetests.data.frames import evenly_spaced, read_frames
from judgetests.data.images import Image
from judgetests.data.lists import as_list
from judgetests.data.pictures import Frames, Pictures, Rig
from judgetests.data.video.timeline import Sampling, Window
from judgetests.suite.dataset_spec import DatasetSpec

_LONGEST_PATH = 1024
_FILE_KEYS = {"path", "bytes"}
"""An object with one of these is a file, as in Hugging Face's datasets. Any other maps cameras to files."""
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


class _File(NamedTuple):
    path: Path
    held: Binary | None = None
    """Its bytes, if they came from a cell. `path` is then a copy, so that a judge can open it."""
    name: str = ""
    """What to call such a copy."""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in video.SUFFIXES and not self.path.is_dir()


class Media:
    """Reads the cells of one dataset. Each file is read once, however many rows name it."""

    def __init__(self, spec: DatasetSpec, cache: Path | None) -> None:
        self._spec, self._cache = spec, cache or scratch_folder()
        self._videos: dict[Path, video.Video] = {}
        self._frames: dict[tuple[Path, Sampling], Frames] = {}
        self._is_looking_ahead = False

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Meanwhile a video gives no frames. It only notes the windows, to decode them all in one pass later."""
        self._is_looking_ahead = True
        yield
        self._is_looking_ahead = False

    def pictures(self, cells: Mapping[str, object], table: Path, window: Window | None) -> dict[str, Pictures]:
        """The pictures in one row's cells, by column. `table` is the file that the row is in."""
        sampling, folder = Sampling(self._spec.frames, self._spec.fps, window), self._spec.media_root or table.parent
        found, has_a_video = dict[str, Pictures](), False
        for column, cell in cells.items():
            by_camera = {}
            for camera, values in _values_by_camera(cell, column).items():
                try:
                    files = [self._file(value, folder) for value in values]
                    if sampling.goes_by_time:
                        self._refuse_a_sequence_without_times(files, "window" if window else "fps")
                    by_camera[camera] = tuple(replace(frame, camera=camera) for frame in self._taken(files, sampling))
                except (DataError, OSError, ValueError) as error:
                    raise DataError(f"the image in {'.'.join(filter(None, [column, camera]))}: {error}") from None
                has_a_video |= any(file.is_video for file in files)
            found[column] = by_camera.get(None, Rig({name: part for name, part in by_camera.items() if name}))
        if sampling.goes_by_time and not has_a_video:
            raise DataError(f"'{'window' if window else 'fps'}' goes by the times in a video, and this row has none")
        return found

    def _refuse_a_sequence_without_times(self, files: Sequence[_File], key: str) -> None:
        """Beside a video, a single picture such as a map is fine."""
        others = [file for file in files if not file.is_video]
        if others and (len(others) > 1 or len(self._frames_of(others[0], Sampling(2))) > 1):
            raise DataError(f"'{key}' goes by the times in a video, and these frames have none")

    def _file(self, value: object, folder: Path) -> _File:
        name = value.get("path") if isinstance(value, dict) else value
        if (data := held_bytes(value)) is not None:
            copy = self._cache / f"{data.sha256}{_suffix(data)}"
            if not copy.exists():
                write_to_cache(copy, data)
            return _File(copy, data, Path(str(name)).name if isinstance(value, dict) and name else "in the table")
        if not isinstance(name, str | int | float | Path) or len(str(name)) > _LONGEST_PATH:
            raise DataError(f"{excerpt(value, 60)} is neither a path nor a file's bytes")
        if re.match(r"\w{2,}://", str(name)):
            raise DataError(f"{excerpt(name)} is an address. Download the file, and give its path.")
        written = Path(str(name).replace("\\", "/"))  # Spreadsheets made on Windows part folders with backslashes.
        path = self._spec.find_media(folder / written)
        if not path.exists():
            root = "" if written.is_absolute() else ". Say where relative paths start with 'media_root'."
            raise DataError(f"{short_path(path)}: cannot be read: No such file or directory{root}")
        return _File(path)

    def _taken(self, files: Sequence[_File], sampling: Sampling) -> Frames:
        """A list of single pictures is one sequence. In any other list, `frames` applies to each entry."""
        if sampling.frames and not any(file.is_video or file.path.is_dir() for file in files):
            stills = [self._frames_of(file, sampling) for file in evenly_spaced(files, sampling.frames)]
            if all(frames[0].frame is None for frames in stills):
                return tuple(frames[0] for frames in stills)
        return tuple(frame for file in files for frame in self._frames_of(file, sampling))

    def _frames_of(self, file: _File, sampling: Sampling) -> Frames:
        try:
            frames = self._read(file, sampling if file.is_video else Sampling(sampling.frames))
        except DataError as error:
            raise (
                DataError(str(error).replace(short_path(file.path), repr(file.held))) if file.held else error
            ) from None
        if file.held is None:
            return frames
        return tuple(replace(frame, label=frame.name.replace(file.path.name, file.name)) for frame in frames)

    def _read(self, file: _File, sampling: Sampling) -> tuple[Image, ...]:
        path = file.path
        if file.is_video and path not in self._videos:
            self._videos[path] = video.Video(path, self._cache, self._spec.stream_fps)
        if file.is_video and self._is_looking_ahead:
            self._videos[path].expect(sampling)
            return ()
        if (path, sampling) not in self._frames:
            frames = self._videos[path].frames(sampling) if file.is_video else read_frames(path, sampling.frames)
            self._frames[path, sampling] = frames
        return self._frames[path, sampling]


def _values_by_camera(cell: object, column: str) -> dict[str | None, list[Any]]:
    """The paths or bytes in a cell. Unless it names cameras, they are all under None."""
    values = _entries(cell)
    if values and all(isinstance(value, dict) and "camera" in value and value.keys() & _FILE_KEYS for value in values):
        values = [dict(grouped(values, itemgetter("camera")))]
    rigs = [value for value in values if isinstance(value, dict) and not value.keys() & _FILE_KEYS]
    # Parquet gives every row every camera, and leaves it blank where the row has none.
    moments = [{str(camera): part for camera, part in rig.items() if _entries(part)} for rig in rigs]
    if rigs and len(rigs) < len(values):
        raise DataError(f"{column} names cameras in some of its entries, and not in others")
    by_camera: dict[str | None, list[Any]] = {} if any(moments) else {None: [] if rigs else values}
    for camera in dict.fromkeys(camera for moment in moments for camera in moment):
        if is_blank(camera):
            raise DataError(f"{column} has a camera with no name")
        for number, moment in enumerate(moments, 1):
            if camera not in moment:
                raise DataError(f"entry {number} of {column} lacks the camera '{camera}', which another has")
        by_camera[camera] = [value for moment in moments for value in _entries(moment[camera])]
    if not all(part and not any(map(is_blank, part)) for part in by_camera.values()):
        raise DataError(f"{column} names no image")
    return by_camera


def _entries(cell: object) -> list[Any]:
    held = parsed(cell)
    is_nested = isinstance(held, dict) or (isinstance(held, list) and any(isinstance(part, dict) for part in held))
    return as_list(held if is_nested else cell)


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
