"""How the local judge's time and memory grow with the items, and how batching moves bfloat16 verdicts."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import evaluations_of, observed, print_table
from benchmarks.workloads import Workload, road_qa
from judgetests.evidence.evidence import Evidence
from judgetests.evidence.replies import Reply
from judgetests.gate.regression.comparison import Comparison
from judgetests.gate.regression.explaining import regression_outcome
from judgetests.gate.regression.rule import HALF_PRECISION_NOISE
from judgetests.judges.resources import Resources
from judgetests.judges.verdicts import read_verdict
from judgetests.measure.changes import Overlap
from judgetests.measure.measurer import Measurer
from judgetests.tasks.observations import Observations

SMOLLM = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
METRICS = ["kappa", "pearson", "mae", "fail_f1"]


def cost(items: int) -> tuple[float, float]:
    """Seconds an item of the text cascade, and this process's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        workload = Workload.cascade(Path(folder), items, 0, SMOLLM, Resources())
        workload.answer(workload.requests[:1])
        started = time.perf_counter()
        workload.answer()
    return (time.perf_counter() - started) / items, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def bfloat16_rows(folder: Path) -> Iterator[tuple[str, ...]]:
    rows = sorted(road_qa()[::2], key=lambda row: row["id"])
    prompt = "Reference: {{ reference }}\nAnswer: {{ candidate }}\nDo they agree? Reply Yes or No."
    judge = SMOLLM | {"dtype": "bfloat16", "prompt": prompt, "labels": {"No": 1, "Yes": 5}}
    workload = Workload.of(folder, rows, judge, Resources())
    (evaluation,) = evaluations_of(task="score", regression={"metrics": METRICS})
    assert evaluation.regression

    def seen(replies: Sequence[Reply]) -> Observations:
        scores = [read_verdict(workload.judge, *pair).value for pair in zip(workload.requests, replies, strict=True)]
        return observed(evaluation.task, np.array([row["gold"] for row in rows], float), np.array(scores))

    first = workload.answer()
    pending = dict(zip(range(1, len(rows), 2), workload.answer(workload.requests[1::2]), strict=True))
    cases = {
        "Resumed with half of the items left": [pending.get(index, reply) for index, reply in enumerate(first)],
        "`batch_tokens: 200`": workload.answer(batch_tokens=200),
    }
    for name, replies in cases.items():
        old, new = seen(first), seen(replies)
        measurer = Measurer(evaluation, Evidence.from_observations(new))
        outcome = regression_outcome(Comparison(evaluation.regression, measurer, Overlap.between(old, new)))
        gated = Comparison(
            evaluation.regression, measurer, Overlap.between(old, new).ignoring_moves_within(HALF_PRECISION_NOISE)
        )
        moves = [f"{change.new - change.old:+.4f}" for change in outcome.changes[: len(METRICS)]]
        largest = np.abs(new.anchor - old.anchor).max() / evaluation.scale.span
        yield (
            name,
            f"{largest:.3f}",
            *moves,
            f"{min(c.p for c in outcome.changes):.2g}",
            "red" if gated.worse else "green",
        )


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        costs = {items: fresh.apply(cost, [items]) for items in (5, 50)}
    print_table(
        ("Items", "Seconds an item", "Peak MB"), *((str(n), f"{s:.2f}", f"{mb:.0f}") for n, (s, mb) in costs.items())
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ("bfloat16", "Largest move of a probability", *METRICS, "Smallest p", "Gate"), *bfloat16_rows(Path(folder))
        )


if __name__ == "__main__":
    main()
