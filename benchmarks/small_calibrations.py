"""Intervals on draws of a few items, from HANNA and from synthetic judges, beside those of the last release."""

import argparse
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.calibration import JUDGES, coverage_and_width, hanna
from benchmarks.harness import observed, print_table
from benchmarks.processes import RELEASE, run_python, unpack
from judgetests.measure.estimates import Calibration
from judgetests.stats.calibrator import Method
from judgetests.suite.check_specs import CalibrationSpec
from judgetests.tasks.observations import Floats, Observations
from judgetests.tasks.scale import DEFAULT_SCALE
from judgetests.tasks.score import Score

Draw = Callable[[np.random.Generator, int], Observations]

EVEN, BELL, MOSTLY_GOOD = (0.2,) * 5, (0.08, 0.22, 0.4, 0.22, 0.08), (0.04, 0.06, 0.12, 0.28, 0.5)

IN_THE_RELEASE = """
import pickle, sys
import numpy as np
from benchmarks.harness import observed
from judgetests.gate.estimates import Calibration
from judgetests.suite.scale import Scale
from judgetests.suite.schema import CalibrationSpec

figures = []
for seed, (gold, clusters, readings) in enumerate(pickle.load(open("draws", "rb"))):
    seen = observed(Scale.of_labels([1, 2, 3, 4, 5]), gold, readings.pop("anchor")[:, 0], clusters, **readings)
    scored = Calibration.fit(seen, list(readings), CalibrationSpec(method=sys.argv[1]), seed).apply(seen)
    held = scored.take(scored.held_out)
    figures.append((held.covered.mean(), np.nan_to_num(np.diff(held.intervals), nan=4).mean()))
np.save("figures", figures)
"""


def synthetic(
    random: np.random.Generator,
    items: int,
    *,
    shares: Sequence[float] = EVEN,
    slope: float = 1,
    bias: float = 0,
    error: float = 0.7,
    readings: int = 1,
    whole: bool = False,
    cluster_size: int = 1,
) -> Observations:
    """A judge of whole-number gold from 1 to 5. Half of its error's variance is shared by a cluster's items."""
    gold, clusters = random.choice(np.arange(1.0, 6), items, p=shares), np.arange(items) // cluster_size
    lasting = (random.normal(0, error, items)[clusters] + random.normal(0, error, items)) / np.sqrt(2)
    passing = random.normal(0, 0.4 if readings > 1 else 0, (items, readings))
    table = np.clip((3 + bias + slope * (gold - 3) + lasting)[:, None] + passing, 1, 5)
    table = np.round(table) if whole else table
    others = {"temperature": table[:, 1:]} if readings > 1 else {}
    return observed(Score(DEFAULT_SCALE), gold, table[:, 0], clusters, **others)


SYNTHETIC: dict[str, Draw] = {
    "Noisy": synthetic,
    "Sharp, 4 readings": partial(synthetic, error=0.4, readings=4),
    "Squeezed, clusters of 4": partial(synthetic, slope=0.4, error=0.35, cluster_size=4),
    "Weak, gold near 3": partial(synthetic, shares=BELL, slope=0.6, error=0.8),
    "Lenient, gold mostly good": partial(synthetic, shares=MOSTLY_GOOD, bias=0.4, readings=4),
    "Whole verdicts": partial(synthetic, whole=True),
    "Whole verdicts, gold near 3": partial(synthetic, shares=BELL, error=0.9, whole=True),
    "Whole verdicts, gold mostly good": partial(synthetic, shares=MOSTLY_GOOD, whole=True),
    "Whole verdicts, 4 readings": partial(synthetic, whole=True, readings=4),
}


def draws_from(seen: Observations) -> Draw:
    return lambda random, items: seen.take(np.sort(random.permutation(len(seen))[:items]))


def draws(draw: Draw, items: int, count: int) -> list[Observations]:
    return [draw(np.random.default_rng(seed), items) for seed in range(count)]


def figures_now(datasets: Sequence[Observations], method: Method = "density") -> Floats:
    """For each dataset: coverage, width, and whether the significance form of the coverage gate is red."""
    figures = []
    for seed, seen in enumerate(datasets):
        calibration = Calibration.fit(seen, seen.perturbations, CalibrationSpec(method=method), seed)
        scored = calibration.apply(seen)
        held = scored.take(scored.held_out)
        figures.append((*coverage_and_width(held), calibration.shortfall_p_value(held, 0.9, seed) <= 0.05))
    return np.array(figures)


def figures_then(datasets: Sequence[Observations], method: Method, release: Path) -> Floats:
    """Coverage and width, by the release's own code, with the same items held out."""
    (release / "draws").write_bytes(pickle.dumps([(one.gold, one.clusters, dict(one.readings)) for one in datasets]))
    run_python(release, "-c", IN_THE_RELEASE, method, code=release)
    return np.asarray(np.load(release / "figures.npy"))


def rows(items: int, count: int, method: Method, release: Path) -> Iterator[tuple[str, ...]]:
    real = {f"HANNA, {judge}": draws_from(hanna(judge)) for judge in JUDGES}
    for name, draw in (real | SYNTHETIC).items():
        datasets = draws(draw, items, count)
        coverage, width, red = figures_now(datasets, method).mean(axis=0)
        coverage_then, width_then = figures_then(datasets, method, release).mean(axis=0)
        now, then = f"{coverage:.3f}, {width:.2f}", f"{coverage_then:.3f}, {width_then:.2f}"
        yield name, now, then, f"{1 - width / width_then:.1%}", f"{red:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--method", default="density", choices=["density", "learned", "isotonic"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        unpack(RELEASE, Path(folder))
        table = list(rows(arguments.items, arguments.draws, arguments.method, Path(folder)))
    print_table(("Judge", "Coverage, width", f"At {RELEASE}", "Narrower by", "Gate red"), *table)


if __name__ == "__main__":
    main()
