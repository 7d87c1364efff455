import csv
import io
import json
import zipfile

import openpyxl
import PIL.Image
import pyarrow
import pyarrow.parquet
import pytest

from judgetests.base.errors import DataError
from judgetests.data.datasets import load_dataset
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.pairwise import CHOICES
from judgetests.tasks.scale import Scale
from tests.project import task_on

FIVE = Scale.of_labels([1, 2, 3, 4, 5])
ROWS = [
    {"id": "007", "gold": 4, "candidate": "None"},
    {"id": "008", "gold": 2.5, "candidate": 'Stop, at the café; it\u2019s "closed"\nnow'},
    {"id": "009", "gold": 1, "candidate": "NA"},
]


def delimited(rows=ROWS, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def workbook():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [["Labels"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def parquet():
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), data)
    return data.getvalue()


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FILES = {
    "plain.jsonl": JSONL,
    "bom-and-gaps.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "utf16.jsonl": JSONL.encode("utf-16"),
    "reversed.json": json.dumps(ROWS[::-1]),
    "plain.csv": delimited(),
    "plain.tsv": delimited(delimiter="\t"),
    "plain.parquet": parquet(),
    "titled.xlsx": workbook(),
    "bom.csv": delimited().encode("utf-8-sig"),
    "windows.CSV": delimited().replace("\n", "\r\n").encode("cp1252"),
    "utf16.tsv": delimited(delimiter="\t").encode("utf-16"),
    "german.csv": delimited(delimiter=";").replace("2.5", "2,5"),
    "titled.csv": "Labels; March,,\n,,\n" + delimited() + ",,\n\n",
    "untidy.csv": delimited().replace("id,gold,candidate", " ID , Gold,Candidate ").replace(",4,", ", 4.0 ,"),
}


@pytest.fixture
def load(tmp_path):
    def load(name, content, scale=FIVE, **spec):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(DatasetSpec(path=tmp_path / name, **spec), task_on(scale))

    return load


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_items(load, name):
    items = load(name, FILES[name])
    assert [{"id": i.id, "gold": i.gold, "candidate": i.fields["candidate"]} for i in items] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "", "d.csv: the file is empty"),
        ("d.csv", "id,gold\n", "d.csv: the file is empty"),
        ("d.csv", "id,gold\na,1\n\nb,\n", "d.csv, line 4: item 'b': gold is blank"),
        ("d.csv", "id,gold\na,1\n,2\n", "line 3: the id is blank"),
        ("d.csv", "id,gold\na,six\n", r"line 2: item 'a': gold 'six' is not on the scale \(1 to 5\)"),
        ("d.csv", "id,gold,text\na,1,one, two\n", "line 2: 4 cells under a header of 3"),
        ("d.csv", "id,gold,text\na,1\n", "line 2: 2 cells under a header of 3"),
        ("d.csv", 'id,gold,text\na,1,"open\nb,2,lost\n', "line 2: a quote is out of place or never closed"),
        ("d.csv", "id,gold,Gold\na,1,2\n", "line 1: the column 'gold' is given twice"),
        ("d.csv", "id,golds\na,1\n", "no column 'gold'. Did you mean 'golds'"),
        ("d.csv", "key,label\na,1\n", "no column 'gold'. Known: key, label"),
        ("d.jsonl", '{"id": 1, "gold": 1}\n{"id": "1", "gold": 2}', "line 2: duplicate id '1', first used on line 1"),
        ("d.jsonl", '{"id": 1, "gold": 1}\n{"id": 2,', "line 2: not valid JSON"),
        ("d.jsonl", '{"id": "cut', "line 1: not valid JSON: Unterminated string starting at column 8"),
        ("d.jsonl", '{"id": 1, "gold": 1, "gold": 2}', "line 1: .*'gold' is given twice"),
        ("d.jsonl", '{"id": 1, "gold": NaN}', "gold is blank"),
        ("d.jsonl", '{"id": 1, "gold": true}', "gold True is not on the scale"),
        ("d.jsonl", "[1]", "line 1: expected an object"),
        ("d.json", '{"version": 1}', "expected a list of objects"),
        ("d.parquet", "id,gold", "not a Parquet file"),
        ("d.xlsx", "id,gold", "not an Excel workbook"),
        ("d.txt", "id,gold", "the name must end in one of"),
    ],
)
def test_bad_files_name_the_place_and_the_cause(load, name, content, message):
    with pytest.raises(DataError, match=message):
        load(name, content)


