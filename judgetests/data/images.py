"""Image files that a dataset names, checked and identified by what they show."""

import hashlib
import io
import re
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.base.text_files import read_bytes
from judgetests.base.wording import short_path
from judgetests.data.tones import Frame, Tones, is_plain

MOST_MEGABYTES = 64
MOST_MEGAPIXELS = 64
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_PNG_BIT_DEPTH, _GIF_TRAILER = 24, b"\0;"
_TIFF_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_EXIF_ORIENTATION, _QUARTER_TURNS = 274, (5, 6, 7, 8)
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")
"""Pillow's raw modes, which end in the byte order: big, little or native."""
_DEEP_GREY_AND_ALPHA = "LA;16B"
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@dataclass(frozen=True)
class Image:
    """One picture. Its text form is part of items' hashes and of stored replies' keys, so it holds `sha256` alone."""

    path: Path = field(compare=False, repr=False)
    sha256: str
    """The file's hash, unless the picture is one frame of it or has had its tones changed."""
    file_sha256: str = field(compare=False, repr=False)
    frame: int | None = field(default=None, compare=False, repr=False)
    """Its position in a file of several."""
    tones: Tones = field(default=Tones(), compare=False, repr=False)
    label: str | None = field(default=None, compare=False, repr=False)
    """What to call it, where `path` is only a copy of a video's frame or a cell's bytes."""
    time: float | None = field(default=None, compare=False, repr=False)
    """For a frame of a video, the seconds from the video's first frame."""
    camera: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def read(cls, path: Path) -> "Image":
        file = ImageFile(path)
        if len(file.frames) > 1:
            raise DataError(f"{short_path(path)}: {len(file.frames)} frames, where one picture is needed")
        return file.image(file.frames[0])

    @property
    def name(self) -> str:
        return self.label or (self.path.name if self.frame is None else f"{self.path.name}, frame {self.frame + 1}")

    def size(self) -> tuple[int, int]:
        """The width and height of `pixels`."""
        with _decoding(self.path):
            picture = ImageFile(self.path).frame(self.frame or 0).picture
            is_on_its_side = picture.getexif().get(_EXIF_ORIENTATION) in _QUARTER_TURNS
        return (picture.height, picture.width) if is_on_its_side else picture.size

    def pixels(self) -> PIL.Image.Image:
        """The picture in 8-bit RGB, turned upright if the camera's EXIF data says so."""
        file = ImageFile(self.path)
        if file.sha256 != self.file_sha256:
            raise DataError(f"{short_path(self.path)}: the image changed during the run")
        with _decoding(self.path):
            frame = file.frame(self.frame or 0)
            for picture in filter(None, frame):
                PIL.ImageOps.exif_transpose(picture, in_place=True)
            return self.tones.rgb(frame)


