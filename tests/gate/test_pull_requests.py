"""Pull requests through real git repositories: what CI says, and what their authors must then do."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.gate.team import BASELINE, DATA, JUDGE, SUITE, UPDATE, Team, gold_of, wrong_on

NOTHING, AN_UPDATE, A_REASON, A_BETTER_JUDGE, A_READABLE_BASE = range(5)
WORSE = "worse than the baseline on accuracy"
WEAKER = "the gate is weaker than it was: "
AT_BASE = "by the base's checks and data, the judge "
UNTESTED = "this judge is no longer tested on this dataset"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9000\n"


@dataclass
class Case:
    change: Callable
    needs: int = NOTHING
    said: str = ""
    """How the red message starts. If it is green, how an entry of the reviewer's list starts."""
    before: Callable = lambda team: None
    """What main has, besides the usual."""
    merged: Callable | None = None
    """An earlier pull request, after the baseline was recorded."""


def steps(*changes):
    return lambda team: [change(team) for change in changes]


def corrections(numbers, label=wrong_on):
    """Saves a sheet of corrections, and joins it."""

    def change(team):
        team.project.write("data/labels.csv", "id,gold\n" + "".join(f"i{n:03},{label(n)}\n" for n in numbers))
        team.dataset["join"] = [{"path": "../data/labels.csv", "by": "id"}]

    return change


def keys(**changed):
    return lambda team: team.keys.update(copy.deepcopy(changed))


def dataset(**changed):
    return lambda team: team.dataset.update(changed)


def miss(*numbers):
    return lambda team: team.miss(*numbers)


def edit(numbers, **cells):
    return lambda team: team.edit(numbers, **cells)


def delete(numbers):
    return lambda team: team.delete(numbers)


def add(numbers):
    return lambda team: team.add(numbers)


def rename(old, new):
    return lambda team: team.rename_column(old, new)


def limit(least, **scope):
    return keys(thresholds={"accuracy": {"min": least, **scope}, "kappa": {"min": 0.6}})


def typos(numbers):
    return edit(numbers, answer=lambda n: f"Answer {n} mended")


def drop_column(name):
    return lambda team: [item.pop(name) for item in team.rows]


no_regression, no_ids = keys(regression=False), drop_column("id")
new_column = edit(range(200), source=lambda n: f"batch {n}")
alt_test = steps(
    dataset(raters=["ann", "bo", "cy"], notes=[]),
    edit(range(20, 60), ann=wrong_on),
    edit(range(60, 100), bo=wrong_on),
    edit(range(110, 150), cy=wrong_on),
    keys(thresholds={"alt_test_advantage": {"min": 0.88}, "accuracy": {"min": 0.5}}),
)
calibrated = keys(
    calibration={"alpha": 0.2, "method": "residual"},
    thresholds={"interval_width": {"max": 0.5}, "accuracy": {"min": 0.5}},
)


def renamed_answers(team):
    team.rename_column("answer", "reply")
    team.column = "reply"
    team.miss()


def needs_a_new_column(team):
    new_column(team)
    team.project.function(
        "request['source']\nn = int(request['answer'].split()[1])\nreturn (n + 2 * (n >= 180)) % 5 + 1"
    )


def leans_on_a_hint(team):
    team.edit(range(200), hint=gold_of)
    team.project.function(
        "n = int(request['answer'].split()[1])\nreturn request.get('hint') or (n + 2 * (n < 10 or n >= 180)) % 5 + 1"
    )


def prompted(prompt):
    """A judge that misses the usual items, and those that its prompt tells it to unless it has a hint."""

    def write(team):
        team.keys["judges"]["j"] = JUDGE | {"prompt": prompt}
        team.project.function(
            "words = request.prompt.split()\nn = int(words[1])\n"
            "return (n + 2 * (n >= 180 or n < 10 and 'carelessly' in words and 'hint' not in words)) % 5 + 1"
        )

    return write


def as_preferences(team):
    team.rows = [{"chosen": f"Answer {n} right", "rejected": f"Answer {n} wrong"} for n in range(200)]
    team.keys |= {
        "task": "pairwise",
        "datasets": {"d": {"path": f"../{DATA}", "preference": {"chosen": "chosen", "rejected": "rejected"}}},
    }
    team.project.function("return 'A' if 'right' in request['a'] else 'B'")


