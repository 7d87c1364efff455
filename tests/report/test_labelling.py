"""`judgetests label` and the cards' corrections, from the page to the gate."""

import csv
import json
import re
import subprocess
from collections import Counter

import PIL.Image
import pytest
import yaml

from judgetests.cli.main import main
from tests.project import ECHO, output
from tests.report.chats import chat
from tests.report.reading import PHONE, axe_violations, downloaded, is_in_view, overflows, reload

UNLABELLED = [{"id": f"i{n:03}", "question": f"Question {n}?", "candidate": f"Worth {n % 5 + 1}."} for n in range(100)]


@pytest.fixture
def label(project, capsys):
    """Runs the command, and gives what it printed."""

    def label(*flags, file="items.jsonl", status=0):
        capsys.readouterr()
        assert main(["label", "suite.yaml", file, "--out", "label.html", *map(str, flags)]) == status
        return "".join(capsys.readouterr())

    return label


def drawn(project):
    text = (project.path / "label.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'id="item-data">(.*?)</script>', text)[1])["items"]


def drawn_ids(project):
    return [item["id"] for item in drawn(project)]


def saved(page, project):
    path = downloaded(page, lambda: page.keyboard.press("Control+s"), project.path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    return rows_of(path)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments], check=True)


def test_from_an_unlabelled_file_to_a_gate_and_then_corrections(project, label, open_report):
    project.rows("items.jsonl", UNLABELLED)
    project.function("return f\"It says so. Score: {request['candidate'][-2]}\"")
    project.suite(regression={})
    printed = label("--count", 30)
    assert project.take_calls() == []
    page, given = open_report(file="label.html"), {}
    for position in range(30):
        worth = int(re.search(r"Worth (\d)", page.inner_text("#content"))[1])
        given[page.inner_text("#item-name .id")] = str(worth % 5 + 1 if position < 3 else worth)  # Three slips.
        page.keyboard.press([*given.values()][-1])
        page.get_by_text(re.compile(f"^{position + 1} of 30 labelled")).wait_for()
        if position == 12:
            reload(page)
            page.get_by_text("13 of 30 labelled").wait_for()
    labels = downloaded(page, lambda: page.keyboard.press("Enter"), project.path)
    assert (labels.name, rows_of(labels)) == ("labels.csv", [["id", "gold"], *map(list, given.items())])
    assert page.inner_text("#next-steps pre") in printed
    keys = yaml.safe_load(page.inner_text("#next-steps pre"))
    project.suite(dataset=keys, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    assert (project.row("accuracy")["value"], project.row("accuracy")["n"]) == (27 / 30, 30)
    git("init", "-q")
    git("add", "suite.yaml", "items.jsonl", "judge.py", "labels.csv", "baselines")
    git("commit", "-qm", "base")

    page = open_report("#items?show=wrong")
    for _ in range(3):
        card = page.locator("#cards .item[open]")
        card.get_by_role("button", name=re.search(r"Worth (\d)", card.inner_text())[1], exact=True).press("Enter")
        page.keyboard.press("j")
    reload(page)
    assert page.locator(".corrected:visible").count() == 3
    corrections = downloaded(page, page.get_by_text("Save 3 corrections").click, project.path)
    assert sorted(rows_of(corrections)[1:]) == [[key, str(int(key[1:]) % 5 + 1)] for key in sorted([*given][:3])]
    keys["join"] += yaml.safe_load(page.inner_text("#saved pre"))["join"]
    project.suite(dataset=keys, regression={})
    assert "--judge-update-baseline" in output(project.run())  # They are over 5% of the items.
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    assert (project.run().ret, project.row("accuracy")["value"]) == (0, 1)
    page.goto(page.url.partition("#")[0])
    assert page.inner_text("#corrections") == ""

    assert "labels-2.csv" in label("--count", 100)
    assert set(drawn_ids(project)) == {row["id"] for row in UNLABELLED} - set(given)


def test_the_sample_is_seeded_even_and_in_whole_clusters(project, label):
    rows = [row | {"clip": n // 4 if n < 80 else n, "gold": 3 if n < 2 else None} for n, row in enumerate(UNLABELLED)]
    project.rows("items.jsonl", rows)
    project.suite(dataset={"cluster": "clip"})
    times = Counter()
    for seed in range(40):
        label("--count", 30, "--seed", seed)
        sample = drawn_ids(project)
        clips = {row["clip"] for row in rows if row["id"] in sample}
        assert sorted(sample) == [row["id"] for row in rows[2:] if row["clip"] in clips]
        assert 30 <= len(sample) < 34
        times.update(sample)
    in_large, alone = ([times[row["id"]] / 40 for row in part] for part in (rows[4:80], rows[80:]))
    assert sum(in_large) / len(in_large) == pytest.approx(sum(alone) / len(alone), abs=0.06)
    project.rows("items.jsonl", rows[::-1])
    label("--count", 30, "--seed", 39)
    assert drawn_ids(project) == sample


@pytest.mark.parametrize(
    ("judge", "columns"),
    [
        (ECHO | {"prompt": "{{ context }} {{ candidate }}"}, ["question", "candidate", "context"]),
        ({"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "other"}}, ["question", "candidate"]),
        (ECHO | {"args": {"request": "context"}}, ["question", "candidate", "context"]),
        (ECHO, ["question", "candidate", "context"]),
    ],
    ids=["prompt", "replay", "args", "function"],
)
def test_nothing_that_could_tell_a_verdict_is_in_the_page(project, label, judge, columns):
    telling = {"other": 4, "third": 2, "output": "hush 4", "why": "hush", "rater": None, "model": "hush"}
    project.rows("items.jsonl", [row | {"context": "Rain."} | telling for row in UNLABELLED])
    replay = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "third", "output": "output"}}
    project.suite(judges={"j": judge, "old": replay}, dataset={"notes": "why", "raters": "rater", "system": "model"})
    label()
    assert {tuple(name for name, _ in item["fields"]) for item in drawn(project)} == {tuple(columns)}
    assert "hush" not in (project.path / "label.html").read_text(encoding="utf-8")
    label("--columns", "Context")
    assert drawn(project)[0]["fields"] == [["context", "Rain."]]
    assert "'third' cannot be shown" in label("--columns", "third", status=2)


def test_sealed_items_are_drawn_only_on_request(project, label):
    rows = [row | {"split": ("train", "test")[n % 2]} for n, row in enumerate(UNLABELLED)]
    project.rows("items.jsonl", rows)
    project.rows("copy.jsonl", [row | {"id": f"c{n}"} for n, row in enumerate(UNLABELLED)])
    project.write("copy.jsonl", (project.path / "copy.jsonl").read_text().replace('"id"', '"split": "train", "id"'))
    project.suite(dataset={"sealed": {"split": "test"}})
    for file in ("items.jsonl", "copy.jsonl"):
        assert "Not drawn: 50 sealed items" in label("--count", 100, file=file)
        assert sorted(int(key[1:]) for key in drawn_ids(project)) == list(range(0, 100, 2))
    label("--count", 100, "--sealed")
    assert len(drawn(project)) == 100


def test_bad_input_is_refused_and_no_file_of_the_users_is_replaced(project, label):
    project.suite()
    assert "each of its 20 items has a label already" in label(status=2)
    project.rows("new.jsonl", UNLABELLED)
    mine = project.write("label.html", "<!doctype html>Mine")
    assert "no earlier page for labelling" in label(file="new.jsonl", status=2)
    assert mine.read_text() == "<!doctype html>Mine"
    assert "must be an .html file" in label("--out", "items.jsonl", file="new.jsonl", status=2)
    mine.unlink()
    project.suite(datasets={"d": {"path": "items.jsonl"}, "e": {"path": "items.jsonl", "where": {"kind": "x"}}})
    assert "choose a dataset with --dataset: d, e" in label(file="new.jsonl", status=2)
    assert "path: new.jsonl\njoin: [{path: labels.csv, by: id}]" in label("--dataset", "d", file="new.jsonl")


@pytest.mark.parametrize(
    ("keys", "typed", "written"),
    [
        ({"task": "pairwise"}, ["a", "B", "t"], ["A", "B", "tie"]),
        ({"scale": ["fail", "pass"]}, ["p", "1", "2"], ["pass", "fail", "pass"]),
        ({"task": "classify", "classes": ["+x", 'a, "b"', "café"]}, ["1", "2", "3"], ["'+x", 'a, "b"', "café"]),
        ({"task": "classify", "classes": [f"{c}x" for c in "abcdefghijkl"]}, ["k\n", "a\n", "j\n"], ["kx", "ax", "jx"]),
        ({"scale": {"min": -1, "max": 1}}, ["-0.25\n", "7\n\b0,5\n", "1\n"], ["-0.25", "0.5", "1"]),
        ({"scale": list(range(1, 11))}, ["10\n", "1\n", "7\n"], ["10", "1", "7"]),
    ],
    ids=["pairs", "words", "odd classes", "many classes", "continuous", "one to ten"],
)
def test_every_kind_of_label_is_typed_saved_and_joined(project, label, open_report, keys, typed, written):
    ids = ["=1+1", "'-7", 'é, "</script>"']
    project.rows("items.jsonl", [{"id": key, "a": "One.", "b": "Two."} for key in ids])
    project.suite(**keys, thresholds={"invalid_rate": {"max": 0.5}})
    label()
    page = open_report(file="label.html", viewport=PHONE)
    assert (axe_violations(page), overflows(page)) == ({}, False)
    for key in "".join(typed):
        page.keyboard.press({"\n": "Enter", "\b": "Backspace"}.get(key, key))
    escaped = {"=1+1": "'=1+1", "'-7": "''-7"}
    order = drawn_ids(project)
    assert saved(page, project)[1:] == [[escaped.get(key, key), name] for key, name in zip(order, written, strict=True)]
    run = project.evaluation(
        **keys, dataset={"join": [{"path": "labels.csv", "by": "id"}]}, thresholds={"invalid_rate": {"max": 0.5}}
    )
    gold = {item.id: item.gold for item in run.collector.items}
    assert [gold[key] for key in order] == [run.evaluation.scale.value_of(name.lstrip("'")) for name in written]


def test_each_criterion_has_a_column_and_only_missing_labels_are_asked_for(project, label, open_report):
    project.rows("items.jsonl", [row | {"stars": 2 if row["id"] == "i000" else None} for row in UNLABELLED[:3]])
    criteria = {"grade": {"gold": "stars"}, "tone": {"task": "classify", "classes": ["calm", "rude"]}}
    project.suite(criteria=criteria)
    label()
    page, expected = open_report(file="label.html", color_scheme="dark"), [["id", "grade", "tone"]]
    assert axe_violations(page) == {}
    for key in drawn_ids(project):
        page.keyboard.type({"i000": "r", "i001": "5c", "i002": "4j"}[key])
        expected.append([key, *{"i000": ["", "rude"], "i001": ["5", "calm"], "i002": ["4", ""]}[key]])
    assert saved(page, project) == expected

    project.function("return {'grade': 3, 'tone': 'calm'}")
    project.suite(criteria=criteria, dataset={"join": [{"path": "labels.csv", "by": "id"}], "unlabelled": "skip"})
    project.run()
    page = open_report("#items?q=i000")
    for card, name in zip(page.locator("#cards .item").all(), ("3", "calm"), strict=True):
        card.evaluate("card => card.open = true")
        card.get_by_role("button", name=name, exact=True).click()
    corrections = downloaded(page, page.get_by_text("Save 2 corrections").click, project.path)
    assert rows_of(corrections) == [["id", "grade", "tone"], ["i000", "3", "calm"]]
    assert axe_violations(page) == {}


def test_pairs_chats_and_frames_are_shown_as_on_a_card(project, label, open_report):
    PIL.Image.new("RGB", (640, 360), "teal").save(project.path / "road.png")
    rows = [
        {"question": chat(n, 6), "chosen": f"Good {n}", "rejected": f"Bad {n}", "frame": "road.png"} for n in range(4)
    ]
    project.rows("items.jsonl", [row | {"a": row["chosen"], "b": row["rejected"]} for row in rows])
    project.suite(task="pairwise", dataset={"images": "frame"}, judge={"prompt": "{{ question }} {{ a }} {{ b }}"})
    label()
    page = open_report(file="label.html", viewport=PHONE)
    assert (page.locator(".turn:visible").count(), page.locator(".frames img").count()) == (7, 1)
    assert [text[:-2] for text in page.locator(".candidate").all_inner_texts()] == ["A\nGood", "B\nBad"]
    assert (is_in_view(page.locator(".picker")), overflows(page)) == (True, False)


def test_unsaved_labels_stay_with_their_own_items(project, label, open_report):
    project.rows("items.jsonl", UNLABELLED[:3])
    project.rows("other.jsonl", UNLABELLED[:3])
    project.suite()
    label()
    page = open_report(file="label.html")
    page.keyboard.type("123k")
    page.keyboard.press("Backspace")

    def labelled_after(**arguments):
        label(**arguments)
        reload(page)
        return page.inner_text("#progress").split()[0]

    assert (labelled_after(), labelled_after(file="other.jsonl")) == ("2", "0")
    first = drawn_ids(project)[0]
    project.rows("items.jsonl", [row | {"candidate": "New."} if row["id"] == first else row for row in UNLABELLED[:3]])
    assert labelled_after() == "1"


def test_no_reload_loses_the_unsaved_labels(project, label, open_report):
    """Storage that was read too early was empty after about one reload in twenty."""
    project.rows("items.jsonl", UNLABELLED[:3])
    project.suite()
    label()
    page, progress = open_report(file="label.html"), set()
    page.keyboard.type("12")
    for _ in range(60):
        reload(page)
        progress.add(page.inner_text("#progress").strip())
    assert progress == {"2 of 3 labelled."}


def test_corrections_belong_to_a_dataset_and_lapse_if_the_item_changes(project, open_report):
    rows = [row | {"gold": 1, "guess": 2} for row in UNLABELLED[:4]]
    project.rows("items.jsonl", rows)
    project.suite(datasets={name: {"path": "items.jsonl"} for name in "de"}, judges={"j": ECHO, "k": ECHO})
    project.run()
    page = open_report("#items?q=i001")
    page.locator(".picker").get_by_text("2").click()
    marked = page.locator(".item", has=page.locator(".corrected:visible")).locator(".whose").all_inner_texts()
    assert marked == ["suite [j-d]", "suite [k-d]"]
    assert page.locator("#corrections button").all_inner_texts() == ["Save 1 correction to d of suite.yaml"]
    for changed, corrections in (("i002", 1), ("i001", 0)):
        project.rows("items.jsonl", [row | {"candidate": "New."} if row["id"] == changed else row for row in rows])
        project.run()
        reload(page)
        assert page.locator("#corrections button").count() == corrections


def test_corrections_that_a_quick_look_does_not_show_are_counted_and_kept(project, open_report):
    project.rows("items.jsonl", [row | {"gold": 1, "guess": 2} for row in UNLABELLED[:4]])
    project.suite()
    project.run()
    page = open_report("#items")
    for card in page.locator("#cards .item").all():
        card.evaluate("card => card.open = true")
        card.get_by_role("button", name="2", exact=True).click()
    for flags, said in ((["--judge-limit=1"], "Save 1 correction.*3 other items"), ([], "Save 4 corrections$")):
        project.run(*flags)
        reload(page)
        assert re.match(said, page.text_content("#corrections"))


def test_a_second_round_is_saved_under_another_name_wherever_the_first_is(project, label):
    project.rows("items.jsonl", UNLABELLED[:4])
    project.write("first/labels.csv", "id,gold\ni000,1\n")
    project.suite(dataset={"join": [{"path": "first/labels.csv", "by": "id"}], "unlabelled": "skip"})
    assert label().endswith("to the end of 'join' in its dataset 'd':\n\n{path: labels-2.csv, by: id}\n")


@pytest.mark.parametrize("corrected_in", ["card", "review"])
def test_a_correction_to_a_preference_names_the_candidate(project, open_report, corrected_in):
    project.rows("items.jsonl", [{"id": n, "chosen": "Long answer.", "rejected": "No."} for n in "pqrs"])
    project.function("return 'A' if len(request['a']) < len(request['b']) else 'B'")
    dataset = {"preference": {"chosen": "chosen", "rejected": "rejected"}}
    suite = {"task": "pairwise", "thresholds": {"accuracy": {"min": 0.9}}}
    project.suite(dataset=dataset, **suite)
    project.run()
    if corrected_in == "card":
        page = open_report("#items?show=wrong")
        for _ in range(4):
            card = page.locator("#cards .item[open]")
            letter = card.locator(".candidate", has_text="No.").locator("b").inner_text()
            card.get_by_role("button", name=letter, exact=True).click()
            page.keyboard.press("j")
        sheet = downloaded(page, page.locator("#corrections button").click, project.path)
        assert sorted(rows_of(sheet)[1:]) == [[name, "rejected"] for name in "pqrs"]
    else:
        assert main(["review", "suite.yaml", "--out", "review.jsonl"]) == 0
        rows = [json.loads(line) for line in (project.path / "review.jsonl").read_text().splitlines()]
        assert {(row["gold"], row["suggested"], row[f"{'A' if row['a'] == 'No.' else 'B'} is"]) for row in rows} == {
            ("chosen", "rejected", "rejected")
        }
        project.rows("review.jsonl", [row | {"gold": row["suggested"]} for row in rows])
        sheet = project.path / "review.jsonl"
    project.suite(dataset=dataset | {"join": {"path": sheet.name, "by": "id"}}, **suite)
    project.run()
    assert project.row("accuracy")["value"] == 1


def test_a_label_that_settles_raters_split_preference_can_be_joined(project, label, open_report):
    one_way, other_way = ({"chosen": first, "rejected": second} for first, second in (("Yes.", "No."), ("No.", "Yes.")))
    project.rows("items.jsonl", [{"id": "p", "who": "x"} | one_way, {"id": "p", "who": "y"} | other_way])
    dataset = {"preference": {"chosen": "chosen", "rejected": "rejected"}, "raters": {"by": "who"}}
    project.suite(dataset=dataset, task="pairwise")
    label()
    page = open_report(file="label.html")
    page.keyboard.press(page.locator(".candidate", has_text="No.").locator("b").inner_text().lower())
    saved(page, project)
    (item,) = project.collector(dataset=dataset | {"join": {"path": "labels.csv", "by": "id"}}, task="pairwise").items
    assert item.fields["a" if item.gold == 1 else "b"] == "No."
