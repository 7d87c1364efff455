import math

import pytest

from judgetests.evidence.replies import Reply
from judgetests.judges.function.judge import FunctionJudge
from judgetests.judges.verdicts import read_verdict
from judgetests.prompts.requests import Request
from judgetests.tasks.pairwise import CHOICES
from judgetests.tasks.scale import Scale
from tests.project import task_on

FIVE = Scale.of_labels([1, 2, 3, 4, 5])


def read(reply, scale=FIVE, labels=None, temperature=0.0, sample=0, **settings):
    judge = FunctionJudge(kind="python", function="unused:unused", **settings)
    request = Request("i", "anchor", sample, None, {}, (), {}, labels or scale.by_name, task_on(scale), temperature, 0)
    return read_verdict(judge, request, Reply(text=reply) if isinstance(reply, str) else reply)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("4", 4),
        (" **4** ", 4),
        ("4.5", 4.5),
        ("4. The answer names 2 cars.", 4),
        ('{"reason": "Score: 1 would be harsh", "score": 4}', 4),
        ('Here:\n```json\n{"Score": "4", "parts": [{"score": 1}]}\n```', 4),
        ('{"verdict": "4/5"}', 4),
        ("SCORE: 4", 4),
        ("**Score:** 4", 4),
        ("**Score**: **4**.", 4),
        ("Score:\n4", 4),
        ("Score: 4 out of 5", 4),
        ("2. Then I weigh it. Rating: [[4]]", 4),
        ("<answer> 4 </answer>", 4),
        ("I give it 4/5.", 4),
        ("Score (1-5): 4\nConfidence score: 1\nSub-score: 2", 4),
        ("4\n\n1. It is accurate.", 4),
        ("<think>Score: 1</think>4", 4),
        ("Score: 1 perhaps</think>\n4", 4),
    ],
)
def test_scores_that_are_found(text, value):
    assert read(text).value == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "There are 3 cars ahead.",
        "3 cars are ahead",
        "Score: 7",
        "Score: 0",
        "Score: -1",
        "Score: 45",
        "Score: 4/10",
        "Score: 4 out of 10",
        "Score: 3-4",
        "Score: 3 or 4",
        "Score: 3 - 4",
        "Score: 4 (out of 10)",
        "Score:\n1. It is accurate.",
        "1. It is accurate.\n2. It is complete.",
        "Score: 4, no, Score: 9",
        "Score: 2 at first. On reflection, SCORE: 4",
        "4/10",
        "14/5",
        "Filmed on 4/5/2024 at noon",
        "2:30 is the time",
        '{"score": 9} Score: 4',
        '{"score": null}',
        '{"score": true}',
        "<think>Score: 4 and I ran out of tok",
        "nan",
    ],
)
def test_replies_with_no_score_are_invalid(text):
    verdict = read(text)
    assert math.isnan(verdict.value)
    assert verdict.problem


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("B", "B"),
        ("a", "A"),
        ("(B)", "B"),
        ("B. It stops in time.", "B"),
        ("Tie.", "tie"),
        ("A is close, but **Verdict:** B", "B"),
        ("Verdict: B is safer", "B"),
        ("Verdict: Response B", "B"),
        ("[[A]] or rather [[B]]", "invalid"),
        ("<ANSWER>b</ANSWER>", "B"),
        ("A car is ahead.", "invalid"),
        ("It is a hard call.", "invalid"),
        ("Verdict: a close call", "invalid"),
        ("Verdict: Both are fine", "invalid"),
        ("Verdict: A/B", "invalid"),
        ("Verdict: A is worse than B", "invalid"),
        ("Verdict: A < B", "B"),
        ("A: too short.\nB: right.", "invalid"),
        ("Verdict: a tie", "tie"),
        ('{"verdict": "B", "score": 8}', "B"),
        ("Verdict: B\nScore: 0.9", "B"),
        ("A-pillar blocks the view", "invalid"),
        ("[[A]] then [[C]]", "invalid"),
        ("1", "invalid"),
    ],
)
def test_choices(text, choice):
    assert CHOICES.label_of(read(text, CHOICES).value) == choice


def test_own_labels_replace_the_scales():
    labels = {"no": 1.0, "yes": 5.0}
    assert read("Yes, it matches.", labels=labels).value == 5
    assert read("Verdict: Yes the answer is right", labels=labels).value == 5
    assert not read("Verdict: no idea", labels=labels).valid
    assert not read(Reply(verdict=4.9), labels={"1": 5.0, "5": 1.0}).valid
    assert not read("Nothing matches", labels=labels).valid
    assert not read("Score: 4", labels=labels).valid
    assert read("II.", labels={"I": 1.0, "II": 2.0}).value == 2
    assert not read("I'm unsure", labels={"I": 1.0, "II": 2.0}).valid


def test_a_pattern_takes_its_last_match_and_has_no_fallback():
    assert read("grade=2, grade=4. Score: 1", pattern=r"grade=(\d)").value == 4
    assert not read("Score: 1", pattern=r"grade=(\d)").valid


def test_a_reply_that_was_cut_off_says_what_to_raise():
    assert "raise max_new_tokens" in read(Reply(text="Let me think", cut_off=True)).problem


@pytest.mark.parametrize("number", [0, 5.01, math.inf, math.nan])
def test_a_number_off_the_scale_is_never_clipped(number):
    assert not read(Reply(verdict=number)).valid


def test_probabilities_are_renormalised_over_the_labels():
    reply = Reply(logprobs={k: math.log(p) for k, p in {"1": 0.1, "5": 0.2, " 5": 0.1, "The": 0.6}.items()})
    assert read(reply).value == pytest.approx(0.25 * 1 + 0.75 * 5)
    assert read(reply).label_mass == pytest.approx(0.4)
    assert read(reply, pick="likeliest").value == 5
    assert not read(Reply(logprobs={"The": -0.1, "4": -9999.0})).valid


def test_equally_likely_candidates_tie():
    assert CHOICES.label_of(read(Reply(logprobs={"A": -1.0, "B": -1.0}), CHOICES).value) == "tie"


def test_a_temperature_draws_labels_from_the_tempered_distribution():
    reply = Reply(logprobs={"1": math.log(0.25), "5": math.log(0.75)})
    draws = [read(reply, temperature=0.5, sample=sample).value for sample in range(1000)]
    assert draws.count(5) / 1000 == pytest.approx(0.75**2 / (0.75**2 + 0.25**2), abs=0.03)