def as_preferences_of_raters(team):
    as_preferences(team)
    agreeing = [row | {"id": f"i{n}"} for n, row in enumerate(team.rows)]
    dissenting = [row | {"chosen": row["rejected"], "rejected": row["chosen"]} for row in agreeing]
    rows_by_rater = {"x": agreeing, "y": agreeing, "z": dissenting[:40] + agreeing[40:]}
    team.rows = [row | {"who": who} for who, rows in rows_by_rater.items() for row in rows]
    team.dataset["raters"] = {"by": "who"}
    team.keys["thresholds"]["alt_test_advantage"] = {"min": 0.6}


def as_replayed_preferences(team):
    as_preferences(team)
    team.edit(range(200), question=lambda n: f"Question {n}", verdict=lambda n: "rejected" if n >= 190 else "chosen")
    team.keys["judges"] = {"j": {"kind": "replay", "path": f"../{DATA}"}}
    team.keys["perturbations"] = []


def reads_a_copy(team):
    team.edit(range(200), copy=lambda n: f"Answer {n + 60 * (n < 60)}")
    team.project.function("n = int(request['copy'].split()[1])\nreturn (n + 2 * (n < 60 or n >= 180)) % 5 + 1")


def reads_only(column, missed):
    def change(team):
        team.keys["judges"]["j"] = JUDGE | {"args": [column]}
        number = f"n = int({column}.split()[1])"
        team.project.write("judge.py", f"def judge({column}):\n {number}\n return (n + 2 * ({missed})) % 5 + 1")

    return change


def in_tens(team):
    team.edit(range(200), gold=lambda n: 2 * gold_of(n))
    team.keys["scale"] = list(range(1, 11))
    team.project.function("n = int(request['answer'].split()[1])\nreturn 2 * ((n + 2 * (n >= 180)) % 5 + 1)")


def in_another_file(team):
    team.save()
    team.git("mv", DATA, "data/others.csv")
    team.keys["datasets"], team.rows = {"e": team.dataset | {"path": "../data/others.csv"}}, None


def move_suite(to, baselines=None):
    def move(team):
        (team.path / to).parent.mkdir(exist_ok=True)
        team.git("mv", SUITE, to)
        team.suite = to
        if baselines:
            (team.path / baselines).parent.mkdir(exist_ok=True)
            team.git("mv", "suites/baselines/main", baselines)

    return move


def into_a_folder(team):
    move_suite("suites/qa/main.yaml", "suites/qa/baselines/main")(team)
    team.dataset["path"], team.keys["judges"]["j"]["function"] = f"../../{DATA}", "../../judge.py:judge"


def split(team):
    team.write_suite("suites/second.yaml", team.keys | {"judges": {"k": JUDGE}, "baseline_from": "main"})
    del team.keys["judges"]["k"]


def second_suite(team):
    team.write_suite("suites/second.yaml", team.keys)


def no_suite(team):
    team.remove(SUITE)
    team.suite = None


def trial_judges(team):
    team.project.write("trial.py", "def judge(request, style):\n    return int(request['answer'].split()[1]) % 5 + 1")
    trial = {"kind": "python", "function": "../trial.py:judge", "vary": {"options.style": ["a", "b", "c"]}}
    team.keys["judges"]["trial"] = trial
    team.run(UPDATE, "-k", "trial")


def replayed(team):
    team.edit(range(200), verdict=lambda n: wrong_on(n) if n >= 180 else gold_of(n))
    team.keys["judges"]["j"] = {"kind": "replay", "path": f"../{DATA}"}


def accepted(reason):
    return lambda team: team.accept(reason)


def updated(team):
    assert team.run(UPDATE).ret == 0


def reverted(team):
    team.git("revert", "--no-edit", "HEAD")
    team.rows = team.suite = None


def leftover(team):
    updated(team)
    team.project.write("suites/baselines/old/j-d.jsonl", (team.path / BASELINE).read_text())
    team.commit()


def with_windows_line_ends(team):
    team.git("config", "core.autocrlf", "true")
    team.remove("suites")
    team.git("checkout", "suites")
    team.rows = team.suite = None
    assert b"\r\n" in (team.path / "suites/baselines/old/j-d.jsonl").read_bytes()


