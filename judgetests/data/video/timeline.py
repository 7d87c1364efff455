"""Which of a video's frames a window of time stands for."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.data.video.index import MOST_FRAMES, MOST_MINUTES, SLACK_SECONDS, over_the_limit

USUAL_FRAMES = 8
_LONGEST_HOLD = 1.0
"""The seconds for which a frame may stand in. A longer pause is a gap in the recording."""
_ROUNDING = 0.001
"""Matroska keeps whole milliseconds, and so do most tables."""


class Window(NamedTuple):
    """In seconds from the video's first frame."""

    start: float
    end: float


class Sampling(NamedTuple):
    """Which frames a dataset takes."""

    frames: int | None = None
    fps: float | None = None
    window: Window | None = None

    @property
    def goes_by_time(self) -> bool:
        return bool(self.fps or self.window)


@dataclass(frozen=True)
class Timeline:
    path: Path
    seconds: Sequence[float]
    """When each frame is shown."""

    @property
    def duration(self) -> float:
        """The last frame is taken to last as long as the one before it."""
        return 2 * self.seconds[-1] - self.seconds[-2:][0]

    def positions(self, sampling: Sampling) -> list[int]:
        """For each of the sampling's moments, the nearest frame within the window. No frame is taken twice."""
        start, end = sampling.window or (0.0, self.duration)
        if sampling.window and (start >= self.duration or end > self.duration + SLACK_SECONDS):
            raise DataError(
                f"{short_path(self.path)}: the window is {start:.15g} to {end:.15g} s, and the video ends at "
                f"{self.duration:.2f} s. A window is in seconds from the video's first frame."
            )
        first, last = bisect_left(self.seconds, start - _ROUNDING), bisect_right(self.seconds, end + _ROUNDING) - 1
        if sampling.window and (end - start > 60 * MOST_MINUTES or last - first > MOST_FRAMES):
            raise over_the_limit(self.path, "window", "Give a shorter one.")
        if last < first and start - self.seconds[last] > max(_LONGEST_HOLD, 2 * self.duration / len(self.seconds)):
            raise DataError(
                f"{short_path(self.path)}: the window is {start:g} to {end:g} s, and the video has no frame "
                f"after {self.seconds[last]:.2f} s until past that."
            )
        if last < first:  # One frame stays on the screen throughout.
            return [last]
        return sorted({self._nearest(moment, first, last) for moment in _moments(sampling, start, end)})

    def _nearest(self, moment: float, first: int, last: int) -> int:
        later = bisect_left(self.seconds, moment, first, last)
        return min(max(later - 1, first), later, key=lambda position: abs(self.seconds[position] - moment))


def _moments(sampling: Sampling, start: float, end: float) -> list[float]:
    if sampling.fps:
        steps = max(1, math.ceil((end - start - _ROUNDING) * sampling.fps))
        return [start + step / sampling.fps for step in range(steps)]
    count = sampling.frames or USUAL_FRAMES
    return [start + (end - start) * (step / (count - 1) if count > 1 else 0.5) for step in range(count)]
