"""Write a page on which a person labels a random sample of a file's unlabelled items, without seeing any verdict."""

import argparse
import itertools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.grouping import grouped
from judgetests.base.hashing import digest
from judgetests.base.storing import write_whole
from judgetests.base.wording import count, nearest, printable, short_path, some
from judgetests.cli.arguments import add_folder_flags, open_suite, positive, select_by_name
from judgetests.collect.items import golds_for, layout_of
from judgetests.data.cells import column_key, is_blank
from judgetests.data.datasets import load_for_criteria, new_outputs_file
from judgetests.data.items import Item
from judgetests.data.layout import ROLES
from judgetests.data.pictures import images_in
from judgetests.prompts.sent_columns import named_columns
from judgetests.prompts.variables import other_than
from judgetests.report.labelling import SIGNATURE, LabelPage
from judgetests.results.column_texts import sides_of
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.evaluation import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument("file", type=Path, metavar="FILE", help="the suite's dataset, or a file with its columns")
    parser.add_argument("--count", type=positive(int), default=50, help="how many items to draw (default: 50)")
    parser.add_argument("--out", type=Path, default=Path("label.html"), help="the page to write (default: label.html)")
    parser.add_argument("--seed", type=int, help="of the sample (default: the suite's)")
    parser.add_argument("--dataset", help="which dataset FILE is laid out like, if the suite has several")
    parser.add_argument("--columns", metavar="A,B", help="the columns to show (default: those that the judge sees)")
    parser.add_argument("--sealed", action="store_true", help="draw sealed items too, for someone who tunes no judge")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    _require_free(out)
    with open_suite(arguments.suite, arguments) as suite:
        evaluations = _evaluations_for(arguments, [evaluation_run.evaluation for evaluation_run in suite.runs])
        page, remarks = _page(arguments, evaluations, suite.store_folder / "frames")
        write_whole(out, page.render(suite.store_folder / "thumbnails").encode(errors="replace"))
    print(printable("\n".join([*remarks, f"Open it in a browser. {page.advice}", "", page.addition])))
    return 0


def _require_free(out: Path) -> None:
    if out.suffix not in (".html", ".htm") or not out.parent.is_dir() or out.is_dir():
        raise DataError(f"{out}: --out must be an .html file in a folder that exists")
    if out.exists():
        with out.open("rb") as file:
            if SIGNATURE.encode() not in file.read(200):
                raise DataError(f"{out}: this file is no earlier page for labelling. Give --out another name")


def _is_its_file(dataset: DatasetSpec, path: Path) -> bool:
    return dataset.records is None and path.resolve() in map(Path.resolve, [dataset.path, *dataset.shard_files()])


def _evaluations_for(arguments: argparse.Namespace, evaluations: Sequence[Evaluation]) -> Sequence[Evaluation]:
    """Those of the dataset whose file FILE is, or that it is laid out like."""
    named = select_by_name("dataset", arguments.dataset, evaluations, lambda evaluation: evaluation.dataset_name)
    reading_it = [evaluation for evaluation in named if _is_its_file(evaluation.dataset, arguments.file)]
    by_dataset = grouped(reading_it or named, lambda evaluation: evaluation.dataset_name)
    if len(by_dataset) > 1:
        raise SuiteError(f"{short_path(arguments.suite)}: choose a dataset with --dataset: {some(list(by_dataset))}")
    return reading_it or named


def _page(arguments: argparse.Namespace, evaluations: Sequence[Evaluation], cache: Path) -> tuple[LabelPage, list[str]]:
    """The page, and what the user should know of it."""
    evaluation, dataset = evaluations[0], evaluations[0].dataset
    is_the_dataset = _is_its_file(dataset, arguments.file)
    file = dataset if is_the_dataset else new_outputs_file(dataset, arguments.file)
    by_criterion = load_for_criteria(file, golds_for(evaluation), labelling="optional", cache=cache).by_criterion
    items = by_criterion[0]
    lacking = {
        item.id: [position for position, graded in enumerate(by_criterion) if math.isnan(graded[row].gold)]
        for row, item in enumerate(items)
    }
    unlabelled = [item for item in items if lacking[item.id]]
    if not unlabelled:
        raise DataError(f"{short_path(file.path)}: each of its {count(len(items), 'item')} has a label already")
    shown = unlabelled if arguments.sealed else _without_sealed(unlabelled, evaluation, is_the_dataset, cache)
    on_sealed = f"Not drawn: {count(len(unlabelled) - len(shown), 'sealed item')}. --sealed draws those too."
    if not shown:
        raise DataError(f"{short_path(file.path)}: all its open items have a label. {on_sealed}")
    sample = _sample(shown, arguments.count, evaluation.suite.seed if arguments.seed is None else arguments.seed)
    columns = _columns_to_show(arguments, evaluations, items)
    saved_as, advice, addition = _how_to_join(evaluation, None if is_the_dataset else file.path)
    page = LabelPage(
        short_path(file.path),
        evaluation.suite.description,
        evaluation.criteria,
        [(item, lacking[item.id]) for item in sample],
        columns,
        sides_of(columns, layout_of(evaluation)) if any(each.task.candidates for each in evaluation.criteria) else {},
        saved_as,
        advice,
        addition,
    )
    hidden = [name for name in items[0].columns if name not in (*columns, "id", *items[0].incidental)]
    clusters = f" in {count(len({item.cluster for item in sample}), 'whole cluster')}," if file.cluster else ""
    return page, [
        f"{arguments.out}: {count(len(sample), 'item')}{clusters} drawn at random from {len(shown):,} with no label.",
        *([on_sealed] if len(shown) < len(unlabelled) else []),
        f"It shows {some(columns, 20)}" + (f", and not {some(hidden, 20)}. --columns changes that." if hidden else "."),
    ]


