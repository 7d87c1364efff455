"""Images that print with the words that tell them apart: their column, their camera and their time."""

from collections.abc import Mapping
from itertools import groupby
from typing import Self

from judgetests.data.images import Image
from judgetests.data.pictures import Pictures, images_in


class LabelledImages(tuple[Image, ...]):
    """A template can loop over it as over any images."""

    parts: tuple[str | Image, ...]

    @classmethod
    def from_columns(cls, pictures: Mapping[str, Pictures], *, with_times: bool = False) -> Self:
        labelled = [
            (_label(column if len(pictures) > 1 else None, image, with_times), image)
            for column, held in pictures.items()
            for image in images_in(held)
        ]
        parts: list[str | Image] = []
        for label, group in groupby(labelled, key=lambda entry: entry[0]):
            images = [image for _, image in group]
            parts += [f"{label}: ", *images, "\n"] if label else images
        made = cls(image for _, image in labelled)
        made.parts = tuple(parts)
        return made


def _label(column: str | None, image: Image, with_time: bool) -> str:
    time = f"{image.time:.2f} s" if with_time and image.time is not None else None
    return ", ".join(filter(None, [column, image.camera, time]))
