"""Synthetic videos whose frames tell their own position."""

import struct
from fractions import Fraction

import av
import numpy as np

CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".ts": "libx264", ".webm": "libvpx", ".avi": "mpeg4"}


def write_video(path, colours, *, rate=10, size=(64, 48), noise=0, options=None, x264=None, start_seconds=0, title=""):
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=options or {}) as file:
        codec = "mpeg2video" if path.suffix == ".mpg" else CODECS[path.suffix]
        stream = file.add_stream(codec, rate=rate, options={"x264-params": x264} if x264 else {})
        encoder = stream.codec_context
        (encoder.width, encoder.height), encoder.pix_fmt = size, "yuv420p"
        if title:
            file.metadata["title"] = stream.metadata["title"] = title
        for position, colour in enumerate(colours):
            pixels = np.full((*size[::-1], 3), colour) + random.integers(-noise, noise + 1, (*size[::-1], 3))
            frame = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "rgb24")
            frame.pts, frame.time_base = start_seconds * rate + position, Fraction(1, rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def write_hdr_video(path, signals, transfer):
    """Stripes 32 pixels wide, each with its R', G' and B' from 0 to 1, in 10-bit BT.2020."""
    red, green, blue = np.repeat(signals, 32, axis=0).T
    luma = 0.2627 * red + 0.6780 * green + 0.0593 * blue
    planes = 64 + 876 * luma, 512 + 896 * (blue - luma)[::2] / 1.8814, 512 + 896 * (red - luma)[::2] / 1.4746
    frame = av.VideoFrame(len(luma), 32, "yuv420p10le")
    for plane, row in zip(frame.planes, planes, strict=True):
        plane.update(np.tile(np.resize(row.round(), plane.line_size // 2), plane.height).astype("<u2").tobytes())
    with av.open(str(path), "w") as file:
        colours = {"color_trc": transfer, "color_primaries": "bt2020", "colorspace": "bt2020nc"}
        stream = file.add_stream("libx264", rate=10, options={"qp": "0", **colours})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p10le"
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


def set_display_matrix(path, a, b, c, d):
    """In an MP4. A player shows the pixel (x, y) at (a x + c y, b x + d y)."""

    def packed(*corner):
        return struct.pack(">9i", *(entry << 16 for entry in corner), 0, 0, 0, 1 << 30)

    before, _, after = path.read_bytes().rpartition(packed(1, 0, 0, 0, 1))
    path.write_bytes(before + packed(a, b, 0, c, d) + after)
    return path


def copy_packets(source, path, choose):
    """Without encoding again, as `ffmpeg -c copy` does."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in choose([packet for packet in old.demux() if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return path


def counting(frames):
    return [10 * position for position in range(frames)]


def position_of(picture):
    return round(np.asarray(picture).mean() / 10)
