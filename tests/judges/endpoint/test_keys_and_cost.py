from base64 import b64encode
from collections import Counter
from urllib.parse import quote

import pytest

from benchmarks.stub_server import Response, completion
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import ECHO, output

KEY = "sk-made-up/0123456789abcdef"
PRICES = {"input": 2, "cached_input": 1, "output": 10}


def test_openais_variables_are_not_sent_to_another_host(project, serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}")
    server = serve(echo)
    project.observe(judge=endpoint(server))
    assert len(server.headers) == 20
    assert KEY not in str(server.headers)
    assert "authorization" not in server.headers[0]


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://api.openai.com.example/v1", None),
        ("http://api.openai.com/v1", None),
    ],
)
def test_only_openai_gets_its_key_unasked(project, url, variable):
    assert project.collector(judge=endpoint(base_url=url)).evaluation.judge.key_variable == variable


@pytest.mark.parametrize("refuses", [False, True])
def test_a_key_that_the_server_quotes_back_reaches_no_output(project, serve, monkeypatch, refuses):
    def quoting(body):
        if refuses and "i19" in prompt(body):
            return Response(f'{{"error": "Wrong key {KEY.replace("/", chr(92) + "/")}"}}'.encode(), 401, {"x-key": KEY})
        return completion(f"Thanks for {KEY}. Score: {prompt(body)[-1]}")

    monkeypatch.setenv("JUDGE_KEY", KEY + "\n")
    server = serve(quoting)
    project.suite(judge=endpoint(server, api_key_env="JUDGE_KEY", revision="1"), regression={})
    project.write("test_it.py", "def test(load_judge):\n    load_judge('suite.yaml').verdicts()")
    result = project.run_apart(
        "--judge-update-baseline", "-lrA", "--log-level=DEBUG", "--full-trace", "--junitxml=j.xml"
    )
    result.assert_outcomes(**{"errors": 3, "failed": 1} if refuses else {"passed": 4})
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    written = b"".join(path.read_bytes() for path in project.path.rglob("*") if path.is_file())
    assert b"[key]" in written
    assert KEY[-12:].encode() not in written + output(result).encode()


def everything_written(project, result):
    files = [path for path in project.path.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")]
    return b"".join(path.read_bytes() for path in files).decode(errors="ignore") + output(result)


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    ("echoed", "telltale"),
    [
        (quote(KEY, safe=""), "456789ab"),
        (quote(KEY, safe="").lower(), "456789ab"),
        (f"{KEY[:20]}...", "01234567"),
        (f"{KEY[:6]}...{KEY[-6:]}", KEY[-6:]),
        (f"{KEY[:5]}{'*' * 12}{KEY[-4:]}", f"*{KEY[-4:]}"),
        (KEY[-12:], "456789ab"),
        (KEY.upper(), "456789AB"),
        (b64encode(f"Bearer {KEY}".encode()).decode(), b64encode(f"Bearer {KEY}".encode()).decode()[20:36]),
    ],
)
def test_a_key_is_hidden_in_whatever_form_it_comes_back(project, serve, monkeypatch, status, echoed, telltale):
    monkeypatch.setenv("JUDGE_LOGIN", KEY)
    server = serve(lambda body: completion(f"Score: 3\n{echoed}") if status == 200 else Response(f"Bad {echoed}", 401))
    project.suite(judge=endpoint(server, api_key_env="JUDGE_LOGIN"))
    written = everything_written(project, project.run("--junitxml=j.xml"))
    assert "[key]" in written
    assert telltale not in written


@pytest.mark.parametrize(
    "body",
    [
        "raise PermissionError(f'Wrong key {os.environ[\"VENDOR_API_KEY\"]}')",
        "return 'Error: wrong key ' + os.environ['VENDOR_API_KEY']",
        "raise OSError(print(os.environ['VENDOR_API_KEY']))",
        "raise OSError('401 for https://example.test/v1?key=' + 'Zq81' * 6)",
    ],
)
def test_a_functions_key_reaches_no_output(project, monkeypatch, body):
    monkeypatch.setenv("VENDOR_API_KEY", "Zq81" * 4 + "Xy" if "environ" in body else "")
    project.function(body)
    project.suite()
    written = everything_written(project, project.run("--junitxml=j.xml"))
    assert "[key]" in written
    assert "Zq81Zq81" not in written


