"""The built-in metrics of calibrated intervals and their routes. They are measured on held-out items."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from judgetests import stats
from judgetests.measure.estimates import Calibrated
from judgetests.stats import Statistic
from judgetests.tasks.metric import Metric
from judgetests.tasks.scale import Scale


def _needs_both_regions(scale: Scale) -> str | None:
    known = scale.fail_at_most is not None and scale.pass_at_least is not None
    return None if known else "'fail_at_most' and 'pass_at_least', which have no default on this scale"


def _metric(name: str, compute: Callable[[Calibrated], Statistic], **options: Any) -> Metric:
    defaults: dict[str, Any] = {
        "calibrator": "fresh",
        "requires": _needs_both_regions,
        "always_reported": True,
        "bounds": (0.0, 1.0),
    }
    return Metric(name, lambda seen: compute(cast(Calibrated, seen)), **defaults | options)


def _width(seen: Calibrated) -> Statistic:
    return stats.mean(np.nan_to_num(np.diff(seen.intervals)[:, 0], nan=seen.scale.span), bounds=(0.0, seen.scale.span))


def _coverage_in_tier(name: str, tier: int) -> Metric:
    def compute(seen: Calibrated) -> Statistic:
        inside = seen.tiers(seen.gold) == tier
        return stats.rate(seen.covered & inside, inside, undefined_when=f"no held-out gold is in the {name} tier")

    return _metric(f"coverage_{name}", compute, calibrator="stored")


def _released_failures(seen: Calibrated) -> Statistic:
    fails = seen.tiers(seen.gold) == -1
    return stats.rate(fails & (seen.routes == 1), fails, undefined_when="no held-out gold is a failure")


def _sd_error_correlation(seen: Calibrated) -> Statistic:
    # An invalid reply is a large error that the s.d. did not announce.
    errors = np.nan_to_num(np.abs(seen.anchor - seen.gold), nan=seen.scale.span)
    return replace(stats.spearman(errors, np.nan_to_num(seen.sd)), undefined_when="the s.d. or the error never varies")


BUILT_IN = (
    _metric("coverage", lambda seen: stats.rate(seen.covered), calibrator="stored", requires=lambda scale: None),
    _coverage_in_tier("fail", -1),
    _coverage_in_tier("middle", 0),
    _coverage_in_tier("pass", 1),
    _metric(
        "interval_width",
        _width,
        best="lowest",
        requires=lambda scale: None,
        bounds=lambda scale: (0.0, scale.span),
    ),
    _metric("review_rate", lambda seen: stats.rate(seen.routes == 0), best="lowest", reads_gold=False),
    _metric("escalate_rate", lambda seen: stats.rate(seen.routes == -1), either_way=True, reads_gold=False),
    _metric("release_rate", lambda seen: stats.rate(seen.routes == 1), either_way=True, reads_gold=False),
    _metric("released_failures", _released_failures, best="lowest"),
    _metric("sd_error_correlation", _sd_error_correlation, requires=lambda scale: None, bounds=(-1.0, 1.0)),
)
