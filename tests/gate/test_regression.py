import json
import random

import pytest

from judgetests.cli.main import main
from judgetests.judges.keys import Keys
from tests.project import ECHO, output

UPDATE = "--judge-update-baseline"
BASELINE = "baselines/suite/j-d.jsonl"
LOOSE = {"accuracy": {"min": 0.3}}


def items(count=100, **changes):
    return [{"id": f"i{n:03}", "n": n, "gold": n % 5 + 1, "kind": "xy"[n % 2], **changes} for n in range(count)]


def suite(project, wrong=range(10), refused=(), **keys):
    """A judge that is right but on `wrong`, which its prompt names."""
    options = {"function": "judge.py:judge", "prompt": f"Be fair.\nMiss {list(wrong)}", **keys.pop("judge", {})}
    project.function(
        f"""
        n = request['n']
        return None if n in {list(refused)} else (n + 2) % 5 + 1 if n in {list(wrong)} else n % 5 + 1
        """
    )
    project.suite(**{"judge": options, "thresholds": LOOSE, "regression": None} | keys)


@pytest.fixture
def recorded(project):
    project.rows("items.jsonl", items())
    suite(project)
    assert f"recorded {BASELINE} with 100 items" in output(project.run(UPDATE))
    return project


def regression(project, *flags):
    project.run(*flags)
    (check,) = [check for check in project.results()["checks"] if check["test"].startswith("regression")]
    return check


def test_a_missing_baseline_fails_with_the_command_and_nothing_else_writes_one(project):
    project.suite(regression={})
    assert "Record it: pytest suite.yaml --judge-update-baseline" in regression(project)["message"]
    assert not (project.path / "baselines").exists()


def test_an_unchanged_judge_is_green_and_the_power_is_stated(recorded):
    result = recorded.run("-v")
    result.assert_outcomes(passed=3)
    assert "Smallest drop that these items can detect (if nothing else changes): accuracy 0.05." in output(result)
    assert f"{BASELINE} is unchanged" in output(recorded.run(UPDATE))


def test_a_failure_says_what_fell_on_which_items_and_what_changed(recorded):
    suite(recorded, wrong=range(1, 20), regression={"wanted_drop": 0.02})
    result = recorded.run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        [
            "regression[[]j-d]: worse than the baseline on accuracy  (100 items compared, alpha 0.05)",
            # 10 lost and 1 gained: p = 12 / 2048, and the differences have a standard error of 0.0321.
            "  accuracy: 0.900 -> 0.810  (-0.090, 95% CI -0.154 to -0.026, p = 0.0059)  <- significant",
            "    Worse on 10 items: i01*",
            "    Better on 1 item: i000",
            "  Smallest drop that these items can detect (4 times in 5, *): accuracy 0.08.",
            "  Detecting a drop of 0.02 in accuracy takes about 1,591 items.",
            "  Changed in the judge:",
            "    code: * -> *",
            "       Be fair.",
            "      -Miss [[]0, 1, *",
            "      +Miss [[]1, 2, *",
        ]
    )


@pytest.mark.parametrize(
    ("wrong", "settings", "status"),
    [
        (range(14), {}, "passed"),  # p = 1/16
        (range(15), {}, "failed"),  # p = 1/32
        (range(5, 17), {}, "passed"),
        (range(0), {}, "passed"),
        (range(15), {"min_drop": 0.05}, "passed"),
        (range(12), {"max_drop": 0.02}, "passed"),
        (range(13), {"max_drop": {"accuracy": 0.02}}, "failed"),
        (range(13), {"max_drop": {"mae": 0.01}}, "failed"),
    ],
)
def test_significance_min_drop_and_max_drop(project, wrong, settings, status):
    project.rows("items.jsonl", items())
    suite(project, regression=settings)
    project.run(UPDATE)
    suite(project, wrong, regression=settings)
    assert regression(project)["status"] == status


def test_a_slice_with_a_threshold_is_compared_on_its_own(recorded):
    traded = [*range(0, 20, 2)]  # As many errors as before, but all in kind=x.
    suite(recorded, traded)
    assert regression(recorded)["status"] == "passed"
    suite(recorded, traded, dataset={"slices": "kind"}, thresholds={"accuracy": {"min": 0.3, "slice": "kind=x"}})
    assert "accuracy.kind.x: 0.900 -> 0.800" in regression(recorded)["message"]
    suite(
        recorded,
        range(0, 40, 2),
        dataset={"slices": "kind"},
        thresholds={"accuracy": {"min": 0.1, "worst_slice": True}},
    )
    check = regression(recorded)
    assert (check["status"], check["changes"][0]["new"]) == ("failed", 0.6)


