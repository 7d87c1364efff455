"""Which judge to pay for: what an item costs, the ranking, and --cheapest-within. All judges are synthetic."""

import json
import re
import shutil
import time

import pytest
import yaml

import judgetests
from benchmarks.stub_server import Response, completion
from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.docs.pages import blocks
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import ECHO, ITEMS, output
from tests.released.test_62328ec import RELEASED

# The stub counts 100 input tokens, 40 of them cached, and 5 output tokens.
PRICES, A_REPLY = {"input": 2, "cached_input": 1, "output": 10}, (60 * 2 + 40 * 1 + 5 * 10) / 1e6
BY_MODEL = {"small": {"input": 1, "output": 0}, "large": {"input": 10, "output": 0}}
WITHIN = "--cheapest-within=0.03"


@pytest.fixture
def compare(project, capsys):
    def compare(*arguments):
        capsys.readouterr()
        status = main(["compare", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, re.sub(" +", " ", printed.out + printed.err)

    return compare


def per_item(project, key):
    return {cell["judge"]: cell["per_item"][key] for cell in project.results()["cells"]}


def test_the_example_of_two_prompts_by_two_models_names_the_one_to_ship(project, serve, compare):
    wrong = {("large", "strict"): 20, ("small", "strict"): 21, ("large", "brief"): 22, ("small", "brief"): 50}

    def respond(body):
        style, n = prompt(body).split()
        tokens = {"prompt_tokens": {"strict": 200, "brief": 100}[style], "completion_tokens": 10}
        return completion(f"Score: {(int(n) + (int(n) < wrong[body['model'], style])) % 5 + 1}", usage=tokens)

    (*_, example), *_ = blocks("docs/choosing.md", "yaml")
    judges, server = yaml.safe_load(example)["judges"], serve(respond)
    judges["served"] |= {
        "base_url": server.url,
        "vary": judges["served"]["vary"] | {"prompt": ["brief.j2", "strict.j2"]},
    }
    for style in ("brief", "strict"):
        project.write(f"{style}.j2", style + " {{ id }}")
    project.rows("items.jsonl", [{"id": n, "gold": n % 5 + 1} for n in range(300)])
    project.suite(judges=judges)
    project.run().assert_outcomes(passed=8)
    server.bodies.clear()
    status, printed = compare("reports", WITHIN)
    assert status == 0
    # 200 tokens at 2.5 and 10 at 10, a thousand times.
    assert re.search(r"1 served-large-strict 0.933 0.6000 [\d.]+ ms met", printed)
    assert re.search(r"4 served-small-brief 0.833 0.0210 ", printed)
    assert "Ship served-small-strict: it is the cheapest judge that is shown to be within 0.03 of the best." in printed
    assert compare("reports/results.json", WITHIN) == compare("suite.yaml", WITHIN) == (0, printed)
    assert "Ship served-small-brief" in compare("reports", "--cheapest-within=0.2")[1]
    assert "any judge is within 3 of the best" in compare("reports", "--cheapest-within=3")[1]
    assert server.bodies == []


def test_an_item_costs_the_same_whatever_a_run_asks_shares_or_reuses(project, serve):
    server = serve(echo)
    judge = endpoint(server, prices=PRICES, revision="1")
    judges = {
        "j": judge,
        "twin": judge,
        "perturbed": judge | {"perturbations": ["temperature"]},
        "member": judge | {"model": "other", "prices": BY_MODEL["large"], "datasets": []},
        "panel": {"kind": "ensemble", "members": ["j", "member"]},
        "function": ECHO,
        "mixed": {"kind": "ensemble", "members": ["j", "function"]},
    }
    project.suite(judges=judges)
    known = dict.fromkeys(["j", "twin", "perturbed"], A_REPLY) | {"panel": A_REPLY + 0.001}
    project.run()
    assert per_item(project, "cost") == pytest.approx(known | {"function": None, "mixed": None})
    first, latencies = project.results()["cells"][0], per_item(project, "seconds")
    server.bodies.clear()
    assert "at a cost of 0.0042. Earlier runs paid 0.0042 of that." in output(project.run())
    assert per_item(project, "cost") == pytest.approx(known | {"function": None, "mixed": None})
    assert [per_item(project, "seconds")[name] for name in known] == [latencies[name] for name in known]
    again = project.results()["cells"][0]
    assert (server.bodies, first["paid_earlier"]) == ([], None)
    assert first["cost"] == again["cost"] == again["paid_earlier"] == pytest.approx(20 * A_REPLY)


def test_one_call_serves_all_criteria_and_each_reference_takes_a_call(project, serve):
    project.rows("items.jsonl", [item | {"a": item["gold"], "b": item["gold"], "refs": ["x", "y"]} for item in ITEMS])
    server = serve(lambda body: completion('{"a": 3, "b": 3}'))
    project.suite(judge=endpoint(server, prices=PRICES), criteria={"a": {}, "b": {}})
    project.run()
    assert [cell["per_item"]["cost"] for cell in project.results()["cells"]] == pytest.approx([A_REPLY] * 2)
    project.suite(judge=endpoint(serve(echo), prices=PRICES, best_of="refs", prompt="{{ refs }} {{ guess }}"))
    project.run()
    assert per_item(project, "cost") == pytest.approx({"j": 2 * A_REPLY})


@pytest.mark.parametrize(("uncounted", "cost"), [(1, pytest.approx(A_REPLY)), (15, pytest.approx(A_REPLY)), (20, None)])
def test_a_reply_whose_tokens_were_not_counted_is_not_free(project, serve, uncounted, cost):
    server = serve(lambda body: completion("3", usage=None) if int(prompt(body)[1:3]) < uncounted else echo(body))
    project.suite(judge=endpoint(server, prices=PRICES))
    project.run()
    assert per_item(project, "cost") == {"j": cost}


def test_latency_is_that_of_a_call_without_concurrency_or_retries(project, serve):
    refused = set()

    def respond(body):
        if prompt(body) not in refused:
            refused.add(prompt(body))
            return Response("busy", 429, {"retry-after-ms": "400"})
        time.sleep(0.05)
        return echo(body)

    project.rows("items.jsonl", ITEMS[:3])
    project.function("time.sleep(0.05)\nreturn 3")
    judges = {"served": endpoint(serve(respond)), "function": ECHO | {"concurrency": 8}}
    project.suite(judges=judges | {"both": {"kind": "ensemble", "members": list(judges)}})
    project.run()
    seconds = per_item(project, "seconds")
    assert (0.05 <= seconds["served"] < 0.4, seconds["function"] >= 0.05, seconds["both"] >= 0.1) == (True,) * 3


BATCHED = """
import time
from judgetests import Judge

class Batched(Judge):
    def device_for(self, loaded):
        return "cpu"

    def answer(self, requests, loaded):
        time.sleep(0.5)
        return self.batch(requests)

    def batch(self, requests):
        time.sleep(0.1)
        yield from enumerate(request["guess"] for request in requests)

def pytest_judgetests_register(registry):
    registry.add_judge("batched", Batched)
"""


def test_a_batch_is_shared_out_without_the_time_to_load_and_that_is_stored(project, compare):
    project.write("conftest.py", BATCHED)
    project.suite(judges={"j": {"kind": "batched", "revision": "1"}, "function": ECHO})
    project.run()
    first = per_item(project, "seconds")["j"]
    project.run()
    assert 0.1 / 20 <= per_item(project, "seconds")["j"] == first < 0.5 / 20
    assert compare("reports")[1].count("ms in batches") == 1


def test_prices_can_be_added_to_a_suite_after_the_run(project, serve, compare):
    server = serve(echo)

    def suite(**keys):
        varied = endpoint(server, vary={"model": ["small", "large"]}, **keys)
        project.suite(judges={"j": varied, "both": {"kind": "ensemble", "members": ["j"]}})

    suite()
    project.run()
    assert "j-small 0.850 unknown" in compare("suite.yaml")[1]
    suite(prices=BY_MODEL)
    assert re.findall(r"1 (\S+) 0.850 (\S+)", compare("suite.yaml")[1]) == [
        ("j-small", "0.1000"),
        ("j-large", "1.00"),
        ("both", "1.10"),
    ]
    project.run()
    shutil.rmtree(project.path / ".judgetests")
    assert "both 0.850 1.10" in compare("suite.yaml")[1]


def test_a_table_of_prices_must_have_the_model(project, monkeypatch):
    def prices(model, table=BY_MODEL):
        judge = endpoint(base_url="http://127.0.0.1:9/v1", model=model, prices=table)
        return project.collector(judge=judge).evaluation.judge.prices

    with pytest.raises(SuiteError, match=r"judges.j.prices: there are none for the model 'smal'. Did you mean 'small'"):
        prices("smal")
    assert prices("mine", BY_MODEL | {"mine": None}) is None
    monkeypatch.setenv("MODEL", "large")
    assert prices("${MODEL}").input == 10


def recorded(project, wrong, costs, items=400, dataset=None, judge_keys=None, **keys):
    """A report of replays that are wrong by one point on some items, with costs written in."""
    project.rows("items.jsonl", [{"id": n, "gold": n % 4 + 1, "group": n // 20} for n in range(items)])
    for name, rows in wrong.items():
        project.rows(f"{name}.jsonl", [{"id": n, "verdict": n % 4 + 1 + (n in rows)} for n in range(items)])
    judges = {name: {"kind": "replay", "path": f"{name}.jsonl"} | (judge_keys or {}).get(name, {}) for name in wrong}
    judgetests.evaluate(project.suite(judges=judges, dataset=dataset, **keys), progress=False).write()
    results = project.results()
    for cell in results["cells"]:
        cell["per_item"]["cost"] = costs.get(cell["judge"])
    project.write("reports/results.json", json.dumps(results))


NEAR, COSTS = {"dear": range(20), "cheap": range(22)}, {"dear": 2, "cheap": 1}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "Ship cheap: it is the cheapest"),
        ({"thresholds": {"mae": {"max": 1}}}, "Ship cheap: it is the cheapest"),
        ({"regression": {}}, "Ship cheap: it is the cheapest"),
        ({"items": 50, "thresholds": {"accuracy": {"min": 0.5}}}, "Ship dear: it is the only judge that is shown"),
        ({"thresholds": {"accuracy": {"min": 0.95}}}, "ruled out: it does not meet accuracy\nShip dear"),
        ({"judge_keys": {"cheap": {"thresholds": {"mae": {"max": 0.01}}, "xfail": "mae"}}}, "not meet mae\nShip dear"),
        ({"judge_keys": {"cheap": {"xfail": "accuracy"}}}, "Ship cheap"),
    ],
)
def test_who_is_named(project, compare, keys, said):
    recorded(project, NEAR, COSTS, **keys)
    status, printed = compare("reports", WITHIN)
    assert status == 0
    assert re.search(said.replace("\n", ".*\n"), printed, re.S)
    # A suite has no costs for a replay, but must rule out the same judges.
    assert re.findall("ruled out: .*", compare("suite.yaml", WITHIN)[1]) == re.findall("ruled out: .*", printed)


def test_no_judge_is_named_where_none_is_shown_to_be_within_the_margin(project, compare):
    recorded(project, NEAR, COSTS, dataset={"cluster": "group"})
    status, printed = compare("reports", WITHIN)
    assert (status, "Ship" in printed) == (1, False)
    assert "these items do not show that any is within 0.03 of the best. dear has the best figures" in printed


@pytest.mark.parametrize("run", ["reports", "suite.yaml"])
def test_a_judge_that_is_no_better_than_a_constant_is_not_shipped_for_want_of_another(project, compare, run):
    golds = ["fail"] * 20 + ["pass"] * 180
    rows = [{"id": n, "gold": gold, "lax": "pass" if 0 < n < 197 else "fail"} for n, gold in enumerate(golds)]
    project.rows("items.jsonl", [row | {"harsh": "fail"} for row in rows])
    judges = {
        name: {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": name}} for name in ("lax", "harsh")
    }
    project.suite(scale=["fail", "pass"], judges=judges)
    project.run()
    status, printed = compare(run, WITHIN)
    assert (status, "Ship" in printed) == (1, False)
    assert "ruled out: none of its checks shows that it works" in printed


def test_the_lowest_error_is_the_best_and_ties_share_a_rank(project, compare):
    recorded(project, {"bad": range(80), "dear": range(20), "same": range(20)}, {"bad": 1, "dear": 3, "same": 2})
    printed = compare("reports", WITHIN, "--metric=mae")[1]
    assert re.findall(r"(\d) (\w+) (0\.\d+) \d,000", printed) == [
        ("1", "dear", "0.050"),
        ("1", "same", "0.050"),
        ("3", "bad", "0.200"),
    ]
    assert "Ship same: it is the cheapest" in printed


@pytest.mark.parametrize(
    ("costs", "status", "said"),
    [
        ({"dear": 2}, 0, "Ship dear: it is the cheapest judge with a known cost"),
        ({"dear": 2, "cheap": 0}, 0, "Ship cheap: it is the cheapest judge that"),
        ({}, 1, "The cheapest cannot be named, as no cost is known"),
    ],
)
def test_an_unknown_cost_is_not_zero(project, compare, costs, status, said):
    recorded(project, NEAR, costs)
    found, printed = compare("reports", WITHIN)
    assert (found, said in printed) == (status, True)


def test_with_no_prices_the_quickest_is_named(project, compare):
    project.write("judge.py", "import time\ndef judge(request, wait):\n time.sleep(wait)\n return request['guess']")
    project.suite(judge={"vary": {"options.wait": [0.01, 0]}})
    project.run()
    assert "Ship j-0: it is the quickest" in compare("reports", "--cheapest-within=0.3")[1]


def test_no_judge_is_named_where_all_fail_or_were_not_fully_tested(project, compare):
    recorded(project, NEAR, COSTS, thresholds={"accuracy": {"min": 0.99}})
    assert compare("reports", WITHIN)[0] == 1
    recorded(project, NEAR, COSTS)
    project.run("-k", "accuracy")
    status, printed = compare("reports", WITHIN)
    assert (status, "it does not meet invalid_rate (not run)" in printed) == (1, True)
    project.run("--judge-limit=100")
    status, printed = compare("reports", WITHIN)
    assert (status, "ranked by accuracy" in printed, "Ship" in printed) == (1, True, False)


def test_a_judge_that_gave_no_verdicts_is_said_to_be_left_out(project, compare):
    recorded(project, NEAR | {"broken": ()}, COSTS, judge_keys={"broken": {"path": "missing.jsonl"}})
    assert "Left out, for want of verdicts: suite [broken-d]." in compare("reports", WITHIN)[1]


def test_a_judge_must_be_near_the_best_on_every_dataset(project, compare):
    datasets = {
        name: {"path": "items.jsonl", "where": {"gold": gold}} for name, gold in (("low", [1, 2]), ("high", [3, 4]))
    }
    loose = {"thresholds": {"accuracy": {"min": 0.5}}, "datasets": datasets}
    recorded(project, {"dear": range(20), "cheap": [*range(20), *range(22, 200, 4)]}, COSTS, **loose)
    assert re.search(r"not shown, in accuracy on high\n.*\nShip dear", compare("reports", WITHIN)[1])
    assert "Ship cheap" in compare("reports", WITHIN, "--dataset=low")[1]
    assert compare("reports", "--dataset=lo") == (2, "judgetests: there is no dataset 'lo'. Did you mean 'low'?\n")

    recorded(project, {"dear": range(0, 200, 4), "cheap": range(2, 200, 4)}, COSTS, **loose)
    status, printed = compare("reports", WITHIN)
    assert (status, "none is within 0.03 of the best in everything" in printed) == (1, True)
    recorded(project, NEAR, COSTS, judge_keys={"cheap": {"datasets": "low"}}, **loose)
    assert "ruled out: it has no verdicts on high" in compare("reports", WITHIN)[1]


def test_it_takes_one_run(project, compare):
    recorded(project, NEAR, COSTS)
    assert compare("reports", "reports", WITHIN)[0] == compare("reports", "--cheapest-within=inf")[0] == 2


def test_released_results_are_ranked_with_unknown_costs(compare):
    status, printed = compare(RELEASED / "report", WITHIN)
    assert (status, "served 1.000 unknown unknown met" in printed) == (1, True)
    assert "these items do not show" in printed


@pytest.mark.parametrize(
    ("items", "said"), [(200, "not shown, in recall.rare"), (2000, "Shown to be within 0.03 of the best: j, k")]
)
def test_agreeing_on_a_rare_class_shows_little(project, compare, items, said):
    """Both judges are right on every item, of which a tenth are rare."""
    labels = ["usual" if n % 10 else "rare" for n in range(items)]
    rows = [{"id": n, "gold": label, "said": label} for n, label in enumerate(labels)]
    project.rows("items.jsonl", rows)
    judge = {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "said"}}
    keys = {"classes": ["rare", "usual"], "thresholds": {"recall": {"min": 0.9}}}
    printed = compare(project.suite(task="classify", judges={"j": judge, "k": judge}, **keys), WITHIN)[1]
    assert said in printed
