"""The docs' examples, run as a reader would."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from judgetests.cli.main import parser
from judgetests.driving import hooks
from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.format import Scene
from judgetests.registry import Registry
from judgetests.suite.load import load_suite
from tests.project import ECHO, ITEMS, REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("[ef]*/**/README.md")])


def blocks(page, language=r"\w+"):
    """Each fenced block's language, the rest of its first line, and its text."""
    return re.findall(rf"(?ms)^```({language}) ?(.*?)\n(.*?)^```$", (REPOSITORY / page).read_text(encoding="utf-8"))


def examples(language):
    return [
        pytest.param(text, id=f"{page.stem}-{n}")
        for page in PAGES
        for n, (*_, text) in enumerate(blocks(page, language))
    ]


def test_the_tutorial(tmp_path):
    printed, checked = "", 0
    for language, remark, text in blocks("docs/tutorial.md"):
        if language == "sh":
            for program, *arguments in map(shlex.split, text.splitlines()):
                done = subprocess.run(
                    [Path(sys.prefix, "bin", program), *arguments], cwd=tmp_path, capture_output=True, text=True
                )
                printed = done.stdout + done.stderr
                assert done.returncode == int(remark.removeprefix("status=") or 0), printed
        elif language == "text":
            assert [line for line in text.splitlines() if line not in printed] == [], printed
            checked += 1
        else:
            (tmp_path / remark.removeprefix("file=")).write_text(text)
    assert checked == 3


@pytest.mark.parametrize("text", examples("yaml"))
def test_every_yaml_example_loads(project, text):
    """A fragment is set into a suite that has what it refers to."""
    given, registry = yaml.safe_load(text), Registry()
    hooks.pytest_judgetests_register(registry)
    members = [name for judge in given.get("judges", {}).values() for name in judge.get("members", ())]
    judges = {"judges": dict.fromkeys(members, ECHO) | given["judges"]} if members else {}
    assert load_suite(project.suite(dataset={"slices": ["behaviour"]}, **given | judges), registry)


@pytest.mark.parametrize("text", examples("sh"))
def test_every_command_and_flag_exists(text, pytestconfig):
    for line in text.splitlines():
        words = shlex.split(line, comments=True) if not line.endswith("\\") else []
        if words[:1] == ["judgetests"]:
            parser().parse_args(words[1:])
        for flag in re.findall(r"--judge-[\w-]+", line):
            pytestconfig.getoption(flag)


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


def test_the_python_judge_example(project):
    (*_, function), *_ = blocks("docs/functions.md", "python")
    project.write("my_judge.py", function)
    project.rows("items.jsonl", [{"question": "Why?", "candidate": "So."[3 * n :], "gold": 5 - 4 * n} for n in (0, 1)])
    project.suite(
        **next(yaml.safe_load(text) for *_, text in blocks("docs/functions.md", "yaml") if "my_judge" in text)
    )
    project.run().assert_outcomes(passed=2)


def test_the_evaluate_example(workbench, capsys):
    ((*_, code),) = blocks("docs/python.md", "python")
    exec(code, {})
    assert capsys.readouterr().out == "True accuracy 1.0\n"
    assert workbench.results()["verdict"] == "passed"


def test_every_name_of_the_toolkit_is_documented():
    exported = re.findall(
        r"(?m)^from \S+ import (.*)", "".join(p.read_text() for p in REPOSITORY.glob("judgetests/toolkit/*.py"))
    )
    page = (REPOSITORY / "docs/extending.md").read_text()
    assert exported
    assert [name for line in exported for name in line.split(", ") if f"`{name}`" not in page] == []


def test_the_statistics_example(capsys):
    ((*_, code),) = blocks("docs/metrics.md", "python")
    exec(code, {})
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(1 / 3)


def test_the_scene_example():
    (plan,) = assess(Scene.model_validate(json.loads(blocks("docs/scenes.md", "json")[0][2])))
    assert plan.long_tail
    assert plan.ideal == (1, "progress is forgiven: vehicle stopped 14 m ahead in this lane")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    for name, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text(encoding="utf-8"))
    ):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_scene_examples_load_and_are_assessed_from_python(workbench, capsys):
    with_map, without = (json.loads(text) for *_, text in blocks("docs/scenes.md", "json"))
    assert Scene.model_validate(without).why_no_rules == "the scene has no map"
    workbench.rows("scenes.jsonl", [with_map])
    exec(blocks("docs/scenes.md", "python")[0][2], {})
    assert capsys.readouterr().out.startswith("demo stop 0.")
