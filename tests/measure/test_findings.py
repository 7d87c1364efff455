"""The sentences about a judge, and the gold labels that judges doubt."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from judgetests.evidence.evidence import Evidence
from judgetests.evidence.readings import Reading, Sample, Verdict
from judgetests.evidence.replies import Reply
from judgetests.measure import findings
from judgetests.measure.suspect_labels import doubts
from tests.observed import ANIMALS, ANT, ANY_RANGE, BEE, CAT, FIVE_STARS, PAIRWISE, TIE, A, B, listed, observed


def evidence(task, gold, anchor, **details):
    """Each of `details` is a field of `Verdict`, with a value for each item."""
    seen = observed(task, gold, anchor=anchor)
    verdicts = [
        Verdict(value, Reply(""), **{name: values[row] for name, values in details.items()})
        for row, value in enumerate(seen.anchor)
    ]
    sample = Sample([Reading(verdict.value, (verdict,), 0.0) for verdict in verdicts], lambda row: ())
    return Evidence(seen, [], [SimpleNamespace(id=name) for name in seen.ids], {"anchor": [sample]})


def test_the_three_largest_errors_are_named_and_right_items_never_are():
    seen = observed(FIVE_STARS, [1] * 5, anchor=[2, 1, 4, None, 3])
    named = "i3 (gold 1, judged invalid), i2 (gold 1, judged 4), i4 (gold 1, judged 3)"
    assert findings.largest_errors(seen) == [f"Largest errors: {named}"]
    pairs = observed(PAIRWISE, [A, A], anchor=[A, B])
    assert findings.largest_errors(pairs) == ["Wrong, among others: i1 (gold A, judged B)"]


def test_an_invalid_reply_is_the_largest_move_unless_it_is_left_out():
    seen = observed(FIVE_STARS, [3, 3], anchor=[3, 3], padding=[[4, 1], [3, 4]], rerun=[3, None])
    assert findings.movement(seen) == ["Moved most by rerun: i1 (3, then invalid)"]
    assert findings.movement(seen, excluding_invalid=True) == ["Moved most by padding: i0 (3, then 1), i1 (3, then 4)"]


def test_the_summary_says_what_it_leaves_out():
    seen = observed(ANIMALS, [ANT, BEE, ANT], anchor=[ANT, BEE, None])
    right = "The judge is right on 2 of 2 items; the majority-class rate is 0.50."
    left_out = "These figures leave out 1 item with an invalid reply."
    assert findings.in_brief(seen, excluding_invalid=True) == [right, left_out]
    assert findings.in_brief(seen.take(seen.valid()), excluding_invalid=True) == [right]


def test_invalid_replies_are_counted_with_their_commonest_problem():
    said = evidence(FIVE_STARS, [1] * 4, [None, 1, None, None], problem=["rare", None, "usual", "usual"])
    assert findings.invalid_replies(said) == ["Invalid: 3 of 4 replies (i0, i2, i3). Most often, usual."]
    assert findings.invalid_replies(evidence(FIVE_STARS, [1], [1])) == []


@pytest.mark.parametrize(("median", "cautions"), [(0.4, 1), (0.5, 0)])
def test_labels_that_hold_under_half_of_the_probability_get_a_caution(median, cautions):
    assert len(findings.cautions(evidence(FIVE_STARS, [1] * 3, [1] * 3, label_mass=[0, median, 1]))) == cautions


def test_a_class_is_suspect_by_how_much_likelier_another_is():
    chances = [{ANT: 0.2, BEE: 0.7, CAT: 0.1}, {ANT: 0.1, BEE: 0.9}, None]
    found = doubts([evidence(ANIMALS, [ANT, BEE, CAT], [BEE, BEE, None], probabilities=chances)])
    assert listed(found.suspicion) == [0.5, -0.8, 0]
    assert (listed(found.suggested), listed(found.disputed)) == ([BEE, BEE, None], [1, 0, 0])


def test_a_tie_contradicts_a_pairs_gold_half_as_much():
    assert listed(doubts([evidence(PAIRWISE, [A, A, B], [B, TIE, B])]).suspicion) == [1, 0.5, -1]


def test_a_score_is_suspect_by_its_distance_and_judges_are_weighed_by_correlation():
    # Both judges have gold's mean and spread. They correlate with it at 1 and 0, or 0.75 and 0.25 after the prior.
    gold = [1, 2, 3, 4, 5] * 2
    right, guessing = (evidence(FIVE_STARS, gold, anchor) for anchor in (gold, [2, 5, 3, 1, 4] * 2))
    alone = doubts([guessing])
    assert listed(alone.suspicion[:5]) == [1 / 4, 3 / 4, 0, 3 / 4, 1 / 4]
    assert (listed(alone.suggested[:5]), listed(alone.disputed[:5])) == ([2, 5, 3, 1, 4], [1, 1, 0, 1, 1])
    weights = [r / (1 - r**2) for r in (0.75, 0.25)]
    together = doubts([right, guessing])
    assert together.by_judge[:, 1] == pytest.approx([0, 3 * weights[1] / math.fsum(weights)])
    assert not together.disputed.any()


def test_a_harsh_and_timid_judge_doubts_nothing():
    found = doubts([evidence(ANY_RANGE, [1, 3, 5], [-0.3, -0.2, -0.1])])
    assert (listed(found.suggested), listed(found.suspicion)) == ([1, 3, 5], [0, 0, 0])


def test_a_pair_that_is_scored_is_the_more_suspect_the_wider_its_gap():
    seen = observed(PAIRWISE, [A, A], anchor=[B, B])
    readings = [Reading(B, (Verdict(a, Reply("")), Verdict(b, Reply(""))), 0.0) for a, b in ((4, 5), (1, 4))]
    sample = Sample(readings, lambda row: (SimpleNamespace(side="a"), SimpleNamespace(side="b")))
    assert listed(doubts([Evidence(seen, [], readings={"anchor": [sample]})]).suspicion) == [1 / 2, 1]


def test_probabilities_of_a_flipped_pair_are_mapped_back():
    as_given = evidence(PAIRWISE, [A], [B], probabilities=[{A: 0.4, B: 0.6}])
    verdict = Verdict(A, Reply(""), probabilities={A: 0.8, B: 0.2})
    readings = {**as_given.readings, "position_flip": [Sample([Reading(B, (verdict,), 0.0)], lambda row: ())]}
    both = Evidence(observed(PAIRWISE, [A], anchor=[B], position_flip=[B]), [], readings=readings)
    assert doubts([both]).suspicion == pytest.approx([0.7 - 0.3])


def test_an_unsure_score_is_less_suspect():
    seen = replace(observed(FIVE_STARS, [1, 4], anchor=[4, 1]), label_sd=np.array([4.0, 0.0]))
    assert listed(doubts([Evidence.from_observations(seen)]).suspicion) == [3**2 / math.hypot(3, 4) / 4, 3 / 4]
