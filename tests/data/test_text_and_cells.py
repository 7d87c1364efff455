import csv
import io
import math
from itertools import permutations

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgetests.base.errors import DataError, SuiteError
from judgetests.base.text_files import read_text
from judgetests.data.datasets import load_dataset, load_for_criteria, unlabelled_file
from judgetests.data.gold import Gold
from judgetests.data.lists import as_list
from judgetests.prompts.templates import render
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score

FIVE = Score(Scale.of_labels([1, 2, 3, 4, 5]))
SENTENCES = [
    ("cp1251", "Машина остановилась на красный свет."),
    ("koi8-r", "Машина остановилась на красный свет."),
    ("cp1250", "Samochód zatrzymał się na czerwonym świetle."),
    ("cp1250", "Az autó megállt a piros lámpánál, mert a kerékpáros előtte ment."),
    ("cp1253", "Αυτοκίνητο σταμάτησε στο κόκκινο φανάρι."),
    ("cp1256", "توقفت السيارة عند الإشارة الحمراء"),
    ("gbk", "汽车在红灯前停下。"),
    ("big5", "汽車在紅燈前停下。"),
    ("shift_jis", "車は赤信号で止まりました。"),
    ("euc-kr", "자동차가 빨간불에 멈췄습니다."),
    *(
        ("cp1252", text)
        for text in ["café", "très", "Größe", "señor", "It costs £5.", "5 €", "it\u2019s “closed”", "São João"]
    ),
    *(("utf-8", text) for text in ["é", "Да", "是", "😀", "~{ab~}", "\x1b[31mred é", "<meta charset=cp1251> é"]),
]


@pytest.fixture
def answers(tmp_path):
    def answers(name, content, **spec):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [item.fields["candidate"] for item in load_dataset(DatasetSpec(path=tmp_path / name, **spec), FIVE)]

    return answers


def table(texts, delimiter=","):
    file = io.StringIO()
    rows = [["id", "candidate", "gold"], *([f"q{n:03}", text, 3] for n, text in enumerate(texts))]
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(("encoding", "text"), SENTENCES)
@pytest.mark.parametrize("english_rows", [0, 200])
def test_text_is_read_in_its_own_encoding(answers, encoding, text, english_rows):
    texts = [*["The car stops at the red light."] * english_rows, text]
    assert answers("d.csv", table(texts).encode(encoding)) == texts


@pytest.mark.parametrize(("encoding", "text"), [("cp1251", "Привет"), ("cp1250", "Łódź"), ("gbk", "你好")])
def test_an_encoding_that_cannot_be_told_must_be_named(answers, encoding, text):
    data = table([text]).encode(encoding)
    with pytest.raises(DataError, match=r"d.csv, line 2: the encoding cannot be told.*encoding: "):
        answers("d.csv", data)
    assert answers("d.csv", data, encoding=encoding) == [text]


@pytest.mark.parametrize("text", ["Dosya geçerli değil", "Araç kırmızı ışıkta durdu", "Başarı", "Bu işlem başarısız"])  # noqa: RUF001
def test_turkish_is_never_read_as_icelandic(answers, text):
    try:
        assert answers("d.csv", table([text]).encode("cp1254")) == [text]
    except DataError as error:
        assert "the encoding cannot be told" in str(error)


