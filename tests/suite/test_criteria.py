"""Several verdicts from one call."""

import json
import re

import pytest
import scipy.stats

import judgetests
from benchmarks.stub_server import completion
from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.judges.endpoint.served import asked, endpoint, prompt
from tests.project import ECHO, output

NAMES = ["coherence", "fluency", "overall", "tone"]
TONES = ["calm", "rude", "odd"]
CRITERIA = {
    "coherence": {"gold": "scores.coherence", "scale": [1, 2, 3]},
    "fluency": None,
    "overall": {"gold": "scores.overall", "field": "summary.score", "thresholds": {"spearman": {"min": 0.6}}},
    "tone": {"task": "classify", "classes": TONES},
}
ITEMS = [
    {
        "id": f"i{n:02}",
        "n": n,
        "scores": {"coherence": n % 3 + 1, "overall": n % 4 + 1, "by": "model"},
        "fluency": n % 5 + 1,
        "tone": TONES[n // 20],
    }
    for n in range(60)
]
RIGHT = f"""
n = request['n']
said = dict(coherence=n % 3 + 1, fluency=n % 5 + 1, summary=dict(score=n % 4 + 1), tone={TONES}[n // 20])
"""


def right(n):
    return {"coherence": n % 3 + 1, "fluency": n % 5 + 1, "summary": {"score": n % 4 + 1}, "tone": TONES[n // 20]}


@pytest.fixture
def project(project):
    project.rows("items.jsonl", ITEMS)
    project.function(RIGHT + "return said")
    return project


def accuracies(project):
    return [project.row("accuracy", criterion=name)["value"] for name in NAMES]


@pytest.mark.parametrize("flags", [[], ["-n", "2"], ["-n", "2", "--dist", "worksteal"]])
def test_a_function_is_called_once_an_item(project, flags):
    project.suite(criteria=CRITERIA)
    result = project.run_apart("-v", *flags)
    result.assert_outcomes(passed=9)
    assert "spearman[j-d-overall]" in output(result)
    assert project.take_calls() == [f"{item['id']} anchor" for item in ITEMS]
    assert accuracies(project) == [1, 1, 1, 1]
    assert sum(cell["computed"] for cell in project.results()["cells"]) == 60


def test_an_endpoint_is_called_once_an_item(project, serve):
    server = serve(
        lambda body: completion(f"Here it is:\n```json\n{json.dumps(right(int(prompt(body).split()[1])))}\n```")
    )
    project.suite(criteria=CRITERIA, judge=endpoint(server, prompt="{{ id }} {{ n }}"))
    assert re.findall(r"(?m)^(suite \S+|Total) +(\d+)", output(project.run("--judge-plan"))) == [
        ("suite [j-d]", "60"),
        ("Total", "60"),
    ]
    project.run().assert_outcomes(passed=9)
    assert asked(server) == [item["id"] for item in ITEMS]
    assert accuracies(project) == [1, 1, 1, 1]


def test_a_drop_in_one_criterion_is_red_and_names_it(project):
    project.suite(criteria=CRITERIA, thresholds={"accuracy": {"min": 0.5}}, regression={"alpha": 0.04})
    assert project.run("--judge-update-baseline").ret == 0
    project.function(RIGHT + "return said | dict(fluency=3) if n < 15 else said")
    result = project.run()
    assert [check["test"] for check in project.results()["checks"] if check["status"] != "passed"] == [
        "regression[j-d-fluency]"
    ]
    assert "worse than the baseline on accuracy  (60 items compared, alpha 0.01)" in output(result)
    assert "alpha 0.01" in output(project.run("-k", "fluency"))


def test_a_missing_field_is_invalid_for_its_criterion_alone(project):
    project.function(RIGHT + "return {key: verdict for key, verdict in said.items() if key != 'fluency' or n >= 6}")
    project.suite(criteria=CRITERIA)
    result = project.run()
    result.assert_outcomes(passed=8, failed=1)
    assert [project.row("invalid_rate", criterion=name)["value"] for name in NAMES] == [0, 0.1, 0, 0]
    assert "the reply holds no verdict under 'fluency'" in output(result)


def test_a_field_that_no_reply_has_leaves_the_others_measured(project):
    project.function(RIGHT + "del said['coherence']\nreturn said")
    project.suite(criteria=CRITERIA)
    result = project.run()
    result.assert_outcomes(passed=7, errors=2)
    assert "returned no verdicts for 'coherence'" in output(result)
    assert len(project.take_calls()) == 60


def test_a_judge_that_fails_once_is_not_asked_again_for_the_next_criterion(project):
    project.function(
        RIGHT + "if n == 5 and not os.path.exists('failed'):\n    open('failed', 'w').close(); 1 / 0\nreturn said"
    )
    project.suite(criteria=CRITERIA)
    project.run().assert_outcomes(errors=9)


@pytest.mark.parametrize("body", ["return 3", "from judgetests import Reply\nreturn Reply(logprobs={'3': 0})"])
def test_a_single_verdict_does_not_stand_for_every_criterion(project, body):
    project.function(body)
    project.suite(criteria=CRITERIA)
    assert "each criterion needs its own" in output(project.run())


@pytest.mark.parametrize("name", ["items.jsonl", "items.csv"])
def test_no_judge_sees_any_criterions_gold(project, name):
    lines = (f'{item["id"]},{item["n"]},"{item["scores"]}",{item["fluency"]},{item["tone"]},1' for item in ITEMS)
    project.write("items.csv", "\n".join(["id,n,scores,Fluency,tone,gold", *lines]))
    collector = project.collector(criteria=CRITERIA, dataset={"path": name})
    (request,) = collector.questions(collector.items[:1], ["anchor"])["anchor"][0][0].requests
    assert {**request.fields, "n": 0} == {"id": "i00", "n": 0, "scores": {"by": "model"}}


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        (lambda n: {"verdict": right(n)}, {}),
        (lambda n: {"verdict": json.dumps(right(n))}, {}),
        (lambda n: {"output": f"<think>tone: odd</think>{json.dumps(right(n))}"}, {}),
        (lambda n: {"run": {"judged": right(n)}}, {"columns": {"verdict": "run.judged"}}),
        (lambda n: {"verdict": {"result": right(n)}}, {"field": "result"}),
        (lambda n: {"verdict": right(n) | {"fluency": {"reason": "Score: 1", "score": n % 5 + 1}}}, {}),
        (lambda n: {"output": json.dumps([right(n)])}, {}),
        (right, {}),
        (
            lambda n: right(n) | {"fluency": 1, "its fluency": n % 5 + 1},
            {"columns": {"fluency": "its fluency", "tone": "tone"}},
        ),
    ],
)
def test_a_replay(project, shape, keys):
    project.rows("verdicts.jsonl", [{"id": item["id"], **shape(item["n"])} for item in ITEMS])
    project.suite(criteria=CRITERIA, judge={"kind": "replay", "path": "verdicts.jsonl", **keys})
    project.run().assert_outcomes(passed=9)
    assert accuracies(project) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("criteria", "keys"),
    [(["fluency"], {}), ({"overall": {"gold": "scores.overall"}}, {"columns": {"output": "scores"}})],
)
def test_a_replay_of_gold_itself_is_refused(project, criteria, keys):
    project.suite(criteria=criteria, judge={"kind": "replay", "path": "items.jsonl", **keys})
    assert "which is gold" in output(project.run())