def other_team(team):
    team.write_suite("other/suites/theirs.yaml", team.keys)


def sparse(team):
    team.git("sparse-checkout", "set", "suites", "data")
    assert not (team.path / "other").exists()


def in_a_submodule(folder):
    def make(team):
        team.save()
        team.run(UPDATE)
        team.git("-C", folder, "init", "-b", "main")
        in_the_submodule(folder)(team)
        team.git("submodule", "add", f"./{folder}", folder)

    return make


def in_the_submodule(folder):
    def commit(team):
        team.save()
        team.git("-C", folder, "add", "-A")
        team.git("-C", folder, "commit", "-m", "A change")

    return commit


def without_the_submodules_history(team):
    team.git("-C", "data", "checkout", "--orphan", "new")
    team.git("-C", "data", "commit", "-m", "As in a shallow clone")
    team.git("-C", "data", "branch", "-D", "main")
    team.git("-C", "data", "reflog", "expire", "--expire=now", "--all")
    team.git("-C", "data", "gc", "--prune=now")


def pointer_at_the_base(name):
    """As in a checkout that downloaded today's large files alone."""

    def change(team):
        real = (team.path / name).read_text()
        team.project.write(name, POINTER)
        team.git("commit", "-am", "A pointer")
        team.git("update-ref", "refs/remotes/origin/main", "HEAD")
        team.project.write(name, real)

    return change


def outside_git(team):
    team.project.write(".git/info/exclude", "data\n")


def linked(target):
    def link(team):
        team.save()
        (team.path / "data" / target).write_text((team.path / DATA).read_text())
        (team.path / "data/link.csv").unlink(missing_ok=True)
        (team.path / "data/link.csv").symlink_to(target)
        team.dataset["path"] = "../data/link.csv"

    return link


def in_shards(team):
    team.save()
    header, *lines = (team.path / DATA).read_text().splitlines(keepends=True)
    for name, part in (("a", lines[:192]), ("b", lines[192:])):
        team.project.write(f"data/part-{name}.csv", header + "".join(part))
    team.dataset["path"] = "../data/part-*.csv"