def test_columns_are_mapped_and_no_label_reaches_the_fields(load):
    (item,) = load(
        "d.csv",
        "key,human,r1,r2,reply,refs,clip,road\nk,4,3,,hi,x | y,c1,\n",
        columns={"id": "key", "gold": "Human", "candidate": "reply", "hint": "human"},
        raters=["r1", "r2"],
        lists={"refs": "|"},
        cluster="clip",
        slices=["road"],
    )
    assert (item.id, item.gold, item.cluster, item.slices, item.ratings[0]) == ("k", 4, "c1", {"road": "(blank)"}, 3)
    assert item.fields == {"id": "k", "key": "k", "candidate": "hi", "refs": ["x", "y"], "clip": "c1", "road": ""}


@pytest.mark.parametrize(
    ("scale", "written", "values"),
    [
        (CHOICES, ["a", " B", "Tie"], [1, -1, 0]),
        (Scale.of_labels(["no", "yes"]), ["Yes", "no"], [2, 1]),
        (Scale.of_labels([0, 1]), ["TRUE", "0"], [1, 0]),
        (Scale.of_labels([3, 2, 1]), ["1.0", "3"], [3, 1]),
    ],
)
def test_gold_labels(load, scale, written, values):
    text = "id,gold\n" + "".join(f"{n},{label}\n" for n, label in enumerate(written))
    assert [item.gold for item in load("d.csv", text, scale)] == values


def test_slices_ignore_case_and_unicode_form(load):
    items = load("d.csv", "id,gold,place\n1,1,café\n2,1,CAFÉ\n3,1,café\n4,1,cafe\u0301\n", slices="place")
    assert {item.slices["place"] for item in items} == {"café"}


@pytest.mark.parametrize("names", [["t0", "t0.25", "t0.5", "t2", "t10.1"], ["1.1", "1.2", "1.10", "2.1"]])
def test_frames_may_be_named_by_their_times(load, tmp_path, names):
    (tmp_path / "clip").mkdir()
    for name in names:
        PIL.Image.new("RGB", (4, 4)).save(tmp_path / "clip" / f"{name}.png")
    (item,) = load("d.csv", "id,gold,frames\n1,1,clip\n", images="frames")
    assert [frame.path.stem for frame in item.fields["frames"]] == names


def test_frames_come_from_a_path_a_list_or_a_folder_in_natural_order(load, tmp_path):
    (tmp_path / "clip").mkdir()
    for n in (2, 10):
        PIL.Image.new("RGB", (4, 4), (n, 0, 0)).save(tmp_path / "clip" / f"f{n}.png")
    cells = ["clip\\f2.png", '["clip/f10.png", "clip/f2.png"]', "clip"]
    items = load("d.csv", delimited([{"id": n, "gold": 1, "frames": c} for n, c in enumerate(cells)]), images="frames")
    assert [[f.pixels().getpixel((0, 0))[0] for f in item.fields["frames"]] for item in items] == [
        [2],
        [10, 2],
        [2, 10],
    ]


def test_a_row_cannot_pass_another_file_off_as_an_image(load, tmp_path):
    (tmp_path / "secret.png").write_text("password")
    with pytest.raises(DataError, match=r"line 2: item 'a': the image in frames: .*secret.png: not an image"):
        load("d.csv", "id,gold,frames\na,1,secret.png\n", images="frames")


def test_a_workbook_past_its_limits_is_refused(load, monkeypatch):
    monkeypatch.setattr("judgetests.data.formats.grids.MOST_CELLS", 5)
    with pytest.raises(DataError, match=r"big.xlsx, row \d+: .* over 5 cells"):
        load("big.xlsx", workbook())
    monkeypatch.setattr("judgetests.data.formats.grids.MOST_MEGABYTES", 1)
    with zipfile.ZipFile(packed := io.BytesIO(workbook()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * (2 << 20))
    with pytest.raises(DataError, match="unzipped, the file is over the limit"):
        load("packed.xlsx", packed.getvalue())