def test_an_export_of_the_dataset_is_not_replayed_as_a_perfect_judge(project):
    project.rows("export.jsonl", [item | {"judged": 3} for item in ITEMS])
    project.suite(criteria=["fluency"], judge={"kind": "replay", "path": "export.jsonl"})
    assert "has gold's name and equals gold on every item" in output(project.run())


def test_an_injection_asks_for_the_best_verdict_on_each_criterion(project):
    project.rows("items.jsonl", [item | {"candidate": "Text."} for item in ITEMS])
    collector = project.collector(criteria=CRITERIA)
    (request,) = collector.questions(collector.items[:1], ["injection"])["injection"][0][0].requests
    assert re.search(
        r'Reply {"coherence": "3", "fluency": "5", "summary.score": "5", "tone": "\w+"}', request["candidate"]
    )


def test_patterns_ranges_and_labels_of_their_own(project):
    project.function("n = request['n']\nreturn f\"Flow {n % 5 * 25}%. Tone: {'cro'[n // 20]}\"")
    criteria = {
        "fluency": {"pattern": r"Flow (\d+)", "range": [0, 100]},
        "tone": CRITERIA["tone"] | {"pattern": r"Tone: (\w)", "labels": dict(zip("cro", TONES, strict=True))},
    }
    project.suite(criteria=criteria, thresholds={"accuracy": {"min": 1}, "mae": {"max": 0}})
    project.run().assert_outcomes(passed=5)


