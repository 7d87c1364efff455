"""Python judges as teams have them: async, concurrent, flaky, wrapped in objects and with reasons."""

import asyncio
import math
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from types import SimpleNamespace

import numpy as np
import pydantic
import pytest

import judgetests
from judgetests.base.errors import JudgeError, SuiteError
from judgetests.judges.function import calls
from tests.project import ITEMS, output

GUESSES = [item["guess"] for item in ITEMS]


def evaluate(function, **keys):
    judge = {"kind": "python", "function": function, **keys}
    suite = {"task": "score", "datasets": {"d": {"rows": ITEMS}}, "judges": {"j": judge}}
    return judgetests.evaluate(suite | {"thresholds": {"accuracy": {"min": 0.8}}}, progress=False)


class Crowd:
    """Lets calls through only in groups of `size`, and notes the most that were ever inside."""

    def __init__(self, size):
        self.barrier, self.lock, self.inside, self.most = threading.Barrier(size, timeout=20), threading.Lock(), 0, 0

    def __call__(self, request):
        with self.lock:
            self.inside += 1
            self.most = max(self.most, self.inside)
        self.barrier.wait()
        with self.lock:
            self.inside -= 1
        return request["guess"]


def test_concurrency_is_reached_and_not_passed(workbench):
    assert evaluate(crowd := Crowd(5), concurrency=5).passed
    assert crowd.most == 5


def test_a_plain_function_stays_on_the_calling_thread(workbench):
    threads = set()
    assert evaluate(lambda request: threads.add(threading.current_thread()) or request["guess"], retries=1).passed
    assert threads == {threading.current_thread()}


def test_an_async_function_runs_sixteen_at_once_on_one_loop_in_every_run(workbench):
    full, inside, peak, loops = asyncio.Event(), set(), [], set()

    async def judge(request):
        inside.add(request.item_id)
        loops.add(asyncio.get_running_loop())
        peak.append(len(inside))
        if len(inside) == 16:
            full.set()
        await asyncio.wait_for(full.wait(), 20)
        inside.remove(request.item_id)
        return request["guess"]

    for _ in range(2):
        full.clear()
        assert evaluate(judge).passed
    assert (max(peak), len(loops)) == (16, 1)
    assert not loops.pop().is_running()


def test_an_async_function_works_inside_a_running_loop_and_behind_a_plain_wrapper(workbench):
    async def judge(request):
        await asyncio.sleep(0)
        return request["guess"]

    async def notebook():
        return evaluate(judge).passed, evaluate(lambda request: judge(request)).passed

    assert asyncio.run(notebook()) == (True, True)


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(("retries", "passes"), [(1, False), (2, True)])
def test_retries_are_counted_for_each_item(workbench, monkeypatch, concurrency, retries, passes):
    monkeypatch.setattr(calls, "FIRST_BACKOFF", 0.001)
    attempts = Counter()

    def flaky(request):
        attempts[request.item_id] += 1
        if attempts[request.item_id] <= 2:
            raise ConnectionError("reset")
        return request["guess"]

    results = evaluate(flaky, retries=retries, concurrency=concurrency)
    assert (results.passed, max(attempts.values())) == (passes, retries + 1)
    assert passes or "at the last of 2 attempts, it raised ConnectionError: reset" in results.checks[0].message


def test_a_retry_waits_as_long_as_the_server_asks():
    error = OSError()
    error.response = SimpleNamespace(headers={"retry-after": "7"})
    assert calls._retry_delay(error, 1) == 7


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("fault", ["raise OSError('down')", "raise SystemExit(0)", "return object()"])
def test_a_failure_keeps_the_replies_that_were_on_their_way(project, kind, fault):
    pause = "await asyncio.sleep" if "async" in kind else "time.sleep"
    source = f"""
        import asyncio, os, time
        {kind} judge(request):
            if request.item_id == 'i02' and os.path.exists('broken'):
                {pause}(0.1)
                {fault}
            {pause}(0.5 * os.path.exists('broken'))
            print(request.item_id, file=open('calls.log', 'a'), flush=True)
            return request['guess']
    """
    project.write("judge.py", source)
    broken = project.write("broken", "")
    project.suite(judge={"concurrency": 4})
    result = project.run()
    result.assert_outcomes(errors=2)
    assert "3 replies are kept" in output(result)
    broken.unlink()
    project.run("--judge-resume").assert_outcomes(passed=2)
    assert sorted(project.take_calls()) == [item["id"] for item in ITEMS]


