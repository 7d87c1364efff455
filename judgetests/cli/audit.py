"""Break each judge in known ways, from stored verdicts, and show which checks catch each fault."""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from judgetests.audit.audit import Audit
from judgetests.base.wording import aligned, count, one_line, printable
from judgetests.baselines.baseline import Baseline
from judgetests.checks.cell_gate import CellGate
from judgetests.cli.arguments import add_folder_flags
from judgetests.cli.stored import stored_observations
from judgetests.evidence.rows import as_stored
from judgetests.measure.measurer import Given, Measurer
from judgetests.plugin.standalone import OpenSuite, with_suite
from judgetests.suite.checks import INVALID_RATE
from judgetests.suite.detect import is_suite

RANDOM_SHARES = (0.05, 0.1)


@dataclass(frozen=True)
class _CellReport:
    lines: list[str]
    problems: list[str]
    audited: bool = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="+", type=Path, metavar="SUITE", help="a suite file, or a folder of them")
    parser.add_argument("--seeds", type=int, default=100, help="trials of each random fault (default: 100)")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = [
        found
        for path in arguments.suites
        for found in (sorted(filter(is_suite, path.rglob("*"))) if path.is_dir() else [path])
    ]
    reports: list[_CellReport] = []
    for path in paths:
        for report in with_suite(path, arguments.flags, partial(_audit_suite, seeds=max(1, arguments.seeds))):
            print(printable("\n".join(map(one_line, report.lines))), end="\n\n")
            reports.append(report)
    problems = [problem for report in reports for problem in report.problems]
    if not any(report.audited for report in reports):
        problems.append("There is no judge to audit.")
    print(printable("\n".join(map(one_line, problems))) or "Every systematic fault is caught.")
    return 1 if problems else 0


def _audit_suite(suite: OpenSuite, seeds: int) -> list[_CellReport]:
    return [_audit_cell(suite, gate, seeds) for gate in suite.gates]


def _audit_cell(suite: OpenSuite, gate: CellGate, seeds: int) -> _CellReport:
    evaluation = gate.evaluation
    title = evaluation.title
    quality = [check for check in evaluation.thresholds if check.metric != INVALID_RATE]
    if quality and all(check.xfail for check in quality):
        return _CellReport([f"{title}: not audited, since it is declared to fail every threshold"], [], audited=False)
    seen, source = stored_observations(suite, gate)
    metrics = gate.measurer.metrics
    if baseline := gate.baseline:
        audit = Audit(evaluation, metrics, seen, baseline)
    else:
        calibration = (
            Measurer(evaluation, metrics, Given(seen)).fresh_calibration
            if evaluation.regression and evaluation.calibration
            else None
        )
        stored = as_stored(seen)
        audit = Audit(evaluation, metrics, seen, Baseline(stored, stored, {}, {}, {}, calibration))
    problems = [f"{title}: {name} fails before any fault, so it was left out." for name in audit.already_red]
    rows = []
    for fault in evaluation.task.faults:
        catch = audit.systematic(fault)
        name = f"{fault} ({catch.variant})" if catch and catch.variant else fault
        rows.append((name, "not applicable" if catch is None else ", ".join(catch.checks) or "NOT CAUGHT"))
        if catch and not catch.checks:
            problems.append(f"{title}: no check catches '{name}'.")
    for share in RANDOM_SHARES:
        rate = audit.detection_rate(share, seeds)
        rows.append((f"{share:.0%} random errors", f"detected in {rate:.0%} of {count(seeds, 'seed')}"))
    stand_in = "; they also stand in for the missing baseline" if evaluation.regression and not baseline else ""
    table = aligned([("Fault", "Caught by"), *rows])
    return _CellReport([f"{title}, with verdicts from {source}{stand_in}", *(f"  {line}" for line in table)], problems)
