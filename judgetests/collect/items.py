"""A suite's datasets, each read once for all of its judges and criteria."""

from collections.abc import Sequence

from judgetests.data.datasets import load_for_criteria
from judgetests.data.gold import Gold
from judgetests.data.items import Item
from judgetests.data.tables import column_key
from judgetests.suite.evaluation import Evaluation


class DatasetItems:
    def __init__(self) -> None:
        self._loaded: dict[str, dict[str | None, Sequence[Item]]] = {}

    def of(self, evaluation: Evaluation) -> Sequence[Item]:
        if evaluation.dataset_name not in self._loaded:
            each = load_for_criteria(evaluation.dataset, golds_of(evaluation))
            names = (criterion.name for criterion in evaluation.criteria)
            self._loaded[evaluation.dataset_name] = dict(zip(names, each, strict=True))
        return self._loaded[evaluation.dataset_name][evaluation.criterion.name]


def golds_of(evaluation: Evaluation) -> list[Gold]:
    return [
        Gold(
            one.task,
            one.spec.gold or one.name or "gold",
            one.spec.gold_values,
            one.spec.raters or evaluation.dataset.raters,
        )
        for one in evaluation.criteria
    ]


def gold_columns(evaluation: Evaluation) -> set[str]:
    """As the file names them."""
    sources = {column_key(name): source for name, source in evaluation.dataset.columns.items()}
    return {column_key(sources.get(column_key(gold.column), gold.column)) for gold in golds_of(evaluation)}
