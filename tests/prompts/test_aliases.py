"""A renamed column can be read by the file's name too."""

import pytest

from judgetests.base.errors import DataError, SuiteError
from judgetests.prompts.perturbations import FILLER
from judgetests.prompts.sent_columns import sent_columns

ROWS = [{"answer": "Red.", "human": 5, "remark": "Fine."}, {"answer": "Blue.", "human": 1, "remark": "Wrong."}]
RENAMED = {"columns": {"candidate": "answer", "gold": "human", "why": "remark"}, "notes": ["remark"]}


def requests(project, reading="anchor", **keys):
    return [request for _, batch in project.collector(**keys).batches([reading]) for request in batch]


def test_an_alias_has_the_perturbed_value_and_is_no_field(project):
    project.rows("items.jsonl", ROWS)
    padded = requests(project, "padding", dataset=RENAMED, judge={"prompt": "{{ Answer }}"}, perturbations=["padding"])
    assert {request.prompt for request in padded} == {"Red." + FILLER, "Blue." + FILLER}
    for request in (padded[0], padded[0].with_copied_fields()):
        assert request["answer"] == request.get("answer") == request.fields["answer"] == request.prompt
        assert sorted(request.fields) == ["candidate", "id"]


def test_an_alias_flips_with_its_candidate(project):
    project.rows("items.jsonl", [{"left": "good", "right": "bad", "gold": "A"}])
    keys = {"dataset": {"columns": {"a": "left", "b": "right"}}, "judge": {"prompt": "{{ left }} {{ right }}"}}
    (flipped,) = requests(project, "position_flip", task="pairwise", **keys)
    assert (flipped.prompt, flipped["left"]) == ("bad good", "bad")


@pytest.mark.parametrize("name", ["human", "remark", "why"])
def test_a_hidden_column_has_no_alias(project, name):
    project.rows("items.jsonl", ROWS)
    assert requests(project, dataset=RENAMED)[0].get(name) is None
    with pytest.raises(SuiteError, match=f"'{name}' is undefined"):
        requests(project, dataset=RENAMED, judge={"prompt": f"{{{{ {name} }}}}"})


def test_a_chosen_answer_is_hidden_under_both_of_its_names(project):
    project.rows("items.jsonl", [{"best": "good", "worst": "bad"}])
    dataset = {"columns": {"won": "best", "lost": "worst"}, "preference": {"chosen": "won", "rejected": "lost"}}
    (request,) = requests(project, task="pairwise", dataset=dataset)
    assert (sorted(request.fields), request.get("best")) == (["a", "b", "id"], None)


def test_args_take_an_alias(project):
    project.rows("items.jsonl", ROWS)
    run = project.evaluation(dataset=RENAMED, judge={"args": ["answer"]})
    ((judge, asked),) = run.collector.batches(["anchor"])
    assert sorted(judge.arguments(request)["answer"] for request in asked) == ["Blue.", "Red."]


def test_the_default_prompt_shows_a_renamed_column_once(project):
    project.rows("items.jsonl", [{"question": "Why?", "rubric": "Be kind.", "gold": 1}])
    dataset = {"columns": {"candidate": "question", "reference": "rubric"}}
    (request,) = requests(project, dataset=dataset, judge={"prompt": "default"})
    assert (request.prompt.count("Why?"), request.prompt.count("Be kind.")) == (1, 1)


def test_exemplars_and_best_of_take_aliases(project):
    project.rows("items.jsonl", [{"id": "i", "answers": ["Red.", "Crimson."], "gold": 5}])
    project.rows("solved.jsonl", ROWS[:1])
    exemplars = {"path": "solved.jsonl", "count": 1, "columns": {"candidate": "answer", "gold": "human"}}
    judge = {"prompt": "{{ exemplars[0].answer }} {{ answers }}", "exemplars": exemplars, "best_of": "answers"}
    asked = requests(project, dataset={"columns": {"reference": "answers"}}, judge=judge)
    assert [request.prompt for request in asked] == ["Red. Red.", "Red. Crimson."]


def test_a_column_that_is_shown_by_its_alias_is_watched_for_edits_and_blanks(project):
    judge = {"kind": "endpoint", "base_url": "http://127.0.0.1:1/v1", "model": "m", "prompt": "{{ answer }}"}
    project.rows("items.jsonl", ROWS)
    run = project.evaluation(dataset=RENAMED, judge=judge)
    assert sent_columns(run.evaluation, run.collector.items[0]) == ["candidate"]
    project.rows("items.jsonl", [row | {"id": row["human"], "answer": ""} for row in ROWS])
    collector = project.collector(dataset=RENAMED, judge=judge)
    with pytest.raises(DataError, match="'answer', which is blank on every row"):
        collector.refuse_blank_columns(collector.items)
