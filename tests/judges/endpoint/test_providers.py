"""Providers' behaviour as their docs, clients and issue threads give it, played by the stub."""

import json
import math

import pytest

from benchmarks.stub_server import Response, completion
from judgetests.base.errors import JudgeError, SuiteError
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.judges.endpoint.test_keys_and_cost import everything_written
from tests.project import ITEMS, output

GUESSES = [item["guess"] for item in ITEMS]
KEY = "0a1b2c3d4e5f6071"
OPENAIS = {"model", "messages", "max_tokens", "temperature", "seed", "top_p", "frequency_penalty", "presence_penalty"}


def error(message, status=400, **keys):
    return Response({"error": {"message": message, **keys}}, status)


def azure(body):
    unknown = sorted(body.keys() - OPENAIS)
    return unknown and error(f"Unrecognized request arguments supplied: {', '.join(unknown)}")


def xai(body):
    for name, camel in (("presence_penalty", "presencePenalty"), ("frequency_penalty", "frequencyPenalty")):
        if name in body:
            return Response(
                {"code": "invalid argument", "error": f"Argument not supported on this model: {camel}"}, 400
            )
    return None


def gemini(body):
    unknown = sorted(body.keys() & {"seed", "top_k", "min_p", "repetition_penalty", "frequency_penalty"})
    said = "\n".join(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in unknown)
    said = said or ("Penalty is not enabled for this model" if "presence_penalty" in body else "")
    return said and Response([{"error": {"code": 400, "message": said, "status": "INVALID_ARGUMENT"}}], 400)


def mistral(body):
    extra = [{"type": "extra_forbidden", "loc": ["body", name]} for name in body.keys() & {"seed", "min_p"}]
    return extra and Response({"detail": extra}, 422)


def anthropic(body):
    return "top_p" in body and error("`temperature` and `top_p` cannot both be specified for this model.")


def reasoning_model(body):
    if "max_tokens" in body:
        return error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if "top_k" in body:
        return error("Unknown parameter: 'top_k'. Did you mean 'top_p'?")
    return "temperature" in body and error(f"Unsupported value: 'temperature' does not support {body['temperature']}.")


@pytest.mark.parametrize(
    ("objection", "kept"),
    [
        (azure, OPENAIS),
        (xai, {"seed", "temperature", "top_k"}),
        (gemini, {"temperature", "top_p"}),
        (mistral, {"temperature", "top_p", "presence_penalty"}),
        (anthropic, {"temperature"}),
        (reasoning_model, {"max_completion_tokens", "seed", "top_p"}),
    ],
)
def test_the_first_item_is_answered_with_default_settings(project, serve, objection, kept):
    server = serve(lambda body: objection(body) or echo(body))
    assert project.observe(judge=endpoint(server)).anchor.tolist() == GUESSES
    assert len(server.bodies) <= 3 + 20
    assert kept <= server.bodies[-1].keys()


def test_sampling_works_where_a_seed_is_refused(project, serve):
    server = serve(lambda body: gemini(body) or echo(body))
    assert project.observe(judge=endpoint(server, temperature=0.7)).anchor.tolist() == GUESSES


@pytest.mark.parametrize(
    ("objection", "keys"),
    [
        (gemini, {"options": {"seed": 1}}),
        (reasoning_model, {"temperature": 0}),
        (reasoning_model, {"temperature": 0.5}),
    ],
)
def test_what_the_suite_asks_for_is_never_dropped(project, serve, objection, keys):
    with pytest.raises(JudgeError, match=r"HTTP 400: .*(seed|temperature)"):
        project.observe(judge=endpoint(serve(lambda body: objection(body) or echo(body)), **keys))


def test_a_run_says_that_the_temperature_was_the_models_own(project, serve):
    project.suite(judge=endpoint(serve(lambda body: reasoning_model(body) or echo(body))))
    assert "refuses temperature 0" in output(project.run())


@pytest.mark.parametrize(
    ("said", "most"),
    [
        ("Invalid value for 'top_logprobs': must be less than or equal to 5", 5),
        ("<400> InternalError.Algo.InvalidParameter: Range of top_logprobs should be [0, 5]", 5),
        ("Requested sample logprobs of 20, which is greater than max allowed: 8.", 8),
        ("top_logprobs is too large", 5),
    ],
)
def test_a_cap_on_alternatives_is_kept_to(project, serve, said, most):
    listed = [{"token": "4", "logprob": math.log(0.75)}, {"token": "2", "logprob": math.log(0.25)}]
    reply = completion("4", logprobs={"content": [listed[0] | {"top_logprobs": listed}]})
    server = serve(lambda body: error(said) if body["top_logprobs"] > most else reply)
    assert project.observe(judge=endpoint(server, readout="probabilities")).anchor == pytest.approx([3.5] * 20)
    assert [body["top_logprobs"] for body in server.bodies] == [20] + [most] * 20


