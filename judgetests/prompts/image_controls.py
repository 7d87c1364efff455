"""Takes an item's own pictures away, to see whether the judge was looking at them.

Only the pixels change. The number of frames, their cameras and their times stay, so the text is the very same.
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

import PIL.Image

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.base.storing import scratch_folder, write_whole
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.pictures import Frames, Pictures, Rig, for_each_camera, images_in, pictures_in, with_pictures
from judgetests.prompts.frame_choice import as_seen_by
from judgetests.prompts.view import View
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.tasks.reading_names import OTHER_IMAGES

GREY = (128, 128, 128)


def with_blank_images(view: View, random: Random) -> View:
    def blanked(frames: Frames) -> Frames:
        return tuple(_in_place_of(frame, _grey(frame.size())) for frame in frames)

    changed = {column: for_each_camera(held, blanked) for column, held in pictures_in(view.fields).items()}
    return replace(view, fields=with_pictures(view.fields, changed)) if changed else view


def with_other_images(view: View, random: Random) -> View:
    lent = pictures_in(view.lender_fields)
    changed = {column: _borrowed(held, lent[column]) for column, held in pictures_in(view.fields).items()}
    return replace(view, fields=with_pictures(view.fields, changed)) if changed else view


def lenders(items: Sequence[Item], judge: JudgeSpec) -> dict[str, Item]:
    """By each item's id, the item whose pictures it is shown under `other_images`.

    The items stand in a ring, in the order of a hash of their ids. Each borrows from the next one that is in another
    cluster and has other pictures, as this judge sees them.
    So a new item changes hardly any other's lender, and stored replies stay of use.
    """
    ring = sorted(items, key=lambda item: digest(OTHER_IMAGES, item.id))
    pictures = [tuple(images_in(dict(as_seen_by(judge, item.fields)))) for item in ring]
    found = {}
    for place, item in enumerate(ring):
        later = ((place + step) % len(ring) for step in range(1, len(ring)))
        of_other_clusters = (at for at in later if ring[at].cluster != item.cluster)
        suitable = (ring[at] for at in of_other_clusters if _would_show_others(pictures[place], pictures[at]))
        lender = next(suitable, None)
        if lender is None:
            raise DataError(f"{OTHER_IMAGES} needs another cluster with other pictures than those of item '{item.id}'")
        found[item.id] = lender
    return found


def _would_show_others(own: Frames, lent: Frames) -> bool:
    """A longer window of the same video may come down to the very same frames."""
    return (_stretched(lent, len(own)) if own and lent else lent) != own


def _stretched(frames: Frames, size: int) -> Frames:
    return tuple(frames[at * len(frames) // size] for at in range(size))


def _borrowed(held: Pictures, lent: Pictures) -> Pictures:
    def replaced(frames: Frames) -> Frames:
        same_camera = lent.get(frames[0].camera or "") if frames and isinstance(lent, Rig) else None
        others = same_camera or tuple(images_in(lent))
        return tuple(map(_in_place_of, frames, _stretched(others, len(frames))))

    return for_each_camera(held, replaced)


def _in_place_of(frame: Image, other: Image) -> Image:
    return replace(other, time=frame.time, camera=frame.camera)


@cache
def _grey(size: tuple[int, int]) -> Image:
    path, file = scratch_folder() / f"grey-{size[0]}x{size[1]}.png", io.BytesIO()
    PIL.Image.new("RGB", size, GREY).save(file, "png")
    write_whole(path, file.getvalue())
    return replace(Image.read(path), sha256=digest(GREY, size))  # The same with any version of Pillow.
