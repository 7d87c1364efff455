"""The Responses and Messages APIs. Every request, and every reply of the stub, is checked against its SDK's types."""

import base64
import io
import math

import PIL.Image
import pytest
from pydantic import ValidationError

from benchmarks.stub_server import SAYING, Response, anthropic_message, blocks_in, openai_response, output_message
from judgetests.base.errors import JudgeError, SuiteError
from judgetests.collect.reply_cache import store_keys
from judgetests.evidence.replies import Usage
from tests.judges.endpoint.sdk_types import require_a_valid_request, valid_reply
from tests.judges.endpoint.served import echo, endpoint, last_word
from tests.project import ITEMS, output

both_apis = pytest.mark.parametrize("api", ["responses", "messages"])
KEY = "sk-made-up/0123456789abcdef"
SCHEMA = {"type": "object", "properties": {"stars": {"type": "integer"}}}
THOUGHT = "Perhaps Score: 1."
THINKING = {
    "responses": {"id": "rs_1", "type": "reasoning", "summary": [{"type": "summary_text", "text": THOUGHT}]},
    "messages": {"type": "thinking", "thinking": THOUGHT, "signature": "abc"},
}
CALL = {
    "responses": {"type": "function_call", "call_id": "c", "name": "grade", "arguments": '{"stars": 4}'},
    "messages": {"type": "tool_use", "id": "toolu_1", "name": "grade", "input": {"stars": 4}},
}
CUT = {
    "responses": {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
    "messages": {"stop_reason": "max_tokens"},
}


def error(status, message, kind="invalid_request_error"):
    return Response({"type": "error", "error": {"type": kind, "message": message}}, status)


@pytest.fixture
def ask(workbench, serve):
    """Gives the verdict on one item, and the server."""

    def ask(api, *replies, dataset=None, **judge):
        workbench.rows("items.jsonl", [ITEMS[0] | {"frame": "red.png"}])
        waiting = [valid_reply(api, reply) if reply.status == 200 else reply for reply in replies]
        server = serve(lambda body: waiting.pop(0))
        collector = workbench.collector(judge=endpoint(server, api=api) | judge, dataset=dataset)
        collector.collect()
        for body in server.bodies:
            require_a_valid_request(api, body)
        return collector.evidence_so_far().readings["anchor"][0].readings[0].verdicts[0], server

    return ask


@both_apis
def test_a_suite_gives_the_figures_that_it_gives_over_chat(project, serve, api):
    server = serve(lambda body: SAYING[api](f"Score: {last_word(body)}"))
    prices = {"input": 2, "cached_input": 1, "output": 10}
    project.suite(judge=endpoint(server, api=api, prices=prices, base_url=f"{server.url}/{api}"))
    project.run().assert_outcomes(passed=2)
    assert (project.row("accuracy")["value"], server.paths) == (0.85, [f"/v1/{api}"] * 20)
    assert project.results()["cells"][0]["cost"] == pytest.approx(20 * (60 * 2 + 40 * 1 + 5 * 10) / 1e6)


@both_apis
@pytest.mark.parametrize("wrong", [{"seed": 1}, {"model": 1}, "block"])
def test_the_check_against_the_sdk_can_fail(ask, api, wrong):
    (body,) = ask(api, SAYING[api]("4"))[1].bodies
    if wrong == "block":
        block = {"type": "text" if api == "messages" else "input_text", "text": "Hi", "cache": True}
        wrong = {"messages" if api == "messages" else "input": [{"role": "user", "content": [block]}]}
    with pytest.raises((AssertionError, ValidationError)):
        require_a_valid_request(api, body | wrong)


def test_the_whole_bodies(ask):
    turns = [
        ("system", "Be fair."),
        ("developer", "Be brief."),
        ("user", "2?"),
        ("assistant", "2"),
        ("user", "{{ id }}"),
    ]
    judge = {"prompt": None, "messages": [{"role": role, "content": text} for role, text in turns]}
    sent = [*judge["messages"][:-1], {"role": "user", "content": "i00"}]
    assert ask("messages", anthropic_message("4"), **judge)[1].bodies == [
        {"model": "m", "system": "Be fair.\n\nBe brief.", "messages": sent[2:], "max_tokens": 1024, "temperature": 0}
    ]
    items = [{"type": "message", **turn} for turn in sent]
    assert ask("responses", openai_response("4"), **judge, max_new_tokens=8)[1].bodies == [
        {"model": "m", "input": items, "max_output_tokens": 16, "temperature": 0, "store": False}
    ]


@both_apis
def test_an_image_is_sent_in_its_place_and_shrunk(ask, workbench, api):
    PIL.Image.new("RGB", (64, 32), "red").save(workbench.path / "red.png")
    _, server = ask(api, SAYING[api]("4"), dataset={"images": "frame"}, prompt="See {{ frame }} now", image_size=8)
    before, image, after = (block for _, block in blocks_in(server.bodies[0]))
    data = image["source"]["data"] if api == "messages" else image["image_url"].removeprefix("data:image/png;base64,")
    pixels = PIL.Image.open(io.BytesIO(base64.b64decode(data)))
    assert (before["text"], pixels.size, pixels.getpixel((0, 0)), after["text"]) == (
        "See ",
        (8, 4),
        (255, 0, 0),
        " now",
    )


@both_apis
def test_a_tool_call_is_the_verdict(ask, api):
    options = {
        "responses": {
            "tools": [{"type": "function", "name": "grade", "parameters": SCHEMA, "strict": False}],
            "tool_choice": "required",
        },
        "messages": {"tools": [{"name": "grade", "input_schema": SCHEMA}], "tool_choice": {"type": "any"}},
    }[api]
    verdict, server = ask(api, SAYING[api]("I weighed 2 things.", CALL[api]), field="stars", options=options)
    assert (verdict.value, server.bodies[0]["tools"]) == (4, options["tools"])


@both_apis
def test_structured_output_is_read_and_thinking_is_kept_apart(ask, api):
    options = {
        "responses": {
            "text": {"format": {"type": "json_schema", "name": "grade", "schema": SCHEMA}},
            "reasoning": {"effort": "low", "summary": "auto"},
            "service_tier": "flex",
        },
        "messages": {
            "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
            "thinking": {"type": "adaptive"},
        },
    }[api]
    verdict, server = ask(api, SAYING[api](THINKING[api], '{"stars": 4}'), field="stars", options=options)
    assert (verdict.value, verdict.reply.text, verdict.reply.thinking) == (4, '{"stars": 4}', THOUGHT)
    assert options.items() <= server.bodies[0].items()


def test_only_the_answer_holds_the_verdict(ask):
    commentary = output_message({"type": "output_text", "text": THOUGHT, "annotations": []}, phase="commentary")
    search = {"id": "m", "type": "mcp_call", "name": "find", "server_label": "s", "arguments": '{"score": 2}'}
    verdict, _ = ask("responses", openai_response(commentary, "Score: 4", search))
    assert (verdict.reply.text, verdict.reply.thinking) == ("Score: 4", THOUGHT)
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"score": 2}}
    verdict, _ = ask("messages", anthropic_message({"type": "redacted_thinking", "data": "1"}, search, "Sco", "re: 4"))
    assert (verdict.reply.text, verdict.reply.thinking) == ("Score: 4", None)
    verdict, _ = ask("messages", anthropic_message("Let me search", search, "Score: 4"))
    assert verdict.reply.text == "Let me search\n\nScore: 4"


