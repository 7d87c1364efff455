"""A reason covers what its author was shown, and no more."""

import json
import re

import pytest

from tests.gate.team import BASELINE, UPDATE, Team, wrong_on
from tests.project import output

ACCEPT = (UPDATE, "--judge-accept-regression", "Remove a duplicate")


@pytest.fixture(params=[{}, False], ids=["with regression", "without"])
def team(project, request):
    team = Team(project)
    team.keys["regression"] = request.param
    team.start()
    return team


@pytest.fixture
def recorded(project):
    team = Team(project)
    team.start()
    return team


def reference_of(team):
    rows = [json.loads(line) for line in (team.path / BASELINE).read_text().splitlines() if line.startswith('{"id"')]
    return {row["id"]: row.get("reference", row)["readings"] for row in rows}


@pytest.mark.parametrize("duplicates", [1, 11])
def test_a_reason_for_a_removal_accepts_no_fall_that_its_author_has_not_seen(recorded, duplicates):
    before = (recorded.path / BASELINE).read_bytes()
    recorded.delete(range(50, 50 + duplicates))
    recorded.miss(range(10))
    refused = recorded.run(*ACCEPT)
    assert (refused.ret, (recorded.path / BASELINE).read_bytes()) == (1, before)
    assert "not recorded: the judge is worse than the baseline (accuracy 0.8" in output(refused)
    assert "Accepted for main [j-d]: the judge is worse than the baseline (accuracy 0.8" in output(
        recorded.run(*ACCEPT)
    )
    assert recorded.in_ci().ret == 0


@pytest.mark.parametrize(
    ("thresholds", "status"), [({}, 0), ({"accuracy": {"min": 0.7}}, 0), ({"invalid_rate": {"max": 0.1}}, 1)]
)
def test_a_worse_judge_is_accepted_in_one_go_unless_the_reason_may_be_for_something_else(recorded, thresholds, status):
    recorded.miss(range(10))
    recorded.keys["thresholds"] |= thresholds
    assert recorded.run(*ACCEPT).ret == recorded.in_ci().ret == status


def test_each_lowering_stands_under_its_own_reason_until_it_is_undone(team):
    for least, reason in ((0.7, "First"), (0.6, "Second")):
        team.keys["thresholds"]["accuracy"]["min"] = least
        assert team.run().ret == 1
        team.accept(reason)
    both = [("accuracy: min 0.8 -> 0.7", "First"), ("accuracy: min 0.7 -> 0.6", "Second")]
    for least, listed in ((0.6, both), (0.75, [("accuracy: min 0.8 -> 0.75", "First")]), (0.8, [])):
        team.keys["thresholds"]["accuracy"]["min"] = least
        assert (team.in_ci().ret, team.listed()) == (0, listed)


def test_a_reason_for_the_last_step_does_not_cover_an_earlier_commits(project):
    team = Team(project)
    team.keys["regression"] = False
    team.start()
    team.keys["thresholds"]["accuracy"]["min"] = 0.65
    team.commit()
    team.keys["thresholds"]["accuracy"]["min"] = 0.6
    team.accept("A small step")
    assert "accuracy: min 0.8 -> 0.6" in output(team.in_ci())


def test_each_removal_stands_under_its_own_reason_with_its_items(team):
    for numbers, reason in ((range(11), "First"), (range(20, 32), "Second")):
        team.delete(numbers)
        team.accept(reason)
    assert team.in_ci().ret == 0
    assert [(what[:26], reason) for what, reason in team.listed()] == [
        ("11 items were removed (i00", "First"),
        ("12 items were removed (i02", "Second"),
    ]
    assert "i031 had gold 2, answer &#39;Answer 31&#39;" in (team.path / "reports/index.html").read_text()
    team.add(range(11))
    team.run(UPDATE)
    assert (team.in_ci().ret, [reason for _, reason in team.listed()]) == (0, ["Second"])


def test_an_accepted_drop_leads_to_its_items_until_the_judge_is_mended(recorded):
    recorded.miss(range(10))
    recorded.accept("Cheaper")
    recorded.in_ci()
    (check,) = [check for check in recorded.project.results()["checks"] if check["changes"]]
    assert check["changes"][0]["movers"]["worse"] == [f"i{n:03}" for n in range(10)]
    assert "10 items that made accuracy worse" in (recorded.path / "reports/index.html").read_text()
    recorded.miss()
    recorded.run(UPDATE)
    assert (recorded.in_ci().ret, recorded.listed()) == (0, [])


