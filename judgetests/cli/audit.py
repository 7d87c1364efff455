"""Break each judge in known ways, from stored verdicts, and show which checks catch each fault."""

import argparse
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from judgetests.base.wording import aligned, count, one_line, printable, some
from judgetests.cli.arguments import OpenSuite, add_folder_flags, open_suites
from judgetests.cli.stored import LastRuns, stored_observations
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.rows import as_stored
from judgetests.gate.audit import Audit
from judgetests.gate.baselines.baseline import Baseline
from judgetests.measure.measurer import Measurer
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.suite.checks import INVALID_RATE
from judgetests.suite.detect import is_suite

RANDOM_SHARES = (0.05, 0.1)


@dataclass(frozen=True)
class _Report:
    lines: list[str]
    problems: list[str]
    audited: bool = True
    needed_a_waiver: bool = False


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
    reports, last_runs, seeds = list[_Report](), LastRuns(), max(1, arguments.seeds)
    output = sys.stdout  # While a suite is open, what is printed goes to stderr.
    for _, neighbours in groupby(paths, lambda path: path.parent):
        with open_suites(list(neighbours), arguments) as suites:
            for report in (
                _audit(suite, evaluation_run, last_runs, seeds) for suite in suites for evaluation_run in suite.runs
            ):
                print(printable("\n".join(map(one_line, report.lines))), end="\n\n", file=output)
                reports.append(report)
    problems = [problem for report in reports for problem in report.problems]
    if not any(report.audited for report in reports):
        problems.append("There is no judge to audit.")
    or_waived = " or waived" if any(report.needed_a_waiver for report in reports) else ""
    print(printable("\n".join(map(one_line, problems))) or f"Every systematic fault is caught{or_waived}.")
    return 1 if problems else 0


def _audit(suite: OpenSuite, evaluation_run: EvaluationRun, last_runs: LastRuns, seeds: int) -> _Report:
    evaluation = evaluation_run.evaluation
    title = evaluation.title
    quality = [check for check in evaluation.thresholds if check.metric != INVALID_RATE]
    if quality and all(check.xfail for check in quality):
        return _Report([f"{title}: not audited, since it is declared to fail every threshold"], [], audited=False)
    seen, source = stored_observations(suite, evaluation_run, last_runs)
    baseline = evaluation_run.guard.baseline if evaluation.regression else None
    calibrates = evaluation.regression and evaluation.calibration and not baseline
    calibration = Measurer(evaluation, Evidence.from_observations(seen)).fresh_calibration if calibrates else None
    stored = as_stored(seen)
    is_unchanged = baseline is not None and baseline.judge == evaluation_run.collector.identity()
    audit = Audit(evaluation, seen, baseline or Baseline(stored, stored, {}, {}, {}, calibration), is_unchanged)
    problems = [f"{title}: {name} fails before any fault, so it was left out." for name in audit.already_red]
    rows, waivers, needed_a_waiver = [], evaluation.suite.audit.waive, False
    for fault in evaluation.task.faults:
        finding = audit.systematic(fault)
        if catch := finding.weakest:
            name = _fault_label(fault, catch.variant)
            if catch.checks:
                rows.append((name, ", ".join(catch.checks)))
            elif fault in waivers:
                rows.append((name, f"not caught, but waived: {waivers[fault]}"))
                needed_a_waiver = True
            else:
                rows.append((name, "NOT CAUGHT"))
                waiver = f'audit: {{waive: {{"{fault}": "the reason"}}}}'
                problems.append(f"{title}: no check catches '{name}'. Add a check, or waive it in the suite: {waiver}")
        if finding.harmless:
            rows.append(
                (_fault_label(fault, some(finding.harmless, 2)), "not applicable: no worse than the real verdicts")
            )
        elif not catch:
            rows.append((fault, "not applicable"))
    for share in RANDOM_SHARES:
        rate = audit.detection_rate(share, seeds)
        rows.append((f"{share:.0%} random errors", f"detected in {rate:.0%} of {count(seeds, 'seed')}"))
    stand_in = "; they also stand in for the missing baseline" if evaluation.regression and not baseline else ""
    table = aligned([("Fault", "Caught by"), *rows])
    lines = [f"{title}, with verdicts from {source}{stand_in}", *(f"  {line}" for line in table)]
    return _Report(lines, problems, needed_a_waiver=needed_a_waiver)


def _fault_label(fault: str, variants: str) -> str:
    return f"{fault} ({variants})" if variants else fault
