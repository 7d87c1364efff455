"""Whether a judge looks at its pictures. Gold is 1 where the picture is bright."""

import subprocess

import numpy as np
import PIL.Image
import pytest
from scipy import stats

from judgetests.base.errors import DataError, SuiteError
from judgetests.cli.main import main
from tests.project import output

ROWS = [{"id": f"i{n:02}", "gold": n % 2, "guess": n % 2, "photo": f"{n}.png", "clip": n // 2} for n in range(60)]
LOOKS = "return int(request['photo'][0].pixels().getpixel((0, 0))[0] > 150)"
GATE = {"scale": [0, 1], "dataset": {"images": "photo"}, "thresholds": {"image_gain": {"min": 0.2}}}
CONTROLS = ["blank_images", "other_images"]


@pytest.fixture
def photos(project):
    for n in range(70):
        PIL.Image.new("L", (6, 4), n + 180 * (n % 2)).save(project.path / f"{n}.png")
    project.rows("items.jsonl", ROWS)
    project.function(LOOKS)
    return project


def shown(collector, perturbation):
    (questions,) = collector.questions(collector.items, [perturbation])[perturbation]
    return {question.requests[0].item_id: question.requests[0] for question in questions}


def lent(project, **dataset):
    collector = project.collector(**GATE | {"dataset": {"images": "photo", **dataset}})
    return {key: int(request.images[0].path.stem) for key, request in shown(collector, "other_images").items()}


def test_the_gain_and_its_interval_are_those_of_the_paired_differences(photos):
    gains = [int(lender % 2 != int(key[1:]) % 2) for key, lender in lent(photos).items()]
    photos.suite(**GATE, perturbations=CONTROLS)
    photos.run().assert_outcomes(passed=2)
    row = photos.row("image_gain")
    assert row["value"] == pytest.approx(np.mean(gains))
    assert row["ci"] == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())
    assert photos.row("image_gain", perturbation="blank_images")["value"] == 0.5
    assert (
        f"right on 60 of 60 items with their own, and on {60 - sum(gains)} with another cluster's and 30 with grey"
        in str(photos.results()["cells"][0]["findings"])
    )


@pytest.mark.parametrize(("judge", "calls"), [({}, 120), ({"frames": 0}, 60), ({"args": ["guess"]}, 0)])
def test_a_judge_that_reads_only_the_text_gains_nothing(photos, judge, calls):
    photos.function("return request['guess']")
    if "args" in judge:
        photos.write("judge.py", "def judge(guess):\n    return guess")
    photos.suite(**GATE, judge=judge)
    result = photos.run()
    result.assert_outcomes(passed=1, failed=1)
    assert (photos.row("image_gain")["value"], len(photos.take_calls())) == (0, calls)
    for text in (output(result), (photos.path / "reports/index.html").read_text()):
        assert "The judge does no better with the right pictures: it is right on 60 of 60" in text


def test_invalid_replies_on_other_images_earn_no_gain(photos):
    photos.function("return request['guess'] if request.perturbation == 'anchor' else 'Unsure'")
    photos.suite(**GATE)
    assert "with invalid replies at their worst 0.00, is below the minimum 0.20" in output(photos.run())


def test_the_pictures_come_from_another_cluster_and_differ(photos):
    assert all(lender // 2 != int(key[1:]) // 2 for key, lender in lent(photos, cluster="clip").items())
    photos.rows("items.jsonl", [row | {"photo": f"{row['gold']}.png"} for row in ROWS])
    assert all(lender != int(key[1:]) % 2 for key, lender in lent(photos).items())
    photos.rows("items.jsonl", [row | {"clip": 1} for row in ROWS])
    with pytest.raises(DataError, match=r"items.jsonl: other_images needs another cluster"):
        lent(photos, cluster="clip")


def test_a_longer_clip_does_not_lend_an_item_its_own_frames(photos):
    clips = [["0.png", "1.png"], ["0.png", "1.png", "2.png"], ["0.png", "1.png", "3.png"], ["4.png", "5.png"]]
    for turn in range(4):
        rows = [row | {"photo": clip} for row, clip in zip(ROWS, clips[turn:] + clips[:turn], strict=False)]
        photos.rows("items.jsonl", rows)
        requests = shown(photos.collector(**GATE), "other_images")
        for row in rows:
            assert [image.path.name for image in requests[row["id"]].images] != row["photo"]


def test_a_new_item_changes_the_pictures_of_one_other(photos):
    before = lent(photos)
    assert sorted(before.values()) == list(range(60))
    photos.rows("items.jsonl", [*reversed(ROWS), ROWS[0] | {"id": "new", "photo": "60.png"}])
    after = lent(photos)
    assert [after[key] for key in before if after[key] != before[key]] == [60]


@pytest.mark.parametrize("control", CONTROLS)
def test_only_the_pixels_change(photos, control):
    rigs = [{"front": ["0.png", "1.png", "2.png"], "back": "3.png"}, {"front": "4.png"}]
    photos.rows("items.jsonl", [{"id": n, "gold": n, "photo": rig} for n, rig in enumerate(rigs)])
    collector = photos.collector(**GATE, judge={"prompt": "Bright?"})
    anchor, changed = shown(collector, "anchor")["0"], shown(collector, control)["0"]
    assert (changed.prompt, [image.camera for image in changed.images]) == (anchor.prompt, ["front"] * 3 + ["back"])
    pixels = {(image.pixels().size, image.pixels().getpixel((0, 0))[0]) for image in changed.images}
    assert pixels == {((6, 4), 128 if control == "blank_images" else 4)}


def test_the_controls_are_no_part_of_robustness(photos, capsys):
    assert not set(CONTROLS) & set(
        photos.collector(**GATE | {"thresholds": {"accuracy": {"min": 0.8}}}, perturbations="all").perturbations
    )
    thresholds = {"shift": {"max": 0.01}, "accuracy": {"min": 0.9, "estimate": "denoised"}}
    photos.suite(**GATE | {"thresholds": thresholds}, perturbations=[*CONTROLS, "temperature"])
    photos.run().assert_outcomes(passed=3)
    assert (photos.row("shift")["value"], "Moved most" in str(photos.results())) == (0, False)
    assert main(["review", "suite.yaml", "--out", "review.csv"]) == 0
    assert "(also" not in (photos.path / "review.csv").read_text()


def test_a_judge_that_stops_looking_is_a_regression_though_it_is_as_accurate(photos):
    photos.suite(
        **GATE | {"thresholds": {"accuracy": {"min": 0.9}}}, regression={"metrics": ["accuracy", "image_gain"]}
    )
    photos.run("--judge-update-baseline").assert_outcomes(passed=3)
    photos.run().assert_outcomes(passed=3)
    photos.function("return request['guess']")
    photos.run().assert_outcomes(passed=2, failed=1)
    changes = photos.results()["checks"][-1]["changes"]
    assert [(change["name"], change["new"]) for change in changes if change["worse"]] == [("image_gain", 0)]


def test_a_replay_has_its_recorded_gain(photos):
    readings = {"anchor": lambda row: row["gold"], "other_images": lambda row: 0}
    recorded = [
        {"id": row["id"], "perturbation": name, "verdict": said(row)} for name, said in readings.items() for row in ROWS
    ]
    photos.rows("verdicts.jsonl", recorded)
    photos.suite(**GATE | {"dataset": {}}, judge={"kind": "replay", "path": "verdicts.jsonl"})
    photos.run().assert_outcomes(passed=2)
    assert photos.row("image_gain")["value"] == 0.5


def test_a_dataset_with_no_images_has_no_gain(photos):
    with pytest.raises(SuiteError, match="other_images needs 'images' in the dataset 'd'"):
        photos.observe("other_images", **GATE | {"dataset": {}})


def commit_everything():
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "base"]):
        subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words], check=True)