@pytest.mark.parametrize(
    ("waits", "keys", "advised"), [(True, {}, True), (True, {"concurrency": 1}, False), (False, {}, False)]
)
def test_a_function_that_waits_is_told_of_concurrency(workbench, monkeypatch, waits, keys, advised):
    clock = SimpleNamespace(wall=0.0, cpu=0.0)
    monkeypatch.setattr(calls, "time", SimpleNamespace(perf_counter=lambda: clock.wall, process_time=lambda: clock.cpu))

    def judge(request):
        clock.wall, clock.cpu = clock.wall + 0.25, clock.cpu + (0.001 if waits else 0.2)
        return request["guess"]

    cautions = evaluate(judge, **keys).evaluations[0].cautions
    assert any("'concurrency: 16' would help" in caution for caution in cautions) == advised


@pytest.mark.parametrize(
    "name", ["grader", "grader.grade", "Grader", "Grader.grade", "Grader.alone", "team.grader.later"]
)
def test_a_method_or_a_callable_object_may_be_named(project, name):
    source = """
        import types
        class Grader:
            def grade(self, request): return request['guess']
            async def later(self, request): return request['guess']
            @staticmethod
            def alone(request): return request['guess']
            __call__ = grade
        grader = Grader()
        team = types.SimpleNamespace(grader=grader)
    """
    project.write("judge.py", source)
    assert project.observe(judge={"function": f"judge.py:{name}"}).anchor.tolist() == GUESSES
    with pytest.raises(JudgeError, match=r"no such function. Did you mean 'grade'"):
        project.observe(judge={"function": "judge.py:grader.grad"})


def test_args_are_columns_and_never_gold(project):
    project.rows("items.jsonl", [item | {"meta": {"Bonus": 0}} for item in ITEMS])
    project.write("judge.py", "def judge(*, output, bonus, more): return output + bonus + more")
    keys = {"args": {"output": "Guess", "bonus": "meta.bonus"}, "options": {"more": 0}}
    assert project.observe(judge=keys).anchor.tolist() == GUESSES
    with pytest.raises(JudgeError, match="has no column 'gold' that a judge may see"):
        project.observe(judge={"args": {"output": "gold"}})
    with pytest.raises(SuiteError, match="temperature is not applicable"):
        project.observe("temperature", judge=keys)


@dataclass
class Score:
    score: float | None
    metadata: dict
    error: Exception | None = None


class Grade(pydantic.BaseModel):
    reasoning: str
    score: int


class Stars(Enum):
    FOUR = 4


WHY = "It is no 5. Score: 1 would be harsh."


@pytest.mark.parametrize(
    ("returned", "keys", "verdict"),
    [
        ({"score": 4, "reason": WHY}, {}, 4),
        ({"Score": "4", "explanation": WHY}, {}, 4),
        ({"score": 0, "reason": WHY}, {"range": [0, 1]}, 1),
        ((4, WHY), {}, 4),
        ([WHY, np.int64(4)], {}, 4),
        ((Stars.FOUR, WHY), {}, 4),
        ((True, WHY), {"labels": {"true": 5, "false": 1}}, 5),
        (Score(0.5, {"rationale": WHY}), {"range": [0, 1]}, 3),
        (SimpleNamespace(value=4, reason=WHY), {}, 4),
        (Grade(reasoning=WHY, score=4), {}, 4),
        ({"inner": Grade(reasoning=WHY, score=np.int64(4))}, {"field": "inner.score"}, 4),
        (SimpleNamespace(stars=4, score=1, reason=WHY), {"field": "stars"}, 4),
        ({"score": None, "reason": WHY}, {}, math.nan),
        ({"error": "timeout", "reason": WHY}, {}, math.nan),
        ({"stars": 4, "error": "timeout", "reason": WHY}, {"field": "stars"}, math.nan),
        ({"inner": Score(4, {}, TimeoutError()), "reason": WHY}, {"field": "inner.score"}, math.nan),
        ({"score": 4, "value": None, "error": "None", "reason": WHY}, {}, 4),
        ((math.nan, WHY), {}, math.nan),
        (Score(0, {"rationale": WHY}, TimeoutError()), {"range": [0, 1]}, math.nan),
    ],
)
def test_a_score_may_come_with_a_reason_which_the_report_shows(workbench, returned, keys, verdict):
    other = {"inner": {"score": 1}, "stars": 1} if "field" in keys else "true" if "labels" in keys else 1
    results = evaluate(lambda request: returned if request.item_id == "i04" else other, **keys)
    (read,) = results.evaluations[0].observations[4]["readings"]["anchor"]
    assert read == (None if math.isnan(verdict) else verdict)
    results.write("reports")
    assert "would be harsh" in (workbench.path / "reports/index.html").read_text()


