"""Lists a video's frames and key frames from its packets, which is far quicker than decoding them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.data.video.container import (
    BROADCAST_FORMAT,
    FORMATS_WITHOUT_A_CLOCK,
    SEEKABLE_FORMATS,
    format_of,
    opened,
    refusing_what_is_skipped,
)

if TYPE_CHECKING:
    from av import Packet, VideoStream
    from av.container import InputContainer

MOST_MINUTES, MOST_FRAMES = 10, 72_000
SLACK_SECONDS = 0.5
_H264_IDR_UNIT = 5


class KeyFrame(NamedTuple):
    """A frame from which decoding can start. Its times are in ticks, the units of the stream's clock."""

    shown_at: int
    decoded_at: int


@dataclass
class Index:
    seconds_per_tick: Fraction
    frame_rate: float | None
    """It stands in for a clock. It is None for a raw stream whose rate is not known."""
    is_seekable: bool
    ticks: list[int | None] = field(default_factory=list)
    """When each frame is shown, in the order of the packets."""
    key_frames: list[KeyFrame] = field(default_factory=list)
    starts_in_an_open_gop: bool = False
    """Whether it is H.264 whose first key frame is not an IDR frame, the kind that nothing later looks back past."""
    clock_jumps_back: bool = False
    """As it does where recordings were joined byte by byte."""

    def seconds(self, ticks: Sequence[int | None]) -> list[float] | None:
        """The times of the frames with these ticks, in order and from the first. None if they cannot be known."""
        stamped = sorted(tick for tick in ticks if tick is not None)
        if self.clock_jumps_back:
            return None
        if len(stamped) < len(ticks):
            return [position / self.frame_rate for position in range(len(ticks))] if self.frame_rate else None
        numerator, denominator = self.seconds_per_tick.numerator, self.seconds_per_tick.denominator
        return [(tick - stamped[0]) * numerator / denominator for tick in stamped]


def read_index(path: Path, stream_fps: float | None, *, limits_length: bool) -> Index:
    """It also refuses a file that is cut short, or whose container is damaged."""
    with opened(path) as (container, stream), refusing_what_is_skipped(container):
        # FFmpeg makes up the times of such packets, and a rate of 25 for a raw stream that states none.
        has_no_clock = format_of(container) in FORMATS_WITHOUT_A_CLOCK
        rate = (stream_fps or stream.codec_context.framerate) if has_no_clock else stream.average_rate
        index = Index(
            stream.time_base or Fraction(1), float(rate) if rate else None, format_of(container) in SEEKABLE_FORMATS
        )
        is_a_broadcast = format_of(container) == BROADCAST_FORMAT
        is_a_fresh_start = _fresh_start_test(stream)
        start = end = (container.start_time or 0) / 1e6
        packets, last_decoded_at = 0, None
        for packet in container.demux():
            if packet.is_corrupt:
                raise EOFError("the file is cut short")
            tick = packet.dts if packet.pts is None else packet.pts
            if packet.time_base and tick is not None:
                end = max(end, (tick + (packet.duration or 0)) * float(packet.time_base))
            is_before_the_start = is_a_broadcast and not (packets or packet.is_keyframe)
            if not (packet.size and packet.stream is stream) or is_before_the_start:
                continue
            packets += 1
            if limits_length and (end - start > 60 * MOST_MINUTES + SLACK_SECONDS or packets > MOST_FRAMES):
                raise over_the_limit(path, "video", "Name the part to use with 'window'.")
            if not packet.is_discard:
                index.ticks.append(None if has_no_clock else tick)
            if packet.dts is not None and is_a_broadcast:
                index.clock_jumps_back |= last_decoded_at is not None and packet.dts < last_decoded_at
                last_decoded_at = packet.dts
            if packet.is_keyframe:
                key_frame = KeyFrame(tick or 0, (tick or 0) if packet.dts is None else packet.dts)
                is_fresh = is_a_fresh_start(packet)
                index.starts_in_an_open_gop |= packets == 1 and not is_fresh
                index.key_frames += [key_frame] if is_fresh or packets == 1 else []
        _require_all_of_it(container, stream, packets, start, end)
    index.is_seekable &= None not in index.ticks and len(set(index.ticks)) == len(index.ticks)
    return index


def over_the_limit(path: Path, noun: str, advice: str) -> DataError:
    limit = f"{MOST_MINUTES} minutes and {MOST_FRAMES:,} frames"
    return DataError(f"{short_path(path)}: the {noun} is over the limit of {limit}. {advice}")


def _fresh_start_test(stream: "VideoStream") -> Callable[["Packet[Any]"], bool]:
    """Whether a strict decoder can start at a key frame. The test uses the packet up."""
    if stream.codec_context.name != "h264":
        return lambda packet: True
    from av.bitstream import BitStreamFilterContext

    idr_units = BitStreamFilterContext(f"filter_units=pass_types={_H264_IDR_UNIT}", stream)
    return lambda packet: bool(idr_units.filter(packet))


def _require_all_of_it(
    container: "InputContainer", stream: "VideoStream", packets: int, start: float, end: float
) -> None:
    # Some containers count their duration from the first frame, and others, such as Matroska, from zero.
    declared = (container.duration or 0) / 1e6
    declared_end = declared if 0 <= start < declared else start + declared
    if end < declared_end - max(SLACK_SECONDS, 2 / float(stream.average_rate or 1)):
        raise EOFError(f"it stops at {end - start:.1f} s of {declared_end - start:.1f}")
    # An AVI has no times, so a gap shows only in its index, which lists even the frames that are left empty.
    if format_of(container) == "avi" and packets < len(stream.index_entries):
        raise EOFError(f"only {packets:,} of its {len(stream.index_entries):,} frames are there")
