"""The pages on judges, run as a reader would."""

import math
import re

import pytest
import yaml

from benchmarks.stub_server import completion
from judgetests.evidence.replies import Reply
from tests.docs.pages import example
from tests.judges.endpoint.served import prompt
from tests.judges.parsing.test_parsing import read
from tests.project import ITEMS, REPOSITORY, output

ANSWERS = [
    {"reference": "The light is red.", "candidate": "The light is green.", "gold": 1},
    {"reference": "The light is red.", "candidate": "It is red.", "gold": 5},
]


def judges(page, holding="", **replaced):
    written = yaml.safe_load(example(page, "yaml", holding))["judges"]
    return {name: judge | replaced for name, judge in written.items()}


def text_of(page):
    return (REPOSITORY / "docs" / f"{page}.md").read_text(encoding="utf-8")


def test_the_first_judge_is_sent_the_prompt_that_is_shown(project, serve):
    server = serve(lambda body: completion("No, the colours differ." if "green" in prompt(body) else "Yes."))
    project.rows("items.jsonl", ANSWERS)
    seen = project.observe(judges=judges("judges", base_url=server.url))
    assert seen.anchor.tolist() == seen.gold.tolist()
    assert example("judges", "text").strip() in map(prompt, server.bodies)


def test_the_replay_example(project):
    project.write("verdicts.csv", "key,judge score\n" + "".join(f"{item['id']},{item['guess']}\n" for item in ITEMS))
    assert project.observe(judges=judges("judges", "replay")).anchor.tolist() == [item["guess"] for item in ITEMS]


def test_the_endpoint_example(project, serve, monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", "a-made-up-key")
    server = serve(lambda body: completion(f"I compared them.\nScore: {1 if 'green' in prompt(body) else 5}"))
    project.rows("items.jsonl", ANSWERS)
    project.suite(judges=judges("endpoints", base_url=server.url))
    project.run().assert_outcomes(passed=2)
    assert [headers["authorization"] for headers in server.headers] == ["Bearer a-made-up-key"] * len(ANSWERS)


def test_the_python_judge_example(project):
    project.write("my_judge.py", example("functions", "python"))
    project.rows("items.jsonl", [{"question": "Why?", "candidate": "So."[3 * n :], "gold": 5 - 4 * n} for n in (0, 1)])
    project.suite(judges=judges("functions"))
    project.run().assert_outcomes(passed=2)


@pytest.mark.models
def test_the_local_model_example(workbench, tmp_path):
    from tests.judges.local import tiny_models

    model = tiny_models.reciting(tmp_path, "{{ messages[0].content }}{{ '\\n' }}", ["\n", "Yes", "No"])
    workbench.rows("items.jsonl", ANSWERS)
    assert workbench.observe(judges=judges("local-models", model=model)).anchor == pytest.approx([5, 5], abs=0.01)


def test_the_expected_score_is_worked_out_as_shown():
    yes, no, score = re.search(r"of ([\d.]+) and \"No\" has ([\d.]+),.* = (\d)", text_of("local-models")).groups()
    reply = Reply(logprobs={"Yes": math.log(float(yes)), "No": math.log(float(no))})
    assert read(reply, labels={"No": 1, "Yes": 5}).value == pytest.approx(int(score))


def test_the_replies_are_read_as_the_table_says():
    rows = re.findall(r"(?m)^\| `(.*)` \| (\d|Invalid)", text_of("replies"))
    assert len(rows) == 6
    assert [("Invalid" if read(reply).problem else f"{read(reply).value:g}") for reply, _ in rows] == [
        shown for _, shown in rows
    ]


@pytest.mark.parametrize(("name", "reply"), [("in_json", '{"result": {"stars": 2}}'), ("in_text", "stars=4 stars=2")])
def test_saying_where_the_verdict_is(project, name, reply):
    project.function(f"return {reply!r}")
    assert set(project.observe(judge=judges("replies")[name]).anchor) == {2}


def test_a_run_that_stopped_is_finished_as_shown(project):
    project.function("if os.path.exists(request.item_id):\n    raise OSError\nreturn request['guess']")
    project.suite("suites/s.yaml", judge={"function": "../judge.py:judge"}, dataset={"path": "../items.jsonl"})
    fault = project.write("i15", "")
    shown = example("judges", "text", "--judge-resume").strip()
    # pytester adds a flag of its own, which the command repeats.
    assert shown in re.sub(r" --basetemp=\S+", "", output(project.run("suites/")))
    fault.unlink()
    project.take_calls()
    project.run(*shown.partition(": pytest ")[2].split()).assert_outcomes(passed=2)
    assert len(project.take_calls()) == 5
