import re

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgetests.base.errors import SuiteError
from judgetests.prompts.templates import render
from judgetests.prompts.view import View
from judgetests.tasks.pairwise import CHOICES, Pairwise
from tests.project import PAIRS

columns = st.sampled_from(
    ["a", "b", "a_image", "b_image", "ep_a", "ep_b", "a_only", "x_a_2", "x_b_2", "a_x_a", "b_x_b", "data"]
)


@given(st.dictionaries(columns, st.text()))
def test_a_double_flip_is_no_flip(fields):
    view = View(fields, {}, Pairwise(CHOICES))
    assert view.flip().flip() == view


def test_everything_of_a_candidate_moves_with_it():
    view = View(
        {"a": 1, "b": 2, "a_bev": 3, "b_bev": 4, "ep_a": 5, "ep_b": 6, "data": 7, "a_only": 8}, {}, Pairwise(CHOICES)
    )
    assert view.flip().fields == {"a": 2, "b": 1, "a_bev": 4, "b_bev": 3, "ep_a": 6, "ep_b": 5, "data": 7, "a_only": 8}
    assert view.candidate("b").fields == {"candidate": 2, "candidate_bev": 4, "ep_candidate": 6, "data": 7, "a_only": 8}


@given(st.text() | st.sampled_from(["{{ 7 * 7 }}", "{% raw %}", "<b>&", "{# x #}"]))
def test_item_text_is_never_template_source(text):
    assert render("<{{ candidate }}>", {"candidate": text}) == (f"<{text}>",)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{{ gold }}", "a prompt never sees gold"),
        ("{{ gues }}", "on item 'i00' of items.jsonl: prompt: 'gues' is undefined. Did you mean 'guess'"),
        ("{{ guess.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_template_sees_only_the_items_fields(project, prompt, message):
    with pytest.raises(SuiteError, match=message):
        project.observe(judge={"prompt": prompt})


def test_a_prompt_can_be_a_file_and_spell_a_column_as_its_header_does(project):
    project.write("prompts/grade.j2", "Guess {{ Guess }}\n")
    project.function("return 5 if request.prompt == 'Guess 2' else 1")
    assert project.observe(judge={"prompt": "prompts/grade.j2"}).anchor[:3].tolist() == [1, 5, 1]


@pytest.mark.parametrize(
    ("prompt", "anchor", "flipped"),
    [
        ("A {{ a.bev }} B {{ b.bev }}", ["A ", "1.png", " B ", "2.png"], ["A ", "2.png", " B ", "1.png"]),
        (
            "{{ a.text }}?",
            ["a.bev: ", "1.png", "\n", "b.bev: ", "2.png", "\n", "x?"],
            ["a.bev: ", "2.png", "\n", "b.bev: ", "1.png", "\n", "y?"],
        ),
    ],
)
def test_images_stand_where_the_template_puts_them_or_else_first(project, prompt, anchor, flipped):
    for n in (1, 2):
        PIL.Image.new("L", (n, n)).save(project.path / f"{n}.png")
    pair = {"id": 1, "b": {"text": "y", "bev": "2.png"}, "a": {"text": "x", "bev": "1.png"}, "gold": "A"}
    project.rows("items.jsonl", [pair])
    project.function("return 'A'")
    collector = project.collector(task="pairwise", judge={"prompt": prompt}, dataset={"images": ["a.bev", "b.bev"]})
    collector.collect(["position_flip"])
    shown = [
        [part if isinstance(part, str) else part.path.name for part in samples[0][0].requests[0].parts]
        for samples in collector.evidence_so_far().readings.values()
    ]
    assert shown == [anchor, flipped]


def shown(project, rows, perturbation="anchor", **keys):
    """The requests for the first row."""
    project.rows("items.jsonl", [{"id": n, "gold": "A"} | row for n, row in enumerate(rows)])
    collector = project.collector(task="pairwise", thresholds={"rr": {"min": 0.5}}, **keys)
    return collector.questions(collector.items, [perturbation])[perturbation][0][0].requests


@pytest.mark.parametrize(
    ("sources", "of_a", "of_b", "alone"),
    [
        (("a", "b"), "answer_a_turn2", "answer_b_turn2", "answer_candidate_turn2"),
        (("a", "b"), "Answer A (turn 2)", "Answer B (turn 2)", "answer candidate (turn 2)"),
        (("a", "b"), "model-a", "model-b", "model-candidate"),
        (("a", "b"), "a.text", "b.text", "candidate.text"),
        (("a", "b"), "a2", "b2", "candidate2"),
        (("a", "b"), "answerATurn2", "answerBTurn2", "answercandidateturn2"),
        (("a", "b"), "a_vs_a", "b_vs_b", "candidate_vs_candidate"),
        (("a", "b"), "is_a_joke_a", "is_a_joke_b", "is_a_joke_candidate"),
        (("answer_a", "answer_b"), "answer_a_turn2", "answer_b_turn2", "answer_candidate_turn2"),
        (("response_1", "response_2"), "response_1_turn2", "response_2_turn2", "candidate_turn2"),
        (("left answer", "right answer"), "left_image", "right_image", "candidate_image"),
        (("gpt4", "llama"), "turn2_gpt4", "turn2_llama", "turn2_candidate"),
    ],
)
def test_a_sides_columns_move_with_it_however_they_are_named(project, sources, of_a, of_b, alone):
    question = {"turn_1": 5, "turn_2": 6, "option_a": 7, "option_b": 8, "option_c": 9, "choices": {"A": 1, "B": 2}}
    rows = [{sources[0]: "x", sources[1]: "y", of_a: "more x", of_b: "more y", **question}]
    dataset = {"columns": dict(zip("ab", sources, strict=True))}
    (flipped,) = shown(project, rows, "position_flip", dataset=dataset)
    assert flipped.fields == {"id": "0", "a": "y", "b": "x", of_a.lower(): "more y", of_b.lower(): "more x", **question}
    assert [request.fields for request in shown(project, rows, dataset=dataset, judge={"scale": [1, 2]})] == [
        {"id": "0", "candidate": text, alone: f"more {text}", **question} for text in "xy"
    ]


def test_a_questions_only_two_options_stay_in_place(project):
    options = {"option_a": "brake", "option_b": "steer"}
    (flipped,) = shown(project, [{"a": "x", "b": "y", **options}], "position_flip")
    assert flipped.fields == {"id": "0", "a": "y", "b": "x", **options}


def test_twins_within_an_object_move_too(project):
    rows = [{"a": {"x_a": 1, "x_b": 2}, "b": "y", "turn2": {"A": "more x", "B": "more y", "asked": "q"}}]
    (flipped,) = shown(project, rows, "position_flip")
    assert (flipped["b"], flipped["turn2"]) == ({"x_a": 1, "x_b": 2}, {"A": "more y", "B": "more x", "asked": "q"})
    rows = [{"a": "x", "b": "y", "turns": [{"answer_a": 1, "answer_b": 2}]}]
    assert shown(project, rows, judge={"scale": [1, 2]})[1]["turns"] == [{"answer_candidate": 2}]


def test_a_column_moves_even_where_its_row_lacks_the_twin(project):
    rows = [{"a": "x", "b": "y", "a_tool": "of x"}, {"a": "x", "b": "y", "b_tool": "of y"}]
    assert shown(project, rows, "position_flip")[0].fields == {"id": "0", "a": "y", "b": "x", "b_tool": "of x"}
    assert [request.get("candidate_tool") for request in shown(project, rows, judge={"scale": [1, 2]})] == [
        "of x",
        None,
    ]


def test_a_perfect_judge_of_second_turns_is_consistent(project):
    project.pairwise_suite("return 'A' if request['answer_a_turn2'] == 'good' else 'B'", thresholds={"rr": {"min": 1}})
    turns = [{"answer_a_turn2": pair["a"], "answer_b_turn2": pair["b"]} for pair in PAIRS]
    project.rows("items.jsonl", [pair | turn for pair, turn in zip(PAIRS, turns, strict=True)])
    project.run()
    assert project.row("rr")["value"] == 1


def prompt_of(project, **judge):
    project.rows("items.jsonl", [{"id": 1, "gold": 1, "Question": "q", "answer": "x", "my note": "n", "score": 2}])
    collector = project.collector(judge=judge, dataset={"columns": {"candidate": "answer", "gold": "score"}})
    return collector.questions(collector.items, ["anchor"])["anchor"][0][0].requests[0].prompt


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        ({"prompt": "{{ candidate }}\n{question}"}, "prompt: line 2 has {question}, which would be sent as it is"),
        ({"prompt": "{{ candidate }} { Question }"}, "Write {{ question }}"),
        ({"prompt": "{{ candidate }} $question"}, "Write {{ question }}"),
        ({"prompt": "{{ candidate }} %(question)s"}, "Write {{ question }}"),
        ({"prompt": "{{ candidate }} {question!r}"}, "Write {{ question }}"),
        ({"prompt": '{{ candidate }} {"asked": "{question[text]}"}'}, "Write {{ question.text }}"),
        ({"prompt": "{{ question }} {answer}"}, "Write {{ candidate }}"),
        ({"prompt": "{{ question }} {my note}"}, "columns: {my_note: my note} and write {{ my_note }}"),
        ({"prompt": "{{ question }} {rubric}", "rubric": "Be fair"}, "Write {{ rubric }}"),
        ({"prompt": "{{ candidate }}", "system": "On {question}"}, "system: line 1 has {question}"),
        ({"rubric": "Does it answer {question}?"}, "take it out and write {{ question }} in the prompt"),
        ({"rubric": {"levels": {"1": "Ignores {question}"}}}, "rubric: line 1 has {question}"),
    ],
)
def test_a_column_in_single_braces_is_an_error(project, judge, message):
    with pytest.raises(SuiteError, match=re.escape(message)):
        prompt_of(project, **judge)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('{"question": "...", "score": {"n": 1} }', '{"question": "...", "score": {"n": 1} }'),
        ("{question: 1} {question:1} Score: {score} {other}", "{question: 1} {question:1} Score: {score} {other}"),
        ("{% raw %}{question}{% endraw %} {{ '{question}' }}{# {question} #}", "{question} {question}"),
    ],
)
def test_other_braces_are_sent_as_they_are(project, source, text):
    assert prompt_of(project, prompt="{{ candidate }} " + source) == f"x {text}"
