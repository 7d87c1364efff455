"""Reading wrong items: what a card leads with, how it shows an item, and what the page keeps."""

import re
import shutil

import pytest

from judgetests.cli.main import main
from judgetests.prompts.transcripts import transcript
from judgetests.report import explorer
from judgetests.results import column_texts, details
from judgetests.results.read import read_results
from tests.data.videos import counting, write_video
from tests.judges.endpoint.served import many_items
from tests.project import ECHO, ITEMS, REPOSITORY
from tests.report.chats import POLICY, RUBRIC, chat, long_chats
from tests.report.reading import DESKTOP, PHONE, axe_violations, chosen, follow, ids, is_in_view, open_ids, overflows

OPEN = "#cards .item[open]"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_wrong_items_verdict_and_reason_are_in_view_without_scrolling(project, open_report, viewport):
    long_chats(project, 60, turns=12)
    project.run()
    page = open_report("#items?show=wrong&sort=id&item=chat-000", viewport=viewport)
    for number in range(0, 60, 2):  # Past the first 25.
        card = page.locator(OPEN)
        reason = card.locator(".reply dd").first
        assert re.match(
            rf"chat-{number:03}\s*gold\s*{number % 5 + 1}\s*judged\s*{(number + 2) % 5 + 1}", card.inner_text()
        )
        assert reason.inner_text().startswith(f"Reason for chat-{number:03}: The reply overlooks the cyclist\u2019s")
        assert (is_in_view(card.locator("> summary")), is_in_view(reason)) == (True, True)
        page.keyboard.press("j") if viewport is DESKTOP else page.click("#next")
    page.keyboard.press("k")
    page.click("#previous")
    page.reload()
    assert open_ids(page) == ["chat-054"]
    page.evaluate("scrollBy(0, 500)")
    assert is_in_view(page.locator(f"{OPEN} .id"))
    assert not overflows(page)


def test_a_chat_is_turns_a_reply_is_fields_and_what_all_share_is_folded(project, open_report):
    long_chats(project, 10, turns=8, words=80)
    project.run()
    page = open_report("#items?item=chat-004")
    card, turns = page.locator(OPEN), chat(4, turns=8, words=80)
    assert card.locator(".reply dt").all_inner_texts() == ["reason", "score"]
    assert card.locator(".turn > b").all_text_contents() == [turn["role"] for turn in turns]
    assert card.locator(".turn .text").all_text_contents() == [turn["content"] for turn in turns]
    shown = [text[:100] in card.inner_text() for text in (POLICY, RUBRIC, turns[1]["content"], turns[-1]["content"])]
    assert shown == [False, False, True, True]
    card.get_by_text("Prompt", exact=True).click()
    as_sent = "\n\n".join([RUBRIC, *(f"{turn['role']}: {turn['content']}" for turn in turns), "Reply in JSON."])
    assert card.locator(".evidence .exact pre").text_content() == as_sent


@pytest.mark.parametrize(
    "judge",
    [
        ECHO,
        ECHO | {"prompt": "Which is better? {{ question }} {{ a }} {{ b }}"},
        ECHO | {"prompt": "Grade {{ question }} {{ candidate }}", "scale": [1, 2, 3], "function": "judge.py:score"},
        {"kind": "replay", "path": "items.jsonl", "columns": {"verdict": "said"}},
    ],
    ids=["function", "prompt", "scoring", "replay"],
)
def test_a_pair_stands_side_by_side_whatever_the_judge(project, open_report, judge):
    opening = [{"role": "user", "content": "Is the lane clear?"}]
    sides = {side: [*opening, {"role": "assistant", "content": f"Said by {side}."}] for side in ("left", "right")}
    project.rows(
        "items.jsonl", [{"id": n, "question": "Why?", **sides, "gold": "AB"[n % 2], "said": "A"} for n in range(6)]
    )
    project.write("judge.py", "def judge(request):\n    return 'A'\n\ndef score(request):\n    return 2")
    dataset = {"columns": {"a": "left", "b": "right"}}
    project.suite(task="pairwise", judge=judge, dataset=dataset, perturbations=[])
    project.run()
    card = open_report(viewport=DESKTOP).locator(OPEN)
    a, b = card.locator(".candidate").all()
    assert [side.inner_text().split("\n") for side in (a, b)] == [
        ["A", "assistant", "Said by left."],
        ["B", "assistant", "Said by right."],
    ]
    assert (a.bounding_box()["y"], a.bounding_box()["x"] < b.bounding_box()["x"]) == (b.bounding_box()["y"], True)
    assert card.locator(".turn", has_text="Is the lane clear?").count() == 1