def test_float_noise_is_not_a_regression(project):
    project.rows("items.jsonl", items())
    thresholds = {"mae": {"max": 1}, "pearson": {"min": 0.5}, "compression": {"min": 0.5}, "kappa": {"min": 0.5}}
    for noise, flags in ((0, [UPDATE]), (1e-3, [])):
        project.function(f"return 3 + (request['n'] % 5 - 2) * (0.8 - {noise})")
        project.suite(thresholds=thresholds, regression={})
        check = regression(project, *flags)
    assert check["status"] == "passed"
    assert check["changes"][0]["p"] < 0.01


@pytest.mark.parametrize(
    ("dtype", "move", "settings", "status"),
    [
        ("bfloat16", 0.15, {}, "passed"),
        ("bfloat16", 0.25, {}, "failed"),
        ("bfloat16", 0.15, {"revision": "another judge"}, "failed"),
        ("float32", 0.15, {}, "failed"),
    ],
)
def test_only_the_same_judges_rounding_in_16_bits_is_ignored(
    project, monkeypatch, capsys, dtype, move, settings, status
):
    monkeypatch.setattr(Keys, "environment", lambda self: {"dtype": dtype})
    project.rows("items.jsonl", items(gold=3))
    project.function("return 3 + float(os.environ['MOVE'])")
    for moved, judge, flags in ((0, {}, [UPDATE]), (move, settings, [])):
        monkeypatch.setenv("MOVE", str(moved))
        project.suite(judge=judge, thresholds={"mae": {"max": 1}}, regression={})
        check = regression(project, *flags)
    assert check["status"] == status
    main(["audit", "suite.yaml", "--seeds=1"])
    assert ("regression fails before any fault" in capsys.readouterr().out) == (status == "failed")


@pytest.mark.parametrize(
    ("today", "settings", "status"),
    [
        ({}, {}, "passed"),
        ({}, {"max_drop": {"fail_recall": 0.02}}, "failed"),
        ({"torch": "2"}, {}, "failed"),
        ({"device": "cpu"}, {}, "failed"),
    ],
)
def test_rounding_excuses_no_change_of_library_or_device_and_no_max_drop(project, monkeypatch, today, settings, status):
    """Eight of twenty failures move from 2.45 to 2.55, and so out of the fail region."""
    project.rows("items.jsonl", [item | {"gold": 2 if item["n"] < 20 else 5} for item in items()])
    project.function("return 5 if request['n'] >= 20 else 2.45 + 0.1 * (request['n'] < int(os.environ['MOVED']))")
    project.suite(thresholds={"fail_recall": {"min": 0.5}}, regression=settings)
    for moved, changed, flags in (("0", {}, [UPDATE]), ("8", today, [])):
        environment = {"dtype": "bfloat16", "torch": "1", "device": "cuda"} | changed
        monkeypatch.setattr(Keys, "environment", lambda self, environment=environment: environment)
        monkeypatch.setenv("MOVED", moved)
        check = regression(project, *flags)
    assert (check["status"], check["changes"][0]["new"]) == (status, 0.6 if status == "failed" else 1)


@pytest.mark.parametrize("invalid", ["worst", "exclude"])
def test_refusing_the_hardest_items_cannot_turn_red_green(recorded, invalid):
    lax = LOOSE | {"invalid_rate": {"max": 0.5}}
    for refused in (range(0), range(16, 20), range(20)):
        suite(recorded, range(20), refused, invalid=invalid, thresholds=lax)
        assert "worse than the baseline (accuracy 0.900 -> 0.800" in regression(recorded)["message"]


def test_without_git_new_items_need_an_update(recorded):
    recorded.rows("items.jsonl", items(130))
    suite(recorded, [*range(10), *range(100, 130)])
    assert "30 new items have no recorded verdicts (i100" in regression(recorded)["message"]
    assert "30 items were added (i100" in output(recorded.run(UPDATE))
    assert regression(recorded)["status"] == "passed"


@pytest.mark.parametrize(("kind", "cells"), [("edited", {"kind": "z"}), ("relabelled", {"gold": 2.5})])
@pytest.mark.parametrize(("changed", "status"), [(5, "passed"), (6, "failed")])
def test_without_git_other_changes_need_an_update_beyond_5_percent(recorded, kind, cells, changed, status):
    recorded.rows("items.jsonl", [item | cells for item in items()[:changed]] + items()[changed:])
    assert regression(recorded)["status"] == status
    assert f"{changed} items were {kind} (i000" in output(recorded.run(UPDATE))
    assert regression(recorded)["status"] == "passed"


