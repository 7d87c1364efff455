"""Thinking, odd characters and every token that was paid for."""

import json
import sqlite3
from contextlib import closing

import pytest

from benchmarks.stub_server import Response, completion
from judgetests.evidence.replies import Usage
from judgetests.judges.endpoint.apis.chat import ChatApi
from judgetests.results.read import read_results
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import output

THOUGHT = "The cyclist comes from the right, so perhaps Score: 1. No, on reflection it is fine."


@pytest.mark.parametrize("form", ["reasoning", "reasoning_content", "part"])
def test_thinking_is_stored_and_shown_and_is_no_verdict(project, serve, form):
    def respond(body):
        said = f"Score: {prompt(body).split()[-1]}"
        parts = [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}, {"type": "text", "text": said}]
        return completion(parts) if form == "part" else completion(said, message={form: THOUGHT})

    server = serve(respond)
    project.suite(judge=endpoint(server, revision="1"))
    for _ in ("asked", "from the store"):
        assert project.run().ret == 0
        (cell,) = read_results(project.path / "reports").evaluations
        assert {one.thinking for item in cell.details for one in item.exchanges} == {THOUGHT}
        assert (project.row("accuracy")["value"], len(server.bodies)) == (0.85, 20)
    assert THOUGHT in (project.path / "reports/index.html").read_text()


@pytest.mark.parametrize("ending", [rb"\ud83d", rb"\ude00 \ud83d", b"\xf0\x9f"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_reply_that_ends_in_half_a_character_is_read_at_once(project, serve, ending, workers):
    def respond(body):
        said = "No idea END" if "i19" in prompt(body) else f"Score: {prompt(body).split()[-1]}\nGood END"
        reply = completion(said, message={"reasoning": "Hm END"})
        return Response(json.dumps(reply.body).encode().replace(b"END", ending))

    server = serve(respond)
    project.suite(judge=endpoint(server))
    result = project.run_apart("-n", workers)
    assert result.ret == 0, output(result)
    assert (project.row("accuracy")["value"], project.row("invalid_rate")["value"], len(server.bodies)) == (
        0.85,
        0.05,
        20,
    )
    with closing(sqlite3.connect(project.path / ".judgetests/verdicts.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM replies WHERE reply LIKE '%Good%'").fetchone() == (19,)


def counts(prompt, completion, total=None, cached=None, reasoning=None, **more):
    details = {"prompt_tokens_details": {"cached_tokens": cached}}
    details["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **details, **more}


@pytest.mark.parametrize(
    ("usage", "paid_for"),
    [
        (counts(100, 505, 605, reasoning=500), (100, 0, 505)),
        (counts(100, 5, 605, reasoning=500), (100, 0, 505)),
        (counts(100, 5, 605), (100, 0, 505)),
        (counts(100, None, 605), (100, 0, 505)),
        (counts(100, 5, reasoning=500), (100, 0, 505)),
        (counts(100, 50, 170, reasoning=20), (100, 0, 70)),
        (counts(100, 5, 145, cached=40, reasoning=40), (100, 40, 45)),
        (counts(100, 5, 145, cached=40), (100, 40, 45)),
        (counts(100, 5, 0, cached=40), (100, 40, 5)),
        # The cache's tokens are counted beside the prompt's.
        (counts(100, 5, 145, cache_read_input_tokens=40), (140, 40, 5)),
        (counts(10, 5, 15, cached=900), (910, 900, 5)),
        (counts(10, 5, 915, cache_creation_input_tokens=900), (910, 0, 5, 900)),
        # OpenAI counts its writes within the prompt's.
        (counts(910, 5, 915, prompt_tokens_details={"cached_tokens": 8, "cache_write_tokens": 900}), (910, 8, 5, 900)),
    ],
)
def test_every_token_is_counted_once(usage, paid_for):
    assert ChatApi().read(completion("4", usage=usage).body, {}).usage == Usage(*paid_for)


def test_thinking_that_is_only_in_the_total_is_priced(project, serve):
    server = serve(lambda body: Response(echo(body).body | {"usage": counts(100, 10, 2610)}))
    project.suite(judge=endpoint(server, prices={"input": 10, "output": 100}))
    project.run()
    assert project.results()["cells"][0]["cost"] == pytest.approx(20 * (100 * 10 + 2510 * 100) / 1e6)
