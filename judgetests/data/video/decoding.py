"""Decodes the frames at some positions of a video: by going through it, or by seeking to them."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from judgetests.data.video.container import BROADCAST_FORMAT, decoder_options, format_of, opened
from judgetests.data.video.display import Display, Picture
from judgetests.data.video.index import Index, KeyFrame

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_H264_MOST_REFERENCES, _OPENING_PACKETS = 16, 32


def decode_all(path: Path, index: Index, wanted: Collection[int]) -> tuple[dict[int, Picture], list[int | None]]:
    """The wanted pictures, and the ticks of all frames. Since every frame is decoded, damage anywhere shows."""
    pictures, ticks = {}, []
    with _decoder(path, index) as (container, stream, display):
        for position, frame in enumerate(map(_undamaged, _decoded(_packets(container, stream)))):
            ticks.append(frame.pts)
            if position in wanted:
                pictures[position] = display.picture(frame)
    return pictures, ticks


def shown_ticks(path: Path, index: Index) -> list[int | None]:
    """The ticks of the frames that are shown, in order. A clip that was cut may start with packets that never are."""
    ticks = sorted(index.ticks, key=lambda tick: tick or 0)
    with _decoder(path, index) as (container, stream, _):
        if index.is_seekable:
            first = next(_decoded(_packets(container, stream)), None)
            return [tick for tick in ticks if first and (tick or 0) >= (first.pts or 0)]
        opening = [packet for packet in islice(_packets(container, stream), _OPENING_PACKETS) if packet.size]
        shown = sum(1 for _ in chain(_decoded(opening), _drained(stream)))
        return ticks[max(len(opening) - shown, 0) :]


def _drained(stream: "VideoStream") -> Iterator["VideoFrame"]:
    yield from stream.codec_context.decode(None)


def decode_by_counting(path: Path, index: Index, wanted: Collection[int]) -> Iterator[tuple[int, Picture]]:
    """Goes through a video that cannot be sought, as far as the last wanted frame."""
    last = max(wanted)
    with _decoder(path, index) as (container, stream, display):
        for position, frame in enumerate(map(_undamaged, _decoded(_packets(container, stream)))):
            if position in wanted:
                yield position, display.picture(frame)
            if position == last:
                return
        raise EOFError(f"it ends before frame {last + 1:,}")


def decode_by_seeking(
    path: Path, index: Index, ticks: Sequence[int | None], wanted: Collection[int]
) -> Iterator[tuple[int, Picture]]:
    """Goes forward through the wanted frames, and jumps wherever a key frame lies before the next one."""
    with _decoder(path, index) as (container, stream, display):
        frames, reached = _decoded(_packets(container, stream)), -math.inf
        for position in sorted(wanted):
            tick = ticks[position] or 0
            key = bisect_right(index.key_frames, tick, key=attrgetter("shown_at")) - 1
            if key > 0 and index.key_frames[key].shown_at > reached:
                frames = _frames_from(container, stream, index.key_frames[key], index.key_frames[key - 1])
            frame = next((frame for frame in map(_undamaged, frames) if (frame.pts or 0) >= tick), None)
            if frame is None or frame.pts != tick:
                raise EOFError(f"frame {position + 1:,} cannot be decoded")
            yield position, display.picture(frame)
            reached = tick


def _frames_from(
    container: "InputContainer", stream: "VideoStream", start: KeyFrame, earlier: KeyFrame
) -> Iterator["VideoFrame"]:
    """Containers differ in where a seek lands, so it aims at the `earlier` key frame and skips packets from there."""
    container.seek(earlier.decoded_at, stream=stream)
    return _decoded(dropwhile(lambda packet: packet.pts != start.shown_at, container.demux(stream)))


def _packets(container: "InputContainer", stream: "VideoStream") -> Iterator["Packet[VideoStream]"]:
    if format_of(container) == BROADCAST_FORMAT:
        return dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
    return container.demux(stream)


def _decoded(packets: Iterable["Packet[VideoStream]"]) -> Iterator["VideoFrame"]:
    return (frame for packet in packets for frame in packet.decode())


def _undamaged(frame: "VideoFrame") -> "VideoFrame":
    if frame.is_corrupt:
        raise EOFError("a frame cannot be decoded whole")
    return frame


@contextmanager
def _decoder(path: Path, index: Index) -> Iterator[tuple["InputContainer", "VideoStream", Display]]:
    with opened(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        # The first packets of an open GOP name frames from before the cut. A strict decoder would fail on those.
        stream.codec_context.options = decoder_options(strict=not index.starts_in_an_open_gop)
        yield container, stream, Display(pixel_width=float(stream.sample_aspect_ratio or 1))


def refuse_damage_after_an_open_gop(path: Path) -> None:
    with opened(path) as (container, stream):
        from av import InvalidDataError

        stream.codec_context.thread_count = 1  # Threads would report an error some packets later.
        stream.codec_context.options = decoder_options(strict=True)
        for number, packet in enumerate(_packets(container, stream), 1):
            try:
                packet.decode()
            except InvalidDataError:
                if number > _H264_MOST_REFERENCES + 1:
                    raise
