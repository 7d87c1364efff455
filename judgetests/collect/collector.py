"""Collects the evidence of one evaluation. Each reading is taken when a test first needs it, and once."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from judgetests.base.errors import JudgeError, SuiteError
from judgetests.base.hashing import digest
from judgetests.base.wording import count, short_path
from judgetests.collect.items import DatasetItems
from judgetests.data.items import Item
from judgetests.data.pictures import images_in
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Samples, how_invalid_replies_end, split_repeat, table_of
from judgetests.evidence.work import Work
from judgetests.judges.base import Judge
from judgetests.prompts.requests import Request
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, IMAGE_CONTROLS, OTHER_IMAGES
from judgetests.tasks.task import Task


class Collector(ABC):
    def __init__(self, evaluation: Evaluation, dataset: DatasetItems) -> None:
        self.evaluation, self._dataset = evaluation, dataset
        self._evidence: Evidence | None = None

    @abstractmethod
    def take_readings(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, Samples]:
        """Takes the readings together, so that a judge can batch and share work across them."""

    @abstractmethod
    def batches_on(self, items: Sequence[Item], names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        """The requests that these readings would make of each judge."""

    @abstractmethod
    def lenders(self, items: Sequence[Item]) -> Mapping[str, Item]:
        """Whose pictures each item is shown under `other_images`. It is empty if the judge is shown none."""

    @abstractmethod
    def applies(self, name: str) -> bool:
        """Whether a perturbation changes anything that the judge is shown."""

    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    @abstractmethod
    def environment(self) -> dict[str, Any]: ...

    @cached_property
    def items(self) -> Sequence[Item]:
        return self._dataset.selected(self.evaluation)

    @property
    def remarks(self) -> Sequence[str]:
        """What the user should know about the dataset's rows, and about how the judge was asked."""
        return self._dataset.whole(self.evaluation).remarks

    @cached_property
    def perturbations(self) -> tuple[str, ...]:
        """The evaluation's perturbations, less those that the suite did not name and that are not applicable."""
        return tuple(
            name for name in self.evaluation.perturbations if name not in self.evaluation.optional or self.applies(name)
        )

    def batches(self, names: Sequence[str]) -> Iterator[tuple[Judge, list[Request]]]:
        return self.batches_on(self.items, names)

    def rationales(self, rows: Sequence[int]) -> dict[int, str]:
        """The judge's reasons for the items in these rows, where the anchor verdict came from label probabilities."""
        return {}

    @abstractmethod
    def take_work(self) -> Work:
        """The work that was done since the last call, for this criterion or another."""

    def evidence_so_far(self) -> Evidence:
        """The evidence that has been collected so far. At first it holds just the items."""
        self._evidence = self._evidence or Evidence(
            describe_items(self.evaluation.task, self.items), self.perturbations, self.items
        )
        return self._evidence

    def keep_sealed(self, ids: Set[str]) -> None:
        """Treats these items as sealed too. If that would leave none open, they alone are sealed."""
        known = self.evidence_so_far()
        with_todays = {*ids, *(item.id for item in known.items if item.is_sealed)}
        sealed_ids = with_todays if len(with_todays) < len(known.items) else ids
        items = [replace(item, is_sealed=item.id in sealed_ids) for item in known.items]
        sealed = np.array([item.is_sealed for item in items])
        if not sealed.all():
            self._evidence = replace(known, items=items, seen=replace(known.seen, sealed=sealed))
        self.withhold_errors_on(ids)

    def withhold_errors_on(self, ids: Set[str]) -> None:  # noqa: B027
        """Keeps the judge's errors on these items out of sight, as it does for those that the dataset seals."""

    def collect(self, perturbations: Iterable[str] = ()) -> Evidence:
        """The evidence with the anchor and these perturbations. The judge is asked for whichever are still missing."""
        known = self.evidence_so_far()
        missing = known.lacks([ANCHOR, *perturbations])
        if not missing:
            return known
        self._require_applicable(split_repeat(name)[0] for name in missing)
        taken = self.take_readings(self.items, missing)
        readings = {name: samples for name, samples in taken.items() if not split_repeat(name)[1]}
        repeats = {**known.repeats, **{name: samples for name, samples in taken.items() if name not in readings}}
        self._require_a_verdict(readings.get(ANCHOR))
        seen, readings = _with_readings(known.seen, readings), {**known.readings, **readings}
        if OTHER_IMAGES in missing and (lenders := self.lenders(self.items)):
            borrowed = ([*images_in(dict(lenders[item.id].fields))] for item in self.items)
            seen = replace(seen, borrowed=np.array([digest(images)[:8] for images in borrowed]))
        self._evidence = Evidence(
            seen, self.perturbations, known.items, readings, self.identity(), self.environment(), repeats
        )
        return self._evidence

    def observe_others(self, items: Sequence[Item], perturbations: Iterable[str]) -> Observations:
        """Takes the anchor and these perturbations on items from outside the dataset."""
        self.refuse_blank_columns(items)
        return _with_readings(
            describe_items(self.evaluation.task, items), self.take_readings(items, [ANCHOR, *perturbations])
        )

    def refuse_blank_columns(self, items: Sequence[Item]) -> None:  # noqa: B027
        """Raises if new items leave a column blank, so that the judge would grade them without it."""

    def _is_the_dataset(self, items: Sequence[Item]) -> bool:
        return items is self.__dict__.get("items")  # Other items do not need the dataset loaded.

    def _require_applicable(self, names: Iterable[str]) -> None:
        where = f"{short_path(self.evaluation.suite_path)}: "
        for name in names:
            if name == ANCHOR and not self.applies(name):
                raise SuiteError(
                    f"{where}judge '{self.evaluation.judge_name}' gets the same prompt for every item. "
                    "A template names a column as {{ column }}."
                )
            if name in IMAGE_CONTROLS and not self.applies(name):
                raise SuiteError(f"{where}{name} needs 'images' in the dataset '{self.evaluation.dataset_name}'")
            if not self.applies(name):
                raise SuiteError(
                    f"{where}{name} is not applicable to judge '{self.evaluation.judge_name}': "
                    "it changes nothing that the judge is shown, so it would fake robustness"
                )

    def _require_a_verdict(self, anchor: Samples | None) -> None:
        if anchor and all(reading.problem for reading in anchor[0].readings):
            items = self.evidence_so_far().items
            shown = [pair for pair in zip(items, anchor[0].readings, strict=True) if not pair[0].is_sealed]
            endings = "".join(f"\n  {line}" for line in how_invalid_replies_end([reading for _, reading in shown]))
            criterion = self.evaluation.criterion.name
            which = f" for '{criterion}'" if criterion else ""
            replies = count(len(anchor[0]), "reply", "replies")
            raise JudgeError(
                f"judge '{self.evaluation.judge_name}' returned no verdicts{which}: all {replies} are invalid. "
                f"On item '{shown[0][0].id}', {shown[0][1].problem}.{endings}"
            )