@pytest.mark.parametrize(
    "refusal",
    [
        error("The response was filtered.", code="content_filter", param="prompt", type=None),
        error("Filtered.", code="400", innererror={"code": "ResponsibleAIPolicyViolation"}),
        error("Invalid prompt: your prompt was flagged.", code="invalid_prompt"),
        error("Content Exists Risk", code="invalid_request_error"),
        error("Input data may contain inappropriate content.", code="data_inspection_failed"),
        error("litellm.ContentPolicyViolationError: no", code="400"),
        error('m requires moderation on OpenAI. Your input was flagged for "violence"', 403, code=403),
        error("Failed to call a function. Score: 5", code="tool_use_failed"),
        error("Filtered.", 200, code="content_filter"),
        Response({"code": "denied", "error": "Content violates usage guidelines. Failed check: 5"}, 403),
        Response({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}),
    ],
)
def test_a_refusal_of_one_prompt_is_one_invalid_reply(project, serve, refusal):
    server = serve(lambda body: refusal if "i00" in prompt(body) else echo(body))
    first, *others = project.observe(judge=endpoint(server)).anchor.tolist()
    assert math.isnan(first)
    assert others == GUESSES[1:]
    assert len(server.bodies) == 20


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (error("No endpoints found for m.", 200, code=404), "an error inside HTTP 200: No endpoints found for m."),
        (error("Provider returned error", 200, code=402, metadata={"raw": "Top up"}), "returned error Top up"),
        (Response({"choices": [{"error": {"code": 400, "message": "Too odd"}}]}), "Too odd"),
        (Response({"base_resp": {"status_code": 1004, "status_msg": "login fail"}}), "login fail"),
        (Response({"error": "the upstream is asleep"}), "the upstream is asleep"),
        (Response(b"<html>Sign in to the proxy"), "Sign in to the proxy"),
        (error("You are not allowed to request logprobs from this model", 403), "this model .* 'readout: generate'"),
    ],
)
def test_an_error_reaches_the_user_in_the_servers_words(project, serve, response, said):
    with pytest.raises(JudgeError, match=said):
        project.observe(judge=endpoint(serve(lambda body: response), patience=0.2))


def test_a_passing_error_inside_a_200_is_asked_again_and_an_empty_one_is_none(project, serve):
    faults = [error("Overloaded", 200, code=502), error("Rate limit exceeded", 200)]
    server = serve(lambda body: faults.pop() if faults else Response(echo(body).body | {"error": None}))
    assert project.observe(judge=endpoint(server)).anchor.tolist() == GUESSES


def called(arguments):
    return {"tool_calls": [{"id": "1", "type": "function", "function": {"name": "grade", "arguments": arguments}}]}


