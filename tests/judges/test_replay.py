import math

import pytest

from judgetests.base.errors import DataError, SuiteError
from tests.project import ITEMS, PAIRS

ROW = {"id": "i00", "logprobs": {"1": math.log(0.5), "2": math.log(0.5)}, "verdict": 3, "output": "Score: 4"}


def replay(project, path="v.jsonl", **keys):
    project.rows("items.jsonl", ITEMS[:1])
    return project.observe(judge={"kind": "replay", "path": path, **keys}).anchor[0]


@pytest.mark.parametrize(
    ("dropped", "read", "value"),
    [([], None, 1.5), (["logprobs"], None, 3), (["logprobs", "verdict"], None, 4), ([], "output", 4)],
)
def test_the_first_column_is_read_unless_one_is_named(project, dropped, read, value):
    project.rows("v.jsonl", [{key: cell for key, cell in ROW.items() if key not in dropped}])
    assert replay(project, read=read) == value


def test_logprobs_in_a_csv_cell(project):
    project.write("v.csv", 'id,sample,logprobs\ni00,0.0,"{""4"": -1, ""5"": -1}"\n')
    assert replay(project, "v.csv") == 4.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW | {"perturbation": "anchor"}], r"v.jsonl, line 2: a second row for 'i00' \(anchor, sample 0\)"),
        ([{"id": "i00", "score": 3}], "there is no column 'verdict'"),
        ([ROW | {"sample": "first"}], "line 1: sample 'first' is not a whole number"),
        ([ROW | {"logprobs": {"1": 0.7}}], "line 1: .* log-probabilities"),
    ],
)
def test_a_bad_replay_file(project, rows, message):
    project.rows("v.jsonl", rows)
    with pytest.raises(DataError, match=message):
        replay(project)


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        ({"probabilities": [0, 0, 0.25, 0.75, 0]}, {}),
        ({"probabilities": "[0.   0.   0.25 0.75 0.  ]"}, {}),
        ({"probabilities": {"3": 0.125, "4": 0.375}}, {}),
        ({"probabilities": [{"label": "4", "score": 0.75}, {"label": "3", "score": 0.25}]}, {}),
        ({"p": [0.75, 0.25], "verdict": 1}, {"columns": {"probabilities": "p"}, "labels": {"good": 4, "fair": 3}}),
        ({"probabilities": [0, 0, 0.25, 0.75, 0], "verdict": 1}, {"read": "probabilities"}),
        ({"logprobs": [-99, -99, math.log(0.25), math.log(0.75), -99]}, {}),
        ({"logprobs": [{"token": "4", "logprob": math.log(0.75)}, {"token": "3", "logprob": math.log(0.25)}]}, {}),
    ],
)
def test_probabilities_in_a_list_or_by_label(project, cells, keys):
    project.rows("v.jsonl", [{"id": "i00"} | cells])
    assert replay(project, **keys) == pytest.approx(3.75)


@pytest.mark.parametrize(
    ("suite", "gold", "listed"),
    [
        ({"task": "classify", "classes": ["dog", "cat", "emu"]}, "dog", [0.8, 0.1, 0.1]),
        ({"task": "pairwise", "perturbations": []}, "A", [0.8, 0.2]),
        ({"task": "pairwise", "perturbations": []}, "tie", [0.1, 0.1, 0.8]),
    ],
)
def test_a_list_is_in_the_order_of_the_suites_labels(project, suite, gold, listed):
    project.rows("items.jsonl", [{"a": "x", "b": "y", "gold": gold, "p": listed}])
    judge = {"kind": "replay", "path": "items.jsonl", "columns": {"probabilities": "p"}}
    seen = project.observe(judge=judge, **suite)
    assert seen.anchor.tolist() == seen.gold.tolist()


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([0.5, 0.5], "has 2 numbers, for 5 labels"),
        ([2.0, -1, 0, 0, 0], "are not probabilities"),
        (["high", 0, 0, 0, 0], "are not probabilities"),
        ([0.9] * 5, "are not probabilities"),
        ([0.1] * 5, "add up to 0.50"),
        ([{"name": "4"}], "each entry needs its own label"),
    ],
)
def test_a_bad_list_of_probabilities(project, listed, message):
    project.rows("v.jsonl", [{"id": "i00", "probabilities": listed}])
    with pytest.raises(DataError, match=f"v.jsonl, line 1: .*{message}"):
        replay(project)


def test_a_row_that_is_exactly_repeated_counts_once(project):
    project.write("v.csv", "Unnamed: 0,id,model,verdict\n0,i00,m,4\n1,i00,m,4\n")
    assert replay(project, "v.csv") == 4
    for other in ("m,5", "n,4"):
        project.write("v.csv", f"id,model,verdict\ni00,m,4\ni00,{other}\n")
        with pytest.raises(DataError, match="line 3: a second row for 'i00'"):
            replay(project, "v.csv")


@pytest.mark.parametrize("path", ["items.jsonl", "v.jsonl"])
@pytest.mark.parametrize(
    ("said", "keys"),
    [(["B", "A", "tie", "", "?"], {}), (["a", "B", "tie", "", "?"], {"swapped_back": True})],
)
def test_both_orders_of_a_pair_in_one_row(project, path, said, keys):
    project.rows("items.jsonl", rows := [PAIRS[n] | {"x": "A", "y": flipped} for n, flipped in enumerate(said)])
    project.rows("v.jsonl", rows)
    judge = {"kind": "replay", "path": path, "columns": {"verdict": "x", "position_flip": "y"}, **keys}
    seen = project.observe("position_flip", task="pairwise", judge=judge)
    assert seen.anchor.tolist() == [1] * 5
    assert seen.flipped.tolist() == pytest.approx([1, -1, 0, math.nan, math.nan], nan_ok=True)


@pytest.mark.parametrize("keys", [{"columns": {"position_flip": "y"}}, {"swapped_back": True}])
def test_a_score_has_no_other_order(project, keys):
    with pytest.raises(SuiteError, match="choice"):
        replay(project, **keys)
