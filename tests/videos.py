"""Synthetic videos whose frames tell their own position."""

import av
import numpy as np

CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".ts": "libx264", ".webm": "libvpx", ".avi": "mpeg4"}


def write_video(path, colours, *, rate=10, size=(64, 48), noise=0, options=None):
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=options or {}) as file:
        stream = file.add_stream(CODECS[path.suffix], rate=rate)
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
        for colour in colours:
            pixels = np.full((*size[::-1], 3), colour) + random.integers(-noise, noise + 1, (*size[::-1], 3))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "rgb24")))
        file.mux(stream.encode())
    return path


def counting(frames):
    return [10 * position for position in range(frames)]


def position_of(picture):
    return round(np.asarray(picture).mean() / 10)
