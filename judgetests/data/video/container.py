"""Opens a video file through PyAV, and turns FFmpeg's complaints into our errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgetests.base.errors import DataError, missing_extra
from judgetests.base.wording import short_path

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

MOST_MEGAPIXELS = 36
FORMATS_WITHOUT_A_CLOCK = ("h264", "hevc", "mpeg")
"""Raw streams, and MPEG's program stream, which gives only some of its frames a time."""
BROADCAST_FORMAT = "mpegts"
"""It may be cut between key frames, or joined to another byte by byte."""
SEEKABLE_FORMATS = ("mov", "matroska", BROADCAST_FORMAT)
"""These give each packet the time at which its frame is shown."""
# No playlists, which would have FFmpeg open other files and addresses.
_FORMATS = ",".join([*SEEKABLE_FORMATS, *FORMATS_WITHOUT_A_CLOCK, "avi"])


@contextmanager
def opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """An EOFError that is raised within reports the file as damaged."""
    try:
        import av
    except ImportError:
        raise DataError(missing_extra(f"{short_path(path)}: a video needs PyAV", "video")) from None
    # Before version 19, PyAV fails on metadata that is not UTF-8 unless it is told otherwise.
    any_metadata: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # Given as plain `options`, these crash PyAV 17.0 on a container that has no list of its streams.
        with av.open(str(path.absolute()), container_options={"format_whitelist": _FORMATS}, **any_metadata) as file:
            cover_art = av.stream.Disposition.attached_pic
            moving = [stream for stream in file.streams.video if not stream.disposition & cover_art]
            if not moving:
                raise DataError(f"{short_path(path)}: the file holds no video")
            codec = moving[0].codec_context
            if not codec:
                raise DataError(f"{short_path(path)}: PyAV has no decoder for its codec. Convert it to H.264.")
            if codec.width * codec.height > MOST_MEGAPIXELS * 1_000_000:
                raise DataError(f"{short_path(path)}: its frames are over the limit of {MOST_MEGAPIXELS} megapixels")
            yield file, moving[0]
    except (av.FFmpegError, EOFError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(f"{short_path(path)}: not a video, or a damaged one: {cause}") from None


def format_of(container: "InputContainer") -> str:
    return container.format.name.partition(",")[0]


def decoder_options(*, strict: bool) -> dict[str, str]:
    """A strict decoder fails on damage that it would otherwise paint over."""
    return {"max_pixels": str(MOST_MEGAPIXELS * 1_100_000)} | ({"err_detect": "explode"} if strict else {})


@contextmanager
def refusing_what_is_skipped(container: "InputContainer") -> Iterator[None]:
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
