"""`join`: sheets of corrections, and tables with more columns."""

import csv
import json
from dataclasses import replace

import pytest

from judgetests.base.errors import DataError, SuiteError
from judgetests.cli.main import main
from judgetests.cli.spreadsheet import write_rows
from judgetests.collect.items import golds_for
from judgetests.data.datasets import load_for_criteria, new_outputs_file

LABELS = [{"path": "labels.csv", "by": "id"}]
ROWS = [{"id": f"i{n}", "candidate": f"c{n}", "gold": n + 1} for n in range(4)]


@pytest.fixture
def load(workbench):
    def load(rows=None, suite=None, /, labelling="needed", **dataset):
        if rows:
            workbench.rows("items.jsonl", rows)
        inline = {"datasets": {"d": dataset}} if "rows" in dataset else {}
        evaluation = workbench.evaluation(dataset=dataset, **(suite or {}), **inline).evaluation
        return load_for_criteria(evaluation.dataset, golds_for(evaluation), labelling=labelling)

    return load


def save(*rows, name="labels.csv"):
    with open(name, "w", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows(rows)


def golds(dataset, criterion=0):
    return [item.gold for item in dataset.by_criterion[criterion]]


def fields(dataset):
    return [item.fields for item in dataset.by_criterion[0]]


def each(**cells):
    return [{"candidate": f"c{n}"} | cells for n in range(4)]


def with_ids(rows, column="id"):
    return [{column: f"i{n}"} | row for n, row in enumerate(rows)]


BY_RATER = [row | {"who": who} for row in with_ids(each(stars=1)) for who in "xy"]
PAIRWISE = {"task": "pairwise"}
SHAPES = {
    "plain": (with_ids(each(gold=1)), {}),
    "no ids": (each(gold=1), {}),
    "copies": ([*each(gold=1), {"candidate": "c0", "gold": 1}], {}),
    "renamed": (with_ids(each(human=1, id="unused"), "key"), {"columns": {"id": "key", "gold": "human"}}),
    "several id columns": (each(gold=1, text="long " * 30), {"columns": {"id": ["candidate", "text"]}}),
    "mapped": (each(gold="bad"), {"gold_values": {"bad": 1}}),
    "reversed": (each(gold=5), {"gold_values": {5: 1, 4: 2, 2: 4, 1: 5}}),
    "nested": (each(scores={"overall": 1, "note": "x"}), {"columns": {"gold": "scores.overall"}}),
    "raters": (each(x=1, y=1), {"raters": ["x", "y"], "gold_from": "majority"}),
    "a row per rater": (BY_RATER, {"raters": {"by": "who"}, "columns": {"gold": "stars"}}),
    "where": ([*each(gold=1, split="test"), *each(gold=1, split="train")], {"where": {"split": "test"}}),
    "inline": (None, {"rows": each(gold=1)}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_correction_changes_that_label_and_nothing_else(load, shape):
    rows, keys = SHAPES[shape]
    *others, last = load(rows, **keys).by_criterion[0]
    save(["id", "gold", "comment"], [last.id, 4, "Surely a 4"], [others[0].id, "", ""])
    joined = load(rows, join=LABELS, **keys)
    assert last.gold == 1
    assert joined.by_criterion[0] == (*others, replace(last, gold=4))
    assert "so these are not joined: comment." in " ".join(joined.remarks)


def test_a_corrected_preference_stays_with_its_candidate_when_an_edit_swaps_the_letters(load):
    keys = {"preference": {"chosen": "chosen", "rejected": "rejected"}, "join": LABELS}
    save(["id", "gold", "a"], ["p", "Rejected", "x"], ["q", "tie", "x"], ["r", "chosen", "x"])
    letters = set()
    for edit in range(8):
        rows = [{"id": name, "chosen": f"good {edit}", "rejected": "bad"} for name in "pqrs"]
        items = load(rows, PAIRWISE, **keys).by_criterion[0]
        winners = [{1: item.fields["a"], -1: item.fields["b"], 0: "tie"}[item.gold] for item in items]
        assert winners == ["bad", "tie", f"good {edit}", f"good {edit}"]
        letters.add(items[0].gold)
    assert letters == {1, -1}
    save(["id", "gold"], ["p", "b"])
    with pytest.raises(DataError, match=r"labels\.csv, line 2: .* chosen, rejected or tie, not B"):
        load(rows, PAIRWISE, **keys)


def test_a_corrected_preference_of_several_raters_stays_with_its_text(load):
    """Each rater has their own `chosen`, so that word would name another candidate once a rater is added."""
    keys = {"preference": {"chosen": "chosen", "rejected": "rejected"}, "raters": {"by": "who"}}

    def item(good, bad, for_bad, **more):
        votes = [(bad, good)] * for_bad + [(good, bad)] * 2
        rows = [{"id": "p", "who": f"r{n}", "chosen": one, "rejected": other} for n, (one, other) in enumerate(votes)]
        return load(rows, PAIRWISE, **keys, **more).by_criterion[0][0]

    shown = item("good", "bad", 0)
    letter = "A" if shown.fields["a"] == "bad" else "B"
    save(["id", "gold"], ["p", (shown.saved_labels or {}).get(letter, letter)])
    edited = [item(f"good {edit}", "bad", for_bad, join=LABELS) for edit in range(8) for for_bad in (0, 1, 3)]
    assert {one.fields["a" if one.gold == 1 else "b"] for one in edited} == {"bad"}
    assert {one.gold for one in edited} == {1, -1}
    with pytest.raises(DataError, match=r"labels\.csv, line 2: .* names neither candidate"):
        item("good", "bad, with a typo fixed", 0, join=LABELS)
    save(["id", "gold"], ["p", letter])
    with pytest.raises(DataError, match=rf"labels\.csv, line 2: .* or tie, not {letter}"):
        item("good", "bad", 0, join=LABELS)
    save(["id", "gold"], ["p", "tie"])
    assert item("good", "bad", 0, join=LABELS).gold == 0


def test_a_joined_column_of_one_side_is_hidden(load):
    save(["id", "chosen_rating"], ["p", 9], name="more.csv")
    keys = {"preference": {"chosen": "chosen", "rejected": "rejected"}, "join": {"path": "more.csv", "by": "id"}}
    assert set(fields(load([{"id": "p", "chosen": "x", "rejected": "y"}], PAIRWISE, **keys))[0]) == {"id", "a", "b"}


@pytest.mark.parametrize("keys", [{}, {"columns": {"gold": "human"}}])
def test_a_file_without_gold_or_ids_is_labelled_by_a_sheet_that_it_names_first(workbench, load, keys):
    workbench.write("items.csv", "candidate,topic\nc0,x\nc1,x\nc2,y\n")
    keys = keys | {"path": "items.csv", "join": LABELS, "unlabelled": "skip"}
    with pytest.raises(DataError, match=r"labels\.csv is under 'join', and there is no such file"):
        load(**keys)
    items = load(labelling="optional", **keys).by_criterion[0]
    save(["id", "gold"], [items[0].id, 2], [items[2].id, 5])
    assert load(**keys).by_criterion[0] == (replace(items[0], gold=2), replace(items[2], gold=5))
    assert golds(load(labelling="optional", **keys)) == pytest.approx([2, float("nan"), 5], nan_ok=True)


def test_each_criterion_has_its_own_column_even_if_they_share_gold(load):
    passes = {"gold": "overall", "scale": ["fail", "pass"], "gold_values": {1: "fail"}}
    suite = {"criteria": {"overall": {}, "Passes": passes, "tone": {"gold": "scores.tone"}}}
    rows = with_ids(each(overall=1, scores={"tone": 1}))
    save(["id", "overall", "Passes", "tone"], ["i0", 3, "", ""], ["i1", "", "pass", 5])
    joined = load(rows, suite, join=LABELS)
    assert [golds(joined, n) for n in range(3)] == [[3, 1, 1, 1], [1, 2, 1, 1], [1, 5, 1, 1]]
    assert fields(joined) == fields(load(rows, suite))
    save(["id", "gold"], ["i0", 3])
    with pytest.raises(DataError, match="name the column 'gold' after its criterion: overall, Passes"):
        load(rows, suite, join=LABELS)


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_ids_and_labels_that_look_like_formulas_come_back(workbench, load, name):
    ids, classes = ["=1+1", "'=1+1", "-7", "@é", "'x", 'a,"b"\r\nc', "007", "7"], ["plain", "-", "+", "'+"]
    wanted = {key: n % 3 + 1 for n, key in enumerate(ids)}
    write_rows(workbench.path / name, [{"id": key, "gold": classes[n]} for key, n in wanted.items()])
    rows, suite = [{"id": key, "gold": "plain"} for key in ids], {"task": "classify", "classes": classes}
    scale = workbench.evaluation(**suite).evaluation.scale
    items = load(rows, suite, join={"path": name, "by": "id"}).by_criterion[0]
    assert {item.id: scale.label_of(item.gold) for item in items} == {key: classes[n] for key, n in wanted.items()}


def test_labels_under_the_datasets_own_name_are_mapped_and_the_last_file_wins(load):
    keys = {"columns": {"gold": "human"}, "gold_values": {1: 5, 2: 4, 9: 1}}
    save(["id", "human"], ["i0", 2], ["i1", 2], name="raw.csv")
    save(["id", "gold"], ["i1", 2])
    raw = {"path": "raw.csv", "by": "id"}
    assert golds(load(with_ids(each(human=1)), join=[raw, *LABELS], **keys)) == [4, 2, 5, 5]
    assert golds(load(join=[*LABELS, raw], **keys)) == [4, 4, 5, 5]
    save(["id", "gold"], ["i0", 1], ["i1", 9])
    with pytest.raises(DataError, match=r"labels.csv, line 3: item 'i1': gold '9' is not .* \(1 to 5\)"):
        load(join=LABELS, **keys)


def test_one_raters_label_is_corrected_by_id_and_rater(load):
    save(["id", "who", "stars"], ["i0", "y", 4])
    join = {"path": "labels.csv", "by": ["id", "who"]}
    item = load(BY_RATER, join=join, **SHAPES["a row per rater"][1]).by_criterion[0][0]
    assert (item.gold, item.ratings, set(item.fields)) == (2.5, (1, 4), {"id", "candidate"})


def test_a_sheet_with_labels_gives_only_the_columns_that_are_asked_for(load):
    save(["id", "gold", "candidate", "reference", "why", "topic"], ["i0", 5, "A 5", "5", "Since", "maths"])
    item = load(ROWS, join=LABELS, notes="why", slices=["topic", "gold"]).by_criterion[0][0]
    assert item.fields == {"id": "i0", "candidate": "c0", "topic": "maths"}
    assert (item.notes, item.slices) == ({"why": "Since"}, {"topic": "maths", "gold": "5"})
    assert fields(load(join=LABELS[0] | {"columns": {"candidate": "candidate"}}))[0]["candidate"] == "A 5"


def test_a_labelled_file_may_hold_the_candidates_that_the_dataset_lacks(load):
    save(["id", "gold", "candidate", "reference", "why"], ["q", 5, "Yes.", "It is.", "A 5"])
    joined = load([{"id": "q", "question": "Red?"}], join=LABELS)
    assert fields(joined) == [{"id": "q", "question": "Red?", "candidate": "Yes.", "reference": "It is."}]


def test_cells_replace_earlier_ones_and_where_sees_them(workbench, load):
    rows = [{"key": n, "answer": f"c{n}", "gold": 1, "split": "test"} for n in range(4)]
    more = [{"k": 0, "answer": "new", "run": 1}, {"k": 1.0, "split": "train", "answer": " ", "run": 1}]
    more += [{"k": 2, "answer": "", "run": 1}, {"k": 0, "answer": "other", "run": 2}]
    workbench.rows("more.json", [{"data": more}])
    join = {"path": "more.json", "by": "id", "rows": "data", "columns": {"id": "k"}, "where": {"run": 1}}
    joined = load(rows, join=join, columns={"id": "key", "candidate": "answer"}, where={"split": "test"})
    assert {row["id"]: row["candidate"] for row in fields(joined)} == {"0": "new", "2": "c2", "3": "c3"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["i0", 2], ["i9", 2]], r"labels.csv, line 3: no row of items.jsonl has the id 'i9'.*unmatched: skip"),
        ([["i0", 2], ["", 2]], "line 3: no row of items.jsonl has the id ''"),
        ([["i9", ""]], "line 2: no row of items.jsonl has the id 'i9'"),
        ([["i0", 2], ["i1", 2], ["i0", 3]], "labels.csv, line 4: the id 'i0' has another gold on line 2"),
        ([["i0", 7]], "labels.csv, line 2: item 'i0': gold '7' is not"),
        ([["i0", "N/A"]], "labels.csv, line 2: item 'i0': gold is 'N/A'"),
    ],
)
def test_a_label_that_cannot_be_used_is_an_error(load, rows, message):
    save(["id", "gold"], *rows)
    with pytest.raises(DataError, match=message):
        load(ROWS, join=LABELS)


