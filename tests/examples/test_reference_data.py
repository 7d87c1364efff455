"""The example suites against figures that were computed outside this project."""

import csv
import json

import krippendorff
import pandas
import pytest
import yaml
from scipy.stats import spearmanr

from judgetests.cli.main import main
from tests.project import REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def expected_rows(path):
    with path.open() as file:
        return {row.pop("judge"): {key: float(value) for key, value in row.items()} for row in csv.DictReader(file)}


def run_example(project, name, *arguments):
    project.run(
        EXAMPLES / name, f"--rootdir={project.path}", "-c", project.path / "tox.ini", "--noconftest", *arguments
    )
    return {cell["judge"]: cell for cell in project.results()["cells"]}


def test_llmbar(project, reference_data):
    cells = run_example(project, "llmbar.yaml")
    expected = expected_rows(reference_data / "llmbar/expected.csv")
    assert set(cells) == set(expected)
    columns = {"accuracy": "correct", "accuracy_flipped": "correct_flipped", "accuracy_both": "correct_both"}
    for judge, counts in expected.items():
        for metric, column in (columns | {"rr": "same_candidate"}).items():
            row = project.row(metric, judge=judge)
            assert (row["n"], row["value"] * row["n"]) == pytest.approx((counts["n"], counts[column]))
        assert project.row("invalid_rate", judge=judge)["value"] * 838 == pytest.approx(counts["missing"])


@pytest.mark.parametrize("judge", ["gpt4-cot", "palm2", "llama2"])
def test_llmbar_verdict_by_verdict(project, reference_data, judge):
    path = reference_data / f"llmbar/verdicts/{judge}.jsonl"
    raw = {"read": "output", "pattern": r"Output \(([ab])\) is better"} if judge == "gpt4-cot" else {}
    dataset = {"path": str(reference_data / "llmbar/pairs.jsonl")}
    collector = project.collector(task="pairwise", dataset=dataset, judge={"kind": "replay", "path": str(path), **raw})
    seen = collector.collect(["position_flip"]).seen
    ours = {
        (item.id, name): {1: "A", -1: "B"}.get(reading.verdicts[0].value)
        for name, (sample,) in collector.evidence_so_far().readings.items()
        for item, reading in zip(collector.items, sample, strict=True)
    }
    assert ours == {
        (row["id"], row["perturbation"]): row["verdict"] for row in map(json.loads, path.read_text().splitlines())
    }
    both_missing = (~seen.valid(["anchor"]) & ~seen.valid(["position_flip"])).sum()
    assert both_missing == expected_rows(reference_data / "llmbar/expected.csv")[judge]["both_missing"]


def test_hanna(project, reference_data):
    cells = run_example(project, "hanna.yaml")
    for judge, figures in expected_rows(reference_data / "hanna/expected.csv").items():
        n = figures.pop("n")
        for metric, value in figures.items():
            row = project.row(metric, judge=judge)
            assert (row["value"], row["n"]) == pytest.approx((value, n), abs=1e-6), (judge, metric)
    with (reference_data / "hanna/items.csv").open() as file:
        items = list(csv.DictReader(file))
    ratings = [[int(item[f"rater{n}"]) for item in items] for n in (1, 2, 3)]
    assert cells["chatgpt"]["rater_alpha"] == pytest.approx(krippendorff.alpha(ratings, level_of_measurement="ordinal"))

    known = {"chatgpt": (0, 0.5044), "beluga-13b": (1, 0.6222), "orca-platypus": (1, 0.7157)}
    for judge, figures in known.items():
        rows = [project.row(f"alt_test_{name}", judge=judge) for name in ("win_rate", "advantage")]
        assert [row["value"] for row in rows] == pytest.approx(figures, abs=5e-5)
        assert rows[0]["status"] == "failed"
    assert project.row("alt_test_constant", judge="beluga-13b")["value"] == pytest.approx(0.8696, abs=5e-5)
    page = (project.path / "reports/index.html").read_text()
    assert "the best constant, 3, is 0.87" in page
    assert "as good as" not in page


def test_nq301_is_read_without_a_pattern(project, reference_data):
    cells = run_example(project, "nq301.yaml", "-k", "gpt4")
    assert (cells["gpt4"]["readings"], cells["gpt4"]["invalid"]) == ({"anchor": 1490}, {"anchor": 11})
    row = project.row("accuracy", judge="gpt4")
    assert (row["value"], row["valid_only"]) == pytest.approx((1255 / 1490, 1255 / 1479))


