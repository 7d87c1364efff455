"""Joins what each test sent, from however many processes, into the results of one run."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from importlib import metadata

from pydantic import Field

from judgetests.report.records import GUARD, CellRecord, CheckRecord, Plan, Record, Results, Row, Status
from judgetests.report.unfinished import now
from judgetests.run.runner import Work
from judgetests.suite.checks import INVALID_RATE

WORST_FIRST: tuple[Status | None, ...] = ("error", "failed", "skipped", "xfailed", "passed", None)


class Dispatch(Record):
    """What one test sends."""

    check: CheckRecord
    cell: CellRecord | None = None
    """Sent when the test took new readings."""
    plan: Plan | None = None
    """Sent once by each process."""
    outages: dict[str, str] = Field(default_factory=dict)


def gather(
    dispatches: Sequence[Dispatch],
    other_failures: Sequence[str] = (),
    plan: Plan | None = None,
    commit: str | None = None,
) -> Results:
    plan = plan or next((d.plan for d in dispatches if d.plan), Plan())
    planned = plan.tests
    position = {(file, test): index for file, tests in planned.items() for index, test in enumerate(tests)}
    checks = sorted(
        {(d.check.file, d.check.test): d.check for d in dispatches}.values(),
        key=lambda check: (check.file, position.get((check.file, check.test), 0)),
    )
    ran = {(check.file, check.test) for check in checks if check.status != "skipped"}
    not_run = [f"{file}::{test}" for file, test in sorted(position.keys() - ran)]
    not_run += sorted(file for file, tests in planned.items() if not tests)
    cells = _cells(checks, [dispatch.cell for dispatch in dispatches if dispatch.cell])
    failed = bool(other_failures) or any(check.is_red for check in checks)
    nothing_proved = not (not_run or failed or _shows_quality(checks))
    return Results(
        verdict=None if not_run else "failed" if failed or nothing_proved else "passed",
        partial=bool(not_run),
        not_run=not_run,
        other_failures=list(other_failures),
        unused_baselines=[] if not_run else plan.unused_baselines,
        plan=plan,
        outages={url: why for dispatch in dispatches for url, why in dispatch.outages.items()},
        results=_rows(cells, checks),
        checks=checks,
        cells=[cell.model_copy(update={"rows": [], "pictures": {}}) for cell in cells],
        pictures={key: url for cell in cells for key, url in cell.pictures.items()},
        finished=now(),
        commit=commit,
        nothing_proved=nothing_proved,
        version=metadata.version("judgetests"),
    )


def _shows_quality(checks: Sequence[CheckRecord]) -> bool:
    return any(
        check.status == "passed" and not check.proves_nothing
        for check in checks
        if check.name.partition(".")[0] not in (INVALID_RATE, GUARD)
    )


def _cells(checks: Iterable[CheckRecord], sent: Sequence[CellRecord]) -> list[CellRecord]:
    cells = []
    for place in dict.fromkeys(check.cell for check in checks):
        if versions := sorted(
            (cell for cell in reversed(sent) if cell.cell == place), key=lambda cell: -len(cell.readings)
        ):
            spent = (
                Work(**{field.name: getattr(version, field.name) for field in fields(Work)}) for version in versions
            )
            whole = asdict(sum(spent, Work())) | {"rows": [row for version in versions for row in version.rows]}
            cells.append(versions[0].model_copy(update=whole))
    return cells


def _rows(cells: Iterable[CellRecord], checks: Iterable[CheckRecord]) -> list[Row]:
    rows = {row.key: row.model_copy(update={"status": None}) for cell in cells for row in cell.rows}
    for check in checks:
        if row := check.row:
            status = min(rows.get(row.key, row).status, check.status, key=WORST_FIRST.index)
            measured = row if row.n or row.reason else rows.get(row.key, row)
            rows[row.key] = measured.model_copy(update={"status": status})
    return list(rows.values())
