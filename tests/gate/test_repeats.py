import json
import shutil
from collections import Counter

import numpy as np
import pytest

import judgetests
from benchmarks import repeats as simulation
from benchmarks.harness import evaluations_of
from judgetests.cli.main import main
from judgetests.stats import paired
from judgetests.stats.statistic import mean
from tests.gate.test_regression import BASELINE, UPDATE, regression
from tests.project import ECHO, output

GATE = {"thresholds": {"accuracy": {"min": 0.1}}, "regression": {"repeats": 5}}
UNSURE = [[0, 1], [2], [3, 4], [5], [6, 7]]
"""The items that the baseline's judge misses, in each of its readings."""
ONCE_WORSE = [[*range(20, 25)], [0], [1], [2], [3]]
ALWAYS_A_LITTLE_WORSE = [[*missed, *range(20, 27)] for missed in UNSURE]


def judge(project, missed, **keys):
    """What it misses is outside its code, as with a server that changes behind its name."""
    project.write("missed.json", json.dumps(missed))
    project.function(
        """
        import json
        n = request['n']
        return (n + 2 * (n in json.load(open('missed.json'))[request.repeat])) % 5 + 1
        """
    )
    project.suite(**GATE | keys)


@pytest.fixture
def items(project):
    project.rows("items.jsonl", [{"id": f"i{n:03}", "n": n, "gold": n % 5 + 1} for n in range(100)])
    return project


@pytest.fixture
def recorded(items):
    judge(items, UNSURE)
    assert f"recorded {BASELINE} with 100 items and 5 readings of each" in output(items.run(UPDATE))
    assert len(items.take_calls()) == 500
    return items


def test_a_run_that_is_not_in_doubt_asks_once(recorded):
    judge(recorded, UNSURE[1:])
    check = regression(recorded)
    assert (check["status"], len(recorded.take_calls())) == ("passed", 100)
    assert "Took 1 reading of each item, of at most 5." in check["note"]
    assert (check["changes"][0]["old"], check["changes"][0]["new"]) == pytest.approx((1 - 8 / 500, 0.99))


def test_an_unlucky_reading_is_outweighed_and_thresholds_still_see_it_alone(recorded):
    judge(recorded, ONCE_WORSE)
    check, calls = regression(recorded), len(recorded.take_calls())
    assert check["status"] == "passed"
    assert calls > 100
    assert f"Took {calls // 100} readings of each item" in check["note"]
    assert recorded.row("accuracy")["value"] == 0.95
    assert recorded.results()["cells"][0]["readings"] == {"anchor": 100}
    assert recorded.results()["cells"][0]["computed"] == calls


@pytest.mark.parametrize("flags", [[], ["-k", "regression"], ["-n", "2"]])
def test_a_small_lasting_drop_is_red_however_the_tests_are_run(recorded, flags):
    judge(recorded, ALWAYS_A_LITTLE_WORSE)
    check = regression(recorded, *flags)
    assert (check["status"], len(recorded.take_calls())) == ("failed", 500)
    # Seven items got worse and none better. As 35 independent readings, p would be 1 / 2 ** 35.
    assert check["changes"][0]["p"] == pytest.approx(1 / 2**7, abs=0.006)
    assert "accuracy: 0.984 -> 0.914" in check["message"]
    assert "Worse on 7 items" in check["message"]


def test_a_large_drop_is_red_at_once(recorded):
    judge(recorded, [[*range(20, 50)]])
    assert (regression(recorded)["status"], len(recorded.take_calls())) == ("failed", 100)


def test_a_judge_whose_repeats_all_agree_is_asked_once(items):
    judge(items, [[0]] * 5)
    items.run(UPDATE)
    assert (items.path / BASELINE).read_text().count('"repeats"') == 2  # The count, and the suite's setting.
    items.take_calls()
    judge(items, [[0, 20, 21, 22, 23]])
    assert "as the baseline's 5 all agree" in regression(items)["note"]
    assert len(items.take_calls()) == 100


