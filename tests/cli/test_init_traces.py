"""What `init` makes of contexts, traces, and files that keep a judge's scores with people's."""

import csv
import json
import re
import shlex

import pytest

from judgetests.cli.main import main
from tests.cli.test_init_proposals import SERVED, grade, printed_flags, proposed, rows, text
from tests.cli.test_init_questions import refused
from tests.docs.test_traces import COMMENTS, save_exports


def chat(n):
    call = {"id": "c", "function": {"name": "search", "arguments": {"rating": "five stars"}}}
    return [{"role": "user", "content": f"Find inn {n}."}, {"role": "assistant", "tool_calls": [call]}]


def passages(n):
    return [f"First passage on {n}.", f"Second passage on {n}."]


def first_prompt(project):
    ((_, requests),) = project.open(project.path / "suite.yaml").collector.batches(["anchor"])
    return next(request.prompt for request in requests if request.item_id == "0")


@pytest.mark.parametrize(
    ("columns", "flags", "expected"),
    [
        ({"contexts": passages, "answer": text}, [], "Context:\nFirst passage on 0."),
        ({"context": lambda n: f"P{n}", "answer": text}, [], "Context:\nP0"),
        ({"trace": chat}, [], "Trace:\nuser: Find inn 0."),
        ({"trace": chat, "answer": text}, [], "Trace:\nuser: Find inn 0."),
        ({"messages": chat}, [], "Trace:\nuser: Find inn 0."),
        ({"messages": chat, "answer": text}, ["--context", "messages"], "Trace:\nuser: Find inn 0."),
        ({"found": passages, "steps": chat, "answer": text}, ["--context", "found,steps"], "on 0.\n\nTrace:\nuser"),
        ({"log": passages}, ["--context", "log", "--candidate", ""], "Trace:\nFirst passage on 0."),
        (
            {"trace": "t1", "run": lambda n: {"steps": chat(n)}},
            ["--context", "run.steps", "--gold", "gold"],
            "Trace:\nuser: Find inn 0.",
        ),
    ],
)
def test_a_model_is_shown_contexts_and_traces(project, columns, flags, expected):
    project.rows("d.jsonl", rows(id=int, gold=grade, **columns))
    proposed(project, "d.jsonl", *flags, *SERVED)
    assert expected in first_prompt(project)


@pytest.mark.parametrize(
    ("name", "cell", "flags"),
    [
        ("messages", chat, []),
        ("trace", lambda n: f"tr-{n}", []),
        ("context", lambda n: {"span_id": f"s{n}"}, []),
        ("contexts", passages, ["--context", ""]),
    ],
)
def test_what_is_no_context_stays_a_note(project, name, cell, flags):
    project.rows("d.jsonl", rows(gold=grade, candidate=text, **{name: cell}))
    assert proposed(project, "d.jsonl", "--gold", "gold", "--candidate", "candidate", *flags)[1] == {"notes": [name]}


def test_a_trace_does_not_stand_in_for_an_unknown_candidate(project):
    project.rows("d.jsonl", rows(gold=grade, trace=chat, final=text))
    refused(project, "--gold", "gold", *SERVED)


@pytest.mark.parametrize("as_saved", [list, json.dumps])
@pytest.mark.parametrize("column", ["trace", "steps", "run.steps"])
def test_labels_inside_a_trace_are_hidden_and_its_content_is_not(project, column, as_saved):
    def rated(n):
        trace = as_saved([message | {"metadata": {"human_rating": "dreadful"}} for message in chat(n)])
        return {"steps": trace} if "." in column else trace

    project.rows("d.jsonl", rows(id=int, gold=grade, **{column.partition(".")[0]: rated}))
    proposed(project, "d.jsonl", "--context", column, *SERVED)
    assert "five stars" in first_prompt(project) and "dreadful" not in first_prompt(project)


def test_contexts_do_not_stand_in_for_the_question(project, capsys):
    project.rows("d.jsonl", rows(gold=grade, answer=text, contexts=passages, asked=lambda n: f"Where is inn {n}?"))
    refused(project, "--gold", "gold", "--candidate", "answer", *SERVED)
    assert "--question asked" in capsys.readouterr().err


def test_a_function_is_given_the_contexts(project):
    project.rows("d.jsonl", rows(gold=grade, answer=text, found=passages))
    project.write("mine.py", "def grade(answer, found): ...")
    suite, _ = proposed(project, "d.jsonl", "--context", "found", "--function", "mine.py:grade")
    assert suite["judges"]["mine"]["args"] == {"answer": "candidate", "found": "context"}


def scored(*tags):
    """Each item's first score is the person's."""
    return rows(id=int, answer=text, scores=lambda n: [tag | {"value": grade(n + i)} for i, tag in enumerate(tags)])


@pytest.mark.parametrize("gold", ["scores.*.{},scores.*.value", "scores.*.value"])
@pytest.mark.parametrize(
    ("key", "person", "judge"),
    [("source", "ANNOTATION", "EVAL"), ("name", "mine", "theirs"), ("annotator", "r1", "gpt-4o"), ("by", "r1", "x9")],
)
def test_a_list_of_mixed_scores_is_not_taken_for_raters(project, capsys, gold, key, person, judge):
    project.rows("d.jsonl", scored({key: person}, {key: judge}))
    refused(project, "--gold", gold.format(key), "--candidate", "answer")
    assert "--rows scores " in capsys.readouterr().err
    flags = f"--rows scores --where {key}={person} --gold value --candidate parent.answer --id parent.id"
    proposed(project, "d.jsonl", *flags.split(), "--scale", "1..5")
    items = project.open(project.path / "suite.yaml").collector.items
    assert {item.id: item.gold for item in items} == {str(n): grade(n) for n in range(20)}


