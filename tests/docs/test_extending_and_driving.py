"""The pages on plugins and on driving, run as a reader would."""

import base64
import io
import json
import re
import shlex

import pandas
import PIL.Image
import pytest
import yaml

from benchmarks.stub_server import completion
from judgetests.cli.main import main
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.format import Scene, write_scenes
from judgetests.driving.scenes.generator import generate
from tests.data.videos import position_of, write_video
from tests.docs.pages import blocks
from tests.project import ECHO, ITEMS, REPOSITORY, output

DRIVING = "docs/driving.md"


def test_the_extending_examples(project):
    plugin, _, test = (text for *_, text in blocks("docs/extending.md", "python"))
    project.write("conftest.py", plugin)
    project.rows("items.jsonl", [item | {"candidate": "x" * (100 - 8 * item["gold"])} for item in ITEMS])
    project.suite(
        judge={"kind": "length"}, perturbations=["shout"], thresholds={"bias": {"max": 0.5}, "shift": {"max": 0}}
    )
    project.run().assert_outcomes(passed=3)
    assert project.row("bias")["value"] == pytest.approx((1 + 1 + 5 + 5 + 5) / 5 - 3)

    project.write("tests/test_mine.py", test)
    datasets, judges = {"road_pairs": {"path": "../items.jsonl"}}, {"flan": ECHO | {"function": "../judge.py:judge"}}
    project.pairwise_suite(name="suites/pairs.yaml", datasets=datasets, judges=judges)
    project.run("tests").assert_outcomes(passed=1)


def test_every_name_of_the_toolkit_is_documented():
    exported = re.findall(
        r"(?m)^from \S+ import (.*)", "".join(p.read_text() for p in REPOSITORY.glob("judgetests/toolkit/*.py"))
    )
    page = (REPOSITORY / "docs/extending.md").read_text()
    assert exported
    assert [name for line in exported for name in line.split(", ") if f"`{name}`" not in page] == []


def test_the_measurements_give_the_command_of_every_benchmark_and_of_no_other():
    named = re.findall(r"python (?:-m )?benchmarks[./](\w+)", (REPOSITORY / "docs/measurements.md").read_text())
    runnable = {path.stem for path in REPOSITORY.glob("benchmarks/*.py") if "__main__" in path.read_text()}
    assert set(named) == runnable - {"padded_script"}  # That one is started by local_judges.


def run_commands(text):
    for _, *arguments in map(shlex.split, text.splitlines()):
        assert main(arguments) == 0


def test_the_example_of_rated_video(project, serve):
    """Each synthetic clip's brightness says what the stub will answer. It misses 2 of the 8 failures."""

    def respond(body):
        frames = [part["image_url"]["url"] for part in body["messages"][-1]["content"] if "image_url" in part]
        first = PIL.Image.open(io.BytesIO(base64.b64decode(frames[0].partition(",")[2])))
        return completion(f"Score: {position_of(first)}" if len(frames) == 8 else "I need eight frames.")

    (project.path / "clips").mkdir()
    lines = blocks(DRIVING, "csv")[0][2].splitlines()
    lines += [f"c{n:03},d{n // 2:02},clips/c{n:03}.mp4,cut_in,{n % 5 + 1}" for n in range(2, 20)]
    project.write("ratings.csv", "\n".join(lines))
    for n in range(20):
        write_video(project.path / f"clips/c{n:03}.mp4", [10 * (3 if n in (1, 6) else n % 5 + 1)] * 12)
    suite = yaml.safe_load(blocks(DRIVING, "yaml")[0][2])
    suite["judges"]["vlm"]["base_url"] = serve(respond).url
    project.suite(**suite)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert blocks(DRIVING, "text")[0][2].strip() in output(result)


def test_the_example_of_rated_plans(project, capsys):
    scenes = list(generate(9))
    write_scenes([scene.model_copy(update={"plans": []}) for scene in scenes], project.path / "scenes.jsonl")
    table = pandas.DataFrame(
        {"scene": scene.id, "planner": f"p{plan.rank:g}", "poses": plan.poses, "score": 10 - 3 * plan.rank}
        for scene in scenes
        for plan in scene.plans
    )
    table.drop(columns="score").to_csv("outputs.csv", index=False)
    table.drop(columns="poses").to_csv("ratings.csv", index=False)
    run_commands(blocks(DRIVING, "sh")[0][2])
    assert capsys.readouterr().out == blocks(DRIVING, "text")[1][2]
    suite = yaml.safe_load(blocks(DRIVING, "yaml")[1][2])
    del suite["judges"]["vlm"]  # It is a model of 7B parameters.
    project.suite(**suite)
    project.run()
    table["rules"] = [assessment.score for scene in scenes for assessment in assess(scene)]
    means = table.groupby("planner")[["score", "rules"]].mean()
    assert project.row("system_kendall")["value"] == pytest.approx(means.score.corr(means.rules, "kendall"))
    assert project.row("ranking_accuracy")["status"] == "passed"


def test_the_example_without_ratings(project):
    run_commands(blocks(DRIVING, "sh")[1][2].replace("225", "18") + blocks(DRIVING, "sh")[2][2])
    project.write("suite.yaml", blocks(DRIVING, "yaml")[2][2])
    project.run()
    assert 0 < project.row("mae", slice="tail=long_tail")["value"] <= 5 / 14  # They differ from the ideal only in EP.
    assert (project.path / "data/hard_pairs.jsonl").exists()


def test_the_scene_example():
    (plan,) = assess(Scene.model_validate(json.loads(blocks("docs/scenes.md", "json")[0][2])))
    assert plan.long_tail
    assert plan.ideal == (1, "progress is forgiven: vehicle stopped 14 m ahead in this lane")


def test_the_scene_examples_load_and_are_assessed_from_python(workbench, capsys):
    with_map, without = (json.loads(text) for *_, text in blocks("docs/scenes.md", "json"))
    assert Scene.model_validate(without).why_no_rules == "the scene has no map"
    workbench.rows("scenes.jsonl", [with_map])
    exec(blocks("docs/scenes.md", "python")[0][2], {})
    assert capsys.readouterr().out.startswith("demo stop 0.")