def describe_items(task: Task, items: Sequence[Item]) -> Observations:
    """The items' ids, gold and groups as observations that have no readings yet."""
    return Observations(
        task=task,
        ids=np.array([item.id for item in items]),
        contents=_hashes(items, without=items[0].incidental),
        whole_contents=_hashes(items) if items[0].incidental else None,
        gold=np.array([item.gold for item in items]),
        must_pass=np.array([item.must_pass for item in items]),
        clusters=np.array([item.cluster for item in items]),
        slices={name: np.array([item.slices[name] for item in items]) for name in items[0].slices},
        lengths=np.array([task.length(item.fields) for item in items], float),
        systems=np.array([item.system for item in items]) if items[0].system else None,
        ratings=np.array([item.ratings for item in items], float) if items[0].ratings else None,
        sealed=np.array([item.is_sealed for item in items]) if any(item.is_sealed for item in items) else None,
        readings={},
        label_sd=np.zeros(len(items)),
    )


def _hashes(items: Sequence[Item], without: Collection[str] = ()) -> Any:
    kept: Iterable[Mapping[str, Any]] = (item.fields for item in items)
    if without:
        kept = ({name: cell for name, cell in fields.items() if name not in without} for fields in kept)
    return np.array([digest(fields)[:12] for fields in kept])


def _with_readings(seen: Observations, readings: Mapping[str, Samples]) -> Observations:
    tables = {name: table_of(samples) for name, samples in readings.items()}
    label_sd = (
        np.array([reading.sd for reading in readings[ANCHOR][0].readings]) if ANCHOR in readings else seen.label_sd
    )
    return replace(seen, readings={**seen.readings, **tables}, label_sd=label_sd)
