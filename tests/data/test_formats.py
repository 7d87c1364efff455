"""Files as their authors' tools write them."""

import base64
import gzip
import io
import json
import re

import pandas
import PIL.Image
import pyarrow
import pyarrow.parquet
import pytest

from judgetests.base.errors import DataError, SuiteError
from tests.project import output

ROWS = [{"id": f"q{n}", "gold": n + 1, "candidate": f"text {n}"} for n in range(4)]
TABLE = pandas.DataFrame(ROWS)
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def load(workbench):
    def load(name, content, **keys):
        (workbench.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return workbench.collector(dataset={"path": name, **keys}).items

    return load


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("d.jsonl.gz", gzip.compress(LINES.encode()), {}),
        ("d.CSV.GZ", gzip.compress(TABLE.to_csv().encode("utf-16")), {}),
        ("d.json", LINES, {}),
        ("d.json", "".join(json.dumps(row, indent=2) for row in ROWS), {}),
        ("d.jsonl", json.dumps(ROWS, indent=2), {}),
        *[("d.json", TABLE.to_json(orient=orient), {}) for orient in ("columns", "index", "split", "table")],
        *[("d.json", TABLE.set_index("id").to_json(orient=orient), {}) for orient in ("columns", "index", "split")],
        ("d.json", json.dumps(TABLE.to_dict("list")), {}),
        ("d.json", json.dumps({"name": "x", "Data": {"instances": ROWS}}), {"rows": "data.instances"}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("d.") else "",
)
def test_each_form_gives_the_same_items(load, name, content, keys):
    items = load(name, content, **keys)
    assert [{"id": one.id, "gold": one.gold, "candidate": one.fields["candidate"]} for one in items] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("d.json", json.dumps({"v": 1, "instances": ROWS}), {}, r"'rows: instances' \(4 rows\)"),
        ("d.json", json.dumps({"train": ROWS, "test": ROWS}), {"rows": "dev"}, "no rows under 'dev'.*'rows: test'"),
        ("d.csv", TABLE.to_csv(), {"rows": "x"}, "this file has neither"),
        ("d.json", '[\n{"id": 1},\n{"id" 2}]', {}, "line 3: not valid JSON"),
        ("d.json", LINES + '{"id": 5,\n' + LINES, {}, "line 5: not valid JSON"),
        ("d.jsonl.gz", gzip.compress(LINES.encode())[:-9], {}, "d.jsonl.gz: not a whole gzip file"),
        ("d.jsonl.gz", LINES, {}, "not a whole gzip file"),
    ],
    ids=range(7),
)
def test_errors_name_the_place_and_the_key_that_mends_it(load, name, content, keys, message):
    with pytest.raises(DataError, match=message):
        load(name, content, **keys)


QUESTIONS = [
    {"id": "p", "text": "Why?", "answers": [{"id": 1, "text": "So.", "gold": 2}, {"id": 2, "text": "As.", "gold": 5}]},
    {"id": "q", "text": "Who?", "answers": []},
    {"id": "r", "text": "How?", "answers": [{"id": 1, "text": "Thus.", "gold": 4}]},
]


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("d.json", json.dumps({"questions": QUESTIONS}), "questions.*.answers"),
        ("d.json", json.dumps({"questions": {one["id"]: one for one in QUESTIONS}}), "questions.*.answers"),
        ("d.json", json.dumps({one["id"]: one for one in QUESTIONS}), "*.answers"),
        ("d.json", json.dumps({"topics": [{"asked": QUESTIONS}]}), "topics.*.asked.*.answers"),
        ("d.json", json.dumps(QUESTIONS), "answers"),
        ("d.json", json.dumps(QUESTIONS), "*.answers"),
        ("d.jsonl", "\n".join(map(json.dumps, QUESTIONS)), "Answers"),
        ("d.parquet", pandas.DataFrame(QUESTIONS).to_parquet(), "answers"),
    ],
    ids=range(8),
)
def test_nested_rows_have_their_parent_but_not_their_siblings(load, name, content, rows):
    columns = {"id": ["parent.id", "id"], "question": "parent.text", "candidate": "text"}
    items = load(name, content, rows=rows, columns=columns, cluster="parent.id")
    assert [(one.id, one.cluster, one.fields["question"], one.fields["candidate"], one.gold) for one in items] == [
        ("p/1", "p", "Why?", "So.", 2),
        ("p/2", "p", "Why?", "As.", 5),
        ("r/1", "r", "How?", "Thus.", 4),
    ]
    assert not re.search(r"gold|As\.|Thus", str(items[0].fields))