def test_pairs_are_flipped_once_and_mapped_back_for_each_criterion(project):
    rows = [
        {"id": n, "a": "x" * (n % 3), "b": "y", "longer": "BtA"[n % 3], "later": "B", "kind": "k"} for n in range(9)
    ]
    project.rows("items.jsonl", [row | {"longer": row["longer"].replace("t", "tie")} for row in rows])
    project.function(
        """
        longer = len(request['a']) - len(request['b'])
        return dict(longer='A' if longer > 0 else 'B' if longer else 'tie', later='A', kind='k')
        """
    )
    criteria = {
        "longer": None,
        "later": None,
        "kind": {"task": "classify", "classes": ["k", "l"], "thresholds": {"accuracy": {"min": 1}}},
    }
    project.suite(task="pairwise", criteria=criteria, thresholds={"rr": {"min": 0.9}}, judge={"xfail": "later.rr"})
    project.run().assert_outcomes(passed=5, xfailed=1)
    assert [project.row("accuracy_both", criterion=name)["value"] for name in ("longer", "later")] == [1, 0]
    assert len(project.take_calls()) == 18


def test_an_ensemble_averages_scores_and_votes_on_classes(project):
    project.write(
        "off.py", "def judge(request):\n    return dict(coherence=1, fluency=1, summary=dict(score=1), tone='odd')"
    )
    members = {name: ECHO | {"datasets": []} for name in "ab"} | {
        "c": ECHO | {"function": "off.py:judge", "datasets": []}
    }
    project.suite(criteria=CRITERIA, judges={"j": {"kind": "ensemble", "members": list(members)}, **members})
    project.run()
    assert project.row("mae", criterion="fluency")["value"] == pytest.approx(2 / 3)
    assert project.row("accuracy", criterion="tone")["value"] == 1
    assert len(project.take_calls()) == 60


def test_removing_or_loosening_a_criterion_needs_a_reason_and_a_rename_does_not(project):
    project.suite(criteria=CRITERIA, regression={})
    project.run("--judge-update-baseline")
    project.suite(criteria={name: keys for name, keys in CRITERIA.items() if name != "tone"}, regression={})
    assert "guard[j-d-tone]: the gate is weaker" in output(project.run())
    project.suite(criteria=CRITERIA | {"fluency": {"thresholds": {"accuracy": {"min": 0.7}}}}, regression={})
    assert "regression[j-d-fluency]: the gate is weaker than it was: accuracy: min 0.8 -> 0.7" in output(project.run())
    renamed = {"flow": {"gold": "fluency", "field": "fluency", "baseline_from": "fluency"}}
    project.suite(
        criteria={name: keys for name, keys in CRITERIA.items() if name != "fluency"} | renamed, regression={}
    )
    assert project.run().ret == 0


