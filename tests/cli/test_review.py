import csv
import json
import math

import PIL.Image
import pytest

from benchmarks import review as benchmark
from judgetests.cli.main import main
from judgetests.cli.spreadsheet import write_rows

CLASSES = ["cat", "dog", "bird"]


@pytest.fixture
def review(project, capsys):
    """The rows, or the message of an error."""

    def review(*flags, out="review.jsonl"):
        capsys.readouterr()
        if main(["review", "suite.yaml", f"--out={out}", *flags]):
            return capsys.readouterr().err
        with (project.path / out).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file) if out.endswith(".csv") else map(json.loads, file))

    return review


def replays(project, **verdicts):
    """Each judge's rows, or just its verdicts, in the order of the items' ids."""
    for name, replies in verdicts.items():
        rows = [
            {"id": n} | (reply if isinstance(reply, dict) else {"verdict": reply}) for n, reply in enumerate(replies)
        ]
        project.rows(f"{name}.jsonl", rows)
    return {name: {"kind": "replay", "path": f"{name}.jsonl"} for name in verdicts}


def labelled(project, gold, **columns):
    project.rows("items.jsonl", [{"id": n, "gold": label, **columns} for n, label in enumerate(gold)])


def changed(values, changes):
    return [changes.get(n, label) for n, label in enumerate(values)]


def first(rows, how_many):
    assert isinstance(rows, list), rows
    return [int(row["id"]) for row in rows[:how_many]]


def test_judges_who_agree_on_another_class_come_before_those_who_scatter(project, review):
    truth = CLASSES * 10
    labelled(project, changed(truth, {9: "dog"}), candidate="purrs")
    one, other = changed(truth, {3: "dog", 6: "dog", 12: None}), changed(truth, {3: "bird", 12: None})
    one[9] = {"verdict": "cat", "output": "It purrs, so cat."}
    project.suite(task="classify", classes=CLASSES, judges=replays(project, one=one, other=other))
    before = (project.path / "items.jsonl").read_bytes()
    rows = review()
    assert first(rows, 3) == [9, 3, 12]
    assert rows[0] == {
        "rank": 1,
        "suspicion": 1,
        "id": "9",
        "gold": "dog",
        "suggested": "cat",
        "disputed": True,
        "judge one": "cat",
        "judge other": "cat",
        "reason": "one: It purrs, so cat.",
        "gold was": "dog",
        "candidate": "purrs",
    }
    assert (rows[2]["suggested"], rows[2]["disputed"], rows[2]["judge one"]) == (None, False, "invalid")
    assert (len(rows), (project.path / "items.jsonl").read_bytes()) == (30, before)
    assert "judge other" not in review("--judge=one")[0]
    assert "no judge 'won'" in review("--judge=won")


def test_two_guessers_do_not_outvote_a_good_judge(project, review):
    truth = [n % 2 for n in range(60)]
    labelled(project, changed(truth, {10: 1, 21: 0}))
    guesses = [n // 3 % 2 for n in range(60)], [n // 2 % 2 for n in range(60)]
    project.suite(scale=[0, 1], judges=replays(project, good=truth, x=guesses[0], y=guesses[1]))
    assert sorted(int(row["id"]) for row in review() if row["disputed"]) == [10, 21]


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ({"task": "classify", "classes": CLASSES}, CLASSES[:2]),
        ({"scale": [0, 1], "judge": {"pick": "likeliest"}}, "01"),
    ],
)
def test_one_judges_probabilities_say_how_firm_it_is(project, review, keys, labels):
    chances = changed([0.1, 0.9] * 10, {4: 0.6, 8: 0.99, 12: 0.8, 16: 0.45})
    project.rows("items.jsonl", [{"id": n, "gold": labels[n % 2], "p": p} for n, p in enumerate(chances)])
    project.function(f"""
        from math import log
        from judgetests import Reply
        return Reply(logprobs={{{labels[0]!r}: log(1 - request['p']), {labels[1]!r}: log(request['p'])}})
    """)
    project.suite(**keys)
    rows = review()
    assert first(rows, 4) == [8, 12, 4, 16]
    assert [row["suspicion"] for row in rows[:4]] == pytest.approx([0.98, 0.6, 0.2, -0.1])


