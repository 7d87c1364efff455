"""How close an endpoint judge comes to a server's ideal rate, and what a second replica adds, in each API."""

import json
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import evaluations_of, print_table
from benchmarks.stub_server import SAYING, Response, StubServer
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.collect.store import Store

LATENCY = 0.1


def _serve(api: str, capacity: int, urls: Any) -> None:
    slots = threading.Semaphore(capacity)

    def respond(body: Any) -> Response:
        with slots:
            time.sleep(LATENCY)
        return SAYING[api]("Score: 4")

    with StubServer(respond) as server:
        urls.put(server.url)
        server.closed.wait()


@contextmanager
def _replica(api: str, capacity: int) -> Iterator[str]:
    """In a process of its own, so that it does not share the client's interpreter lock."""
    urls: Any = multiprocessing.Queue()
    process = multiprocessing.Process(target=_serve, args=(api, capacity, urls))
    process.start()
    try:
        yield urls.get()
    finally:
        process.kill()


def rate(api: str, items: int, *, replicas: int, capacity: int, concurrency: int) -> tuple[float, float]:
    """Verdicts a second, while requests are made and replies stored; and with reading, rendering and parsing too."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rows = ({"id": n, "gold": 4, "candidate": f"Answer {n}."} for n in range(items))
        (path := folder / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
        urls = [stack.enter_context(_replica(api, capacity)) for _ in range(replicas)]
        judge = {"kind": "endpoint", "api": api, "base_url": urls, "model": "stub", "concurrency": concurrency}
        evaluations = evaluations_of(
            task="score", datasets={"d": {"path": str(path)}}, judges={"j": judge}, thresholds={"mae": {"max": 1}}
        )
        store = Store(folder, "benchmark")
        stack.callback(store.close)
        started = time.perf_counter()
        (collector,) = open_collectors(evaluations, {}, ReplyCache(store, Progress(None)))
        collector.collect()
        return items / collector.take_work().seconds, items / (time.perf_counter() - started)


def rows_for(api: str) -> list[tuple[str, ...]]:
    unlimited = rate(api, 2000, replicas=1, capacity=1000, concurrency=32)
    one, two = (rate(api, 1000, replicas=replicas, capacity=8, concurrency=16) for replicas in (1, 2))
    return [
        ("32 in flight, to the ideal", api, f"{unlimited[0]:.0f}", *(f"{r * LATENCY / 32:.2f}" for r in unlimited)),
        ("One replica with 8 slots, to the ideal", api, f"{one[0]:.0f}", *(f"{r * LATENCY / 8:.2f}" for r in one)),
        ("Two such replicas, to one", api, f"{two[0]:.0f}", *(f"{b / a:.2f}" for a, b in zip(one, two, strict=True))),
    ]


def main() -> None:
    rate("chat", 1, replicas=1, capacity=1, concurrency=1)  # Imports the client.
    header = ("Stub with 100 ms latency", "API", "Verdicts a second", "Ratio", "With rendering and parsing")
    print_table(header, *(row for api in SAYING for row in rows_for(api)))


if __name__ == "__main__":
    main()
