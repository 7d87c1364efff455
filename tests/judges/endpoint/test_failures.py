import itertools
import re
import threading
import time
from collections import Counter
from random import Random

import pytest

from benchmarks.stub_server import Response, completion
from judgetests.base.errors import JudgeError
from judgetests.judges.endpoint import replicas
from tests.judges.endpoint.served import asked, echo, endpoint, many_items, prompt
from tests.judges.endpoint.test_replies import tokens
from tests.project import ITEMS, output

IDS = [item["id"] for item in ITEMS]
PAGES = ("index.html", "summary.md")


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(replicas, "FIRST_BACKOFF", 0.01)


def test_a_fifth_of_requests_failing_changes_no_figure(project, serve):
    faults = [
        Response("slow down", 429, {"retry-after": "0.05"}),
        Response(b"<html>oops", 500),
        None,
        "hang",
        Response(b'{"choices": [{"mess'),
        Response({"choices": []}),
        completion("Score: 1", finish_reason="abort"),
    ]
    attempts, dealt = Counter(), Counter()

    def flaky(body):
        attempts[prompt(body)] += 1
        random = Random(f"{prompt(body)} {attempts[prompt(body)]}")
        if random.random() >= 0.2:
            return echo(body)
        dealt[which := random.randrange(len(faults))] += 1
        return time.sleep(2) if faults[which] == "hang" else faults[which]

    project.rows("items.jsonl", many_items(2000))
    for name, respond in (("clean", echo), ("flaky", flaky)):
        project.suite(judge=endpoint(serve(respond), timeout=1, concurrency=32))
        project.run(f"--judge-report={name}").assert_outcomes(passed=2)
    assert len(dealt) == len(faults)
    assert dealt.total() > 400
    assert project.results("flaky")["results"] == project.results("clean")["results"]
    assert project.results("flaky")["results"][0]["value"] == 1666 / 2000


@pytest.mark.parametrize("death", ["exit", "freeze"])
def test_after_a_server_dies_a_resumed_run_asks_only_for_what_is_missing(project, serve, death):
    answered = []

    def dying(body):
        if len(answered) == 25:  # All of the first dataset, and five of the second.
            server.frozen = True
            return server.die() if death == "exit" else None
        answered.append(prompt(body).split()[0])
        return echo(body)

    server = serve(dying)
    datasets = {name: {"path": f"{name}.jsonl"} for name in "abc"}
    for name in datasets:
        project.rows(f"{name}.jsonl", [item | {"id": name + item["id"]} for item in ITEMS])
    project.suite(judge=endpoint(server, patience=1, concurrency=1), datasets=datasets)
    result = project.run()
    result.assert_outcomes(passed=2, errors=4)
    assert f"{server.url} has {'only failed' if death == 'exit' else 'been silent'} for" in output(result)
    server.die()
    revived, everything = serve(echo, server.server_port), [name + key for name in datasets for key in IDS]
    project.run("--judge-resume").assert_outcomes(passed=6)
    assert asked(revived) == sorted(set(everything) - set(answered))
    project.run("--judge-resume")
    assert asked(revived) == everything


def test_a_server_that_comes_back_with_another_model_is_red(project, serve):
    server = serve(lambda body: echo(body) if len(server.bodies) <= 96 else server.die())
    project.rows("items.jsonl", many_items(100))
    project.suite(judge=endpoint(server, patience=0.3, concurrency=1))
    assert "96 replies are kept, of 100" in output(project.run())
    serve(lambda body: completion("5"), server.server_port)
    project.run().assert_outcomes(passed=1, failed=1)
    assert project.row("accuracy")["value"] == 0.2


_SPENT = "You exceeded your current quota. Read https://platform.openai.com/docs/guides/error-codes/api-errors."
OUT_OF_CREDIT = Response({"error": {"message": _SPENT, "type": "insufficient_quota", "code": None}}, 429)


def test_a_spent_quota_loses_no_reply_not_even_those_on_their_way(project, serve):
    def paid_for(body):
        if "i0099" in prompt(body):
            return OUT_OF_CREDIT
        time.sleep(0.5 if prompt(body) > "i0090" else 0)
        return echo(body)

    server = serve(paid_for)
    project.rows("items.jsonl", many_items(100))
    project.suite(judge=endpoint(server))
    said = "99 replies are kept, of 100. If the judge is unchanged, ask only for the rest: pytest suite.yaml"
    assert re.search(f"{said} .*--judge-resume", output(project.run("suite.yaml")))
    server.respond = echo
    asked(server)
    result = project.run("--judge-resume")
    assert asked(server) == ["i0099"]
    assert "May merge: 2 passed. It rests on 99 replies resumed from an unfinished run." in output(result)
    assert all("99 replies resumed" in (project.path / "reports" / name).read_text() for name in PAGES)


def test_an_outage_during_rationales_makes_nothing_stale(project, serve):
    def until_asked_why(body):
        return server.die() if "Explain" in prompt(body) else tokens({prompt(body)[-1]: 1.0})

    server = serve(until_asked_why)
    project.suite(judge=endpoint(server, patience=0.3, readout="probabilities"))
    assert "There are no rationales" in output(project.run("--judge-rationales"))
    serve(lambda body: tokens({"5": 1.0}), server.server_port)
    project.run().assert_outcomes(passed=1, failed=1)


