"""Every calibration method on HANNA, the coverage gate under drift, and the speed of denoising and calibrating."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.harness import REFERENCE_DATA, observed, print_table
from benchmarks.replayed import replayed
from judgetests import stats
from judgetests.measure.estimates import Calibrated, Calibration, pooled
from judgetests.stats.calibrator import Method
from judgetests.suite.check_specs import CalibrationSpec
from judgetests.tasks.observations import Observations
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score

JUDGES = ("chatgpt", "beluga-13b", "orca-platypus")
NOISE = ["rubric_paraphrase"]


def hanna(judge: str, data: Path = REFERENCE_DATA) -> Observations:
    folder = data.absolute() / "hanna"
    (evidence,) = replayed(
        task="score",
        datasets={"hanna": {"path": str(folder / "items.csv"), "cluster": "story_prompt"}},
        judges={"j": {"kind": "replay", "path": str(folder / "verdicts" / f"{judge}.csv")}},
        perturbations=NOISE,
    )
    return evidence.seen


def coverage_and_width(held: Calibrated) -> tuple[float, float]:
    return held.covered.mean(), np.nan_to_num(np.diff(held.intervals), nan=held.scale.span).mean()


def over_splits(seen: Observations, method: Method, noise: list[str], splits: int = 30) -> tuple[float, ...]:
    """Mean coverage, width, ece and review rate on the held-out half."""
    figures = []
    for seed in range(splits):
        scored = Calibration.fit(seen, noise, CalibrationSpec(method=method), seed).apply(seen)
        held = scored.take(scored.held_out)
        ece = stats.ece(held.gold, held.anchor, low=seen.scale.low, high=seen.scale.high).value
        figures.append((*coverage_and_width(held), ece, (held.routes == 0).mean()))
    return tuple(np.mean(figures, axis=0).tolist())


def method_rows() -> Iterator[tuple[str, ...]]:
    for judge in JUDGES:
        seen = hanna(judge)
        cases: list[tuple[Method, list[str]]] = [(method, NOISE) for method in get_args(Method)]
        cases.append(("density", []))
        for method, noise in cases:
            coverage, width, ece, review = over_splits(seen, method, noise)
            name = f"`{method}`" + ("" if noise else ", anchor alone")
            yield judge, name, f"{coverage:.3f}", f"{width:.2f}", f"{ece:.3f}", f"{review:.0%}"


def red_shares(seen: Observations, drifts: Sequence[float], splits: int) -> list[float]:
    """How often the significance form of the coverage gate fails once every reading has moved by each of `drifts`."""
    drifted = [
        replace(seen, readings={name: np.minimum(table + drift, 5) for name, table in seen.readings.items()})
        for drift in drifts
    ]
    red = []
    for seed in range(splits):
        calibration = Calibration.fit(seen, NOISE, CalibrationSpec(), seed)
        scored = map(calibration.apply, drifted)
        red.append([calibration.shortfall_p_value(one.take(one.held_out), 0.9, seed) <= 0.05 for one in scored])
    return list(np.mean(red, axis=0))


def seconds(items: int) -> float:
    """To denoise, and to fit and apply both the default and the published method, on 22 synthetic readings each."""
    random = np.random.default_rng(0)
    gold = random.integers(1, 6, items).astype(float)
    table = np.clip(gold[:, None] + random.normal(0, 0.7, (items, 1)) + random.normal(0, 0.5, (items, 22)), 1, 5)
    noise = {f"p{n}": table[:, 1 + 3 * n : 4 + 3 * n] for n in range(7)}
    seen = observed(Score(Scale.of_labels([1, 2, 3, 4, 5])), gold, table[:, 0], **noise)
    started = time.perf_counter()
    pooled(seen, list(noise), denoise=True)
    for settings in (CalibrationSpec(), CalibrationSpec(method="published")):
        Calibration.fit(seen, list(noise), settings, 0).apply(seen)
    return time.perf_counter() - started


def main() -> None:
    print_table(("Judge", "Method", "Coverage", "Width", "ece", "Review"), *method_rows())
    drifts = 0, 0.5, 1
    red = red_shares(hanna("beluga-13b"), drifts, 1000)
    print_table(("Drift", "Red"), *((f"{drift:g}", f"{share:.1%}") for drift, share in zip(drifts, red, strict=True)))
    times = {items: min(seconds(items) for _ in range(3)) for items in (10_000, 100_000)}
    print_table(
        ("Items", "Seconds", "Times the first"),
        *((f"{n:,}", f"{s:.2f}", f"{s / times[10_000]:.1f}") for n, s in times.items()),
    )


if __name__ == "__main__":
    main()
