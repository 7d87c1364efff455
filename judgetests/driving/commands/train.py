"""Train a suite's residual head or LoRA adapter, on the very prompts that the suite will give it."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast, get_args

import numpy as np

from judgetests import Request
from judgetests.driving.judges import HEAD_FILE, Pooling, ResidualHead
from judgetests.driving.plan_requests import read_subscores, require_hidden_notes
from judgetests.stats.paired import across_seeds
from judgetests.toolkit import (
    ANCHOR,
    FLIP,
    DataError,
    Item,
    JudgeCollector,
    OpenSuite,
    Progress,
    Resources,
    SuiteError,
    TrainingRecord,
    TransformersJudge,
    add_folder_flags,
    aligned,
    column_key,
    count,
    digest,
    load_dataset,
    number,
    open_suite,
    positive,
    short_path,
    signed,
    some,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE")
    parser.add_argument("--judge", required=True, help="a residual_head, or a local judge with an 'adapter' folder")
    parser.add_argument(
        "--on", type=Path, required=True, metavar="ITEMS", help="training items, laid out as the dataset is"
    )
    parser.add_argument("--dataset", help="which of the suite's datasets, if it has several")
    parser.add_argument("--seed", type=int, default=0, help="of the weights that are saved (default: 0)")
    head, lora = parser.add_argument_group("residual head"), parser.add_argument_group("LoRA")
    head.add_argument("--readout", choices=get_args(Pooling), default="context", help="to save (default: context)")
    head.add_argument("--seeds", type=positive(int), default=4, help="to compare the readouts over (default: 4)")
    lora.add_argument("--epochs", type=positive(int), default=2, help="(default: 2)")
    lora.add_argument("--rank", type=positive(int), default=8, help="(default: 8)")
    lora.add_argument("--learning-rate", type=positive(float), default=5e-4, help="(default: 5e-4)")
    add_folder_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_suite(arguments.suite, arguments) as suite:
        lines = _train(arguments, suite)
    print(*lines, sep="\n")
    return 0


@dataclass(frozen=True)
class _Job:
    arguments: argparse.Namespace
    collector: JudgeCollector
    items: Sequence[Item]
    store_folder: Path

    def examples(self, items: Sequence[Item]) -> list[tuple[Request, float]]:
        """A pair is shown in both orders, so that no side is favoured."""
        task = self.collector.evaluation.task
        names = [ANCHOR, FLIP] if task.reordering == FLIP else [ANCHOR]
        return [
            (request, task.unflipped(item.gold) if question.flipped else item.gold)
            for (questions,) in self.collector.questions(items, names).values()
            for item, question in zip(items, questions, strict=True)
            for request in question.requests
        ]


def _train(arguments: argparse.Namespace, suite: OpenSuite) -> list[str]:
    collector, started = suite.pick(arguments).collector, time.monotonic()
    evaluation, judge = collector.evaluation, collector.evaluation.judge
    train: Callable[[_Job, Path], list[str]]
    if isinstance(judge, ResidualHead):
        train, folder = _train_head, judge.head
    elif isinstance(judge, TransformersJudge) and judge.adapter and Path(judge.adapter).is_absolute():
        train, folder = _train_adapter, Path(judge.adapter)
        _refuse_to_replace_other_adapters(folder)
    else:
        raise SuiteError(
            f"'{evaluation.judge_name}' has nothing to train: that takes a 'head', or an 'adapter' that starts with ./"
        )
    if evaluation.scores_candidates:
        raise SuiteError(
            f"'{evaluation.judge_name}' scores single plans, so train it through a suite with 'task: score'"
        )
    items = load_dataset(evaluation.dataset.for_file(arguments.on), evaluation.task)
    record = TrainingRecord.from_items(items, [column_key(evaluation.dataset.cluster or "id"), "scene", "log"])
    try:
        if len({item.gold for item in items}) < 2:
            raise DataError("every item has the same gold")
        require_hidden_notes(items)
        if shared := record.seen_among(collector.items):
            raise DataError(f"it has the scenes of {count(len(shared), 'item')} of the suite's own: {some(shared, 3)}")
    except DataError as error:
        raise DataError(f"{short_path(arguments.on)} cannot train '{evaluation.judge_name}': {error}") from None
    lines = train(_Job(arguments, cast(JudgeCollector, collector), items, suite.store_folder), folder)
    record.write(folder)
    return [
        *lines,
        f"{short_path(folder)}: trained on {count(len(items), 'item')} in {time.monotonic() - started:.0f} s",
    ]


def _refuse_to_replace_other_adapters(folder: Path) -> None:
    """An adapter that this command wrote can be trained again, but any other may be the only copy."""
    if not (folder / "adapter_config.json").exists():
        return
    try:
        TrainingRecord.read(folder)
    except DataError:
        raise DataError(
            f"{short_path(folder)} holds an adapter that `judgetests train` did not write, and training would replace "
            "it. Give the judge another 'adapter' folder."
        ) from None


def _train_adapter(job: _Job, folder: Path) -> list[str]:
    examples = job.examples(job.items)
    from judgetests.driving.learning import lora

    backbone = cast(TransformersJudge, job.collector.evaluation.judge).model_copy(update={"adapter": None})
    settings = {name: getattr(job.arguments, name) for name in ("epochs", "rank", "learning_rate", "seed")}
    tuned, losses = lora.tune(backbone.load(Resources()), backbone, examples, Progress(sys.stderr), **settings)
    lora.save(tuned, folder)
    return [f"Loss in each epoch: {', '.join(number(loss, 3) for loss in losses)}"]


def _train_head(job: _Job, folder: Path) -> list[str]:
    judge = cast(ResidualHead, job.collector.evaluation.judge)
    arguments = job.arguments
    scale = job.collector.evaluation.scale
    backbone, load = judge.backbone(), partial(judge.load, Resources())
    from judgetests.driving.learning import features
    from judgetests.driving.learning.head import Examples, Head

    def prepared(items: Sequence[Item]) -> tuple[Examples, list[float]]:
        requests, gold = zip(*job.examples(items), strict=True)
        keys = (digest(backbone, judge.key_maker().asked(request)) for request in requests)
        files = [job.store_folder / "features" / f"{key}.safetensors" for key in keys]
        states = features.stored(files, requests, load, judge, Progress(sys.stderr))
        targets = [(label - scale.low) / scale.span for label in gold]
        return Examples.from_features(states, [*map(read_subscores, requests)]), targets

    training, (held_out, held_out_gold) = prepared(job.items), prepared(job.collector.items)
    heads = {
        readout: [Head.fit(*training, readout, arguments.seed + offset) for offset in range(arguments.seeds)]
        for readout in dict.fromkeys([arguments.readout, *get_args(Pooling), "none"])
    }
    errors = {
        readout: [float(np.abs(head.score(held_out).numpy() - held_out_gold).mean()) for head in heads_by_seed]
        for readout, heads_by_seed in heads.items()
    }
    heads[arguments.readout][0].save(folder / HEAD_FILE, judge.inputs())
    rules = number(float(np.abs(held_out.rules.numpy() - held_out_gold).mean()), 4)
    title = f"mae on the suite's {count(len(held_out_gold), 'item')}. The rules have {rules}. 'none' sees no features."
    return [title, *aligned(_comparison(errors, arguments.readout))]


def _comparison(errors: dict[str, list[float]], saved: str) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("Readout", "mae", "Gain", "Seeds in favour", "Paired t", "Sign test p")]
    for readout, errors_by_seed in errors.items():
        gain, mae = (
            across_seeds(list(np.subtract(errors[saved], errors_by_seed))),
            number(float(np.mean(errors_by_seed)), 4),
        )
        figures = (
            signed(gain.mean, 4),
            f"{gain.in_favour} of {len(errors_by_seed)}",
            number(gain.t),
            gain.sign_test_in_words,
        )
        rows.append((f"{readout} (saved)", mae, "", "", "", "") if readout == saved else (readout, mae, *figures))
    return rows
