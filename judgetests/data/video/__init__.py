"""The frames that a dataset takes from a video. They are decoded once, and kept as pictures."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest, remembered_file_digest
from judgetests.base.storing import write_to_cache
from judgetests.base.text_files import refuse_lfs_pointer
from judgetests.base.wording import short_path
from judgetests.data.frames import evenly_spaced
from judgetests.data.images import Image
from judgetests.data.video import decoding
from judgetests.data.video.display import Picture
from judgetests.data.video.index import Index, read_index
from judgetests.data.video.timeline import USUAL_FRAMES, Sampling, Timeline

_RAW_SUFFIXES = (".hevc", ".h265", ".265", ".h264", ".264")
SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", *_RAW_SUFFIXES)
MOST_MEGABYTES = 1024
_CACHE_FORMAT = 2


class _Taken(NamedTuple):
    """A frame that is in the cache."""

    position: int
    corrections: list[str]
    time: float | None


class Video:
    def __init__(self, path: Path, cache: Path, stream_fps: float | None = None) -> None:
        """`stream_fps` is the frame rate, if the file is a raw stream."""
        self._path, self._cache = path, cache
        self._stream_fps = stream_fps if path.suffix.lower() in _RAW_SUFFIXES else None
        self._expected: set[int] = set()
        self._corrections: dict[int, list[str]] = {}
        """Of each frame that was decoded in this run, by its position."""
        try:
            refuse_lfs_pointer(path)
            self._size = path.stat().st_size
        except OSError as error:
            raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None

    def expect(self, sampling: Sampling) -> None:
        """Notes a window that will be asked for, so that one pass through the file serves all of them."""
        if not self._listing(sampling).exists():
            self._expected.update(self._timeline.positions(sampling))

    def frames(self, sampling: Sampling) -> tuple[Image, ...]:
        if not sampling.window and self._size > MOST_MEGABYTES << 20:
            raise DataError(
                f"{short_path(self._path)}: the video is over the limit of {MOST_MEGABYTES} MB. "
                "Name the part to use with 'window'."
            )
        listing = self._listing(sampling)
        with suppress(OSError, ValueError, DataError):
            return tuple(self._image(_Taken(*entry)) for entry in json.loads(listing.read_bytes()))
        taken = self._take_by_time(sampling) if sampling.goes_by_time else self._take_by_position(sampling)
        write_to_cache(listing, json.dumps(taken).encode())
        return tuple(map(self._image, taken))

    def _take_by_position(self, sampling: Sampling) -> list[_Taken]:
        count, index = sampling.frames or USUAL_FRAMES, self._read_index(limits_length=True)
        if index.starts_in_an_open_gop:
            decoding.refuse_damage_after_an_open_gop(self._path)
        pictures, ticks = decoding.decode_all(self._path, index, set(evenly_spaced(range(len(index.ticks)), count)))
        if len(ticks) != len(index.ticks):  # A clip that was cut without encoding it again has packets never shown.
            pictures, _ = decoding.decode_all(self._path, index, set(evenly_spaced(range(len(ticks)), count)))
        if not pictures:
            raise DataError(f"{short_path(self._path)}: the video has no frames")
        for position, picture in pictures.items():
            self._keep(position, picture)
        seconds = index.seconds(ticks if index.is_seekable or len(ticks) != len(index.ticks) else index.ticks)
        return [_Taken(at, self._corrections[at], seconds[at] if seconds else None) for at in pictures]

    def _take_by_time(self, sampling: Sampling) -> list[_Taken]:
        if not sampling.window:
            self._index = self._read_index(limits_length=True)
        positions = self._timeline.positions(sampling)
        expected, self._expected = self._expected, set()
        with suppress(DataError):  # Damage is reported for the window that needs the damaged frames.
            self._decode(expected)
        self._decode(set(positions))
        return [_Taken(at, self._corrections[at], self._timeline.seconds[at]) for at in positions]

    def _decode(self, positions: set[int]) -> None:
        wanted = positions - self._corrections.keys()
        if not wanted:
            return
        if self._index.is_seekable:
            pictures = decoding.decode_by_seeking(self._path, self._index, self._ticks, wanted)
        else:
            pictures = decoding.decode_by_counting(self._path, self._index, wanted)
        for position, picture in pictures:
            self._keep(position, picture)

    @cached_property
    def _index(self) -> Index:
        return self._read_index(limits_length=False)

    def _read_index(self, *, limits_length: bool) -> Index:
        index = read_index(self._path, self._stream_fps, limits_length=limits_length)
        if not index.ticks:
            raise DataError(f"{short_path(self._path)}: the video has no frames")
        return index

    @cached_property
    def _ticks(self) -> list[int | None]:
        return decoding.shown_ticks(self._path, self._index)

    @cached_property
    def _timeline(self) -> Timeline:
        index, name = self._index, short_path(self._path)
        if index.clock_jumps_back:
            raise DataError(f"{name}: its clock jumps back, so its frames have no times. Encode it again.")
        if not self._ticks:
            raise DataError(f"{name}: the video has no frames")
        seconds = index.seconds(self._ticks)
        if not seconds:
            raise DataError(f"{name}: the stream does not state its frame rate. Give that, as in stream_fps: 20")
        return Timeline(self._path, seconds)

    @cached_property
    def _content(self) -> str:
        try:
            return remembered_file_digest(self._path, self._cache)
        except OSError as error:
            raise DataError(f"{short_path(self._path)}: cannot be read: {error.strerror}") from None

    def _listing(self, sampling: Sampling) -> Path:
        return self._cache / f"{self._content[:32]}-{_CACHE_FORMAT}-{digest(sampling, self._stream_fps)[:16]}.json"

    def _frame_path(self, position: int) -> Path:
        return self._cache / f"{self._content[:32]}-{_CACHE_FORMAT}-frame-{position}.jpg"

    def _keep(self, position: int, picture: Picture) -> None:
        write_to_cache(self._frame_path(position), picture.jpeg)
        self._corrections[position] = picture.corrections

    def _image(self, taken: _Taken) -> Image:
        # Named by the video, so that another build of the decoder does not make these other items.
        given_rate = [self._stream_fps] if self._stream_fps else []
        return replace(
            Image.read(self._frame_path(taken.position)),
            sha256=digest(self._content, taken.position, *taken.corrections, *given_rate),
            label=f"{self._path.name}, frame {taken.position + 1}",
            time=None if taken.time is None else round(taken.time, 3),
        )
