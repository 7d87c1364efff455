"""A user's first steps with each library that we depend on, through the installed programs. None may need pandas."""

import base64
import io
import subprocess
import sys
from pathlib import Path

import openpyxl
import PIL.Image
import pyarrow
import pyarrow.parquet
import pytest

from benchmarks.stub_server import completion
from tests.data.videos import counting, position_of, write_video
from tests.judges.endpoint import served
from tests.project import ITEMS


def run(program, *arguments, status=0):
    done = subprocess.run([Path(sys.executable).with_name(program), *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def accuracy_under_pytest(workbench):
    run("pytest", "suite.yaml")
    return workbench.row("accuracy")["value"]


def test_init_then_pytest_passes_and_writes_a_report(tmp_path, monkeypatch, serve):
    monkeypatch.chdir(tmp_path)
    run("judgetests", "init")
    rows = [line.split(",") for line in Path("suites/sample.csv").read_text().splitlines()]
    gold = {f"Reference: {row[2]}\nAnswer: {row[3]}\nScore:": row[4] for row in rows}
    server = serve(lambda body: completion(next(v for k, v in gold.items() if served.prompt(body).endswith(k))))
    run("judgetests", "init", "suites/sample.csv", "--model", "m", "--base-url", server.url, "--out", "suites/m.yaml")
    run("pytest", "suites/m.yaml", "--judge-update-baseline")
    assert "7 passed" in run("pytest")
    assert "May merge" in Path("reports/index.html").read_text(encoding="utf-8")


def test_an_endpoint_is_shown_a_videos_last_frame(workbench, serve):
    def last_position(body):
        *_, url = [part["image_url"]["url"] for part in served.prompt(body) if part["type"] == "image_url"]
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        return completion(f"Score: {position_of(picture)}")

    names = dict(enumerate(["a.mp4", "b.mkv", "c.webm", "d.mov", "e.avi"], start=1))
    for last, name in names.items():
        write_video(workbench.path / name, counting(last + 1))
    workbench.rows("items.jsonl", [{"id": name, "gold": last, "clip": name} for last, name in names.items()])
    judge = served.endpoint(serve(last_position), prompt="{{ clip }}")
    workbench.suite(judge=judge, dataset={"images": "clip", "frames": 2})
    assert accuracy_under_pytest(workbench) == 1


def test_parquet_with_nanosecond_timestamps(workbench):
    times = pyarrow.array([1_700_000_000_123_456_789 + n for n in range(len(ITEMS))], pyarrow.timestamp("ns"))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ITEMS).append_column("logged", times), "items.parquet")
    workbench.suite(dataset={"path": "items.parquet"})
    assert accuracy_under_pytest(workbench) == 17 / 20


def test_a_workbook(workbench):
    book = openpyxl.Workbook()
    for row in [ITEMS[0].keys(), *(item.values() for item in ITEMS)]:
        book.active.append(list(row))
    book.save("items.xlsx")
    workbench.suite(dataset={"path": "items.xlsx"})
    assert accuracy_under_pytest(workbench) == 17 / 20


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Машина остановилась на красный свет и пропустила пешехода."),
        ("gbk", "汽车在红灯前停下并让行人先过马路。"),
    ],
)
def test_a_csv_that_is_not_utf8(workbench, encoding, text):
    lines = ["id,gold,guess,text", *(f"{item['id']},{item['gold']},{item['guess']},{text}" for item in ITEMS)]
    Path("items.csv").write_text("\n".join(lines), encoding=encoding)
    workbench.function(f"return request['guess'] if request['text'] == {text!r} else 3")
    workbench.suite(dataset={"path": "items.csv"})
    assert accuracy_under_pytest(workbench) == 17 / 20


def test_an_endpoint_that_gets_worse_fails_against_its_baseline(workbench, serve):
    server = serve(served.echo)
    workbench.rows("items.jsonl", served.many_items(60))
    workbench.suite(
        judge=served.endpoint(server), thresholds={"mae": {"max": 1.5}}, regression={"metrics": ["accuracy"]}
    )
    run("pytest", "suite.yaml", "--judge-update-baseline")
    run("pytest", "suite.yaml")
    server.respond = lambda body: completion("Score: 3")
    assert "accuracy: 0.833 -> 0.200" in run("pytest", "suite.yaml", status=1)


def test_the_rules_rank_the_plans_of_generated_scenes_as_they_were_made(workbench):
    run("judgetests", "scenes", "generate", "--count", "2", "--out", "scenes.jsonl")
    assert "2 scenes, 6 plans" in run("judgetests", "scenes", "build", "scenes.jsonl", "--out", "data")
    dataset = {"path": "data/plans.jsonl", "images": ["candidate_bev"], "cluster": "scene"}
    thresholds = {"ranking_accuracy": {"min": 0.9}}
    workbench.suite(judge={"kind": "epdms"}, dataset=dataset, scale={"min": 0, "max": 1}, thresholds=thresholds)
    run("pytest", "suite.yaml")
    assert workbench.row("ranking_accuracy")["value"] == 1
