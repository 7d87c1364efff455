"""Put judges or runs side by side. Rank the judges of a run, with their cost, and name the cheapest that will do."""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import aligned, one_line, printable
from judgetests.cli.arguments import add_folder_flags, positive, select_by_name
from judgetests.cli.compare import differences
from judgetests.cli.compare.runs import read_run
from judgetests.report.choosing import cheapest, ranking
from judgetests.report.choosing.entries import Entry

_TWO_JUDGES = "two judges on one dataset. To show them different frames, give each judge its own 'frames'"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a report folder, results.json or suite. One compares its judges; several compare each judge across them",
    )
    parser.add_argument("--metric", action="append", help="a metric to show (default: those that are gated)")
    parser.add_argument("--reference", metavar="JUDGE", help="the judge that the others are compared with")
    parser.add_argument("--seeds", action="store_true", help="each run is one seed: compare the judges across them")
    parser.add_argument(
        "--cheapest-within",
        type=positive(float),
        metavar="MARGIN",
        help="name the cheapest judge that is shown to be within this much of the best, in each metric's own units",
    )
    parser.add_argument("--dataset", help="compare on this dataset alone")
    parser.add_argument("--criterion", help="compare for this criterion alone")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    is_one_run, margin = len(arguments.runs) == 1 and not arguments.seeds, arguments.cheapest_within
    if margin and not (is_one_run and math.isfinite(margin)):
        raise DataError("--cheapest-within takes a finite margin and one run. Join shards with `judgetests merge`.")
    runs = [read_run(path, arguments) for path in arguments.runs]
    entries = _selected([entry for compared_run in runs for entry in compared_run.entries], arguments)
    by_run = not (is_one_run or arguments.seeds)
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: not by_run and entry.judge != arguments.reference):
        subject = f"{entry.judge} on {entry.subject}" if by_run else entry.subject
        title = f"{entry.suite}: {subject}"
        groups[entry.file if is_one_run else "", title].append(entry)

    blocks = []
    for (_, title), group in groups.items():
        if len({entry.run if by_run else entry.judge for entry in group}) > 1:
            if arguments.seeds:
                blocks.append(_table(title, differences.across_seeds(group, arguments.metric)))
            else:
                blocks.append(_table(title, differences.rows(group, arguments.metric, by_run)))
            names = ranking.deciding_metrics(group, arguments.metric) if is_one_run else []
            if names:
                blocks.append(_table(f"{title}, ranked by {names[0]}", ranking.rows(group, names)))
    if not blocks:
        takes = "the same judge and dataset in two runs" if by_run else _TWO_JUDGES
        raise DataError(f"nothing to compare: that takes {takes}")
    if is_one_run:
        blocks.append([*runs[0].remarks, *ranking.remarks(entries)])
    choices = list(cheapest.choices(list(groups.values()), arguments.metric, margin)) if margin else []
    blocks += [[*_table(choice.title, choice.rows), *choice.sentences] for choice in choices]
    for lines in filter(None, blocks):
        print(printable("\n".join(map(one_line, lines))), end="\n\n")
    return 0 if all(choice.judge for choice in choices) else 1


def _selected(entries: Sequence[Entry], arguments: argparse.Namespace) -> Sequence[Entry]:
    for key in ("dataset", "criterion"):
        entries = select_by_name(key, getattr(arguments, key), entries, attrgetter(key))
    select_by_name("judge", arguments.reference, entries, attrgetter("judge"))  # This refuses an unknown reference.
    return entries


def _table(title: str, rows: Iterable[Sequence[str]]) -> list[str]:
    return [title, *(f"  {line}" for line in aligned(list(rows)))]
