"""`--judge-rationales` shows a reason, and never a model's thinking or its refusal."""

import pytest

from benchmarks.stub_server import completion
from tests.judges.endpoint.served import endpoint, prompt
from tests.judges.endpoint.test_replies import tokens

CUT_OFF = "It gave none, since it was cut off while thinking."


def rationale(project, judge):
    collector = project.collector(judge=judge)
    return collector.rationales([0])[0]


@pytest.mark.parametrize(
    ("response", "shown"),
    [
        (completion("It is thin.", message={"reasoning": "Let me see."}), "It is thin."),
        (completion(None, message={"reasoning": "Let me see"}, finish_reason="length"), CUT_OFF),
        (completion("<think>Let me see", finish_reason="length"), CUT_OFF),
        (completion(None, message={"refusal": "I will not."}), "It gave none."),
    ],
)
def test_a_served_model_that_thinks(project, serve, response, shown):
    server = serve(lambda body: response if "Explain" in prompt(body) else tokens("4"))
    assert rationale(project, endpoint(server, readout="probabilities")) == shown


def test_the_question_is_the_users_where_the_prompt_starts_the_reply(project, serve):
    server = serve(lambda body: completion("Thin.") if "Explain" in prompt(body) else tokens("4"))
    turns = [{"role": "user", "content": "{{ id }}"}, {"role": "assistant", "content": "Score:"}]
    assert rationale(project, endpoint(server, readout="probabilities", prompt=None, messages=turns)) == "Thin."
    *_, verdict, question = server.bodies[-1]["messages"]
    assert (verdict, question["role"]) == ({"role": "assistant", "content": "Score: 4"}, "user")
