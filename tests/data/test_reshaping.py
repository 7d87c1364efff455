"""Datasets as other people shape them: no ids, preferences, raters' rows, gaps and filters."""

import io
import json
import math
import subprocess
from random import Random

import krippendorff
import numpy as np
import pandas
import pandas.core.arrays.arrow.extension_types  # It cannot be loaded twice, as pytester would have it.
import pytest

from judgetests.base.errors import DataError, SuiteError
from judgetests.collect import collector
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.file import BaselineFile
from tests.project import ITEMS, output

ANSWERS = [
    {"question": f"Frage {n // 2}?", "candidate": f"café, “{n}”", "speed": n / 2, "gold": n % 5 + 1, "said": n % 5 + 1}
    for n in range(30)
]
CHOICES = [{"prompt": f"q{n}", "chosen": "good", "rejected": "bad"} for n in range(400)]
RATINGS = [
    {"id": n, "candidate": f"c{n}", "who": who, "gold": label, "seconds": n + k}
    for n, labels in enumerate([(1, 1, 2), (5, 4, 5), (3, 3), (2, None, 2), (4,)])
    for k, (who, label) in enumerate(zip("xyz", labels, strict=False))
]
OWN = {"kind": "replay", "path": "items.jsonl"}


@pytest.fixture
def items(project):
    def load(rows, suite=None, judge=None, **dataset):
        project.rows("items.jsonl", rows)
        return project.collector(dataset=dataset, judge=judge, **suite or {}).items

    return load


def ids_by(column, items):
    return {item.fields[column]: item.id for item in items}


def test_ids_come_from_content_and_not_from_gold_verdicts_or_position(items):
    replay = OWN | {"columns": {"verdict": "said"}}
    before = ids_by("candidate", items([row | {"Unnamed: 0": n} for n, row in enumerate(ANSWERS)], judge=replay))
    edited = [row | {"gold": 1, "said": 2, "Unnamed: 0": n} for n, row in enumerate(ANSWERS[::-1])]
    after = ids_by("candidate", items([ANSWERS[0] | {"candidate": "new"}, *edited], judge=replay))
    assert len(set(before.values())) == 30
    assert before.items() < after.items()


def test_nor_from_what_lies_beside_a_nested_gold_or_verdict(items):
    def rows(value):
        return [
            {"data": {"text": f"t{n}", "a": value, "b": value}, "run": {"v": value, "raw": f"I say {value}"}}
            for n in range(4)
        ]

    keys = {"columns": {"gold": "data.a"}, "judge": OWN | {"columns": {"verdict": "run.v"}}}
    assert [item.id for item in items(rows(1), **keys)] == [item.id for item in items(rows(2), **keys)]
    assert all("run" not in item.fields and "a" not in item.fields["data"] for item in items(rows(1), **keys))


def test_a_replay_of_the_same_file_needs_no_id_and_its_drop_is_red(project):
    project.rows("items.jsonl", ANSWERS)
    project.suite(judge=OWN | {"columns": {"verdict": "said"}}, thresholds={}, regression={"metrics": ["accuracy"]})
    project.run("--judge-update-baseline").assert_outcomes(passed=2)
    assert project.row("accuracy")["value"] == 1
    project.rows("items.jsonl", [row | {"said": 3} for row in ANSWERS[::-1]])
    assert project.run().ret == 1
    assert project.row("accuracy")["value"] == 6 / 30
    assert any(change["worse"] for check in project.results()["checks"] for change in check["changes"])


def test_repeated_rows_are_kept_in_one_cluster_unless_they_are_the_rule(items, project):
    rows = [*ANSWERS, ANSWERS[0] | {"gold": 5}]
    loaded = items(rows)
    assert (len({item.id for item in loaded}), len({item.cluster for item in loaded})) == (31, 30)
    assert loaded == items(rows[::-1])
    assert "1 row has the same content" in project.collector().remarks[0]
    with pytest.raises(DataError, match=r"line 31: .* same content as line 1, .* raters: \{by: COLUMN\}"):
        items(ANSWERS * 2)