def test_a_baseline_with_one_reading_gates_and_an_update_adds_the_rest(items):
    judge(items, UNSURE, regression={})
    items.run(UPDATE)
    items.take_calls()
    judge(items, ALWAYS_A_LITTLE_WORSE)
    check = regression(items)
    assert (check["status"], len(items.take_calls())) == ("failed", 100)
    judge(items, UNSURE[::-1])
    assert "the baseline holds one. To record 5: pytest" in regression(items)["note"]
    assert "5 readings of each" in output(items.run(UPDATE))
    judge(items, [[]])
    # The first reading stays, and misses 2. Today's further four miss 1, 2, 1 and 2.
    assert regression(items)["changes"][0]["old"] == pytest.approx(1 - 8 / 500)


def test_turning_repeats_on_does_not_lower_the_reference_to_a_slightly_worse_judge(items):
    judge(items, [[]], regression={})
    items.run(UPDATE)
    judge(items, [[1, 2, 3]] * 5, judge={"prompt": "Reworded."})
    assert "It keeps 1 reading of each item" in output(items.run(UPDATE))
    assert regression(items)["changes"][0]["old"] == 1


def test_an_update_keeps_every_reading_of_the_reference(recorded):
    judge(recorded, [[10, 11]] * 5)
    recorded.run(UPDATE)
    judge(recorded, [[]])
    assert regression(recorded)["changes"][0]["old"] == pytest.approx(1 - 8 / 500)


def test_an_update_needs_a_reason_for_a_drop_that_only_the_repeats_show(recorded):
    judge(recorded, [[0], *ALWAYS_A_LITTLE_WORSE[1:]], judge={"prompt": "Reworded."})
    assert "not recorded: the judge is worse" in regression(recorded, UPDATE)["message"]


def test_fewer_repeats_weaken_the_gate(recorded):
    judge(recorded, UNSURE, regression={"repeats": 2})
    assert "regression: repeats 5 -> 2" in regression(recorded)["message"]


def test_the_plan_gives_the_least_and_the_most(recorded):
    recorded.run("--judge-plan").stdout.re_match_lines([r"suite \[j-d\] +100 to 500 +0 +0"])
    recorded.run("--judge-plan", UPDATE).stdout.re_match_lines([r"suite \[j-d\] +100 to 500 +0 +0"])
    assert not recorded.take_calls()


def test_stored_replies_give_the_baseline_again(items):
    judge(items, [[*range(9)], [], [], [], []], judge={"revision": "1"})
    items.run(UPDATE)
    items.take_calls()
    check = regression(items)
    assert (check["status"], check["changes"][0]["drop"], items.take_calls()) == ("passed", 0, [])


def test_a_judge_that_fails_on_a_repeat_does_not_pass(recorded):
    judge(recorded, ONCE_WORSE[:1])
    assert regression(recorded)["status"] == "error"


def test_only_what_a_compared_metric_reads_is_repeated(project):
    project.pairwise_suite(**GATE)
    project.run(UPDATE)
    assert Counter(call.split()[1] for call in project.take_calls()) == {"anchor": 50, "position_flip": 10}
    shutil.rmtree(project.path / "baselines")
    project.pairwise_suite(**GATE | {"thresholds": {"rr": {"min": 0.5}, "accuracy": {"min": 0.5}}})
    project.run(UPDATE)
    assert Counter(call.split()[1] for call in project.take_calls()) == {"anchor": 50, "position_flip": 50}