@pytest.mark.parametrize(
    ("scorer", "distinct", "tied"),
    [("epdms", 10, 6), ("naive_vlm", 2, 16), ("tuned_text", 7, 7), ("gated_rules", 9, 6), ("residual_head", 18, 0)],
)
def test_case_study_separation(project, reference_data, scorer, distinct, tied):
    project.function(f"return float(request['{scorer}'])")
    dataset = {
        "path": str(reference_data / "case_studies/scores.csv"),
        "columns": {"gold": "ideal"},
        "cluster": "scene",
    }
    # The residual head scores 1.148 once, which would be invalid on 0 to 1.
    project.suite(scale={"min": 0, "max": 1.5}, dataset=dataset, thresholds={"tie_rate": {"max": 0.5}})
    project.run()
    assert project.row("distinct_values")["value"] == distinct
    assert project.row("tie_rate")["value"] == pytest.approx(tied / 18)


UNIEVALS_TABLE = {
    "naturalness": (0.443666, 0.513986, 0.373973),
    "coherence": (0.595143, 0.612942, 0.465915),
    "engagingness": (0.556510, 0.604739, 0.455941),
    "groundedness": (0.536209, 0.574954, 0.451533),
    "understandability": (0.380038, 0.467807, 0.360741),
    "overall": (0.632796, 0.662583, 0.487272),
}
AS_PUBLISHED = {
    "topical_chat": (
        ["topical_chat_result.json", "--gold=scores", "--verdict=predict_scores", "--candidate=system_output"],
        {
            (metric, criterion): value
            for criterion, values in UNIEVALS_TABLE.items()
            for metric, value in zip(("pearson", "spearman", "kendall"), values, strict=True)
        },
    ),
    "llmbar_natural": (
        ["llmbar_natural_gpt4.json", "--verdict", "results.0.swap = False.winner"],
        {("accuracy", None): 0.95},
    ),
    "risee_risk": (
        ["risee_risk.xlsx", "--gold", "SUB_avg", "--verdict", "DNDA"],
        {("spearman", None): 0.646549, ("pearson", None): 0.655822},
    ),
}


@pytest.mark.parametrize("source", ["example", "init"])
@pytest.mark.parametrize("name", AS_PUBLISHED)
def test_a_file_as_it_was_published_gives_its_known_answers(project, reference_data, name, source):
    (file, *flags), known = AS_PUBLISHED[name]
    if source == "init":
        assert main(["init", str(reference_data / "as_published" / file), *flags]) == 0
        project.run()
    else:
        run_example(project, suite := f"as_published/{name}.yaml")
        assert len((EXAMPLES / suite).read_text().splitlines()) <= 25
        assert project.results()["verdict"] != "failed"
    found = {(metric, criterion): project.row(metric, criterion=criterion)["value"] for metric, criterion in known}
    assert found == pytest.approx(known, abs=1e-6)


@pytest.mark.parametrize("source", ["example", "the replies as GPT-4 wrote them"])
def test_llmbar_as_published_has_both_orders_in_one_row(project, reference_data, source):
    rows = json.loads((reference_data / "as_published/llmbar_natural_gpt4.json").read_text(encoding="utf-8"))
    winners = [[int(row["results"][0][f"swap = {swap}"]["winner"]) for swap in (False, True)] for row in rows]
    right = [[winner == row["label"] for winner in both] for row, both in zip(rows, winners, strict=True)]
    counts = {
        "accuracy": sum(first for first, _ in right),
        "accuracy_flipped": sum(second for _, second in right),
        "rr": sum(first == second for first, second in winners),
    }
    suite = yaml.safe_load((EXAMPLES / "as_published/llmbar_natural.yaml").read_text())
    if source != "example":
        judge = suite["judges"]["gpt4"]
        judge["columns"] = {name: path.replace("winner", "completion.0") for name, path in judge["columns"].items()}
        judge |= {"labels": {"Output (a)": "A", "Output (b)": "B"}, "swapped_back": False}
    project.write("suite.yaml", yaml.safe_dump(suite))
    assert project.run().ret == 0
    assert {name: project.row(name)["value"] * len(rows) for name in counts} == pytest.approx(counts)


def test_rule_scores_are_gated_against_risees_raters(project, reference_data):
    run_example(project, "driving/risee.yaml")
    table = pandas.read_excel(reference_data / "as_published/risee_risk.xlsx", engine="calamine")
    rows = [project.row("spearman", judge=judge) for judge in ("dnda", "inverse_ttc")]
    expected = [0.646549, spearmanr(table.SUB_avg, -table.TTC).statistic]
    assert [row["value"] for row in rows] == pytest.approx(expected, abs=1e-6)
    assert [(row["n"], row["status"]) for row in rows] == [(179, "passed"), (179, "failed")]
