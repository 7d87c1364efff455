"""A judge's verdicts beside gold, as arrays. This is all that a metric sees."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from judgetests.stats.codes import Codes, dense_codes, rows_by_code
from judgetests.tasks.reading_names import ANCHOR, FLIP, IMAGE_CONTROLS
from judgetests.tasks.scale import Scale

if TYPE_CHECKING:
    from judgetests.tasks.task import Task

Floats = NDArray[np.float64]
Texts = NDArray[np.str_]
Part = Literal["open", "sealed"]


@dataclass(frozen=True)
class Observations:
    """Every array has one row for each item. A pair's choice is 1 for A, -1 for B and 0 for a tie.

    A class is its value in `scale.by_name`.
    """

    task: "Task"
    ids: Texts
    contents: Texts
    """A short hash of each item's fields, which tells an edited item from the one that a baseline saw."""
    gold: Floats
    must_pass: NDArray[np.bool_]
    clusters: Texts
    """The ids again, where the dataset names no cluster."""
    slices: Mapping[str, Texts]
    lengths: Floats
    """The length of `candidate` in characters, or that of `a` minus that of `b`. NaN if there is no such text."""
    readings: Mapping[str, Floats]
    """For the anchor and each perturbation, items x samples. NaN is invalid, and flips are mapped back."""
    label_sd: Floats
    """The s.d. of the anchor score under its label probabilities, or 0 where there are none."""
    _: KW_ONLY
    systems: Texts | None = None
    """Which system wrote each candidate."""
    ratings: Floats | None = None
    """Items x raters, with NaN where a rater gave none."""
    whole_contents: Texts | None = None
    """Like `contents`, but with the items' incidental fields too, as a baseline of format 1 hashed them."""
    borrowed: Texts | None = None
    """A short hash of the pictures that each item was shown under `other_images`."""
    sealed: NDArray[np.bool_] | None = None
    """Which items are sealed, or None if none is. No message or report may tell of such an item's verdict."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def scale(self) -> Scale:
        return self.task.scale

    @property
    def span(self) -> float:
        """The largest distance between two verdicts."""
        return self.task.span(self)

    @property
    def ends(self) -> tuple[float, float]:
        """The ends of the scale or, with `range: any`, the judge's lowest and highest verdicts."""
        verdicts = self.anchor[self.valid()] if self.scale.any_range else ()
        return (
            (float(np.min(verdicts)), float(np.max(verdicts))) if len(verdicts) else (self.scale.low, self.scale.high)
        )

    @property
    def anchor(self) -> Floats:
        return self.readings[ANCHOR][:, 0]

    @property
    def flipped(self) -> Floats:
        return self.readings[FLIP][:, 0]

    @property
    def perturbations(self) -> list[str]:
        return [name for name in self.readings if name != ANCHOR]

    def in_part(self, part: Part | None) -> Self:
        """The open items or the sealed ones. With None, or where none is sealed, it gives all."""
        if part is None or self.sealed is None:
            return self
        return self.take(self.sealed if part == "sealed" else ~self.sealed)

    def with_labels_swapped(self, pairs: NDArray[np.bool_]) -> Self:
        """Gives these pairs the gold and the raters' labels that they would have with A and B exchanged."""
        ratings = None if self.ratings is None else np.where(pairs[:, None], -self.ratings, self.ratings)
        return replace(self, gold=np.where(pairs, -self.gold, self.gold), ratings=ratings)

    def without_image_controls(self) -> Self:
        return self.only(name for name in self.readings if name not in IMAGE_CONTROLS)

    def valid(self, readings: Iterable[str] = (ANCHOR,)) -> NDArray[np.bool_]:
        """Which items have no invalid reply among `readings`."""
        return np.asarray(~np.isnan(np.hstack([self.readings[name] for name in readings])).any(axis=1))

    @cached_property
    def slice_rows(self) -> dict[str, Codes]:
        """The positions of each slice's items, by its name, `column=value`."""
        return {
            f"{column}={values[rows[0]]}": rows
            for column, values in self.slices.items()
            for rows in rows_by_code(dense_codes(values))
        }

    def mask_for(self, rows: Codes) -> NDArray[np.bool_]:
        return np.bincount(rows, minlength=len(self)) > 0

    @cached_property
    def cluster_codes(self) -> Codes:
        return dense_codes(self.clusters)

    def only(self, readings: Iterable[str]) -> Self:
        """Keeps these readings and drops the others."""
        kept = {name: self.readings[name] for name in readings}
        # Returning the same object keeps its cached slices and clusters.
        return self if list(kept) == list(self.readings) else replace(self, readings=kept)

    def filled(self, **stand_ins: Floats | float) -> Self:
        """Replaces invalid verdicts. Each keyword is a reading's name, and its value is the replacement."""
        filled = {
            name: np.where(np.isnan(self.readings[name]), np.reshape(value, (-1, 1)), self.readings[name])
            for name, value in stand_ins.items()
        }
        return replace(self, readings={**self.readings, **filled})

    def take(self, rows: NDArray[Any]) -> Self:
        """The items at some positions, or under a mask."""
        return self._combine_arrays([self], lambda arrays: arrays[0][rows])

    def followed_by(self, other: Self) -> Self:
        return self._combine_arrays([self, other], np.concatenate)

    def _combine_arrays(self, parts: Sequence[Self], join: Callable[[list[Any]], Any]) -> Self:
        joined: dict[str, Any] = {}
        for field in fields(self):
            values = [getattr(part, field.name) for part in parts]
            if isinstance(values[0], np.ndarray):
                joined[field.name] = None if any(value is None for value in values) else join(values)
            elif isinstance(values[0], Mapping):
                joined[field.name] = {name: join([value[name] for value in values]) for name in values[0]}
        return replace(self, **joined)
