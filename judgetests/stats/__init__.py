"""Metrics as functions on arrays, in NumPy and SciPy alone. Each returns a `Statistic`."""

from judgetests.stats import alt_test, classes, pairwise
from judgetests.stats.agreement import (
    accuracy,
    alpha,
    brier,
    ece,
    fail_f1,
    fail_precision,
    fail_recall,
    kappa,
    mae,
    pass_f1,
    rater_alpha,
)
from judgetests.stats.arrays import nearest_label, worst_case
from judgetests.stats.correlation import compression, kendall, pearson, spearman, verbosity_bias
from judgetests.stats.ranking import ranking_accuracy, system_kendall, top1_accuracy
from judgetests.stats.robustness import shift, stability
from judgetests.stats.separation import distinct_values, score_range, tie_rate
from judgetests.stats.statistic import Statistic, mean, rate

__all__ = [
    "Statistic",
    "accuracy",
    "alpha",
    "alt_test",
    "brier",
    "classes",
    "compression",
    "distinct_values",
    "ece",
    "fail_f1",
    "fail_precision",
    "fail_recall",
    "kappa",
    "kendall",
    "mae",
    "mean",
    "nearest_label",
    "pairwise",
    "pass_f1",
    "pearson",
    "ranking_accuracy",
    "rate",
    "rater_alpha",
    "score_range",
    "shift",
    "spearman",
    "stability",
    "system_kendall",
    "tie_rate",
    "top1_accuracy",
    "verbosity_bias",
    "worst_case",
]
