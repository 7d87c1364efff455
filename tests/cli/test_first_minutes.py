import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from judgetests.cli.main import main
from judgetests.suite.document import Document
from tests.project import REPOSITORY, output

GRADES = [(n, n % 5 + 1, n % 5 + 1 if n % 7 else 3) for n in range(60)]


def init(project, text, *flags, name="My labels.csv", encoding="utf-8"):
    (project.path / name).write_bytes(text.encode(encoding))
    status = main(["init", name, *flags])
    suites = list(project.path.glob("suites/*.yaml"))
    return Document.read(suites[0]).content if status == 0 else suites


def test_init_reads_a_spreadsheet_export_and_proposes_a_suite_that_passes(project):
    rows = [f"{n:03};Antwort é{n};{gold},0;{said};c{n // 2};{'Rain' if n % 2 else ' sun'}" for n, gold, said in GRADES]
    text = "\r\n".join(["Review, March;;;;;", "", "Item ID;Answer; Human Score;Judge score;Clip;Weather", *rows])
    suite = init(project, text, encoding="cp1252")
    assert suite["scale"] == [1, 2, 3, 4, 5]
    assert suite["datasets"]["my_labels"] == {
        "path": "../My labels.csv",
        "columns": {"id": "item id", "gold": "human score", "candidate": "answer"},
        "cluster": "clip",
        "slices": ["weather"],
        "notes": ["judge score"],
    }
    project.run().assert_outcomes(passed=3)
    assert project.row("accuracy")["value"] == sum(gold == said for _, gold, said in GRADES) / 60
    assert 0.6 < suite["thresholds"]["kappa"]["min"] < project.row("kappa")["value"]


@pytest.mark.parametrize(
    ("labels", "flags", "scale"),
    [
        (["Yes", "no"], ["--scale", "yes,no"], ["yes", "no"]),
        (["Pass", "fail"], [], ["fail", "pass"]),
        (["good", "poor", "fair"], [], ["poor", "fair", "good"]),
        (["0", "1"], ["--scale", "0,1"], [0, 1]),
        (["0.1", "0.85"], [], {"min": 0, "max": 1}),
        (["1.33", "4.67"], [], [1, 2, 3, 4, 5]),
        (["0", "1", "2", "3"], ["--scale", "0..3"], [0, 1, 2, 3]),
        (["2", "9"], [], list(range(1, 11))),
        (["15", "90"], [], {"min": 0, "max": 100}),
        (["meh", "wow"], ["--scale", "meh,wow"], ["meh", "wow"]),
        (["A", "b", "tie"], [], None),
        (["1", "2"], ["--gold-values", "1=A,2=B"], None),
    ],
)
def test_without_verdicts_the_first_run_is_red_and_asks_for_a_judge(project, labels, flags, scale):
    suite = init(
        project,
        "\n".join(
            [
                "key,a,b,label" if scale is None else "key,answer,question,score",
                *(f"k{n},x{n},y,{label}" for n, label in enumerate(labels * 12)),
            ]
        ),
        *flags,
    )
    assert suite.get("scale") == scale
    assert "xfail" not in suite["judges"]["placeholder"]
    assert (result := project.run()).ret == 1
    assert "Put your judge in this function" in output(result)


@pytest.mark.parametrize(
    ("rows", "limits"),
    [
        ([(gold, 6 - gold) for _, gold, _ in GRADES], {"kappa": {"min": 0.6}, "fail_f1": {"min": 0.7}}),
        ([(gold, 5) for _, gold, _ in GRADES], {"kappa": {"min": 0.6}, "fail_f1": {"min": 0.7}}),
        ([(0.4 + n / 300, 0.5) for n in range(60)], {"spearman": {"min": 0.6}}),
    ],
)
def test_a_bad_recorded_judge_keeps_the_usual_limits_and_is_red(project, capsys, rows, limits):
    suite = init(project, "\n".join(["id,gold,verdict", *(f"{n},{g},{v}" for n, (g, v) in enumerate(rows))]))
    assert "the run will be red" in capsys.readouterr().out
    assert "xfail" not in suite["judges"]["recorded"]
    assert limits.items() <= suite["thresholds"].items()
    assert project.run().ret == 1


def test_the_sample_judge_passes_by_reading_the_items(project):
    assert main(["init"]) == 0
    project.run().assert_outcomes(passed=3)
    sample = project.path / "suites/sample.csv"
    sample.write_text(
        sample.read_text().replace("reference,candidate", "reference,unused", 1).replace("question", "candidate")
    )
    assert project.run().ret == 1


@pytest.mark.parametrize(
    ("true", "false", "flags"),
    [
        (1, 0, ["--scale", "1,0"]),
        (True, False, ["--scale", "true,false"]),
        (True, False, ["--scale", "hallucinated,faithful", "--gold-values", "true=hallucinated,false=faithful"]),
    ],
)
def test_init_is_told_which_class_fails(project, true, false, flags):
    rows = [f"{n},{true if n < 20 else false},{true if n < 2 else false}" for n in range(100)]
    init(project, "\n".join(["id,is_hallucinated,verdict", *rows]), "--gold", "is_hallucinated", *flags)
    assert project.run().ret == 1
    assert project.row("fail_f1")["value"] == pytest.approx(2 * 2 / (20 + 2))


