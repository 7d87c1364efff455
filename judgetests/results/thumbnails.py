"""Small copies of the frames that an item's card shows."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.storing import write_to_cache
from judgetests.data.frames import evenly_spaced
from judgetests.data.images import Image
from judgetests.data.pictures import pictures_in, sequences_in

MOST_FRAMES, MOST_LARGE_FRAMES = 18, 6
LARGE_SIDE, SMALL_SIDE = 512, 320


class CardFrame(NamedTuple):
    source: str
    """Its column, or its camera."""
    caption: str
    key: str


class Thumbnails:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self.by_key: dict[str, str] = {}
        """Each thumbnail as a data URL."""
        self.size = 0

    def add(self, fields: Mapping[str, Any]) -> list[CardFrame]:
        """Lists all of an item's frames. Of a long clip, some from each camera get a thumbnail."""
        pictures = pictures_in(fields)
        sequences = [(column, frames) for column, held in pictures.items() for frames in sequences_in(held) if frames]
        side = LARGE_SIDE if sum(len(frames) for _, frames in sequences) <= MOST_LARGE_FRAMES else SMALL_SIDE
        listed = []
        for column, frames in sequences:
            for image in evenly_spaced(frames, max(1, MOST_FRAMES // len(sequences))):
                with suppress(DataError):  # A damaged image that no judge looked at. The page says that it is missing.
                    self._make(image, side)
            camera = frames[0].camera
            source = column if camera is None else f"{column}, {camera}" if len(pictures) > 1 else camera
            listed += [CardFrame(source, _caption(image), _key(image, side)) for image in frames]
        return listed

    def _make(self, image: Image, side: int) -> None:
        """It is made from the pixels, so it holds no other byte of the file."""
        if _key(image, side) in self.by_key:
            return
        path = self._cache / f"{image.sha256}-{side}.webp"  # Encoding would be a large part of an unchanged run.
        try:
            data = path.read_bytes()
        except OSError:
            pixels, encoded = image.pixels(), io.BytesIO()
            pixels.thumbnail((side, side))
            pixels.info.clear()
            pixels.save(encoded, "webp", quality=80)
            data = encoded.getvalue()
            with suppress(OSError):
                write_to_cache(path, data)
        self.by_key[_key(image, side)] = address = f"data:image/webp;base64,{base64.b64encode(data).decode()}"
        self.size += len(address)


def _key(image: Image, side: int) -> str:
    return f"{image.sha256[:16]}-{side}"


def _caption(image: Image) -> str:
    return image.name if image.time is None else f"{image.time:.2f} s · {image.name}"
