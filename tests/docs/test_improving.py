"""The loop of docs/improving.md, run as a reader would."""

import csv
import re

from benchmarks.stub_server import completion
from tests.docs.pages import blocks
from tests.docs.reader import Reader
from tests.judges.endpoint.served import prompt


def truth(number):
    return "pass" if number % 2 else "fail"


def judge(body):
    """Misses one item in nine, unless it is asked whether the answer is correct. Politeness passes everything."""
    text = prompt(body)
    number = int(re.search(r"Answer: It is (\d+)", text)[1])
    is_missed = number % 9 == 0 and "correct" not in text
    return completion("pass" if "polite" in text else truth(number + is_missed))


def test_the_loop_ends_with_a_better_prompt(tmp_path, serve):
    suite, template, label, record, quick_look, optimiser = blocks("docs/improving.md")
    rows = "".join(f"q{n},What is {n} + 0?,It is {n}.\n" for n in range(260))
    (tmp_path / "answers.csv").write_text(f"id,question,candidate\n{rows}")
    reader = Reader(tmp_path, serve(judge))
    reader.follow([suite, template, label])
    reader.sees("label.html: 200 items drawn at random from 260 with no label.")

    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "gold"), *((f"q{n}", truth(n)) for n in range(200))])
    reader.follow([record, quick_look])
    (tmp_path / "tune.py").write_text(optimiser[2].replace("prompts = [", 'prompts = ["{% if", '))
    reader.run("python tune.py")
    assert "correct" in (tmp_path / "suites/prompt.j2").read_text()

    reader.run("pytest suites/")
    reader.sees("Better than the baseline")
