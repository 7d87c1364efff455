import openpyxl
import pytest

from judgetests.data.formats import read_source
from judgetests.suite.tables import TableSpec

HEADER, FIRST, SECOND = ["id", "question", "gold"], ["a", "Why?", "1"], ["b", "How?", "2"]


@pytest.fixture
def read(tmp_path):
    def read(rows, *merged):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "d.xlsx")
        table = read_source(TableSpec.model_construct(path=tmp_path / "d.xlsx"), ["id", "gold"])
        return [list(table.rows[0][1]), *(list(cells.values()) for _, cells in table.rows)]

    return read


def test_every_cell_of_a_merged_range_has_its_value(read):
    rows = [[], [None, *HEADER, "note"], [None, "a", "Why?", 1, "x"], [None, "b"], [None, "c", None, 3], [None, "d"]]
    assert read(rows, "C3:C5", "D3:D4", "D5:E9") == [
        [*HEADER, "note"],
        ["a", "Why?", "1", "x"],
        ["b", "Why?", "1", ""],
        ["c", "Why?", "3", "3"],
        ["d", "", "3", "3"],
    ]


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        ([["Gold"], HEADER, FIRST, SECOND], ["A1:C1"]),
        ([["Answers"], [], HEADER, FIRST, SECOND], ["A1:F2"]),
        ([HEADER, [], FIRST, SECOND], ["A1:A2", "B1:B2", "C1:C2"]),
        ([["id", "Answers"], [None, "question", "gold"], FIRST, SECOND], ["A1:A2", "B1:C1"]),
        ([HEADER, [None, "as it was asked"], FIRST, SECOND], ["A1:A2", "C1:C2"]),
        ([["id", "question", None, "gold"], ["a", "Why?", None, 1], ["b", "How?", None, 2]], ["B1:C1", "B2:C2"]),
        ([HEADER, FIRST, [], SECOND], ["A2:A3", "B2:B3", "C2:C3"]),
        ([HEADER, FIRST, SECOND], ["E1:F9", "A7:B9"]),
    ],
    ids=["title", "tall title", "tall header", "grouped", "explained", "wide heading", "tall row", "empty"],
)
def test_merging_for_looks_changes_nothing(read, rows, merged):
    assert read(rows, *merged) == [HEADER, FIRST, SECOND]


@pytest.mark.parametrize("merged", ["A3:C3", "A3:D3"])
def test_a_note_across_the_table_is_no_label(read, merged):
    assert read([[*HEADER, "comment"], FIRST, ["Checked in May"]], merged)[-1] == ["Checked in May", "", "", ""]
