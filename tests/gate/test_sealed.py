"""A sealed part of the data is judged and counted, and never shown."""

import re
import subprocess

import numpy as np
import pytest

import judgetests
from benchmarks.overfitting import called_better
from judgetests.base.errors import DataError, SuiteError
from judgetests.cli.main import main
from tests.project import ECHO, output

SEALED = {"sealed": {"split": "test"}}
BY_SPLIT = {"train": "plain", "test": "hush"}


def rows(size=120, wrong_on_open=0, wrong_on_sealed=0):
    """Every word of a sealed item, its id and the judge's reply to it has `hush` in it."""
    made = []
    for n in range(size):
        split, gold = ("train", "test")[n % 2], n // 2 % 5 + 1
        is_wrong = n // 2 < (wrong_on_sealed if split == "test" else wrong_on_open)
        word = f"{BY_SPLIT[split]}{n:03}"
        made.append(
            {"id": word, "split": split, "candidate": f"{word}text " * 4, "gold": gold, "why": f"{word}note"}
            | {"guess": (gold + 1) % 5 + 1 if is_wrong else gold, "kind": "xy"[n // 2 % 2], "vital": n < 8}
        )
    return made


def verdicts(project, name="verdicts.json", **errors):
    """The judge's answers lie outside the dataset, so that the judge can change while the items do not."""
    project.write(name, str({row["id"]: row["guess"] for row in rows(**errors)}).replace("'", '"'))


@pytest.fixture
def sealed(project):
    project.rows("items.jsonl", [{key: cell for key, cell in row.items() if key != "guess"} for row in rows()])
    verdicts(project)
    project.function(
        """
        import json, warnings
        if os.path.exists('chatty'):
            print('Judging', request['candidate'])
            warnings.warn(request['candidate'])
        score = json.load(open('verdicts.json'))[request.item_id]
        if os.path.exists('crash') and request.item_id == 'hush007':
            raise ValueError(request.prompt)
        if os.path.exists('mumble') or (request.perturbation == 'padding' and request.item_id.endswith(('0', '1'))):
            return f'Unsure of {request["candidate"]}'
        return f'{request.item_id}reply is fair. Score: {score}'
        """
    )
    return project


def suite(project, dataset=(), judge=(), **keys):
    judge = {"prompt": "Grade {{ candidate }}", "depends_on": "verdicts.json", **dict(judge)}
    return project.suite(dataset=SEALED | dict(dataset), judge=judge, **keys)


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments], check=True)


@pytest.mark.filterwarnings("ignore:plain")
def test_no_output_of_any_command_tells_of_a_sealed_item(sealed, capsys):
    outputs = {}

    def keep(name, text):
        files = [*(sealed.path / "reports").glob("*"), *sealed.path.glob("out.*")]
        outputs[name] = text + "".join(path.read_text(encoding="utf-8") for path in files)

    def run(name, *flags):
        keep(name, output(sealed.run("-v", "-rA", "--junitxml=out.xml", *flags)))

    def command(*words):
        capsys.readouterr()
        main(words)
        keep(" ".join(words), "".join(capsys.readouterr()))

    thresholds = {
        "accuracy": [{"min": 0.9}, {"min": 0.8, "worst_slice": True}],
        "mae": {"max": 0.2},
        "shift": {"max": 0.1},
    }
    dataset = {"notes": "why", "slices": "kind", "must_pass": "vital"}
    keys = {"thresholds": thresholds, "regression": {}, "perturbations": "padding", "calibration": {}}
    suite(sealed, dataset, {"exemplars": {"path": "items.jsonl"}, "prompt": "default"}, **keys)
    run("first", "--judge-update-baseline")
    git("init", "-q")
    git("add", "suite.yaml", "items.jsonl", "baselines", "judge.py", "verdicts.json")
    git("commit", "-qm", "base")
    command("audit", "suite.yaml", "--seeds", "2")
    verdicts(sealed, wrong_on_open=20, wrong_on_sealed=20)
    run("worse", "--judge-rationales")
    run("worse, in a copy", "--judge-report=earlier")
    for words in (
        ["show", "suite.yaml"],
        ["show", "suite.yaml", "plain00"],
        ["review", "suite.yaml", "--out", "out.csv"],
        ["estimate", "suite.yaml", "items.jsonl"],
        ["compare", "reports", "earlier"],
        ["compare", "suite.yaml", "earlier"],
        ["report", "reports"],
    ):
        command(*words)
    keep("evaluate", judgetests.evaluate("suite.yaml", progress=False).model_dump_json())
    run("quick look", "--judge-limit=100")
    run("accepted", "--judge-update-baseline", "--judge-accept-regression=meant")
    run("after accepting")
    command("score", "suite.yaml", "items.jsonl", "--out", "out.jsonl")
    run("plan", "--judge-plan")
    for trouble in ("crash", "mumble", "chatty"):
        sealed.write(trouble, "")
        run(trouble)
        command("estimate", "suite.yaml", "items.jsonl", "--width", str(len(trouble) / 10))
        (sealed.path / trouble).unlink()
    assert {name: re.findall(r".{0,60}hush.{0,30}", text)[:1] for name, text in outputs.items() if "hush" in text} == {}
    assert all("plain000text" in outputs[name] for name in ("worse", "quick look", "show suite.yaml", "mumble"))
    assert "accuracy" in outputs["compare suite.yaml earlier"]
    assert "2 sealed items" not in outputs["worse"]
    assert "4 sealed items, plain000 (gold 1, judged 3)" in outputs["worse"]
    assert "it failed on the sealed items" in outputs["crash"]
    assert "hush007text" in (sealed.path / ".judgetests/sealed-error.txt").read_text()
    assert main(["show", "suite.yaml", "hush001"]) == 2


