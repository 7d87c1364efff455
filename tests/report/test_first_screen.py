"""What the page says before any scrolling, and summary.md with it. All judges are synthetic."""

import html
import re
import shlex

import PIL.Image
import pytest

import judgetests
from judgetests.cli.main import main
from judgetests.results import unfinished
from tests.cli.test_choosing import COSTS, NEAR, recorded
from tests.project import ECHO, ITEMS
from tests.report.test_summary import words

SCREENS = [{"width": 1280, "height": 720}, {"width": 360, "height": 740}]


def summary(project):
    return (project.path / "reports/summary.md").read_text(encoding="utf-8").replace("\\", "").replace("**", "")


def above_the_judges(project):
    page = (project.path / "reports/index.html").read_text(encoding="utf-8")
    return words(page.partition("<main>")[2].partition('<h2 id="judges">')[0])


def assert_is_on_the_first_screen(open_report, text):
    for screen in SCREENS:
        page = open_report(viewport=screen)
        box = page.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] <= screen["height"]
        page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]


@pytest.mark.parametrize(
    ("costs", "keys", "said"),
    [
        (COSTS, {}, "Ship cheap: it is the cheapest judge that is shown to be within 0.03 of the best."),
        (COSTS, {"thresholds": {"accuracy": {"min": 0.95}}}, "Ship dear: every other judge is ruled out."),
        (COSTS, {"thresholds": {"accuracy": {"min": 0.99}}}, "There is no judge to ship: each is ruled out."),
        (COSTS, {"dataset": {"cluster": "group"}}, "There is no judge to ship: these items do not show that any is"),
        ({}, {}, "The cheapest cannot be named, as no cost is known. Shown to be within 0.03 of the best: dear, cheap"),
    ],
)
def test_the_report_names_the_judge_that_compare_names(project, open_report, capsys, costs, keys, said):
    recorded(project, NEAR, costs, **keys)
    main(["report"])
    main(["compare", "reports", "--cheapest-within=0.03"])
    for text in (capsys.readouterr().out, above_the_judges(project), summary(project)):
        assert said in text
    assert_is_on_the_first_screen(open_report, said)


def test_the_choice_rests_on_the_sealed_items(project):
    """`tuned` is right on every open item, and so the better on the whole. Even items are sealed."""
    wrong = {"tuned": range(0, 80, 2), "steady": range(1, 121, 2)}
    recorded(project, wrong, {}, dataset={"sealed": {"gold": [1, 3]}}, thresholds={"accuracy": {"min": 0.6}})
    assert "Ship steady: it is the only judge" in above_the_judges(project)
    assert "against the best in accuracy, on the sealed items" in above_the_judges(project)


def test_the_choice_says_what_it_leaves_out(project):
    recorded(project, NEAR | {"broken": ()}, {}, judge_keys={"broken": {"path": "missing.jsonl"}})
    assert "Left out, for want of verdicts: suite [broken-d]." in above_the_judges(project)
    recorded(project, {"good": range(20), "bad": range(200)}, {}, regression={})  # There is no baseline.
    assert re.search(r"Ship good: .* But it fails regression\[good-d\]", above_the_judges(project))
    project.run("--judge-limit=100")
    assert "A quick look names no judge to ship" in above_the_judges(project)


def test_no_judge_is_named_on_a_metric_that_was_not_measured(project):
    project.pairwise_suite(judges={"j": ECHO, "k": ECHO}, thresholds={"accuracy": {"min": 0.8}, "rr": {"min": 0.8}})
    project.run("-k", "accuracy")
    assert "There is no judge to ship: each is ruled out. The run was partial." in above_the_judges(project)


def test_judges_with_no_metric_in_common_still_get_a_report(project):
    limits = {"j": {"accuracy": {"min": 0.5}}, "k": {"mae": {"max": 1}}}
    project.suite(judges={name: ECHO | {"thresholds": limit} for name, limit in limits.items()}, thresholds={})
    assert project.run().ret == 0
    assert "No judge can be named: the judges of suite.yaml have no gated metric" in above_the_judges(project)