def test_a_word_is_shown_as_it_was_read_until_the_encoding_is_named(project):
    encoding, text = "mac_roman", "señor"
    (project.path / "d.csv").write_bytes(table(["It is closed.", text]).encode(encoding))
    detected = project.collector(dataset={"path": "d.csv"})
    (remark,) = detected.remarks
    assert f"in which line 3 has '{detected.items[1].fields['candidate']}'. If that is right" in remark
    named = project.collector(dataset={"path": "d.csv", "encoding": encoding})
    assert (named.items[1].fields["candidate"], named.remarks) == (text, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_needs_no_remark(project, encoding):
    (project.path / "d.csv").write_bytes(table(["señor"]).encode(encoding))
    assert not project.collector(dataset={"path": "d.csv"}).remarks


def test_a_wrong_encoding_is_an_error(answers, project):
    with pytest.raises(DataError, match=r"d.csv, line 3: the text is not utf-8"):
        answers("d.csv", table(["tea", "café"]).encode("cp1252"), encoding="utf-8")
    with pytest.raises(SuiteError, match=r"datasets.d.encoding: 'klingon' is not an encoding"):
        project.evaluation(dataset={"encoding": "klingon"})


def test_a_datasets_encoding_is_not_forced_on_another_file(tmp_path):
    (tmp_path / "new.csv").write_text("id,candidate\n1,Привет", encoding="utf-8")
    file = unlabelled_file(DatasetSpec(path=tmp_path / "d.csv", encoding="cp1251"), tmp_path / "new.csv")
    ((item,),) = load_for_criteria(file, [Gold(FIVE)], labelling="unread").by_criterion
    assert item.fields["candidate"] == "Привет"


def test_replay_and_exemplar_files_take_an_encoding(project):
    project.rows("items.jsonl", [{"id": "Łódź", "gold": 4}])
    (project.path / "v.csv").write_bytes("id,verdict\nŁódź,4".encode("cp1250"))
    (project.path / "e.csv").write_bytes(table(["Łódź"]).encode("cp1250"))
    replay = {"kind": "replay", "path": "v.csv", "encoding": "cp1250"}
    assert project.observe(judge=replay).anchor.tolist() == [4]
    project.function("return 5 if request.prompt == 'Łódź' else 1")
    judge = {"prompt": "{{ exemplars[0].candidate }}", "exemplars": {"path": "e.csv", "count": 1, "encoding": "cp1250"}}
    assert project.observe(judge=judge).anchor.tolist() == [5]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Stop', "go", 'it is 5"'],
        ['"Stop, he said', 'now, go"'],
        ['"Stop', "go"],
        ['"Stop" he said', '"Go"'],
    ],
)
def test_a_stray_quote_is_text_in_a_tsv_and_an_error_in_a_csv(answers, texts):
    def unquoted(delimiter):
        rows = [["id", "candidate", "gold"], *([str(n), text, "3"] for n, text in enumerate(texts))]
        return "".join(delimiter.join(row) + "\n" for row in rows)

    assert answers("d.tsv", unquoted("\t"), quoting=False) == texts
    if texts[-1].endswith(('5"', 'go"')):  # With quoting, these lines are one valid row.
        with pytest.raises(DataError, match=r"d.tsv, line 2: a quote opens here.*quoting: true.*quoting: false"):
            answers("d.tsv", unquoted("\t"))
    else:
        assert answers("d.tsv", unquoted("\t")) == texts
    for delimiter in (",", ", ", ";"):
        with pytest.raises(DataError, match=r"d.csv, line 2: a quote .* Write a cell that holds a quote as"):
            answers("d.csv", unquoted(delimiter))


@pytest.mark.parametrize("delimiter", ",;\t")
def test_cells_in_quotes_may_still_span_lines(answers, delimiter):
    texts = ["First, this.\nThen, that.", '"Stop"\n\nhe said', "name,age\nAnn,3\nTotal", "if x:\n\treturn 1"]
    assert answers("d.csv", table(texts, delimiter)) == texts


def test_a_cell_may_hold_a_table_as_wide_as_the_file(answers):
    text = "Here is the table:\nname,age,city\nAnn,30,Oslo"
    assert answers("d.csv", f'id,gold,candidate\n1,1,"{text}"\n2,5,x\n') == [text, "x"]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("cells", ["x|y|z\nfoo|bar|baz", "Table:\nBob|5|Rome", "name|age\nBob|5"])