NO = {"type": "refusal", "refusal": "I cannot rate 5 of these."}
EXPLAINED = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "It is about malware."}}
FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
FLAGGED = {"status": "failed", "error": {"code": "invalid_prompt", "message": "It was flagged."}}


@pytest.mark.parametrize(
    ("api", "reply", "problem"),
    [
        ("responses", openai_response(output_message(NO)), "refused: 'I cannot rate 5"),
        ("responses", openai_response("Score: 4", **FILTERED), "content filter"),
        ("responses", openai_response(**FLAGGED), "It was flagged."),
        ("responses", openai_response(THINKING["responses"], **CUT["responses"]), "max_new_tokens"),
        ("responses", openai_response("It gets 2 of the", **CUT["responses"]), "max_new_tokens"),
        ("responses", openai_response(THINKING["responses"]), "empty"),
        ("responses", error(400, "Your input exceeds the context window of this model."), "context window"),
        ("messages", anthropic_message("Score: 4", **EXPLAINED), "refused: 'It is about malware."),
        ("messages", anthropic_message(stop_reason="refusal"), "content filter"),
        ("messages", anthropic_message(THINKING["messages"], **CUT["messages"]), "max_new_tokens"),
        ("messages", anthropic_message("It gets 2 of the", **CUT["messages"]), "max_new_tokens"),
        ("messages", anthropic_message("It has 2 of", stop_reason="model_context_window_exceeded"), "max_new_tokens"),
        ("messages", anthropic_message(CALL["messages"], **CUT["messages"]), "unfinished"),
        ("messages", anthropic_message("Score: 4", stop_reason="pause_turn"), "paused"),
        ("messages", anthropic_message("Score: 4", stop_reason="schema_enforcement_failed"), "schema"),
        ("messages", anthropic_message(THINKING["messages"]), "empty"),
        ("messages", error(400, "prompt is too long: 200251 tokens > 200000 maximum"), "too long"),
        ("messages", error(400, "Output blocked by content filtering policy"), "blocked"),
    ],
)
def test_a_refused_or_unfinished_reply_is_invalid(ask, api, reply, problem):
    with pytest.raises(JudgeError, match=f"invalid. On item 'i00', .*{problem}"):
        ask(api, reply)


