"""A change cannot weaken its own gate without a reason that the reviewer sees."""

import shlex
import shutil
import subprocess

import pytest

from benchmarks import baseline_updates
from tests.project import output

UPDATE = "--judge-update-baseline"
ACCEPT = (UPDATE, "--judge-accept-regression", "A cheaper model")
BASELINE = "suites/baselines/main/j-d.jsonl"
PAGES = ("index.html", "summary.md")
JUDGE = {"kind": "python", "function": "../judge.py:judge"}
ITEMS = [{"id": f"i{n:03}", "n": n, "gold": n % 5 + 1, "kind": "xy"[n % 2], "critical": n >= 98} for n in range(100)]


class Repository:
    """Two suites whose judges are right on all 100 items, until `main`'s is told to miss some."""

    def __init__(self, project):
        self.project, self.run = project, project.run
        project.write(".gitignore", "reports\ncalls.log\n__pycache__\n")
        project.rows("items.jsonl", ITEMS)
        project.rows("other.jsonl", [item | {"verdict": item["gold"]} for item in ITEMS])
        other = {"path": "../other.jsonl"}
        project.suite("suites/other.yaml", dataset=other, judge={"kind": "replay"} | other)
        self.miss(0)
        self.suite()

    def miss(self, count, start=0):
        self.project.function(f"n = request['n']\nreturn (n + 2 * ({start} <= n < {start + count})) % 5 + 1")

    def suite(self, name="main", dataset=None, **keys):
        usual = {"judge": JUDGE, "thresholds": {"accuracy": {"min": 0.6}, "kappa": {"min": 0.3}}, "regression": {}}
        dataset = {"path": "../items.jsonl", "must_pass": "critical", "slices": "kind"} | (dataset or {})
        self.project.suite(f"suites/{name}.yaml", dataset=dataset, **usual | keys)

    def remove(self, name):
        path = self.project.path / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "A change")

    def start(self):
        """Commits what is there to main, and starts a branch."""
        self.git("init", "-b", "main")
        self.commit()
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.git("checkout", "-b", "change")

    def in_ci(self):
        self.commit()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GITHUB_BASE_REF", "main")
            return self.run("suites")


@pytest.fixture
def recorded(project):
    repository = Repository(project)
    assert repository.run(UPDATE).ret == 0
    return repository


@pytest.fixture
def branch(recorded):
    recorded.start()
    return recorded


def renamed_items(repository):
    repository.project.rows("items.jsonl", [item | {"id": f"new{item['n']}"} for item in ITEMS[:30]] + ITEMS[30:])


def relabelled_items(repository):
    repository.project.rows(
        "items.jsonl", [item | {"gold": (item["n"] + 2) % 5 + 1} for item in ITEMS[:30]] + ITEMS[30:]
    )


def no_suite(repository):
    repository.remove("suites/main.yaml")


def renamed_with_its_file(repository):
    (repository.project.path / "items.jsonl").rename(repository.project.path / "others.jsonl")
    repository.suite(judges={"k": JUDGE}, datasets={"e": {"path": "../others.jsonl"}})


# Each change, and what must be said of it.
TRICKS = {
    "no trick": (lambda r: None, "accuracy 1.000 -> 0.700"),
    "rename everything": (renamed_with_its_file, "no longer tested on this dataset"),
    "delete the suite": (no_suite, "no longer tested on this dataset"),
    "rename the wrong items": (renamed_items, "accuracy 1.000 -> 0.700"),
    "relabel the wrong items": (relabelled_items, "accuracy 1.000 -> 0.700"),
    "delete the thresholds": (lambda r: r.suite(thresholds={"score_range": {"min": 1}}), "on accuracy was removed"),
    "raise min_drop": (lambda r: r.suite(regression={"min_drop": 0.9}), "min_drop for accuracy 0.005 -> 0.9"),
    "remove regression": (lambda r: r.suite(regression=False), "'regression' was removed"),
}


