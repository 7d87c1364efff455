"""Deep and transparent pictures as 8-bit RGB, with all that they show still visible."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.typing import NDArray

_BACKGROUNDS = (255, 0, 128)
_LEAST_CONTRAST = 48
_MOST_INK_LOST = 0.01

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_TIFF_SAMPLE_FORMAT, _UNSIGNED = 339, (1,)


class Frame(NamedTuple):
    picture: PIL.Image.Image
    low_bytes: PIL.Image.Image | None = None
    """Pillow keeps only the high byte of each sample in 16-bit colour. This picture holds the other."""


@dataclass(frozen=True)
class Tones:
    """How a file's samples are shown. This is chosen for the whole file, so that its frames do not flicker."""

    black: float = 0.0
    white: float = 255.0
    """A deep picture is scaled so that its brightest sample is white. Black is 0, or the lowest sample below 0."""
    background: int = 255
    """The grey behind whatever is transparent."""

    @classmethod
    def from_frames(cls, frames: Iterable[Frame]) -> "Tones":
        low, high = 0.0, 0.0
        ink, lost = 0.0, dict.fromkeys(_BACKGROUNDS, 0.0)
        for frame in frames:
            if _is_deep(frame):
                samples = _samples(frame)
                samples = samples[np.isfinite(samples)]
                low, high = float(samples.min(initial=low)), float(samples.max(initial=high))
            if frame.picture.has_transparency_data:
                colours, opacity = _outline(cls(0, 65535)._rgba(frame))
                ink += opacity.sum()
                for grey in _BACKGROUNDS:
                    lost[grey] += opacity[np.abs(colours - grey).max(axis=1) < _LEAST_CONTRAST].sum()
        clear = [grey for grey in _BACKGROUNDS if lost[grey] <= _MOST_INK_LOST * ink]
        background = clear[0] if clear else min(lost, key=lost.__getitem__)
        # With no range to scale, white is the integer 1. It is in the hashes of 8-bit animations and transparencies.
        return cls(low, high if high > low else 1, background)

    def rgb(self, frame: Frame) -> PIL.Image.Image:
        if is_plain(frame):
            return frame.picture.convert("RGB")
        background = PIL.Image.new("RGBA", frame.picture.size, (self.background,) * 3)
        return PIL.Image.alpha_composite(background, self._rgba(frame)).convert("RGB")

    def _rgba(self, frame: Frame) -> PIL.Image.Image:
        picture = frame.picture
        if not _is_deep(frame):
            return picture.convert("RGBA")
        samples = _samples(frame)
        share = np.nan_to_num((samples - self.black) / (self.white - self.black)).clip(0, 1)
        if getattr(picture, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:
            share = 1 - share
        if frame.low_bytes:
            opacity = np.asarray(picture.convert("RGBA").getchannel("A"))
        else:
            opacity = np.where(samples == picture.info.get("transparency", math.nan), 0, 255)
        return PIL.Image.fromarray(np.dstack([(share * 255).round(), opacity]).astype(np.uint8)).convert("RGBA")


def is_plain(frame: Frame) -> bool:
    """Whether it is opaque and 8 bits deep. This needs no decoding."""
    return not (_is_deep(frame) or frame.picture.has_transparency_data)


def _is_deep(frame: Frame) -> bool:
    return frame.low_bytes is not None or frame.picture.mode.startswith(("I", "F"))


def _samples(frame: Frame) -> NDArray[np.float64]:
    picture, samples = frame.picture, np.asarray(frame.picture)
    if frame.low_bytes:
        samples = samples[..., :3].astype(np.uint16) << 8 | np.asarray(frame.low_bytes)[..., :3]
    elif picture.mode == "I" and getattr(picture, "tag_v2", {}).get(_TIFF_SAMPLE_FORMAT, _UNSIGNED) == _UNSIGNED:
        samples = samples.view(np.uint32)  # Pillow has no unsigned 32-bit mode.
    return samples.astype(np.float64)


def _outline(picture: PIL.Image.Image) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    """The colours and opacity of the ink that meets the background. White within a dark outline stays visible."""
    opacity = picture.getchannel("A")
    meets_background = np.asarray(opacity.filter(PIL.ImageFilter.MinFilter(3))) < 255
    pixels = np.asarray(picture)[meets_background & (np.asarray(opacity) > 0)]
    return pixels[:, :3].astype(np.int16), pixels[:, 3]
