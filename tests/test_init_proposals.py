"""What `init` makes of files in other people's shapes."""

import gzip
import json

import pytest

from judgetests.cli.main import main
from judgetests.suite.document import Document
from tests.test_formats import TASKS, parquet, png
from tests.videos import counting, write_video


def rows(**columns):
    return [{name: cell(n) if callable(cell) else cell for name, cell in columns.items()} for n in range(20)]


def text(n):
    return f"This is text {n}."


def grade(n):
    return n % 5 + 1


def proposed(project, name, *flags):
    assert main(["init", name, *flags, "--out", "suite.yaml"]) == 0
    suite = Document.read(project.path / "suite.yaml").content
    (dataset,) = suite["datasets"].values()
    assert project.open(project.path / "suite.yaml").collector.items
    return suite, {key: value for key, value in dataset.items() if key != "path"}


@pytest.mark.parametrize(
    ("content", "flags", "keys"),
    [
        (
            rows(prompt=text, chosen="x", rejected="y"),
            [],
            {"columns": {"question": "prompt"}, "preference": {"chosen": "chosen", "rejected": "rejected"}},
        ),
        (rows(good=text, bad="y"), ["--preference", "good,bad"], {"preference": {"chosen": "good", "rejected": "bad"}}),
        (
            rows(response_a=text, response_b="y", winner=lambda n: ["model_a", "model_b", "tie (bothbad)"][n % 3]),
            [],
            {
                "columns": {"a": "response_a", "b": "response_b", "gold": "winner"},
                "gold_values": {"model_a": "A", "model_b": "B", "tie (bothbad)": "tie"},
            },
        ),
        (rows(candidate=text, rater1=grade, rater2=3), [], {"raters": ["rater1", "rater2"], "gold_from": "mean"}),
        (rows(candidate=text, ratings=lambda n: [grade(n), 3]), [], {"raters": ["ratings"], "gold_from": "mean"}),
        (
            rows(id=lambda n: n // 2, candidate="x", annotator=lambda n: "xy"[n % 2], gold=grade),
            [],
            {"raters": {"by": "annotator"}, "gold_from": "mean"},
        ),
        (
            rows(id=lambda n: n // 2, candidate=text, model=lambda n: "xy"[n % 2], gold=grade),
            [],
            {"columns": {"id": ["id", "model"]}, "cluster": "id", "system": "model"},
        ),
        (rows(candidate=text, gold=lambda n: grade(n) if n else None), [], {"unlabelled": "skip"}),
        ({"about": [{"x": 1}], "instances": rows(candidate=text, gold=grade)}, [], {"rows": "instances"}),
        (
            rows(candidate=text, gold=grade, split=lambda n: "ab"[n % 2]),
            ["--where", "split=a"],
            {"where": {"split": "a"}},
        ),
        (
            rows(data=lambda n: {"answer": text(n), "label": grade(n)}),
            [],
            {"columns": {"candidate": "data.answer", "gold": "data.label"}},
        ),
        (
            TASKS,
            ["--gold", "quality"],
            {
                "columns": {"candidate": "text", "gold": "quality"},
                "raters": {"by": "annotator"},
                "gold_from": "mean",
                "unlabelled": "skip",
            },
        ),
    ],
)
def test_the_datasets_keys(project, content, flags, keys):
    (project.path / "d.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))
    assert proposed(project, "d.json.gz", *flags)[1] == keys


def test_a_plain_csv_with_no_id(project):
    lines = [f"Why {n}?,Because.,So.,Thus.,{grade(n)}" for n in range(20)]
    project.write("d.csv", "\n".join(["question,answer,reference1,reference2,scores", *lines]))
    assert proposed(project, "d.csv")[1] == {
        "columns": {"reference": "reference1", "candidate": "answer", "gold": "scores"}
    }


def test_an_unknown_header_is_listed_with_the_flag_to_give(project, capsys):
    project.write("d.csv", "Export\nfrage,note\nWarum?,1")
    assert main(["init", "d.csv"]) == 2
    assert "Give --gold, or --preference CHOSEN,REJECTED. It has frage, note." in capsys.readouterr().err


def test_shards_of_images_as_bytes(project):
    for shard in (0, 1):
        content = [{"image": {"bytes": png(n), "path": None}, "label": ["cat", "dog"][n]} for n in (0, 1)]
        (project.path / f"test-{shard}.parquet").write_bytes(parquet(content))
    suite, keys = proposed(project, "test-*.parquet", "--model", "m", "--base-url", "http://127.0.0.1:1/v1")
    assert (suite["classes"], keys) == (["cat", "dog"], {"columns": {"gold": "label"}, "images": ["image"]})
    assert len(project.open(project.path / "suite.yaml").collector.items) == 4


def test_a_judge_of_videos_is_shown_their_frames_at_a_practical_size(project, capsys):
    for clip in range(10):
        write_video(project.path / f"{clip}.mp4", counting(9 + clip))
    project.rows("d.jsonl", rows(video=lambda n: f"{n // 2}.mp4", answer=text, gold=grade))
    suite, keys = proposed(project, "d.jsonl", "--model", "m", "--base-url", "http://127.0.0.1:1/v1")
    assert keys == {"columns": {"candidate": "answer"}, "cluster": "video", "images": ["video"], "frames": 5}
    assert suite["judges"]["served"]["image_size"] == 512
    ((_, _, requests),) = project.open(project.path / "suite.yaml").collector.batches(["anchor"])
    assert {len(request.images) for request in requests} == {5}
