import pytest

from judgetests.base.errors import DataError, JudgetestsError
from judgetests.gate.baselines.file import BaselineFile

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"
SAID = r": this is a Git LFS pointer.*'git lfs pull'"


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *[(name, {"dataset": {"path": name}}) for name in ("d.csv", "d.jsonl", "d.json.gz", "d.xlsx", "d.parquet")],
        ("items2.jsonl", {"dataset": {"path": "items*.jsonl"}}),
        ("said.csv", {"judge": {"kind": "replay", "path": "said.csv"}}),
        ("prompt.txt", {"judge": {"prompt": "prompt.txt"}}),
        ("picture.png", {"dataset": {"images": "picture"}}),
        ("frames/1.jpg", {"dataset": {"images": "folder"}}),
        ("clip.mp4", {"dataset": {"images": "clip"}}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pointer_is_named_with_what_to_do(workbench, name, keys):
    workbench.rows(
        "items.jsonl", [{"id": 1, "gold": 1, "picture": "picture.png", "folder": "frames", "clip": "clip.mp4"}]
    )
    workbench.write(name, POINTER)
    with pytest.raises(JudgetestsError, match=name + SAID):
        workbench.observe(**keys)


def test_a_baseline_may_be_a_pointer_with_windows_line_ends(tmp_path):
    (path := tmp_path / "baseline.jsonl").write_text(POINTER, newline="\r\n")
    with pytest.raises(DataError, match="baseline.jsonl" + SAID):
        BaselineFile.read(path)


def test_a_file_that_only_quotes_a_pointer_is_read(workbench):
    workbench.write("d.csv", f'gold,candidate\n1,"\n{POINTER}"\n')
    assert len(workbench.collector(dataset={"path": "d.csv"}).items) == 1
