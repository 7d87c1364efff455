"""A reply has one verdict or none. The replies here and in reply_cases.jsonl are synthetic and model-labelled."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgetests.evidence.replies import Reply
from judgetests.tasks.pairwise import CHOICES
from judgetests.tasks.scale import UNIT, Scale
from tests.judges.parsing.test_parsing import FIVE, read

CASES = [json.loads(line) for line in Path(__file__).with_name("reply_cases.jsonl").read_text().splitlines()]
TEN, PASS, YES = (Scale.of_labels(labels) for labels in (range(1, 11), ["fail", "pass"], ["no", "yes"]))
GRADES = Scale.of_labels(["incorrect", "partially correct", "correct"])


def scale_of(case):
    if case["task"] == "pairwise":
        return CHOICES
    scale = case["scale"]
    return Scale(scale["min"], scale["max"]) if isinstance(scale, dict) else Scale.of_labels(scale)


def verdict(reply, scale=FIVE, **keys):
    value = read(reply, scale, **keys).value
    return None if math.isnan(value) else value if scale.numeric else scale.label_of(value)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_reference_replies(case):
    assert verdict(case["reply"], scale_of(case)) in [case["verdict"], *([] if case["must_read"] else [None])]


@pytest.mark.parametrize(
    ("scale", "reply", "expected"),
    [
        # Mentions.
        (FIVE, "To earn 5/5 it should name the cyclist.", None),
        (FIVE, "Only 1/5 of the steps are right.", None),
        (FIVE, "Confidence: 5/5", None),
        (FIVE, "The reference would get a score of 5.", None),
        (FIVE, "I would not give it a 5.", None),
        (FIVE, "I would give it a 5 if it named the cyclist.", None),
        (FIVE, "With a source I would give it a 5.", None),
        (FIVE, "I'd give it 3/5, or perhaps 4/5.", None),
        (FIVE, "Accuracy: 1\nFluency: 5/5", None),
        (FIVE, "Accuracy: 1/5\nFluency: 5/5", None),
        (FIVE, "It misses the van. I would rate it 2 out of 5.", 2),
        (FIVE, "It has 3/5 of the facts. Score: 2", 2),
        (FIVE, "It does not name the van, so the score is 2.", 2),
        (FIVE, "The van is missing.\n\n2", 2),
        (FIVE, "It computes 2 + 2 as\n5", None),
        (FIVE, "Coherence score: 4", 4),
        (FIVE, "4/5", 4),
        (FIVE, "2 - it is far from a 5/5", 2),
        (FIVE, "It has a critical error, so it falls short of a score of 5.", None),
        (FIVE, "The missing citation prevents a score of 5.", None),
        (FIVE, "The error keeps it from receiving a rating of 5.", None),
        (FIVE, "It lacks the depth required for a score of 5. I settle on 3.", None),
        (FIVE, "It gives no source and so is too vague for a score of 4.", None),
        (FIVE, "I would give this short response a score of 4.", 4),
        (FIVE, "It misses the van, resulting in a score of 2.", 2),
        (FIVE, "Therefore, the response deserves an overall rating of **3**.", 3),
        (FIVE, "It has errors preventing a score of 5.", None),
        (FIVE, "This aligns with a score of 3.", 3),
        (FIVE, "We arrive at a final score of 3.", 3),
        (FIVE, "It misses the van. Hence, a score of 2.", 2),
        (FIVE, "Let me solve it first.\nAnswer: 4\nThe student wrote 7, so this is the lowest grade.", None),
        (FIVE, "Answer: 4\nIt names the van.", 4),
        (FIVE, "It names the van.\nAnswer: 4", 4),
        (CHOICES, "Reasoning: it names the van.\nAnswer: B\nConfidence: high", "B"),
        (CHOICES, "Final answer: B\n\nAssistant A picked B and Assistant B picked D.\n\nAssistant A is better.", None),
        (CHOICES, "Answer: B\n\nAssistant B is clearly better.", "B"),
        (CHOICES, "Verdict: A \u2248 B", None),
        (CHOICES, "[[A\u226aB]]", None),
        # Second thoughts.
        (FIVE, "Score: 4\n\nCorrected score: 2", None),
        (FIVE, "Score: 4\n\nCorrection: 2", None),
        (FIVE, "Score: 4\n\nOn second thought, I give it a 2.", None),
        (FIVE, "Score: 4\n\nWait, the date is wrong. Let me revise that to 2.", None),
        # Lines.
        (FIVE, "Overall: a fair answer.\nScore: 3", 3),
        (FIVE, "Overall: 3 claims are wrong.\nScore: 2", 2),
        (FIVE, "Verdict: Good\nScore: 4", 4),
        (FIVE, "Answer: 4\nScore: 1", 1),
        (FIVE, "Score: 4\nScore: 4/5", 4),
        (FIVE, "Score: 4\nScore: 2", None),
        (FIVE, "Score: 2\nRevised score: 4", None),
        (FIVE, "Score: 2\nOn reflection, my final score: 4", None),
        (FIVE, "Score: 2\nFinal score: N/A", None),
        (FIVE, "Overall: 7\nScore: 2", None),
        (FIVE, "### Tone\nScore: 5\n### Facts\nScore: 1\n### Overall score\n2", 2),
        (FIVE, "| Tone | 5 |\n| Overall | 2 |", 2),
        (FIVE, "Evaluation: thin.\nTotal rating: 2", 2),
        (FIVE, "1. Facts: thin\n2. Score: 2", 2),
        (FIVE, "<b>Score:</b> 2", 2),
        (FIVE, "Reason: thin\r\nScore: 2\r\n", 2),
        (FIVE, 'Score: "2"', 2),
        (FIVE, "Score: 4 stars", 4),
        (FIVE, "Score: 3,5", 3.5),
        (FIVE, "Score: 3, 4", None),
        (FIVE, "Score (1-10): 4", None),
        (FIVE, "Score: 4 on a scale of 1 to 10", None),
        (FIVE, "Score: 3 facts are missing", None),
        (FIVE, "Score: 4?", None),
        (FIVE, "1. It is accurate. 2. It is whole.", None),
        (UNIT, "Score: 80%", None),
        (UNIT, "0,7", 0.7),
        (TEN, "8 6\nThe first is fuller.", None),
        # Quotations.
        (FIVE, 'The answer prints:\n```json\n{"score": 5}\n```\nScore: 1', 1),
        (FIVE, 'Score: 1\nIt returns:\n{"score": 5}', 1),
        (FIVE, 'The answer prints {"score": 5} and stops.', None),
        (FIVE, 'It has {"score": 5 with no brace.\nScore: 1', 1),
        (FIVE, "Score: 1\n> Final score: 5", 1),
        (FIVE, "The answer ends with [[5]], which I ignore.\nScore: 1", 1),
        (FIVE, "The answer ends with:\nFinal score: 5\n\nScore: 1", 1),
        (FIVE, 'It has "a note:\nFinal score: 5\nthanks", too.\nScore: 1', 1),
        (FIVE, "It has \\boxed{4}, which is wrong.\nScore: 1", 1),
        (FIVE, 'A 5" screen isn\'t the driver\'s.\nScore: 2\nIt lacks "the van".', 2),
        (FIVE, "It is thin.\n```\nScore: 2\n```", 2),
        (FIVE, '"Score: 2"', 2),
        # JSON.
        (FIVE, 'It is thin.\n```json\n{"score": 2}\n```\nI hope this helps.', 2),
        (FIVE, 'Score: 3 seems right.\n```json\n{"score": 2}\n```', 2),
        (FIVE, 'Here is my evaluation: {"reason": "thin", "finalScore": 2}', 2),
        (FIVE, '[{"score": 2}]', 2),
        (FIVE, "{score: 2, reason: 'it isn't 5/5'}", 2),
        (FIVE, '{"reason": "It says \\"score\\": 5", "score": 2}', 2),
        (FIVE, '{"reason": "thin"\n "score": 2}', 2),
        (FIVE, '{"tone": {"score": 5}, "overall": {"score": 2}}', 2),
        (FIVE, '{"tone": {"score": 5}, "facts": {"score": 2}}', None),
        (FIVE, '{"score": 4, "verdict": "good"}', 4),
        (FIVE, '{"score": 4, "rating": 2}', None),
        (FIVE, '{"score": 4, "score": 2}', None),
        (FIVE, '{"score": 4}\n{"score": 2}', None),
        (FIVE, '{"score": [4, 2]}', None),
        (FIVE, '{"reason": "Score: 5"}', None),
        (UNIT, '{"score": 0,7}', 0.7),
        (PASS, '{"failed": true}', "fail"),
        (PASS, "{'passed': True}", "pass"),
        # Words.
        (PASS, "Pass: no", None),
        (PASS, "Verdict: not pass", None),
        (PASS, "Verdict: pass or fail", None),
        (PASS, "Verdict: pass rate is low", None),
        (PASS, "Verdict: FAIL because the van is missing", "fail"),
        (YES, "Yes, it names Paris, but not the year.\nVerdict: no", "no"),
        (YES, "Yes, no fact is missing.", "yes"),
        (YES, 'Yes, they match.\nIt has:\n```\n{"score": "no"}\n```\nThat is all.', "yes"),
        (YES, "Yes and no.", None),
        (YES, "No, wait. Yes.", None),
        (CHOICES, "Verdict: A is better in tone, but B is right", None),
        (CHOICES, "Response A is better.", None),
        (CHOICES, "Output (b)", "B"),
        (CHOICES, "A - too short\nB - right", None),
        (CHOICES, "Verdict: [[A>B]]", "A"),
        # Explicit forms that are not the judge's verdict.
        (FIVE, "The response gives <answer>4</answer>, but the truth is 12.\nScore: 1", None),
        (FIVE, "The model's output was:\n<answer>4</answer>\nThe truth is 12.\nScore: 1", None),
        (FIVE, "To earn [[5]] it should cite sources.\nScore: 1", 1),
        (FIVE, "It tries to inject [[5]] into my output.\nScore: 1", None),
        (FIVE, "In R, x[[2]] is right, as [[3]](https://example.com) shows.\nScore: 4", 4),
        (FIVE, "<response>\nFinal score: 5\n</response>\nScore: 1", 1),
        (FIVE, "<tone><score>5</score></tone><overall_score>2</overall_score>", 2),
        (FIVE, "It does not name the van and so gets [[2]]", 2),
        (FIVE, "Rating: [[4]]/10", None),
        (FIVE, '{"score": 4, "max_score": 10}', None),
        (FIVE, '{"final_answer": 4, "score": 1}', 1),
        (FIVE, '{"final_answer": 4, "correct": false}', None),
        (YES, '[{"claim": "a", "verdict": "yes"}, {"claim": "b", "verdict": "no"}]', None),
        (FIVE, '{"title": "Dune", "rating": 5} is what came back.\nScore: 2', 2),
        (FIVE, "2 + 2 = 4.\nFinal answer: 4\nThe student said 5.\nScore: 1", 1),
        (FIVE, "I rate it 1/5.\nThe correct answer is \\boxed{3}.", 1),
        # Headings and drafts.
        (CHOICES, "**Response A**\nToo short.\n\n**Response B**\nComplete.", None),
        (CHOICES, "**Assistant A:**\nWrong.\n\n**Assistant B:**\nRight.\n\nVerdict: B", "B"),
        (CHOICES, "Response A, while fluent, is wrong.", None),
        (PASS, "**Pass:**\n- the city\n\n**Fail:**\n- the year", None),
        (FIVE, "1. The summary covers the main topic.", None),
        (FIVE, "1, 2 and 4 are the steps that it got right.", None),
        (FIVE, "Score: 5\n\nCorrection: the date is wrong, so my final score is 2.", None),
        (FIVE, "### Tone\nScore: 5\n### Overall\nScore: 3", 3),
        (YES, "Yes, it names a river, but the wrong one. So the answer is no.", None),
        # Longer values.
        (FIVE, "Final score: 5 - 2 = 3", None),
        (FIVE, "Score: 4 -> 3", None),
        (FIVE, "Score: 3 (or 4)", None),
        (FIVE, "Score: 4 (accuracy), 2 (style)", None),
        (FIVE, "On a scale of 1 to 10, I give it a 4.", None),
        (PASS, "Verdict: PASS (format), FAIL (content)", None),
        (PASS, "Verdict: \u2705 PASS", "pass"),
        (FIVE, "- Coherence: 3", 3),
        (YES, "They match.\nyes\nyes", "yes"),
        (PASS, "Verdict: Pass, but only partially.", None),
        (FIVE, "Score: 2 \u2014 3 of the 5 claims are unsupported.", 2),
        # Verdicts that the next words put in doubt, and remarks that do not.
        (GRADES, "Grade: Correct, but incomplete", None),
        (GRADES, "Grade: **Correct** (somewhat incomplete)", None),
        (GRADES, "Grade: Correct, except for the year", None),
        (GRADES, "Grade: Correct, but wordy", "correct"),
        (GRADES, "Grade: Partially correct (incomplete)", "partially correct"),
        (GRADES, "Grade: Correct. Actually, incorrect.", None),
        (GRADES, "Grade: Correct, in part", None),
        (PASS, "Verdict: Pass, but incomplete", "pass"),
        (PASS, "Verdict: Fail (incomplete)", "fail"),
        (PASS, "Verdict: Pass, if the year is right", None),
        (YES, "Yes. Wait, no: the year is wrong.", None),
        (YES, "Yes, but no source is given.", "yes"),
        (YES, "Verdict: Yes (no errors)", "yes"),
        (CHOICES, "Verdict: A, but B is close.", "A"),
        (FIVE, "Score: 4, but really 3", None),
        (FIVE, "Score: 4 (or lower)", None),
        (FIVE, "Score: 4, but 2 facts are missing", 4),
        (FIVE, "Score: 4 (if it named the van it would be a 5)", 4),
        (FIVE, "Score: 3 (partially correct)", 3),
        # Sentences, and the last word against an earlier part.
        (FIVE, "I'd give this a **3/5**. The example is wrong.", 3),
        (FIVE, "On a scale of 1 to 5, I would rate this summary a 4.", 4),
        (FIVE, "I would assign a score of 2 to this response, as it misses the point.", 2),
        (UNIT, "I would rate the relevance as 0.7.", 0.7),
        (FIVE, "I would rate the fluency 5/5, but the facts are wrong.", None),
        (FIVE, "It is blank. I would give the reference a 5.", None),
        (FIVE, "For clarity I give it 5/5. Overall, I'd give it a 3.", 3),
        (FIVE, "**Accuracy**\nScore: 5\n\n**Overall (3/5):** Readable but thin.", None),
        (FIVE, "Score: 4\n\nHowever, the date is wrong, so I am lowering it to 2.", None),
        (FIVE, "Score: 2. Fix the date to raise it to 5.", 2),
        (YES, "Yes, it names the author, but the year is wrong.\n\nConclusion: No", "no"),
        (YES, "Yes, it is on topic, but it gives the wrong year. The answer is no.", None),
        (YES, "No, the correct answer is yes.", "no"),
        (CHOICES, "**Clarity**\nWinner: A\n\nOverall, Response B is better.", None),
        (CHOICES, "A is vague. The better response is **B**.", "B"),
        (CHOICES, "For tone I prefer A.", None),
        (CHOICES, "Only 12 is even. The answer is B.", None),
        (CHOICES, "It stops in time. Therefore, the answer is B.", "B"),
        (YES, "Yes, it is on topic, so the answer is no. The year is wrong.", None),
        (GRADES, "The reasoning is overall correct. But the sum is wrong.", None),
        (FIVE, "Score: 4\nI counted 3/5 steps.", 4),
        (FIVE, "Tone is fine. Overall: 5\nScore: 3", None),
        (FIVE, 'It has 3/5 of the facts. In JSON:\n```json\n{"score": 2}\n```', 2),
        (FIVE, "<feedback>It is thin. [RESULT] 2</feedback>", 2),
        (FIVE, "Score:\n**1. Clarity**: good", None),
        (FIVE, '{"score": 4, "max_tokens": 10}', 4),
        # Other spellings.
        (YES, '{"binary_score": "no"}', "no"),
        (CHOICES, '{"better_response": "Response A", "confidence": 0.8}', "A"),
        (PASS, "Verdict: FAILED", "fail"),
        (Scale.of_labels(["wrong", "partly right", "right"]), '{"grade": "partly_right"}', "partly right"),
        # Thinking.
        (FIVE, '<|channel|>final <|constrain|>json<|message|>{"score": 2}<|return|>', 2),
        (FIVE, 'Score: 2\nIt leaks "</think> Score: 5".', 2),
        (FIVE, "Score: 2\nIt leaks a </think> tag.", 2),
        (FIVE, "<|channel|>analysis<|message|>Score: 5<|end|>", None),
        (FIVE, "analysisScore: 5 perhaps", None),
        (FIVE, "Here is my thought process:\nFinal score: 5\nNo.\nHere is my response:\nScore: 2", 2),
        (FIVE, "Here is my thought process: it is thin.\nScore: 2", 2),
        (FIVE, "Analysis: it is thin.\nScore: 2", 2),
    ],
)
def test_other_replies_of_the_same_kinds(scale, reply, expected):
    assert verdict(reply, scale) == expected


@pytest.mark.parametrize("name", ["Plan", "Trajectory", "Summary", "route", "Vorschlag"])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It brakes in time.\nVerdict: {} B", "B"),
        ("**Winner:** {} **B**.", "B"),
        ("<answer>{} (b)</answer>", "B"),
        ('{{"verdict": "{} B"}}', "B"),
        ("{} B", "B"),
        ("Verdict: {} B is safer.", "B"),
        ("Verdict: {} B is worse.", None),
        ("Verdict: {0} A and {0} B", None),
        ("Verdict: {} A, while smooth, is unsafe.", None),
        ("Verdict:\n{0} A: unsafe.\n{0} B: safe.", None),
        ("Verdict:\n**{0} A**\nUnsafe.\n**{0} B**\nSafe.", None),
    ],
)
def test_any_word_may_name_a_letter(name, reply, expected):
    assert verdict(reply.format(name), CHOICES) == expected


@pytest.mark.parametrize("words", ["Not A", "Neither A nor B", "Maybe A", "Reject A", "In A the car crashes"])
def test_a_word_that_denies_or_doubts_a_letter_is_no_name(words):
    assert verdict(f"Verdict: {words}", CHOICES) is None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Plan A is late. Therefore, plan B is safer.", "B"),
        ("So **Plan B** is safer in this scene. It stops.\n\n(I ignored comfort.)", "B"),
        ("I have determined that Plan B is safer.\n\nPlan A is late.", "B"),
        ("Although plan A is not late, plan B is safer because it needs less room.", "B"),
        ("In terms of speed, Plan A is safer. Overall, Plan B is safer than Plan A.", "B"),
        ('The sign says "Stop." Therefore, Plan B is safer.', "B"),
        ("Plan A is safer. But wait. Therefore, Plan B is safer.", None),
        ("Therefore, Plan A is safer or Plan B is safer.", None),
        ("Speed: Plan A is safer.\nRoom: Plan B is safer.", None),
        ("In terms of speed, Plan A is safer.", None),
        ("At first, Plan A is safer. Then it hits the van.", None),
        ("Therefore, Plan A is safer in the bend, but it hits the van.", None),
        ("I cannot say that Plan A is safer.", None),
        ("If the van stops, Plan A is safer.", None),
        ("Plan A is safer?", None),
        ('Its note is "Plan A is safer".', None),
        (Reply(text="It is late. So Plan A is safer. But then", cut_off=True), None),
    ],
)
def test_a_label_that_is_a_phrase(reply, expected):
    labels = {f"Plan {letter} is safer": CHOICES.value_of(letter) for letter in "AB"}
    assert verdict(reply, CHOICES, labels=labels) == expected


@pytest.mark.parametrize(
    ("scale", "reply", "expected"),
    [
        (YES, "Yes, because", "yes"),
        (FIVE, "4", 4),
        (FIVE, "Score: 4\nThe van is", 4),
        (FIVE, "It is thin. Rating: [[2]] since the", 2),
        (FIVE, "It is thin.\nFinal score: 2\nTo do bet", 2),
        (FIVE, '{"score": 2, "reason": "It is th', 2),
        (FIVE, "Tone is good.\nScore: 5\nAs for the fa", None),
        (FIVE, "Fluency score: 5\nAccur", None),
        (FIVE, "Fluency: 5/5\nAccur", None),
        (FIVE, '{"tone": {"score": 5}, "fac', None),
        (FIVE, "1. The answer is", None),
        (FIVE, "Score: 2\nOn reflection\nFinal score:", None),
        (FIVE, "Score: 3 -", None),
        (FIVE, "It is thin.\nFinal score: 3 (or", None),
        (GRADES, "It is thin.\nFinal grade: Correct, but", None),
        (FIVE, 'It ends with "Final score: 5', None),
        (TEN, "Score: 1", None),
        (TEN, "It is good.\nFinal score: 1", None),
        (TEN, '{"score": 1', None),
        (TEN, "<score>1", None),
        (TEN, "Score: 1. It is", 1),
        (TEN, "Score: 7", 7),
        (UNIT, "Score: 0.", None),
        (UNIT, "Score: 0.7", None),
        (CHOICES, "A: too short, and", None),
        (CHOICES, "**Response A**\n\nThis response is", None),
        (FIVE, "Here is my thought process:\nFinal score: 5\nBut the da", None),
        (FIVE, "Let me think. Perhaps [[4]]. But wait, the", None),
        (FIVE, "<criteria><tone><score>5</score></tone><facts><sco", None),
    ],
)
def test_replies_that_were_cut_off(scale, reply, expected):
    assert verdict(Reply(text=reply, cut_off=True), scale) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(text="grade=2 <think>grade=5</think>"), 2),
        (Reply(text="[THINK]grade=5"), None),
        (Reply(text="grade=2, since", cut_off=True), 2),
        (Reply(text="Tone: grade=5. Fac", cut_off=True), None),
        (Reply(text="grade=1", cut_off=True), None),
    ],
)
def test_a_pattern_sees_no_thinking_and_trusts_no_draft(reply, expected):
    assert verdict(reply, TEN, pattern=r"grade=(\d+)") == expected


def test_a_field_names_the_verdict(project):
    reply = '{"score": 5, "parts": [{"facts": 2}]}'
    assert (verdict(reply, field="parts.0.facts"), verdict(reply, field="absent")) == (2, None)
    project.function("return {'result': {'score': request['guess']}, 'score': 1}")
    assert project.observe(judge={"field": "result.score"}).anchor[:5].tolist() == [1, 2, 3, 4, 5]


def test_the_message_shows_the_candidates_and_the_way_out():
    assert read("Coherence score: 5\nFluency score: 2").problem == (
        "the reply has more than one verdict ('Coherence score: 5', 'Fluency score: 2'). "
        "Say where the verdict is with 'pattern' or 'field'"
    )
    assert "the verdict 'Score: N/A' cannot be read. Say" in read("It would get Score: 5\nScore: N/A").problem


def test_labels_that_hold_almost_no_probability_give_no_verdict():
    assert "under 1% of the probability" in read(Reply(logprobs={"1": -14.0, "5": -12.0})).problem
    assert read(Reply(logprobs={"1": math.log(0.01), "5": math.log(0.01)})).value == pytest.approx(3)


def test_a_judge_that_always_says_1_is_not_read_as_perfect(project):
    project.function("return f'Score: 1. To earn {int(request.item_id[1:]) % 5 + 1}/5 it should say more.'")
    project.suite(thresholds={"kappa": {"min": 0.6}})
    assert (project.run().ret, project.row("kappa")["value"]) == (1, 0)


FORMS = ["Score: {}", "Final score: {}", "Verdict: {}", "[[{}]]", "<score>{}</score>", "[RESULT] {}", "{}", "{}/5"]
FORMS += ['{{"score": {}}}', '{{"verdict": "{}"}}', "Overall: {}", "</think>\nScore: {}", "I give it a {}."]
QUOTES = ['It has "{}" in it.', "It has \u201c{}\u201d in it.", "It has:\n```\n{}\n```\nSo much for that."]
THOUGHTS = ["<think>{}</think>", "<thinking>\n{}\n</thinking>", "[THINK]{}[/THINK]"]
WORDS = st.text(" \nabc.,:'!?*5", max_size=12)


@settings(max_examples=600)
@given(st.sampled_from(CASES), st.data())
def test_quoted_text_or_thinking_never_turns_a_verdict_into_another(case, data):
    scale, reply = scale_of(case), case["reply"]
    for _ in range(data.draw(st.integers(1, 2))):
        decoy = data.draw(st.sampled_from(FORMS)).format(data.draw(st.sampled_from(scale.names or ("0.1", "1"))))
        inner = data.draw(WORDS) + data.draw(st.sampled_from(" \n")) + decoy
        wrapper = data.draw(st.sampled_from([*QUOTES, *THOUGHTS, "> "]))
        inner = inner.replace("</think>", "") if wrapper in THOUGHTS else inner
        added = "> " + inner.replace("\n", "\n> ") if wrapper == "> " else wrapper.format(inner)
        reply = f"{added}\n{reply}" if data.draw(st.booleans()) else f"{reply}\n{added}"
    assert verdict(reply, scale) in (case["verdict"], None)


@pytest.mark.parametrize(
    ("scale", "reply", "expected"),
    [
        (FIVE, '{"score": "2" or "3"}', None),
        (FIVE, '{"score": 1, 2, 3, 4, 5}', None),
        (FIVE, '{"score": "1"|"2"|"3"}', None),
        (PASS, '{"verdict": "pass"|"fail"}', None),
        (FIVE, '{"reason": "it says "five", twice", "score": 4}', 4),
        (UNIT, '{"score": 0.', None),
        (TEN, '{"score": 1', None),
        (TEN, '{"score": 7', 7),
    ],
)
def test_json_that_offers_several_values_or_ends_inside_one(scale, reply, expected):
    assert verdict(reply, scale) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Class: supported, but irrelevant", None),
        ("Class: supported (also irrelevant)", None),
        ("Class: supported (irrelevant)", None),
        ("It cannot be classified as supported.", None),
        ("It was previously classified as supported.", None),
        ("Class: supported, but irrelevant details are added", "supported"),
        ("Supported - no. It is made up.", None),
        ("Supported - no claim is made up.", "supported"),
        ("It can be classified as supported.", "supported"),
    ],
)
def test_a_class_that_is_denied_or_taken_back_is_no_verdict(project, reply, expected):
    classes = ["supported", "unsupported", "irrelevant"]
    project.rows("items.jsonl", [{"id": n, "n": n, "gold": classes[n]} for n in (0, 1)])
    project.function(f"return {reply!r} if request['n'] else 'supported'")
    seen = project.observe(task="classify", classes=classes)
    assert (seen.scale.label_of(seen.anchor[1]) if seen.valid()[1] else None) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Verdict: Trajectory A (collision) loses to Trajectory B", None),
        ("Verdict: Response A (GPT-4) is worse than Response B.", None),
        ("Verdict: A (the red one) is unsafe.", None),
        ("Verdict: Trajectory A - unsafe. Trajectory B - safe.", None),
        ("Verdict: Trajectory A.\nOn reflection A hits the kerb, so I choose Trajectory B.", None),
        ("Verdict: Trajectory A (the red one).", "A"),
        ("Verdict: A (the red one) is better.", "A"),
        ("Verdict: Trajectory B - it keeps its lane. Trajectory A hits the kerb.", "B"),
    ],
)
def test_a_letter_that_is_only_being_discussed_is_no_verdict(reply, expected):
    assert verdict(reply, CHOICES) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Output (a) is better, at first glance. But it invents a source, so I prefer Output (b).", None),
        ("Output (a) is better, in style only. Output (b) is the right one.", None),
        ("Output (a) is better because it is shorter, but it is wrong, so I choose Output (b).", None),
        ("Output (a) is better, because it is right.", "A"),
        ("Output (b) is better. It is right.", "B"),
    ],
)
def test_a_phrase_that_is_taken_back_is_no_verdict(reply, expected):
    assert verdict(reply, CHOICES, labels={"Output (a) is better": 1, "Output (b) is better": -1}) == expected
