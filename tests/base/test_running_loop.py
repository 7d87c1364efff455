"""`evaluate` inside a running loop, as in a notebook."""

import asyncio
import contextvars
import signal
import threading
import time
from asyncio import run
from contextlib import closing

import anyio
import pytest

import judgetests

ROWS = [{"id": n, "gold": n % 5 + 1, "guess": n % 5 + 1 if n else 2} for n in range(10)]
SUITE = {"task": "score", "datasets": {"d": ROWS}, "thresholds": {"accuracy": {"min": 0.8}}}

pytestmark = pytest.mark.usefixtures("workbench")


def accuracy_in_a_cell(function, **options):
    """Unlike `asyncio.run`, a notebook lets Ctrl-C raise in the cell."""

    async def cell():
        judges = {"j": {"kind": "python", "function": function}}
        task = asyncio.current_task()
        results = judgetests.evaluate(SUITE | {"judges": judges}, progress=False, **options)
        await asyncio.sleep(0)
        assert asyncio.current_task() is task
        (accuracy,) = [row["value"] for row in results.rows if row["metric"] == "accuracy"]
        return results.checks[0].message if accuracy is None else accuracy

    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(cell())


async def answer(request):
    async with asyncio.timeout(20):  # This needs a task of its own.
        await asyncio.sleep(0)
    return request["guess"]


def with_run(request):
    return asyncio.run(answer(request))


def with_a_runner(request):
    with asyncio.Runner() as runner:
        return runner.run(answer(request))


def with_a_new_loop(request):
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(loop.create_task(answer(request)))


def swallowing_errors(request):
    try:
        return asyncio.run(answer(request))
    except RuntimeError:
        return 3


def refusing_a_running_loop(request):
    """As some libraries' blocking calls do."""
    with pytest.raises(RuntimeError):
        asyncio.get_running_loop()
    return run(answer(request))


def with_anyio(request):
    return anyio.run(answer, request)


@pytest.mark.parametrize(
    "judge", [with_run, with_a_runner, with_a_new_loop, swallowing_errors, refusing_a_running_loop, with_anyio, answer]
)
def test_a_judge_may_use_a_loop_in_any_of_the_usual_ways(judge):
    assert accuracy_in_a_cell(judge) == 9 / 10


def test_a_judges_file_may_run_a_loop_as_it_is_imported(workbench):
    source = "import asyncio\nkey = asyncio.run(asyncio.sleep(0, 'guess'))\njudge = lambda request: request[key]"
    workbench.write("judge.py", source)
    assert accuracy_in_a_cell("judge.py:judge") == 9 / 10


def test_every_call_of_a_plain_function_is_on_one_thread():
    threads = set()
    assert accuracy_in_a_cell(lambda request: threads.add(threading.get_ident()) or with_run(request)) == 9 / 10
    assert len(threads) == 1


@pytest.mark.parametrize("nests", [True, False])
def test_context_variables_reach_the_coroutine(nests):
    column = contextvars.ContextVar("column")
    column.set("guess")

    async def judge(request):
        return request[column.get()]

    assert accuracy_in_a_cell((lambda request: asyncio.run(judge(request))) if nests else judge) == 9 / 10


def test_a_coroutines_error_is_the_judges():
    async def judge(request):
        raise ConnectionError("reset")

    assert "on item '0' it raised ConnectionError: reset" in accuracy_in_a_cell(lambda one: asyncio.run(judge(one)))


async def in_a_script(judge):
    judges = {"j": {"kind": "python", "function": judge}}
    judgetests.evaluate(SUITE | {"judges": judges}, progress=False)


@pytest.mark.parametrize("evaluating", [accuracy_in_a_cell, lambda judge: asyncio.run(in_a_script(judge))])
def test_ctrl_c_starts_no_further_call_and_keeps_the_replies(evaluating):
    asked = []

    def judge(request):
        asked.append(request.item_id)
        if len(asked) == 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(1)
        return request["guess"]

    with pytest.raises(KeyboardInterrupt):
        evaluating(judge)
    assert asked == list("0123")
    assert accuracy_in_a_cell(judge, resume=True) == 9 / 10
    assert asked == list("0123456789")
