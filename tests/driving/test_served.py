"""`naive_vlm` and `gated_rules` with a `base_url`, against a stub server."""

import json
import math

import jsonschema
import pytest
import yaml

from benchmarks.stub_server import SAYING, Response, blocks_in, completion
from judgetests.base.errors import SuiteError
from judgetests.cli.schema import suite_schema
from tests.driving.test_durations import plan, with_plans
from tests.driving.test_other_benchmarks import build
from tests.project import output, registry_for

PERFECT = dict.fromkeys(["NC", "DAC", "DDC", "TLC", "EP", "TTC", "LK", "HC"], 1)
PENALTIES = {"clean": {}, "slow": {"EP": 0.5}, "slow_aside": {"EP": 0.5, "LK": 0}}
SCORING = {"scale": {"min": 0, "max": 1}, "thresholds": {"mae": {"max": 0.9}}}


@pytest.fixture
def keys(project):
    """Writes three plans with none, one and two penalties. Gives the keys of a suite with a served judge on them."""
    plans = [plan(name, 4, speed, rank=speed) for speed, name in enumerate(PENALTIES, 2)]
    _, *rows = build(project, [with_plans(*plans).model_dump()])
    project.rows(
        "data/plans.jsonl", [row | {"candidate_subscores": PERFECT | PENALTIES[row["planner"]]} for row in rows]
    )

    def suite_keys(kind, server, **judge):
        dataset = {"path": "data/plans.jsonl", "images": "candidate_bev", "notes": "notes"}
        return SCORING | {"dataset": dataset, "judge": {"kind": kind, "base_url": server.url, "model": "m"} | judge}

    return suite_keys


def question(body):
    return body["messages"][-1]["content"][-1]["text"]


def forgives_progress(body):
    return completion("Yes, a car has stopped ahead." if "little progress" in question(body) else "No.")


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_the_gate_asks_its_questions_in_any_api(project, keys, serve, api):
    def forgiving(say):
        return serve(lambda body: say("Yes." if "little progress" in blocks_in(body)[-1][1]["text"] else "No."))

    over_chat = project.observe(**keys("gated_rules", forgiving(completion))).anchor
    assert list(project.observe(**keys("gated_rules", forgiving(SAYING[api]), api=api)).anchor) == list(over_chat)
    assert over_chat[0] == over_chat[1] > over_chat[2]


def listing(**chances):
    alternatives = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    return completion(
        alternatives[0]["token"], logprobs={"content": [alternatives[0] | {"top_logprobs": alternatives}]}
    )


@pytest.mark.parametrize(
    ("reply", "judge", "score"),
    [(completion("6"), {}, 6 / 9), (listing(**{"9": 0.75, "0": 0.25}), {"readout": "probabilities"}, 0.75)],
)
def test_a_served_model_is_shown_the_plan_and_its_digit_is_the_score(project, keys, serve, reply, judge, score):
    server = serve(lambda body: reply)
    assert project.observe(**keys("naive_vlm", server, **judge)).anchor == pytest.approx([score] * 3)
    assert [part["type"] for part in server.bodies[0]["messages"][-1]["content"]] == ["text", "image_url", "text"]
    assert "from 0 (worst) to 9 (best)" in question(server.bodies[0])