def test_an_id_of_several_columns_joins_a_replay_too(project):
    rows = [{"video": n // 2, "question": "Why? " * 30 + "ab"[n % 2], "gold": n % 5 + 1} for n in range(10)]
    project.rows("items.jsonl", rows)
    project.write("said.csv", "v,q,verdict\n" + "".join(f"{r['video']}.0,{r['question']},{r['gold']}\n" for r in rows))
    judge = {"kind": "replay", "path": "said.csv", "columns": {"id": ["v", "q"]}}
    seen = project.observe(dataset={"columns": {"id": ["video", "question"]}}, judge=judge)
    assert seen.anchor.tolist() == seen.gold.tolist()
    assert (len(seen), max(map(len, seen.ids)) <= 80) == (10, True)


def test_an_id_spelt_as_a_float_is_the_whole_number_even_in_an_old_baseline(project):
    project.write("items.csv", "id,gold\n1.0,1\n2.0,5\n2.10,3\n007,4\n")
    project.rows("said.jsonl", [{"id": key, "verdict": 3} for key in (1, 2, "2.10", "007")])
    seen = project.observe(dataset={"path": "items.csv"}, judge={"kind": "replay", "path": "said.jsonl"})
    assert seen.ids.tolist() == ["007", "1", "2", "2.10"]
    file = Baseline(seen, seen, {}, {}, {}).file()
    old = BaselineFile(file.header, [line.replace('"1"', '"1.0"') for line in file.item_lines])
    assert Baseline.from_file(old, seen.task).observations.ids.tolist() == seen.ids.tolist()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"kind": "Y"}, range(10, 20)),
        ({"kind": ["x", "y"], "guess": 1}, [0, 5, 10, 15]),
        ({"meta.even": True, "gold": [1.0]}, [0, 10]),
        ({"tags": "small"}, range(3)),
        ({"tags": None}, range(3, 20)),
    ],
)
def test_where_keeps_rows(items, where, kept):
    rows = [
        item | {"meta": {"even": n % 2 == 0}, "tags": ["a", "small"] if n < 3 else None} for n, item in enumerate(ITEMS)
    ]
    assert [item.id for item in items(rows, where=where)] == [f"i{n:02}" for n in kept]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"kind": ["x", "z"]}, "no row has 'z' as its kind"),
        ({"knd": "x"}, "Did you mean 'kind'"),
        ({"id": "i00", "kind": "y"}, "at once"),
    ],
)
def test_a_where_that_matches_nothing_is_an_error(items, where, message):
    with pytest.raises(DataError, match=message):
        items(ITEMS, where=where)


@pytest.mark.parametrize(
    ("wanted", "other", "is_remarked"),
    [
        ("test", "test.", True),
        ("test", "tset", True),
        ("test", "\uff54\uff45\uff53\uff54", True),
        ("cut_in", "cut in", True),
        ("test", "train", False),
        ("test", "", False),
        ("batch_1", "batch_2", False),
    ],
)
def test_a_row_that_where_only_just_misses_is_named(project, wanted, other, is_remarked):
    project.rows("items.jsonl", [item | {"kind": other if n == 6 else wanted} for n, item in enumerate(ITEMS)])
    collector = project.collector(dataset={"where": {"kind": wanted}})
    assert len(collector.items) == 19
    said = f"'where' left out 1 row whose kind is '{other}', such as line 7 of items.jsonl"
    assert [remark.startswith(said) for remark in collector.remarks] == [True] * is_remarked


@pytest.mark.parametrize(("mark", "keys"), [("N/A", {}), (" na", {}), ("#N/A", {}), (-1, {"missing": "-1"})])
@pytest.mark.parametrize("raters", [["x", "y", "z"], "all", {"by": "who"}])
def test_a_rater_may_give_no_label(project, mark, keys, raters):
    given = {"x": 2, "y": mark, "z": 5}
    wide = [{"id": 1, **given, "all": [*given.values()]}]
    long = [{"id": 1, "who": who, "gold": label} for who, label in given.items()]
    project.rows("items.jsonl", long if isinstance(raters, dict) else wide)
    collector = project.collector(dataset={"raters": raters, "gold_from": "mean", **keys})
    assert (collector.items[0].gold, collector.items[0].ratings) == (3.5, (2, 5))
    assert any(f"in 1 cell, marked as '{str(mark).strip()}'" in remark for remark in collector.remarks)