@pytest.mark.parametrize(
    ("content", "message", "keys", "verdict"),
    [
        (None, called('{"reason": "Not a 5.", "score": 4}'), {}, 4),
        ("I will grade it. It is no 5/5.", called('{"score": 4}'), {}, 4),
        (None, called({"result": {"stars": 2}}), {"field": "result.stars"}, 2),
        (None, {"tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "grade", "input": "2"}}]}, {}, 2),
        (None, {"function_call": {"name": "grade", "arguments": '{"score": 3}'}}, {}, 3),
        (
            None,
            {"tool_calls": [*called('{"score": 1}')["tool_calls"], *called('{"score": 5}')["tool_calls"]]},
            {},
            None,
        ),
        ('{"score": 5}', {}, {}, 5),
    ],
)
def test_a_verdict_in_a_tool_call_or_structured_output(project, serve, content, message, keys, verdict):
    options = {"tool_choice": "required", "response_format": {"type": "json_schema", "json_schema": {"name": "g"}}}
    reply = completion(content, message=message, finish_reason="tool_calls")
    server = serve(lambda body: reply if "i00" in prompt(body) else completion('{"score": 1, "result": {"stars": 1}}'))
    first = project.observe(judge=endpoint(server, options=options, **keys)).anchor[0]
    assert first == verdict if verdict else math.isnan(first)
    assert options.items() <= server.bodies[0].items()


@pytest.mark.parametrize(
    ("tail", "keys"),
    [
        ("", {"headers": {"api-key": "${AZURE_LOGIN}"}, "query": {"api-version": "2024-10-21"}}),
        ("/chat/completions?api-version=2024-10-21", {"api_key_env": "AZURE_LOGIN"}),
    ],
)
def test_azure_is_addressed(project, serve, monkeypatch, tail, keys):
    monkeypatch.setenv("AZURE_LOGIN", KEY)
    server = serve(lambda body: azure(body) or echo(body))
    judge = endpoint(base_url=server.url.replace("/v1", f"/openai/deployments/mine{tail}"), **keys)
    assert project.observe(judge=judge).anchor.tolist() == GUESSES
    assert set(server.paths) == {"/openai/deployments/mine/chat/completions?api-version=2024-10-21"}
    assert server.headers[0]["api-key"] == KEY
    assert "authorization" not in server.headers[0]


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("place", ["headers", "query"])
def test_a_variable_in_a_header_or_query_is_treated_as_a_key(project, serve, monkeypatch, place, status):
    server = serve(lambda body: completion(f"{KEY}\nScore: 3") if status == 200 else error(f"Bad {KEY}", 401))
    project.suite(judge=endpoint(server, **{place: {"x-team": "${TEAM}"}}), regression={})
    assert "TEAM is not set" in output(project.run())
    project.run("-m", "not judge_needs_key").assert_outcomes(deselected=3)
    monkeypatch.setenv("TEAM", KEY)
    result = project.run("--judge-update-baseline", "-lrA", "--log-level=DEBUG", "--full-trace", "--junitxml=j.xml")
    assert KEY in json.dumps([server.headers[0], server.paths[0]])
    assert KEY not in everything_written(project, result)


def test_a_secret_cannot_be_written_into_a_suite(project):
    with pytest.raises(SuiteError, match="'api-key' holds a secret") as refused:
        project.collector(judge=endpoint(base_url="http://127.0.0.1:1/v1", headers={"api-key": KEY}))
    assert KEY not in str(refused.value)


def test_messages_are_sent_turn_by_turn(project, serve):
    turns = [
        ("system", "Be fair."),
        ("user", "An example."),
        ("assistant", "Score: 1"),
        ("user", "{{ id }} {{ guess }}"),
    ]
    server = serve(echo)
    judge = endpoint(server, prompt=None, messages=[{"role": role, "content": text} for role, text in turns])
    assert project.observe(judge=judge).anchor.tolist() == GUESSES
    assert [(one["role"], one["content"]) for one in server.bodies[0]["messages"]] == [*turns[:3], ("user", "i00 1")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"messages": [{"role": "user", "content": "x"}]}, "in place of 'prompt'"),
        ({"prompt": None, "messages": [{"role": "system", "content": "x"}]}, "role: user"),
        ({"prompt": None, "messages": [{"role": "user", "content": "{{ x"}]}, r"yaml:\d+: judges.j.messages.0: line 1"),
    ],
)
def test_wrong_messages_are_refused(project, keys, message):
    with pytest.raises(SuiteError, match=message):
        project.collector(judge=endpoint(base_url="http://127.0.0.1:1/v1", **keys))


@pytest.mark.parametrize("reason", ["model_length", "MAX_TOKENS", "SAFETY", "refusal"])
def test_an_unfinished_reply_has_no_verdict_whatever_the_server_calls_that(project, serve, reason):
    unfinished = completion("Let me see. Score: 4. But wait", finish_reason=reason)
    server = serve(lambda body: unfinished if "i00" in prompt(body) else echo(body))
    assert math.isnan(project.observe(judge=endpoint(server)).anchor[0])


@pytest.mark.parametrize("reply", [' 4, "rating": 5}', '{"score": 4}'])
def test_a_reply_is_read_whether_or_not_the_server_goes_on_from_its_given_start(project, serve, reply):
    messages = [{"role": "user", "content": "{{ id }}"}, {"role": "assistant", "content": '{"score":'}]
    judge = endpoint(serve(lambda body: completion(reply)), prompt=None, messages=messages, field="score")
    assert set(project.observe(judge=judge).anchor) == {4}


def test_another_route_is_asked_afresh_and_another_key_is_not(project, serve, monkeypatch):
    server, asked = serve(echo), []
    judge = endpoint(server, revision="1", headers={"api-key": "${LOGIN}"}, query={"deployment": "${ROUTE}"})
    for login, route in (("a", "x"), ("b", "x"), ("b", "y")):
        monkeypatch.setenv("LOGIN", login)
        monkeypatch.setenv("ROUTE", route)
        project.observe(judge=judge)
        asked.append(len(server.bodies))
    assert asked == [20, 20, 40]


def test_the_suites_own_token_limit_stands_alone_and_its_seed_does_not_make_samples_alike(project, serve):
    server = serve(echo)
    project.observe("temperature", judge=endpoint(server, options={"max_completion_tokens": 50, "seed": 7}))
    assert not any("max_tokens" in body for body in server.bodies)
    assert {body["seed"] for body in server.bodies if not body["temperature"]} == {7}
    assert len({body["seed"] for body in server.bodies if body["temperature"]}) == 60
