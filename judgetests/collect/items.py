"""A suite's datasets, each read once for all of its judges and criteria."""

from collections.abc import Sequence
from pathlib import Path

from judgetests.data.datasets import Dataset, load_for_criteria
from judgetests.data.gold import Gold
from judgetests.data.items import Item
from judgetests.data.layout import Layout
from judgetests.suite.evaluation import Evaluation


class DatasetItems:
    def __init__(self, cache: Path | None = None) -> None:
        self._cache, self._loaded = cache, dict[str, Dataset]()

    def of(self, evaluation: Evaluation) -> Sequence[Item]:
        names = [criterion.name for criterion in evaluation.criteria]
        return self.whole(evaluation).by_criterion[names.index(evaluation.criterion.name)]

    def whole(self, evaluation: Evaluation) -> Dataset:
        if (name := evaluation.dataset_name) not in self._loaded:
            self._loaded[name] = load_for_criteria(evaluation.dataset, golds_of(evaluation), cache=self._cache)
        return self._loaded[name]


def layout_of(evaluation: Evaluation) -> Layout:
    return Layout(evaluation.dataset, evaluation.suite.gold_columns(evaluation.dataset))


def golds_of(evaluation: Evaluation) -> list[Gold]:
    each = zip(evaluation.criteria, layout_of(evaluation).golds, strict=True)
    return [Gold(criterion.task, columns, criterion.spec.gold_values) for criterion, columns in each]


def gold_columns(evaluation: Evaluation) -> set[str]:
    """As the file names them."""
    layout = layout_of(evaluation)
    return set(layout.sources(gold.column for gold in layout.golds))
