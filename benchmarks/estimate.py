"""How often `judgetests estimate` covers the truth, and how wide its intervals are."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import REFERENCE_DATA, evaluations_of, observed, print_table
from benchmarks.replayed import replayed
from judgetests.base.errors import DataError
from judgetests.measure import new_outputs
from judgetests.measure.new_outputs import Estimated
from judgetests.tasks.observations import Observations

Draw = Callable[[np.random.Generator], tuple[Observations, Observations | None]]
"""New outputs, and the suite's dataset where they have no gold."""

(BINARY,) = evaluations_of(task="score", scale=[0, 1], thresholds={"kappa": {"min": 0}})


def nq301() -> Observations:
    folder = REFERENCE_DATA.absolute() / "nq301"
    judge = {"kind": "replay", "path": str(folder / "verdicts/gpt4.jsonl"), "labels": {"no": 0, "yes": 1}}
    dataset = {"path": str(folder / "items.jsonl"), "cluster": "question_id"}
    return replayed(task="score", scale=[0, 1], datasets={"d": dataset}, judges={"j": judge})[0].seen


def synthetic(
    random: np.random.Generator, items: int, rate: float, accuracy: float, cluster_size: int = 1
) -> Observations:
    """Within a cluster, half of the items share one gold, and half share whether the judge is right."""
    clusters = np.arange(items) // cluster_size

    def events(chance: float) -> np.ndarray:
        return np.where(random.random(items) < 0.5, random.random(items)[clusters], random.random(items)) < chance

    gold = events(rate).astype(float)
    return observed(BINARY.task, gold, np.where(events(accuracy), gold, 1 - gold), clusters)


def keeping_gold(seen: Observations, rows: np.ndarray) -> Observations:
    return replace(seen, gold=np.where(seen.mask_for(rows), seen.gold, np.nan))


def estimates(draw: Draw, draws: int) -> list[Estimated]:
    """Less those that were refused."""
    random, found = np.random.default_rng(0), []
    (quantity,) = new_outputs.wanted(BINARY, "pass_rate", has_gold=True)
    for _ in range(draws):
        try:
            found.append(new_outputs.estimate(quantity, BINARY, *draw(random)))
        except DataError:
            continue
    return found


def coverage_and_width(found: list[Estimated], truth: float) -> tuple[float, float]:
    low, high = np.array([one.corrected.interval for one in found]).T
    return float(((low <= truth) & (truth <= high)).mean()), float((high - low).mean())


def narrowing(found: list[Estimated]) -> float:
    """Beside the interval of the labels alone."""
    alone = [np.ptp(one.labels_alone.interval) for one in found if one.labels_alone]
    return float(1 - np.mean([np.ptp(one.corrected.interval) for one in found]) / np.mean(alone))


def labelling(seen: Observations, labels: int) -> Draw:
    return lambda random: (keeping_gold(seen, random.choice(len(seen), labels, replace=False)), None)


def some_labels(labels: int, rate: float, accuracy: float, cluster_size: int = 1) -> Draw:
    return lambda random: (keeping_gold(synthetic(random, 1000, rate, accuracy, cluster_size), np.arange(labels)), None)


def no_labels(known: int, rate: float, accuracy: float, cluster_size: int = 1) -> Draw:
    """The suite's dataset has a pass rate of 85%."""
    return lambda random: (
        keeping_gold(synthetic(random, 1000, rate, accuracy, cluster_size), np.arange(0)),
        synthetic(random, known, 0.85, accuracy, cluster_size),
    )


def shifted(seen: Observations, known: int, new: int) -> Draw:
    """Two systems, with pass rates of 85% and 49%, whose answers are drawn from those of `seen`."""
    passes, failures = np.flatnonzero(seen.gold == 1), np.flatnonzero(seen.gold == 0)

    def system(random: np.random.Generator, items: int, rate: float) -> Observations:
        rows = np.where(random.random(items) < rate, random.choice(passes, items), random.choice(failures, items))
        return observed(seen.task, seen.gold[rows], seen.anchor[rows])

    return lambda random: (keeping_gold(system(random, new, 0.49), np.arange(0)), system(random, known, 0.85))


def rows(cases: dict[str, tuple[Draw, float]], draws: int) -> Iterator[tuple[str, ...]]:
    for name, (draw, truth) in cases.items():
        found = estimates(draw, draws)
        coverage, width = coverage_and_width(found, truth)
        last = f"{narrowing(found):.0%}" if found[0].labels_alone else f"{1 - len(found) / draws:.1%}"
        yield name, f"{coverage:.1%}", f"{width:.3f}", last


def main() -> None:
    seen = nq301()
    truth, independent = float(seen.gold.mean()), replace(seen, clusters=seen.ids)
    with_labels = {
        "NQ301, 150 labels": (labelling(independent, 150), truth),
        "NQ301, 150 labels, clustered by question": (labelling(seen, 150), truth),
        "Synthetic, 10 labels, rate 70%, judge 85% right": (some_labels(10, 0.7, 0.85), 0.7),
        "Synthetic, 50 labels, rate 70%, judge 85% right": (some_labels(50, 0.7, 0.85), 0.7),
        "Synthetic, 100 labels, rate 98%, judge 90% right": (some_labels(100, 0.98, 0.9), 0.98),
        "Synthetic, 100 labels, rate 85%, judge 98% right": (some_labels(100, 0.85, 0.98), 0.85),
        "Synthetic, 15 labelled clusters of 10": (some_labels(150, 0.7, 0.85, 10), 0.7),
    }
    print_table(("Some gold", "Covers", "Width", "Narrower than the labels alone"), *rows(with_labels, 2000))
    without = {
        "NQ301, 400 known items, 85% to 49%": (shifted(seen, 400, 1000), 0.49),
        "Synthetic, 200 known items, judge 85% right, 85% to 49%": (no_labels(200, 0.49, 0.85), 0.49),
        "The same, to 99%": (no_labels(200, 0.99, 0.85), 0.99),
        "Synthetic, 40 known clusters of 10, 85% to 49%": (no_labels(400, 0.49, 0.85, 10), 0.49),
    }
    print_table(("No gold", "Covers", "Width", "Refused"), *rows(without, 1000))


if __name__ == "__main__":
    main()
