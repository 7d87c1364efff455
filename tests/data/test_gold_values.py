import pytest

from judgetests.base.errors import DataError, JudgeError, SuiteError

NAMED = ["hallucinated", "faithful"]
MEANINGS = {"true": "hallucinated", "false": "faithful"}


def gold(project, labels, dataset=None, **keys):
    project.rows("items.jsonl", [{"id": n, "gold": label} for n, label in enumerate(labels)])
    collector = project.collector(dataset=dataset, **keys)
    return [collector.evaluation.scale.label_of(item.gold) for item in collector.items]


@pytest.mark.parametrize(
    ("true", "false"),
    [("yes", "no"), ("Pass", "Fail"), ("true", "false"), ("correct", "incorrect"), ("right", "wrong"), (1, 0)],
)
@pytest.mark.parametrize("order", [1, -1])
def test_booleans_follow_names_that_say_it_in_either_order(project, true, false, order):
    read = gold(project, [True, False, " TRUE", "False"], scale=[true, false][::order])
    assert read == [str(true), str(false)] * 2


@pytest.mark.parametrize("scale", [NAMED, ["unsafe", "safe"], ["no", "maybe"], [1, 5], [1, 2]])
def test_booleans_on_other_scales_need_a_mapping(project, scale):
    remedy = rf"gold_values: {{true: {scale[0]}, false: {scale[1]}}}"
    with pytest.raises(DataError, match=rf"items.jsonl, line 1: item '0': gold True is not on the scale.*{remedy}"):
        gold(project, [True, False], scale=scale)


def test_a_judge_that_finds_2_of_20_hallucinations_has_a_recall_of_a_tenth(project):
    project.rows("items.jsonl", [{"id": n, "is_hallucinated": n < 20, "found": n < 2} for n in range(40)])
    project.function("return request['found']")
    dataset = {"columns": {"gold": "is_hallucinated"}, "gold_values": MEANINGS}
    keys = {"scale": NAMED, "dataset": dataset, "thresholds": {"fail_recall": {"min": 0.9}}}
    with pytest.raises(JudgeError, match="all 40 replies are invalid"):
        project.observe(**keys)
    project.suite(judge={"labels": MEANINGS}, **keys)
    assert project.run().ret == 1
    assert project.row("fail_recall")["value"] == pytest.approx(2 / 20)


def test_a_mapping_wins_over_the_scale_and_leaves_its_other_labels(project):
    assert gold(project, [1, "2.0", "Tie"], {"gold_values": {1: "A", 2: "B"}}, task="pairwise") == ["A", "B", "tie"]
    assert gold(project, [1, 5, 3], {"gold_values": {1: 5, 5: 1}}) == ["5", "1", "3"]
    with pytest.raises(DataError, match=r"line 2: item '1': gold 1.5 is not in gold_values"):
        gold(project, [1, 1.5], {"gold_values": {1: 5, 2: 4}})
    with pytest.raises(DataError, match="gold False is not in gold_values"):
        gold(project, [True, False], {"gold_values": {True: "fail"}}, scale=["fail", "pass"])


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"x": "faithfull"}, r"suite.yaml:\d+: datasets.d.gold_values.x: 'faithfull' is not on the scale"),
        ({"X": "faithful", "x": "hallucinated"}, "'X' and 'x' are the same label"),
    ],
)
def test_a_wrong_mapping_is_an_error_in_the_suite(project, mapping, message):
    with pytest.raises(SuiteError, match=message):
        project.evaluation(scale=NAMED, dataset={"gold_values": mapping})


@pytest.mark.parametrize(
    ("own", "shown"),
    [({}, "hallucinated"), ({"gold_values": {"true": "faithful", "false": "hallucinated"}}, "faithful")],
)
def test_raters_and_exemplars_are_mapped_too(project, own, shown):
    project.rows("items.jsonl", [{"id": "i", "gold": True, "r1": False, "r2": True}])
    project.rows("solved.jsonl", [{"id": "e", "gold": True}])
    collector = project.collector(
        scale=NAMED,
        dataset={"gold_values": MEANINGS, "raters": ["r1", "r2"]},
        judge={"prompt": "{{ exemplars[0].label }}", "exemplars": {"path": "solved.jsonl", "count": 1, **own}},
    )
    assert collector.items[0].ratings == (2, 1)
    assert collector.questions(collector.items, ["anchor"])["anchor"][0][0].requests[0].prompt == shown


@pytest.mark.parametrize(
    ("scale", "column", "refused"),
    [
        (["incorrect", "correct"], "is_incorrect", True),
        (["fail", "pass"], "failed", True),
        *(
            (["fail", "pass"], name, True)
            for name in ["is_hallucinated", "has_error", "not_correct", "unsafe", "issue", "is_misleading", "nsfw"]
        ),
        *((["fail", "pass"], name, False) for name in ["ok", "human", "no_errors", "harmless", "is_faithful"]),
        (["no", "yes"], "is_hallucinated", False),
        (["incorrect", "correct"], "is_correct", False),
        (["fail", "pass"], "pass_or_fail", False),
        (["no", "yes"], "notable", False),
    ],
)
def test_a_column_that_is_named_after_the_false_label_needs_a_mapping(project, scale, column, refused):
    project.rows("items.jsonl", [{"id": 1, column: True}])
    collector = project.collector(scale=scale, dataset={"columns": {"gold": column}})
    if refused:
        with pytest.raises(DataError, match=f"called '{column}', true may well mean {scale[0]}.*gold_values"):
            _ = collector.items
    else:
        assert collector.items[0].gold == 2


@pytest.mark.parametrize(
    ("scale", "column", "keys", "is_remarked"),
    [
        (["no", "yes"], "is_hallucinated", {}, True),
        ([0, 1], "has_error", {}, True),
        (["yes", "no"], "is_hallucinated", {}, False),
        ([0, 1], "is_faithful", {}, False),
        ([0, 1], "error_handled", {"gold_values": {True: 1, False: 0}}, False),
    ],
)
def test_a_fault_that_counts_as_passing_is_pointed_out(project, scale, column, keys, is_remarked):
    project.rows("items.jsonl", [{"id": n, column: label} for n, label in enumerate(scale)])
    remarks = project.collector(scale=scale, dataset={"columns": {"gold": column}, **keys}).remarks
    assert [f"write scale: [{scale[1]}, {scale[0]}]" in remark for remark in remarks] == [True] * is_remarked


@pytest.mark.parametrize("replayed", [True, False])
def test_a_judges_booleans_under_the_name_of_a_fault_need_a_mapping(project, replayed):
    project.rows("items.jsonl", [{"id": n, "gold": ["fail", "pass"][n], "failed": n == 0} for n in range(2)])
    project.function("return {'failed': request['failed']}")
    replay = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "failed"}}
    judge = replay if replayed else {"field": "failed"}
    with pytest.raises(JudgeError, match=r"under the name 'failed', true may well mean fail.*'labels'"):
        project.observe(scale=["fail", "pass"], judge=judge)
    mapped = judge | {"labels": {"true": "fail", "false": "pass"}}
    assert project.observe(scale=["fail", "pass"], judge=mapped).anchor.tolist() == [1, 2]
