"""2,000 calls of 100 ms through a Python judge, 32 at a time: against the ideal rate, and against Inspect.

Inspect is no dependency. Install inspect-ai beside judgetests, or its rows are left out.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from importlib import import_module, util
from typing import Any

import judgetests
from benchmarks.harness import print_table

CALLS, LATENCY, CONCURRENCY = 2000, 0.1, 32


def plain(candidate: str) -> int:
    time.sleep(LATENCY)
    return int(candidate[-1])


async def awaited(candidate: str) -> int:
    await asyncio.sleep(LATENCY)
    return int(candidate[-1])


def ours(function: Callable[..., object], rows: list[dict[str, Any]]) -> None:
    """From the rows to a written report."""
    judge = {"kind": "python", "function": function, "args": ["candidate"], "concurrency": CONCURRENCY}
    suite = {"task": "score", "datasets": {"d": {"rows": rows}}, "judges": {"j": judge}}
    results = judgetests.evaluate(suite | {"thresholds": {"accuracy": {"min": 1}}}, progress=False)
    results.write("reports")
    assert results.passed


def inspects(function: Callable[..., Any], rows: list[dict[str, Any]], **settings: Any) -> None:
    """From the rows to a written log. The judge is a scorer, and no model is asked for an answer."""
    inspect, scorer, solver = (import_module(f"inspect_ai{part}") for part in ("", ".scorer", ".solver"))
    anyio, sample = import_module("anyio"), import_module("inspect_ai.dataset").Sample

    async def leave(state: Any, generate: Any) -> Any:
        return state

    async def score(state: Any, target: Any) -> Any:
        text = state.input_text
        verdict = await (function(text) if function is awaited else anyio.to_thread.run_sync(function, text))
        return scorer.Score(value=float(str(verdict) == target.text))

    task = inspect.Task(
        dataset=[sample(input=row["candidate"], target=str(row["gold"]), id=row["id"]) for row in rows],
        solver=solver.solver("leave")(lambda: leave)(),
        scorer=scorer.scorer([scorer.accuracy()], name="judge")(lambda: score)(),
    )
    (log,) = inspect.eval(task, model="mockllm/model", max_samples=CONCURRENCY, display="none", **settings)
    assert (log.results.completed_samples, log.results.scores[0].metrics["accuracy"].value) == (len(rows), 1)


def seconds(run: Callable[..., None], function: Callable[..., object]) -> float:
    rows = [{"id": n + 1, "gold": n % 5 + 1, "candidate": f"Answer {n} earns {n % 5 + 1}"} for n in range(CALLS)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run(function, rows[:10])  # Imports what it needs.
        started = time.perf_counter()
        run(function, rows)
        return time.perf_counter() - started


def main() -> None:
    runs: dict[str, Callable[..., None]] = {"judgetests": ours}
    if util.find_spec("inspect_ai"):
        runs |= {"Inspect": inspects, "Inspect, with no live log": partial(inspects, log_realtime=False)}
    ideal, table = CALLS * LATENCY / CONCURRENCY, []
    for kind, function in (("Plain", plain), ("async def", awaited)):
        taken = {name: seconds(run, function) for name, run in runs.items()}
        table += [
            (kind, name, f"{own:.1f}", f"{ideal / own:.2f}", f"{own / taken['judgetests']:.1f}")
            for name, own in taken.items()
        ]
    print_table(("Function", "Through", "Seconds", "Of the ideal rate", "Times our seconds"), *table)


if __name__ == "__main__":
    main()
