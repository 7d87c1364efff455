"""The docs' recipes, through the real packages and a stub server. Their pins clash, so none is a dependency."""

import json
from importlib.util import find_spec

import pytest
import yaml

from benchmarks.stub_server import Response, completion
from tests.docs.pages import blocks
from tests.project import output

WHY = "The stub has its reasons."


def reply_for(package, body):
    is_right = "Oslo is right" in json.dumps(body)
    if package == "anthropic":
        content = [{"type": "text", "text": f"{WHY}\nScore: {5 if is_right else 1}"}]
        return Response({"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"})
    said = {
        "autoevals": {"reasons": WHY, "choice": "C" if is_right else "D"},
        "deepeval": {"reason": WHY, "score": 10 * is_right},
        "ragas": {"reason": WHY, "value": "pass" if is_right else "fail"},
    }[package]
    if tools := body.get("tools"):
        function = {"name": tools[0]["function"]["name"], "arguments": json.dumps(said)}
        return completion(None, message={"tool_calls": [{"id": "1", "type": "function", "function": function}]})
    return completion(json.dumps(said), usage={"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18})


@pytest.mark.parametrize("package", ["autoevals", "deepeval", "ragas", "anthropic"])
def test_a_recipe(project, serve, monkeypatch, package):
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    server = serve(lambda body: reply_for(package, body))
    variables = {"OPENAI_BASE_URL": server.url, "ANTHROPIC_BASE_URL": server.url, "RAGAS_DO_NOT_TRACK": "true"}
    variables |= {"OPENAI_API_KEY": "none", "ANTHROPIC_API_KEY": "none", "DEEPEVAL_TELEMETRY_OPT_OUT": "1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    recipe = {language: text for language, remark, text in blocks("docs/functions.md") if remark == f"recipe={package}"}
    project.write("my_judge.py", recipe["python"])
    rows = [{"question": f"Capital {n}?", "reference": "Oslo", "gold": 5 if n % 2 else 1} for n in range(20)]
    project.rows("items.jsonl", [row | {"candidate": "Oslo is right" if row["gold"] > 1 else "Rome"} for row in rows])
    project.suite(**yaml.safe_load(recipe["yaml"]))
    result = project.run_apart()
    assert result.ret == 0, output(result)
    assert (project.row("accuracy")["value"], len(server.bodies)) == (1, 20)
    assert WHY in (project.path / "reports/index.html").read_text()