@pytest.mark.parametrize("change", ["limit", "items"])
def test_accepting_a_looser_check_or_other_data_does_not_move_the_reference(recorded, change):
    before = reference_of(recorded)
    recorded.miss(range(4))  # Too few to be significant.
    if change == "limit":
        recorded.keys["thresholds"]["accuracy"]["min"] = 0.7
    else:
        recorded.delete(range(50, 70))
    recorded.accept("Agreed")
    assert reference_of(recorded).items() <= before.items()


def test_an_update_that_is_certain_to_be_refused_asks_no_judge(team):
    team.delete(range(11))
    team.keys["thresholds"]["accuracy"]["min"] = 0.7
    result = team.run(UPDATE)
    assert (result.ret, team.project.take_calls()) == (1, [])
    assert "not recorded: the gate is weaker than it was: accuracy: min 0.8 -> 0.7; 11 items were" in output(result)


def test_the_second_question_costs_only_the_removed_and_edited_items(team):
    team.delete([1, 2])
    team.edit([3], answer="Answer 3 mended")
    team.edit([180], gold=wrong_on)
    team.edit(range(200), source="new")
    team.run("--judge-plan").stdout.re_match_lines([r"main \[j-d\] +201 +0 +0"])
    assert team.run().ret == 0
    assert len(team.project.take_calls()) == team.project.results()["cells"][0]["computed"] == 198 + 3


@pytest.mark.parametrize("kind", ["removed", "edited"])
def test_a_reason_accepts_a_judge_that_cannot_take_a_row_of_the_base(team, kind):
    def refuse(*numbers, missed=()):
        team.project.function(
            f"assert request['answer'] not in {[f'Answer {n}' for n in numbers]}, 'filtered'\n"
            f"n = int(request['answer'].split()[1])\nreturn (n + 2 * (n >= 180 or n in {[*missed]})) % 5 + 1"
        )
        team.delete(numbers) if kind == "removed" else team.edit(numbers, answer=lambda n: f"Answer {n} reworded")

    refuse(7)
    assert team.run(UPDATE).ret == team.in_ci().ret == 1
    (check,) = team.red_checks()
    cause, *_, advice = check["message"].splitlines()
    assert f"the judge gives no reply on the base's data, of which 1 item was {kind} (i007)" in cause
    assert "AssertionError: filtered" in check["message"]
    assert (team.follow(advice).ret, team.in_ci().ret) == (0, 0)
    assert (cause[cause.index("the judge") :], "the reason") in team.listed()
    refuse(7, missed=range(10, 40))  # The base's checks still see the other items, under the base's labels.
    team.edit(range(10, 40), gold=wrong_on)
    assert "by the base's checks and data, the judge fails accuracy: 0.75" in output(team.in_ci())
    refuse(7, 8)
    assert "the judge gives no reply on the base's data, of which 2 items" in output(team.in_ci())


def test_the_other_removed_rows_are_still_put_to_a_judge_that_cannot_take_one(project):
    team = Team(project)
    team.keys |= {"regression": False, "thresholds": {"accuracy": {"min": 0.89}}}
    team.start()
    team.delete([7, 60, 61, 62, 63])
    for missed, status in (([], 0), ([60, 61, 62, 63], 1)):
        project.function(
            "n = int(request['answer'].split()[1])\nassert n != 7\n"
            f"return (n + 2 * (n >= 180 or n in {missed})) % 5 + 1"
        )
        if not missed:
            assert team.run(*ACCEPT, "--judge-accept-all").ret == 0
        assert team.in_ci().ret == status
    assert "the judge fails accuracy: 0.88" in team.red_checks()[0]["message"]  # 175 of 199.


def test_a_reason_for_one_row_without_a_reply_does_not_cover_an_outage_on_another(team):
    team.delete([7, 60])
    team.project.function(
        "n = int(request['answer'].split()[1])\nassert n != 7 and not (n == 60 and os.path.exists('outage'))\n"
        "return (n + 2 * (n >= 180)) % 5 + 1"
    )
    assert team.run(*ACCEPT, "--judge-accept-all").ret == team.in_ci().ret == 0
    team.project.write("outage", "")
    assert team.in_ci().ret == 1
    assert "no reply on the base's data, of which 2 items were removed" in team.red_checks()[0]["message"]


