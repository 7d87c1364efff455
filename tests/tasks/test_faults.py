"""Each fault of the audit does to a few verdicts what docs/audit.md says."""

import numpy as np
import pytest

from judgetests.tasks.faults import random_errors
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score
from tests.observed import (
    ANIMALS,
    ANT,
    ANY_RANGE,
    BEE,
    CAT,
    FIVE_STARS,
    PAIRWISE,
    PASS_OR_FAIL,
    PERCENT,
    TIE,
    A,
    B,
    listed,
    observed,
)

SLICES = {"weather": "ddrr"}
SCORES = observed(FIVE_STARS, [1, 1, 3, 5], lengths=[10, 40, 20, 30], slices=SLICES, anchor=[1, 4, 2.4, 5])
RANKED = observed(ANY_RANGE, [1, 2, 2, 5], slices=SLICES, anchor=[-10, 70, 20, 30])
PAIRS = observed(PAIRWISE, [A, A, B, TIE], lengths=[-7, 3, 0, 9], slices=SLICES, anchor=[A, B, B, TIE])
CLASSES = observed(ANIMALS, [ANT, ANT, BEE, CAT], slices=SLICES, anchor=[ANT, BEE, BEE, CAT])

# For each task, each fault's variants and their verdicts.
EXPECTED = {
    "score": (
        SCORES,
        {
            "squeezed to the middle": {"": [3 - 0.6, 3.3, 2.82, 3.6]},
            "lenient by a point": {"": [2, 5, 3.4, 5]},
            "blind to failures": {"": [4, 4, 4, 5]},
            "favours long answers": {"": [1, 5, 1.4, 5]},
            # Gold's commonest value is 1, its median is 2 and its mean is 2.5, which rounds up.
            "constant": {f"always {label}": [label] * 4 for label in (1, 2, 3, 5)},
            "refuses the hard items": {"": [1, None, 2.4, 5]},
            "broken on one slice": {"weather=d": [5, 2, 2.4, 5], "weather=r": [1, 4, 3.6, 1]},
        },
    ),
    "any range": (
        RANKED,
        {
            "constant": {f"always {label}": [label] * 4 for label in (1, 2, 3, 5)},
            # By rank the scores stand for 1, 5, 2 and 2. The second and the last are 3 out, and the earlier is taken.
            "refuses the hard items": {"": [-10, None, 20, 30]},
            "broken on one slice": {"weather=d": [70, -10, 20, 30], "weather=r": [-10, 70, 40, 30]},
        },
    ),
    "pairwise": (
        PAIRS,
        {
            "always first": {"": [A, A, A, A]},
            "favours long answers": {"": [B, A, B, A]},
            "constant": {"always B": [B] * 4, "always tie": [TIE] * 4, "always A": [A] * 4},
            "refuses the hard items": {"": [A, None, B, TIE]},
            "broken on one slice": {"weather=d": [B, A, B, TIE], "weather=r": [A, B, A, TIE]},
        },
    ),
    "classify": (
        CLASSES,
        {
            # A wrong class is the judge's commonest, bee, or its next where it said bee.
            "blind to one class": {
                "ant": [BEE, BEE, BEE, CAT],
                "bee": [ANT, ANT, ANT, CAT],
                "cat": [ANT, BEE, BEE, BEE],
            },
            "constant": {"always ant": [ANT] * 4, "always bee": [BEE] * 4, "always cat": [CAT] * 4},
            "refuses the hard items": {"": [ANT, None, BEE, CAT]},
            "broken on one slice": {"weather=d": [BEE, ANT, BEE, CAT], "weather=r": [ANT, BEE, ANT, BEE]},
        },
    ),
}


def variants(seen, fault, reading="anchor"):
    return {note: listed(broken.readings[reading]) for note, broken in seen.task.faults[fault](seen)}


@pytest.mark.parametrize("task", EXPECTED)
def test_every_fault_of_a_task(task):
    seen, expected = EXPECTED[task]
    assert {fault: variants(seen, fault) for fault in seen.task.faults} == expected


def test_the_first_candidate_of_a_flipped_pair_is_b():
    seen = observed(PAIRWISE, [A, B], lengths=[5, -5], anchor=[B, B], position_flip=[A, A])
    assert variants(seen, "always first", "position_flip") == {"": [B, B]}
    assert variants(seen, "favours long answers", "position_flip") == {"": [A, B]}


@pytest.mark.parametrize(
    ("task", "verdict", "raised"),
    [(PERCENT, 50, 75), (Score(Scale.of_labels(range(21))), 10, 12), (Score(Scale.of_labels([0, 10, 20])), 0, 10)],
)
def test_a_point_is_a_label_or_a_tenth_of_many_labels_or_a_quarter_of_a_continuous_scale(task, verdict, raised):
    assert variants(observed(task, [verdict], anchor=[verdict]), "lenient by a point") == {"": [raised]}


def test_squeezing_is_about_the_middle_of_the_scale_and_reaches_every_sample():
    seen = observed(Score(Scale(-10, 30)), [0], anchor=[0], padding=[[-10, 30, None]])
    assert variants(seen, "squeezed to the middle", "padding") == {"": [4, 16, None]}


def test_with_no_pass_region_a_missed_failure_gets_the_top_score():
    seen = observed(Score(Scale(0, 100, fail_at_most=30)), [0, 0, 0], anchor=[30, 31, None])
    assert variants(seen, "blind to failures") == {"": [100, 31, None]}


def test_a_tenth_of_the_items_are_refused_rounded_up():
    seen = observed(PERCENT, [0] * 11, anchor=range(11))
    assert variants(seen, "refuses the hard items") == {"": [*range(9), None, None]}


@pytest.mark.parametrize(
    ("task", "fault"),
    [
        (PASS_OR_FAIL, "squeezed to the middle"),
        (PERCENT, "blind to failures"),
        (FIVE_STARS, "favours long answers"),
        (PAIRWISE, "favours long answers"),
        (ANIMALS, "broken on one slice"),
    ],
)
def test_a_fault_that_does_not_apply_has_no_variants(task, fault):
    assert variants(observed(task, [1, 1], lengths=[3, None], anchor=[1, 1]), fault) == {}


@pytest.mark.parametrize("task", [FIVE_STARS, PERCENT, PAIRWISE, ANIMALS])
@pytest.mark.parametrize(("share", "errors"), [(0.001, 1), (0.05, 10), (0.1, 20)])
def test_random_errors_change_their_share_of_the_verdicts(task, share, errors):
    seen = observed(task, [1] * 200, anchor=[1] * 200)
    assert np.count_nonzero(random_errors(seen, share, seed=0).anchor != 1) == errors


def test_random_errors_use_every_other_label_and_on_any_range_the_judges_own_scores():
    assert set(random_errors(observed(FIVE_STARS, [2] * 99, anchor=[2] * 99), 1, seed=0).anchor) == {1, 3, 4, 5}
    shuffled = listed(random_errors(observed(ANY_RANGE, [2] * 20, anchor=range(20)), 1, seed=0).anchor)
    assert shuffled != sorted(shuffled) == [*range(20)]
