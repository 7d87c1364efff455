"""The route's centreline. It counts as going straight on past both ends, for a plan that outruns the map."""

from collections.abc import Sequence

import numpy as np
import shapely

from judgetests.driving.scenes.format import Lane
from judgetests.stats.statistic import Floats


class Centreline:
    def __init__(self, lanes: Sequence[Lane]) -> None:
        points = np.array([point for lane in lanes for point in lane.centreline])
        self._points = points = points[np.r_[True, np.hypot(*np.diff(points, axis=0).T) > 1e-3]]
        self._line, lengths = shapely.linestrings(points), np.hypot(*np.diff(points, axis=0).T)
        self._starts, self._directions = np.r_[0, lengths.cumsum()[:-1]], np.diff(points, axis=0) / lengths[:, None]

    def along(self, points: Floats) -> Floats:
        """How far along it each point lies."""
        places = np.asarray(shapely.line_locate_point(self._line, shapely.points(points)))
        before, beyond = ((points - self._points[end]) @ self._directions[end] for end in (0, -1))
        return np.where(places <= 0, before, np.where(places >= self._line.length - 1e-9, places + beyond, places))

    def at(self, places: Floats) -> Floats:
        segment = np.maximum(np.searchsorted(self._starts, places) - 1, 0)
        return np.asarray(
            self._points[segment] + (places - self._starts[segment])[..., None] * self._directions[segment]
        )
