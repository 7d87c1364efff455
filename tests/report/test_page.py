import base64
import json
import re
import shutil
from itertools import product

import PIL.Image
import pytest

from benchmarks.stub_server import completion
from judgetests.cli.main import main
from judgetests.report import explorer
from judgetests.results import details
from tests.judges.endpoint.served import endpoint, many_items, prompt
from tests.judges.endpoint.test_replies import tokens
from tests.project import ECHO, ITEMS, REPOSITORY
from tests.report.reading import ids

HOSTILE = "</script><script>alert(1)</script><img src=http://127.0.0.1:9/x onerror=alert(2)> **b** {{ 7 * 7 }} <!--"


def charts(page):
    return page.locator("figcaption b").all_text_contents()


def test_the_first_screen_says_what_got_worse_and_how_sure_that_is(red, open_report):
    page = open_report(viewport={"width": 1280, "height": 720})
    assert "Do not merge" in page.inner_text("h1")
    worse = page.locator(".problem")
    assert f"accuracy got worse: 0.830 to {0.83 - len(red) / 100 + 0.01:.3f}" in worse.inner_text()
    assert re.search(r"1 time in [\d,]+ \(-0\.1\d+, 95% CI", worse.inner_text())
    assert "below the minimum 0.80" in worse.inner_text()
    assert page.get_by_text("The rest").bounding_box()["y"] < 720
    worse.get_by_text(f"{len(red)} items that made accuracy worse").click()
    assert sorted(ids(page)) == red


def test_items_are_filtered_searched_and_sorted_by_keyboard(red, open_report):
    page = open_report()
    assert sorted(ids(page)[: len(red)]) == red
    page.focus("#more")
    page.keyboard.press("Enter")
    assert len(ids(page)) == 50
    page.select_option("#flag", "newly wrong")
    page.select_option("#slice", "kind=x")
    page.select_option("#sort", "id")
    assert ids(page) == [key for key in red if int(key[1:]) % 2 == 0]
    page.focus("#search")
    page.keyboard.type("GRADE i007")
    assert ids(page) == ["i0070", "i0074", "i0076"]
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text().startswith("Show 7 more that match")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert not page.locator("#cards .item").first.evaluate("item => item.open")
    page.keyboard.press("Enter")
    assert re.search(r"gold\s*1\s*judged\s*3\s*baseline\s*1.*Grade i0070\.", page.inner_text("#cards .item"), re.S)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_in_either_scheme(red, open_report, scheme):
    page = open_report(viewport={"width": 360, "height": 740}, color_scheme=scheme)
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    lightness = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (lightness > 128) == (scheme == "light")


def test_errors_and_tests_that_did_not_run_are_never_folded_away(project, open_report):
    project.write("broken.py", "def judge(request):\n    raise MemoryError('no room')")
    project.suite(judges={"good": ECHO, "bad": ECHO | {"function": "broken.py:judge"}})
    project.write("other.yaml", "task: score\njudges: {}")
    project.run("-k", "not invalid_rate")
    page = open_report()
    assert "no verdict" in page.inner_text("h1")
    for text in ("MemoryError: no room", "suite.yaml::invalid_rate[good-d]", "datasets: this key is required"):
        assert page.get_by_text(text).first.is_visible()


def test_users_text_stays_text(project, open_report):
    project.rows(
        "items.jsonl", [item | {"id": f"{HOSTILE}{n}", "kind": HOSTILE, "why": HOSTILE} for n, item in enumerate(ITEMS)]
    )
    project.function("return request['kind'] + f\"\\nScore: {request['guess']}\"")
    dataset = {"slices": ["kind"], "notes": ["why"], "labelled_by": HOSTILE}
    project.suite(judge={"prompt": "{{ id }}"}, dataset=dataset, thresholds={"mae": {"max": 0, "worst_slice": True}})
    project.run().assert_outcomes(passed=1, failed=1)
    page = open_report()
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0
    for place in (".id", ".reply", ".evidence", ".dataset", ".points"):
        assert HOSTILE in page.locator(place).first.inner_text()


def test_charts_appear_only_where_they_apply(project, open_report):
    project.pairwise_suite("return 'A'")
    project.run()
    page = open_report()
    assert charts(page) == ["Confusion matrix"]
    assert page.locator(".grid td").all_inner_texts() == ["5", "0", "5", "0"]
    assert re.search(r"judged\s*A\s*flipped\s*B", page.inner_text("#cards .item"))

    project.rows("items.jsonl", many_items(200))
    project.function("return 2.2 + request['guess'] * 0.3 + request.seed % 100 / 200")
    project.suite(perturbations=["temperature"], calibration={})
    project.run()
    page = open_report()
    assert charts(page) == [
        "Judge by perturbation",
        "Confusion matrix",
        "Scores against gold",
        "Each item",
        "Reliability",
        "Uncertainty against error",
        "Coverage by region of gold",
        "Routes",
    ]
    finding = r"tracks gold \(r = 0\.\d+\) but uses only 2.5 to 4.2 of the scale, and finds 0% of failures"
    assert re.search(finding, page.inner_text(".judge"))