@pytest.mark.parametrize("trick", TRICKS)
def test_without_git_the_baseline_alone_guards_the_gate(recorded, trick):
    change, said = TRICKS[trick]
    recorded.miss(30)
    change(recorded)
    assert said in output(recorded.run("suites", UPDATE))
    assert recorded.run("suites").ret == 1
    assert recorded.run("suites", *ACCEPT).ret == 0
    assert recorded.run("suites").ret == 0
    assert "A cheaper model" in (recorded.project.path / "reports/summary.md").read_text()


@pytest.mark.parametrize("trick", TRICKS)
def test_deleting_the_baseline_as_well_hides_nothing_from_the_base(branch, trick):
    change, said = TRICKS[trick]
    branch.miss(30)
    change(branch)
    branch.remove("suites/baselines")
    branch.commit()
    assert branch.run("suites", UPDATE).ret == 0  # HEAD has no baseline, so this cannot know.
    result = branch.in_ci()
    assert (result.ret, branch.project.results()["verdict"]) == (1, "failed")
    assert said in output(result)

    advice = next(line for line in result.outlines if "If this is intended: " in line)
    assert branch.run(*shlex.split(advice.partition(": pytest ")[2])).ret == 0
    assert branch.in_ci().ret == 0
    summary = (branch.project.path / "reports/summary.md").read_text().replace("\\", "")
    page = (branch.project.path / "reports/index.html").read_text().partition('<h2 id="judges">')[0]
    assert said in summary.partition("| Status")[0]
    assert "Loosened or accepted in this change" in page
    assert "the reason" in page

    branch.git("update-ref", "refs/remotes/origin/main", "HEAD")
    result = branch.in_ci()
    assert (result.ret, "Accepted for" in output(result)) == (0, False)


def test_an_update_takes_a_deleted_baseline_from_head(branch):
    branch.miss(30)
    branch.remove(BASELINE)
    assert "not recorded: the judge is worse than the baseline (accuracy 1.000 -> 0.700" in output(branch.run(UPDATE))
    assert not (branch.project.path / BASELINE).exists()


def test_small_drops_do_not_add_up(recorded):
    recorded.miss(4)
    assert "still compared with the earlier verdicts" in output(recorded.run(UPDATE))
    assert recorded.run().ret == 0
    recorded.miss(8)
    assert "accuracy 1.000 -> 0.920" in output(recorded.run(UPDATE))
    assert recorded.run().ret == 1


def test_a_noisy_judges_false_alarms_stay_at_alpha_over_twenty_updates():
    red, moved = baseline_updates.simulate(judges=30)
    assert not moved.any()  # So each update is the plain permutation test, on two runs of the same judge.
    rates = red.mean(axis=1)
    assert 0 < rates.mean() <= 0.05 + 2 * rates.std() / len(rates) ** 0.5


def test_nor_do_they_through_a_baseline_that_is_recorded_anew(branch):
    branch.miss(4)
    branch.remove(BASELINE)
    branch.commit()
    branch.run(UPDATE)
    assert "which lowers the reference (accuracy 1.000 -> 0.960" in output(branch.in_ci())


