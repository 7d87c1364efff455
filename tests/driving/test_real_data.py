import csv
import json
import re
import shutil
from statistics import fmean

import numpy as np
import pandas
import PIL.Image
import pytest
import statsmodels.api as sm
from scipy import stats

from judgetests.base.errors import DataError
from judgetests.cli.main import main
from judgetests.driving import epdms
from judgetests.driving.geometry.assess import assess
from judgetests.driving.geometry.motion import seen_from
from judgetests.driving.scenes.argoverse import import_log
from judgetests.driving.scenes.format import Plan, read_scenes
from judgetests.driving.scenes.navsim import read_results
from judgetests.driving.scenes.variations import varied

LOG = "argoverse2/7fab2350-7eaf-3b7e-a39d-6937a4c1bede"
V2 = [
    "no_at_fault_collisions",
    "drivable_area_compliance",
    "driving_direction_compliance",
    "traffic_light_compliance",
    "ego_progress",
    "time_to_collision_within_bound",
    "lane_keeping",
    "history_comfort",
    "two_frame_extended_comfort",
]
A, B, C = "a" * 16, "b" * 16, "c" * 17


@pytest.mark.parametrize(("name", "mean"), [("human_replay", 0.889095), ("diffusion_drive", 0.852834)])
def test_every_navsim_row_follows_from_its_sub_scores(reference_data, name, mean):
    path = reference_data / "navsim" / f"{name}.csv"
    stated = {row["token"]: float(row["score"]) for row in csv.DictReader(path.read_text().splitlines())}
    scores = {token: scene.score for token, scene in read_results(path).scenes.items()}
    assert len(scores) == 12143
    assert max(abs(scores[token] - stated[token]) for token in stated) < 1e-9
    assert fmean(scores.values()) == pytest.approx(mean, abs=5e-7)


def difference_in(line):
    return [float(figure) for figure in re.findall(r"[+-]\d\.\d{4}", line)]


def test_navsim_files_are_compared_with_logs_as_clusters(reference_data, capsys):
    files = [str(reference_data / "navsim" / f"{name}.csv") for name in ("human_replay", "diffusion_drive")]
    assert main(["scenes", "navsim", *files]) == 0
    difference, counts, *_ = capsys.readouterr().out.splitlines()
    both = pandas.merge(*map(pandas.read_csv, files), on=["token", "log_name"])
    fit = sm.OLS(both.score_x - both.score_y, np.ones(len(both))).fit(
        cov_type="cluster", cov_kwds={"groups": both.log_name.factorize()[0]}, use_t=True
    )
    # The jackknife is a little wider than the sandwich, since the logs differ in size.
    assert difference_in(difference) == pytest.approx([fit.params.iloc[0], *fit.conf_int().iloc[0]], abs=3e-4)
    assert f"12,143 shared scenes of {both.log_name.nunique()} logs" in difference
    assert "wins 1,566, ties 9,674 and loses 903" in counts


def compared(folder, capsys, first, second):
    """Each file is given as its scenes' progress, or 0 for a collision."""
    for name, progress in (("a", first), ("b", second)):
        rows = [f"{n:016x},True,{int(ep > 0)},1,1,1,{ep},1,1,1,1,1" for n, ep in progress.items()]
        navsim_file(folder, V2, *rows).rename(folder / f"{name}.csv")
    assert main(["scenes", "navsim", str(folder / "a.csv"), str(folder / "b.csv")]) == 0
    return capsys.readouterr().out.replace(f"{folder}/", "").splitlines()