def test_a_response_that_reaches_its_limit_is_cut_off_whatever_its_status(ask):
    usage = openai_response().body["usage"] | {"output_tokens": 20}
    replies = [ask("responses", openai_response("4", usage=usage), max_new_tokens=most)[0].reply for most in (20, 21)]
    assert [reply.cut_off for reply in replies] == [True, False]


@pytest.mark.parametrize(
    ("api", "failure"),
    [
        ("messages", error(529, "Overloaded", "overloaded_error")),
        ("responses", error(429, "Resource Unavailable")),
        ("responses", openai_response(status="failed", error={"code": "server_error", "message": "Sorry."})),
        ("responses", openai_response("Score: 1", status="cancelled")),
    ],
)
def test_a_passing_failure_is_asked_again(ask, api, failure):
    assert ask(api, failure, SAYING[api]("Score: 4"))[0].value == 4


@pytest.mark.parametrize(
    ("api", "words"),
    [
        ("messages", "`temperature` is deprecated for this model."),
        ("messages", "`temperature` may only be set to 1 when thinking is enabled."),
        ("responses", "Unsupported parameter: 'temperature' is not supported with this model."),
    ],
)
def test_a_refused_temperature_is_left_out_unless_the_suite_sets_it(ask, api, words):
    verdict, server = ask(api, error(400, words), SAYING[api]("4"))
    assert (verdict.value, ["temperature" in body for body in server.bodies]) == (4, [True, False])
    with pytest.raises(JudgeError, match="temperature: null"):
        ask(api, error(400, words), temperature=0.5)


def test_usage_counts_each_token_once(ask):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 200,
        "cache_creation_input_tokens": 3000,
        "output_tokens": 9,
    }
    assert ask("messages", anthropic_message("4", usage=usage))[0].reply.usage == Usage(3210, 200, 9, 3000)
    usage = {
        "input_tokens": 3210,
        "input_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 3000},
        "output_tokens": 9,
        "output_tokens_details": {"reasoning_tokens": 7},
        "total_tokens": 3219,
    }
    assert ask("responses", openai_response("4", usage=usage))[0].reply.usage == Usage(3210, 200, 9, 3000)


@both_apis
def test_a_prompt_that_the_server_cut_to_its_window_is_an_error(workbench, serve, api):
    server = serve(lambda body: SAYING[api]("4", usage={"input_tokens": 2048, "output_tokens": 1}))
    with pytest.raises(JudgeError, match="no more for a longer prompt"):
        workbench.observe(judge=endpoint(server, api=api, prompt="{{ id }}" + " word" * 2000))
    require_a_valid_request(api, server.bodies[1])
    assert server.bodies[1].get("max_output_tokens", 16) == 16