def test_gold_of_n_a_is_no_gold_unless_the_suite_gives_it_a_meaning(items):
    rows = [{"id": 1, "gold": "N/A"}, {"id": 2, "gold": 4}]
    with pytest.raises(DataError, match=r"line 1: item '1': gold is 'N/A'. To leave such rows out"):
        items(rows)
    assert [item.id for item in items(rows, unlabelled="skip")] == ["2"]
    assert [item.gold for item in items(rows, gold_values={"n/a": 3})] == [3, 4]
    assert len(items(rows, {"task": "classify", "classes": ["N/A", 4]}, unlabelled="skip")) == 2


def test_where_picks_a_judge_out_of_a_replay_file(project):
    project.rows("said.jsonl", [{"id": i["id"], "by": by, "verdict": i[by]} for i in ITEMS for by in ("gold", "guess")])
    judge = {"kind": "replay", "path": "said.jsonl"}
    assert project.observe(judge=judge | {"where": {"by": "guess"}}).anchor.tolist() == [i["guess"] for i in ITEMS]
    with pytest.raises(DataError, match=r"line 2: a second row .* give 'where'"):
        project.observe(judge=judge)


def test_a_judge_may_be_one_of_the_raters_rows_but_not_one_that_makes_gold(project):
    project.rows("items.jsonl", RATINGS)
    judge = OWN | {"where": {"who": "x"}, "columns": {"verdict": "gold"}}
    dataset = {"raters": {"by": "who"}, "unlabelled": "skip"}
    seen = project.observe(dataset=dataset | {"where": {"who": ["y", "z"]}}, judge=judge)
    assert (seen.gold.tolist(), seen.anchor.tolist()) == ([1.5, 4.5, 3, 2], [1, 5, 3, 2])
    with pytest.raises(DataError, match="which is gold"):
        project.observe(dataset=dataset, judge=judge)


PREFERRED = {"suite": {"task": "pairwise"}, "preference": {"chosen": "chosen", "rejected": "rejected"}}


def test_with_preference_a_judge_that_always_says_a_is_at_chance(project):
    project.rows("items.jsonl", CHOICES)
    for body, accuracy in (("'A'", pytest.approx(0.5, abs=0.075)), ("'AB'[request['b'] == 'good']", 1)):  # 3 sigma.
        project.function(f"return {body}")
        project.suite(task="pairwise", dataset={"preference": PREFERRED["preference"]})
        project.run()
        assert project.row("accuracy")["value"] == accuracy


def test_no_other_row_and_no_change_of_mind_moves_a_pair(items):
    def places(rows):
        return {item.fields["prompt"]: (item.id, item.fields["a"]) for item in items(rows, **PREFERRED)}

    few = places(CHOICES[:50])
    assert few.items() < places(Random(0).sample(CHOICES, 400)).items()
    assert few == places([row | {"chosen": "bad", "rejected": "good"} for row in CHOICES[:50]])


def test_no_column_gives_the_chosen_one_away(items):
    def chat(text):
        return [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": text}]

    more = {
        "chosen": chat("good"),
        "rejected": chat("bad"),
        "chosen_model": "big",
        "rejected_model": "small",
        "why_chosen": "x",
    }
    paths = {"chosen": "chosen.1.content", "rejected": "rejected.1.content"}
    loaded = items([row | more for row in CHOICES[:20]], PREFERRED["suite"], preference=paths, slices="chosen_model")
    assert {item.gold for item in loaded} == {1, -1}
    for item in loaded:
        assert item.fields.keys() == {"id", "prompt", "a", "b", "a_model", "b_model"}
        assert (item.fields["a"], item.fields["a_model"]) == (("good", "big") if item.gold == 1 else ("bad", "small"))
        assert item.slices == {"chosen_model": "big"}


@pytest.mark.parametrize(
    ("more", "seen"),
    [
        ({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "good"}]}, set()),
        ({"meta": {"chosen_text": "x"}, "chosenScore": 9, "rejectedScore": 1}, set()),
        ({"score_j": 9, "score_k": 1, "both": ["bad", "good"]}, {"score_a", "score_b", "both"}),
    ],
)
def test_nor_does_a_copy_of_it_or_a_column_under_another_name(items, more, seen):
    rows = [{"prompt": f"q{n}", "response_j": "good", "response_k": "bad", **more} for n in range(9)]
    loaded = items(rows, PREFERRED["suite"], preference={"chosen": "response_j", "rejected": "response_k"})
    assert loaded[0].fields.keys() == {"id", "prompt", "a", "b", *seen}