def test_a_trajectory_has_a_case_card(project, open_report):
    dataset = {"path": str(REPOSITORY / "fixtures/road_plans/plans.jsonl"), "images": "candidate_bev", "notes": "notes"}
    project.function("return 0.25")
    project.suite(
        judges={"rules": {"kind": "epdms"}, "flat": ECHO},
        dataset=dataset,
        scale={"min": 0, "max": 1},
        thresholds={"mae": {"max": 0.9}},
    )
    project.run().assert_outcomes(passed=4)
    card = open_report().locator("#cards .item").first
    assert card.locator(".frames img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 512
    pattern = r"gold\s*1\s*rules\s*0\.8\d*\s*flat\s*0.25.*Ideal\s*1.00: progress is forgiven.*EP 0\.\d+: advances"
    assert re.search(pattern, card.inner_text(), re.S)


def test_only_an_images_pixels_are_embedded(project):
    path = project.path / "f.png"
    PIL.Image.new("RGB", (8, 8)).save(path)
    path.write_bytes(path.read_bytes() + b"a secret behind the picture")
    project.rows("items.jsonl", [item | {"frame": "f.png"} for item in ITEMS])
    project.suite(dataset={"images": "frame"})
    project.run().assert_outcomes(passed=2)
    (url,) = project.results()["pictures"].values()
    assert b"secret" not in base64.b64decode(url.partition(",")[2])


def test_rationales_are_asked_for_wrong_items_only_and_on_request(project, serve, open_report):
    def respond(body):
        return (
            completion("It looks only half right. And more.") if "Explain" in prompt(body) else tokens(prompt(body)[-1])
        )

    server = serve(respond)
    project.suite(judge=endpoint(server, readout="probabilities"))
    project.run()
    assert (len(server.bodies), "--judge-rationales" in open_report().inner_text("#cards")) == (20, True)
    project.run("--judge-rationales").assert_outcomes(passed=2)
    assert sorted(prompt(body)[:3] for body in server.bodies[40:]) == ["i16", "i18", "i19"]
    assert open_report().inner_text(".rationale").endswith("It looks only half right.")


def test_the_page_says_what_it_left_out_and_keeps_the_wrong_items(project, open_report, monkeypatch):
    monkeypatch.setattr(details, "DETAILED_FIRST", 30)
    monkeypatch.setattr(explorer, "MOST_BYTES", 30_000)
    project.rows("items.jsonl", many_items(300))
    project.suite()
    project.run()
    page = open_report()
    listed = int(page.inner_text("#shown").split()[0])
    assert re.search(
        rf"{300 - listed} items altogether; the prompts, .* of {listed - 50} items", page.inner_text("#left-out")
    )
    page.select_option("#flag", "wrong")
    assert page.inner_text("#shown").startswith("50 of")


def test_the_report_is_rebuilt_from_its_results_alone(red, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    shutil.copy(project.path / "reports/results.json", folder)
    (project.path / "items.jsonl").unlink()
    assert main(["report", str(folder)]) == 0
    for name in ("index.html", "summary.md"):
        assert (folder / name).read_bytes() == (project.path / "reports" / name).read_bytes()


def test_results_with_only_format_1s_first_fields_still_open(red, project, open_report):
    results = project.results()
    for key in ("plan", "outages", "pictures", "finished", "version"):
        del results[key]
    for key in ("hashes", "slices", "baseline", "changed", "routed", "coverage_target", "details", "counted", "cost"):
        del results["cells"][0][key]
    project.write("reports/results.json", json.dumps(results))
    assert main(["report"]) == 0
    assert len(ids(open_report())) == 25


def test_an_accepted_drop_is_shown_as_one_and_a_first_baseline_as_no_comparison(red, project, open_report):
    project.suite(regression={}, thresholds={"accuracy": {"min": 0.5}})
    project.run("--judge-update-baseline", "--judge-accept-regression=cheaper").assert_outcomes(passed=3)
    assert re.search("accuracy got worse: .*, which was accepted", open_report().inner_text("main"))
    project.run()
    assert re.search(r"(?s)0.830 -> 0.710.*min 0.8 -> 0.5.*given: .cheaper", open_report().inner_text(".problem"))
    shutil.rmtree(project.path / "baselines")
    project.run("--judge-update-baseline")
    assert "Not compared with a baseline" in open_report().inner_text("main")


def test_a_scenes_plans_are_side_by_side_with_each_judges_pick(project, open_report):
    plans = {"<b>fast": (2, 9, 5), "safe": (8, 7, 5), "slow": (6, 1, 2)}
    rows = []
    for scene, (n, (name, (gold, first, second))) in product("xy", enumerate(plans.items())):
        PIL.Image.new("RGB", (8, 8), (99 * n, 0, 0)).save(project.path / f"{n}.png")
        rows.append(
            {"id": f"{scene}{n}", "scene": scene, "by": name, "bev": f"{n}.png", "gold": gold, "p": first, "q": second}
        )
    project.rows("items.jsonl", rows)
    judges = {name: {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": name}} for name in "pq"}
    dataset = {"images": "bev", "system": "by"}
    project.suite(scale={"min": 0, "max": 10}, dataset=dataset, judges=judges, thresholds={"mae": {"max": 9}})
    project.run()
    table = open_report().locator("#cards .rivals").first
    assert [row.locator("th, td").all_text_contents() for row in table.locator("tr").all()] == [
        ["", "<b>fast", "safe", "slow"],
        ["gold", "2", "8best", "6"],
        ["p", "9pick", "7", "1"],
        ["q", "5tied pick", "5tied pick", "2"],
    ]
    assert len(set(table.locator("img").evaluate_all("images => images.map(image => image.src)"))) == 3


def test_a_large_list_takes_the_room_that_a_small_one_spares(project, open_report, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 160_000)
    project.rows("many.jsonl", many_items(300))
    project.suite(datasets={"many": {"path": "many.jsonl"}, "few": {"path": "items.jsonl"}})
    project.run()
    page = open_report()
    assert 80_000 < len(page.locator("#item-data").text_content()) < 160_000
    assert page.inner_text("#left-out") == ""
