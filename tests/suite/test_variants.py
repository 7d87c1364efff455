"""`vary` and `depends_on`."""

import pytest

from judgetests.base.errors import SuiteError
from tests.project import ECHO, output

SHIFTED = "def judge(request, shift=0, cap=5): return min(request['guess'] + shift, cap) if request.prompt else None"


def test_each_combination_is_a_judge_named_after_its_values(project):
    project.write("judge.py", SHIFTED)
    for name in ("plain", "strict"):
        project.write(f"{name}.j2", name + " {{ guess }}")
    varied = ECHO | {"options": {"cap": 5}, "vary": {"options.shift": [0, 1], "prompt": ["plain.j2", "strict.j2"]}}
    project.suite(judges={"j": varied, "all": {"kind": "ensemble", "members": ["j"], "combine": "median"}})
    project.run()
    found = {row["judge"]: row["value"] for row in project.results()["results"] if row["metric"] == "mae"}
    # Unshifted, it is off by 1, 0, 1 and 2 on the last four. Shifted, by 1 on 13 of the first 16, then 2, 1, 0 and 1.
    plain, shifted = pytest.approx(4 / 20), pytest.approx(17 / 20)
    assert found.pop("all") == pytest.approx((13 * 0.5 + 1.5 + 0.5 + 0.5 + 1.5) / 20)
    assert found == {"j-0-plain": plain, "j-0-strict": plain, "j-1-plain": shifted, "j-1-strict": shifted}


def test_dropping_a_variant_is_removing_a_judge(project):
    project.write("judge.py", SHIFTED)
    project.suite(judge={"prompt": "{{ id }}", "vary": {"options.cap": [5, 6]}}, regression={})
    project.run("--judge-update-baseline").assert_outcomes(passed=6)
    project.suite(judge={"prompt": "{{ id }}", "vary": {"options.cap": [5]}}, regression={})
    result = project.run()
    result.assert_outcomes(passed=3, failed=1)
    assert "guard[j-6-d]" in output(result)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"temperature": 1}, "a list of values"),
        ({"temperature": [1, 1]}, "the same name"),
        ({"temprature": [1]}, r"suite.yaml:10: judges.j-1.temprature: unknown key"),
        ({"options.a": list(range(17)), "options.b": list(range(17))}, "289 judges"),
    ],
)
def test_a_wrong_vary_is_refused(project, vary, message):
    with pytest.raises(SuiteError, match=message):
        project.collector(judge={"vary": vary})


def test_editing_a_file_that_a_judge_depends_on_makes_it_another_judge(project):
    rubric = project.write("prompts/rubric.txt", "Be fair.\n")
    keys = {"revision": "1", "depends_on": ["prompts/*.txt"]}

    def asked_and_identity():
        identity = project.collector(judge=keys).collect().identity
        return len(project.take_calls()), identity

    _, first = asked_and_identity()
    rubric.write_bytes(b"Be fair.\r\n")
    assert asked_and_identity() == (0, first)
    for edit in (lambda: rubric.write_text("Be harsh."), lambda: project.write("prompts/more.txt", "")):
        edit()
        asked, identity = asked_and_identity()
        assert (asked, identity == first) == (20, False)
    with pytest.raises(SuiteError, match=r"no file matches 'prompt/\*.txt'"):
        project.collector(judge={"depends_on": "prompt/*.txt"})