def test_many_small_wins_do_not_hide_a_few_large_losses(tmp_path, capsys):
    first, second = [1] * 30 + [0] * 10, [0.84] * 30 + [1] * 10
    difference, counts, *_ = compared(tmp_path, capsys, dict(enumerate(first)), dict(enumerate(second)))
    paired = stats.ttest_rel(first, [0.95] * 30 + [1] * 10)
    assert difference.startswith("a.csv minus b.csv: -0.2125 (95% CI")
    assert difference_in(difference)[1:] == pytest.approx(paired.confidence_interval(), abs=5e-5)
    assert counts == "  a.csv wins 30, ties 0 and loses 10 (mean win 0.050, mean loss 1.000)"


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({0: 0, 1: 1}, "Neither is shown to be better"),
        ({0: 0}, "+1.0000 (no interval, 1 shared scene, taken as independent). Neither is shown to be better"),
        ({7: 1}, "a.csv and b.csv share no valid scene"),
    ],
)
def test_too_few_shared_scenes_show_no_winner(tmp_path, capsys, second, said):
    assert said in compared(tmp_path, capsys, {0: 1, 1: 1}, second)[0]


def navsim_file(folder, columns, *rows):
    lines = [",".join(["", "token", "valid", *columns, "score"]), *(f"{n},{row}" for n, row in enumerate(rows))]
    (folder / "results.csv").write_text("\n".join(lines))
    return folder / "results.csv"


def test_navsim_v1(tmp_path):
    columns = [V2[0], V2[1], V2[4], V2[5], "comfort", V2[2]]
    results = read_results(
        navsim_file(tmp_path, columns, f"{A},True,1,1,0.5,1,0,0,0.625", "average,True,1,1,1,1,1,1,1")
    )
    assert {token: scene.score for token, scene in results.scenes.items()} == {A: 7.5 / 12}


def test_navsim_summaries_are_no_scenes_and_invalid_rows_are_counted(tmp_path, capsys):
    ones = ",1" * 10
    rows = [f"{A},True,1,1,0.5,1,0.5,1,0,1,0,0.296875", f"{B},False{',' * 10}", f"{C},True,1,1,1,1,0.5,1,1,1,,0"]
    path = navsim_file(tmp_path, V2, *rows, f"average_all_frames,True{ones}", f"a_summary_to_come,False{ones}")
    results = read_results(path)
    assert {token: scene.score for token, scene in results.scenes.items()} == {A: 0.5 * 9.5 / 16, C: 11.5 / 14}
    assert (results.invalid, len(results.summaries)) == ([B], 2)
    main(["scenes", "navsim", str(path)])
    printed = capsys.readouterr().out
    assert "2 scenes, 1 invalid" in printed
    assert "1 row with a 'score' that does not follow" in printed


def test_navsim_two_stage(tmp_path, capsys):
    columns, own, blank = [f"{c}_stage_{n}" for n in ("one", "two") for c in V2], ",1,1,1,1,0.2,1,1,1,1", "," * 9
    rows = f"{A},True{own}{blank},0.75", f"{C},True{blank}{own},0.75", f"extended_pdm_score_combined,True{own}{own},0.5"
    scenes = read_results(navsim_file(tmp_path, columns, *rows)).scenes
    assert [(token, scene.stage, scene.score) for token, scene in scenes.items()] == [(A, 1, 0.75), (C, 2, 0.75)]
    shutil.copy(tmp_path / "results.csv", tmp_path / "copy.csv")
    main(["scenes", "navsim", str(tmp_path / "results.csv"), str(tmp_path / "copy.csv")])
    assert re.findall(r"in stage (\d): 0.0000", capsys.readouterr().out) == ["1", "2"]


def test_a_blank_sub_score_is_never_read_as_0(tmp_path):
    with pytest.raises(DataError, match=r"results.csv, line 2: ego_progress is ''"):
        read_results(navsim_file(tmp_path, V2, f"{A},True,1,1,1,1,,1,1,1,1,1"))


@pytest.fixture
def windows(reference_data):
    return import_log(reference_data / LOG)


def test_the_human_is_clean_in_every_window(reference_data):
    windows = import_log(reference_data / LOG, every=0.25)
    assert len(windows) == 40
    for window in windows:
        (human,) = assess(window, human_filter=False)
        assert (human.findings["NC"].reason, human.subscores) == ("no collision", dict.fromkeys(epdms.NAMES, 1))


