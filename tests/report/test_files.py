"""Which files a report replaces, and how large they get."""

import json

import pytest

import judgetests
from judgetests.base.errors import DataError
from judgetests.base.storing import write_to_cache
from judgetests.cli.main import main
from judgetests.results.read import read_results
from tests.project import output

USERS_FILES = {
    "index.html": '<!doctype html>\n<html lang="en">\n<title>Coverage of judgetests</title>',
    "summary.md": "## judgetests results for the quarter\n",
    "results.json": '{"format": 1, "results": []}',
}


@pytest.mark.parametrize("name", USERS_FILES)
@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_users_own_file_stops_the_run_before_a_judge_is_asked(project, name, flags):
    project.suite()
    assert project.run().ret == 0
    project.take_calls()
    path = project.write(f"reports/{name}", USERS_FILES[name])
    result = project.run_apart("suite.yaml", *flags)
    assert (result.ret, project.take_calls(), path.read_text()) == (1, [], USERS_FILES[name])
    assert f"would replace reports/{name}, which judgetests did not write" in output(result)
    assert not any("May merge" in other.read_text() for other in path.parent.glob("[is]*"))
    assert project.run("--judge-report=reports/judges").ret == 0


@pytest.mark.parametrize("name", USERS_FILES)
def test_no_other_way_replaces_it(project, name):
    project.suite()
    project.run("--judge-report=shard")
    path = project.write(f"reports/{name}", USERS_FILES[name])
    project.run("--judge-plan")
    assert main(["merge", "shard"]) == 2
    assert main(["report", "shard", "--out", "reports"]) == (0 if name == "results.json" else 2)
    with pytest.raises(DataError, match="did not write"):
        judgetests.evaluate("suite.yaml").write()
    assert path.read_text() == USERS_FILES[name]


def test_nor_the_name_under_which_old_results_wait(project):
    project.suite()
    path = project.write("reports/earlier-results.json", "[1]")
    assert (project.run().ret, project.run().ret, path.read_text()) == (0, 0, "[1]")


def test_nor_a_gitignore_in_a_folder_that_serves_as_a_cache(tmp_path):
    (tmp_path / ".gitignore").write_text("*.tmp\n")
    write_to_cache(tmp_path / "frame.jpg", b"")
    assert (tmp_path / ".gitignore").read_text() == "*.tmp\n"


def test_the_report_grows_in_step_with_the_criteria(workbench):
    def sizes(amount):
        names = [f"c{n}" for n in range(amount)]

        def judge(request):
            why = f"On item {request.item_id}, there is much to say. " * 5
            return json.dumps({name: {"reason": why, "score": request["n"] % 5 + 1} for name in names})

        rows = [{"id": n, "n": n, "candidate": f"Answer {n}"} | dict.fromkeys(names, n % 5 + 1) for n in range(20)]
        suite = {
            "task": "score",
            "criteria": {name: {"gold": name, "thresholds": {"kappa": {"min": 0.5}}} for name in names},
            "datasets": {"d": rows},
            "judges": {"j": {"kind": "python", "function": judge, "prompt": "default"}},
        }
        results, folder = judgetests.evaluate(suite, progress=False), workbench.path / str(amount)
        results.write(folder)
        assert [record.details for record in read_results(folder).evaluations] == [
            record.details for record in results.evaluations
        ]
        return [(folder / name).stat().st_size for name in ("results.json", "index.html")]

    assert all(large < 10 * small for small, large in zip(sizes(3), sizes(30), strict=True))


def test_a_card_shows_the_thinking_and_search_finds_it(project, open_report):
    project.function(
        "from judgetests import Reply\n"
        "thinking = 'I weigh the <b>zebra</b> at length. ' * 3 if request.item_id == 'i07' else None\n"
        "return Reply(f\"It is fair, on the whole, and all things being considered.\\nScore: {request['guess']}\", "
        "thinking=thinking)"
    )
    project.suite()
    project.run()
    page = open_report("#items")
    page.get_by_role("searchbox").fill("zebra")
    page.wait_for_function("document.querySelectorAll('details.item').length === 1")
    if not page.locator("details.item").evaluate("card => card.open"):
        page.locator("details.item > summary").click()
    assert [text[:26] for text in page.locator(".exchange pre").all_inner_texts()] == [
        "I weigh the <b>zebra</b> a",
        "It is fair, on the whole, ",
    ]