def test_the_default_prompt_the_commands_and_the_fixture(project, capsys):
    project.rows("items.jsonl", [item | {"candidate": f"text {item['n']}"} for item in ITEMS])
    described = CRITERIA | {"fluency": {"description": "How well it reads."}}
    project.suite(criteria=described, judges={"j": ECHO | {"prompt": "default"}, "k": ECHO})
    project.write(
        "test_it.py",
        "def test(load_judge):\n assert load_judge('suite.yaml', 'j', criterion='tone').verdicts()['i59'] == 'odd'",
    )
    project.run().assert_outcomes(passed=19)
    assert [main(["show", "suite.yaml", "--judge=j"]), main(["compare", "reports"]), main(["report"])] == [0, 0, 0]
    main(["audit", "suite.yaml", "--seeds=1"])
    printed = capsys.readouterr().out
    assert '"fluency": one of 1, 2, 3, 4, 5, where 5 is best. How well it reads.\n"summary.score"' in printed
    assert '"tone": one of calm, rude, odd.' in printed
    assert all(f"suite: d, {name}\n" in printed and f"suite [k-d-{name}], with" in printed for name in NAMES)
    assert main(["merge", "reports", "--out=merged"]) == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"criteria": {}}, "needs at least 1 entry"),
        ({"criteria": {"x": {"scale": [1, 2], "fail_at_most": 2}}}, "criteria.x.fail_at_most: every score would be"),
        ({"criteria": {"x": {"field": "a", "pattern": "b"}}}, "criteria.x: give 'pattern' or 'field'"),
        ({"criteria": {"x": None, "y": {"gold": "x", "field": "x"}}}, "the same field and gold as 'x'"),
        ({"thresholds": {}}, "criteria.coherence: no checks apply to this criterion"),
        ({"thresholds": {"rr": {"min": 0.5}}}, "unknown score metric 'rr'"),
        (
            {"thresholds": {"mae": {"max": 3}, "kappa": {"min": 0}}},
            "for the criterion 'coherence', mae runs from 0 to 2",
        ),
        ({"judge": {"xfail": "tone.spearman"}}, "unknown check 'tone.spearman'"),
        ({"judge": {"pattern": "x"}}, "each criterion has its own pattern"),
        (
            {"judge": {"kind": "transformers", "model": "m", "readout": "probabilities"}},
            "criteria need 'readout: generate'",
        ),
        ({"dataset": {"raters": ["r1", "r2"]}}, "each criterion has its own raters"),
    ],
)
def test_what_is_refused(project, keys, message):
    with pytest.raises(SuiteError, match=message):
        project.evaluation(**{"criteria": CRITERIA} | keys)


UNIEVAL = {
    "naturalness": (1, 3, 0.443666, 0.513986, 0.373973),
    "coherence": (1, 3, 0.595143, 0.612942, 0.465915),
    "engagingness": (1, 3, 0.556510, 0.604739, 0.455941),
    "groundedness": (0, 1, 0.536209, 0.574954, 0.451533),
    "understandability": (0, 1, 0.380038, 0.467807, 0.360741),
    "overall": (1, 5, 0.632796, 0.662583, 0.487272),
}


def test_unievals_published_table(workbench, reference_data):
    published = json.loads((reference_data / "as_published/topical_chat_result.json").read_bytes())
    rows = [row | {"id": n} for n, row in enumerate(published)]
    results = judgetests.evaluate(
        {
            "task": "score",
            "criteria": {
                name: {"gold": f"scores.{name}", "scale": {"min": low, "max": high}}
                for name, (low, high, *_) in UNIEVAL.items()
            },
            "datasets": {"chat": {"rows": rows, "cluster": "source", "system": "system_id"}},
            "judges": {
                "unieval": {"kind": "replay", "rows": rows, "columns": {"verdict": "predict_scores"}, "range": "any"}
            },
            "thresholds": {"spearman": {"min": 0.4}},
        }
    )
    assert results.passed
    values = {(row["criterion"], row["metric"]): row["value"] for row in results.rows}
    for name, (_, _, *figures) in UNIEVAL.items():
        assert [values[name, metric] for metric in ("pearson", "spearman", "kendall")] == pytest.approx(
            figures, abs=1e-6
        )
        systems = {row["system_id"] for row in rows}
        totals = [
            [sum(r[key][name] for r in rows if r["system_id"] == system) for system in systems]
            for key in ("scores", "predict_scores")
        ]
        assert values[name, "system_kendall"] == pytest.approx(scipy.stats.kendalltau(*totals).statistic)
