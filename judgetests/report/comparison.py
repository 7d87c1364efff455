"""The judges of one dataset, side by side."""

from collections.abc import Iterator, Mapping, Sequence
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
    return Grid(
        "Judge by perturbation",
        f"{measure}. A rerun is the noise floor.",
        "Perturbation",
        [str(evaluation.judge) for evaluation in evaluations],
        {name: [cell(evaluation, name) for evaluation in evaluations] for name in names},
    )


def slice_table(evaluation: EvaluationRecord, rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row | None]]]:
    """The gated metrics, and each slice's row for each of them."""
    sliced = {
        (row.slice, row.metric): row
        for row in rows
        if row.slice and not (row.perturbation or row.class_) and row.estimate == "anchor"
    }
    metrics = [name for name in evaluation.gated if any(metric == name for _, metric in sliced)]
    return metrics, {name: [sliced.get((name, metric)) for metric in metrics] for name, _ in sliced}


def class_table(rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row | None]]]:
    """The metrics that are measured for each class, and each class's row for each of them."""
    class_rows = {(row.class_, row.metric): row for row in rows if row.class_ and not row.slice}
    metrics = list(dict.fromkeys(metric for _, metric in class_rows))
    return metrics, {name: [class_rows.get((name, metric)) for metric in metrics] for name, _ in class_rows}
