import math

import pytest

from judgetests.base.errors import DataError
from tests.project import ITEMS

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
