"""Join the reports of CI shards. The exit status is 0 only if every test ran and the whole may merge."""

import argparse
from pathlib import Path

from judgetests.report import terminal
from judgetests.report.write import write_report
from judgetests.results import unfinished
from judgetests.results.merge import merge
from judgetests.results.read import read_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="SHARD", help="a report folder, or its results.json")
    parser.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="(default: reports)")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every check and note")


def run(arguments: argparse.Namespace) -> int:
    folders = [(path if path.is_dir() else path.parent).resolve() for path in arguments.shards]
    if arguments.out.resolve() not in folders:
        unfinished.withdraw(arguments.out)
    results = merge({str(path): read_results(path) for path in arguments.shards})
    write_report(results, arguments.out)
    print(terminal.render_text(results, verbose=arguments.verbose))
    print(f"Report: {arguments.out / unfinished.PAGE}")
    return 0 if results.verdict == "passed" else 1