def test_init_asks_for_its_own_flags_where_a_suite_would_need_a_key(project, capsys):
    assert init(project, "id,gold\n1,true\n2,false", "--scale", "toxic,fine") == []
    assert "--gold-values" in capsys.readouterr().err
    text = "id,answer,gold,verdict\n1,你好,5,5\n2,x,1,1"
    assert init(project, text, encoding="gbk") == []
    assert "--encoding" in capsys.readouterr().err
    suite = init(project, text, "--encoding", "gbk", encoding="gbk")
    assert suite["datasets"]["my_labels"]["encoding"] == suite["judges"]["recorded"]["encoding"] == "gbk"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,answer,opinion\n1,x,3", "which column holds the true labels?"),
        ("id,answer,gold\n1,,1\n2,,5", "'answer' is blank on every row"),
        ("answer,gold\nx,1\nx,5", "Is each a rater's?"),
        ("id,ground_truth,score\n1,2,2\n2,4,5", "cannot tell what these columns hold: ground_truth"),
        ("id,Response 1,Response 2,preferred\n1,x,y,0\n2,y,z,1", "--gold-values 0=A,1=B"),
        ("id,gold\n1,1\n2,5\n3,44\n4,3", "They are '1', '3', '5', '44'"),
        ("id,gold,verdict\n1,1,1\n2,5,50\n3,4,40", "too many verdicts cannot be read"),
        ("id,gold\n1,0\n2,1", "--scale 1,0    1 is the failure"),
        ("id,gold\n1,TRUE\n2,FALSE", "--scale TRUE,FALSE    TRUE is the failure"),
        ("id,a,b,gold\n1,x,y,A\n2,y,z,A", "give --preference"),
        ("id,gold,verdict\n1,4,4\n2,4,4", "'gold' needs two different labels or more"),
        ("id,gold\n" + "".join(f"{n},text {n}\n" for n in range(20)), "another column holds the labels"),
        ("id,gold\n0,pas\n" + "".join(f"a{n},pass\nb{n},fail\n" for n in range(20)), "They are 'fail', 'pas', 'pass'"),
        ("id,gold\n1,4\n2,four\n3,1", "They are '1', '4', 'four'"),
    ],
)
def test_init_says_what_it_cannot_tell_and_leaves_nothing_behind(project, capsys, text, message):
    assert init(project, text) == []
    assert message in capsys.readouterr().err
    assert not (project.path / "suites").exists()


def test_init_reads_raw_replies_and_hides_other_grades_from_judges(project):
    rows = [f"{n},x{n},{gold},Fine. Score: {said},{gold},as I said" for n, gold, said in GRADES]
    suite = init(
        project,
        "\n".join(["id,answer,gold,judge output,expected,Human comment", *rows]),
        "--gold=gold",
        "--candidate=answer",
    )
    assert suite["datasets"]["my_labels"]["notes"] == ["expected", "human comment", "judge output"]
    assert suite["datasets"]["my_labels"]["columns"] == {"candidate": "answer"}
    project.run().assert_outcomes(passed=3)


def test_init_overwrites_nothing(project):
    assert main(["init"]) == 0
    mine = project.write("suites/sample.yaml", "mine")
    assert main(["init"]) == 2
    assert mine.read_text() == "mine"


def test_show_prints_the_prompt_under_any_perturbation_and_asks_nothing(project, capsys):
    project.pairwise_suite(judge={"prompt": "{{ a }} or {{ b }}?", "system": "Be fair."})
    assert main(["show", "suite.yaml", "p1", "--perturbation", "position_flip"]) == 0
    assert capsys.readouterr().out == "--- item p1, position_flip ---\n[system]\nBe fair.\n\n[user]\nbad or good?\n"
    assert main(["show", "suite.yaml", "p1", "--perturbation", "frame_shuffle", "--sample", "2"]) == 0
    assert "frame_shuffle is not applicable" in capsys.readouterr().out
    assert main(["show", "suite.yaml", "p11"]) == 2
    assert "there is no item 'p11'. Did you mean 'p1'?" in capsys.readouterr().err
    assert project.take_calls() == []


@pytest.fixture(scope="module")
def validator():
    printed = subprocess.check_output([f"{sys.prefix}/bin/judgetests", "schema"], cwd=REPOSITORY)
    jsonschema.Draft202012Validator.check_schema(schema := json.loads(printed))
    return jsonschema.Draft202012Validator(schema)


def test_the_schema_takes_every_shipped_suite(validator):
    paths = [path for folder in ("suites", "examples") for path in (REPOSITORY / folder).rglob("*.yaml")]
    suites = [content for path in paths if "task" in (content := Document.read(path).content)]
    assert len(suites) > 10
    for suite in suites:
        validator.validate(suite)


@pytest.mark.parametrize(
    "change",
    [
        {"thresholds": {"kapa": {"min": 0.5}}},
        {"thresholds": {"kappa": {"least": 0.5}}},
        {"judges": {"j": {"kind": "endpoint", "model": "m"}}},
        {"judges": {"j": {"kind": "replay", "path": "v.csv", "model": "m"}}},
        {"judges": {"j": {"kind": "endpont"}}},
        {"perturbations": ["shuffle"]},
        {"treshold": {}},
        {"audit": {"waive": {"always last": "A reason"}}},
    ],
)
def test_the_schema_refuses_what_a_suite_does(validator, change):
    assert not validator.is_valid(yaml.safe_load((REPOSITORY / "suites/pairs.yaml").read_text()) | change)