@pytest.mark.parametrize("written", [lambda cell: cell, json.dumps])
@pytest.mark.parametrize("raters", [{}, {"raters": {"by": "who"}}])
def test_a_note_within_one_candidate_is_hidden_in_both(items, written, raters):
    def side(name, rating):
        chat = [{"role": "assistant", "content": name, "rating": rating}]
        return {name: written(chat), f"{name}_meta": written({"model": "m", "reward": rating})}

    rows = [{"id": n, "who": "x", **side("chosen", 5), **side("rejected", 1)} for n in range(9)]
    notes = ["chosen.*.rating", "rejected_meta.reward"]
    loaded = items(
        rows, PREFERRED["suite"], notes=notes, preference={"chosen": "chosen", "rejected": "rejected"}, **raters
    )
    assert {item.gold for item in loaded} == {1, -1}
    for item in loaded:
        assert [[*item.fields[name][0]] for name in "ab"] == [["role", "content"]] * 2
        assert item.fields["a_meta"] == item.fields["b_meta"] == {"model": "m"}
        assert item.notes == {"chosen.*.rating": [5], "rejected_meta.reward": 1}


@pytest.mark.parametrize("written", [list, json.dumps])
@pytest.mark.parametrize(
    ("candidate", "gold", "note"), [("-1", "-1", "*"), ("-1", "1", "-1"), ("1", "-1", "-1"), ("1", "1", "1")]
)
def test_a_path_is_hidden_however_it_is_spelt(items, written, candidate, gold, note):
    answer = {"role": "assistant", "content": "So."}
    chat = written([{"role": "user", "content": "Why?"}, answer | {"stars": 4, "remark": "Good."}])
    columns = {"candidate": f"turns.{candidate}", "gold": f"turns.{gold}.stars"}
    (item,) = items([{"id": 1, "turns": chat}], columns=columns, notes=f"turns.{note}.remark")
    assert (item.fields["candidate"], item.gold) == (answer, 4)
    assert "Good." in str(item.notes)
    assert "Good." not in str(item.fields)


def test_a_question_that_is_taken_from_the_chosen_chat_stays_in_both(items):
    def chat(text):
        return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": text}]

    rows = [{"id": 1, "chosen": chat("good"), "rejected": chat("bad")}]
    sides = {"chosen": "chosen", "rejected": "rejected"}
    (item,) = items(rows, PREFERRED["suite"], preference=sides, columns={"question": "chosen.0.content"})
    assert item.fields["question"] == item.fields["a"][0]["content"] == item.fields["b"][0]["content"] == "Why?"


def test_a_file_of_verdicts_may_name_the_chosen_one_in_either_order(project):
    project.rows("items.jsonl", [row | {"id": n} for n, row in enumerate(CHOICES[:20])])
    orders = ("anchor", "position_flip")
    project.rows("said.jsonl", [{"id": n, "perturbation": p, "verdict": "chosen"} for n in range(20) for p in orders])
    judge = {"kind": "replay", "path": "said.jsonl"}
    seen = project.observe(
        "position_flip", task="pairwise", dataset={"preference": PREFERRED["preference"]}, judge=judge
    )
    assert seen.anchor.tolist() == seen.flipped.tolist() == seen.gold.tolist()


def test_items_with_one_candidate_are_not_merged_into_one(items):
    rows = [
        {"source": f"text {n}", "candidate": "Yes.", "who": 3 * n + k, "gold": 1} for n in range(4) for k in range(3)
    ]
    with pytest.raises(DataError, match="line 4: there is no id column, and this row differs from line 1 in 'source'"):
        items(rows, raters={"by": "who"})
    assert len(items(rows, raters={"by": "who"}, columns={"question": "source"})) == 4


