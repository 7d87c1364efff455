"""The longer request that shows whether a server cuts prompts."""

import pytest

from judgetests.judges.endpoint.apis.messages import MessagesApi
from judgetests.judges.endpoint.prompt_length import lengthened


@pytest.mark.parametrize(
    ("options", "limit"), [({}, 1), ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, 4000)]
)
def test_its_limit_stays_above_a_budget_for_thinking(options, limit):
    body = {"messages": [{"role": "user", "content": "Grade it."}], "max_tokens": 4000} | options
    assert lengthened(body, MessagesApi())["max_tokens"] == limit