def test_an_ensemble_repeats_its_live_members_and_a_replay_is_read_once(items):
    items.rows("said.jsonl", [{"id": f"i{n:03}", "verdict": n % 5 + 1} for n in range(100)])
    judges = {
        "live": ECHO,
        "recorded": {"kind": "replay", "path": "said.jsonl"},
        "both": {"kind": "ensemble", "members": ["live", "recorded"]},
    }
    judge(items, UNSURE, judges=judges)
    items.run(UPDATE)
    assert len(items.take_calls()) == 500
    held = {name: (items.path / f"baselines/suite/{name}-d.jsonl").read_text() for name in judges}
    assert [text.count('"repeats": {') for text in held.values()] == [8, 0, 8]
    assert '{"repeats": 5}' not in held["recorded"].splitlines()


def test_the_audit_does_not_take_an_unlucky_reading_for_a_red_gate(recorded, capsys):
    judge(recorded, [[*range(20, 28), 0, 1], [], [], [], []])
    recorded.run()
    main(["audit", "suite.yaml", "--seeds", "1"])
    said = capsys.readouterr().out
    assert "Caught by" in said
    assert "fails before any fault" not in said


def test_criteria_share_their_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = []

    def both(request):
        calls.append(request.seed)
        return dict.fromkeys("xy", (request["n"] + (request["n"] == request.repeat)) % 5 + 1)

    rows = [{"id": n, "n": n, "x": n % 5 + 1, "y": n % 5 + 1} for n in range(30)]
    suite = GATE | {
        "task": "score",
        "criteria": {"x": {"gold": "x"}, "y": {"gold": "y"}},
        "datasets": {"d": {"rows": rows}},
        "judges": {"j": {"kind": "python", "function": both}},
    }
    assert judgetests.evaluate(suite, update_baseline=True).passed
    assert len(calls) == len(set(calls)) == 150


def test_a_noisy_judge_is_told_what_repeats_would_buy_and_a_steady_one_is_not(items):
    judge(items, [[*range(15)]], regression={})
    items.run(UPDATE)
    assert "repeats" not in regression(items)["note"]
    judge(items, [[*range(15, 30)]], regression={})
    # 30 differences of 1 give a standard error of 0.055. 2.49 of those, and then (0.84 + 0.84) x root 0.6 of them.
    assert "a drop of about 0.072 in accuracy instead of 0.14" in regression(items)["note"]


def test_a_gain_is_shown_in_the_terminal(items):
    judge(items, [[*range(20)]], regression={})
    items.run(UPDATE)
    judge(items, [[*range(6)]], regression={})
    assert "Better than the baseline: accuracy 0.800 -> 0.940. To hold the judge to that" in output(items.run())


@pytest.mark.parametrize(("old", "new"), [(5, 1), (5, 2), (3, 3), (2, 4)])
def test_the_test_on_means_is_the_sign_flip_test_of_each_items_mean_difference(old, new):
    from scipy.stats import permutation_test

    random = np.random.default_rng(old + new)
    before, after = random.normal(0.4, 1, (old, 10)), random.normal(0, 1, (new, 10))
    pair = paired.averaged(lambda i, j: paired.Paired(mean(np.r_[before[i], after[j]])), old, new)
    differences = before.mean(axis=0) - after.mean(axis=0)
    expected = permutation_test((differences,), np.mean, permutation_type="samples", alternative="greater")
    assert pair.drop == pytest.approx(differences.mean())
    assert pair.spread(np.arange(10), 0)[0] == pytest.approx(differences.std(ddof=1) / 10**0.5)
    (p,) = paired.permutation_p_values([pair], np.arange(10), np.ones(10, bool), alpha=0.05, seed=0)
    assert p == pytest.approx(expected.pvalue)


def test_repeats_find_more_drops_for_few_more_requests():
    (evaluation,) = evaluations_of(task="pairwise", perturbations=[], regression={"metrics": ["accuracy"]})
    chances, random = np.repeat([1, 0.75, 0.5, 0.25, 0], [305, 30, 30, 20, 34]), np.random.default_rng(0)

    def runs(factor):
        judges = simulation.on_pairs(chances, lambda chance, _: chance * factor, random)
        return np.mean([simulation.gate(evaluation, *judges, 5) for _ in range(100)], axis=0)

    (false_alarms, readings), (found, _) = runs(1), runs(1 - 0.03 / 0.83)
    assert (false_alarms <= 0.05, readings <= 1.6, found >= 0.95) == (True, True, True)


