"""The tables of classes and slices, and where the page shows sealed and open items. All judges are synthetic."""

import re

import pytest

from tests.gate.test_sealed import sealed, suite, verdicts  # noqa: F401
from tests.report.reading import follow


def classify(project, said_by_gold, thresholds, **keys):
    """Each item's id is its gold class and its number within that class."""
    rows = [
        {"id": f"{gold}-{n}", "gold": gold, "guess": guess, "half": n % 2}
        for gold, guesses in said_by_gold.items()
        for n, guess in enumerate(guesses)
    ]
    project.rows("items.jsonl", rows)
    project.suite(task="classify", classes=list(said_by_gold), thresholds=thresholds, **keys)
    project.run()


def lines(page, label):
    """Each row of a table as text, without the intervals."""
    texts = page.locator(f"[aria-label='{label}'] tbody tr").all_inner_texts()
    return [" ".join(re.sub(r"\(.*?\)|failed", "", text).split()) for text in texts]


def marked(page, label):
    return [line.split()[0] for line in lines(page, label) if "✕" in line]


PETS = {"bird": ["bird"] * 10, "cat": ["cat"] * 7 + ["bird"] * 3, "dog": ["dog"] * 5 + ["bird"] * 5}


@pytest.mark.parametrize(
    ("threshold", "classes"),
    [
        ({"min": 0.8}, ["cat", "dog"]),
        ({"min": 0.7}, ["dog"]),
        ({"min": 0.8, "class": "cat"}, ["cat"]),
        ({"min": 0.45, "bound": True}, ["cat", "dog"]),  # Wilson's lower bound for 7 of 10 is 0.40.
        ({"min": 0.5}, []),
    ],
)
def test_every_class_that_misses_a_threshold_is_marked(project, open_report, threshold, classes):
    classify(project, PETS, {"recall": threshold})
    page = open_report()
    assert marked(page, "Class") == classes
    assert ("It is also missed for cat (0.70)." in page.inner_text("main")) == (len(classes) == 2)


def test_every_slice_that_misses_a_threshold_is_marked(project, open_report):
    classify(project, PETS, {"accuracy": {"min": 0.8, "worst_slice": True}}, dataset={"slices": "gold"})
    assert marked(open_report(), "Slice") == ["gold=cat", "gold=dog"]


def test_a_precision_that_invalid_replies_lower_is_explained(project, open_report):
    """The judge says cat 10 times, all rightly. With 9 invalid replies on dogs, that counts as 10 of 19."""
    classify(project, {"cat": ["cat"] * 10, "dog": ["dog"] * 11 + ["Unsure"] * 9}, {"precision": {"min": 0.9}})
    page = open_report()
    assert lines(page, "Class")[0].startswith("cat ✕ 0.53 valid only: 1.00 1.00")
    assert page.get_by_text("as wrongly put in every other").is_visible()
    assert "Over valid replies alone it is 1.00." in page.inner_text(".problem")
    classify(project, PETS, {"precision": {"min": 0.9}})
    assert "valid only" not in open_report().inner_text("main")


def test_with_many_classes_the_commonest_confusions_lead_to_their_items(project, open_report):
    names = [f"intent_number_{n:02}_with_a_long_name" for n in range(30)]
    said = {name: [name] * 5 + [names[n - 1]] for n, name in enumerate(names)}
    said[names[20]][:3], said[names[25]][:2] = [names[2]] * 3, ["Unsure"] * 2
    classify(project, said, {"accuracy": {"min": 0.5}})
    page = open_report(viewport={"width": 360, "height": 740})
    assert lines(page, "Commonest confusions")[:2] == [
        f"gold {names[20]}, judged {names[2]} 3 of 6",
        f"gold {names[25]}, judged invalid 2 of 6",
    ]
    assert page.get_by_text("These hold 18 of the 35 errors").is_visible()
    link = page.locator("[aria-label='Commonest confusions'] a").first
    assert link.bounding_box()["x"] + link.bounding_box()["width"] <= 360
    assert sorted(follow(page, link)) == [f"{names[20]}-{n}" for n in range(3)]


def test_classes_are_shown_for_both_parts_and_marked_on_the_sealed_one(project, open_report):
    """The odd items are sealed. Of those, the cats 7 and 9 and the dogs 5, 7 and 9 are missed."""
    classify(project, PETS, {"recall": {"min": 0.7}}, dataset={"sealed": {"half": 1}})
    assert lines(open_report(), "Class")[2:] == [
        "cat sealed 1.00 ✕ 0.60 0.75",
        "open 1.00 0.80 0.89",
        "dog sealed 1.00 ✕ 0.40 0.57",
        "open 1.00 0.60 0.75",
    ]


def test_a_missed_threshold_gives_both_figures_and_leads_to_open_items(sealed, open_report):  # noqa: F811
    verdicts(sealed, wrong_on_open=3, wrong_on_sealed=15)
    suite(sealed, {"slices": "kind"}, thresholds={"accuracy": [{"min": 0.8}, {"min": 0.75, "worst_slice": True}]})
    sealed.run()
    page = open_report()
    point = page.locator(".points li").first
    assert "accuracy is 0.75 on the sealed items, below the minimum 0.80" in point.inner_text()
    assert "On the 60 open items it is 0.95." in point.inner_text()
    heading, first = (" ".join(text.split()) for text in page.locator(".checks tr").all_inner_texts()[:2])
    assert re.fullmatch("Check Judge Sealed items .* Open items", heading)
    assert re.fullmatch(r"accuracy ✕ failed j 0\.75 .* 0\.95", first)
    assert lines(page, "Slice") == [
        "kind=x sealed 30 ✕ 0.73 0.00",
        "open 30 0.93 0.00",
        "kind=y sealed 30 0.77 0.00",
        "open 30 0.97 0.00",
    ]
    assert {"Open items only." in text for text in page.locator(".charts figcaption").all_inner_texts()} == {True}
    link = point.get_by_text("3 items counted against accuracy, among the open items")
    assert sorted(follow(page, link)) == ["plain000", "plain002", "plain004"]
    assert "On the 60 open items it is 0.95." in (sealed.path / "reports/summary.md").read_text(encoding="utf-8")


def test_a_drop_on_all_items_is_not_mixed_with_a_threshold_on_the_sealed_ones(sealed, open_report):  # noqa: F811
    suite(sealed, regression={})
    sealed.run("--judge-update-baseline")
    verdicts(sealed, wrong_on_open=6, wrong_on_sealed=18)
    sealed.run()
    assert open_report().locator(".points div > b").all_inner_texts()[:3] == [
        "accuracy got worse: 1.000 to 0.800",
        "accuracy.sealed got worse: 1.000 to 0.700",
        "accuracy is 0.70 on the sealed items, below the minimum 0.80",
    ]
