"""The judges of one dataset, side by side."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from judgetests.base.grouping import grouped
from judgetests.base.wording import number
from judgetests.report.charts import Grid, GridCell
from judgetests.results.records import ChangeRecord, CheckRecord, EvaluationRecord, Row
from judgetests.tasks.reading_names import FLIP


@dataclass(frozen=True)
class Line:
    """One judge's line in the table of checks."""

    check: CheckRecord
    change: ChangeRecord | None
    marks: Mapping[str, float]
    """The positions of value, low, high, min and max, from 0 to 100 on an axis that the check's judges share."""


def lines_by_check(checks: Sequence[CheckRecord]) -> dict[str, list[Line]]:
    changes = {(check.judge, change.name): change for check in checks for change in check.changes}
    in_order = sorted(checks, key=lambda check: (check.name == "regression", check.name == "invalid_rate"))
    return {
        name: list(_lines(same_name, changes))
        for name, same_name in grouped(in_order, lambda check: check.name).items()
    }


def _lines(checks: Sequence[CheckRecord], changes: Mapping[tuple[str | None, str], ChangeRecord]) -> Iterator[Line]:
    figures = [_figures(check) for check in checks]
    values = [value for check_figures in figures for value in check_figures.values()] or [0.0]
    low, span = min(values), (max(values) - min(values)) or 1.0
    for check, check_figures in zip(checks, figures, strict=True):
        marks = {name: round(6 + 88 * (value - low) / span, 1) for name, value in check_figures.items()}
        compared = check.name.removesuffix(".bound") + (".sealed" if check.row and check.row.part else "")
        yield Line(check, changes.get((check.judge, compared)), marks)


def _figures(check: CheckRecord) -> dict[str, float]:
    if not check.row or check.row.value is None:
        return {}
    low, high = check.row.ci or (None, None)
    figures = {"value": check.row.value, "low": low, "high": high, "min": check.min, "max": check.max}
    return {name: value for name, value in figures.items() if value is not None}


def heat_map(evaluations: Sequence[EvaluationRecord], rows: Sequence[Row]) -> Grid | None:
    """How far each perturbation moves each judge. It is None if the only perturbation is the flip."""
    moves = {
        (row.judge, row.perturbation): row.value
        for row in rows
        if row.metric in ("shift", "flip_rate") and row.perturbation and not row.slice and row.estimate == "anchor"
    }
    not_applicable = [name for evaluation in evaluations for name in evaluation.not_applicable]
    names = list(dict.fromkeys([*(name for _, name in moves), *not_applicable]))
    if not {name for _, name in moves} - {FLIP}:
        return None
    largest = max(value or 0 for value in moves.values()) or 1

    def cell(evaluation: EvaluationRecord, name: str) -> GridCell:
        if (evaluation.judge, name) not in moves:
            return GridCell("not applicable" if name in evaluation.not_applicable else "not run")
        value = moves[evaluation.judge, name]
        return GridCell(number(value), (value or 0) / largest)

    measure = (
        "The mean move of a score"
        if any(row.metric == "shift" for row in rows)
        else "The share of verdicts that change"
    )
    where = ", on open and sealed items together" if evaluations[0].sealed_observations else ""
    return Grid(
        "Judge by perturbation",
        f"{measure}{where}. A rerun is the noise floor.",
        "Perturbation",
        [str(evaluation.judge) for evaluation in evaluations],
        {name: [cell(evaluation, name) for evaluation in evaluations] for name in names},
    )


@dataclass(frozen=True)
class Breakdown:
    """A table of metrics for each class or slice."""

    metrics: Sequence[str]
    lines: Mapping[str, Mapping[str | None, Sequence[Row | None]]]
    """For each name, and for each part or else None, the row of each metric."""

    @property
    def rows(self) -> list[Row]:
        return [row for parts in self.lines.values() for rows in parts.values() for row in rows if row]

    @property
    def missed(self) -> list[Row]:
        return [row for row in self.rows if row.status in ("failed", "xfailed")]


def slice_table(evaluation: EvaluationRecord, rows: Sequence[Row]) -> Breakdown:
    sliced = [row for row in rows if row.slice and not (row.perturbation or row.class_) and row.estimate == "anchor"]
    measured = {row.metric for row in sliced}
    return _breakdown(sliced, [name for name in evaluation.gated if name in measured], lambda row: str(row.slice))


def class_table(rows: Sequence[Row]) -> Breakdown:
    of_classes = [row for row in rows if row.class_ and not row.slice]
    return _breakdown(of_classes, list(dict.fromkeys(row.metric for row in of_classes)), lambda row: str(row.class_))


def _breakdown(rows: Sequence[Row], metrics: Sequence[str], name_of: Callable[[Row], str]) -> Breakdown:
    found = {(name_of(row), row.part, row.metric): row for row in rows}
    parts = ("sealed", "open") if any(row.part for row in rows) else (None,)
    lines = {
        name: {part: [found.get((name, part, metric)) for metric in metrics] for part in parts}
        for name in dict.fromkeys(map(name_of, rows))
    }
    return Breakdown(metrics, lines)