def test_an_edit_to_a_sealed_item_does_not_show_its_text(sealed):
    suite(sealed, regression={})
    sealed.run("--judge-update-baseline")
    git("init", "-q")
    git("add", "suite.yaml", "items.jsonl", "baselines")
    git("commit", "-qm", "base")
    lines = (sealed.path / "items.jsonl").read_text().splitlines()
    sealed.write("items.jsonl", "\n".join(lines[2:]))
    assert sealed.run().ret == 0
    page = (sealed.path / "reports/index.html").read_text()
    assert ("plain000text" in page, "hush001text" in page) == (True, False)


@pytest.mark.parametrize(("wrong_on_open", "wrong_on_sealed", "status"), [(30, 6, "passed"), (0, 15, "failed")])
def test_thresholds_rest_on_the_sealed_items_and_both_parts_are_shown(sealed, wrong_on_open, wrong_on_sealed, status):
    verdicts(sealed, wrong_on_open=wrong_on_open, wrong_on_sealed=wrong_on_sealed)
    suite(sealed)
    sealed.run()
    figures = {part: sealed.row("accuracy", part=part) for part in ("open", "sealed", None)}
    expected = [1 - wrong_on_open / 60, 1 - wrong_on_sealed / 60, 1 - (wrong_on_open + wrong_on_sealed) / 120]
    assert [row["value"] for row in figures.values()] == pytest.approx(expected)
    assert [(row["n"], row["status"]) for row in figures.values()] == [(60, None), (60, status), (120, None)]


def test_a_threshold_on_a_slice_rests_on_its_sealed_items(sealed):
    verdicts(sealed, wrong_on_open=40, wrong_on_sealed=3)  # Two of those three are of the kind x.
    suite(sealed, {"slices": "kind"}, thresholds={"accuracy": {"min": 0.9, "worst_slice": True}})
    sealed.run().assert_outcomes(passed=2)
    assert sealed.row("accuracy", slice="kind=x", part="sealed")["value"] == pytest.approx(28 / 30)


@pytest.mark.parametrize(
    ("open_errors", "sealed_errors", "worse", "is_called_better"),
    [(0, 20, [], False), (20, 0, [], True), (0, 35, ["accuracy.sealed"], False), (40, 20, ["accuracy"], False)],
)
def test_a_drop_counts_in_either_and_a_gain_only_on_the_sealed(
    sealed, open_errors, sealed_errors, worse, is_called_better
):
    verdicts(sealed, wrong_on_open=20, wrong_on_sealed=20)
    suite(sealed, regression={}, thresholds={"accuracy": {"min": 0.3}})
    sealed.run("--judge-update-baseline")
    verdicts(sealed, wrong_on_open=open_errors, wrong_on_sealed=sealed_errors)
    result = sealed.run("-v")
    assert [change["name"] for change in sealed.results()["checks"][-1]["changes"] if change["worse"]] == worse
    assert ("Better than the baseline" in output(result)) == is_called_better
    assert ("got better" in (sealed.path / "reports/summary.md").read_text()) == is_called_better
    assert ("clearly better, so runs" in output(sealed.run("-v", "--judge-update-baseline"))) == is_called_better