def test_a_file_of_nested_rows_says_how_to_read_it(load):
    with pytest.raises(DataError, match=r"no column 'gold'.*give rows: questions\.\*\.answers"):
        load("d.json", json.dumps({"questions": QUESTIONS}), rows="questions")
    with pytest.raises(DataError, match="no rows under 'answers' on line 2"):
        load("d.jsonl", json.dumps(QUESTIONS[0]) + '\n{"id": "s"}', rows="answers")


def test_a_workbooks_other_sheets_can_be_named_and_are_not_passed_over_in_silence(workbench):
    with pandas.ExcelWriter(workbench.path / "d.xlsx") as book:
        TABLE[:1].to_excel(book, sheet_name="Train")
        TABLE[1:].to_excel(book, sheet_name="Test")
    assert "and not 'Test'" in workbench.collector(dataset={"path": "d.xlsx"}).remarks[0]
    named = workbench.collector(dataset={"path": "d.xlsx", "rows": "test"})
    assert ([item.id for item in named.items], named.remarks) == (["q1", "q2", "q3"], [])
    with pytest.raises(DataError, match="no sheet 'tst'"):
        _ = workbench.collector(dataset={"path": "d.xlsx", "rows": "tst"}).items


def test_a_repeated_index_loses_no_row(load):
    assert len(load("d.json", pandas.concat([TABLE, TABLE.assign(id=TABLE.id + "b")]).to_json(orient="split"))) == 8


def test_where_needs_its_column_in_every_shard(workbench):
    workbench.rows("0.jsonl", [row | {"split": "test"} for row in ROWS[:2]])
    workbench.rows("1.jsonl", [row | {"subset": "test"} for row in ROWS[2:]])
    with pytest.raises(DataError, match=r"1.jsonl: there is no column 'split'"):
        _ = workbench.collector(dataset={"path": "?.jsonl", "where": {"split": "test"}}).items


def test_a_zipped_file_is_limited_by_its_size_unzipped(load, monkeypatch):
    monkeypatch.setattr("judgetests.data.formats.wanted.MOST_MEGABYTES", 1)
    with pytest.raises(DataError, match="unzipped, the file is over the limit of 1 MB"):
        load("d.jsonl.gz", gzip.compress(b" " * (2 << 20)))


def test_shards_are_one_dataset_and_an_error_names_its_own(workbench):
    workbench.rows("set [1]/test-0.jsonl", ROWS[:2])
    workbench.rows("set [1]/train-0.jsonl", ROWS)
    workbench.rows("set [1]/test-1.jsonl", ROWS[2:])
    dataset = {"path": "set [1]/test-*.jsonl"}
    assert [item.id for item in workbench.collector(dataset=dataset).items] == ["q0", "q1", "q2", "q3"]
    workbench.rows("set [1]/test-1.jsonl", ROWS[1:])
    with pytest.raises(DataError, match=r"test-1.jsonl, line 1: duplicate id 'q1', first used on line 2 of .*test-0"):
        _ = workbench.collector(dataset=dataset).items
    with pytest.raises(DataError, match="no file matches"):
        _ = workbench.collector(dataset={"path": "dev-*.jsonl"}).items


def png(red):
    picture = PIL.Image.effect_noise((300, 300), 60).convert("RGB")
    picture.putpixel((0, 0), (red, 0, 0))
    picture.save(data := io.BytesIO(), "png")
    return data.getvalue()


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "cell",
    [
        lambda data: {"bytes": data, "path": None},
        lambda data: [{"bytes": data, "path": "cat.png"}],
        lambda data: data,
        lambda data: base64.b64encode(data).decode(),
        lambda data: f"data:image/png;base64,{base64.b64encode(data).decode()}",
        lambda data: str({"bytes": data, "path": None}),
    ],
)
def test_an_image_may_be_held_in_its_cell(load, cell):
    items = load("d.parquet", parquet([row | {"image": cell(png(row["gold"]))} for row in ROWS]), images="image")
    images = [image for item in items for image in item.fields["image"]]
    assert [image.pixels().getpixel((0, 0))[0] for image in images] == [1, 2, 3, 4]
    assert PIL.Image.open(images[0].path).size == (300, 300)


@pytest.mark.parametrize(
    ("dataset", "judge", "said"),
    [
        ({"images": "broken"}, {}, "row 1: item 'q0': the image in broken: <"),
        ({"images": "text"}, {}, "neither a path nor a file's bytes"),
        ({}, {"prompt": "{{ image }}"}, "name the column under 'images'"),
        ({"columns": {"gold": "image"}}, {}, "is not on the scale"),
        ({"slices": "image"}, {}, "accuracy"),
    ],
)
def test_a_cells_bytes_are_never_printed(project, dataset, judge, said):
    cells = {"image": {"bytes": png(0)}, "broken": {"bytes": png(0)[9:]}, "text": "AbC+" * 50_000, "guess": 1}
    (project.path / "d.parquet").write_bytes(parquet([row | cells for row in ROWS]))
    project.suite(dataset={"path": "d.parquet", **dataset}, judge=judge)
    printed = output(project.run())
    assert said in printed
    assert len(printed) < 10_000
    assert "IDAT" not in (project.path / "reports/results.json").read_text()


