"""How often `compare --cheapest-within` shows a judge to be near the best, on seeded synthetic judges."""

import argparse
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.gate_errors import FIVE, REGISTRY, share
from benchmarks.harness import observed, print_table
from judgetests.evidence.expense import Expense
from judgetests.report.choosing.cheapest import choices
from judgetests.report.choosing.entries import Entry

MARGIN, BEST = 0.03, 0.9


def judges(
    random: np.random.Generator, accuracies: Sequence[float], items: int, cluster_size: int, alike: float
) -> list[Entry]:
    """From the dearest to the cheapest. A share `alike` of a judge's clusters are as hard for it as for the others.

    The items of a cluster are all right or all wrong.
    """
    clusters = np.arange(items) // cluster_size
    gold, hardness = random.integers(1, 6, items).astype(float), random.random(clusters[-1] + 1)
    entries = []
    for place, accuracy in enumerate(accuracies):
        own = np.where(random.random(len(hardness)) < alike, hardness, random.random(len(hardness)))
        seen = observed(FIVE, gold, np.where(own[clusters] < accuracy, gold, gold % 5 + 1), clusters)
        expense = Expense(cost=len(accuracies) - place)
        entries.append(
            Entry("", "s", "d", None, str(place), seen, REGISTRY.metrics("score"), ["accuracy"], expense, [])
        )
    return entries


def outcomes(draw: Callable[[], list[Entry]], runs: int) -> tuple[list[bool], list[bool]]:
    """For each run, whether any judge but the dearest was shown to be within the margin, and whether one was named."""
    made = [next(choices([draw()], None, MARGIN)) for _ in range(runs)]
    shown = [any(row[-1] == "shown" and row[0] != "0" for row in choice.rows) for choice in made]
    return shown, [choice.judge not in (None, "0") for choice in made]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, rows = parser.parse_args().runs, []
    cases = [(2, 100, 1, 1.0), (2, 400, 1, 0.9), (4, 400, 1, 0.9), (8, 400, 1, 0.9), (4, 400, 1, 0), (4, 1000, 5, 0.9)]
    for count, items, size, alike in cases:
        random, figures = np.random.default_rng(0), list[list[bool]]()
        for others in ([BEST - MARGIN] * (count - 1), [*[BEST - 0.1] * (count - 2), BEST]):
            figures += outcomes(lambda: judges(random, [BEST, *others], items, size, alike), runs)  # noqa: B023
        rows.append((str(count), f"{items:,}", f"{items // size:,}", f"{alike:.0%}", *map(share, figures[:3])))
    header = (
        "Judges",
        "Items",
        "Clusters",
        "Shared hardness",
        "0.03 worse: shown",
        "0.03 worse: named",
        "As good: shown",
    )
    print_table(header, *rows)


if __name__ == "__main__":
    main()
