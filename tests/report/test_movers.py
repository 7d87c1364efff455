"""Each metric that fell leads to the very items that moved it."""

import json
import re

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from judgetests.gate.regression import movers
from tests.project import ITEMS, output
from tests.report.reading import follow


def rerun(project, rows, then, now, **keys):
    """Records the column `then` as the baseline, and gives each metric's change when `now` is replayed."""
    project.rows("items.jsonl", rows)
    for column, flags in ((then, ["--judge-update-baseline"]), (now, [])):
        project.rows("said.jsonl", [{"id": row["id"], "verdict": row[column]} for row in rows])
        project.suite(judge={"kind": "replay", "path": "said.jsonl"}, **keys)
        project.run(*flags)
    return {change["name"]: change for check in project.results()["checks"] for change in check["changes"]}


def noisy_rows(items=120):
    random = np.random.default_rng(0)
    gold = random.integers(1, 6, items)
    then = np.clip(gold + random.choice([-1, 0, 0, 0, 1], items), 1, 5)
    now = np.where(random.random(items) < 0.35, random.integers(1, 6, items), then)
    columns = zip(gold.tolist(), then.tolist(), now.tolist(), strict=True)
    return [
        {"id": f"i{n:03}", "gold": g, "then": t, "now": w, "kind": "xy"[n % 2]} for n, (g, t, w) in enumerate(columns)
    ]


def by_hand(rows, metric):
    """The items that lower a metric for which higher is better, tried one at a time on each side."""
    gold, then, now = (np.array([row[key] for row in rows]) for key in ("gold", "then", "now"))
    lowering = set()
    for n in np.flatnonzero(then != now):
        only = np.arange(len(rows)) == n
        effect = metric(gold, then) - metric(gold, np.where(only, now, then))
        effect += metric(gold, np.where(only, then, now)) - metric(gold, now)
        lowering |= {rows[n]["id"]} if effect > 1e-9 else set()
    return lowering


REFERENCES = {
    "accuracy": lambda gold, said: np.mean(gold == said),
    "mae": lambda gold, said: -np.abs(gold - said).mean(),
    "kappa": lambda gold, said: cohen_kappa_score(gold, said, labels=[1, 2, 3, 4, 5], weights="quadratic"),
    "spearman": lambda gold, said: spearmanr(gold, said).statistic,
    "fail_recall": lambda gold, said: np.mean(said[gold <= 2] <= 2),
}


def test_each_metric_has_its_own_items(project, open_report):
    rows = noisy_rows()
    rerun(project, rows, "then", "now", thresholds={"mae": {"max": 2}}, regression={"metrics": [*REFERENCES]})
    page = open_report()
    expected = {name: by_hand(rows, metric) for name, metric in REFERENCES.items()}
    assert len(set(map(frozenset, expected.values()))) >= 3
    for name, items in expected.items():
        link = page.locator(".movers").get_by_text(f"{len(items)} items that made {name} worse")
        assert set(follow(page, link)) == items


def test_only_the_worst_slices_items_move_its_metric(project):
    rows = [
        {"id": f"{kind}{n:02}", "kind": kind, "gold": n % 5 + 1, "then": n % 5 + 1, "now": (n + (n < lost)) % 5 + 1}
        for kind, lost in (("x", 2), ("y", 12))
        for n in range(30)
    ]
    keys = {"dataset": {"slices": ["kind"]}, "thresholds": {"accuracy": {"min": 0.5, "worst_slice": True}}}
    changes = rerun(project, rows, "then", "now", regression={}, **keys)
    (change,) = [change for name, change in changes.items() if "worst" in name]
    assert change["movers"]["worse"] == [f"y{n:02}" for n in range(12)]
    assert "1.000 in kind=x to 0.600 in kind=y" in (project.path / "reports/summary.md").read_text()


def test_a_metric_that_no_single_item_moves_lists_all_that_changed(project):
    rows = [{"id": f"i{n:02}"} for n in range(20)]
    systems = [
        row | {"by": "xy"[n % 2], "gold": 2 + n % 2, "then": 1 + n % 2 * 4, "now": 5 - n % 2 * 4}
        for n, row in enumerate(rows)
    ]
    keys = {"dataset": {"system": "by"}, "thresholds": {"mae": {"max": 3}}}
    changes = rerun(project, systems, "then", "now", regression={"metrics": ["system_kendall"]}, **keys)
    found = changes["system_kendall"]["movers"]
    assert (found["worse"], sorted(found["together"])) == ([], [row["id"] for row in rows])