def test_a_metric_that_only_a_plugin_can_compare_is_named(project):
    plugin = "from judgetests import Metric\ndef pytest_judgetests_register(registry):\n"
    project.write("conftest.py", plugin + "    registry.add_metric(Metric('mean', lambda seen: seen.anchor.mean()))")
    project.suite(judges={"j": ECHO, "k": ECHO}, thresholds={"accuracy": {"min": 0.8}, "mean": {"min": 1}})
    project.run().assert_outcomes(passed=6)
    assert "Judges are compared in mean only if you give" in above_the_judges(project)


def test_nothing_is_said_to_be_no_worse_without_a_baseline(project):
    project.suite()
    project.run()
    assert "No judge was compared with a baseline." in above_the_judges(project)
    assert not re.search("anything worse|to ship", above_the_judges(project))
    project.suite(regression={})
    project.run("--judge-update-baseline")
    assert "anything worse" not in above_the_judges(project)
    project.run()
    assert "No check found anything worse." in above_the_judges(project)


def test_an_item_counts_once_for_all_the_judges_and_criteria_of_its_suite(project):
    project.rows("items.jsonl", [item | {"a": item["gold"], "b": 6 - item["gold"]} for item in ITEMS])
    project.rows("more.jsonl", [item | {"id": f"more{n}"} for n, item in enumerate(ITEMS[:15])])
    datasets = {"d": {"path": "items.jsonl"}, "e": {"path": "more.jsonl", "sealed": 0.5}}
    project.suite("one.yaml", judges={"j": ECHO, "k": ECHO}, datasets=datasets)
    project.write("both.py", "def judge(request):\n    return {'a': 1, 'b': 1}")
    project.suite("two.yaml", judge={"function": "both.py:judge"}, criteria={"a": {}, "b": {}})
    project.run()
    for text in (above_the_judges(project), summary(project)):
        assert "Tested 2 suites, 3 judges and 55 items." in text


def next_command(project, folder="reports"):
    """The words after `pytest` in the command that the page and the summary both give."""
    page = (project.path / folder / "index.html").read_text(encoding="utf-8")
    command = html.unescape(re.search("<pre>(pytest.*?)</pre>", page)[1])
    assert command in (project.path / folder / "summary.md").read_text(encoding="utf-8")
    return shlex.split(command)[1:]


@pytest.mark.parametrize("stop", ["os.kill(os.getpid(), 9)", "raise KeyboardInterrupt"])
def test_a_run_that_was_stopped_says_how_to_finish_it(project, open_report, stop):
    project.function(f"if request.item_id == 'i15' and os.path.exists('stop'): {stop}\nreturn request['guess']")
    project.suite("it's <b>.yaml")
    project.write("stop", "")
    project.run_apart("it's <b>.yaml")
    assert unfinished.is_ours(project.path / "reports/index.html")
    assert unfinished.is_ours(project.path / "reports/summary.md")
    assert_is_on_the_first_screen(open_report, "--judge-resume")
    for scheme in ("light", "dark"):
        colour = open_report(color_scheme=scheme).evaluate("getComputedStyle(document.body).backgroundColor")
        assert colour == {"light": "rgb(246, 247, 249)", "dark": "rgb(17, 20, 24)"}[scheme]
    (project.path / "stop").unlink()
    project.take_calls()
    project.run(*next_command(project))
    assert (project.results()["verdict"], len(project.take_calls())) == ("passed", 5)


@pytest.mark.parametrize(
    "arguments",
    [
        ["suites", "-k", "accuracy"],
        ["suites/a.yaml", "-k", "nothing"],
        ["suites/a.yaml::accuracy[j-d]"],
        ["suites/deeper"],
        ["suites", "--judge-limit", "10"],
        ["suites", "--judge-plan"],
    ],
)
def test_a_partial_run_gives_a_command_that_reaches_a_verdict(project, arguments):
    for name in ("suites/a.yaml", "suites/deeper/b.yaml"):
        project.suite(
            name,
            judge={"function": f"{project.path}/judge.py:judge"},
            dataset={"path": str(project.path / "items.jsonl")},
        )
    project.write("test_other.py", "def test(): assert False")
    project.run("suites", "--judge-report=my reports")
    project.run(*arguments, "--judge-report=my reports")
    assert project.results("my reports")["verdict"] is None
    project.run(*next_command(project, "my reports"))
    assert project.results("my reports")["verdict"] == "passed"


