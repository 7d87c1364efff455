"""Synthetic recordings. Each frame shows its own time, in milliseconds, as a row of black and white bars."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import PIL.Image

BITS = 24


def write_drive(
    path: Path,
    milliseconds: Iterable[int],
    *,
    size: tuple[int, int] = (96, 32),
    codec: str = "libx264",
    rate: int = 20,
    options: Mapping[str, str] | None = None,
    clock_start: int = 0,
) -> Path:
    """Under the bars, a landscape scrolls past, so that frames cost about what real ones do."""
    (width, height), random = size, np.random.default_rng(0)
    rough = PIL.Image.fromarray(random.integers(30, 220, (max(2, height // 8), width // 2), np.uint8))
    landscape = np.asarray(rough.resize((4 * width, height), PIL.Image.Resampling.BICUBIC))
    bit_at = np.arange(width) * BITS // width
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=rate, options=dict(options or {}))
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        if codec == "libx264" and path.suffix in (".mp4", ".mkv", ".ts"):  # So that the rate may vary.
            stream.codec_context.time_base = Fraction(1, 1000)
        planes = np.full((height * 3 // 2, width), 128, np.uint8)
        for time in milliseconds:
            shift = time // 25 % (3 * width)
            planes[:height] = landscape[:, shift : shift + width]
            planes[:16] = np.where(time >> bit_at & 1, 235, 16)
            frame = av.VideoFrame.from_ndarray(planes.copy(), "yuv420p")
            frame.pts, frame.time_base = clock_start + time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def time_shown(picture: PIL.Image.Image) -> float:
    """In seconds."""
    grey = np.asarray(picture.convert("L"))
    bars = grey[8, (2 * np.arange(BITS) + 1) * picture.width // (2 * BITS)] > 128
    return sum(1 << bit for bit in np.flatnonzero(bars).tolist()) / 1000
