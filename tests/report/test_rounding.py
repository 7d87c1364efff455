"""The last bits of a figure decide nothing that a person reads."""

import math

import pytest

from judgetests.gate.baselines.baseline import header_figure
from tests.project import ITEMS


@pytest.mark.parametrize(
    ("offset", "said"), [(1e-4, "none of those figures moved"), (0.01, "1 got worse by too little to fail")]
)
def test_a_figure_moves_only_by_more_than_rounding(project, offset, said):
    project.rows("items.jsonl", [item | {"gold": 1, "guess": 1 + n % 3} for n, item in enumerate(ITEMS)])
    project.suite(thresholds={"mae": {"max": 3}}, regression={"metrics": ["mae"]})
    project.function("return request['guess'] + 0.5")
    project.run("--judge-update-baseline")
    project.function(f"return request['guess'] + 0.5 + {offset} * (request['guess'] == 1)")
    project.run()
    page = (project.path / "reports/index.html").read_text()
    assert said in page
    assert ("Nearest to a regression" in page) == (offset == 0.01)
    assert (">unchanged<" in page.partition("invalid_rate")[0]) == (offset != 0.01)


def test_a_half_is_recorded_alike_from_either_side():
    assert header_figure(math.nextafter(0.02175, 0)) == header_figure(math.nextafter(0.02175, 1))


def test_the_first_of_equally_good_slices_is_named_the_worst(project):
    errors = {"p": [0.3, 0.3], "q": [0.1, 0.5 + 1e-15]}
    rows = [
        {"id": f"{kind}{n}", "kind": kind, "gold": 1, "guess": 1 + error}
        for kind in errors
        for n, error in enumerate(errors[kind])
    ]
    project.rows("items.jsonl", rows)
    project.function("return request['guess']")
    project.suite(dataset={"slices": ["kind"]}, thresholds={"mae": {"max": 1, "worst_slice": True}})
    project.run()
    assert project.results()["checks"][0]["row"]["slice"] == "kind=p"
