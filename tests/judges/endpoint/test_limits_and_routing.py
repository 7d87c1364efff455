"""Errors about one prompt's length, a minute's allowance and a router's providers, as their senders word them."""

import pytest

from benchmarks.stub_server import Response
from judgetests.judges.endpoint.failures import Failure
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import output

NO_ENDPOINTS = "No endpoints found that can handle the requested parameters."


def error(status, message, **more):
    return Response({"error": {"message": message, **more}}, status)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Your input is over the limit.", code="context_length_exceeded"),
        error(400, "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens."),
        error(400, "'max_tokens' or 'max_completion_tokens' is too large: 1024. Its maximum context length is 2048"),
        error(400, "The decoder prompt (length 9000) is longer than the maximum model length of 4096."),
        error(400, "the request exceeds the available context size", type="exceed_context_size_error"),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "Input is too long for requested model."),
        error(400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
        error(400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
        error(400, "too many tokens: total number of tokens in the prompt cannot exceed 4081"),
        error(400, "max_tokens must be at least 1, got -212."),
        error(400, "Range of input length should be [1, 30720]"),
        error(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."),
        error(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."),
        error(200, "This endpoint's maximum context length is 8192 tokens.", code=400),
        Response(b"<html>413 Request Entity Too Large</html>", 413),
    ],
)
def test_a_prompt_that_is_too_long_is_one_invalid_reply(project, serve, refusal):
    server = serve(lambda body: refusal if "i19" in prompt(body) else echo(body))
    project.suite(judge=endpoint(server))
    assert project.run().ret == 0
    assert (project.row("invalid_rate")["value"], len(server.bodies)) == (0.05, 20)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (500, "context deadline exceeded"),
        (429, "Too many tokens, please wait before trying again."),
        (429, "Rate limit reached. Please reduce the length of your messages or wait."),
        (400, "Unsupported parameter: 'max_tokens' is not supported with this model."),
        (401, "The key is over its maximum length."),
    ],
)
def test_other_errors_are_not_taken_for_that(status, words):
    assert not Failure.from_response(status, words, {}).refuses_this_prompt


def test_a_run_whose_prompts_are_all_too_long_is_an_error_that_quotes_the_server(project, serve):
    project.suite(judge=endpoint(serve(lambda body: error(400, "prompt is too long"))))
    result = project.run()
    result.assert_outcomes(errors=2)
    assert "prompt is too long" in output(result)


@pytest.mark.parametrize(
    "words",
    [
        "Allocated quota exceeded, please increase your quota limit.",
        "You exceeded your current quota, please check your plan and billing details.",
    ],
)
def test_a_quota_by_the_minute_is_waited_out(project, serve, words):
    limited = error(429, words, type="insufficient_quota", code="insufficient_quota")
    server = serve(lambda body: limited if len(server.bodies) in (1, 2, 9) else echo(body))
    project.suite(judge=endpoint(server))
    assert project.run().ret == 0
    assert project.row("invalid_rate")["value"] == 0


@pytest.mark.parametrize(
    ("unknown", "kept"),
    [
        ({"top_k", "min_p"}, {"top_p", "presence_penalty", "seed", "temperature"}),
        ({"min_p", "frequency_penalty"}, {"seed", "temperature"}),
        ({"top_k", "temperature"}, set()),
    ],
)
def test_a_router_that_requires_every_field_is_sent_fewer_of_ours(project, serve, unknown, kept):
    server = serve(lambda body: error(404, NO_ENDPOINTS, code=404) if unknown & body.keys() else echo(body))
    project.suite(judge=endpoint(server, options={"provider": {"require_parameters": True}}))
    assert project.run().ret == 0
    assert kept | {"provider", "max_tokens"} <= server.bodies[-1].keys()
    assert len(server.bodies) <= 24


def test_what_the_suite_asks_of_a_router_is_never_dropped(project, serve):
    server = serve(lambda body: error(404, NO_ENDPOINTS, code=404) if "top_k" in body else echo(body))
    project.suite(judge=endpoint(server, options={"top_k": 5}))
    said = output(project.run())
    assert "No provider serves this 'model' with all that the request asks for" in said
    assert "'base_url'" not in said