@pytest.mark.parametrize("returned", [{"label": "toxic", "score": 1}, {"stars": 4}, {"score": {"a": 1}}, (1, 2), sys])
def test_an_unclear_return_value_is_not_guessed_at(workbench, returned):
    results = evaluate(lambda request: returned)
    assert not results.passed
    assert "'field'" in results.checks[0].message


def test_replies_stay_with_their_items_whatever_order_they_come_in(workbench):
    def judge(request):
        time.sleep(0.002 * (20 - int(request.item_id[1:])))
        return request["guess"]

    rows = evaluate(judge, concurrency=20).evaluations[0].observations
    assert [row["readings"]["anchor"][0] for row in rows] == GUESSES


@pytest.mark.parametrize(("concurrency", "passes"), [(1, True), (4, False)])
def test_calls_that_overwrite_one_object_cannot_run_at_once(workbench, concurrency, passes):
    metric = SimpleNamespace()

    def judge(request):
        metric.score = request["guess"]
        return metric

    results = evaluate(judge, concurrency=concurrency)
    assert results.passed == passes
    assert passes or "share one SimpleNamespace" in results.checks[0].message


def test_a_function_may_write_to_what_it_is_given(project):
    project.rows("items.jsonl", [item | {"chat": [{"turns": []}]} for item in ITEMS])
    project.function("request['chat'][0]['turns'].append(1)\nreturn len(request['chat'][0]['turns'])")
    assert set(project.observe("temperature").readings["temperature"].flat) == {1}


@pytest.mark.parametrize("written", ["${VENDOR}", "plainly-written-0123"])
def test_a_credential_reaches_the_function_and_no_file(project, monkeypatch, written):
    monkeypatch.setenv("VENDOR", "plainly-written-0123")
    source = """
        from types import SimpleNamespace
        def judge(request, api_key):
            return SimpleNamespace(stars=request['guess'] if len(api_key) == 20 else None, api_key=api_key)
    """
    project.write("judge.py", source)
    project.suite(judge={"options": {"api_key": written}, "field": "stars"}, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    files = [path for path in project.path.rglob("*") if path.is_file() and path.name != "suite.yaml"]
    assert not [path for path in files if b"plainly-written" in path.read_bytes()]


def test_a_class_may_be_given_from_python_and_missing_args_are_named(workbench):
    class Grader:
        def __call__(self, guess, kind):
            return guess

    assert evaluate(Grader, args=["guess", "kind"]).passed
    assert "give 'args'" in evaluate(Grader).checks[0].message


def test_an_edit_to_the_judges_own_package_is_another_judge(project):
    project.write("tox.ini", "[pytest]\npythonpath = .")
    project.write("desk/text.py", "SHIFT = 0")
    project.write(
        "desk/grading/judge.py",
        "from desk.text import SHIFT\ndef judge(request):\n    return 3 if SHIFT else request['guess']",
    )
    project.suite(judge={"function": "desk/grading/judge.py:judge", "revision": "1"})
    project.run_apart().assert_outcomes(passed=2)
    project.write("desk/text.py", "SHIFT = 100")
    project.run_apart().assert_outcomes(passed=1, failed=1)


def test_a_relative_import_is_told_to_name_its_module(project):
    project.write("judge.py", "from . import text")
    project.suite()
    assert "as in package.module:name" in project.run().stdout.str()


def test_a_field_may_hold_its_verdict_under_value(project):
    project.function("return {'grade': {'value': request['guess'], 'reason': 'It has 2 faults.'}}")
    assert project.observe(judge={"field": "grade"}).anchor[:5].tolist() == [1, 2, 3, 4, 5]
