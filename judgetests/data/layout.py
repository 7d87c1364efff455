"""Which of a file's columns is which, as a suite's dataset entry describes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from judgetests.data.cells import column_key
from judgetests.suite.dataset_spec import DatasetSpec, GoldColumns

ROLES = ("question", "reference", "candidate", "a", "b")
RIVALS_COLUMN = "scene"
"""Scored items with the same value in this column answer the same problem, and so compete."""


@dataclass(frozen=True)
class Layout:
    """A name is what the suite calls a column, and its source is what the file calls it."""

    spec: DatasetSpec
    golds: Sequence[GoldColumns]
    labelled: bool = True

    @cached_property
    def renamed(self) -> dict[str, str]:
        return {column_key(name): column_key(source) for name, source in self.spec.renames.items()}

    def source(self, name: str) -> str:
        return self.renamed.get(column_key(name), column_key(name))

    def sources(self, names: Iterable[str | None]) -> list[str]:
        return [self.source(name) for name in names if name]

    def targets(self, column: str) -> list[str]:
        """The names under which an item may have a column. Either of a preference's may be `a` or `b`."""
        key = column_key(column)
        if key in self.preferred:
            return ["a", "b"]
        new_names = (name for name, source in self.renamed.items() if source == key)
        return [key if key in self.renamed else next(new_names, key)]

    @cached_property
    def preferred(self) -> tuple[str, ...]:
        """The sources of the chosen candidate and the rejected one."""
        pair = self.spec.preference
        return (self.source(pair.chosen), self.source(pair.rejected)) if pair else ()

    def takes_gold_from_raters(self, gold: GoldColumns) -> bool:
        return bool(self.spec.rater_by or (self.spec.gold_from and gold.raters))

    @cached_property
    def gold_sources(self) -> list[str]:
        """The columns that the labels are read from."""
        graded = [gold.column for gold in self.golds if not (self.spec.gold_from and gold.raters)]
        return self.sources(
            [*([] if self.preferred else graded), *(name for gold in self.golds for name in gold.raters)]
        )

    @cached_property
    def label_sources(self) -> set[str]:
        """The columns that could give gold away."""
        spec, graded = self.spec, [gold.column for gold in self.golds]
        return {*self.gold_sources, *self.sources(["gold", *graded, *spec.notes, spec.must_pass, spec.rater_by])}

    @cached_property
    def shown_sources(self) -> list[str]:
        """The columns that the suite says are part of an item."""
        spec = self.spec
        named = self.sources([*(name for name in self.renamed if name != "id"), *spec.lists, spec.cluster, spec.system])
        pictures = self.sources(column.partition(".")[0] for column in spec.images)
        window = self.sources([spec.window.start, spec.window.end] if spec.window else [])
        return [source for source in (*named, *self.preferred, *pictures, *window) if source not in self.label_sources]

    @cached_property
    def hidden(self) -> set[str]:
        """The names that no judge sees."""
        new_names = {name for name, source in self.renamed.items() if source in (*self.label_sources, *self.preferred)}
        # An item holds a renamed column once, under its new name. prompts/aliases.py finds it by the old one.
        old_names = {source for name, source in self.renamed.items() if name != "id"} - set(self.renamed)
        return {"gold"} | self.label_sources | new_names | old_names