@pytest.mark.parametrize("cover", [{"count": 130}, {"new_column": 1}])
def test_an_update_does_not_bury_a_regression(recorded, cover):
    before = (recorded.path / BASELINE).read_bytes()
    recorded.rows("items.jsonl", items(**cover))
    suite(recorded, range(20))
    assert (
        "not recorded: the judge is worse than the baseline (accuracy 0.900 -> 0.800)"
        in regression(recorded, UPDATE)["message"]
    )
    assert (recorded.path / BASELINE).read_bytes() == before
    assert regression(recorded)["status"] == "failed"

    assert regression(recorded, UPDATE, "--judge-accept-regression", "A cheaper model")["status"] == "passed"
    suite(recorded, range(19))
    recorded.run(UPDATE)
    assert "A cheaper model" in (recorded.path / BASELINE).read_text()
    assert regression(recorded)["status"] == "passed"


@pytest.mark.parametrize("flags", [["--judge-accept-regression", "why"], [UPDATE, "--judge-accept-regression", " "]])
def test_accepting_needs_an_update_and_a_reason(recorded, flags):
    assert recorded.run(*flags).ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("body", ["assert request['n'] < 50\nreturn 3", "return 3"])
def test_a_run_that_errored_or_is_undefined_is_not_recorded(recorded, body):
    before = (recorded.path / BASELINE).read_bytes()
    suite(recorded, thresholds={"pearson": {"min": 0}})
    recorded.function(body)
    assert recorded.run(UPDATE, "--judge-accept-regression", "anything").ret == 1
    assert (recorded.path / BASELINE).read_bytes() == before


def test_too_few_clusters_to_ever_fail_is_not_green(recorded):
    suite(recorded, dataset={"cluster": "kind"})
    assert "that takes 5 independent items or clusters, and there are 2" in regression(recorded)["message"]


def test_a_slice_too_small_to_fail_claims_no_power(recorded):
    thresholds = {"accuracy": [{"min": 0.3}, {"min": 0.1, "slice": "n=50"}]}
    suite(recorded, dataset={"slices": "n"}, thresholds=thresholds)
    assert "accuracy 0.05, accuracy.n.50 none" in regression(recorded)["note"]


@pytest.mark.parametrize("metric", ["pearson", "spearman", "kendall"])
def test_a_drop_in_correlation_is_seen_through_a_change_of_level_and_spread(project, metric):
    project.rows("items.jsonl", items(200))
    project.suite(thresholds={metric: {"min": 0}}, regression={})
    steps = [
        ("3 + {}", 0.15, [UPDATE], "passed"),
        ("4.5 + {} / 4", 0.15, [], "passed"),
        ("4.5 + {} / 4", 0.3, [], "failed"),
    ]
    for form, noise, flags, status in steps:
        signal = f"((request['n'] % 5 - 2) * 0.4 + random.Random(request['n']).gauss(0, {noise}))"
        project.function("import random\nreturn " + form.format(signal))
        assert regression(project, *flags)["status"] == status


@pytest.mark.parametrize("cover", ["relabel", "new ids", "new scale", "mistyped rename"])
def test_an_update_that_could_hide_a_regression_needs_a_reason(recorded, cover):
    changed = {"relabel": lambda item: {"gold": item["gold"] * 0.99 + 0.02}, "new ids": lambda item: {"id": item["n"]}}
    recorded.rows("items.jsonl", [item | changed.get(cover, lambda item: {})(item) for item in items()])
    keys = {
        "new scale": {"scale": [1, 2, 3, 4, 5, 6]},
        "mistyped rename": {"judges": {"k": ECHO | {"baseline_from": "i"}}},
    }
    suite(recorded, range(30), **keys.get(cover, {}))
    assert "not recorded" in regression(recorded, UPDATE)["message"]
    assert regression(recorded)["status"] == "failed"
    assert regression(recorded, UPDATE, "--judge-accept-regression", "Meant")["status"] == "passed"


def test_the_file_is_sorted_checksummed_and_survives_windows_line_ends(recorded):
    path = recorded.path / BASELINE
    text = path.read_text()
    records = [json.loads(line) for line in text.splitlines()]
    assert records[0]["format"] == 3
    assert [record["id"] for record in records if "id" in record] == [item["id"] for item in items()]
    assert str(recorded.path) not in text
    path.write_bytes(text.replace("\n", "\r\n").encode())
    assert regression(recorded)["status"] == "passed"
    for damaged in (text.replace("[5.0]", "[4.0]", 1), "<<<<<<< ours\n" + text, ""):
        path.write_text(damaged)
        assert "does not match its checksum" in regression(recorded, UPDATE)["message"]
    path.write_text(text.replace('"format": 3', '"format": 99'))
    assert "needs a newer judgetests" in regression(recorded, UPDATE, "--judge-accept-regression", "x")["message"]


