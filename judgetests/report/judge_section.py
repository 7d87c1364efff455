"""All that the page shows of one judge, on one dataset, for one criterion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judgetests.evidence.rows import from_rows
from judgetests.measure.raters import CONSTANT, MARGIN
from judgetests.report import comparison, groups
from judgetests.report.charts import Grid, Plot, charts
from judgetests.report.groups import Group
from judgetests.report.rivalries import Rivalry, System, rivalries, systems
from judgetests.report.shortfalls import shortfall_group
from judgetests.results.item_states import ItemStates
from judgetests.results.records import ChangeRecord, CheckRecord, EvaluationRecord, Row
from judgetests.tasks.built_in import stored_task
from judgetests.tasks.observations import Observations
from judgetests.tasks.rater_metrics import ADVANTAGE, WIN_RATE


@dataclass(frozen=True)
class JudgeSection:
    evaluation: EvaluationRecord
    checks: Sequence[CheckRecord]
    rows_of_all_parts: Sequence[Row]

    @cached_property
    def rows(self) -> list[Row]:
        """The measurements on all items, open and sealed."""
        return [row for row in self.rows_of_all_parts if not row.part]

    def in_each_part(self, row: Row) -> list[Row | None]:
        """The same measurement on the sealed items, and on the open ones."""
        return [self._rows_by_key.get(row.model_copy(update={"part": part}).key) for part in ("sealed", "open")]

    @cached_property
    def _rows_by_key(self) -> dict[object, Row]:
        return {row.key: row for row in self.rows_of_all_parts}

    @property
    def has_sealed_items(self) -> bool:
        return bool(self.evaluation.sealed_observations)

    @property
    def is_red(self) -> bool:
        return any(check.is_red for check in self.checks)

    @property
    def compares_invalid_replies(self) -> bool:
        """Whether its comparisons count replies that its thresholds leave out."""
        return self.evaluation.excludes_invalid and any(self.evaluation.invalid.values())

    @cached_property
    def seen(self) -> Observations:
        return from_rows(stored_task(self.evaluation.task, self.evaluation.scale), self.evaluation.observations)

    @cached_property
    def states(self) -> ItemStates:
        if self.evaluation.states:
            return ItemStates.from_json(self.evaluation.states)
        return ItemStates.from_observations(self.seen, self.evaluation.baseline)

    @cached_property
    def rivalries(self) -> dict[int, Rivalry]:
        return rivalries(self.evaluation, self.seen)

    @cached_property
    def charts(self) -> list[Grid | Plot]:
        if not self.has_sealed_items:
            return charts(self.evaluation, self.seen, self.rows)
        drawn = charts(self.evaluation, self.seen, [row for row in self.rows_of_all_parts if row.part == "open"])
        return [replace(chart, caption=f"Open items only. {chart.caption}") for chart in drawn]

    @cached_property
    def groups(self) -> dict[str, Group]:
        """The groups that have at least one item, by key."""
        grids = [chart for chart in self.charts if isinstance(chart, Grid)]
        all_groups = [
            *groups.flag_groups(self.evaluation, self.seen, self.states, self.rivalries),
            *groups.mover_groups(
                [change for check in self.checks for change in check.changes if change.has_moved], self.seen
            ),
            *filter(
                None, (shortfall_group(check, self.evaluation, self.seen) for check in self.checks if check.is_red)
            ),
            *(cell.group for grid in grids for grid_cells in grid.rows.values() for cell in grid_cells if cell.group),
        ]
        return {group.key: group for group in all_groups if len(group.rows)}

    def groups_named(self, keys: Sequence[str]) -> list[Group]:
        return [self.groups[key] for key in keys if key in self.groups]

    def movers(self, change: ChangeRecord) -> list[Group]:
        return self.groups_named(groups.mover_group_keys(change))

    def address(self, **view: str) -> str:
        return groups.address(self.evaluation.section_id, **view)

    @property
    def systems(self) -> list[System]:
        return systems(self.seen)

    @property
    def slices(self) -> comparison.Breakdown:
        return comparison.slice_table(self.evaluation, self.rows_of_all_parts)

    @property
    def classes(self) -> comparison.Breakdown:
        return comparison.class_table(self.rows_of_all_parts)

    @property
    def alt_test(self) -> list[Row | None]:
        """The rows of the Alternative Annotator Test. It is empty if the judge could not be tested against raters."""
        rows = {row.metric: row for row in self.rows if not row.slice and row.estimate == "anchor"}
        return [rows.get(name) for name in (WIN_RATE.name, ADVANTAGE.name, CONSTANT, MARGIN) if MARGIN in rows]