def test_the_reviewer_sees_what_recording_harder_texts_cost(recorded):
    recorded.edit(range(8), answer=lambda n: f"Answer {n + 181}")
    assert (recorded.run(UPDATE).ret, recorded.in_ci().ret) == (0, 0)
    ((listed, reason),) = recorded.listed()
    assert reason is None
    assert re.fullmatch(r"8 items were edited .*, and the reference fell \(accuracy 0.900 -> 0.860, .*", listed)


def test_recording_new_items_costs_an_ordinary_run_and_their_repeats(project):
    team = Team(project)
    team.keys["regression"] = {"repeats": 5}
    project.function("n = int(request['answer'].split()[1])\nreturn (n + (n % 50 == request.repeat + 5)) % 5 + 1")
    team.start()
    team.add(range(200, 220))
    team.run(UPDATE, "--judge-plan").stdout.re_match_lines([r"main \[j-d\] +300 to 1,100 "])
    assert team.run(UPDATE).ret == 0
    assert len(project.take_calls()) == 220 + 20 * 4
    (line,) = [line for line in (team.path / BASELINE).read_text().splitlines() if '"i207"' in line]
    assert json.loads(line)["repeats"] == {"anchor": [[3.0], [4.0], [3.0], [3.0]]}


def test_a_suite_that_is_moved_out_of_the_run_is_run_all_the_same(recorded):
    recorded.project.write("suites/test_other.py", "def test(): pass")
    (recorded.path / "old").mkdir()
    recorded.git("mv", "suites/main.yaml", "suites/baselines", "old")
    recorded.suite = "old/main.yaml"
    assert recorded.in_ci().ret == 0
    recorded.miss(range(10))
    assert "worse than the baseline" in output(recorded.in_ci())


def test_the_bases_images_are_those_that_it_had(project):
    from PIL import Image

    def paint(numbers, shade):
        for n in numbers:
            Image.new("L", (2, 2), shade(n)).save(project.path / f"data/frames/{n}.png")

    team = Team(project)
    (project.path / "data/frames").mkdir(parents=True)
    paint(range(200), lambda n: n)
    team.edit(range(200), frame=lambda n: f"frames/{n}.png")
    team.dataset["images"], team.keys["regression"] = "frame", False
    look = "n = request['frame'][0].pixels().getpixel((0, 0))[0]\nreturn (n + 2 * (n < {})) % 5 + 1"
    project.function(look.format(38))
    team.start()
    project.function(look.format(44))
    paint(range(3), lambda n: n + 50)
    team.delete(range(3, 6))
    for n in range(3, 6):
        team.remove(f"data/frames/{n}.png")
    assert "by the base's checks and data, the judge fails accuracy: 0.78" in output(team.in_ci())


def test_a_reason_for_removing_regression_does_not_accept_an_unseen_drop(project):
    team = Team(project)
    team.start()
    team.miss(range(10))
    team.keys["regression"] = False
    result = team.run(UPDATE, "--judge-accept-regression", "Tidy up")
    assert result.ret == 1
    assert "accuracy 0.900 -> 0.850" in output(result)


PROMPTED_KIND = """
from judgetests import Judge

class Prompted(Judge):
    @property
    def gets_every_column(self):
        return False

    def reply(self, request):
        if request.prompt.endswith("unaided"):
            raise ConnectionError("the server is down")
        return int(request.prompt.split()[1]) % 5 + 1

def pytest_judgetests_register(registry):
    registry.add_judge("prompted", Prompted)
"""


def test_an_outage_during_the_second_question_is_not_taken_for_a_missing_column(project):
    team = Team(project)
    project.write("conftest.py", PROMPTED_KIND)
    team.keys["judges"]["j"] = {"kind": "prompted", "prompt": "{{ answer }}"}
    team.start()
    team.edit(range(200), hint="a hint")
    team.keys["judges"]["j"]["prompt"] = "{{ answer }} {% if hint %}aided by a hint{% else %}unaided{% endif %}"
    result = team.in_ci()
    assert result.ret == 1
    assert "the server is down" in output(result)