def test_what_is_not_joined_is_counted(load):
    save(["id", "gold"], ["i0", 5], ["i0", "5.0"], ["i0", ""], ["gone", 2])
    joined = load(ROWS, join=LABELS[0] | {"unmatched": "skip"})
    assert golds(joined) == [5, 2, 3, 4]
    assert joined.remarks == ["1 row of labels.csv matches no row of the dataset, such as line 5."]
    save(["id", "gold"])
    assert load(join=LABELS).remarks == ["labels.csv has no rows, so nothing was joined from it."]


def test_a_label_for_a_row_that_where_leaves_out_is_no_error(load):
    rows, keys = SHAPES["where"]
    save(["id", "gold"], *([item.id, 3] for item in load(rows, where={"split": "train"}).by_criterion[0]))
    joined = load(join=LABELS, **keys)
    assert (golds(joined), joined.remarks) == ([1] * 4, ["labels.csv labels 4 rows that 'where' leaves out."])


def test_a_join_needs_its_key_on_both_sides(load):
    save(["key", "gold"], ["i0", 2])
    with pytest.raises(DataError, match=r"labels\.csv: there is no column 'id'"):
        load(ROWS, join=LABELS)
    with pytest.raises(DataError, match=r"items\.jsonl: there is no column 'key'.*labels\.csv is joined by it"):
        load(join={"path": "labels.csv", "by": "key"})
    with pytest.raises(SuiteError, match="by"):
        load(join={"path": "labels.csv"})