def test_raters_may_be_a_field_of_each_in_a_list_and_those_beside_gold_are_hidden(items):
    (item,) = items([{"id": 1, "experts": [{"x": 1}, {"x": 4}]}], raters="experts.*.x", gold_from="mean")
    assert (item.gold, item.fields["experts"]) == (2.5, [{}, {}])
    (item,) = items([{"id": 1, "of": {"mean": 2, "human_scores": [1, 3], "text": "t"}}], columns={"gold": "of.mean"})
    assert item.fields["of"] == {"text": "t"}


def test_with_ids_too_a_changed_recorded_verdict_is_the_judges_and_no_edit(project, monkeypatch):
    project.rows("items.jsonl", [item | {"__index_level_0__": 0} for item in ITEMS])
    project.suite(judge=OWN | {"columns": {"verdict": "guess"}}, regression={})
    with monkeypatch.context() as as_released:
        as_released.setattr(collector, "_hashes", lambda items, without=(), whole=collector._hashes: whole(items))
        project.run("--judge-update-baseline").assert_outcomes(passed=3)
    project.run().assert_outcomes(passed=3)
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    project.rows("items.jsonl", [item | {"guess": item["gold"], "__index_level_0__": 1} for item in ITEMS])
    project.run().assert_outcomes(passed=3)


def test_recorded_verdicts_beside_a_preference_name_the_column_and_not_a_letter(project):
    keys = {"task": "pairwise", "dataset": {"preference": PREFERRED["preference"]}, "judge": OWN}
    project.rows("items.jsonl", [row | {"verdict": "chosen" if n % 4 else "Rejected"} for n, row in enumerate(CHOICES)])
    seen = project.observe(**keys)
    assert (seen.anchor == seen.gold).sum() == 300
    project.rows("items.jsonl", [row | {"verdict": "A"} for row in CHOICES])
    with pytest.raises(DataError, match="line 1: with 'preference', a verdict is chosen, rejected or tie"):
        project.observe(**keys)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("how", "gold"), [(None, [4 / 3, 14 / 3, 3, 2, 4]), ("majority", [1, 5, 3, 2, 4])])
def test_gold_comes_from_raters_rows(project, has_ids, how, gold):
    project.rows("items.jsonl", [{key: row[key] for key in row if has_ids or key != "id"} for row in RATINGS])
    project.function("assert set(request.fields) == {'id', 'candidate'}\nreturn 3")
    dataset = {"raters": {"by": "who"}, "gold_from": how}
    loaded = sorted(project.collector(dataset=dataset).items, key=lambda item: item.fields["candidate"])
    assert [item.gold for item in loaded] == pytest.approx(gold)
    project.run()
    table = [[1, 5, 3, 2, 4], [1, 4, 3, np.nan, np.nan], [2, 5, np.nan, 2, np.nan]]
    expected = krippendorff.alpha(table, level_of_measurement="ordinal")
    assert project.results()["cells"][0]["rater_alpha"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"who": "X", "gold": 5}, "line 13: 'X' gave item '0' another label on line 1"),
        ({"who": "w", "candidate": "other"}, "item '0' has another candidate"),
        ({"who": ""}, "line 13: item '0': who is blank"),
        ({"who": "w", "gold": 9}, "line 13: item '0': gold 9 is not on the scale"),
        ({"who": "w", "gold": 2}, "evenly split between 1 and 2. .* unlabelled: skip"),
    ],
)
def test_raters_rows_that_cannot_be_right_are_errors(items, row, message):
    with pytest.raises(DataError, match=message):
        items([*RATINGS, RATINGS[0] | row], raters={"by": "who"}, gold_from="majority")


@pytest.mark.parametrize(
    ("cells", "raters"), [({"r1": 1, "r2": 4, "r3": ""}, ["r1", "r2", "r3"]), ({"r": "[1, 4]"}, "r")]
)
def test_gold_comes_from_raters_columns_or_a_list(items, cells, raters):
    (item,) = items([{"id": 1, "gold": 5, **cells}], raters=raters, gold_from="mean")
    assert (item.gold, item.ratings, item.fields) == (2.5, (1, 4), {"id": "1"})


