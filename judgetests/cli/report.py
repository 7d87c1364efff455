"""Rebuild index.html and summary.md from a results.json. It needs no suite, data or judge."""

import argparse
from pathlib import Path

from judgetests.report import terminal
from judgetests.report.write import write_pages
from judgetests.results.read import read_results
from judgetests.results.unfinished import PAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="?", type=Path, default=Path("reports"), help="the file or its folder (default: reports)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="(default: beside the results)")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every check and note")


def run(arguments: argparse.Namespace) -> int:
    given: Path = arguments.results
    results = read_results(given)
    folder = arguments.out or (given if given.is_dir() else given.parent)
    write_pages(results, folder)
    if arguments.verbose:
        print(terminal.render_text(results, verbose=True))
    else:
        print(*(line.text for line in terminal.verdict_lines(results)), sep="\n")
    print(f"Report: {folder / PAGE}")
    return 0
