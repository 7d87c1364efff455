"""Evenly spaced frames of a video. They are decoded once, and kept as pictures."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgetests.base.errors import DataError, missing_extra
from judgetests.base.hashing import digest, file_digest
from judgetests.base.storing import write_to_cache
from judgetests.base.text_files import refuse_lfs_pointer
from judgetests.base.wording import short_path
from judgetests.data.frames import evenly_spaced
from judgetests.data.images import Image
from judgetests.data.video_display import Display, Picture

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts")
USUAL_FRAMES = 8
MOST_MEGABYTES, MOST_MINUTES, MOST_FRAMES, MOST_MEGAPIXELS = 1024, 10, 72_000, 36
_CACHE_FORMAT = 2
# No playlists, which would have FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts"
_SLACK_SECONDS = 0.5
_DECODING = {"max_pixels": str(MOST_MEGAPIXELS * 1_100_000)}
_STRICT_DECODING = _DECODING | {"err_detect": "explode"}
_H264_IDR_UNIT, _H264_MOST_REFERENCES = 5, 16


def frames(path: Path, count: int | None, cache: Path) -> tuple[Image, ...]:
    try:
        if path.stat().st_size > MOST_MEGABYTES << 20:
            raise DataError(f"{short_path(path)}: the video is over the limit of {MOST_MEGABYTES} MB")
        refuse_lfs_pointer(path)
        content, count = file_digest(path), count or USUAL_FRAMES
    except OSError as error:
        raise DataError(f"{short_path(path)}: cannot be read: {error.strerror}") from None
    listing = cache / f"{content[:32]}-{_CACHE_FORMAT}-{count}.json"

    def frame_path(position: int) -> Path:
        return cache / f"{content[:32]}-{_CACHE_FORMAT}-frame-{position}.jpg"

    def image(position: int, corrections: list[str]) -> Image:
        # Named by the video, so that another build of the decoder does not make these other items.
        identity = digest(content, position, *corrections)
        return replace(Image.read(frame_path(position)), sha256=identity, label=f"{path.name}, frame {position + 1}")

    with suppress(OSError, ValueError, DataError):
        return tuple(image(*entry) for entry in json.loads(listing.read_bytes()))
    entries = []
    for position, picture in _pictures(path, count).items():
        write_to_cache(frame_path(position), picture.jpeg)
        entries.append((position, picture.corrections))
    write_to_cache(listing, json.dumps(entries).encode())
    return tuple(image(*entry) for entry in entries)


def _pictures(path: Path, count: int) -> dict[int, Picture]:
    """Every frame is decoded, so damage anywhere shows, and none depends on where a seek happens to land."""
    total, options = _count_packets(path), _STRICT_DECODING
    if _starts_in_an_open_gop(path):
        # Its first packets name frames from before the cut. A strict decoder fails on those, and loses a frame.
        _refuse_damage_after(path, _H264_MOST_REFERENCES + 1)
        options = _DECODING
    pictures, decoded = _decode(path, set(evenly_spaced(range(total), count)), options)
    if not decoded:
        raise DataError(f"{short_path(path)}: the video has no frames")
    # A clip that was cut without encoding it again has packets that are never shown.
    return pictures if decoded == total else _decode(path, set(evenly_spaced(range(decoded), count)), options)[0]


def _count_packets(path: Path) -> int:
    """Counts those that will be shown. It also checks the limits, before anything is decoded."""
    with _opened(path) as (container, stream), _refusing_what_is_skipped(container):
        if stream.codec_context.width * stream.codec_context.height > MOST_MEGAPIXELS * 1_000_000:
            raise DataError(f"{short_path(path)}: its frames are over the limit of {MOST_MEGAPIXELS} megapixels")
        declared, start = (container.duration or 0) / 1e6, (container.start_time or 0) / 1e6
        total, shown, end = 0, 0, start
        for packet in container.demux():
            if packet.size and packet.stream is stream:
                total, shown = total + 1, shown + (not packet.is_discard)
            if packet.is_corrupt:
                raise EOFError("the file is cut short")
            time = packet.dts if packet.pts is None else packet.pts
            if packet.time_base and time is not None:
                end = max(end, float((time + (packet.duration or 0)) * packet.time_base))
            if end - start > 60 * MOST_MINUTES + _SLACK_SECONDS or total > MOST_FRAMES:
                limit = f"{MOST_MINUTES} minutes and {MOST_FRAMES:,} frames"
                raise DataError(f"{short_path(path)}: the video is over the limit of {limit}. Cut it into clips.")
        # Some containers count their duration from the first frame, and others, such as Matroska, from zero.
        declared_end = declared if 0 <= start < declared else start + declared
        if end < declared_end - max(_SLACK_SECONDS, 2 / float(stream.average_rate or 1)):
            raise EOFError(f"it stops at {end - start:.1f} s of {declared_end - start:.1f}")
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
        with logging.Capture() as log:
            yield
    finally:
        logging.set_level(usual)
        logging.set_skip_repeated(True)
    for _, source, message in log:
        if source == container.format.name:
            raise EOFError(message.strip())


def _starts_in_an_open_gop(path: Path) -> bool:
    """Whether it is H.264 whose first key frame is not an IDR frame, the kind that nothing later looks back past."""
    with _opened(path) as (container, stream):
        from av.bitstream import BitStreamFilterContext

        first = next(container.demux(stream))
        if stream.codec_context.name != "h264" or not first.is_keyframe:
            return False
        return not BitStreamFilterContext(f"filter_units=pass_types={_H264_IDR_UNIT}", stream).filter(first)


def _refuse_damage_after(path: Path, excused_packets: int) -> None:
    with _opened(path) as (container, stream):
        from av import InvalidDataError

        stream.codec_context.thread_count = 1  # Threads would report an error some packets later.
        stream.codec_context.options = dict(_STRICT_DECODING)
        for number, packet in enumerate(container.demux(stream), 1):
            try:
                packet.decode()
            except InvalidDataError:
                if number > excused_packets:
                    raise


def _decode(path: Path, wanted: set[int], options: dict[str, str]) -> tuple[dict[int, Picture], int]:
    pictures, position = {}, -1
    with _opened(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = dict(options)
        display = Display(pixel_width=float(stream.sample_aspect_ratio or 1))
        for position, frame in enumerate(container.decode(stream)):
            if frame.is_corrupt:
                raise EOFError(f"frame {position + 1:,} cannot be decoded whole")
            if position in wanted:
                pictures[position] = display.picture(frame)
    return pictures, position + 1


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    try:
        import av
    except ImportError:
        raise DataError(missing_extra(f"{short_path(path)}: a video needs PyAV", "video")) from None
    # Before version 19, PyAV fails on metadata that is not UTF-8 unless it is told otherwise.
    any_metadata: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # Given as plain `options`, these crash PyAV 17.0 on a container that has no list of its streams.
        with av.open(str(path.absolute()), container_options={"format_whitelist": _CONTAINERS}, **any_metadata) as file:
            cover_art = av.stream.Disposition.attached_pic
            moving = [stream for stream in file.streams.video if not stream.disposition & cover_art]
            if not moving:
                raise DataError(f"{short_path(path)}: the file holds no video")
            if not moving[0].codec_context:
                raise DataError(f"{short_path(path)}: PyAV has no decoder for its codec. Convert it to H.264.")
            yield file, moving[0]
    except (av.FFmpegError, EOFError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(f"{short_path(path)}: not a video, or a damaged one: {cause}") from None