@pytest.mark.parametrize("columns", list(permutations(["id", "candidate", "gold"])))
def test_a_table_in_a_cell_is_not_taken_for_rows(answers, delimiter, cells, columns):
    # With the ids in the middle, Bob's 5 could be one, and only the escaped quotes tell.
    texts, file = [cells.replace("|", delimiter), 'say "x"' if columns[1] == "id" else "plain"], io.StringIO()
    writer = csv.DictWriter(file, columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows({"id": f"q{n}", "candidate": text, "gold": 3} for n, text in enumerate(texts))
    assert answers("d.csv", file.getvalue()) == texts


def test_stray_quotes_in_two_columns_of_a_tsv(answers):
    content = 'id\tgold\tcandidate\tsize\n1\t3\t"Stop\t\n2\t3\tgo\t5"\n'
    assert answers("d.tsv", content, quoting=False) == ['"Stop', "go"]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_cell_whose_lines_look_like_rows_is_never_split_unasked(answers, delimiter):
    cell = "Totals\n7|2|Rome".replace("|", delimiter)
    content = f'id|gold|candidate\n1|3|"{cell}"\n2|5|plain\n'.replace("|", delimiter)
    with pytest.raises(DataError, match=r"line 2: a quote opens here and closes on line 3.*quoting: true"):
        answers("d.tsv", content)
    assert answers("d.tsv", content, quoting=True) == [cell, "plain"]


def test_a_file_that_is_said_to_quote_gets_no_other_reading(answers):
    with pytest.raises(DataError, match="line 2: a quote is out of place"):
        answers("d.tsv", 'id\tgold\tcandidate\n1\t3\t"Stop\n', quoting=True)


def test_exemplars_take_quoting(project):
    project.write("e.tsv", 'id\tgold\tcandidate\n1\t3\t"Go"\n')
    project.function("return 5 if request.prompt == '\"Go\"' else 1")
    judge = {"prompt": "{{ exemplars[0].candidate }}", "exemplars": {"path": "e.tsv", "count": 1, "quoting": False}}
    assert set(project.observe(judge=judge).anchor) == {5}


def test_a_file_that_is_not_unicode_is_shown_as_it_was_read(project):
    (project.path / "d.csv").write_bytes(table(["café près du marché"] * 20).encode("cp1252"))
    (remark,) = project.collector(dataset={"path": "d.csv"}).remarks
    assert "d.csv was read as cp1252, in which line 2 has 'café'" in remark


def test_one_stray_byte_does_not_garble_a_utf8_file(answers):
    data = table(["café près du marché"] * 20).encode() + b"q999,it\x92s,3\n"
    with pytest.raises(DataError, match=r"d.csv, line 22: the text is not utf-8"):
        answers("d.csv", data)


@pytest.mark.parametrize("template", ["{% for r in reference %}{{ r }}+{% endfor %}", "{{ reference | join('+') }}+"])
def test_a_template_takes_a_list_in_a_cell_value_by_value(template):
    assert render(template, {"reference": "['red', 'crimson']"}) == ("red+crimson+",)


def test_a_printed_set_is_a_list_and_a_mapping_is_not():
    assert (as_list("{'red', 'crimson'}"), as_list("{'red': 1}")) == (["red", "crimson"], ["{'red': 1}"])


@pytest.mark.parametrize("name", ["d.jsonl", "d.parquet"])
@pytest.mark.parametrize("template", ["{{ c.x }}", "{{ c.x | upper }}", "{{ c.deep | join }}", "{{ c.deep[0] ~ '' }}"])
def test_nan_is_blank_at_any_depth(answers, name, template):
    content = '{"id": 1, "gold": 1, "candidate": {"x": NaN, "deep": [NaN]}}'
    if name == "d.parquet":
        rows, file = [{"id": 1, "gold": 1, "candidate": {"x": math.nan, "deep": [math.nan]}}], io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
        content = file.getvalue()
    assert render(template, {"c": answers(name, content)[0]}) == ("",)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), max_size=30))
def test_lists_are_read_as_python_and_numpy_print_them(values):
    array = np.array(values, dtype=object)
    for printed in (str(values), str(array), str([np.str_(value) for value in values])):
        assert as_list(printed) == values


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("['red', 'crimson']", ["red", "crimson"]),
        ("['red' 'crimson']", ["red", "crimson"]),
        ("array(['red', 'crimson'], dtype=object)", ["red", "crimson"]),
        ("('red', 'crimson')", ["red", "crimson"]),
        ('[\n "red",\n NaN]', ["red", ""]),
        ("[nan, 'red', 7]", ["", "red", 7]),
        ("[1990, 1991]", [1990, 1991]),
        ("[citation needed]", ["[citation needed]"]),
        ("['Tis the season] to sing", ["['Tis the season] to sing"]),
        ("(1, 2)", ["(1, 2)"]),
    ],
)
def test_what_counts_as_a_list(cell, values):
    assert as_list(cell) == values


@pytest.mark.parametrize("cell", ["['a' 'b' ... 'z']", "['red', 'crim", '["red", '])
def test_a_list_that_was_cut_short_is_an_error(answers, cell):
    with pytest.raises(DataError, match=r"d.csv, line 2: .* is not a whole list"):
        answers("d.csv", table([cell]), lists={"candidate": "|"})


def test_best_of_tries_each_reference_of_a_pandas_cell(project):
    project.write("items.csv", "id,gold,reference\n1,5,\"['red', nan, 'crimson']\"\n2,1,['blue' 'navy']")
    project.function("return 5 if request['reference'] in ('crimson', '') else 1")
    collector = project.collector(dataset={"path": "items.csv"}, judge={"best_of": "reference"})
    assert collector.collect().seen.anchor.tolist() == [5, 1]
    assert len(project.take_calls()) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r")), max_size=5))
def test_unicode_is_always_recognised(tmp_path_factory, encoding, lines):
    path, text = tmp_path_factory.getbasetemp() / "unicode.txt", "\n".join(["id", *lines])
    path.write_bytes(text.encode(encoding))
    assert read_text(path, 1) == text
