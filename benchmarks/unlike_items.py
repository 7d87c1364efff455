"""How often `judgetests score` finds new items unlike its calibrator's, when they are and when they are not."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks.calibration import hanna
from benchmarks.harness import observed, print_table
from benchmarks.small_calibrations import synthetic
from judgetests.measure.estimates import Calibration
from judgetests.measure.unfamiliar import Unfamiliar
from judgetests.suite.check_specs import CalibrationSpec
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score

System = Callable[[np.random.Generator, int, float], Observations]
"""Judged outputs of a system that passes at a given rate."""

KNOWN_RATE = 0.85
NEW_RATES = (0.85, 0.7, 0.49)
SIZES = ((100, 20), (50, 100), (200, 200), (1000, 1000))


def binary(random: np.random.Generator, items: int, pass_rate: float, cluster_size: int = 1) -> Observations:
    """The judge passes 90% of the passes and 25% of the failures. 70% of a cluster's items share their gold."""
    clusters = np.arange(items) // cluster_size
    own, shared = random.random((2, items)) < pass_rate
    gold = np.where(random.random(items) < 0.7, shared[clusters], own)
    verdicts = random.random(items) < np.where(gold, 0.9, 0.25)
    return observed(Score(Scale.of_labels([0, 1])), gold.astype(float), verdicts.astype(float), clusters)


def graded(random: np.random.Generator, items: int, pass_rate: float, *, whole: bool, readings: int) -> Observations:
    shares = [(1 - pass_rate) / 3] * 3 + [pass_rate / 2] * 2
    return synthetic(random, items, shares=shares, whole=whole, readings=readings)


def resampled(seen: Observations) -> System:
    """Real items, drawn with replacement so that gold passes at the rate."""
    passes = seen.gold >= 3.5

    def system(random: np.random.Generator, items: int, pass_rate: float) -> Observations:
        weights = np.where(passes, pass_rate / passes.sum(), (1 - pass_rate) / (~passes).sum())
        drawn = seen.take(random.choice(len(seen), items, p=weights))
        others = {name: drawn.readings[name] for name in drawn.perturbations}
        return observed(seen.task, drawn.gold, drawn.anchor, **others)

    return system


SYSTEMS: dict[str, System] = {
    "Binary": binary,
    "Binary, clusters of 5": partial(binary, cluster_size=5),
    "1 to 5, whole verdicts": partial(graded, whole=True, readings=1),
    "1 to 5, 4 readings": partial(graded, whole=False, readings=4),
}


def noticed(system: System, known_items: int, new_items: int, runs: int, rates: Sequence[float]) -> list[float]:
    """For each new pass rate, the share of runs in which the new items as a whole are found unlike."""
    found = np.zeros(len(rates))
    for seed in range(runs):
        random = np.random.default_rng(seed)
        known = system(random, known_items, KNOWN_RATE)
        # Which method it is plays no part, and this one is the quickest to fit.
        calibration = Calibration.fit(known, known.perturbations, CalibrationSpec(method="residual"), seed)
        systems = (system(random, new_items, rate) for rate in rates)
        found += [Unfamiliar.among(new, known, calibration, seed).gap is not None for new in systems]
    return list(found / runs)


def rows() -> Iterator[tuple[str, ...]]:
    for name, system in (SYSTEMS | {"HANNA, beluga-13b": resampled(hanna("beluga-13b"))}).items():
        for known, new in SIZES:
            shares = noticed(system, known, new, 500, NEW_RATES)
            yield name, f"{known:,}, {new:,}", *(f"{share:.1%}" for share in shares)


def main() -> None:
    print_table(("Judge", "Known and new items", *(f"Passes {rate:.0%}" for rate in NEW_RATES)), *rows())


if __name__ == "__main__":
    main()
