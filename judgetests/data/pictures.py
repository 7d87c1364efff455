"""The pictures among an item's fields: a sequence of frames in time, or one such sequence for each camera."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from judgetests.base.nesting import values_of_type
from judgetests.data.images import Image

Frames = tuple[Image, ...]


class Rig(dict[str, Frames]):
    """Each camera's frames, in the order in which the file names the cameras."""


Pictures = Frames | Rig


def images_in(value: object) -> Iterator[Image]:
    return values_of_type(Image, value)


def pictures_in(fields: Mapping[str, Any], within: str = "") -> dict[str, Pictures]:
    """By their column, or by a path such as `a.bev` where they are inside an object."""
    found: dict[str, Pictures] = {}
    for name, value in fields.items():
        if _is_pictures(value):
            found[f"{within}{name}"] = value if isinstance(value, Rig) else tuple(images_in(value))
        elif isinstance(value, dict):
            found |= pictures_in(value, f"{within}{name}.")
    return found


def with_pictures(fields: Mapping[str, Any], changed: Mapping[str, Pictures], within: str = "") -> dict[str, Any]:
    """A copy of the fields with other pictures. `changed` names them as `pictures_in` does."""

    def replaced(path: str, value: Any) -> Any:
        if _is_pictures(value):
            return changed.get(path, value)
        return with_pictures(value, changed, f"{path}.") if isinstance(value, dict) else value

    return {name: replaced(f"{within}{name}", value) for name, value in fields.items()}


def for_each_camera(pictures: Pictures, change: Callable[[Frames], Frames]) -> Pictures:
    if isinstance(pictures, Rig):
        return Rig({camera: change(frames) for camera, frames in pictures.items()})
    return change(pictures)


def sequences_in(pictures: Pictures) -> list[Frames]:
    return list(pictures.values()) if isinstance(pictures, Rig) else [pictures]


def _is_pictures(value: object) -> bool:
    return isinstance(value, Rig | Image) or (isinstance(value, list | tuple) and any(images_in(value)))
