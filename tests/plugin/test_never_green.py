"""Nothing empty, undefined, skipped or failed may pass, and one bad suite does not stop another."""

import pytest

from judgetests.judges.local.installation import cuda_device_names
from tests.project import ITEMS, PAIRS, output

DECLARED = {"judge": {"xfail": ["accuracy"]}}
CUDA = {"kind": "transformers", "model": "unused/model", "prompt": "{{ guess }}", "device": "cuda"}
REPLAY = {"kind": "replay", "path": "verdicts.jsonl"}

# Each case: what the message must say, then the dataset, the judge's body and the suite's keys where they differ.
CASES = {
    "empty dataset": ("items.jsonl: the file is empty", [], None, {}),
    "duplicate ids": ("items.jsonl, line 21: duplicate id 'i00'", [*ITEMS, ITEMS[0]], None, {}),
    "gold off the scale": ("line 1: item 'x': gold 6 is not on the scale", [{"id": "x", "gold": 6}], None, {}),
    "missing image": (
        "the image in frame: gone.png: cannot be read",
        [{"id": "x", "gold": 1, "frame": "gone.png"}],
        None,
        {"dataset": {"images": ["frame"]}},
    ),
    "missing dataset": ("gone.csv: cannot be read", None, None, {"dataset": {"path": "gone.csv"}}),
    "misspelt key": ("Did you mean 'prompt'?", None, None, {"judge": {"promt": "x"}}),
    "misspelt metric": ("Did you mean 'kappa'?", None, None, {"thresholds": {"kapa": {"min": 0}}}),
    "no checks": ("no checks apply", None, None, {"thresholds": {}}),
    "undefined metric": (
        "pearson[j-d]: undefined, because the scores, or gold, are the same for every item",
        None,
        "return 3",
        {"thresholds": {"pearson": {"min": -0.9}}},
    ),
    "undefined though declared": (
        "undefined, because",
        None,
        "return 3",
        {"thresholds": {"pearson": {"min": 0.5}}, "judge": {"xfail": ["pearson"]}},
    ),
    "undefined in one slice": (
        "undefined, because gold has no failures",
        [item | {"kind": item["gold"]} for item in ITEMS],
        None,
        {"thresholds": {"fail_f1": {"min": 0.1, "worst_slice": True}}, "dataset": {"slices": ["kind"]}},
    ),
    "bound with one cluster": (
        "has no confidence interval here",
        ITEMS[:10],
        None,
        {"thresholds": {"mae": {"max": 3, "bound": True}}, "dataset": {"cluster": "kind"}},
    ),
    "judge raises": ("on item 'i00' it raised ZeroDivisionError", None, "return 1 / 0", {}),
    "judge raises though declared": ("it raised ZeroDivisionError", None, "return 1 / 0", DECLARED),
    "judge skips": ("it raised Skipped", None, "import pytest; pytest.skip('no')", {}),
    "judge exits": ("it raised SystemExit", None, "raise SystemExit(0)", {}),
    "judge is absent": ("cannot load", None, None, {"judge": {"function": "judge.py:absent"}}),
    "no verdicts": ("returned no verdicts: all 20 replies are invalid", None, "return None", {}),
    "no verdicts though declared": ("returned no verdicts", None, "return 'Hm'", DECLARED),
    "a reply of the wrong type": ("a reply is a number, text", None, "return [3]", {}),
    "probabilities for logprobs": ("log-probabilities, which are at most 0", None, "return {'1': 0.9}", {}),
    "true is no score": ("'true' is not on the scale", None, "return True", {}),
    "refusing the extremes": (
        "with invalid replies at their worst",
        [{"id": n, "gold": 3 + n % 2} for n in range(20)],
        "return None if request.item_id == '0' else 3 + int(request.item_id) % 2",
        {"thresholds": {"compression": {"min": 0.7, "max": 1.2}}},
    ),
    "refusing the biased pairs": (
        "with invalid replies at their worst 0.55",
        PAIRS,
        "return None if (request.item_id, request['a']) == ('p0', 'bad') else 'AB'[request['a'] == 'bad']",
        {"task": "pairwise", "thresholds": {"first_position_rate": {"max": 0.53}}},
    ),
    "too many invalid": (
        "invalid_rate[j-d]: 0.10 is above the maximum 0.05",
        None,
        "return 9 if request.item_id > 'i17' else request['guess']",
        {"invalid": "exclude"},
    ),
    "replay lacks a row": ("lacks 1 row that the run needs: 'i00' (anchor, sample 0)", None, None, {"judge": REPLAY}),
    "a flip that changes nothing": (
        "position_flip is not applicable",
        [{"id": 1, "a": "x", "b": "x", "gold": "A"}],
        "return 'A'",
        {"task": "pairwise"},
    ),
    "a pair without candidates": (
        "needs the columns 'a' and 'b'",
        [{"id": 1, "gold": "A"}],
        None,
        {"task": "pairwise"},
    ),
    "cuda without a GPU": ("asks for 'device: cuda', but there is no GPU", None, None, {"judge": CUDA}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_red_names_the_cause_and_spares_other_suites(project, case):
    message, items, body, keys = CASES[case]
    if "cuda" in case and cuda_device_names():
        pytest.skip("this machine has a GPU")
    project.rows("good.jsonl", [item | {"verdict": item["gold"]} for item in ITEMS])
    project.suite("zz_good.yaml", dataset={"path": "good.jsonl"}, judge={"kind": "replay", "path": "good.jsonl"})
    project.rows("verdicts.jsonl", [{"id": item["id"], "verdict": 3} for item in ITEMS[1:]])
    if items is not None:
        project.rows("items.jsonl", items)
    if body:
        project.function(body)
    project.suite(**keys)

    result = project.run()

    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert message in output(result)
    assert "Traceback" not in output(result)
    assert project.results()["verdict"] == "failed"
    assert project.row("accuracy", suite="zz_good")["status"] == "passed"


def test_a_judge_without_replies_is_an_error_and_is_asked_once(project):
    project.function("raise OSError('no route')")
    project.suite()
    project.run().assert_outcomes(errors=2)
    assert project.take_calls() == ["i00 anchor"]
    assert (project.row("accuracy")["value"], project.row("accuracy")["status"]) == (None, "error")


def test_only_the_tests_that_need_a_failed_reading_error(project):
    body = "assert request.perturbation == 'anchor'\nreturn 'A' if request['a'] == 'good' else 'B'"
    project.pairwise_suite(body, thresholds={"rr": {"min": 0.5}, "accuracy": {"min": 0.9}})
    project.run().assert_outcomes(passed=1, errors=2)


@pytest.mark.parametrize("mark", ["skip", "xfail"])
def test_pytests_own_marks_do_not_get_round_the_gate(project, mark):
    project.function("return 1 / 0")
    project.suite()
    project.write("conftest.py", f"def pytest_itemcollected(item): item.add_marker('{mark}')")
    assert project.run().ret == pytest.ExitCode.TESTS_FAILED
    assert project.results()["verdict"] is None


@pytest.mark.parametrize(("source", "verdict"), [("def test_it(): assert False", "failed"), ("import absent", None)])
def test_the_report_never_says_may_merge_on_a_red_run(project, source, verdict):
    project.suite()
    project.run()
    project.write("test_other.py", source)
    assert "pytest also failed test_other.py" in output(project.run())
    assert project.results()["verdict"] == verdict


def test_two_suites_helpers_of_one_name_are_kept_apart(project):
    for folder, answer in (("a", "request['guess']"), ("b", "3")):
        project.write(f"{folder}/judge.py", "from helper import judge")
        project.write(f"{folder}/helper.py", f"def judge(request): return {answer}")
        project.suite(f"{folder}/{folder}.yaml", dataset={"path": "../items.jsonl"})
    project.run("a", "b")
    assert [project.row("accuracy", suite=name)["value"] for name in "ab"] == [0.85, 0.2]


@pytest.mark.parametrize(("flag", "message"), [("store", "store cannot be used"), ("report", "could not be written")])
def test_a_folder_that_cannot_be_written_fails_the_run(project, flag, message):
    project.suite()
    result = project.run(f"--judge-{flag}=items.jsonl")
    assert result.ret != 0
    assert message in output(result)


def test_a_judge_that_raises_just_once_is_red(project):
    project.function(
        "if not os.path.exists('raised'):\n    open('raised', 'w')\n    raise OSError\nreturn request['guess']"
    )
    project.suite(perturbations=["temperature"])
    project.run().assert_outcomes(passed=1, errors=1)
    assert project.results()["verdict"] == "failed"