@pytest.mark.parametrize(
    ("suite", "dataset", "message"),
    [
        ({}, {"gold_from": "mean"}, "under 'raters'"),
        ({"scale": ["bad", "good"]}, {"gold_from": "mean", "raters": "r"}, "have no mean"),
        ({}, {"preference": PREFERRED["preference"]}, "task: pairwise"),
        ({"task": "pairwise"}, {"preference": PREFERRED["preference"], "columns": {"gold": "x"}}, "leave 'gold' out"),
        ({}, {"columns": {"gold": ["x", "y"]}}, "Only an id"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(items, suite, dataset, message):
    with pytest.raises(SuiteError, match=message):
        items(ITEMS, suite, **dataset)


def test_unlabelled_rows_are_an_error_or_are_counted(project):
    project.rows("items.jsonl", [item | {"gold": math.nan} if n > 16 else item for n, item in enumerate(ITEMS)])
    project.suite()
    assert "line 18: item 'i17': gold is blank. To leave such rows out" in output(project.run())
    project.suite(dataset={"unlabelled": "skip"})
    assert "Left out 3 unlabelled items of 20" in output(project.run())
    assert (project.row("accuracy")["n"], project.row("accuracy")["value"]) == (17, 16 / 17)


@pytest.mark.parametrize("trick", ["where", "blank", "N/A", "missing", "shard"])
def test_the_new_keys_cannot_quietly_drop_the_hard_items(project, trick):
    project.rows("parts/0.jsonl", ITEMS[:16])
    hard = project.rows("parts/1.jsonl", ITEMS[16:])
    dataset = {"path": "parts/*.jsonl", "unlabelled": "skip"}
    project.suite(dataset=dataset)
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.test commit -qm start"):
        subprocess.run(["git", *command.split()], cwd=project.path, check=True)
    assert project.run().ret == 0
    if trick == "where":
        project.suite(dataset=dataset | {"where": {"kind": "x"}})
    elif trick in ("blank", "N/A"):
        project.rows("parts/1.jsonl", [item | {"gold": None if trick == "blank" else trick} for item in ITEMS[16:]])
    elif trick == "missing":
        project.suite(dataset=dataset | {"missing": [2, 4, 5]})
    else:
        hard.unlink()
    result = project.run()
    assert (result.ret, "guard[j-d]" in output(result)) == (1, True)


def saved_as(form, rows):
    table = pandas.DataFrame(rows)
    if form in ("xlsx", "parquet"):
        getattr(table, "to_excel" if form == "xlsx" else "to_parquet")(data := io.BytesIO())
        return form, data.getvalue()
    if form == "pandas":
        return "json", table.to_json().encode()
    if form == "german":
        return "csv", table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").encode("utf-8-sig")
    if form == "untidy":
        table = table.iloc[::-1, ::-1].rename(columns=lambda name: f" {name.title()} ")
        return "csv", ("Export of March\n\n" + table.to_csv(index=False) + ",,\n").encode("utf-16")
    return "csv", table.map(lambda cell: float(cell) if isinstance(cell, int) else cell).to_csv().encode()


@pytest.mark.parametrize("form", ["xlsx", "parquet", "pandas", "german", "untidy", "floats"])
@pytest.mark.parametrize(
    ("rows", "suite", "keys"),
    [
        (ANSWERS, {}, {"where": {"said": [1, 2, 3]}}),
        (ANSWERS, {}, {"columns": {"id": ["question", "said"]}}),
        (CHOICES[:40], {"task": "pairwise"}, {"preference": PREFERRED["preference"]}),
        (RATINGS, {}, {"raters": {"by": "who"}, "gold_from": "majority"}),
        (RATINGS, {}, {"columns": {"id": ["id", "who"]}, "unlabelled": "skip"}),
    ],
)
def test_a_spreadsheets_usual_forms_give_the_same_items(project, items, form, rows, suite, keys):
    def essence(loaded):
        return [json.dumps([one.id, one.gold, one.ratings, one.cluster, one.fields.get("a")]) for one in loaded]

    suffix, data = saved_as(form, rows)
    (project.path / f"saved.{suffix}").write_bytes(data)
    assert essence(items(rows, suite, path=f"saved.{suffix}", **keys)) == essence(items(rows, suite, **keys))
