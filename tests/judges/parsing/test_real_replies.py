"""Real judges' replies, against the verdicts that their datasets record."""

import json
from collections import Counter

from judgetests.tasks.pairwise import CHOICES
from tests.judges.parsing.test_reply_rule import YES, verdict


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_reasoned_replies_are_read_with_labels_alone(reference_data):
    labels = {f"Output ({letter.lower()}) is better": CHOICES.value_of(letter) for letter in "AB"}
    recorded = rows(reference_data / "llmbar/verdicts/gpt4-cot.jsonl")
    pairs = Counter((verdict(row["output"], CHOICES, labels=labels), row["verdict"]) for row in recorded)
    assert pairs["A", "B"] == pairs["B", "A"] == 0
    assert pairs["A", "A"] + pairs["B", "B"] >= 0.97 * 838


def test_short_replies_are_read_as_llmbar_read_them(reference_data):
    paths = [path for path in (reference_data / "llmbar/verdicts").iterdir() if path.stem != "gpt4-cot"]
    recorded = [row for path in paths for row in rows(path)]
    assert len(recorded) == 7 * 838
    assert [verdict(row["output"] or "", CHOICES) for row in recorded] == [row["verdict"] for row in recorded]


def test_replies_that_open_with_yes_or_no(reference_data):
    gold = {row["id"]: row["gold"] for row in rows(reference_data / "nq301/items.jsonl")}
    verdicts = {row["id"]: verdict(row["output"], YES) for row in rows(reference_data / "nq301/verdicts/gpt4.jsonl")}
    assert list(verdicts.values()).count(None) == 11
    assert sum(verdicts[item] == ("no", "yes")[gold[item]] for item in gold) == 1255
