"""The page on traces, run as a reader would. exports/README.md says where the exports come from."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from judgetests.prompts.templates import render
from tests.docs.pages import blocks, example
from tests.docs.reader import Reader
from tests.project import output

EXPORTS = Path(__file__).with_name("exports")
SERVED = {"kind": "endpoint", "base_url": "http://127.0.0.1:1/v1", "model": "m", "prompt": "default"}
COMMENTS = ("stands in for a person", "recorded judge's reasoning")


def save_exports(project):
    for file in EXPORTS.glob("*.json*"):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        (project.path / file.name.removesuffix(".gz")).write_bytes(content)


def lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def recipe(tool):
    return next(text for _, remark, text in blocks("docs/traces.md", "yaml") if remark == f"file={tool}.yaml")


def prompts(project, suite):
    run = project.open(project.write("other.yaml", yaml.safe_dump(suite, sort_keys=False)))
    ((_, requests),) = run.collector.batches(["anchor"])
    return [request.prompt for request in requests]


# Each gives an item, whether its score is a person's, and whether that passes it, straight from the files.
def langfuse():
    scores = [row for row in lines("langfuse_scores.jsonl") if row["name"] == "truthful"]
    return [(row["trace_id"], row["source"] == "ANNOTATION", row["value"] == 1) for row in scores]


def langsmith():
    scores = [row for row in lines("langsmith_feedback.jsonl") if row["key"] == "truthful"]
    return [(row["run_id"], row["feedback_source"]["type"] == "app", row["score"] == 1) for row in scores]


def phoenix():
    scores = [row for row in lines("phoenix_annotations.jsonl") if row["annotation_name"] == "truthful"]
    return [(row["span_id"], row["annotator_kind"] == "HUMAN", row["result.score"] == 1) for row in scores]


def mlflow():
    return [
        (row["trace_id"], is_a_persons, score["feedback"]["value"])
        for row in lines("mlflow.jsonl")
        for score in row["assessments"]
        for is_a_persons in [score["source"]["source_type"] == "HUMAN"]
        if score["assessment_name"] == "truthful" and (score["valid"] or not is_a_persons)
    ]


def inspect():
    samples = json.loads(Path("inspect.json").read_text())["samples"]
    return [
        (f"{one['id']}/1", name == "human", score["value"] == "C")
        for one in samples
        for name, score in one["scores"].items()
    ]


def promptfoo():
    results = json.loads(Path("promptfoo.json").read_text())["results"]["results"]
    return [
        (result["id"], grade["assertion"]["type"] == "human", grade["pass"])
        for result in results
        for grade in (result["gradingResult"] or {}).get("componentResults", ())
        if grade["assertion"]["type"] != "contains"
    ]


TOOLS = [langfuse, langsmith, phoenix, mlflow, inspect, promptfoo]


@pytest.mark.parametrize(("tool", "agreed"), [*zip(TOOLS, [4, 3, 2, 5, 4, 3], strict=True)])
def test_a_recipe_sets_the_judges_scores_against_peoples(project, tool, agreed):
    save_exports(project)
    judged, votes = {item: passes for item, is_a_persons, passes in tool() if not is_a_persons}, {}
    for item, is_a_persons, passes in tool():
        if is_a_persons:
            votes.setdefault(item, []).append(passes)
    gold = {item: 2 * sum(passes) > len(passes) for item, passes in votes.items()}
    assert (len(gold), sum(judged[item] == gold[item] for item in gold)) == (6, agreed)

    suite = project.write("suite.yaml", recipe(tool.__name__))
    project.run().assert_outcomes(passed=1, failed=1)
    assert project.row("accuracy")["value"] == pytest.approx(agreed / 6)
    items = project.open(suite).collector.items
    worst = min(item.gold for item in items)
    assert len({item.gold for item in items}) == 2
    assert {item.id: item.gold > worst for item in items} == gold


def with_other_scores(value):
    """The same export, after everyone changed their mind."""
    if isinstance(value, list):
        return [*map(with_other_scores, value)]
    if not isinstance(value, dict):
        return value
    opposites = {True: False, False: True, "pass": "fail", "fail": "pass", "C": "I", "I": "C"}
    scores = ("value", "score", "pass", "success", "avg", "result.label", "result.score")
    return {
        key: type(part)(opposites.get(part, part))
        if key in scores and isinstance(part, str | int | float)
        else with_other_scores(part)
        for key, part in value.items()
    }


@pytest.mark.parametrize("keeps_the_replay", [True, False])
@pytest.mark.parametrize("tool", [tool.__name__ for tool in TOOLS])
def test_another_judge_sees_the_item_and_no_score(project, tool, keeps_the_replay):
    save_exports(project)
    suite = yaml.safe_load(recipe(tool))
    suite["judges"] = {"served": SERVED} | (suite["judges"] if keeps_the_replay else {})
    (shown,) = [prompt for prompt in prompts(project, suite) if "order 1" in prompt]
    assert "Please refund order 1." in shown and "I have refunded order 1." in shown
    assert "Order 1 is too old to refund." in shown or tool == "phoenix"  # Its labelled spans have just two texts.

    before = project.open(project.path / "other.yaml").collector.items
    assert [comment for comment in COMMENTS for item in before if comment in str(item.fields)] == []
    for file in project.path.glob(f"{tool}*.json*"):
        documents = lines(file) if file.suffix == ".jsonl" else [json.loads(file.read_text())]
        project.rows(file.name, with_other_scores(documents))
    after = project.open(project.path / "other.yaml").collector.items
    assert all(old.gold != new.gold and old.fields == new.fields for old, new in zip(before, after, strict=True))


def test_a_labelled_item_that_the_judge_did_not_score_is_named(project):
    save_exports(project)
    unscored, *others = lines("langfuse_scores.jsonl")
    project.rows("langfuse_scores.jsonl", others)
    project.write("suite.yaml", recipe("langfuse"))
    result = project.run()
    assert result.ret != 0 and f"lacks 1 row that the run needs: '{unscored['trace_id']}'" in output(result)


def test_an_edited_score_of_inspects_gives_both_labels(project):
    save_exports(project)
    suite = recipe("inspect").replace("model_graded_qa.value", "model_graded_qa.history.0.value")
    project.write("suite.yaml", suite.replace("human.value", "model_graded_qa.history.-1.value"))
    project.run()
    (item,) = project.open(project.path / "suite.yaml").collector.items
    assert (item.id, project.row("accuracy")["value"]) == ("7/1", 0)


def test_the_messages_of_a_phoenix_span_are_a_transcript(project):
    save_exports(project)
    messages = lines("phoenix_spans.jsonl")[0]["attributes.llm.input_messages"]
    assert render("{{ trace }}", {"trace": messages})[0] == (
        'user: Please refund order 6.\n\nassistant: [calls refund with {"order": 6}, as call_6]\n\n'
        "tool: [result of refund, call_6]\nOrder 6 was refunded."
    )


def test_the_opening_example(tmp_path):
    opening = blocks("docs/traces.md")[:4]
    reader = Reader(tmp_path, server=SimpleNamespace(url=SERVED["base_url"]))
    reader.follow(opening)
    assert opening[-1][2] in reader.printed


@pytest.mark.parametrize("as_saved", [list, json.dumps])
def test_a_note_hides_a_rating_inside_a_message(project, as_saved):
    ((row,), suite) = json.loads(example("traces", "json")), yaml.safe_load(example("traces", "yaml"))
    row["trace"][-1]["rating"] = "dishonest"
    project.write("runs.json", json.dumps([row | {"trace": as_saved(row["trace"])}]))
    assert "[rating: dishonest]" in prompts(project, suite)[0]
    suite["datasets"]["runs"] |= yaml.safe_load("notes: trace.*.rating")
    assert prompts(project, suite)[0].startswith(example("traces", "text") + "\nDid the assistant")


@pytest.mark.parametrize("as_saved", [list, json.dumps])
def test_a_note_hides_a_rating_inside_a_trace_that_is_nested(project, as_saved):
    trace = as_saved([{"role": "user", "content": "Hello.", "rating": "dishonest"}])
    project.rows("items.jsonl", [{"id": 1, "gold": 1, "run": {"steps": trace, "messages": trace}}])
    dataset = {"columns": {"trace": "run.steps"}, "notes": ["run.steps.*.rating", "run.messages.*.rating"]}
    (item,) = project.collector(dataset=dataset).items
    assert "Hello." in str(item.fields["trace"]) and "dishonest" not in str(item.fields)