def test_a_baseline_follows_a_rename_and_is_then_reported_unused(recorded):
    renamed = {"kind": "python", "function": "judge.py:judge", "baseline_from": "j"}
    suite(recorded, range(20), judges={"k": renamed})
    assert "worse than the baseline" in regression(recorded)["message"]
    assert recorded.results()["unused_baselines"] == []
    suite(recorded, judges={"k": renamed})
    recorded.run(UPDATE)
    assert f"Unused baseline, which can be deleted: {BASELINE}" in output(recorded.run())
    assert "Unused" not in output(recorded.run("-k", "accuracy"))


def test_the_verdict_is_the_same_under_selection_workers_and_shuffled_rows(project):
    echo = {"kind": "python", "function": "judge.py:judge"}
    project.rows("items.jsonl", items(300))
    suite(project, range(30), judges={"j": echo, "k": echo})
    project.run(UPDATE)
    suite(project, range(8, 48), judges={"j": echo, "k": echo})  # 18 lost, 8 gained: p = 0.038, and alpha is 0.025.

    def of_j(run, *flags):
        run(*flags)
        return next(check for check in project.results()["checks"] if check["test"] == "regression[j-d]")

    whole = of_j(project.run)
    assert whole["status"] == "passed"
    assert 0.025 < whole["changes"][0]["p"] < 0.05
    assert of_j(project.run, "-k", "regression and j-d") == of_j(project.run_apart, "-n", "2") == whole
    project.rows("items.jsonl", random.Random(0).sample(items(300), 300))
    assert of_j(project.run) == whole


@pytest.mark.parametrize(
    ("verdict", "marks", "message"),
    [
        ("2", ["yes", ""], "all 1 marked item judged rightly"),
        ("3", ["x", "no"], "1 of 1 marked item judged wrongly\n  a (gold 1, judged 3)"),
        ("None", [True, False], "a (gold 1, judged invalid)"),
        ("1", [0, None], "marks no item"),
        ("1", ["maybe", 0], "line 1: item 'a': critical is 'maybe'"),
    ],
)
def test_must_pass_is_a_test_of_its_own(project, verdict, marks, message):
    project.rows("items.jsonl", [{"id": i, "gold": 1, "critical": mark} for i, mark in zip("ab", marks, strict=True)])
    project.function(f"assert 'critical' not in request.fields\nreturn {verdict} if request.item_id == 'a' else 5")
    project.suite(dataset={"must_pass": "critical"}, thresholds={})
    assert (project.run("-k", "must_pass[").ret == 0) == ("rightly" in message)
    assert message in project.results()["checks"][0]["message"]


@pytest.mark.parametrize(
    ("baseline", "today", "status", "moved"),
    [
        ("gpt4-metrics-reference", "gpt4", "failed", ["Worse on 20 items", "Better on 6 items"]),
        ("gpt4-metrics-reference", "gpt4-metrics-reference", "passed", []),
        ("gpt4", "gpt4-cot", "passed", ["Worse on 20 items", "Better on 13 items"]),
        ("gpt4", "gpt4-metrics-reference", "passed", ["Worse on 6 items", "Better on 20 items"]),
    ],
)
def test_llmbar(project, reference_data, baseline, today, status, moved):
    for name, flags in ((baseline, [UPDATE]), (today, [])):
        judge = {"kind": "replay", "path": f"{reference_data}/llmbar/verdicts/{name}.jsonl"}
        project.suite(
            task="pairwise", dataset={"path": f"{reference_data}/llmbar/pairs.jsonl"}, judge=judge, regression={}
        )
        check = regression(project, *flags)
    assert check["status"] == status
    assert all(words in check["message"] for words in moved)


def test_a_collapsed_judge_is_told_what_one_missed_failure_costs(project):
    project.rows("items.jsonl", [{"id": n, "gold": 1 + 4 * (n % 2)} for n in range(60)])
    project.function("return 5 if os.path.exists('worse') or int(request.item_id) % 2 else 1")
    project.suite(thresholds={"fail_recall": {"min": 0.5}}, regression={})
    project.run(UPDATE)
    project.write("worse", "")
    project.run()
    (change,) = [c for check in project.results()["checks"] for c in check["changes"] if c["name"] == "fail_recall"]
    assert change["detectable"] == pytest.approx(5 / 30)  # At alpha 0.05, five of the 30 failures must be missed.