def _without_sealed(items: Sequence[Item], evaluation: Evaluation, is_the_dataset: bool, cache: Path) -> list[Item]:
    if is_the_dataset or evaluation.dataset.sealed is None:
        return [item for item in items if not item.is_sealed]
    known = load_for_criteria(evaluation.dataset, golds_for(evaluation), labelling="unread", cache=cache)
    return other_than([item for item in known.by_criterion[0] if item.is_sealed], items)


def _sample(items: Sequence[Item], least: int, seed: int) -> list[Item]:
    """Takes clusters until there are enough items. To pass over one that does not fit would favour small ones."""
    clusters, sample = grouped(items, lambda item: item.cluster), list[Item]()
    for name in sorted(clusters, key=lambda name: digest("label", seed, name)):
        if len(sample) >= least:
            break
        sample += clusters[name]
    return sample


def _columns_to_show(
    arguments: argparse.Namespace, evaluations: Sequence[Evaluation], items: Sequence[Item]
) -> list[str]:
    """Gold, raters and notes are no columns of an item. Of the rest, any may hold a verdict unless it has a role."""
    available = [name for name in items[0].columns if name not in ("id", *items[0].incidental)]
    layout, dataset = layout_of(evaluations[0]), evaluations[0].dataset
    if arguments.columns:
        asked = [layout.targets(name)[0] for name in arguments.columns.split(",")]
        if refused := [name for name in asked if name not in available]:
            problem = f"the column '{refused[0]}' cannot be shown"
            raise DataError(f"{short_path(arguments.file)}: {problem}. {nearest(refused[0], available)}")
        return asked
    parts = [part for evaluation in evaluations for part in evaluation.parts]
    pictured = {name for item in items for name, cell in item.fields.items() if any(images_in(cell))}
    with_every_column = replace(items[0], fields={name: cell for item in items for name, cell in item.fields.items()})
    named = {*ROLES, *pictured}.union(*(named_columns(evaluation, with_every_column) for evaluation in evaluations))
    has_only_replays = all(part.judge.is_replay or part.members for part in parts)
    gets_all = any(
        part.judge.gets_every_column and not part.judge.is_replay and not part.judge.templates().get("prompt")
        for part in parts
    )
    if gets_all or (has_only_replays and named.isdisjoint(available)):
        others = set(available) - {*map(column_key, filter(None, [*dataset.slices, dataset.system]))}
    else:
        others = {*sides_of(available, layout)} if evaluations[0].task.candidates else set()
    others -= {name for name in others if _holds_labels((item.fields.get(name) for item in items), evaluations[0])}
    if columns := [name for name in available if name in named or name in others]:
        return columns
    raise DataError(f"{short_path(arguments.file)}: name the columns to show with --columns. It has {some(available)}")


def _holds_labels(cells: Iterable[object], evaluation: Evaluation) -> bool:
    """Whether most of a column reads as labels. It may then be the verdicts of a judge that the suite does not name."""
    tasks = [task for criterion in evaluation.criteria for task in (criterion.task, criterion.judge_task)]
    filled = [cell for cell in cells if not is_blank(cell)]
    return 2 * sum(any(task.read_gold(cell) is not None for task in tasks) for cell in filled) > len(filled)


def _unused_name(folder: Path, dataset: DatasetSpec) -> str:
    """A second round's labels must not replace the first's, in whichever folder those are."""
    joined = {entry.path.name for entry in dataset.join}
    names = itertools.chain(["labels.csv"], (f"labels-{number}.csv" for number in itertools.count(2)))
    return next(name for name in names if name not in joined and not (folder / name).exists())


def _how_to_join(evaluation: Evaluation, other_file: Path | None) -> tuple[str, str, str]:
    """The name to save the labels under, a sentence on what to do with them, and the lines for the suite."""
    folder, dataset, name = evaluation.suite_path.parent, evaluation.dataset, evaluation.dataset_name
    awaited = [entry.path for entry in dataset.join if entry.is_missing and entry.path.suffix == ".csv"]
    labels = awaited[0] if awaited and not other_file else folder / _unused_name(folder, dataset)
    entry = {"path": _relative(labels, folder), "by": "id"}
    keys: dict[str, object] = {"join": [entry], "unlabelled": "skip"}
    if other_file:
        keys = {"path": _relative(other_file, folder)} | keys
        action = f"copy its dataset '{name}' under a new name, and give the copy these keys"
    elif labels in awaited:
        action = f"see that its dataset '{name}' has these keys"
    elif dataset.join:
        action = f"add this entry to the end of 'join' in its dataset '{name}'"
        action += "" if dataset.unlabelled == "skip" else ", and give that dataset unlabelled: skip"
        keys = {}
    else:
        action = f"add this to its dataset '{name}'"
    lines = [f"{key}: {_as_yaml(value)}" for key, value in keys.items()] or [_as_yaml(entry)]
    advice = f"Save the labels as {short_path(labels)}. Then, in {short_path(evaluation.suite_path)}, {action}:"
    return labels.name, advice, "\n".join(lines)


def _as_yaml(value: object) -> str:
    in_a_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf)
    return in_a_list.strip()[1:-1]


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()