@pytest.mark.parametrize(("prompt", "status", "calls"), [(None, "passed", 100), ("Reworded.", "failed", 500)])
def test_a_lucky_first_reading_does_not_pass_a_judge_that_was_changed(recorded, prompt, status, calls):
    judge(recorded, [[0], *ALWAYS_A_LITTLE_WORSE[1:]], judge={"prompt": prompt})
    assert (regression(recorded)["status"], len(recorded.take_calls())) == (status, calls)


def test_a_changed_judge_that_is_as_steady_as_the_baselines_is_asked_twice(items):
    judge(items, [[0]] * 5)
    items.run(UPDATE)
    items.take_calls()
    judge(items, [[1]] * 5, judge={"prompt": "Reworded."})
    assert (regression(items)["status"], len(items.take_calls())) == ("passed", 200)


def test_a_significant_drop_has_an_interval_without_zero(items):
    judge(items, [[*range(40, 60)]], regression={})
    items.run(UPDATE)
    judge(items, [[*range(27), *range(40, 45)]], regression={})  # 27 lost and 15 won: an exact p of 0.044.
    check = regression(items)
    # The jackknife's 95% interval, -0.12 +- 0.127, includes zero.
    assert (check["status"], check["changes"][0]["ci_level"], check["changes"][0]["ci"][1] < 0) == ("failed", 0.9, True)
    assert "(-0.120, 90% CI -0.23" in check["message"]


@pytest.mark.parametrize("chance", [0.9, 0.97])
def test_a_judge_that_is_a_little_unsure_of_every_item_costs_no_more(chance):
    (evaluation,) = evaluations_of(task="pairwise", perturbations=[], regression={"metrics": ["accuracy"]})
    judges = simulation.on_pairs(np.full(400, chance), lambda same, _: same, np.random.default_rng(0))
    assert np.mean([simulation.gate(evaluation, *judges, 5)[1] for _ in range(60)]) <= 1.6


def test_raising_repeats_does_not_lower_the_reference_to_a_judge_that_has_drifted(recorded):
    judge(recorded, [[*missed, 20, 21, 22] for missed in UNSURE * 2], regression={"repeats": 10})
    assert "It keeps 5 readings of each item, as today's are worse" in output(recorded.run(UPDATE))
    assert regression(recorded)["changes"][0]["old"] == pytest.approx(1 - 8 / 500)


def test_a_lone_reading_is_not_joined_by_those_of_a_judge_that_has_drifted(items):
    judge(items, [[]], regression={})
    items.run(UPDATE)
    judge(items, [[*range(3 * n, 3 * n + 3)] for n in range(5)])
    assert "It keeps 1 reading of each item" in output(items.run(UPDATE))


def test_the_report_says_which_figures_are_means(recorded):
    judge(recorded, ALWAYS_A_LITTLE_WORSE)
    recorded.run()
    assert (
        "over 5 readings of each item in the baseline, and 5 today"
        in (recorded.path / "reports/index.html").read_text()
    )
    assert "The judge was asked again, to rule out noise." in (recorded.path / "reports/summary.md").read_text()


def test_a_noisy_judge_must_fall_further_than_max_drop_to_be_caught_4_times_in_5(items):
    judge(items, [[*range(15)]], regression={"max_drop": 0.01})
    items.run(UPDATE)
    judge(items, [[*range(15, 30)]], regression={"max_drop": 0.01})
    error = (30 / 99 / 100) ** 0.5
    assert regression(items)["changes"][0]["detectable"] == pytest.approx(0.01 + 0.8416 * error, abs=1e-4)