def test_items_that_were_not_tried_are_counted(project, monkeypatch):
    monkeypatch.setattr(movers, "_MOST_CELLS", 0)
    monkeypatch.setattr(movers, "_FEWEST_TRIED", 10)
    rows = noisy_rows()
    found = rerun(project, rows, "then", "now", thresholds={"mae": {"max": 2}}, regression={})["mae"]["movers"]
    assert found["untried"] == sum(row["then"] != row["now"] for row in rows) - 10
    assert set() < set(found["worse"]) < by_hand(rows, REFERENCES["mae"])
    assert f"Not counted: {found['untried']} items" in (project.path / "reports/index.html").read_text()


def test_llmbars_twenty_lost_pairs(project, reference_data, open_report):
    folder = reference_data / "llmbar"
    gold = {row["id"]: row["gold"] for row in map(json.loads, (folder / "pairs.jsonl").read_text().splitlines())}
    right = []
    for name, flags in (("gpt4-metrics-reference", ["--judge-update-baseline"]), ("gpt4", [])):
        path = folder / f"verdicts/{name}.jsonl"
        said = [
            row for row in map(json.loads, path.read_text().splitlines()) if row.get("perturbation") != "position_flip"
        ]
        right.append({row["id"] for row in said if row["verdict"] == gold[row["id"]]})
        keys = {"thresholds": {"accuracy": {"min": 0.75}, "rr": {"min": 0.85}}, "regression": {}}
        dataset = {"path": str(folder / "pairs.jsonl")}
        project.suite(task="pairwise", judge={"kind": "replay", "path": str(path)}, dataset=dataset, **keys)
        printed = output(project.run(*flags))
    page = open_report()
    assert (
        set(follow(page, page.locator(".problem").get_by_text("20 pairs that made accuracy worse")))
        == right[0] - right[1]
    )
    assert (
        set(follow(page, page.locator(".problem").get_by_text("6 pairs that made accuracy better")))
        == right[1] - right[0]
    )
    assert set(re.findall(r"Worse on (\d+)", printed)) == {"20"}
    assert page.get_by_text("18 newly wrong pairs (in at least one order)").is_visible()


def test_with_repeats_an_item_counts_by_all_its_readings(project, open_report):
    project.rows("items.jsonl", [{"id": f"i{n:02}", "gold": n % 5 + 1} for n in range(60)])
    project.function("""
        n = int(request.item_id[1:])
        flaky = n >= 56 and (n + request.repeat) % 2
        worse = os.path.exists('worse') and (n < 4 or (n < 16 and request.repeat > 0))
        return (n + bool(flaky or worse)) % 5 + 1
    """)
    project.suite(regression={"repeats": 3})
    project.run("--judge-update-baseline")
    project.write("worse", "")
    project.run()
    page = open_report()
    lost = follow(page, page.locator(".problem").get_by_text("items that made accuracy worse"))
    assert lost[:16] == [f"i{n:02}" for n in range(16)]
    assert re.search(
        r"judged\s*1\s*in all readings\s*1, 2.*baseline\s*1, 1, 1\s*unsteady",
        page.inner_text("#cards .item:has-text('i05')"),
        re.S,
    )
    assert "means over 3 readings of each item in the baseline" in page.inner_text(".judge")


