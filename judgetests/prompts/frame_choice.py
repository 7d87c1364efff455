"""The part of an item's pictures that a judge sees, as its `frames` and `cameras` say."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import count, nearest
from judgetests.data.cells import column_key
from judgetests.data.frames import evenly_spaced
from judgetests.data.items import Item
from judgetests.data.pictures import Frames, Pictures, Rig, for_each_camera, pictures_in, sequences_in, with_pictures
from judgetests.suite.judge_spec import JudgeSpec


def as_seen_by(judge: JudgeSpec, fields: Mapping[str, Any]) -> Mapping[str, Any]:
    if judge.frames is None and judge.cameras is None:
        return fields
    pictures = pictures_in(fields)
    if judge.cameras:
        pictures = _with_only(judge.cameras, pictures)
    if judge.frames is not None:
        thinned = partial(_thinned, most=judge.frames)
        pictures = {column: for_each_camera(held, thinned) for column, held in pictures.items()}
    return with_pictures(fields, pictures)


def require_enough_frames(judge: JudgeSpec, items: Sequence[Item]) -> None:
    """A judge that is said to see 16 frames must not be tested on 8."""
    if not judge.frames:
        return
    most = 0
    for item in items:
        with suppress(DataError):  # A missing camera is reported with its item, when the prompt is written.
            pictures = pictures_in(as_seen_by(judge, item.fields)).values()
            most = max([most, *(len(frames) for held in pictures for frames in sequences_in(held))])
    if most < judge.frames and (most or not judge.cameras):
        advice = "Raise the dataset's 'frames', or lower the judge's" if most else "Name their column under 'images'"
        raise DataError(f"it is to see {count(judge.frames, 'frame')}, and no item has more than {most}. {advice}.")


def _thinned(frames: Frames, most: int) -> Frames:
    return tuple(evenly_spaced(frames, most))


def _with_only(cameras: Sequence[str], pictures: Mapping[str, Pictures]) -> dict[str, Pictures]:
    """Where no cell names cameras, each column of images counts as one."""
    rigs = {column: held for column, held in pictures.items() if isinstance(held, Rig)}
    known = {column_key(name): name for names in (rigs.values() or [pictures]) for name in names}
    for camera in cameras:
        if column_key(camera) not in known:
            advice = nearest(camera, known.values()) if known else "Name their column under 'images'."
            raise DataError(f"it has no camera '{camera}'. {advice}")
    wanted = set(map(column_key, cameras))
    if not rigs:
        return {column: held if column_key(column) in wanted else () for column, held in pictures.items()}
    return dict(pictures) | {
        column: Rig({camera: frames for camera, frames in rig.items() if column_key(camera) in wanted})
        for column, rig in rigs.items()
    }