def test_where_cannot_pick_among_a_lists_scores(project):
    project.rows("d.jsonl", scored({"source": "ANNOTATION"}, {"source": "EVAL"}))
    flags = "--gold scores.*.value --candidate answer --scale 1..5 --where scores.*.source=ANNOTATION"
    refused(project, *flags.split())


def test_a_list_of_one_score_may_be_mixed_too(project):
    source = ["ANNOTATION", "EVAL"]
    project.rows("d.jsonl", rows(answer=text, scores=lambda n: [{"source": source[n % 2], "value": grade(n)}]))
    refused(project, "--gold", "scores.0.value", "--candidate", "answer")


def test_a_list_of_raters_needs_no_question(project):
    project.rows("d.jsonl", scored({"annotator": "r1"}, {"annotator": "r2"}))
    _, keys = proposed(project, "d.jsonl", "--gold", "scores.*.value", "--candidate", "answer", "--scale", "1..5")
    assert keys["raters"] == ["scores.*.value"]


def test_all_of_a_lists_scores_may_be_peoples(project, capsys):
    with (project.path / "d.csv").open("w", newline="") as file:
        entries = scored({"source": "web"}, {"source": "api"})
        csv.writer(file).writerows([entries[0], *(row.values() for row in entries)])
    flags = ["--gold", "scores.*.value", "--candidate", "answer", "--scale", "1..5"]
    assert main(["init", "d.csv", *flags]) == 2
    assert proposed(project, "d.csv", *flags, *printed_flags(capsys, "all of them"))[1]["raters"] == ["scores.*.value"]
    assert len(project.open(project.path / "suite.yaml").collector.items) == 20


def test_a_judge_is_not_taken_for_a_rater(project, capsys):
    raters = ["r1", "r2", "gpt-4o"]
    project.rows("d.jsonl", [row for rater in raters for row in rows(id=int, answer=text, gold=grade, rater=rater)])
    refused(project)
    assert "--where rater=r1,r2 " in capsys.readouterr().err


def test_who_wrote_an_answer_is_not_who_labelled_it(project):
    writers = ["human", "llm"]
    project.rows("d.jsonl", rows(answer=text, label=grade, model=lambda n: writers[n % 2]))
    assert proposed(project, "d.jsonl")[1]["system"] == "model"


@pytest.mark.parametrize(
    "command",
    [
        "langfuse_scores.jsonl",
        "langfuse_scores.jsonl --gold value --candidate '' --scale 0,1",
        "langfuse_scores.jsonl --gold value --candidate '' --scale 0,1 --where source=ANNOTATION",
        "langsmith_feedback.jsonl --gold score --candidate '' --scale 0,1",
        "langsmith_feedback.jsonl --gold score --candidate '' --scale 0,1 --where feedback_source.type=app",
        "langsmith_runs.jsonl --gold feedback_stats.truthful.avg --context outputs.messages",
        "phoenix_annotations.jsonl --gold result.label --candidate ''",
        "mlflow.jsonl",
        "mlflow.jsonl --gold assessments.*.feedback.value --candidate '' --scale false,true",
        "mlflow.jsonl --rows assessments --gold feedback.value --candidate '' --scale false,true",
        "promptfoo.json --rows results.results",
        "promptfoo.json --rows results.results --gold success --candidate response.output --scale false,true",
        "promptfoo.json --rows results.results.*.gradingResult.componentResults --gold pass --candidate ''",
    ],
)
def test_mixed_scores_of_an_export_lead_to_the_recipes(project, capsys, command):
    save_exports(project)
    assert main(["init", *shlex.split(command)]) == 2
    assert "docs/traces.md" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", ["langfuse_observations.jsonl", "phoenix_spans.jsonl", "inspect.json --rows samples"]
)
def test_no_gold_is_guessed_in_the_other_exports(project, capsys, command):
    save_exports(project)
    assert main(["init", *command.split()]) == 2
    assert "which column holds the true labels?" in capsys.readouterr().err


MLFLOW = (
    "mlflow.jsonl --rows assessments --where source.source_type=HUMAN --where assessment_name=truthful "
    "--where valid=true --gold feedback.value --id trace_id --rater source.source_id --scale false,true"
)


@pytest.mark.parametrize(
    "command",
    [
        f"{MLFLOW} --context parent.response.messages",
        f"{MLFLOW} --context parent.trace --candidate ''",
        "inspect.json --rows samples --gold scores.human.value --candidate '' --scale I,C",
        "promptfoo.json --rows results.results.*.gradingResult.componentResults --where assertion.type=human "
        "--gold pass --candidate parent.response.output --context parent.vars.context --scale false,true "
        "--question parent.vars.question",
    ],
)
def test_an_export_in_one_file_gives_peoples_gold(project, command):
    save_exports(project)
    proposed(project, *shlex.split(command), *SERVED)
    items = project.open(project.path / "suite.yaml").collector.items
    worst = min(item.gold for item in items)
    failed = [re.search(r"order (\d)", str(item.fields))[1] for item in items if item.gold == worst]
    assert sorted(failed) == ["1", "5"]
    assert len(items) == 6
    assert [comment for comment in COMMENTS for item in items if comment in str(item.fields)] == []


@pytest.mark.parametrize("written", [list, json.dumps])
def test_a_rating_on_a_candidates_message_is_hidden(project, written):
    def rated(words, rating):
        return written([{"role": "assistant", "content": words, "rating": rating}])

    project.rows("d.jsonl", rows(id=int, question=text, chosen=rated("Yes.", 5), rejected=rated("No.", 1)))
    proposed(project, "d.jsonl", *SERVED)
    assert "assistant: Yes." in first_prompt(project)
    assert "rating:" not in first_prompt(project)
