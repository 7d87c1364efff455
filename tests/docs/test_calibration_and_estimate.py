"""The pages on calibration and estimates, run as a reader would, on synthetic answers."""

import random
import shlex

import pandas
import pytest
import yaml

from judgetests.cli.main import main
from tests.cli.test_estimate import binary, with_gold_in
from tests.docs.pages import blocks
from tests.plugin.test_unfamiliar_items import outputs

JUDGES = {"mine": {"kind": "python", "function": "../judge.py:judge"}}


@pytest.fixture
def follow(project, capsys):
    """Runs a page's first commands on a suite and a file of new answers, and gives what the last one printed."""

    def follow(page, labelled, new, **keys):
        project.function("return float(request['guess'])")
        project.rows("items.jsonl", labelled)
        pandas.DataFrame(new).to_csv("new_answers.csv", index=False)
        project.suite("suites/answers.yaml", datasets={"answers": {"path": "../items.jsonl"}}, judges=JUDGES, **keys)
        for program, *arguments in map(shlex.split, blocks(page, "sh")[0][2].splitlines()):
            capsys.readouterr()
            assert (project.run(*arguments).ret if program == "pytest" else main(arguments)) == 0
        return capsys.readouterr().out

    return follow


def graded(name, count):
    noise = random.Random(name)
    guesses = [min(5, max(1, n % 5 + 1 + noise.gauss(0, 0.35))) for n in range(count)]
    return [{"id": f"{name}{n:03}", "gold": n % 5 + 1, "guess": guess} for n, guess in enumerate(guesses)]


def test_the_calibration_example(follow):
    page, new = "docs/calibration.md", graded("new", 200)
    printed = follow(page, graded("old", 400), with_gold_in(new, 0), **yaml.safe_load(blocks(page, "yaml")[0][2]))
    assert printed == blocks(page, "text")[0][2]
    scored, gold = pandas.read_csv("scored.csv"), pandas.Series([row["gold"] for row in new])
    assert list(scored) == ["id", "score", "lower", "upper", "route", "anchor"]
    assert gold.between(scored.lower, scored.upper).mean() > 0.85


def test_the_example_of_unlike_items(follow):
    page, new = "docs/calibration.md", with_gold_in(outputs("new", 245, 255), 0)
    printed = follow(page, outputs("old", 510, 90), new, scale=[0, 1], calibration={}, regression={})
    assert printed == blocks(page, "text")[1][2]


def test_the_estimate_example(follow):
    page = "docs/estimate.md"
    assert follow(page, binary(20, "old"), with_gold_in(binary(1500), 150), scale=[0, 1]) == blocks(page, "text")[0][2]