def test_both_orders_of_a_pair_count_for_the_same_candidate(project, review):
    labelled(project, "AB" * 10, a="x", b="y")

    def said(n, order, chance_of_a):
        return {
            "id": n,
            "perturbation": order,
            "logprobs": {"A": math.log(chance_of_a), "B": math.log(1 - chance_of_a)},
        }

    anchor, flipped = changed([0.9, 0.1] * 10, {2: 0.01, 4: 0.2}), changed([0.1, 0.9] * 10, {4: 0.8})
    rows = [
        said(n, order, p)
        for order, chances in {"anchor": anchor, "position_flip": flipped}.items()
        for n, p in enumerate(chances)
    ]
    project.suite(task="pairwise", judges=replays(project, j=rows))
    rows = review()
    assert first(rows, 2) == [4, 2]
    assert [(row["suspicion"], row["judge j"]) for row in rows[:2]] == [(0.6, "B"), (0.09, "B (also A)")]


def test_a_scorer_of_candidates_is_firmest_where_its_gap_is_widest(project, review):
    scores = changed([(4, 2)] * 10, {2: (2.9, 3), 5: (1, 5), 7: (2, 3)})
    project.rows("items.jsonl", [{"id": n, "gold": "A", "a": str(a), "b": str(b)} for n, (a, b) in enumerate(scores)])
    project.function("return float(request['candidate'])")
    project.suite(task="pairwise", judge={"scale": {"min": 1, "max": 5}}, thresholds={"rr": {"min": 0.5}})
    assert first(review(), 3) == [5, 7, 2]


@pytest.mark.parametrize(
    ("judged", "keys"), [(lambda true: 1 + (true - 1) / 4, {}), (lambda true: 50 * true - 900, {"range": "any"})]
)
def test_a_harsh_judge_does_not_put_every_high_score_first(project, review, judged, keys):
    truth = [n % 5 + 1 for n in range(100)]
    labelled(project, changed(truth, {14: 2, 20: 3}))
    judge = replays(project, j=[*map(judged, truth)])["j"] | keys
    project.suite(judge=judge, thresholds={"spearman": {"min": 0}})
    rows = review()
    assert first(rows, 2) == [14, 20]
    assert rows[0]["suggested"] > rows[0]["gold"] == 2


def test_readings_that_agree_come_before_those_that_scatter(project, review):
    truth = [n % 5 + 1 for n in range(50)]
    labelled(project, truth)
    readings = {"anchor": changed(truth, {0: 5, 5: 3}), "rerun": changed(truth, {0: 1, 5: 3})}
    rows = [
        {"id": n, "perturbation": name, "verdict": verdict}
        for name in readings
        for n, verdict in enumerate(readings[name])
    ]
    project.suite(judges=replays(project, j=rows), perturbations=["rerun"])
    rows = review()
    assert first(rows, 2) == [5, 0]
    assert [row["disputed"] for row in rows[:3]] == [True, True, False]


def test_criteria_and_datasets_share_one_list(project, review):
    rows = [{"id": n, "n": n, "stars": n % 5 + 1, "pet": CLASSES[n % 3]} for n in range(30)]
    project.rows("items.jsonl", changed(rows, {5: rows[5] | {"stars": 4}}))
    project.rows("more.jsonl", changed(rows, {6: rows[6] | {"pet": "dog"}}))
    project.function(f"return {{'stars': request['n'] % 5 + 1, 'pet': {CLASSES}[request['n'] % 3]}}")
    project.suite(
        datasets={"d": {"path": "items.jsonl"}, "more": {"path": "more.jsonl"}},
        criteria={"stars": {}, "pet": {"task": "classify", "classes": CLASSES}},
    )
    rows = review()
    disputed = [(row["dataset"], row["criterion"], row["id"], row["suggested"]) for row in rows if row["disputed"]]
    assert (len(rows), disputed) == (120, [("more", "pet", "6", "cat"), ("d", "stars", "5", 1)])
    assert len(review("--dataset=d", "--criterion=pet")) == 30


def test_it_shows_enough_to_find_and_judge_an_item(project, review):
    PIL.Image.new("RGB", (4, 4)).save(project.path / "a.png")
    common = {"picture": "a.png", "rank": "high", "why": "=1+1"}
    project.rows("items.jsonl", [{"guess": n, "r1": n, "r2": 1, "candidate": f"é{n}", **common} for n in (1, 5)])
    project.suite(dataset={"raters": ["r1", "r2"], "gold_from": "mean", "images": "picture", "notes": "why"})
    row, _ = review(out="review.csv")
    expected = {"rank": "1", "row": "items.jsonl:2", "gold": "3", "raters": "[5, 1]", "candidate": "é5"}
    assert (expected | {"picture": "a.png", "item rank": "high", "why": "'=1+1"}).items() <= row.items()


