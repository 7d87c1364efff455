"""`task: classify`, wherever the other tasks work."""

import math
import re
import shlex
from itertools import permutations

import pytest
import yaml
from sklearn import metrics

import judgetests
from benchmarks.stub_server import completion
from judgetests.base.errors import SuiteError
from judgetests.cli.main import main
from tests.judges.endpoint.served import endpoint, prompt
from tests.project import ECHO, output

CLASSES = ["cat", "dog", "bird"]
# Every tenth guess is the next class.
ITEMS = [
    {
        "id": f"i{n:02}",
        "n": n,
        "gold": CLASSES[n % 3],
        "guess": CLASSES[(n + (n % 10 == 0)) % 3],
        "half": "xy"[n // 30],
        "candidate": f"text {n}",
    }
    for n in range(60)
]
GOLD, GUESSES = ([item[key] for item in ITEMS] for key in ("gold", "guess"))
KEYS = {"task": "classify", "classes": CLASSES}


@pytest.fixture
def project(project):
    project.rows("items.jsonl", ITEMS)
    return project


def verdicts(project, **keys):
    seen = project.observe(**KEYS | keys)
    return [seen.task.json_value(value) for value in seen.anchor]


def test_rows_and_test_ids(project):
    recall = [{"min": 0.9, "class": "DOG"}, {"min": 0.95, "class": "cat"}]
    project.suite(**KEYS, thresholds={"kappa": {"min": 0.8}, "recall": recall, "f1": {"min": 0.95}})
    result = project.run()
    result.assert_outcomes(passed=3, failed=2)
    assert "recall.cat[j-d]: 0.90 is below the minimum 0.95" in output(result)
    assert "'cat' judged 'dog' (2 times)" in output(result)
    assert project.row("kappa")["value"] == pytest.approx(metrics.cohen_kappa_score(GOLD, GUESSES))
    assert (project.row("kappa")["class"], project.row("kappa")["criterion"]) == (None, None)
    assert [project.row("recall", **{"class": name})["status"] for name in CLASSES] == ["failed", "passed", None]


def test_a_threshold_with_no_class_holds_for_each(project):
    project.function("return 'cat' if request['guess'] == 'bird' and request['n'] < 30 else request['guess']")
    project.suite(**KEYS, thresholds={"recall": {"min": 0.8}})
    assert re.search(r"recall\[j-d\]: 0.45 is below .* for the class 'bird'", output(project.run()))


def test_no_row_and_no_baseline_depends_on_the_order_of_classes(workbench):
    rows = [item | {"guess": None} if item["n"] % 25 == 0 else item for item in ITEMS]

    def run(order, **options):
        keys = {"datasets": {"d": {"rows": rows, "slices": "half"}}, "judges": {"j": lambda request: request["guess"]}}
        gates = {"thresholds": {"kappa": {"min": 0.5}}, "regression": {}}
        return judgetests.evaluate(KEYS | {"classes": order} | keys | gates, **options)

    first = run(CLASSES, update_baseline=True)
    for order in permutations(CLASSES):
        results = run(order)
        assert (results.passed, results.rows) == (True, first.rows)


@pytest.mark.parametrize(
    ("chances", "verdict"),
    [({"cat": 0.5, "bird": 0.5}, None), ({"cat": 0.4, "bird": 0.45, "dog": 0.15}, "bird"), ({"dog": 0.2}, "dog")],
)
def test_probabilities_are_never_averaged(project, chances, verdict):
    logprobs = {name: math.log(chance) for name, chance in chances.items()}
    project.function(f"return {logprobs} if request['n'] else 'cat'")
    assert verdicts(project)[1] == verdict


def test_the_probabilities_of_two_words_for_one_class_add_up(project):
    project.function(f"return dict(kitten={math.log(0.3)}, tom={math.log(0.3)}, hound={math.log(0.4)})")
    assert set(verdicts(project, judge={"labels": {"kitten": "cat", "tom": "cat", "hound": "dog"}})) == {"cat"}


@pytest.mark.parametrize(
    ("classes", "returned", "verdict"),
    [
        ([10, 30, 20], 20, "20"),
        ([10, 30, 20], 2, None),
        ([10, 30, 20], 25, None),
        (CLASSES, 1, None),
        ([True, False], False, "false"),
        (["C", "C++", "C#"], "C++", "C++"),
        (["(none)", "some"], "(none)", "(none)"),
        (["café", "thé"], '{"label": "caf\\u00e9"}', "café"),
        (["supported", "not supported"], "Verdict: not supported", "not supported"),
        (["first class", "economy"], "first class\n", "first class"),
        (["first class", "economy"], "Class: first class\nIt has wide seats.", "first class"),
        (CLASSES, "Cat, dog and bird are all absent.", None),
        (CLASSES, "Cat, in any form, is absent.", None),
        (CLASSES, "Cat, because it purrs.", "cat"),
        (CLASSES, "Cat. But it barks, so dog fits better.", None),
        (CLASSES, "Category: cat; dog", None),
        (CLASSES, "### Category\nbird", "bird"),
        (CLASSES, "It barks, and should be classified as dog.", "dog"),
        (CLASSES, "I don't think the class is dog.", None),
        (CLASSES, '{"intent": "dog", "score": 0.9}', "dog"),
        ([0, 1, 2], '{"label": 2, "score": 1}', "2"),
        ([0, 1, 2], '{"topic": 2, "score": 1}', None),
        ([0, 1, 2], '{"score": 1}', "1"),
        (["supported", "partially supported"], "Verdict: supported, partially", None),
        (["hate", "hate/threatening"], "Category: hate (threatening)", None),
        (["top_up", "top_up_failed"], "top\\_up\\_failed", "top_up_failed"),
        (["autre", "résiliation"], "re\u0301siliation", "résiliation"),
        (CLASSES, "<category>dog</category>", "dog"),
        (CLASSES, "It might be a cat or a dog.", None),
        (CLASSES, "It has feathers, unlike a cat.\nClass: bird", "bird"),
        (CLASSES, '{"reason": "no cat barks", "category": "dog"}', "dog"),
    ],
)
def test_reading_a_class(project, classes, returned, verdict):
    project.rows("items.jsonl", [{"id": n, "n": n, "gold": classes[n]} for n in (0, 1)])
    project.function(f"return {returned!r} if request['n'] else {classes[0]!r}")
    assert verdicts(project, classes=classes)[1] == verdict


def test_an_ensemble_votes_and_a_tie_is_invalid(project):
    votes = [("cat", "bird", "bird"), ("cat", "dog", "bird"), ("dog", "dog", None)]
    members = {
        f"m{n}": {
            "kind": "replay",
            "rows": [{"id": k, "verdict": own[n]} for k, own in enumerate(votes)],
            "datasets": [],
        }
        for n in range(3)
    }
    project.rows("items.jsonl", [{"id": k, "gold": "cat"} for k in range(3)])
    judges = {"panel": {"kind": "ensemble", "members": list(members), "combine": "vote"}} | members
    assert verdicts(project, judges=judges) == ["bird", None, None]
    assert "(1, 2). Most often, the members' votes are tied" in output(project.run())


def test_the_default_prompt_and_a_judge_that_picks_the_first_class_listed(project, serve):
    server = serve(lambda body: completion(re.search(r"The classes: (\w+)", prompt(body))[1]))
    judge = endpoint(server, prompt="default")
    project.suite(**KEYS, judge=judge, perturbations="all", thresholds={"flip_rate": {"max": 0.1}})
    result = project.run()
    assert "The classes: cat, dog, bird.\n\nText: text 0\nClass:" in "".join(map(prompt, server.bodies))
    assert project.row("flip_rate", perturbation="option_swap")["value"] > 0.5
    assert project.row("flip_rate", perturbation="rubric_paraphrase")["value"] == 0
    assert "Moved most by option_swap" in output(result)


def test_slices_and_must_pass(project):
    project.rows("items.jsonl", [item | {"key": item["n"] in (1, 10)} for item in ITEMS])
    thresholds = {"accuracy": {"min": 0.9, "worst_slice": True}}
    project.suite(**KEYS, dataset={"slices": "half", "must_pass": "key"}, thresholds=thresholds)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert "i10 (gold dog, judged bird)" in output(result)


def test_a_drop_in_one_of_many_classes_is_red(project):
    """Neighbours in the alphabet are no nearer than any two classes."""
    names = [f"c{n:03}" for n in range(250)]
    project.rows("items.jsonl", [{"id": n, "n": n, "gold": names[n % 249]} for n in range(300)])
    project.suite(task="classify", classes=names, thresholds={}, regression={"metrics": ["accuracy", "macro_f1"]})
    project.function("return f\"c{request['n'] % 249:03}\"")
    assert project.run("--judge-update-baseline").ret == 0
    assert '"gold": "c007"' in (project.path / "baselines/suite/j-d.jsonl").read_text()
    project.function("return f\"c{request['n'] % 249 + (request['n'] < 20):03}\"")
    printed = output(project.run())
    assert "accuracy: 1.000 -> 0.933" in printed
    assert "Worse on 20 items" in printed


def test_a_drop_in_a_class_that_is_not_the_worst_is_red_and_named(project, capsys):
    weak = "if request['gold_again'] == 'bird' and request['n'] < 40:\n    return 'dog'\n"
    project.rows("items.jsonl", [item | {"gold_again": item["gold"]} for item in ITEMS])
    project.function(weak + "return request['gold_again']")
    project.suite(**KEYS, thresholds={"recall": {"min": 0.3}}, regression={})
    project.run("--judge-update-baseline", "--judge-report=before")
    project.function(weak + "return 'dog' if request['n'] < 30 else request['gold_again']")
    assert "worse than the baseline on recall.cat  (" in output(project.run())
    assert main(["compare", "before", "reports"]) == 0
    assert re.search(r"recall.cat +reports +0.500 +1.000", capsys.readouterr().out)


def test_classes_that_differ_only_in_signs_each_get_a_test(project):
    project.rows("items.jsonl", [{"id": n, "gold": sign, "guess": sign} for n, sign in enumerate("<=>")])
    project.suite(task="classify", classes=list("<=>"), thresholds={"f1": [{"min": 1, "class": one} for one in "<=>"]})
    project.run().assert_outcomes(passed=4)


def test_another_set_of_classes_needs_a_reason(project):
    project.suite(**KEYS, regression={})
    project.run("--judge-update-baseline")
    project.suite(**KEYS | {"classes": [*CLASSES, "ant"]}, regression={})
    assert "classes bird, cat, dog -> ant, bird, cat, dog" in output(project.run())
    assert project.run("--judge-update-baseline", "--judge-accept-regression=a new class").ret == 0
    assert project.run().ret == 0


def test_audit_compare_and_the_page(project, capsys):
    project.write("other.py", "def judge(request):\n    return 'cat' if request['n'] < 30 else request['guess']")
    other = ECHO | {"function": "other.py:judge", "xfail": "kappa"}
    project.suite(**KEYS, judges={"j": ECHO, "k": other}, thresholds={"kappa": {"min": 0.8}})
    assert project.run().ret == 0
    assert main(["audit", "suite.yaml", "--seeds=3"]) == main(["compare", "reports", "--metric=accuracy"]) == 0
    printed = re.sub(" +", " ", capsys.readouterr().out)
    assert re.search(r"blind to one class \(\w+\) kappa\n constant \(always \w+\) kappa", printed)
    assert f"accuracy k {(10 + 27) / 60:.3f} 0.900" in printed
    page = (project.path / "reports/index.html").read_text()
    assert ("Confusion matrix" in page, "<summary>Classes" in page, "Reliability" in page) == (True, True, False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"classes": None}, "give two or more different classes"),
        ({"classes": ["big cat", "Big_cat"]}, "'big cat' and 'Big_cat' are read as one class"),
        ({"scale": CLASSES}, "List them under 'classes'"),
        ({"task": "score"}, "classes need 'task: classify'"),
        ({"calibration": {}}, "only scores can be calibrated"),
        ({"thresholds": {"pearson": {"min": 0.5}}}, "unknown classify metric 'pearson'"),
        ({"thresholds": {"recall": {"min": 0.5, "class": "dgo"}}}, "unknown class 'dgo'. Did you mean 'dog'"),
        ({"thresholds": {"kappa": {"min": 0.5, "class": "dog"}}}, "not measured for a single class"),
        ({"thresholds": {"kappa": {"min": 0.5, "estimate": "mean"}}}, "'estimate' does not apply"),
        ({"judge": {"pick": "expected"}}, "no highest and no mean"),
        ({"judge": {"best_of": "reference"}}, "no highest and no mean"),
        ({"judge": {"range": [0, 1]}}, "it has no range"),
    ],
)
def test_what_would_order_the_classes_is_refused(project, keys, message):
    with pytest.raises(SuiteError, match=message):
        project.evaluation(**KEYS | keys)


@pytest.mark.parametrize(
    "labels", [["Billing", "Refund", "Spam"], ["maybe", "no", "yes"], ["bad", "good", "off topic"]]
)
def test_init_asks_whether_words_of_unknown_order_are_classes(project, capsys, labels):
    rows = (f"{n},text {n},{labels[n % 3]},{labels[(n + (n == 0)) % 3]}\n" for n in range(30))
    project.write("tickets.csv", "id,text,label,prediction\n" + "".join(rows))
    assert main(["init", "tickets.csv"]) == 2
    assert shlex.join(["--classes", ",".join(labels)]) in capsys.readouterr().err
    assert main(["init", "tickets.csv", "--classes", ",".join(labels)]) == 0
    suite = yaml.safe_load((project.path / "suites/tickets.yaml").read_text())
    assert (suite["task"], suite["classes"]) == ("classify", labels)
    assert project.run("suites").ret == 0
    assert project.row("accuracy")["value"] == pytest.approx(29 / 30)