@pytest.mark.parametrize(("better", "red"), [((14, 0), True), ((17, 0), False), ((0, 0), True), ((16, 50), False)])
def test_the_reference_follows_only_a_judge_that_is_clearly_better(project, better, red):
    repository = Repository(project)
    repository.miss(20)
    repository.run(UPDATE)
    repository.start()
    repository.miss(*better)
    assert repository.run(UPDATE).ret == 0
    assert repository.in_ci().ret == 0
    repository.miss(22)
    assert repository.run().ret == red


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"thresholds": {"mae": {"max": 1}}}, {"thresholds": {"mae": {"max": 1.5}}}, "mae: max 1 -> 1.5"),
        ({}, {"thresholds": {"accuracy": {"min": 0.5}, "kappa": {"min": 0.3}}}, "accuracy: min 0.6 -> 0.5"),
        ({}, {"judge": JUDGE | {"thresholds": {"kappa": []}}}, "the threshold on kappa was removed"),
        ({}, {"judge": JUDGE | {"xfail": "kappa"}}, "kappa was removed, or declared to fail"),
        ({}, {"judge": JUDGE | {"thresholds": {"invalid_rate": {"max": 0.5}}}}, "invalid_rate: max 0.05 -> 0.5"),
        (
            {"thresholds": {"mae": {"max": 1, "bound": True}}},
            {"thresholds": {"mae": {"max": 1}}},
            "the threshold on mae.bound was removed",
        ),
        ({}, {"invalid": "exclude"}, "invalid replies are now left out"),
        ({}, {"fail_at_most": 1}, "fail_at_most 2 -> 1"),
        ({}, {"dataset": {"must_pass": None, "notes": "critical"}}, "must_pass was removed"),
        ({"regression": {}}, {"regression": {"alpha": 0.001}}, "alpha 0.05 -> 0.001"),
        ({"regression": {}}, {"regression": {"metrics": "kappa"}}, "the metrics no longer include accuracy"),
        ({"regression": {"max_drop": 0.02}}, {"regression": {}}, "max_drop for accuracy 0.02 -> none"),
        (
            {"thresholds": {"shift": {"max": 1}}, "perturbations": "all"},
            {"thresholds": {"shift": {"max": 1}}, "perturbations": ["temperature"]},
            "the perturbations no longer include option_swap",
        ),
    ],
)
def test_loosening_is_red_and_tightening_is_free_with_or_without_a_baseline(project, before, after, said):
    repository, plain = Repository(project), {"regression": False}
    repository.suite(**plain | before)
    repository.run(UPDATE)
    repository.start()
    repository.suite(**plain | after)
    result = repository.run()
    assert (result.ret, said in output(result)) == (1, True)

    if "fail_at_most" not in said:
        repository.run(*ACCEPT)
        repository.commit()
        repository.suite(**plain | before)
        assert repository.run().ret == 0


def test_a_reason_covers_no_later_loosening(branch):
    for lowest, status in ((0.5, 0), (0.4, 1)):
        branch.suite(regression=False, thresholds={"accuracy": {"min": lowest}})
        branch.run(*ACCEPT if lowest == 0.5 else [])
        assert branch.in_ci().ret == status


def test_an_item_cannot_be_taken_off_must_pass(recorded):
    recorded.project.rows("items.jsonl", [item | {"critical": item["n"] == 99} for item in ITEMS])
    assert "1 item was taken off must_pass (i098)" in output(recorded.run())
    assert recorded.run(UPDATE).ret == 1


def test_a_declared_rename_needs_no_reason(branch):
    no_suite(branch)
    judges = {"k": JUDGE | {"baseline_from": "j"}}
    branch.suite("renamed", baseline_from="main", judges=judges, regression={"max_drop": 0.1})
    assert branch.in_ci().ret == 0
    assert branch.run(UPDATE).ret == 0
    branch.remove(BASELINE)
    assert branch.in_ci().ret == 0


def test_deleting_every_suite_is_red_beside_other_tests(branch):
    branch.remove("suites")
    branch.project.write("suites/test_other.py", "def test(): pass")
    assert "guard[j-d]: the gate is weaker than it was" in output(branch.run())


def test_workers_and_shards_agree_on_what_is_gone(branch):
    no_suite(branch)
    branch.project.run_apart("suites", "-n", "2").assert_outcomes(passed=2, failed=1)
    branch.run("suites/other.yaml").assert_outcomes(passed=2, failed=1)


@pytest.mark.parametrize("how", ["flag", "ci"])
def test_a_base_that_cannot_be_read_is_an_error(branch, monkeypatch, how):
    monkeypatch.setenv("GITHUB_BASE_REF", "absent")
    result = branch.run(*["--judge-base=absent"] * (how == "flag"))
    assert (result.ret, branch.project.take_calls()[100:]) == (1, [])
    assert ("'absent' of --judge-base cannot be read" if how == "flag" else "fetch-depth: 0") in output(result)