def test_new_outputs_get_the_columns_that_they_lack_and_no_labels(workbench):
    save(["id", "gold"], ["i0", 5], ["i3", 5])
    save(
        ["id", "question", "candidate"],
        ["i0", "Why?", "Old."],
        *([f"i{n}", "How?", ""] for n in (1, 2, 3)),
        name="more.csv",
    )
    workbench.rows("items.jsonl", ROWS)
    evaluation = workbench.evaluation(dataset={"join": [*LABELS, {"path": "more.csv", "by": "id"}]}).evaluation

    def read(path):
        return load_for_criteria(
            new_outputs_file(evaluation.dataset, path), golds_for(evaluation), labelling="optional"
        )

    new = read(workbench.rows("new.jsonl", [{"id": "i0", "candidate": "New.", "gold": 2}]))
    assert (fields(new), golds(new)) == ([{"id": "i0", "candidate": "New.", "question": "Why?"}], [2])
    assert golds(read(workbench.path / "items.jsonl")) == [5, 2, 3, 5]


def test_a_replay_of_the_datasets_file_meets_the_corrections(workbench):
    workbench.rows("items.jsonl", each(gold=1, said=2))
    replay = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "said"}}
    save(["id", "gold", "said"], [workbench.collector(judge=replay).items[0].id, 2, 5])
    seen = workbench.observe(judge=replay, dataset={"join": LABELS})
    assert (seen.gold.tolist(), seen.anchor.tolist()) == ([2, 1, 1, 1], [2] * 4)


