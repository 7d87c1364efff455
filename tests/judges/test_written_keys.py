"""A key that is written in a judge's options reaches the judge, and nothing else."""

import json

import pytest

from benchmarks.stub_server import completion
from judgetests.base.setting_secrets import masked
from judgetests.gate.baselines.file import BaselineFile
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import output

KEY = "q7Zr41mXw09TbKd2pLs8"
FORMS = [
    {"api_key": KEY},
    {"openai_key": KEY},
    {"headers": {"Authorization": f"Bearer {KEY}"}},
    {"extra_headers": {"Ocp-Apim-Subscription-Key": KEY}},
    {"headers": [["x-api-key", KEY]]},
    {"clients": [{"model": "m", "apiKey": KEY}]},
    {"auth": ["me", KEY]},
    {"url": f"postgres://me:{KEY}@127.0.0.1/db"},
    {"url": f"http://127.0.0.1/v1?key={KEY}"},
    {"url": f"http://127.0.0.1/v1?a=1&token={KEY}"},
    {"headers": [f"x-api-key: {KEY}"]},
    {"headers": json.dumps({"x-api-key": KEY})},
    {"connection": f"Endpoint=here;AccountKey={KEY};Mode=1"},
    {"first": f"sk-{KEY}"},
]


def everything_made(project, *results):
    files = [path for name in ("reports", "baselines", ".judgetests") for path in (project.path / name).rglob("*")]
    return "".join([*map(output, results), *(path.read_text("latin-1") for path in files if path.is_file())])


@pytest.mark.parametrize("options", FORMS)
def test_a_functions_key(project, options):
    source = f"""
        import os

        def judge(request, **options):
            assert len(str(options)) == {len(str(options))}
            print(options)
            if os.path.exists("broken"):
                raise ValueError(options)
            return request["guess"], f"Asked with {{options}}"
    """
    project.write("judge.py", source)
    project.suite(judge={"options": options}, regression={})
    recorded = project.run("--judge-update-baseline")
    assert recorded.ret == 0
    assert KEY not in everything_made(project, recorded)
    project.write("broken", "")
    failed = project.run()
    assert "ValueError" in output(failed)
    assert KEY not in everything_made(project, failed)


@pytest.mark.parametrize("written", [KEY, "${A_VARIABLE}"])
def test_an_endpoints_key(project, serve, monkeypatch, written):
    monkeypatch.setenv("A_VARIABLE", KEY)
    server = serve(lambda body: completion(f"Score: {prompt(body).split()[-1]}", message={"reasoning": KEY}))
    project.suite(judge=endpoint(server, options={"api_key": written}), regression={})
    result = project.run("--judge-update-baseline")
    assert (result.ret, server.bodies[0]["api_key"]) == (0, KEY)
    assert KEY not in everything_made(project, result)


def test_a_key_in_an_older_baseline_is_not_shown_and_an_update_removes_it(project, serve):
    project.suite(judge=endpoint(serve(echo), options={"api_key": KEY}), regression={})
    project.run("--judge-update-baseline")
    (path,) = project.path.glob("baselines/*/*.jsonl")
    file = BaselineFile.read(path)
    BaselineFile(json.loads(json.dumps(file.header).replace("[key]", KEY)), file.item_lines).write(path)
    assert project.run().ret == 0
    assert project.results()["cells"][0]["changed"] == []
    assert KEY not in everything_made(project, project.run("--judge-update-baseline"))


def test_a_key_that_is_varied_is_in_no_name(project):
    project.write("judge.py", "def judge(request, api_key):\n    return request['guess']\n")
    project.suite(judge={"vary": {"options.api_key": [KEY, KEY[::-1]]}}, regression={})
    result = project.run("--judge-update-baseline")
    assert (result.ret, len(list(project.path.glob("baselines/*/*")))) == (0, 2)
    assert KEY not in everything_made(project, result)


def test_a_setting_that_only_sounds_secret_is_part_of_the_judge_and_stays_in_its_replies(project):
    source = """
        def judge(request, secret_policy, result_key):
            return '{"%s": %d}' % (result_key, request["guess"] if secret_policy == "strict" else 5)
    """
    project.write("judge.py", source)
    for policy, accuracy in (("strict", 0.85), ("lenient", 0.2)):
        options = {"secret_policy": policy, "result_key": "faithfulness_v2"}
        project.suite(judge={"options": options, "field": "faithfulness_v2", "revision": "1"})
        project.run()
        assert project.row("accuracy")["value"] == accuracy


def test_other_settings_are_recorded_as_they_are():
    options = {"answer_key": "expected_answer", "stop_token": "</s>", "max_tokens": 9, "headers": {"x-route": "eu-1"}}
    settings = {
        "options": options,
        "labels": {"secret": "fail"},
        "rubric": {"levels": {"secret": "Not for outsiders."}},
    }
    assert masked(settings) == settings