def test_it_overwrites_nothing_but_an_earlier_review(project, review):
    project.write("data/one.csv", "id,gold,guess\na,1,1\nb,5,2\n")
    project.write("elsewhere.csv", "id,gold\na,1\n")
    (project.path / "link.csv").symlink_to("data/one.csv")
    project.suite(dataset={"path": "data/*.csv"})
    for out in ("data/one.csv", "data/two.csv"):
        assert "the suite reads this file" in review(out=out)
    for out in ("elsewhere.csv", "link.csv", "items.jsonl"):
        assert "is no earlier review" in review(out=out)
    for out in ("review.txt", "nowhere/review.csv"):
        assert "must be a .csv or .jsonl file in a folder that exists" in review(out=out)
    assert project.take_calls() == []
    for out in ("review.csv", "review.jsonl"):
        assert len(review(out=out)) == len(review(out=out)) == 2


def test_it_keeps_a_review_that_has_been_edited(project, review):
    project.suite()
    review(out="review.csv")
    file = project.path / "review.csv"
    noted = file.read_text().replace("i19", "i19 (checked: gold is right)")
    file.write_text(noted)
    assert "has been edited since" in review(out="review.csv")
    assert file.read_text() == noted


def test_it_does_not_pay_again_for_the_last_runs_replies(project, review):
    project.suite()
    project.run()
    project.take_calls()
    assert review()[0]["id"] == "i19"
    assert project.take_calls() == []


def test_a_spreadsheet_keeps_text_as_text(tmp_path):
    path = tmp_path / "out.csv"
    write_rows(path, [{"=a": "\t@x", "b": -1.5}, {"b": "é\ud800", "c": "x" * 40_000}])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf'=a,b,c\r\n'\t@x,-1.5,\r\n,\xc3\xa9\\ud800,\"xxx")
    assert path.read_bytes().count(b"x") < 32_767
    write_rows(path, [{"id": "a"}])
    assert path.read_bytes() == b"id\r\na\r\n"


def test_llmbar(reference_data):
    assert benchmark.found_in_first_tenth(benchmark.llmbar(benchmark.FOUR), 60) >= 0.65


def edit_gold(project, edit):
    with (project.path / "review.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"gold": edit(row) or row["gold"], "mine": "Clearly"} for row in csv.DictReader(file)]
    with (project.path / "review.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def test_an_edited_review_is_joined_for_its_edits_alone(project, review):
    cells = {"answer": "=é" + "x" * 40_000, "criterion": "c", "dataset": "other", "note": "-n", "x": 1, "y": 1, "z": 2}
    project.rows("items.jsonl", [{"id": f"-{n}", "guess": n + 1, **cells} for n in range(4)])
    dataset = {"columns": {"candidate": "answer"}, "notes": "note", "raters": ["x", "y", "z"], "gold_from": "mean"}
    before = project.collector(dataset=dataset).items
    review(out="review.csv")
    edit_gold(project, lambda row: row["id"] == "'-1" and "5")
    project.write("later.csv", "id,gold\n-2,3\n")
    dataset["join"] = [{"path": name, "by": "id"} for name in ("later.csv", "review.csv")]
    collector = project.collector(dataset=dataset | {"notes": ["note", "mine"]})
    assert [item.gold for item in collector.items] == [4 / 3, 5, 3, 4 / 3]
    assert [item.fields for item in collector.items] == [item.fields for item in before]
    assert collector.items[0].notes == {"note": "-n", "mine": "Clearly"}
    assert not collector.remarks


def test_a_joined_review_corrects_the_dataset_and_criterion_of_each_row(project, review):
    project.rows("items.jsonl", [{"id": n, "style": 1, "human": 1} for n in range(2)])
    project.function("return {'style': 2, 'tone': 2}")
    criteria, file = {"style": {}, "tone": {"gold": "human"}}, {"path": "items.jsonl"}
    project.suite(criteria=criteria, datasets={"d": file, "e": file})
    review(out="review.csv")
    edits = {("d", "style", "0"): "3", ("d", "tone", "1"): "4", ("e", "tone", "1"): "5"}
    edit_gold(project, lambda row: edits.get((row["dataset"], row["criterion"], row["id"])))
    joined = file | {"join": {"path": "review.csv", "by": "id"}}
    project.suite(criteria=criteria, datasets={"d": joined, "e": joined})
    assert {
        (row["dataset"], row["criterion"], row["id"]): str(row["gold"]) for row in review() if row["gold"] > 1
    } == edits
    project.suite(criteria=criteria, datasets={"f": joined})
    assert "no row of this review is of the dataset 'f'" in review(out="other.csv")


def test_a_review_that_cannot_tell_its_edits_is_not_joined(project, review):
    project.write("old.csv", "rank,suspicion,id,gold,suggested,disputed\n1,1,i00,1,2,True\n")
    project.suite(dataset={"join": {"path": "old.csv", "by": "id"}})
    assert "old.csv: there is no column 'gold was'" in review()
