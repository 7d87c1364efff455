"""Files as benchmarks publish them: with no header, with chats of any length, and with names as keys."""

import json

import pytest

from judgetests.base.errors import DataError, SuiteError

QRELS = {
    "header": ["query", "_", "passage", "gold"],
    "columns": {"id": ["query", "passage"]},
    "cluster": "query",
    "join": [
        {"path": "queries.tsv", "header": ["query", "question"], "by": "query"},
        {"path": "corpus.jsonl", "columns": {"passage": "id", "candidate": "text"}, "by": "passage"},
    ],
}
GRADES = {"scale": [0, 1, 2, 3]}


@pytest.fixture
def texts(workbench):
    workbench.write("queries.tsv", '1\t"stop" sign, red\n02\twhat is a bus\n3\tunused\n')
    workbench.rows("corpus.jsonl", [{"id": key, "text": f"On {key}"} for key in ("d,1", "d2", "unused")])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qrels.txt", "1 0 d,1 3\n1 0 d2 0\n02 0 d2 1\n"),
        ("qrels.dl19", " 1  Q0   d,1\t3 \r\n\r\n 1  Q0   d2\t0\r\n02  Q0   d2\t1"),
        ("qrels.tsv", "query\t_\tpassage\tgold\n1\t0\td,1\t3\n1\t0\td2\t0\n02\t0\td2\t1\n"),
        ("qrels.csv", '1, 0, "d,1", 3\n1, 0, d2, 0\n02, 0, d2, 1\n'),
    ],
)
def test_qrels_with_their_queries_and_passages(workbench, texts, name, text):
    (workbench.path / name).write_bytes(text.encode())
    collector = workbench.collector(dataset=QRELS | {"path": name}, **GRADES)
    assert [(item.id, item.fields["question"], item.fields["candidate"], item.gold) for item in collector.items] == [
        ("02/d2", "what is a bus", "On d2", 1),
        ("1/d,1", '"stop" sign, red', "On d,1", 3),
        ("1/d2", '"stop" sign, red', "On d2", 0),
    ]
    assert collector.items[0].columns == ("candidate", "id", "passage", "query", "question")
    assert "1 row of queries.tsv matches no row of the dataset, such as line 3." in collector.remarks


def test_rows_without_their_text_can_be_left_out(workbench, texts):
    workbench.write("qrels.txt", "1 0 d2 0\n1 0 d3 1\n")
    join = [entry | {"unmatched": "skip"} for entry in QRELS["join"]]
    collector = workbench.collector(dataset=QRELS | {"path": "qrels.txt", "join": join}, **GRADES)
    assert [item.id for item in collector.items] == ["1/d2"]
    assert "Left out 1 row with no candidate." in collector.remarks


def test_a_judges_qrels_are_replayed(workbench, texts):
    workbench.write("qrels.txt", "1 0 d2 0\n02 0 d2 1\n")
    workbench.write("judge.txt", "02 0 d2 2\n1 0 d2 3\n")
    judge = {"kind": "replay", "path": "judge.txt", "header": ["q", "_", "p", "verdict"], "columns": {"id": ["q", "p"]}}
    assert workbench.observe(dataset=QRELS | {"path": "qrels.txt"}, judge=judge, **GRADES).anchor.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("1 0 d2 0\n1 d3 1\n", {}, "qrels.txt, line 2: 3 cells under a header of 4"),
        ("1 0 d2 0\n1 0 d3 1 2\n", {}, "qrels.txt, line 2: 5 cells under a header of 4"),
        ("1 0 d2 0\n1 0 d3 1\n", {}, "qrels.txt, line 2: corpus.jsonl has no row with the passage 'd3'"),
        ("1 0 d2 0\n", {"header": None}, r"name its columns: header: \["),
        ("1 0 d2 0\n", {"header": ["query", "Query", "passage", "gold"]}, "the column 'query' is given twice"),
        ("", {"path": "corpus.jsonl"}, "leave 'header' out"),
        ("", {"header": ["_", "_"]}, "name at least one column"),
    ],
)
def test_bad_qrels(workbench, texts, text, keys, message):
    workbench.write("qrels.txt", text)
    with pytest.raises((DataError, SuiteError), match=message):
        _ = workbench.collector(dataset=QRELS | {"path": "qrels.txt"} | keys, **GRADES).items


def test_a_negative_number_counts_from_the_end_of_a_list(workbench):
    chats = [[{"content": f"{length}.{n}"} for n in range(length)] for length in (2, 5)]
    workbench.rows("items.jsonl", [{"id": len(chat), "messages": chat, "rounds": [1, len(chat)]} for chat in chats])
    columns = {"question": "messages.-2.content", "candidate": "messages.-1.content", "gold": "rounds.-1"}
    items = workbench.collector(dataset={"columns": columns}).items
    assert [(item.fields["question"], item.fields["candidate"], item.gold) for item in items] == [
        ("2.0", "2.1", 2),
        ("5.3", "5.4", 5),
    ]
    assert [item.fields["rounds"] for item in items] == [[1, None]] * 2


SMALL, LARGE = {"q": "q1", "candidate": "Hm.", "gold": 1}, {"q": "q1", "candidate": "Yes.", "gold": 5}
BY_SYSTEM = {"small": SMALL, "gpt-4.1": LARGE, "absent": None}


@pytest.mark.parametrize(
    ("document", "rows"),
    [
        ({"small": [SMALL], "gpt-4.1": [LARGE]}, "*"),
        ({"runs": {"small": [SMALL], "gpt-4.1": [LARGE]}}, "runs.*"),
        ([{"answers": BY_SYSTEM}, {"answers": None}], "answers.*"),
        ({"questions": [{"answers": BY_SYSTEM}]}, "questions.*.answers.*"),
        ({"q1": {"answers": BY_SYSTEM}}, "*.answers.*"),
    ],
)
def test_a_systems_name_may_be_a_key(workbench, document, rows):
    workbench.write("items.json", json.dumps(document))
    dataset = {"path": "items.json", "rows": rows, "columns": {"id": ["q", "row_key"]}, "system": "row_key"}
    items = workbench.collector(dataset=dataset).items
    assert [(item.id, item.system, item.gold) for item in items] == [
        ("q1/gpt-4.1", "gpt-4.1", 5),
        ("q1/small", "small", 1),
    ]
    assert "Hm." not in str(items[0].fields)
