"""Rebuild index.html and summary.md from a results.json. It needs no suite, data or judge."""

import argparse
from pathlib import Path

from judgetests.report import table
from judgetests.report.write import write_pages
from judgetests.results.read import read_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="?", type=Path, default=Path("reports"), help="the file or its folder (default: reports)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="(default: beside the results)")


def run(arguments: argparse.Namespace) -> int:
    results, given = read_results(arguments.results), arguments.results
    write_pages(results, folder := arguments.out or (given if given.is_dir() else given.parent))
    print(f"{table.verdict(results)}\n{table.occasion(results)}\nReport: {folder / 'index.html'}")
    return 0
