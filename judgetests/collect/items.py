"""A suite's datasets, each loaded once for all of its judges and criteria."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from judgetests.base.hashing import digest
from judgetests.data.datasets import Dataset, load_for_criteria
from judgetests.data.gold import Gold
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.suite.evaluation import Evaluation


class DatasetItems:
    def __init__(self, cache: Path | None = None, limit: int | None = None) -> None:
        """With a `limit`, each dataset is cut down to that many items."""
        self._cache, self.limit = cache, limit
        self._loaded, self._left_out = dict[str, Dataset](), dict[str, frozenset[str]]()
        self._unlimited = dict[str, Sequence[Item]]()

    def selected(self, evaluation: Evaluation) -> Sequence[Item]:
        """The items that the run uses, with the gold of the evaluation's criterion."""
        names = [criterion.name for criterion in evaluation.criteria]
        return self.whole(evaluation).by_criterion[names.index(evaluation.criterion.name)]

    def whole(self, evaluation: Evaluation) -> Dataset:
        """The evaluation's dataset for all of its criteria, cut down to the limit."""
        name = evaluation.dataset_name
        if name not in self._loaded:
            dataset = load_for_criteria(evaluation.dataset, golds_for(evaluation), cache=self._cache)
            self._unlimited[name] = dataset.by_criterion[0]
            self._left_out[name] = ids = (
                _ids_beyond_limit(self.limit, dataset.by_criterion[0]) if self.limit else frozenset()
            )
            kept = (tuple(item for item in items if item.id not in ids) for items in dataset.by_criterion)
            self._loaded[name] = replace(dataset, by_criterion=list(kept)) if ids else dataset
        return self._loaded[name]

    def unlimited(self, evaluation: Evaluation) -> Sequence[Item]:
        """All the items, including those beyond the limit, with the first criterion's gold."""
        self.whole(evaluation)
        return self._unlimited[evaluation.dataset_name]

    def left_out(self, evaluation: Evaluation) -> frozenset[str]:
        """The ids of the items that are beyond the limit."""
        self.whole(evaluation)
        return self._left_out[evaluation.dataset_name]


def _ids_beyond_limit(limit: int, items: Sequence[Item]) -> frozenset[str]:
    """The ids of the items that a limit leaves out, which include all that are sealed.

    Clusters are taken in the order of their names' hashes, each if it fits. If none does, the smallest is taken.
    """
    sizes = Counter(item.cluster for item in items if not item.is_sealed)
    order = sorted(sizes, key=lambda name: digest("limit", name))
    taken, room = set(), limit
    for name in order:
        if sizes[name] <= room:
            taken.add(name)
            room -= sizes[name]
    taken = taken or {min(order, key=sizes.__getitem__)}
    return frozenset(item.id for item in items if item.is_sealed or item.cluster not in taken)


def layout_of(evaluation: Evaluation) -> Layout:
    return Layout(evaluation.dataset, evaluation.suite.gold_columns(evaluation.dataset))


def golds_for(evaluation: Evaluation) -> list[Gold]:
    criteria_and_columns = zip(evaluation.criteria, layout_of(evaluation).golds, strict=True)
    return [Gold(criterion.task, columns, criterion.spec.gold_values) for criterion, columns in criteria_and_columns]


def gold_columns(evaluation: Evaluation) -> set[str]:
    """The columns that hold gold, as the file names them."""
    layout = layout_of(evaluation)
    return set(layout.sources(gold.column for gold in layout.golds))
