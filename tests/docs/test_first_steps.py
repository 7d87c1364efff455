"""The pages that a new user starts with, run as a reader would."""

import csv
import json
import re

import pytest
import yaml
from sklearn.metrics import cohen_kappa_score

from benchmarks.stub_server import completion
from tests.docs.pages import blocks
from tests.docs.reader import Reader
from tests.judges.endpoint.served import prompt
from tests.project import REPOSITORY


def grading(grades):
    """A served judge that looks up the answer in its prompt."""
    return lambda body: completion(f"Score: {grades[re.search('Answer: (.*)', prompt(body))[1]]}")


def test_the_readmes_example(tmp_path, serve):
    labels, commands, failure, suite = (text for *_, text in blocks("README.md"))
    more = "".join(f"{n},Why {n}?,Because of {n}.,{n % 5 + 1}\n" for n in range(3, 61))
    (tmp_path / "labels.csv").write_text(labels := labels.replace("...\n", more))
    gold = {row["answer"]: int(row["human score"]) for row in csv.DictReader(labels.splitlines())}
    grades = {answer: 3 if n % 7 == 6 else grade for n, (answer, grade) in enumerate(gold.items())}
    before = [*grades.values()]
    reader = Reader(tmp_path, serve(grading(grades)))
    _install, _change_folder, *steps = commands.splitlines()
    reader.run("\n".join(steps))
    reader.sees("May merge: 4 passed.")
    reader.finds("suites/labels.yaml", suite)

    grades.update({answer: max(grade, 3) for answer, grade in grades.items()})
    reader.run(steps[-1], status=1)
    reader.sees(failure)
    old, new = (cohen_kappa_score([*gold.values()], run, weights="quadratic") for run in (before, [*grades.values()]))
    assert f"kappa: {old:.3f} -> {new:.3f}" in failure


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in REPOSITORY.glob("docs/*.md") if f"](docs/{page.name}) |" not in readme] == []


def test_the_tutorial(tmp_path):
    Reader(tmp_path).follow(blocks("docs/tutorial.md"))


def test_the_second_tutorial_ends_in_a_red_pull_request(tmp_path):
    Reader(tmp_path).run(
        "git init --bare -b main origin; git init -b main work; git -C work remote add origin ../origin"
    )
    Reader(tmp_path / "work").follow(page := blocks("docs/tutorial-json.md"))

    Reader(tmp_path).run("git clone --branch lenient-judge origin runner")
    runner = Reader(tmp_path / "runner")
    workflow = yaml.safe_load((runner.folder / ".github/workflows/judges.yml").read_text())
    check = workflow["jobs"]["gate"]["steps"][-1]["run"]
    runner.run(check, status=1, GITHUB_BASE_REF="main")
    runner.sees(page[-1][2])

    suite = yaml.safe_load((file := runner.folder / "suites/reviews.yaml").read_text())
    del suite["regression"], suite["criteria"]["correct"]
    file.write_text(yaml.safe_dump(suite))
    runner.run(f"git rm -r suites/baselines; git commit -am Loosen; {check}", status=1, GITHUB_BASE_REF="main")
    runner.sees("the gate is weaker than it was")


def test_the_example_of_the_concepts(tmp_path, serve):
    page = blocks("docs/concepts.md")
    rows = csv.DictReader(page[0][2].splitlines())
    grades = {row["candidate"]: 5 if row["id"] in ("a6", "a7") else row["gold"] for row in rows}
    Reader(tmp_path, serve(grading(grades))).follow(page)
    results = json.loads((tmp_path / "reports/results.json").read_text())["results"]
    by_slice = {row["slice"]: row["value"] for row in results if row["metric"] == "accuracy"}
    assert by_slice == pytest.approx({None: 0.75, "weather=dry": 1, "weather=rain": 0.5})


def test_the_examples_of_the_commands(tmp_path):
    Reader(tmp_path).follow(blocks("docs/commands.md"))
    assert json.loads((tmp_path / "suites/suite.schema.json").read_text())["title"] == "A judgetests suite"


def test_the_evaluate_example(workbench, capsys):
    code, printed = (text for *_, text in blocks("docs/python.md"))
    exec(code, {})
    assert capsys.readouterr().out == printed
    assert workbench.results()["verdict"] == "passed"