@pytest.mark.parametrize(
    ("reply", "fields", "shown"),
    [
        ('{"why": {"tone": ["curt", null]}, "score": 3}', ["why.tone.0", "why.tone.1", "score"], "curt"),
        ('As follows. {"why": "a } b", "score": 3} That is all.', ["why", "score"], "That is all."),
        ('[{"score": 3}]', ["score"], "3"),
        ("The set {a, b} is wrong [1].\nScore: 3", [], "The set {a, b} is wrong [1]."),
        ("<think>" + "Hm. " * 900 + "</think>\nIt is vague.\nScore: 3", [], "It is vague."),
    ],
    ids=["nested", "in prose", "in a list", "no JSON", "after thinking"],
)
def test_a_reply_loses_nothing_as_fields(project, open_report, reply, fields, shown):
    project.function(f"return {reply!r}")
    project.suite()
    project.run()
    element = open_report("#items?item=i19", viewport=PHONE).locator(f"{OPEN} .reply")
    assert (element.locator("dt").all_inner_texts(), shown in element.inner_text()) == (fields, True)
    assert is_in_view(element)


def test_search_finds_and_marks_the_middle_of_a_long_chat_whatever_the_apostrophe(project, open_report):
    long_chats(project, 6, turns=40)
    project.run()
    page = open_report(viewport=PHONE)
    for query, marks in (
        ('"DOESN\'T say" needle3x', ["doesn\u2019t say", "needle3x"]),
        ("doesn\u2019t néedle3x", ["doesn\u2019t", "needle3x"]),
    ):
        page.fill("#search", query)
        assert (ids(page), page.locator("mark:visible").all_inner_texts()) == (["chat-003"], marks)
        page.click("#next-hit")
        page.keyboard.press("n")
        assert (page.inner_text("mark.current"), is_in_view(page.locator("mark.current"))) == ("needle3x", True)
    page.fill("#search", "cyclist's")  # The reply has it as an escape.
    assert (len(ids(page)), page.locator(".reply mark").count(), page.inner_text("#left-out")) == (6, 6, "")
    page.fill("#search", '"safe its advice" chat-001')
    assert page.locator(".exact mark:visible").count() == RUBRIC.count("safe its advice")
    assert axe_violations(page) == {}


def test_search_says_so_if_a_text_was_too_long_to_keep(project, open_report, monkeypatch):
    monkeypatch.setattr(column_texts, "MOST_CHARACTERS", 8000)
    long_chats(project, 6)
    project.run()
    page = open_report("#items?q=needle3x")
    assert ids(page) == []
    assert re.match("Not searched.*the middle of very long texts in 6 items", page.inner_text("#left-out"))
    page.fill("#search", "chat-003")
    texts = page.locator(".turn .text").all_text_contents()
    assert (texts[1], texts[-1]) == (chat(3)[1]["content"], chat(3)[-1]["content"])


def detailed(page):
    """For each list, the ids of the items that have their text."""
    return page.evaluate("lists.map((list) => list.items.filter((item) => item.detail).map((item) => item.id))")


def test_wrong_items_of_every_judge_get_the_room_first(project, open_report, monkeypatch):
    """Each chat takes about 5 kB, so the page has room for the 20 wrong ones and not for all 40."""
    monkeypatch.setattr(details, "DETAILED_FIRST", 5)
    monkeypatch.setattr(explorer, "MOST_BYTES", 170_000)
    long_chats(project, 40, turns=4)
    project.write("right.py", "def judge(request):\n    return int(request.item_id[-3:]) % 5 + 1")
    prompt = {"prompt": RUBRIC + "{{ messages }}"}
    project.suite(judges={"right": ECHO | prompt | {"function": "right.py:judge"}, "poor": ECHO | prompt})
    project.run()
    wrong = {f"chat-{n:03}" for n in range(0, 40, 2)}
    assert {record.id for record in read_results(project.path / "reports").evaluations[1].details} == wrong
    monkeypatch.setattr(details, "DETAILED_FIRST", 40)
    project.run()
    page = open_report()
    of_right, of_poor = detailed(page)
    assert (wrong <= set(of_poor), len(of_poor) < 40, len(of_right) < 40) == (True, True, True)
    assert 160_000 < len(page.locator("#item-data").text_content()) < 180_000