class ImageFile:
    """An open file of one picture or several."""

    def __init__(self, path: Path) -> None:
        self._path, self._data = path, read_bytes(path, MOST_MEGABYTES)
        self._picture = self._open()
        self._is_deep_colour = _is_deep_colour(self._picture)  # Decoding it would hide this.
        self._seek(0)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self._data).hexdigest()

    @cached_property
    def frames(self) -> list[int]:
        """The positions of its frames or pages, without the previews that some formats store beside them."""
        picture = self._picture
        if picture.format == "MPO":  # A camera's JPEG, with a preview or a depth map.
            return [0]
        with _decoding(self._path):
            positions = list(range(getattr(picture, "n_frames", 1)))
            # Pillow takes the end of the file for the end of the animation.
            if picture.format == "GIF" and not self._data.rstrip(b"\0\r\n").endswith(_GIF_TRAILER):
                raise EOFError("the file is cut short")
            if picture.format == "TIFF":
                return [position for position in positions if self._is_page(position)] or [0]
        return positions[1:] if getattr(picture, "default_image", False) else positions

    def image(self, frame: int) -> Image:
        with _decoding(self._path):
            tones = self._tones
            if self.frames == [0] and not self._changes(tones):
                return Image(self._path, self.sha256, self.sha256, None, tones)
        position = None if self.frames == [0] else frame
        return Image(self._path, digest(self.sha256, frame, astuple(tones)), self.sha256, position, tones)

    def frame(self, position: int) -> Frame:
        picture = self._seek(position)
        if not self._is_deep_colour:
            return Frame(picture)
        reopened = self._open()
        reopened.seek(position)
        return Frame(picture, _with_its_low_bytes(reopened) if _is_deep_colour(reopened) else None)

    def _seek(self, frame: int) -> PIL.Image.Image:
        if frame < self._picture.tell():  # Pillow does not rewind every format reliably.
            self._picture = self._open()
        self._picture.seek(frame)
        if self._picture.width * self._picture.height > MOST_MEGAPIXELS * 1_000_000:
            raise _too_large(self._path)
        return self._picture

    @cached_property
    def _tones(self) -> Tones:
        return Tones.from_frames(map(self.frame, self.frames))

    def _changes(self, tones: Tones) -> bool:
        """Many files have an alpha channel and are opaque all the same."""
        frame = self.frame(0)
        if is_plain(frame):
            return False
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # That transparency is dropped.
            return tones.rgb(frame).tobytes() != frame.picture.convert("RGB").tobytes()

    def _is_page(self, position: int) -> bool:
        return not getattr(self._seek(position), "tag_v2", {}).get(_TIFF_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK

    def _open(self) -> PIL.ImageFile.ImageFile:
        try:
            with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
                picture = PIL.Image.open(io.BytesIO(self._data), formats=_FORMATS)
        except PIL.Image.DecompressionBombError:
            raise _too_large(self._path) from None
        except OSError:
            raise DataError(f"{short_path(self._path)}: not an image ({', '.join(_FORMATS)})") from None
        if picture.format == "PNG" and "transparency" in picture.info:
            _rescale_transparent_colour(picture, bits=self._data[_PNG_BIT_DEPTH])
        return picture


def _is_deep_colour(picture: PIL.ImageFile.ImageFile) -> bool:
    """Whether it has 16 bits a channel. Pillow blends an animated PNG's frames in 8 bits, so those do not count."""
    is_blended = picture.format == "PNG" and getattr(picture, "is_animated", False)
    return not is_blended and any(
        tile.args == _DEEP_GREY_AND_ALPHA or _DEEP_COLOUR.search(str(tile.args)) for tile in picture.tile[:1]
    )


def _with_its_low_bytes(picture: PIL.ImageFile.ImageFile) -> PIL.Image.Image:
    """Told the opposite byte order, Pillow keeps the other half of each sample."""

    def reversed_order(arguments: Any) -> Any:
        if isinstance(arguments, tuple):
            return reversed_order(arguments[0]), *arguments[1:]
        return _DEEP_COLOUR.sub(lambda mode: mode[1] + _OTHER_BYTE_ORDER[mode[2]], arguments)

    if picture.tile[0].args == _DEEP_GREY_AND_ALPHA:  # It has no other order. Read as RGBA, the low byte is the green.
        picture.tile = [tile._replace(args="RGBA") for tile in picture.tile]
        return picture.getchannel("G").convert("RGB")
    picture.tile = [tile._replace(args=reversed_order(tile.args)) for tile in picture.tile]
    return picture


def _rescale_transparent_colour(picture: PIL.Image.Image, bits: int) -> None:
    """Pillow brings a PNG's samples to 8 bits, and leaves the colour that stands for transparent as it is."""
    colour = picture.info["transparency"]
    if picture.mode == "RGB" and bits == 16:
        picture.info["transparency"] = tuple(sample >> 8 for sample in colour)
    elif picture.mode == "L" and colour < 2**bits:
        picture.info["transparency"] = colour * 255 // (2**bits - 1)


def _too_large(path: Path) -> DataError:
    return DataError(f"{short_path(path)}: the image is over the limit of {MOST_MEGAPIXELS} megapixels")


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except PIL.Image.DecompressionBombError:
        raise _too_large(path) from None
    except (OSError, EOFError, SyntaxError, ValueError, IndexError, TypeError, struct.error) as error:
        raise DataError(f"{short_path(path)}: the image is damaged: {error}") from None