@pytest.mark.parametrize("most_tokens", [1, 100])
def test_label_probabilities_come_from_the_responses_api(ask, most_tokens):
    def token(text, chance):
        return {"token": text, "bytes": [*text.encode()], "logprob": math.log(chance)}

    steps = [token("4", 0.75) | {"top_logprobs": [token("4", 0.75), token("2", 0.25)]}]
    reply = openai_response(output_message({"type": "output_text", "text": "4", "annotations": [], "logprobs": steps}))
    verdict, server = ask("responses", reply, readout="probabilities", max_new_tokens=most_tokens)
    assert (verdict.value, server.bodies[0]["include"]) == (pytest.approx(3.5), ["message.output_text.logprobs"])
    with pytest.raises(JudgeError, match="returned none"):
        ask("responses", openai_response("4"), readout="probabilities", max_new_tokens=most_tokens)


@pytest.mark.parametrize(
    ("judge", "problem"),
    [
        ({"api": "messages", "readout": "probabilities"}, "'api: messages' gives no label probabilities"),
        ({"api": "messages", "options": {"system": "Hi"}}, "'options' cannot set 'system'"),
        ({"api": "responses", "options": {"input": "Hi"}}, "'options' cannot set 'input'"),
        ({"api": "anthropic"}, "judges.j.api"),
    ],
)
def test_what_an_api_cannot_do_is_refused_before_any_request(workbench, judge, problem):
    with pytest.raises(SuiteError, match=problem):
        workbench.collector(judge=endpoint(base_url="http://127.0.0.1:9/v1") | judge)


def test_a_model_that_only_the_responses_api_serves_is_pointed_there(workbench, serve):
    server = serve(
        lambda body: error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    )
    with pytest.raises(JudgeError, match="Set 'api: responses'"):
        workbench.observe(judge=endpoint(server))


@both_apis
def test_the_key_is_sent_as_the_api_takes_it_and_is_never_kept(project, serve, monkeypatch, api):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    thinking = THINKING[api] | {"thinking": KEY, "summary": [{"type": "summary_text", "text": KEY}]}
    server = serve(lambda body: SAYING[api](thinking, f"{KEY} Score: {last_word(body)}"))
    project.suite(judge=endpoint(server, api=api, api_key_env="JUDGE_KEY"))
    printed = output(project.run())
    sent = [server.headers[0].get(name) for name in ("authorization", "x-api-key", "anthropic-version")]
    assert sent == [f"Bearer {KEY}", *([KEY, "2023-06-01"] if api == "messages" else [None, None])]
    written = b"".join(path.read_bytes() for path in project.path.rglob("*") if path.is_file()) + printed.encode()
    assert b"[key]" in written
    assert KEY[-12:].encode() not in written


@pytest.mark.parametrize(
    ("judge", "variable"),
    [
        ({"api": "messages", "base_url": "https://api.anthropic.com/v1"}, "ANTHROPIC_API_KEY"),
        ({"api": "messages", "base_url": "https://api.anthropic.com/v1", "headers": {"X-Api-Key": "${K}"}}, "K"),
        ({"api": "messages", "base_url": "https://api.anthropic.com.example/v1"}, None),
        ({"api": "messages", "base_url": "https://api.openai.com/v1"}, None),
        ({"api": "responses", "base_url": "https://api.anthropic.com/v1"}, None),
        ({"api": "responses", "base_url": "https://api.openai.com/v1"}, "OPENAI_API_KEY"),
    ],
)
def test_only_its_maker_gets_an_apis_usual_key(workbench, judge, variable):
    """The judge is only loaded."""
    assert workbench.collector(judge=endpoint() | judge).evaluation.judge.key_variable == variable


def test_another_api_is_another_judge_but_naming_chat_is_not(workbench, serve):
    server = serve(echo)

    def keys(**judge):
        collector = workbench.collector(judge=endpoint(server, **judge))
        ((judge, requests),) = collector.batches(["anchor"])
        return str(collector.identity()), store_keys(judge, requests)[0]

    assert keys() == keys(api="chat")
    assert len({*keys(), *keys(api="responses"), *keys(api="messages")}) == 6