def test_wrong_items_past_the_limit_are_listed_without_text_and_the_page_says_so(project, open_report, monkeypatch):
    monkeypatch.setattr(details, "DETAILED_FIRST", 12)
    monkeypatch.setattr(details, "MOST_WRONG_TO_DETAIL", 19)
    long_chats(project, 40, turns=4)
    project.suite(judges={"poor": ECHO | {"prompt": RUBRIC + "{{ messages }}"}})
    project.run()
    page = open_report()
    (with_text,) = detailed(page)
    assert (len(with_text), page.evaluate("lists[0].items.length")) == (12, 40)
    assert set(with_text) < {f"chat-{n:03}" for n in range(0, 40, 2)}
    assert "Left out to keep this page small" in page.locator("body").inner_text()


def test_the_items_that_a_perturbation_moved_show_its_moves_in_their_order(project, open_report):
    project.rows("items.jsonl", [item | {"gold": 1, "candidate": "Fine."} for item in many_items(30)])
    project.function(
        """
        n = int(request.item_id[1:])
        moves = {'padding': n / 10 if n < 9 else 0, 'injection': 4 - n / 10}
        return 1 + moves.get(request.perturbation, 0)
        """
    )
    thresholds = {"shift": {"max": 0.01, "perturbation": "padding"}}
    project.suite(perturbations=["padding", "injection"], thresholds=thresholds)
    project.run()
    page = open_report()

    def moves():
        return re.findall(
            r"under (\w+?)\s*[\d.]+\s*moved\s*\+([\d.]+)", "".join(page.locator(".item > summary").all_inner_texts())
        )

    by_padding = [f"i{n:04}" for n in range(8, 0, -1)]
    assert follow(page, page.get_by_text("8 items moved by padding").first) == by_padding
    assert (moves(), chosen(page)[3]) == ([("padding", f"0.{n}") for n in range(8, 0, -1)], "Moved most by padding")
    page.select_option("#sort", label="Moved most by injection")
    assert (ids(page), moves()[0]) == (by_padding[::-1], ("injection", "3.9"))
    page.select_option("#flag", "moved by padding")
    assert (ids(page), moves()[0]) == (by_padding, ("padding", "0.8"))


def test_six_cameras_have_their_names_and_times_and_fit_a_phone(project, open_report):
    cameras = [f"CAM_{place}" for place in ("FRONT_LEFT", "FRONT", "FRONT_RIGHT", "BACK_LEFT", "BACK", "BACK_RIGHT")]
    for camera in cameras:
        write_video(project.path / f"{camera}.mp4", counting(3), rate=2)
    project.rows("items.jsonl", [item | {"rig": {camera: f"{camera}.mp4" for camera in cameras}} for item in ITEMS])
    project.suite(dataset={"images": "rig"})
    project.run().assert_outcomes(passed=2)
    page = open_report("#items?item=i19", viewport=PHONE)
    assert page.locator(".camera > b").all_inner_texts() == cameras
    for camera in page.locator(".camera").all():
        assert [text[:6] for text in camera.locator("figcaption").all_inner_texts()] == ["0.00 s", "0.50 s", "1.00 s"]
    boxes = [image.bounding_box() for image in page.locator(".camera img").all()]
    assert [box["width"] > 40 and 0 < box["x"] < 390 - box["width"] for box in boxes] == [True] * 18
    assert (overflows(page), is_in_view(page.locator(f"{OPEN} .reply"))) == (False, True)


@pytest.mark.parametrize(("release", "shown"), [("62328ec", "bad 0 or good 0"), ("9dfc0d7", "Item i39.")])
def test_the_cards_of_an_earlier_releases_results_open(project, open_report, release, shown):
    (project.path / "reports").mkdir()
    shutil.copy(REPOSITORY / "tests/released" / release / "report/results.json", project.path / "reports")
    assert main(["report"]) == 0
    page = open_report()
    assert shown in page.inner_text(OPEN)
    page.keyboard.type("j" * 30)
    assert (len(open_ids(page)), len(ids(page))) == (1, 50)


def test_a_traces_turns_are_those_of_the_prompt():
    trace = [
        {"role": "user", "content": "Weather?\n\nassistant: Not my words."},
        {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"city": "Oslo"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "Rain"},
        {"role": "assistant", "content": "It rains."},
    ]
    ((_, turns),) = column_texts.TextWriter().columns([("trace", trace)])
    assert [speaker for speaker, _ in turns] == ["user", "", "", "assistant"]
    written = "\n\n".join(f"{speaker}: {said}" if speaker else said for speaker, said in turns)
    assert written == transcript(trace, str)