def test_a_key_made_of_words_takes_no_word_from_a_reply(project, serve, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "an-incorrect-key-for-tests")
    judge = endpoint(serve(lambda body: completion("Verdict: incorrect")), labels={"incorrect": 1, "correct": 5})
    assert set(project.observe(judge=judge | {"api_key_env": "JUDGE_KEY"}).anchor) == {1}


def test_a_missing_key_is_an_error_that_can_be_deselected_openly(project, serve, monkeypatch):
    monkeypatch.delenv("JUDGE_KEY", raising=False)
    judges = {
        "served": endpoint(base_url="${JUDGE_URL_THAT_IS_A_SECRET_TOO}", api_key_env="JUDGE_KEY"),
        "plain": ECHO,
        "both": {"kind": "ensemble", "members": ["served", "plain"]},
    }
    project.suite(judges=judges)
    result = project.run()
    result.assert_outcomes(passed=2, errors=4)
    assert "JUDGE_KEY is not set" in output(result)
    project.run("-m", "not judge_needs_key").assert_outcomes(passed=2, deselected=4)
    assert project.results()["verdict"] is None


@pytest.mark.parametrize(
    "keys",
    [
        {"api_key_env": KEY},
        {"base_url": f"http://me:{KEY[-12:]}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
    ],
)
def test_a_key_in_the_suite_is_refused_without_being_repeated(project, keys):
    project.suite(judge=endpoint(base_url="http://127.0.0.1:9/v1") | keys)
    result = project.run()
    result.assert_outcomes(failed=1)
    assert KEY[-12:] not in output(result)


def test_tokens_and_cost_are_counted(project, serve):
    project.suite(judge=endpoint(serve(echo), prices=PRICES))
    assert "20 replies took 2,000 input tokens (800 cached) and 100 output tokens" in output(project.run())
    assert project.results()["cells"][0]["cost"] == pytest.approx((1200 * 2 + 800 * 1 + 100 * 10) / 1e6)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_the_plan_is_what_a_run_then_asks_and_it_asks_nothing(project, serve, flags):
    server = serve(echo)
    judge = endpoint(server, revision="1", prices=PRICES, max_new_tokens=100)
    project.observe(judge=judge)
    project.close()
    server.bodies.clear()
    judge["perturbations"] = ["temperature"]
    project.suite(judges={"j": judge, "twin": judge, "function": ECHO})
    result = project.run_apart("--judge-plan", *flags)
    # 80 prompts of five characters, each with ten tokens of chat template.
    result.stdout.re_match_lines(
        [
            r"suite \[j-d\] +80 +20 +0 +900 +80 to 8,000 +0.0026 to 0.0818",
            r"suite \[twin-d\] +0 +20 +80 ",
            r"Total +100 ",
        ]
    )
    assert (result.ret, server.bodies, project.take_calls()) == (0, [], [])
    assert not (project.path / "reports").exists()
    project.run().assert_outcomes(passed=6)
    assert len(server.bodies) + len(project.take_calls()) == 100


def test_each_repeat_reaches_the_server_even_at_temperature_0(project, serve):
    server = serve(echo)
    project.suite(judge=endpoint(server, prices=PRICES), regression={"repeats": 3})
    project.run("--judge-update-baseline").assert_outcomes(passed=3)
    assert sorted(Counter(map(prompt, server.bodies)).values()) == [3] * 20
    assert len({(prompt(body), body["seed"]) for body in server.bodies}) == 60
    (cell,) = project.results()["cells"]
    assert cell["per_item"]["cost"] == pytest.approx(cell["cost"] / 60)