def test_compare_ranks_on_the_sealed_items(sealed, capsys):
    both = [row | {"tuned": tuned["guess"]} for row, tuned in zip(rows(120, 20, 6), rows(120, 0, 12), strict=True)]
    sealed.rows("items.jsonl", both)
    judges = {
        name: {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": name}} for name in ("guess", "tuned")
    }
    sealed.suite(dataset=SEALED, judges=judges)
    sealed.run()
    for run in ("reports", "suite.yaml"):
        capsys.readouterr()
        assert main(["compare", run]) == 0
        assert re.search(r"d, sealed items\n.*\n +accuracy +tuned +0.800 +0.900 +-0.100", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("before", "after", "needs_a_reason"),
    [(0.4, None, True), (0.4, 0.3, True), (0.4, {"split": "test"}, True), (0.4, 0.5, False), (None, 0.4, False)],
)
def test_unsealing_needs_a_reason(sealed, before, after, needs_a_reason):
    suite(sealed, {"sealed": before})
    git("init", "-q")
    git("add", "suite.yaml", "items.jsonl")
    git("commit", "-qm", "base")
    suite(sealed, {"sealed": after})
    result = sealed.run()
    assert (result.ret, "the gate is weaker" in output(result)) == (int(needs_a_reason), needs_a_reason)
    assert bool(re.search(r"thresholds now rest on \d+ sealed items alone, of 120", output(result))) == (not before)


def test_moving_the_missed_items_out_of_the_sealed_part_rescues_no_judge(sealed):
    suite(sealed, thresholds={"accuracy": {"min": 0.95}})
    git("init", "-q")
    git("add", "suite.yaml", "items.jsonl")
    git("commit", "-qm", "base")
    verdicts(sealed, wrong_on_sealed=4)
    sealed.write("items.jsonl", (sealed.path / "items.jsonl").read_text().replace('"test"', '"train"', 4))
    assert "accuracy[j-d]: 0.93 is below the minimum 0.95" in output(sealed.run())
    assert "by the base's checks and data, the judge fails accuracy: 0.93" in output(
        sealed.run("--judge-update-baseline")
    )


def test_items_that_were_open_show_no_gain_once_they_are_sealed(sealed):
    keys = {"regression": {}, "thresholds": {"accuracy": {"min": 0.3}}}
    verdicts(sealed, wrong_on_open=30)
    suite(sealed, {"sealed": 0.1}, **keys)
    sealed.run("--judge-update-baseline")
    verdicts(sealed)  # It has learnt the items by heart.
    suite(sealed, {"sealed": 0.8}, **keys)
    runs = [output(sealed.run("-v", *flags)) for flags in ([], ["--judge-update-baseline"], [])]
    assert re.search(r"No gain can be shown, as \d+ sealed items were open in the baseline", runs[0])
    assert "gains are counted from today's verdicts" in runs[1]
    assert "May merge" in runs[2]
    assert [text for text in runs if re.search("[Bb]etter than the baseline|clearly better", text)] == []


@pytest.mark.parametrize("trouble", ["crash", "mumble"])
def test_no_error_quotes_an_item_that_the_baseline_has_as_sealed(sealed, trouble):
    suite(sealed, regression={})
    sealed.run("--judge-update-baseline")
    suite(sealed, {"sealed": None}, regression={})
    sealed.write(trouble, "")
    result = sealed.run()
    assert (result.ret, "passed" in {check["status"] for check in sealed.results()["checks"]}) == (1, False)
    assert not re.search(r"hush\d+(text|reply)", output(result) + (sealed.path / "reports/results.json").read_text())


@pytest.mark.parametrize("dataset", [{"sealed": None}, {"sealed": 0.3}, {"sealed": {"split": "train"}}])
def test_what_the_baseline_has_as_sealed_is_not_shown_until_it_is_updated(sealed, dataset):
    suite(sealed, regression={})
    sealed.run("--judge-update-baseline")
    suite(sealed, dataset, regression={})
    assert sealed.run().ret == 1
    assert not re.search(r"hush\d+(text|reply)", (sealed.path / "reports/results.json").read_text())
    assert sealed.run("--judge-update-baseline", "--judge-accept-regression=meant").ret == 0
    assert sealed.run().ret == 0
    assert re.search(r"hush\d+text", (sealed.path / "reports/results.json").read_text())


@pytest.mark.parametrize("regression", [{}, False])
def test_what_the_base_has_as_sealed_is_not_shown_without_a_reason(sealed, regression):
    suite(sealed, regression=regression)
    sealed.run("--judge-update-baseline")
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "base")
    suite(sealed, {"sealed": None}, regression=False)
    assert sealed.run().ret == 1
    assert not re.search(r"hush\d+(text|reply)", (sealed.path / "reports/results.json").read_text())
    assert sealed.run("--judge-update-baseline", "--judge-accept-regression=meant").ret == sealed.run().ret == 0
    assert re.search(r"hush\d+text", (sealed.path / "reports/results.json").read_text())


