"""Evenly spaced frames of a video. They are decoded once, and kept as pictures."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import PIL.Image

from judgetests.base.errors import DataError, missing_extra
from judgetests.base.hashing import digest, file_digest
from judgetests.base.storing import write_to_cache
from judgetests.base.wording import short_path
from judgetests.data.frames import evenly_spaced
from judgetests.data.images import Image

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts")
USUAL_FRAMES = 8
MOST_MEGABYTES, MOST_MINUTES, MOST_FRAMES, MOST_MEGAPIXELS = 1024, 10, 72_000, 36
_FORMAT = 1
"""Of the cached pictures."""
# No playlists, which would have FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts"
_SLACK_SECONDS = 0.5


def frames(path: Path, count: int | None, cache: Path) -> tuple[Image, ...]:
    try:
        if path.stat().st_size > MOST_MEGABYTES << 20:
            raise DataError(f"{short_path(path)}: the video is over the limit of {MOST_MEGABYTES} MB")
        content, count = file_digest(path), count or USUAL_FRAMES
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None
    listing = cache / f"{content[:32]}-{_FORMAT}-{count}.json"

    def file_of(position: int) -> Path:
        return cache / f"{content[:32]}-{_FORMAT}-frame-{position}.jpg"

    def read(positions: list[int]) -> tuple[Image, ...]:
        # Named by the video, so that another build of the decoder does not make these other items.
        return tuple(
            replace(Image.read(file_of(n)), sha256=digest(content, n), label=f"{path.name}, frame {n + 1}")
            for n in positions
        )

    with suppress(OSError, ValueError, DataError):
        return read(json.loads(listing.read_bytes()))
    pictures = _pictures(path, count)
    for position, picture in pictures.items():
        write_to_cache(file_of(position), picture)
    write_to_cache(listing, json.dumps(list(pictures)).encode())
    return read(list(pictures))


def _pictures(path: Path, count: int) -> dict[int, bytes]:
    """Every frame is decoded, so damage anywhere shows, and none depends on where a seek happens to land."""
    total = _packets(path)
    pictures, decoded = _decode(path, set(evenly_spaced(range(total), count)))
    if not decoded:
        raise DataError(f"{short_path(path)}: the video has no frames")
    # A clip that was cut without encoding it again has packets that are never shown.
    return pictures if decoded == total else _decode(path, set(evenly_spaced(range(decoded), count)))[0]


def _packets(path: Path) -> int:
    """Also checks the limits, before anything is decoded."""
    with _opened(path) as (container, stream), _refusing_what_is_skipped(container):
        if stream.width * stream.height > MOST_MEGAPIXELS * 1_000_000:
            raise DataError(f"{short_path(path)}: its frames are over the limit of {MOST_MEGAPIXELS} megapixels")
        declared, start = (container.duration or 0) / 1e6, (container.start_time or 0) / 1e6
        total, shown, end = 0, 0, 0.0
        for packet in container.demux():
            if packet.size and packet.stream is stream:
                total, shown = total + 1, shown + (not packet.is_discard)
            if packet.is_corrupt:
                raise EOFError("the file is cut short")
            if packet.time_base and (time := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((time + (packet.duration or 0)) * packet.time_base))
            if max(declared, end - start) > 60 * MOST_MINUTES + _SLACK_SECONDS or total > MOST_FRAMES:
                limit = f"{MOST_MINUTES} minutes and {MOST_FRAMES:,} frames"
                raise DataError(f"{short_path(path)}: the video is over the limit of {limit}. Cut it into clips.")
        if end < declared - max(_SLACK_SECONDS, 2 / (stream.average_rate or 1)):
            raise EOFError(f"it stops at {end:.1f} s of {declared:.1f}")
        # An AVI has no times, so a gap shows only in its index, which lists even the frames that are left empty.
        if container.format.name == "avi" and total < len(stream.index_entries):
            raise EOFError(f"only {total:,} of its {len(stream.index_entries):,} frames are there")
        return shown


@contextmanager
def _refusing_what_is_skipped(container: "InputContainer") -> Iterator[None]:
    """FFmpeg passes over a damaged stretch of a container, and says so only in its log."""
    from av import logging

    usual = logging.get_level()
    logging.set_level(logging.ERROR)
    logging.set_skip_repeated(False)
    try:
        with logging.Capture() as said:
            yield
    finally:
        logging.set_level(usual)
        logging.set_skip_repeated(True)
    for _, _, message in (entry for entry in said if entry[1] == container.format.name):
        raise EOFError(message.strip())


def _decode(path: Path, wanted: set[int]) -> tuple[dict[int, bytes], int]:
    pictures, position = {}, -1
    with _opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MOST_MEGAPIXELS * 1_100_000)}
        for position, frame in enumerate(container.decode(stream)):
            if frame.is_corrupt:
                raise EOFError(f"frame {position + 1:,} cannot be decoded whole")
            if position in wanted:
                pictures[position] = _as_shown(frame, float(stream.sample_aspect_ratio or 1))
    return pictures, position + 1


def _as_shown(frame: "VideoFrame", pixel_width: float) -> bytes:
    """With square pixels, and upright, as a player would show it."""
    rgb = frame.reformat(width=round(frame.width * pixel_width), height=frame.height, format="rgb24")
    picture = PIL.Image.fromarray(rgb.to_ndarray())
    picture.rotate(frame.rotation, expand=True).save(file := io.BytesIO(), "jpeg", quality=95, subsampling=0)
    return file.getvalue()


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    try:
        import av
    except ImportError:
        raise DataError(missing_extra(f"{short_path(path)}: a video needs PyAV", "video")) from None
    try:
        with av.open(str(path.absolute()), options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as file:
            moving = [one for one in file.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
            if not moving:
                raise DataError(f"{short_path(path)}: the file holds no video")
            yield file, moving[0]
    except (av.FFmpegError, EOFError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(f"{short_path(path)}: not a video, or a damaged one: {cause}") from None
