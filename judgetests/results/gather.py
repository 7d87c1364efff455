"""Joins what each test sent, from however many processes, into the results of one run."""

from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import Any

from pydantic import Field

from judgetests.base.grouping import grouped
from judgetests.evidence.work import Work
from judgetests.results.records import GUARD, CheckRecord, EvaluationRecord, Record, Results, Row, RunPlan, Status
from judgetests.results.unfinished import now
from judgetests.suite.checks import INVALID_RATE

WORST_FIRST: tuple[Status | None, ...] = ("error", "failed", "skipped", "xfailed", "passed", None)


class CheckResult(Record):
    """What one test sends to the controlling process."""

    check: CheckRecord
    evaluation: EvaluationRecord | None = None
    """It is sent only if the test took new readings."""
    plan: RunPlan | None = None
    """It is sent once by each process."""
    outages: dict[str, str] = Field(default_factory=dict)
    figures: dict[str, int | float] = Field(default_factory=dict)
    """The test's JUnit properties."""

    def as_json(self) -> dict[str, Any]:
        evaluation = self.evaluation and self.evaluation.as_json()
        return self.model_dump(mode="json", exclude={"evaluation"}) | {"evaluation": evaluation}


def gather(
    sent: Sequence[CheckResult],
    other_failures: Sequence[str] = (),
    plan: RunPlan | None = None,
    commit: str | None = None,
) -> Results:
    plan = plan or next((result.plan for result in sent if result.plan), RunPlan())
    planned = plan.tests
    position = {(file, test): index for file, tests in planned.items() for index, test in enumerate(tests)}
    checks = sorted(
        {(result.check.file, result.check.test): result.check for result in sent}.values(),
        key=lambda check: (check.file, position.get((check.file, check.test), 0)),
    )
    ran = {(check.file, check.test) for check in checks if check.status != "skipped"}
    not_run = [f"{file}::{test}" for file, test in sorted(position.keys() - ran)]
    not_run += sorted(file for file, tests in planned.items() if not tests)
    evaluations = _evaluations(checks, [result.evaluation for result in sent if result.evaluation])
    failed = bool(other_failures) or any(check.is_red for check in checks)
    partial = bool(not_run or plan.limit)
    must_prove = len(ran) < len(checks) if plan.limit else not partial
    shows_quality = any(
        check.status == "passed" and not check.proves_nothing for check in checks if measures_quality(check.name)
    )
    nothing_proved = must_prove and not (failed or shows_quality)
    return Results(
        verdict=None if partial else "failed" if failed or nothing_proved else "passed",
        partial=partial,
        not_run=not_run,
        other_failures=list(other_failures),
        unused_baselines=[] if partial else plan.unused_baselines,
        plan=plan,
        outages={url: why for result in sent for url, why in result.outages.items()},
        results=_rows(evaluations, checks),
        checks=checks,
        evaluations=[evaluation.model_copy(update={"rows": [], "pictures": {}}) for evaluation in evaluations],
        pictures={key: url for evaluation in evaluations for key, url in evaluation.pictures.items()},
        finished=now(),
        commit=commit,
        nothing_proved=nothing_proved,
        version=metadata.version("judgetests"),
    )


def measures_quality(check_name: str) -> bool:
    """Whether passing this check can show that a judge works."""
    return check_name.partition(".")[0] not in (INVALID_RATE, GUARD)


def _evaluations(checks: Iterable[CheckRecord], records: Sequence[EvaluationRecord]) -> list[EvaluationRecord]:
    """Joins the records that were sent for each evaluation. The fullest is kept, with the work and rows of all."""
    evaluations, by_id = [], grouped(reversed(records), lambda record: record.evaluation_id)
    for evaluation_id in dict.fromkeys(check.evaluation_id for check in checks):
        if versions := sorted(by_id[evaluation_id], key=lambda evaluation: -len(evaluation.readings)):
            totals = dict(sum(versions, Work())) | {"rows": [row for version in versions for row in version.rows]}
            evaluations.append(versions[0].model_copy(update=totals))
    return evaluations


def _rows(evaluations: Iterable[EvaluationRecord], checks: Iterable[CheckRecord]) -> list[Row]:
    """Lists every measurement once, with the worst status of the checks that read it."""
    rows = {row.key: row.model_copy(update={"status": None}) for evaluation in evaluations for row in evaluation.rows}
    for check in checks:
        for row in filter(None, [check.row, *check.also_missed]):
            status = min(rows.get(row.key, row).status, check.status, key=WORST_FIRST.index)
            measured = row if row.n or row.reason else rows.get(row.key, row)
            rows[row.key] = measured.model_copy(update={"status": status})
    return list(rows.values())
