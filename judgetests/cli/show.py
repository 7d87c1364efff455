"""Print the prompt that an item will get, under any perturbation. No judge is asked."""

import argparse
from pathlib import Path

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.wording import nearest, printable, short_path, some
from judgetests.cli.arguments import OpenSuite, add_folder_flags, open_suite
from judgetests.collect.single_judge import JudgeCollector
from judgetests.suite.criterion import leading
from judgetests.tasks.reading_names import ANCHOR, RERUN, SWAP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument("item", nargs="?", metavar="ID", help="(default: the first item)")
    parser.add_argument("--perturbation", default=ANCHOR, help="(default: none)")
    parser.add_argument("--sample", type=int, default=0, help="counted from 0")
    parser.add_argument("--judge", help="which of the suite's judges, if it has several")
    parser.add_argument("--dataset", help="which of its datasets, if it has several")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_suite(arguments.suite, arguments) as suite:
        shown = _prompt_text(arguments, suite)
    print(printable(shown))
    return 0


def _prompt_text(arguments: argparse.Namespace, suite: OpenSuite) -> str:
    first = suite.runs[0].evaluation
    collector, perturbation = (
        suite.pick(arguments, leading(first.criteria, first.suite).name).collector,
        arguments.perturbation,
    )
    evaluation, items = collector.evaluation, {item.id: item for item in collector.items if not item.is_sealed}
    if not isinstance(collector, JudgeCollector) or evaluation.judge.is_replay:
        raise SuiteError(f"'{evaluation.judge_name}' gets no prompt, as its kind is {evaluation.judge.kind}")
    item_id = arguments.item or next(iter(items))
    if item_id not in items and any(item.id == item_id for item in collector.items):
        raise DataError(f"{short_path(evaluation.dataset.path)}: that item is sealed, so it is never shown")
    if item_id not in items:
        raise DataError(
            f"{short_path(evaluation.dataset.path)}: there is no item '{item_id}'. {nearest(item_id, items)}"
        )
    perturbation = evaluation.task.reordering if perturbation == SWAP else perturbation
    samples = collector.questions([items[item_id]], [perturbation])[perturbation]
    if not 0 <= arguments.sample < len(samples):
        raise SuiteError(f"the samples of {perturbation} are {some([*map(str, range(len(samples)))], 9)}")
    blocks = []
    for request in samples[arguments.sample][0].requests:
        facts = [f"item {item_id}", perturbation, request.side and f"candidate {request.side.upper()}"]
        facts += [f"temperature {request.temperature:g}, seed {request.seed}" if request.temperature else None]
        columns = "\n".join(f"{column}: {value}" for column, value in request.fields.items())
        text = str(request) if request.prompt else f"The judge has no prompt, and is handed these columns.\n{columns}"
        blocks.append(f"--- {', '.join(filter(None, facts))} ---\n{text}")
    if perturbation not in (ANCHOR, RERUN) and not collector.applies(perturbation):
        blocks.append(f"--- {perturbation} is not applicable: it changes nothing that this judge is shown ---")
    return "\n".join(blocks)
