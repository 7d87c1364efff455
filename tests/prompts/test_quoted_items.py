"""A judge is not tested on items that its fixed prompt quotes."""

import json

import pytest

import judgetests
from judgetests.data.items import Item
from judgetests.prompts.quoted_items import quoted_items
from tests.project import output

ROWS = [
    {
        "id": f"i{n}",
        "question": "What does the car ahead do next?",
        "candidate": f"It yields to cyclist number {n}, then turns.",
        "gold": n % 5 + 1,
    }
    for n in range(10, 30)
]
PASTED = "\n".join(f"{row['question']} {row['candidate']} -> {row['gold']}" for row in ROWS[3:5])
LONG = " ".join(f"word{n}" for n in range(100))


def found(prompt, *candidates):
    items = [Item(str(n), {"id": str(n), "candidate": cell}, 1, str(n), {}) for n, cell in enumerate(candidates)]
    return [int(item.id) for item in quoted_items([prompt], items)]


@pytest.mark.parametrize(
    ("prompt", "candidate"),
    [
        ("Example: THE VAN DOESN\u2019T STOP\n at the red light -> 1", "The van doesn't stop at the red light."),
        (json.dumps({"text": "The van stops.\nThen the bus goes on."}), "The van stops.\nThen the bus goes on."),
        (f"{LONG[:200]}... is a 2", LONG),
        (f"...{LONG[-200:]} is a 2", LONG),
        ("例如前方车辆正在减速让行。", "前方车辆正在减速让行。"),
        (json.dumps("前方车辆正在减速让行。"), "前方车辆正在减速让行。"),
        ("user: Why has the bus stopped here?", [{"role": "user", "content": "Why has the bus stopped here?"}]),
    ],
)
def test_a_quotation_is_found_however_it_was_pasted(prompt, candidate):
    assert found(prompt, "The lane is clear for a long way.", candidate) == [1]


def test_short_and_repeated_texts_do_not_count_but_a_copied_row_does():
    assert found("Say Yes. Or: It is raining.", "Yes.", "It is raining.") == []
    shared = [Item(row["id"], row, 1, row["id"], {}) for row in ROWS]
    assert quoted_items([ROWS[0]["question"]], shared) == []
    assert [item.id for item in quoted_items([PASTED], [*shared, Item("copy", ROWS[3], 1, "copy", {})])] == [
        "i13",
        "i14",
        "copy",
    ]


@pytest.mark.parametrize(
    "judge",
    [
        {"prompt": PASTED + "{{ candidate }}"},
        {"system": PASTED, "prompt": "{{ candidate }}"},
        {"rubric": {"criteria": PASTED.splitlines()}},
        {"options": {"examples": ROWS[3:5]}},
        {"depends_on": "*.txt"},
        {"function": "pasted.py:judge"},
        {"function": "listed.py:judge"},
        {"function": "examples.py:judge"},
    ],
    ids=lambda judge: next(iter(judge)),
)
def test_it_is_an_error_wherever_the_prompt_is_kept(project, judge):
    project.rows("items.jsonl", ROWS)
    project.write("prompt.txt", PASTED)
    project.write("pasted.py", f"PROMPT = {PASTED!r}\n\ndef judge(request):\n    return len(PROMPT) % 5 + 1")
    project.write("listed.py", f"TURNS = [{{'content': {PASTED!r}}}]\n\ndef judge(request):\n    return len(TURNS)")
    examples = [(row["candidate"], row["gold"]) for row in ROWS[3:5]]
    project.write("examples.py", f"EXAMPLES = {examples!r}\n\ndef judge(request):\n    return len(EXAMPLES)")
    project.suite(judge=judge)
    result = project.run()
    result.assert_outcomes(errors=2)
    assert "judge 'j' on items.jsonl: its prompt quotes 2 items that it is tested on: i13, i14." in output(result)
    assert project.take_calls() == []


def test_a_sealed_item_that_is_quoted_is_only_counted(project):
    project.rows("items.jsonl", [row | {"odd": n % 2} for n, row in enumerate(ROWS)])
    project.suite(judge={"prompt": PASTED + "{{ candidate }}"}, dataset={"sealed": {"odd": 1}})
    assert "tested on: i14 and 1 sealed item." in output(project.run())


def test_exemplars_and_the_dataset_itself_are_no_fixed_prompt(project):
    project.rows("items.jsonl", [row | {"guess": row["gold"]} for row in ROWS])
    project.suite(judge={"exemplars": {"path": "items.jsonl"}, "depends_on": "*.jsonl"})
    project.run().assert_outcomes(passed=2)


def test_a_function_beside_its_rows_quotes_nothing(workbench):
    known = {row["candidate"]: row["gold"] for row in ROWS}
    suite = {"task": "score", "datasets": {"d": ROWS}, "thresholds": {"kappa": {"min": 0.9}}}
    assert judgetests.evaluate(
        suite | {"judges": {"j": lambda request: known[request["candidate"]]}}, progress=False
    ).passed
