import re

import pytest
import scipy.stats

from judgetests.cli.main import main

ITEMS = [
    {"id": n, "n": n, "gold": n % 5 + 1, "kind": "wxyz"[n // 25], "candidate": "word " * (n % 7)} for n in range(100)
]
GOOD = "return 3 if request['n'] % 11 == 0 else request['n'] % 5 + 1"
STRONG = {"kappa": {"min": 0.85}, "mae": {"max": 0.3}}


@pytest.fixture
def command(project, capsys):
    def command(*arguments):
        capsys.readouterr()
        status = main(arguments)
        printed = capsys.readouterr()
        return status, re.sub(" +", " ", printed.out + printed.err)

    project.rows("items.jsonl", ITEMS)
    project.function(GOOD)
    return command


def test_a_strong_suite_passes_its_audit_with_no_inference(project, command):
    project.suite(thresholds=STRONG, dataset={"slices": "kind"}, regression={})
    project.run("--judge-update-baseline")
    project.take_calls()
    status, printed = command("audit", "suite.yaml", "--seeds=10")
    assert status == 0
    assert "with verdicts from the last run" in printed
    assert "always first" not in printed
    assert "lenient by a point kappa, mae, regression" in printed
    assert re.search(r"10% random errors detected in (90|100)% of 10 seeds", printed)
    assert project.take_calls() == []


def test_correlation_alone_lets_faults_through(project, command):
    project.suite(thresholds={"pearson": {"min": 0.8}}, judge={"revision": "1"})
    project.run()
    status, printed = command("audit", ".", "--seeds=2")
    assert status == 1
    assert "no check catches 'squeezed to the middle'" in printed
    assert "no check catches 'constant" not in printed


def test_a_pairwise_suite_without_rr_or_a_real_limit(project, command):
    project.pairwise_suite(thresholds={"accuracy": {"min": 0.5}}, judge={"revision": "1"})
    project.run()
    assert "no check catches 'always first'" in command("audit", "suite.yaml", "--seeds=2")[1]


def test_a_check_that_is_red_anyway_catches_nothing(project, command):
    project.suite(thresholds={"kappa": {"min": 1}})
    project.run()
    status, printed = command("audit", "suite.yaml", "--seeds=2")
    assert status == 1
    assert "kappa fails before any fault" in printed
    assert "lenient by a point NOT CAUGHT" in printed


def test_verdicts_of_another_judge_are_not_audited(project, command):
    project.suite(thresholds=STRONG)
    project.run()
    project.function("return 3")
    assert command("audit", "suite.yaml") == (
        2,
        "judgetests: 100 verdicts of suite [j-d] are not stored. Run `pytest suite.yaml` first.\n",
    )


def run_with_errors(project, report, **wrong):
    """Replay judges that are wrong on their first few items."""
    for name, count in wrong.items():
        project.rows(f"{name}.jsonl", [{"id": n, "verdict": (n + (n < count)) % 5 + 1} for n in range(100)])
    project.suite(judges={name: {"kind": "replay", "path": f"{name}.jsonl"} for name in wrong})
    project.run(f"--judge-report={report}")


@pytest.mark.parametrize("source", ["first", "suite.yaml"])
def test_compare_judges(project, command, source):
    run_with_errors(project, "first", new=10, old=4)
    status, printed = command("compare", source, "--reference=old", "--metric=accuracy")
    assert status == 0
    # Six items lost and none gained: p = 2 / 64.
    assert "accuracy new 0.900 0.960 -0.060 -0.107 to -0.013 0.031 100" in printed


def test_compare_runs(project, command):
    run_with_errors(project, "before", j=10)
    run_with_errors(project, "after", j=4)
    assert "accuracy after 0.960 0.900 +0.060" in command("compare", "before", "after")[1]
    assert command("compare", "before")[0] == 2
    assert "not a results.json" in command("compare", "items.jsonl")[1]


def test_compare_across_seeds(project, command):
    for seed, errors in enumerate([9, 8, 6, 5]):
        run_with_errors(project, f"s{seed}", plain=10, tuned=errors)
    printed = command("compare", "--seeds", "s0", "s1", "s2", "s3", "--metric=accuracy")[1]
    t = scipy.stats.ttest_1samp([1, 2, 4, 5], 0)
    assert f"accuracy tuned +0.030 4 of 4 {t.statistic:.2f} {t.pvalue:.3f} 0.125 (the floor for 4 seeds)" in printed