def test_tracked_states_and_sub_scores_are_navsims(reference_data):
    lines = (reference_data / "navsim_rules/expected.jsonl").read_text().splitlines()
    expected = {(row["scene"], row["plan"]): row for row in map(json.loads, lines)}
    assert len(expected) == 423
    for scene in read_scenes(reference_data / "navsim_rules/scenes.jsonl"):
        for one in assess(scene, human_filter=False):
            navsims, motion = expected.pop((scene.id, one.plan.id)), one.motion
            gaps = (
                np.column_stack([motion.axle, motion.heading, motion.velocity, motion.along])[::5] - navsims["tracked"]
            )
            gaps[:, 2] = np.angle(np.exp(1j * gaps[:, 2]))
            assert np.abs(gaps).max() < 1e-4  # They are given to four decimals.
            assert one.subscores == pytest.approx(navsims["subscores"], abs=1e-4)
    assert not expected


def straight_to(window, point):
    x, y, _ = window.history[-1]
    heading = float(np.arctan2(point[1] - y, point[0] - x))
    return Plan(
        id="steered", poses=[(x + (point[0] - x) * n / 8, y + (point[1] - y) * n / 8, heading) for n in range(1, 9)]
    )


def with_plan(window, plan):
    """The ego is already going that way, so that a car can follow the plan."""
    now, first = np.array([*window.history[-1][:2], plan.poses[0][2]]), np.array(plan.poses[0])
    history = [now + (first - now) * n for n in range(-3, 1)]
    keys = {"plans": [plan], "history": history, "dynamics": None, "human": None, "reference": plan.poses}
    return assess(window.model_copy(update=keys))[0]


def test_plans_steered_off_the_road_or_into_a_parked_car_score_0(windows):
    crashes = 0
    for window in windows:
        x, y, heading = window.history[-1]
        off = with_plan(window, straight_to(window, (x + 30 * np.cos(heading - 2), y + 30 * np.sin(heading - 2))))
        assert (off.subscores["DAC"], off.score) == (0, 0)
        for car in window.agents:
            first, last = car.states[0], car.states[-1]
            parked = car.kind == "vehicle" and last[0] - first[0] > 4 and np.hypot(*np.subtract(last, first)[1:3]) < 0.5
            ahead, left = seen_from(window.history[-1], first[1:3])
            if parked and 10 < ahead < 35 and abs(left) < 8:
                crash = with_plan(window, straight_to(window, first[1:3]))
                assert (crash.subscores["NC"], crash.score) == (0, 0)
                crashes += 1
    assert crashes > 20


def test_a_variation_moves_as_it_says(windows):
    human, pose = windows[0].plans[0].poses[-1], varied(windows[0], 1, 0.9).poses[-1]
    assert seen_from(human, pose[:2]) == pytest.approx([0, 0.9], abs=1e-3)


def test_a_log_with_cameras_becomes_a_dataset_with_them_stitched(reference_data, tmp_path):
    log = shutil.copytree(reference_data / LOG, tmp_path / "log", copy_function=shutil.copyfile)
    log.chmod(0o755)
    for name, colour in (("left", "red"), ("center", "lime"), ("right", "blue")):
        (folder := log / "sensors/cameras" / f"ring_front_{name}").mkdir(parents=True)
        for stamp, shown in ((315966255160000000, colour), (315966256160000000, "black")):
            PIL.Image.new("RGB", (40, 40), shown).save(folder / f"{stamp}.jpg")
    assert main(["scenes", "argoverse", str(log), "--every", "60", "--vary", "--out", str(tmp_path / "s.jsonl")]) == 0
    assert main(["scenes", "build", str(tmp_path / "s.jsonl"), "--out", str(tmp_path)]) == 0
    rows = [json.loads(line) for line in (tmp_path / "plans.jsonl").read_text().splitlines()]
    assert len(rows) == 9
    picture = np.asarray(PIL.Image.open(tmp_path / rows[0]["cameras"]))
    assert picture[192, [192, 576, 960]].argmax(axis=1).tolist() == [0, 1, 2]