def test_a_base_outside_a_checkout_is_an_error(recorded):
    assert "of --judge-base cannot be read" in output(recorded.run("--judge-base=main"))


def test_what_main_gained_since_the_branch_began_is_not_held_against_it(branch):
    branch.git("checkout", "main")
    branch.suite("later", regression=False)
    branch.commit()
    branch.git("update-ref", "refs/remotes/origin/main", "HEAD")
    branch.git("checkout", "change")
    assert branch.in_ci().ret == 0
    assert branch.run("--judge-base=main").ret == 0


@pytest.mark.parametrize("where", ["suites/build/bad.yaml", "suites/.hidden/bad.yaml", "link", "collect_ignore"])
def test_a_suite_that_pytest_does_not_collect_is_red(recorded, where):
    project = recorded.project
    if where == "link":
        (project.path / "suites/bad.yaml").symlink_to("../gone.yaml")
    elif where == "collect_ignore":
        project.suite("suites/bad.yaml")
        project.write("suites/conftest.py", "collect_ignore = ['bad.yaml']")
    else:
        project.suite(where)
    for arguments in (["suites"], []):
        result = project.run(*arguments)
        assert (result.ret, project.results()["verdict"]) == (1, "failed")
        assert ("which does not exist" if where == "link" else "pytest did not collect") in output(result)
    assert project.run("suites", "--ignore-glob=*bad.yaml").ret == 0


@pytest.mark.parametrize(
    ("keys", "edit", "said"),
    [
        ({"dataset": {"cluster": "clip"}}, {"clip": 0}, "29 items were moved to another cluster"),
        (
            {"thresholds": {"accuracy": {"min": 0.9, "slice": "kind=x"}}},
            {"kind": "y"},
            "15 items were moved to another cluster, system or gated slice",
        ),
    ],
)
def test_regrouping_the_wrong_items_needs_a_reason(project, keys, edit, said):
    repository, items = Repository(project), [item | {"clip": item["n"]} for item in ITEMS]
    project.rows("items.jsonl", items)
    repository.suite(**keys)
    repository.run(UPDATE)
    repository.miss(30)
    project.rows("items.jsonl", [item | edit for item in items[:30]] + items[30:])
    assert f"not recorded: the gate is weaker than it was: {said}" in output(repository.run(UPDATE))


def test_the_reviewer_is_told_of_edited_items(branch):
    branch.project.rows("items.jsonl", [ITEMS[0] | {"kind": "z"}, *ITEMS[1:]])
    branch.run(UPDATE)
    assert branch.in_ci().ret == 0
    assert all("1 item was edited (i000)" in (branch.project.path / "reports" / name).read_text() for name in PAGES)


@pytest.mark.parametrize("wrong", [0, 30])
def test_a_suite_that_moves_to_another_folder_keeps_its_gate(branch, wrong):
    branch.miss(wrong)
    branch.git("mv", "suites", "evals")
    if wrong:
        branch.remove("evals/baselines")
    branch.commit()
    branch.run("evals", UPDATE)
    result = branch.run("evals", "--judge-base=main")
    assert (result.ret, "accuracy 1.000 -> 0.700" in output(result)) == (int(bool(wrong)), bool(wrong))


def test_a_suite_that_is_gone_counts_whichever_folder_is_run(branch):
    branch.suite("../evals/new", regression=False)
    branch.remove("suites")
    result = branch.run("evals")
    result.assert_outcomes(passed=4, failed=2)
    advice = next(line for line in result.outlines if "If this is intended: " in line)
    assert branch.run(*shlex.split(advice.partition(": pytest ")[2])).ret == 0
    assert branch.run("evals").ret == 0


@pytest.mark.parametrize(
    "addopts", ["--judge-base=HEAD", "--ignore=suites/main.yaml", "--deselect suites/main.yaml", "-k other"]
)
def test_the_ini_file_cannot_switch_the_gate_off(branch, addopts):
    branch.project.write("tox.ini", f"[pytest]\naddopts = {addopts}")
    branch.miss(30)
    branch.remove(BASELINE)
    branch.commit()
    branch.run("suites", UPDATE)
    assert branch.in_ci().ret == 1