@pytest.mark.parametrize(
    ("thresholds", "link", "expected"),
    [
        ({"recall": {"min": 0.9, "class": "b"}}, "2 items counted against recall.b", ["b0", "b1"]),
        ({"precision": {"min": 0.9, "class": "a"}}, "3 items counted against precision.a", ["b0", "b1", "c0"]),
        ({"accuracy": {"min": 0.9, "slice": "n=0"}}, "2 items in n=0 counted against accuracy", ["b0", "c0"]),
    ],
)
def test_a_missed_threshold_leads_to_the_items_that_count_against_it(project, open_report, thresholds, link, expected):
    said = {"b0": "a", "b1": "a", "c0": "a"}
    rows = [{"id": f"{c}{n}", "n": n, "gold": c, "guess": said.get(f"{c}{n}", c)} for c in "abc" for n in range(5)]
    project.rows("items.jsonl", rows)
    project.suite(task="classify", classes=[*"abc"], dataset={"slices": ["n"]}, thresholds=thresholds)
    project.run()
    page = open_report()
    assert follow(page, page.locator(".problem").get_by_text(link)) == expected
    assert follow(page, page.get_by_label("2 items with gold b, judged a")) == ["b0", "b1"]


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_run_that_takes_only_some_readings_has_its_report(project, repeats):
    project.pairwise_suite(regression={"repeats": repeats})
    project.run("--judge-update-baseline")
    project.run("-k", "accuracy").assert_outcomes(passed=1)
    assert project.results()["cells"][0]["readings"] == {"anchor": 10}


def test_a_share_is_explained_by_the_items_that_it_counts(project, open_report):
    # Of the 8 failures among the 20 items, the judge misses i16. It is also wrong on i18 and i19, which pass.
    project.function("return 'hm' if request.item_id == 'i04' else request['guess']")
    project.suite(thresholds={"fail_recall": {"min": 0.99}, "invalid_rate": {"max": 0.001}})
    printed = output(project.run())
    page = open_report()
    assert follow(page, page.get_by_text("1 item counted against fail_recall")) == ["i16"]
    assert follow(page, page.get_by_text("1 item counted against invalid_rate")) == ["i04"]
    assert "on the 8 that it counts of 20 items" in page.inner_text(".problem")
    assert "0.050 is above the maximum 0.001" in printed


def test_a_ranking_is_moved_by_whole_clusters(project):
    # Every score rises in the odd clusters, where the order stays. In the even ones it turns round.
    rows = [
        {"id": f"c{n:02}{name}", "c": n, "gold": gold, "then": gold, "now": gold + 2 if n % 2 else 4 - gold}
        for n in range(12)
        for name, gold in (("a", 1), ("b", 3))
    ]
    rows = [row | {"then": 2} if row["c"] % 2 and row["gold"] == 3 else row for row in rows]
    keys = {"dataset": {"cluster": "c"}, "thresholds": {"top1_accuracy": {"min": 0.4}}, "regression": {}}
    found = rerun(project, rows, "then", "now", **keys)["top1_accuracy"]["movers"]
    assert (found["worse"], found["better"]) == ([row["id"] for row in rows if row["c"] % 2 == 0], [])


def test_a_drifted_judge_is_shown_under_both_calibrators(project, open_report):
    random = np.random.default_rng(0)
    gold = random.integers(1, 6, 400)
    then = np.clip(gold + random.normal(0, 0.3, 400), 1, 5)
    rows = [
        {"id": f"i{n:03}", "gold": int(g), "then": t, "now": min(t + 1.2, 5)}
        for n, (g, t) in enumerate(zip(gold, then.tolist(), strict=True))
    ]
    rerun(project, rows, "then", "now", calibration={}, thresholds={"coverage": {"min": 0.8}}, regression={})
    page, coverage = open_report(), project.row("coverage")
    covered = round(coverage["value"] * coverage["n"])
    assert re.search(
        rf"The baseline's calibrator.*Of {coverage['n']} held-out items, {covered} are covered",
        page.inner_text(".judge"),
    )
    follow(page, page.locator(".problem").get_by_text("made coverage worse"))
    for line in page.locator("#cards .item > summary").all_inner_texts():
        truth, low, high = map(
            float, re.search(r"(?s)gold\s*(\d).*baseline's calibrator\s*\w+ \((\S+) to (\S+)\)", line).groups()
        )
        assert not low <= truth <= high


def test_must_pass_leads_to_the_marked_items_that_were_missed(project, open_report):
    project.rows("items.jsonl", [item | {"vital": item["id"] in ("i00", "i16")} for item in ITEMS])
    project.suite(dataset={"must_pass": "vital"})
    project.run()
    page = open_report()
    assert follow(page, page.get_by_text("1 item counted against must_pass")) == ["i16"]