def test_upkeep_that_changes_what_others_borrow_is_no_regression(photos):
    borrowed = lent(photos)
    # Without this item, its borrower gets a picture on which the judge is right by chance.
    gone = next(
        f"i{lender:02}"
        for key, lender in borrowed.items()
        if int(key[1:]) % 2 == borrowed[f"i{lender:02}"] % 2 != lender % 2
    )
    keys = GATE | {"regression": {"max_drop": 0.001}}
    photos.suite(**keys)
    photos.run("--judge-update-baseline").assert_outcomes(passed=3)
    commit_everything()
    photos.rows("items.jsonl", [row for row in ROWS if row["id"] != gone])
    photos.suite(**keys, seed=1)
    for flags in ((), ("--judge-update-baseline",), ()):
        photos.run(*flags).assert_outcomes(passed=3)


def test_fewer_frames_in_the_dataset_hide_no_drop(photos):
    photos.rows("items.jsonl", [row | {"photo": [row["photo"], "0.png", "2.png"]} for row in ROWS])
    keys = GATE | {"thresholds": {"accuracy": {"min": 0.4}}, "regression": {}}
    photos.suite(**keys | {"dataset": {"images": "photo", "frames": 3}})
    photos.run("--judge-update-baseline").assert_outcomes(passed=3)
    commit_everything()
    photos.suite(**keys | {"dataset": {"images": "photo", "frames": 1}})
    result = photos.run("--judge-update-baseline")
    assert (result.ret, "accuracy 1.000 -> 0.500" in output(result)) == (1, True)


def test_a_judge_is_never_lent_the_very_pictures_that_it_sees(photos):
    photos.rows("items.jsonl", [row | {"photo": {"front": f"{row['gold']}.png", "back": row["photo"]}} for row in ROWS])
    requests = shown(photos.collector(**GATE, judge={"cameras": "front"}), "other_images")
    assert {(int(key[1:]) % 2, request.images[0].name) for key, request in requests.items()} == {
        (0, "1.png"),
        (1, "0.png"),
    }