def annotation(who, stars, **keys):
    result = [
        {"from_name": "Quality", "to_name": "text", "type": "rating", "value": {"rating": stars}},
        {"from_name": "why", "to_name": "text", "type": "textarea", "value": {"text": [f"It is a {stars}."]}},
    ]
    return {"id": 1, "completed_by": who, "result": result, "was_cancelled": False} | keys


TASKS = [
    {"id": 1, "data": {"text": "one"}, "annotations": [annotation(1, 2), annotation({"id": 2}, 5)], "drafts": []},
    {"id": 2, "data": {"text": "two"}, "annotations": [annotation(1, 1, was_cancelled=True), annotation(2, 4)]},
    {"id": 3, "data": {"text": "three"}, "annotations": []},
]
MINIMAL = pandas.DataFrame(
    {"text": text, "id": task, "quality": [{"rating": stars}], "annotator": who, "annotation_id": stars, "lead_time": 1}
    for text, task, who, stars in [("one", 1, 1, 2), ("one", 1, 2, 5), ("two", 2, 2, 4)]
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.json", json.dumps(TASKS)),
        ("d.json", MINIMAL.to_json(orient="records")),
        ("d.csv", MINIMAL.assign(quality=MINIMAL.quality.map(json.dumps)).to_csv(index=False)),
    ],
    ids=["JSON", "JSON-MIN", "CSV"],
)
def test_label_studios_exports(load, name, content):
    keys = {"columns": {"gold": "quality"}, "unlabelled": "skip"}
    items = load(name, content, raters={"by": "annotator"}, **keys)
    assert [(item.gold, item.fields) for item in items] == [
        (3.5, {"id": "1", "text": "one"}),
        (4, {"id": "2", "text": "two"}),
    ]
    with pytest.raises(DataError, match=r"duplicate id '1'.*raters: \{by"):
        load(name, content, **keys)


def test_label_studios_predictions_can_be_replayed(workbench):
    workbench.write("d.json", json.dumps([task | {"predictions": [annotation(0, task["id"])]} for task in TASKS]))
    dataset = {"path": "d.json", "columns": {"gold": "quality"}, "raters": {"by": "annotator"}, "unlabelled": "skip"}
    judge = {"kind": "replay", "path": "d.json", "columns": {"verdict": "predicted.quality"}}
    assert workbench.observe(dataset=dataset, judge=judge).anchor.tolist() == [1, 2]


CALL = {"function": {"name": "look_up", "arguments": '{"city": "Oslo"}'}}
CHAT = [
    {
        "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url", "image_url": {"url": "data:x"}}],
        "role": "user",
    },
    {"content": None, "role": "assistant", "tool_calls": [CALL]},
    {"content": "Yes; all day.", "role": "assistant"},
]
TRANSCRIPT = 'user: Rain?\n[image]\n\nassistant: [calls look_up with {"city": "Oslo"}]\n\nassistant: Yes; all day.'


@pytest.mark.parametrize(
    ("cell", "template", "shown"),
    [
        (CHAT, "{{ chat }}", TRANSCRIPT),
        (json.dumps(CHAT), "{{ chat }}", TRANSCRIPT),
        (str(CHAT), "{{ chat }}", TRANSCRIPT),
        ([{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Ho"}], "{{ chat }}", "human: Hi\n\ngpt: Ho"),
        (
            [{"role": "assistant", "refusal": "No."}, {"role": "assistant", "function_call": CALL["function"]}],
            "{{ chat }}",
            'assistant: No.\n\nassistant: [calls look_up with {"city": "Oslo"}]',
        ),
        (CHAT, "{{ chat[2:] | tojson }}", json.dumps(CHAT[2:])),
        ('[{"role": "cook"}]', "{{ chat }}", '[{"role": "cook"}]'),
    ],
)
def test_a_chat_prints_as_a_transcript(workbench, cell, template, shown):
    workbench.rows("items.jsonl", [{"gold": 1, "chat": cell}])
    ((_, (request,)),) = workbench.collector(judge={"prompt": template}).batches(["anchor"])
    assert request.prompt == shown


def test_rows_needs_a_path_to_look_in(workbench):
    with pytest.raises(SuiteError, match="The file goes under 'path'"):
        workbench.collector(datasets={"d": {"rows": "instances"}})