def test_an_earlier_reason_for_something_else_opens_no_sealed_item(sealed):
    suite(sealed, thresholds={"accuracy": {"min": 0.9}})
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "base")
    suite(sealed, thresholds={"accuracy": {"min": 0.8}})
    assert sealed.run("--judge-update-baseline", "--judge-accept-regression=lower").ret == 0
    suite(sealed, {"sealed": None}, thresholds={"accuracy": {"min": 0.8}})
    assert sealed.run().ret == 1
    assert not re.search(r"hush\d+(text|reply)", (sealed.path / "reports/results.json").read_text())


def test_invalid_replies_on_the_open_items_fail(sealed):
    sealed.function("return request['kind'] if request['split'] == 'train' else 3")
    sealed.suite(dataset=SEALED)
    assert "0.50 is above the maximum 0.05" in output(sealed.run())


def test_a_miss_on_the_open_items_is_said_beside_the_pass(sealed):
    verdicts(sealed, wrong_on_open=30)
    suite(sealed)
    assert "on the 60 open items it is 0.50, below the minimum 0.80" in output(sealed.run())


def test_a_sealed_part_without_labels_asks_for_labels(sealed):
    sealed.rows("items.jsonl", [row | {"gold": None} if row["split"] == "test" else row for row in rows()])
    with pytest.raises(DataError, match=r"none of its 60 labelled items.* label SUITE FILE --sealed"):
        _ = sealed.collector(dataset=SEALED | {"unlabelled": "skip"}).items


def test_a_share_takes_whole_clusters_and_no_other_row_or_seed_moves_them(project):
    def sealed_ids(size, **keys):
        project.rows("items.jsonl", [{"id": n, "gold": 1, "clip": n // 2} for n in range(size)])
        items = project.collector(dataset={"sealed": 0.4, "cluster": "clip"}, **keys).items
        return {int(item.id) for item in items if item.is_sealed}

    many = sealed_ids(4000)
    assert len(many) / 4000 == pytest.approx(0.4, abs=3 * np.sqrt(0.4 * 0.6 / 2000))
    assert many == {n ^ 1 for n in many}
    assert sealed_ids(100, seed=7) == {n for n in many if n < 100}


@pytest.mark.parametrize(
    ("written", "error", "problem"),
    [
        (40, SuiteError, "give a share between 0 and 1"),
        (True, SuiteError, "give a share between 0 and 1"),
        ({"split": "tset"}, DataError, "'sealed' takes none of its 120 items"),
        ({"split": ["train", "test"]}, DataError, "'sealed' takes all of its 120 items"),
        ({"fold": 1}, DataError, "no column 'fold'"),
    ],
)
def test_a_part_may_not_be_empty(sealed, written, error, problem):
    with pytest.raises(error, match=problem):
        _ = sealed.collector(dataset={"sealed": written}, judge=ECHO).items


@pytest.mark.parametrize(
    ("one", "other", "is_refused"),
    [
        (SEALED, {}, True),
        (SEALED, {"where": {"kind": "x"}}, True),
        ({"sealed": 0.4}, {"sealed": 0.2}, True),
        ({"sealed": 0.4}, {"sealed": 0.4, "cluster": "why"}, True),
        (SEALED, SEALED | {"cluster": "why"}, False),
        (SEALED, {"where": {"split": "train"}}, False),
        ({"sealed": 0.4, "where": {"kind": "x"}}, {"where": {"kind": "y"}}, False),
    ],
)
def test_a_second_dataset_may_not_show_the_sealed_rows(sealed, one, other, is_refused):
    sealed.suite(datasets={"d": {"path": "items.jsonl"} | one, "e": {"path": "items.jsonl"} | other})
    result = sealed.run()
    assert (result.ret != 0, "this would show rows that" in output(result)) == (is_refused, is_refused)


def test_the_best_of_twenty_equally_good_prompts_is_seldom_called_better():
    with_sealed, without = (np.mean(called_better(300, 200, seals=seals)) for seals in (True, False))
    assert with_sealed < 0.05 < 0.2 < without