@pytest.mark.parametrize("command", [["review", "suite.yaml"], ["score", "suite.yaml", "items.jsonl"]])
def test_no_command_overwrites_a_joined_file(workbench, capsys, command):
    save(["id", "gold"], ["i00", 2])
    workbench.suite(dataset={"join": LABELS})
    assert main([*command, "--out=labels.csv"])
    assert "labels.csv: the suite reads this file" in capsys.readouterr().err


def test_an_estimate_on_the_datasets_own_file_rests_on_the_joined_labels(workbench, capsys):
    workbench.rows("items.jsonl", [{"id": n, "guess": n % 5 + 1} for n in range(60)])
    workbench.suite(dataset={"join": LABELS, "unlabelled": "skip"})
    assert main(command := ["estimate", "suite.yaml", "items.jsonl", "--json"])
    assert "labels.csv is under 'join', and there is no such file" in capsys.readouterr().err
    save(["id", "gold"], *([n, n % 5 + 1] for n in range(40)))
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"items": 60, "labelled": 40}.items()


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"gold": "turns.-1.stars"}, {"notes": "turns.*.votes"}),
        ({}, {"raters": "turns.-1.votes", "notes": "turns.*.stars"}),
    ],
)
def test_labels_and_notes_inside_a_column_that_the_entry_renames_are_hidden(workbench, load, columns, keys):
    said = {"role": "assistant", "content": "So."}
    workbench.rows("more.jsonl", [{"id": row["id"], "turns": [said | {"stars": 5, "votes": [5, 5]}]} for row in ROWS])
    dataset = load(ROWS, join=[{"path": "more.jsonl", "by": "id", "columns": {"trace": "turns"} | columns}], **keys)
    assert [item["trace"] for item in fields(dataset)] == [[said]] * 4
    assert golds(dataset) == ([5] * 4 if columns else [1, 2, 3, 4])