def test_replacing_a_damaged_baseline_of_the_base_needs_a_reason(recorded):
    recorded.project.write(BASELINE, "<<<<<<< ours")
    recorded.start()
    recorded.remove(BASELINE)
    assert "the base's baseline is damaged" in output(recorded.run(UPDATE))
    assert recorded.run(*ACCEPT).ret == recorded.in_ci().ret == 0


@pytest.mark.parametrize("path", ["items.jsonl", "easy.jsonl"])
def test_without_a_baseline_the_bases_dataset_guards_the_items(project, path):
    repository = Repository(project)
    repository.suite(regression=False)
    repository.start()
    project.rows(path, ITEMS[50:])
    repository.suite(regression=False, dataset={"path": f"../{path}"})
    assert "50 items were removed" in output(repository.in_ci())
    assert "The reason was not recorded" in output(repository.run(*ACCEPT))
    assert repository.run("--judge-base=main", *ACCEPT).ret == repository.in_ci().ret == 0


def test_the_reviewer_is_told_how_far_added_readings_lowered_the_reference(project):
    repository, gate = Repository(project), {"thresholds": {"accuracy": {"min": 0.6}}}
    project.function("n = request['n']\nreturn (n + 2 * (request.repeat > 0 and n == request.repeat)) % 5 + 1")
    repository.suite(**gate)
    repository.run(UPDATE)
    repository.start()
    repository.suite(**gate, regression={"repeats": 5})
    assert repository.run(UPDATE).ret == 0
    # Four of the 500 readings are wrong.
    said = "the reference went from 1 reading of each item to 5, which lowered it (accuracy 1.000 -> 0.992)"
    assert said in [entry["what"] for check in project.results()["checks"] for entry in check["accepted"]]


@pytest.fixture
def thresholds_only(project):
    repository = Repository(project)
    repository.suite(regression=False, thresholds={"accuracy": {"min": 0.8}})
    repository.start()
    return repository


@pytest.mark.parametrize("adds_regression", [False, True])
def test_without_a_baseline_labels_cannot_be_moved_to_rescue_a_worse_judge(thresholds_only, adds_regression):
    repository = thresholds_only
    repository.miss(30)
    relabelled_items(repository)
    if adds_regression:
        repository.suite(thresholds={"accuracy": {"min": 0.8}})
        repository.run(UPDATE)
    result = repository.in_ci()
    assert result.ret == 1
    assert "the judge fails accuracy: 0.70 is below the minimum 0.80" in output(result)
    assert "Since the base, 30 items were relabelled (i000, i001, i002, i003, i004 and 25 more)." in output(result)
    assert repository.run("--judge-base=main", *ACCEPT).ret == 0
    assert repository.in_ci().ret == 0
    assert "the judge fails accuracy" in (repository.project.path / "reports/summary.md").read_text()


def test_a_label_that_cannot_be_read_at_the_base_hides_no_other_relabelling(project):
    repository = Repository(project)
    repository.suite(regression=False, thresholds={"accuracy": {"min": 0.8}})
    project.rows("items.jsonl", [*ITEMS[:-1], ITEMS[-1] | {"gold": 55}])
    repository.start()
    repository.miss(30)
    relabelled_items(repository)
    result = repository.in_ci()
    assert result.ret == 1
    assert "the base's data cannot be read (items.jsonl, line 100: " in output(result)


def test_without_a_baseline_mended_labels_are_listed_and_need_no_reason(thresholds_only):
    thresholds_only.project.rows("items.jsonl", [item | {"gold": 5} for item in ITEMS[:2]] + ITEMS[2:])
    result = thresholds_only.in_ci()
    assert result.ret == 0
    assert "2 items were relabelled (i000, i001)" in output(result)
