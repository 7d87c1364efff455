"""A decoded frame of a video, as a player would show it."""

import io
import struct
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import PIL.Image
import PIL.ImageOps

if TYPE_CHECKING:
    from av import VideoFrame
    from av.filter import Graph

_HDR_TRANSFERS = (16, 18)
"""PQ and HLG, as ITU-T H.273 numbers them."""
# This intent keeps HDR's reference white at white. The perceptual one turns it grey to make room for highlights.
_TO_SRGB = "out_transfer=iec61966-2-1:out_primaries=bt709:intent=relative_colorimetric"


class Picture(NamedTuple):
    jpeg: bytes
    corrections: list[str]
    """They are part of its identity. Rotation is not among them, as stored replies are keyed without it."""


class Display:
    """Shows the frames of one stream upright, in 8-bit RGB and with square pixels."""

    def __init__(self, pixel_width: float) -> None:
        self._pixel_width = pixel_width
        self._tone_mapper: Graph | None = None

    def picture(self, frame: "VideoFrame") -> Picture:
        corrections, coloured = [], frame
        if frame.color_trc in _HDR_TRANSFERS:
            coloured = self._tone_mapped(frame)
            corrections.append("tone-mapped")
        rgb = coloured.reformat(width=round(frame.width * self._pixel_width), height=frame.height, format="rgb24")
        image = PIL.Image.fromarray(rgb.to_ndarray())
        if _is_mirrored(frame):
            # The rotation says where the x axis points, so it is the y axis that is left to reverse.
            image = PIL.ImageOps.flip(image)
            corrections.append("mirrored")
        file = io.BytesIO()
        image.rotate(frame.rotation, expand=True).save(file, "jpeg", quality=95, subsampling=0)
        return Picture(file.getvalue(), corrections)

    def _tone_mapped(self, frame: "VideoFrame") -> "VideoFrame":
        from av.filter import Graph

        if self._tone_mapper is None:  # FFmpeg takes over a second to make its table of colours.
            self._tone_mapper = graph = Graph()
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
            )
            filters = graph.add("scale", _TO_SRGB), graph.add("format", "rgb24")
            graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
        self._tone_mapper.vpush(frame)
        return self._tone_mapper.vpull()


def _is_mirrored(frame: "VideoFrame") -> bool:
    """Whether its display matrix, whose corner is [[a, b], [c, d]], has a negative determinant."""
    with suppress(ValueError):  # PyAV 17.0 lists none of a frame's side data if it has no name for some.
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
            return bool(a * d < b * c)
    return False