def test_a_slow_server_is_not_taken_for_a_dead_one(project, serve):
    project.rows("items.jsonl", ITEMS[:2])
    server = serve(lambda body: time.sleep(1.2) or echo(body))
    assert project.observe(judge=endpoint(server, patience=0.6)).anchor.tolist() == [1, 2]


def test_the_living_replica_takes_over_and_the_summary_says_so(project, serve):
    living, dead = serve(echo), serve(echo)
    dead.die()
    project.suite(judge=endpoint(living, dead, patience=0.3))
    result = project.run()
    result.assert_outcomes(passed=2)
    assert asked(living) == IDS
    assert f"Gave up on {dead.url}" in output(result)


@pytest.mark.parametrize("response", [Response("no", status) for status in (400, 401, 404, 307)] + [OUT_OF_CREDIT])
def test_a_refusal_fails_at_once(project, serve, response):
    server = serve(lambda body: response)
    project.suite(judge=endpoint(server))
    result = project.run()
    result.assert_outcomes(errors=2)
    assert f"{server.url} refused item 'i00' with HTTP {response.status}" in output(result)
    assert len(server.bodies) == 1


@pytest.mark.parametrize(("status", "item", "message"), [(400, "i15", "refused"), (500, "i00", "keeps failing on")])
def test_an_item_that_fails_is_named_and_the_next_run_asks_afresh(project, serve, status, item, message):
    server = serve(lambda body: Response("no", status) if item in prompt(body) else echo(body))
    with pytest.raises(JudgeError, match=f"{message} item '{item}'"):
        project.observe(judge=endpoint(server, concurrency=1, patience=0.5))
    server.respond = echo
    asked(server)
    project.observe(judge=endpoint(server))
    assert asked(server) == IDS


def test_a_server_that_lists_its_models_but_hangs_is_waited_for_once(project, serve):
    server = serve(lambda body: server.closed.wait() and None)
    project.suite(judges={name: endpoint(server, model=name, timeout=1, patience=0.6) for name in "ab"})
    result = project.run()
    result.assert_outcomes(errors=4)
    assert "no reply within the 'timeout' of 1 s" in output(result)
    assert {body["model"] for body in server.bodies} == {"a"}


def test_a_reply_that_only_trickles_is_asked_for_again(project, serve):
    def spaces():
        while not server.closed.wait(0.05):
            yield b" "

    server = serve(
        lambda body: echo(body) if server.bodies[1:] else Response(spaces(), 200, {"content-length": "999999"})
    )
    assert project.observe(judge=endpoint(server, timeout=0.5)).valid().all()


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_retry_after_is_honoured(project, serve, status):
    times = []

    def busy_once(body):
        times.append(time.monotonic())
        return echo(body) if times[1:] else Response("wait", status, {"Retry-After": "0.3"})

    assert project.observe(judge=endpoint(serve(busy_once))).valid().all()
    assert times[1] - times[0] >= 0.3


def test_the_rate_limit_holds_over_all_replicas(project, serve):
    collector = project.collector(judge=endpoint(serve(echo), serve(echo), requests_per_minute=1200))
    started = time.monotonic()
    collector.collect()
    assert time.monotonic() - started >= 19 * 60 / 1200


def test_concurrency_is_reached_and_not_passed(project, serve):
    together, flying, peaks = threading.Barrier(4), set(), []

    def in_fours(body):
        flying.add(prompt(body))
        peaks.append(len(flying))
        if peaks[1:]:
            together.wait(20)
        flying.remove(prompt(body))
        return echo(body)

    project.rows("items.jsonl", many_items(1 + 4 * 10))
    project.observe(judge=endpoint(serve(in_fours), concurrency=4))
    assert max(peaks) == 4


def test_requests_that_start_alike_follow_each_other_on_one_replica(project, serve):
    in_step = threading.Barrier(2)
    replicas = [serve(lambda body: (in_step.wait(20), echo(body))[1]) for _ in range(2)]
    project.rows("items.jsonl", [item | {"clip": n % 4} for n, item in enumerate(ITEMS)])
    project.observe(judge=endpoint(*replicas, prompt="{{ clip }} {{ id }} {{ guess }}", concurrency=1))
    runs = [[clip for clip, _ in itertools.groupby(prompt(body)[0] for body in one.bodies)] for one in replicas]
    assert sorted(runs) == [["0", "1"], ["2", "3"]]


def test_a_worse_model_behind_the_same_name_is_red(project, serve):
    server = serve(echo)
    project.rows("items.jsonl", many_items(100))
    project.suite(judge=endpoint(server), regression={}, thresholds={"accuracy": {"min": 0.5}})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    project.run().assert_outcomes(passed=3)
    server.respond = lambda body: completion("3") if prompt(body) < "i0020" else echo(body)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert "worse than the baseline on accuracy" in output(result)
    assert server.url not in (project.path / "baselines/suite/j-d.jsonl").read_text()