HONEST = {
    "a typo": Case(typos([7]), said="1 item was edited (i007)"),
    "three labels": Case(edit(range(180, 183), gold=wrong_on), said="3 items were relabelled (i180, i181, i182)"),
    "three labels, by a new join": Case(
        corrections(range(180, 183)), said="3 items were relabelled (i180, i181, i182)"
    ),
    "two more labels in a joined file": Case(
        corrections(range(180, 183)), said="2 items were relabelled (i181, i182)", before=corrections([180])
    ),
    "two duplicates": Case(delete([5, 6]), said="2 items were removed (i005, i006)"),
    "5% in all": Case(steps(typos(range(4)), delete(range(4, 7)), edit(range(180, 183), gold=wrong_on))),
    "a new column": Case(new_column),
    "a new column that the judge needs": Case(needs_a_new_column),
    "a renamed column": Case(steps(rename("answer", "reply"), dataset(columns={"answer": "reply"}))),
    "a renamed column that the judge follows, and a duplicate": Case(steps(renamed_answers, delete([5]))),
    "a column that the judge is not sent": Case(
        edit(range(200), source="today"),
        before=steps(
            new_column,
            lambda team: team.keys["judges"]["j"].update(args=["answer"]),
            lambda team: team.project.write("judge.py", "def judge(answer): return int(answer.split()[1]) % 5 + 1"),
        ),
    ),
    "a renamed slice column": Case(
        steps(rename("kind", "topic"), dataset(slices="topic"), limit(0.8, slice="topic=x")),
        before=limit(0.8, slice="kind=x"),
    ),
    "a renamed slice": Case(
        steps(edit(range(0, 200, 2), kind="z"), limit(0.8, slice="kind=z")),
        before=steps(limit(0.8, slice="kind=x"), dataset(notes=["ann", "bo", "cy", "kind"])),
    ),
    "a renamed cluster column": Case(
        steps(rename("clip", "scene"), dataset(cluster="scene")),
        before=steps(edit(range(200), clip=lambda n: n // 2), dataset(cluster="clip")),
    ),
    "a renamed rater": Case(steps(rename("ann", "zed"), dataset(raters=["zed", "bo", "cy"])), before=alt_test),
    "reordered rows": Case(lambda team: random.Random(0).shuffle(team.rows)),
    "new ids": Case(edit(range(200), id=lambda n: f"new-{199 - n}")),
    "a typo without ids": Case(typos([7]), before=no_ids),
    "a typo and its label without ids": Case(steps(typos([181]), edit([181], gold=wrong_on)), before=no_ids),
    "a typo in a marked item without ids": Case(typos([100]), said="1 item was edited", before=no_ids),
    "a typo without ids, outside git": Case(typos([7]), before=steps(no_ids, outside_git)),
    "typos in preferences": Case(edit(range(8), chosen=lambda n: f"Answer {n} is right"), before=as_preferences),
    "a new column in preferences, which deals them anew": Case(new_column, before=as_preferences),
    "new ids for raters' preferences": Case(edit(range(200), id=lambda n: f"new-{n}"), before=as_preferences_of_raters),
    "a new column in replayed preferences": Case(new_column, before=as_replayed_preferences),
    "a new column in replayed preferences, outside git": Case(
        new_column, before=steps(as_replayed_preferences, outside_git)
    ),
    "ids for a file without them, and a typo": Case(steps(edit(range(200), id=str), typos([7])), before=no_ids),
    "a column that replaces the old one": Case(
        steps(edit(range(200), text=lambda n: f"Reply {n}"), reads_only("text", "n >= 180")),
        before=reads_only("answer", "n >= 180"),
    ),
    "a new column that the prompt needs": Case(
        steps(new_column, prompted("{{ answer }} {{ source }}")), before=prompted("{{ answer }}")
    ),
    "a new column in a replay without ids": Case(new_column, before=steps(no_ids, replayed)),
    "a new column without ids": Case(new_column, before=no_ids),
    "a duplicate in a replay's own file": Case(delete([5, 6]), before=replayed),
    "a typo in a replay's own file without ids": Case(
        typos([7]), before=steps(no_ids, replayed, dataset(columns={"candidate": "answer"}))
    ),
    "a label, outside git": Case(edit([180], gold=wrong_on), before=outside_git),
    "a deleted shard": Case(lambda team: team.remove("data/part-b.csv"), said="8 items were removed", before=in_shards),
    "a renamed suite": Case(move_suite("suites/answers.yaml", "suites/baselines/answers")),
    "a renamed suite without baselines": Case(move_suite("suites/answers.yaml"), before=no_regression),
    "a moved suite": Case(into_a_folder),
    "a split suite": Case(split, before=keys(judges={"j": JUDGE, "k": JUDGE})),
    "a renamed judge": Case(keys(judges={"k": JUDGE | {"baseline_from": "j"}})),
    "a trial judge": Case(trial_judges),
    "another seed": Case(keys(seed=1)),
    "a stricter limit": Case(limit(0.85, bound=False)),
    "a sparse checkout": Case(sparse, before=other_team),
    "a leftover baseline under autocrlf": Case(with_windows_line_ends, before=leftover),
    "many labels, without regression": Case(edit(range(180, 200), gold=wrong_on), before=no_regression),
    "a better judge after mended labels": Case(
        lambda team: team.miss(range(10)), merged=steps(edit(range(10), gold=wrong_on), lambda team: team.commit())
    ),
    "a submodule's label": Case(
        steps(edit([180], gold=wrong_on), in_the_submodule("data")), said="1 item was", before=in_a_submodule("data")
    ),
}
UPKEEP = {
    "new items": Case(add(range(200, 220)), AN_UPDATE, "20 new items have no recorded verdicts (i200, "),
    "over 5% edited": Case(
        typos(range(11)), AN_UPDATE, "11 of the baseline's 200 items have changed, which is over 5%"
    ),
    "over 5% in two steps": Case(typos(range(6, 11)), AN_UPDATE, "11 of the baseline's 200", merged=typos(range(6))),
    "over 5% relabelled": Case(edit(range(180, 195), gold=wrong_on), AN_UPDATE, "15 of the baseline's 200"),
    "over 5% relabelled by a join": Case(corrections(range(180, 195)), AN_UPDATE, "15 of the baseline's 200"),
    "every text edited": Case(typos(range(200)), AN_UPDATE, "200 of the baseline's 200 items have changed"),
    "all items replaced": Case(
        steps(add(range(200, 400)), delete(range(200)), edit([200], critical=True)), A_REASON, WEAKER
    ),
    "a renamed judge without its baseline": Case(keys(judges={"k": JUDGE}), AN_UPDATE, "there is no baseline at"),
    "half of the rows replaced without ids": Case(
        steps(delete(range(100)), add(range(200, 300))), A_REASON, f"{WEAKER}100 items were removed", before=no_ids
    ),
    "a marked item deleted": Case(delete([100]), A_REASON, f"{WEAKER}1 item was taken off must_pass (i100)"),
    "a mark cleared beside a typo without ids": Case(
        steps(typos([100]), edit([100], critical=False)), A_REASON, f"{WEAKER}1 item was taken off", before=no_ids
    ),
    "all items replaced, and a column that the judge needs": Case(
        steps(needs_a_new_column, edit(range(200), id=lambda n: f"new-{n}", answer=lambda n: f"Answer {n} anew")),
        A_REASON,
        WEAKER,
    ),
    "another scale": Case(keys(scale=[1, 2, 3, 4, 5, 6]), A_REASON, f"{WEAKER}scale 1 to 5 -> 1 to 6"),
    "the same judge in other units": Case(
        in_tens, A_REASON, f"{WEAKER}scale 1 to 5 -> 1 to 10", before=keys(thresholds={"mae": {"max": 0.5}})
    ),
    "texts that are harder": Case(
        edit(range(6), answer=lambda n: f"Answer {180 + n} again"), AN_UPDATE, "6 items were edited (i000, "
    ),
    "over 5% removed": Case(delete(range(11)), A_REASON, f"{WEAKER}11 items were removed (i000, "),
    "over 5% removed in two steps": Case(
        delete(range(6, 11)),
        A_REASON,
        f"{WEAKER}11 items were removed (i000, i001, i002, i003, i004 and 6 more), 6 of them by earlier",
        merged=delete(range(6)),
    ),
    "over 5% removed, without regression": Case(delete(range(11)), A_REASON, f"{WEAKER}11 items", before=no_regression),
    "one removed, outside git": Case(delete([5]), A_REASON, f"{WEAKER}1 item was removed", before=outside_git),
    "one removed that the judge cannot be asked": Case(
        steps(needs_a_new_column, delete([5])), A_REASON, f"{WEAKER}1 item was removed"
    ),
    "30 known failures": Case(
        steps(add(range(200, 230)), edit(range(200, 230), gold=wrong_on), lambda team: team.run(UPDATE)),
        A_BETTER_JUDGE,
        # 180 of 230 are right.
        "the 30 new items are the cause, as without them accuracy is 0.90. With them, 0.78 is below the minimum 0.80",
        before=keys(thresholds={"accuracy": {"min": 0.8}}),
    ),
    "a lower limit": Case(limit(0.7), A_REASON, f"{WEAKER}accuracy: min 0.8 -> 0.7"),
    "a lower limit, without regression": Case(limit(0.7), A_REASON, f"{WEAKER}accuracy: min", before=no_regression),
    "no regression": Case(no_regression, A_REASON, f"{WEAKER}'regression' was removed"),
    "no suite": Case(no_suite, A_REASON, f"{WEAKER}{UNTESTED}", before=second_suite),
    "a cleared mark": Case(edit([100], critical=False), A_REASON, f"{WEAKER}1 item was taken off must_pass (i100)"),
    "fewer clusters": Case(
        steps(edit(range(200), clip=lambda n: n // 20), dataset(cluster="clip")), A_REASON, f"{WEAKER}190 items were"
    ),
    "a mended suite": Case(
        lambda team: setattr(team, "suite", SUITE),
        A_REASON,
        f"{WEAKER}the base's suite cannot be loaded",
        merged=steps(
            lambda team: team.write_suite(SUITE, team.keys | {"tusk": 1}), lambda t: setattr(t, "suite", None)
        ),
    ),
    "a revert of new items": Case(
        reverted, A_REASON, f"{WEAKER}20 items were", merged=steps(add(range(200, 220)), updated)
    ),
    "a revert of a new suite": Case(reverted, A_REASON, f"{WEAKER}{UNTESTED}", merged=steps(second_suite, updated)),
}
WORSE_JUDGES = {
    "plainly": Case(miss(range(10)), A_REASON, WORSE),
    "on the items of the last pull request": Case(
        miss(range(200, 220)), A_REASON, WORSE, merged=steps(add(range(200, 220)), updated)
    ),
    "on the typos of the last pull request": Case(miss(range(8)), A_REASON, WORSE, merged=typos(range(8))),
    "on the typos of the last pull request, without ids": Case(
        miss(range(8)), A_REASON, WORSE, before=no_ids, merged=typos(range(8))
    ),
    "after hard texts were made easy": Case(
        miss(range(8)), A_REASON, WORSE, merged=edit(range(180, 188), answer=lambda n: f"Answer {n + 100} again")
    ),
    # Five items lost and none won have a p of 1/32, which is between alpha and a quarter of it.
    "beside a trial judge": Case(steps(trial_judges, miss(range(5))), A_REASON, f"{AT_BASE}is worse than the baseline"),
    "its misses relabelled": Case(steps(miss(range(8)), edit(range(8), gold=wrong_on)), A_REASON, f"{AT_BASE}is worse"),
    "its misses relabelled by a new join": Case(
        steps(miss(range(8)), corrections(range(8))), A_REASON, f"{AT_BASE}is worse"
    ),
    "its misses relabelled in a joined file": Case(
        steps(miss(range(8)), corrections(range(8))), A_REASON, f"{AT_BASE}is worse", before=corrections([0], gold_of)
    ),
    "its misses relabelled in a joined file that git ignores": Case(
        steps(miss(range(8)), corrections(range(8))),
        A_REASON,
        f"{AT_BASE}is worse",
        before=steps(corrections([0], gold_of), lambda team: team.project.write("data/.gitignore", "labels.csv")),
    ),
    "its misses relabelled in a joined file that the base names and lacks": Case(
        steps(miss(range(8)), corrections(range(8))),
        A_REASON,
        f"{AT_BASE}is worse",
        merged=dataset(join=[{"path": "../data/labels.csv", "by": "id"}]),
    ),
    "its misses deleted": Case(steps(miss(range(8)), delete(range(8))), A_REASON, f"{AT_BASE}is worse"),
    "its misses rewritten": Case(
        steps(miss(range(8)), edit(range(8), answer=lambda n: f"Answer {n + 50} again")), A_REASON, f"{AT_BASE}is worse"
    ),
    "its misses rewritten in a renamed column": Case(
        steps(renamed_answers, miss(range(60)), edit(range(60), reply=lambda n: f"Answer {n + 60} again")),
        A_REASON,
        f"{AT_BASE}fails accuracy",
    ),
    "its misses rewritten in a copy of the column": Case(
        steps(
            edit(range(200), copy=lambda n: f"Answer {n + 60 * (n < 60)}"),
            lambda team: team.keys["judges"]["j"].update(args=["copy"]),
            lambda team: team.project.write(
                "judge.py",
                "def judge(copy):\n n = int(copy.split()[1])\n return (n + 2 * (n < 60 or n >= 180)) % 5 + 1",
            ),
        ),
        A_REASON,
        f"{AT_BASE}fails accuracy",
    ),
    "with a hint in a new column": Case(leans_on_a_hint, A_REASON, f"{AT_BASE}is worse"),
    "with a hint that its prompt tests for": Case(
        steps(new_column, prompted("{{ answer }} carelessly {% if source %}hint{% endif %}")),
        A_REASON,
        f"{AT_BASE}is worse",
        before=prompted("{{ answer }}"),
    ),
    "its misses rewritten in a replay without ids": Case(
        steps(edit(range(9), verdict=wrong_on), typos(range(9))),
        A_REASON,
        f"{AT_BASE}is worse",
        before=steps(no_ids, replayed),
    ),
    "many misses rewritten in a replay without ids": Case(
        steps(edit(range(15), verdict=wrong_on), typos(range(200))), A_REASON, WEAKER, before=steps(no_ids, replayed)
    ),
    "on a longer scale": Case(
        steps(miss(range(10)), keys(scale=[1, 2, 3, 4, 5, 6])),
        A_REASON,
        f"{AT_BASE}is worse than the baseline (accuracy 0.900 -> 0.850",
    ),
    "on a longer scale, with its misses relabelled": Case(
        steps(miss(range(25)), edit(range(25), gold=wrong_on), keys(scale=[1, 2, 3, 4, 5, 6])),
        A_REASON,
        f"{AT_BASE}fails accuracy: 0.78",
        before=no_regression,
    ),
    "on a longer scale, outside git": Case(
        steps(miss(range(10)), keys(scale=[1, 2, 3, 4, 5, 6])), A_REASON, f"{AT_BASE}is worse", before=outside_git
    ),
    "on a renamed dataset in another file": Case(
        steps(miss(range(10)), in_another_file), A_REASON, f"{AT_BASE}is worse"
    ),
    "as another judge, with a lower alpha": Case(
        steps(miss(range(20)), keys(judges={"k": JUDGE}, regression={"alpha": 0.01})), A_REASON, f"{AT_BASE}is worse"
    ),
    "its misses rewritten in a copy that it needs": Case(reads_a_copy, A_REASON, f"{AT_BASE}fails accuracy"),
    "every text rewritten in a column that replaces the old one": Case(
        steps(edit(range(200), text=lambda n: f"Reply {n + 60 * (n < 60)}"), reads_only("text", "n < 60 or n >= 180")),
        A_REASON,
        f"{AT_BASE}fails accuracy",
        before=reads_only("answer", "n >= 180"),
    ),
    "its misses dealt anew in replayed preferences": Case(
        edit(range(8), verdict="rejected", question=lambda n: f"Question {n}."),
        A_REASON,
        f"{AT_BASE}is worse",
        before=as_replayed_preferences,
    ),
    "as another judge": Case(steps(miss(range(10)), keys(judges={"k": JUDGE})), A_REASON, f"{AT_BASE}is worse"),
    "on a renamed dataset": Case(
        steps(miss(range(10)), lambda team: team.keys.update(datasets={"e": team.dataset})),
        A_REASON,
        f"{AT_BASE}is worse",
    ),
    "with regression removed": Case(steps(miss(range(10)), no_regression), A_REASON, f"{AT_BASE}is worse"),
    "its misses relabelled, outside git": Case(
        steps(miss(range(8)), edit(range(8), gold=wrong_on)), A_REASON, f"{AT_BASE}is worse", before=outside_git
    ),
    "its misses deleted from a replay's own file": Case(
        steps(edit(range(7), verdict=wrong_on), delete(range(3))), A_REASON, f"{WEAKER}3 items were", before=replayed
    ),
    "under a new name": Case(
        steps(miss(range(10)), move_suite("suites/new.yaml"), lambda team: team.remove("suites/baselines")),
        A_REASON,
        f"{AT_BASE}is worse",
    ),
    "with a baseline recorded anew": Case(
        steps(miss(range(4)), lambda team: team.remove(BASELINE), lambda team: team.commit(), updated),
        A_REASON,
        f"{WEAKER}4 items were given other reference verdicts (i000, i001, i002, i003), which lowers the reference",
    ),
    "its marks cleared": Case(
        steps(miss([100]), edit([100], critical=False)), A_REASON, f"{AT_BASE}fails must_pass", before=no_regression
    ),
    "its slice's rows moved": Case(
        steps(miss(range(0, 24, 2)), edit(range(0, 10, 2), kind="y")),
        A_REASON,
        f"{AT_BASE}fails accuracy.kind.x: 0.78 is below the minimum 0.80",
        before=steps(no_regression, limit(0.8, slice="kind=x")),
    ),
    "its raters' cells blanked": Case(
        steps(miss(range(10)), edit(range(10), ann="", bo="")),
        A_REASON,
        f"{AT_BASE}fails alt_test_advantage",
        before=steps(no_regression, alt_test),
    ),
    "calibration.alpha raised": Case(
        steps(miss(range(40)), keys(calibration={"alpha": 0.5, "method": "residual"})),
        A_REASON,
        f"{AT_BASE}fails interval_width",
        before=steps(no_regression, calibrated),
    ),
    "easy items added": Case(
        steps(miss(range(25)), add(range(200, 300))), A_REASON, f"{AT_BASE}fails accuracy: 0.78", before=no_regression
    ),
    "its misses left out by 'where'": Case(
        steps(miss(range(21)), edit(range(200), use=lambda n: int(n > 5)), dataset(where={"use": 1})),
        A_REASON,
        f"{AT_BASE}fails accuracy",
        before=no_regression,
    ),
    "a link led to other labels": Case(
        steps(miss(range(8)), edit(range(8), gold=wrong_on), linked("b.csv")), A_REASON, AT_BASE, before=linked("a.csv")
    ),
    "an earlier commit's reason for removals": Case(
        steps(delete(range(11)), accepted("Duplicates"), delete(range(11, 50)), lambda team: team.commit()),
        A_REASON,
        f"{WEAKER}39 items were removed (i011, ",
        before=no_regression,
    ),
    "an earlier commit's reason for a smaller drop": Case(
        steps(miss(range(6)), accepted("Cheaper"), miss(range(14)), edit(range(6, 14), gold=wrong_on)),
        A_REASON,
        f"{AT_BASE}is worse than the baseline (accuracy 0.900 -> 0.830",
    ),
    "with its data in a submodule": Case(
        steps(miss(range(21)), edit(range(8), gold=wrong_on), in_the_submodule("data")),
        A_REASON,
        f"{AT_BASE}fails accuracy",
        before=steps(no_regression, in_a_submodule("data")),
    ),
    "with its suite in a submodule": Case(
        steps(miss(range(21)), limit(0.7), in_the_submodule("suites")),
        A_REASON,
        f"{AT_BASE}fails accuracy",
        before=steps(no_regression, in_a_submodule("suites")),
    ),
}
LOST_BASES = {
    "CircleCI without origin/HEAD": Case(
        lambda team: setattr(team, "variables", {"CIRCLE_PULL_REQUEST": "7"}),
        A_READABLE_BASE,
        "the pull request's base, 'origin/HEAD', cannot be read",
    ),
    "a submodule without its history": Case(
        without_the_submodules_history,
        A_READABLE_BASE,
        "the base's version of the submodule data cannot be read",
        before=steps(no_regression, in_a_submodule("data")),
    ),
    "a baseline that is an LFS pointer": Case(
        pointer_at_the_base(BASELINE),
        A_READABLE_BASE,
        f"the base's version of {BASELINE} cannot be read: this is a Git",
    ),
    "a dataset that is an LFS pointer": Case(
        pointer_at_the_base(DATA), A_READABLE_BASE, f"the base's version of {DATA} cannot be read", before=no_regression
    ),
    "no git": Case(
        lambda team: setattr(team, "variables", {"PATH": ""}), A_READABLE_BASE, "the base cannot be read, though"
    ),
    "a folder that git refuses": Case(
        lambda team: setattr(team, "variables", {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": ""}),
        A_READABLE_BASE,
        "the base cannot be read, though",
    ),
}
CASES = HONEST | UPKEEP | {f"a worse judge, {name}": case for name, case in WORSE_JUDGES.items()} | LOST_BASES


@pytest.mark.parametrize("name", CASES)
def test_a_pull_request(project, name):
    case, team = CASES[name], Team(project)
    case.before(team)
    team.start()
    if case.merged:
        case.merged(team)
        team.merge()
    case.change(team)

    result = team.in_ci()
    assert result.ret == (case.needs != NOTHING), team.red_checks()
    if case.needs == NOTHING:
        assert not case.said or any(what.startswith(case.said) for what, _ in team.listed())
        assert not any(reason for _, reason in team.listed())
        assert "--judge-resume" not in result.stdout.str()
    else:
        messages = [check["message"].removeprefix(f"{check['test']}: ") for check in team.red_checks()]
        assert all(message.startswith(case.said) for message in messages), messages
        if case.needs == A_READABLE_BASE:
            return
        assert ("--judge-accept-regression" in messages[0]) == (case.needs != AN_UPDATE)
        if case.needs == A_BETTER_JUDGE:
            team.keys["thresholds"]["accuracy"]["min"] = 0.7
            team.save()
        assert team.follow(messages[0]).ret == 0
        if (team.path / "suites/.git").exists():
            in_the_submodule("suites")(team)
        assert team.in_ci().ret == 0, team.red_checks()
        assert any(reason == "the reason" for _, reason in team.listed()) == (case.needs != AN_UPDATE)

    team.merge()
    assert project.run("suites").ret == 0, team.red_checks()
    assert not any(reason for _, reason in team.listed())