def test_the_command_works_from_the_folder_of_the_run_and_does_not_stop_at_a_failure(project, monkeypatch):
    project.suite(thresholds={"accuracy": {"min": 0.99}})
    monkeypatch.chdir(project.write("elsewhere/empty", "").parent)
    project.run("-x", "../suite.yaml", "-o", "judge_store=my store")
    assert next_command(project) == ["../suite.yaml", "-o", "judge_store=my store"]
    project.run(*next_command(project))
    assert (project.results()["verdict"], project.results()["next_step"]) == ("failed", None)


def test_workers_that_stop_at_a_failure_are_not_taken_for_interrupted(project):
    project.suite(thresholds={"accuracy": {"min": 0.99}, "kappa": {"min": 0.99}, "mae": {"max": 0.01}})
    project.run_apart("-x", "-n", "1")
    assert next_command(project) == ["suite.yaml"]


def test_a_selection_that_no_command_undoes_is_named(project):
    project.suite()
    project.write("tox.ini", "[pytest]\naddopts = -k accuracy")
    project.run()
    assert "If a flag in 'addopts' or PYTEST_ADDOPTS left tests or items out" in above_the_judges(project)


def test_shards_and_evaluate_give_a_next_step_too(project):
    project.suite()
    project.run("-k", "accuracy", "--judge-report=shard")
    main(["merge", "shard"])
    assert next_command(project) == ["suite.yaml"]
    suite = {"task": "score", "datasets": {"d": ITEMS}, "judges": {"j": ECHO}, "thresholds": {"mae": {"max": 1}}}
    judgetests.evaluate(suite, limit=10, progress=False).write()
    assert "call evaluate again with no limit" in above_the_judges(project)


def test_a_mistyped_command_is_not_given_back(project):
    project.suite()
    project.run()
    project.run("--judge-wrong")
    assert "If it stopped with an error, fix that." in above_the_judges(project)
    assert "--judge-wrong" not in above_the_judges(project) + summary(project)


def test_the_notice_of_an_earlier_release_is_still_replaced(project):
    title = "Unfinished run, so no verdict on the merge"
    project.write("reports/index.html", f'<!doctype html>\n<html lang="en">\n<title>{title}</title>\n<h1>{title}</h1>')
    project.suite()
    assert project.run().ret == 0


@pytest.mark.parametrize("metric", ["accuracy", "image_gain"])
@pytest.mark.parametrize("looks", [True, False])
def test_a_judge_that_ignores_its_pictures_is_named_whether_or_not_it_fails(project, open_report, metric, looks):
    for n in range(40):
        PIL.Image.new("L", (6, 4), n + 180 * (n % 2)).save(project.path / f"{n}.png")
    project.rows("items.jsonl", [{"id": n, "gold": n % 2, "guess": n % 2, "photo": f"{n}.png"} for n in range(40)])
    project.function(
        f"return int(request['photo'][0].pixels().getpixel((0, 0))[0] > 150) if {looks} else request['guess']"
    )
    keys = {"thresholds": {metric: {"min": 0.2}}, "perturbations": ["other_images"]}
    project.suite(scale=[0, 1], dataset={"images": "photo"}, **keys)
    project.run()
    said = "suite [j-d]: The judge does no better with the right pictures"
    assert (said in above_the_judges(project), said in summary(project).partition("###")[0]) == (not looks,) * 2
    if not looks:
        assert_is_on_the_first_screen(open_report, said)


@pytest.mark.parametrize("words", [["--api-key", "hunter2"], ["--api-key=hunter2"]])
def test_a_key_on_the_command_line_is_not_in_the_next_step(project, words):
    project.write("conftest.py", "def pytest_addoption(parser):\n    parser.addoption('--api-key')")
    project.function("raise KeyboardInterrupt")
    project.suite()
    project.run_apart("suite.yaml", *words)
    written = "".join(path.read_text() for path in (project.path / "reports").iterdir())
    assert ("hunter2" in written, "--judge-resume" in written) == (False, True)
