"""Every key of a suite is classed, so that a new one cannot become a way round the gate unnoticed."""

from itertools import chain

import pytest

from judgetests.gate.guard.strictness import loosenings, strictness_of
from judgetests.run.registry import Registry
from judgetests.suite import key_roles
from judgetests.suite.base_version import load_base_version
from judgetests.suite.check_specs import CalibrationSpec, RegressionSpec, StabilitySpec, Threshold
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.document import Document
from judgetests.suite.judge_spec import GATE_KEYS, JudgeSpec
from judgetests.suite.load import load_suite
from judgetests.suite.schema import AltTestSpec, CriterionSpec, SuiteSpec
from tests.project import ECHO, REPOSITORY


@pytest.mark.parametrize(
    ("spec", "roles"),
    [
        (SuiteSpec, key_roles.SUITE_ROLES),
        (DatasetSpec, key_roles.DATASET_ROLES),
        (CriterionSpec, key_roles.CRITERION_ROLES),
        (JudgeSpec, key_roles.JUDGE_ROLES),
    ],
)
def test_each_key_has_one_role(spec, roles):
    assert sorted(chain(*roles)) == sorted(spec.model_fields)


def test_a_judges_identity_leaves_out_just_the_keys_that_are_not_its_own():
    assert {*key_roles.JUDGE_ROLES.checks, *key_roles.JUDGE_ROLES.harmless} == GATE_KEYS


THRESHOLDS = {
    "accuracy": [{"min": 0.5, "slice": "kind=x"}, {"min": 0.5, "worst_slice": True}],
    "compression": {"min": 0.5, "max": 2, "bound": True},
    "precision": {"min": 0.5, "class": "a"},
    "shift": {"max": 1, "perturbation": "temperature"},
    "mae": {"max": 1, "estimate": "mean"},
    "coverage": {"min": 0.9, "significance": 0.05},
    "stability": {"max": 1},
    "alt_test_win_rate": {"min": 0.5},
}
NEITHER_LOOSER_NOR_STRICTER = {
    (RegressionSpec, "wanted_drop"),
    (CalibrationSpec, "method"),
    (CalibrationSpec, "holdout"),
}
LOOSER = {
    (Threshold, "min"): {"compression": {"min": 0.4, "max": 2, "bound": True}},
    (Threshold, "max"): {"compression": {"min": 0.5, "max": 3, "bound": True}},
    (Threshold, "bound"): {"compression": {"min": 0.5, "max": 2}},
    (Threshold, "slice"): {"accuracy": [{"min": 0.5, "slice": "kind=y"}, {"min": 0.5, "worst_slice": True}]},
    (Threshold, "worst_slice"): {"accuracy": [{"min": 0.5, "slice": "kind=x"}, {"min": 0.5}]},
    (Threshold, "class_"): {"precision": {"min": 0.5, "class": "b"}},
    (Threshold, "perturbation"): {"shift": {"max": 1, "perturbation": "rubric_paraphrase"}},
    (Threshold, "estimate"): {"mae": {"max": 1, "estimate": "denoised"}},
    (Threshold, "significance"): {"coverage": {"min": 0.9, "significance": 0.01}},
    (RegressionSpec, "alpha"): {"alpha": 0.01},
    (RegressionSpec, "metrics"): {"metrics": ["mae"]},
    (RegressionSpec, "min_drop"): {"min_drop": 0.1},
    (RegressionSpec, "max_drop"): {"max_drop": 0.3},
    (RegressionSpec, "repeats"): {"repeats": 2},
    (CalibrationSpec, "alpha"): {"alpha": 0.3},
    (StabilitySpec, "temperatures"): {"temperatures": [0.1]},
    (StabilitySpec, "seeds"): {"seeds": 2},
    (AltTestSpec, "epsilon"): {"epsilon": 0.5},
}
SECTIONS = {
    Threshold: ("thresholds", THRESHOLDS),
    RegressionSpec: ("regression", {"repeats": 5, "max_drop": 0.2}),
    CalibrationSpec: ("calibration", {}),
    StabilitySpec: ("stability", {}),
    AltTestSpec: ("alt_test", {}),
}


def strictness(**changed):
    keys = {name: usual | changed.get(name, {}) for name, usual in SECTIONS.values()} | {
        "task": "score",
        "criteria": {
            "grade": {"raters": ["a", "b"]},
            "topic": {"task": "classify", "classes": ["a", "b"], "raters": ["c", "d"]},
        },
        "datasets": {"d": {"path": "unread.csv", "slices": "kind"}},
        "judges": {"j": ECHO},
        "perturbations": ["temperature", "rubric_paraphrase"],
    }
    return [
        strictness_of(evaluation, {})
        for evaluation in load_suite(Document(REPOSITORY / "unsaved.yaml", keys), Registry())
    ]


def is_looser(changed):
    return any(list(loosenings(old, new)) for old, new in zip(strictness(), strictness(**changed), strict=True))


@pytest.mark.parametrize(("spec", "key"), [(spec, key) for spec in SECTIONS for key in spec.model_fields])
def test_each_setting_of_a_check_is_seen_when_it_is_loosened(spec, key):
    assert not is_looser({})
    if (spec, key) not in NEITHER_LOOSER_NOR_STRICTER:
        assert is_looser({SECTIONS[spec][0]: LOOSER[spec, key]})


@pytest.mark.parametrize("suite", sorted(REPOSITORY.glob("suites/*.yaml")), ids=lambda path: path.stem)
def test_a_suite_has_the_same_gate_without_its_judges(suite, request):
    registry = Registry()
    request.config.hook.pytest_judgetests_register(registry=registry)
    for today, earlier in zip(
        load_suite(suite, registry), load_base_version(Document.read(suite), registry), strict=True
    ):
        assert (earlier.name, earlier.checks) == (today.name, today.checks)
        assert strictness_of(earlier, {}) == strictness_of(today, {})
        assert key_roles.data_keys(earlier) == key_roles.data_keys(today)