@pytest.mark.parametrize(("kind", "picks"), [("naive_vlm", [1, 1]), ("gated_rules", [0, 0])])
def test_served_models_judge_pairs(project, keys, serve, kind, picks):
    """The pairs' plans differ only in progress."""
    server = serve(lambda body: completion("A" if kind == "naive_vlm" else "Yes"))
    dataset = {"path": "data/pairs.jsonl", "images": ["a_bev", "b_bev"], "notes": "notes"}
    assert project.observe(task="pairwise", dataset=dataset, judge=keys(kind, server)["judge"]).anchor.tolist() == picks


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize(
    ("respond", "judge", "points"),
    [
        (forgives_progress, {}, [14, 14, 12]),
        (forgives_progress, {"waivable": ["LK"]}, [14, 11.5, 9.5]),
        (lambda body: listing(Yes=0.6, No=0.3), {"readout": "probabilities"}, [14, 14, 14]),
        (lambda body: listing(No=0.9, Maybe=0.1), {"readout": "probabilities", "max_new_tokens": 1}, [14, 11.5, 9.5]),
        (lambda body: completion('{"needed": "Yes"}'), {"field": "needed"}, [14, 14, 14]),
        (lambda body: completion("I cannot see the picture."), {}, [14, math.nan, math.nan]),
        (lambda body: completion("0.7"), {}, [14, math.nan, math.nan]),
    ],
)
def test_a_served_gate_waives_what_its_model_says(project, keys, serve, respond, judge, points, scale):
    suite = keys("gated_rules", serve(respond), **judge) | {"scale": {"min": 0, "max": scale}}
    assert project.observe(**suite).anchor == pytest.approx([scale * n / 14 for n in points], nan_ok=True)


def test_a_served_gate_retries_counts_each_question_and_stores_its_scores(project, keys, serve, capsys):
    busy = iter([Response({"error": "busy"}, 503)])
    server = serve(lambda body: next(busy, None) or forgives_progress(body))
    suite = keys("gated_rules", server, revision="1", prices={"input": 1e4, "output": 2e4})
    collector = project.collector(**suite)
    judge, asked = collector.evaluation.judge, collector.questions(collector.items, ["anchor"])["anchor"][0]
    assert judge.expected_usage([one.requests[0] for one in asked])[0].output == 3
    collector.collect()
    assert len(server.bodies) == 1 + 3
    assert collector.take_work().cost == pytest.approx(3 * (100 * 0.01 + 5 * 0.02))
    project.observe(**suite)
    assert len(server.bodies) == 1 + 3

    # The prompt does not show that DDC fell from 0.5 to 0.
    plans = project.path / "data/plans.jsonl"
    for ddc in (0.5, 0):
        rows = [
            json.loads(line) | {"candidate_subscores": PERFECT | {"DDC": ddc}}
            for line in plans.read_text().splitlines()
        ]
        project.rows("data/plans.jsonl", rows)
        assert project.observe(**suite).anchor.tolist() == [ddc] * 3


@pytest.mark.parametrize("kind", ["naive_vlm", "gated_rules"])
def test_the_key_is_sent_and_never_kept(project, keys, serve, monkeypatch, kind):
    secret = "sk-made-up-0123456789abcdef"
    monkeypatch.setenv("JUDGE_KEY", secret)
    server = serve(lambda body: completion(f"Your key is {secret}"))
    project.suite(**keys(kind, server, api_key_env="JUDGE_KEY"))
    result = project.run()
    assert server.headers[0]["authorization"] == f"Bearer {secret}"
    assert result.ret == 1
    assert secret not in output(result)
    assert [path for path in project.path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("kind", "judge", "message"),
    [
        ("naive_vlm", {"tiling": False}, r"suite.yaml:\d+: judges.j.tiling: unknown key 'tiling'"),
        ("gated_rules", {"base_url": "nowhere"}, "judges.j.base_url: expected an address"),
        ("gated_rules", {"labels": {"a": 0, "b": 1}}, "'labels' does not apply to gated_rules"),
        ("tuned_text", {"adapter": "./tuned"}, "unknown key 'base_url'"),
    ],
)
def test_a_wrong_key_is_named(project, keys, serve, kind, judge, message):
    with pytest.raises(SuiteError, match=message):
        project.collector(**keys(kind, serve(forgives_progress), **judge))


def test_the_schema_takes_local_and_served_keys(project, keys, serve):
    schema = suite_schema(registry_for(None))
    suite = yaml.safe_load(
        project.suite(**keys("gated_rules", serve(forgives_progress), prices={"input": 1, "output": 2})).read_text()
    )
    suite["judges"]["local"] = {"kind": "naive_vlm", "model": "m", "tiling": False}
    assert jsonschema.Draft202012Validator(schema).is_valid(suite)
    suite["judges"]["local"]["tilling"] = False
    assert not jsonschema.Draft202012Validator(schema).is_valid(suite)
