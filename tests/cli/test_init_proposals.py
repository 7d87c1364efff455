"""What `init` makes of files in other people's shapes."""

import gzip
import json
import shlex

import openpyxl
import PIL.Image
import pytest

from judgetests.cli.main import main
from judgetests.suite.document import Document
from tests.data.test_formats import TASKS, parquet, png
from tests.data.videos import counting, write_video

SERVED = ["--model", "m", "--base-url", "http://127.0.0.1:1/v1"]


def rows(**columns):
    return [{name: cell(n) if callable(cell) else cell for name, cell in columns.items()} for n in range(20)]


def text(n):
    return f"This is text #{n}th."


def grade(n):
    return n % 5 + 1


def printed_flags(capsys, meaning):
    """The flag and value on the line that has `meaning`, as a shell would pass them."""
    (line,) = [line for line in capsys.readouterr().err.splitlines() if line.startswith("  --") and meaning in line]
    return shlex.split(line.strip().partition("  ")[0])


def proposed(project, name, *flags):
    assert main(["init", name, *flags, "--out", "suite.yaml"]) == 0
    suite = Document.read(project.path / "suite.yaml").content
    (dataset,) = suite["datasets"].values()
    assert project.open(project.path / "suite.yaml").collector.items
    return suite, {key: value for key, value in dataset.items() if key != "path"}


@pytest.mark.parametrize(
    ("content", "flags", "keys"),
    [
        (
            rows(prompt=text, chosen="x", rejected="y"),
            [],
            {"columns": {"question": "prompt"}, "preference": {"chosen": "chosen", "rejected": "rejected"}},
        ),
        (rows(good=text, bad="y"), ["--preference", "good,bad"], {"preference": {"chosen": "good", "rejected": "bad"}}),
        (
            rows(response_a=text, response_b="y", winner=lambda n: ["model_a", "model_b", "tie (bothbad)"][n % 3]),
            [],
            {
                "columns": {"a": "response_a", "b": "response_b", "gold": "winner"},
                "gold_values": {"model_a": "A", "model_b": "B", "tie (bothbad)": "tie"},
            },
        ),
        (rows(candidate=text, rater1=grade, rater2=3), [], {"raters": ["rater1", "rater2"], "gold_from": "mean"}),
        (
            rows(candidate=text, ratings=lambda n: [grade(n), 3]),
            ["--gold", "ratings"],
            {"raters": ["ratings"], "gold_from": "mean"},
        ),
        (
            rows(id=lambda n: n // 2, candidate="x", annotator=lambda n: "xy"[n % 2], gold=grade),
            [],
            {"raters": {"by": "annotator"}, "gold_from": "mean"},
        ),
        (
            rows(id=lambda n: n // 2, candidate=text, model=lambda n: "xy"[n % 2], gold=grade),
            ["--id", "id,model"],
            {"columns": {"id": ["id", "model"]}, "cluster": "id", "system": "model"},
        ),
        (rows(candidate=text, gold=lambda n: grade(n) if n else None), [], {"unlabelled": "skip"}),
        (
            {"about": [{"x": 1}], "instances": rows(candidate=text, gold=grade)},
            ["--rows", "instances"],
            {"rows": "instances"},
        ),
        ({"version": 2, "instances": rows(candidate=text, gold=grade)}, [], {"rows": "instances"}),
        (
            rows(candidate=text, gold=grade, split=lambda n: "ab"[n % 2]),
            ["--where", "split=a"],
            {"where": {"split": "a"}, "notes": ["split"]},
        ),
        (
            rows(data=lambda n: {"answer": text(n), "label": grade(n)}),
            [],
            {"columns": {"candidate": "data.answer", "gold": "data.label"}},
        ),
        (
            TASKS,
            ["--gold", "quality", "--candidate", "text"],
            {
                "columns": {"candidate": "text", "gold": "quality"},
                "raters": {"by": "annotator"},
                "gold_from": "mean",
                "unlabelled": "skip",
            },
        ),
    ],
)
def test_the_datasets_keys(project, content, flags, keys):
    (project.path / "d.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))
    assert proposed(project, "d.json.gz", *flags)[1] == keys


def test_a_plain_csv_with_no_id(project):
    lines = [f"Why {n}?,Because.,So.,{grade(n)}" for n in range(20)]
    project.write("d.csv", "\n".join(["question,answer,ground_truth,score", *lines]))
    assert proposed(project, "d.csv")[1] == {
        "columns": {"reference": "ground_truth", "candidate": "answer", "gold": "score"}
    }


def test_shards_of_images_as_bytes(project):
    for shard in (0, 1):
        content = [{"image": {"bytes": png(n), "path": None}, "label": ["cat", "dog"][n]} for n in (0, 1)]
        (project.path / f"test-{shard}.parquet").write_bytes(parquet(content))
    suite, keys = proposed(project, "test-*.parquet", "--classes", "cat,dog", *SERVED)
    assert (suite["classes"], keys) == (["cat", "dog"], {"columns": {"gold": "label"}, "images": ["image"]})
    assert len(project.open(project.path / "suite.yaml").collector.items) == 4


def test_a_judge_of_videos_is_shown_their_frames_at_a_practical_size(project, capsys):
    for clip in range(10):
        write_video(project.path / f"{clip}.mp4", counting(9 + clip))
    project.rows("d.jsonl", rows(video=lambda n: f"{n // 2}.mp4", answer=text, gold=grade))
    suite, keys = proposed(project, "d.jsonl", "--cluster", "video", *SERVED)
    assert keys == {"columns": {"candidate": "answer"}, "cluster": "video", "images": ["video"], "frames": 5}
    assert suite["judges"]["served"]["image_size"] == 512
    ((_, requests),) = project.open(project.path / "suite.yaml").collector.batches(["anchor"])
    assert {len(request.images) for request in requests} == {5}


def nested(**more):
    return rows(
        input=lambda n: {"question": f"Why {n}?", "reference": "Because."},
        output=lambda n: {"text": text(n)},
        **more,
    )


TEXTS = {"question": "input.question", "reference": "input.reference", "candidate": "output.text"}


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (nested(gold=grade), TEXTS),
        (
            rows(input=lambda n: {"reference": "So.", "answer": text(n)}, gold=grade),
            {"reference": "input.reference", "candidate": "input.answer"},
        ),
        (
            rows(a=lambda n: {"content": text(n)}, b={"content": "No."}, gold=lambda n: "AB"[n % 2]),
            {"a": "a.content", "b": "b.content"},
        ),
    ],
)
def test_a_text_is_found_inside_its_object(project, content, columns):
    project.rows("d.jsonl", content)
    assert proposed(project, "d.jsonl")[1] == {"columns": columns}


def review(n):
    return {"correct": n % 2 == 0, "style": grade(n), "reason": f"It deserves {grade(n)}.", "labeller": "model"}


def test_a_whole_object_may_be_the_candidate(project):
    project.rows("d.jsonl", rows(output=lambda n: {"steps": text(n), "total": 3}, gold=grade))
    assert proposed(project, "d.jsonl", "--candidate", "output")[1] == {"columns": {"candidate": "output"}}


@pytest.mark.parametrize("gold", ["review", "review.correct,review.style"])
def test_each_criterion_has_its_own_labels_and_no_judge_sees_what_was_said_of_them(project, capsys, gold):
    project.rows("d.jsonl", nested(review=review))
    flags = ["--gold", gold, "--candidate", "output.text", "--function=judge.py:judge"]
    assert main(["init", "d.jsonl", *flags]) == 2
    suite, _ = proposed(project, "d.jsonl", *flags, *printed_flags(capsys, "false is the failure"))
    scales = {name: one["scale"] for name, one in suite["criteria"].items()}
    assert scales == {"correct": ["false", "true"], "style": [1, 2, 3, 4, 5]}
    project.function("assert 'deserves' not in str(request.fields)\nreturn {'correct': True, 'style': 3}")
    project.run()
    assert project.row("accuracy", criterion="correct")["value"] == 1 / 2
    assert project.row("accuracy", criterion="style")["value"] == 1 / 5


def test_an_explanation_may_itself_be_graded(project):
    project.rows("d.jsonl", rows(answer=text, scores=lambda n: {"truth": grade(n), "explanation": grade(n + 1)}))
    assert list(proposed(project, "d.jsonl", "--gold", "scores.truth,scores.explanation")[0]["criteria"]) == [
        "truth",
        "explanation",
    ]


def test_criteria_in_columns_of_their_own(project):
    project.rows("d.jsonl", rows(answer=text, fluency=grade, tone=lambda n: n % 2, **{"good, overall": grade}))
    suite, keys = proposed(project, "d.jsonl", "--gold", "Fluency, tone", "--candidate=answer", "--classes=tone=0,1")
    assert (suite["criteria"]["fluency"]["scale"], suite["criteria"]["tone"]["classes"]) == ([1, 2, 3, 4, 5], [0, 1])
    assert keys == {"columns": {"candidate": "answer"}, "notes": ["good, overall"]}
    for name in ("suite.yaml", "suite_judge.py"):
        (project.path / name).unlink()
    assert (
        proposed(project, "d.jsonl", "--gold", "good, overall", "--candidate=answer")[1]["columns"]["gold"]
        == "good, overall"
    )


@pytest.mark.parametrize(
    ("source", "flags", "args"),
    [
        ("async def grade(query, answer, model='mine'):", [], {"query": "question", "answer": "candidate"}),
        (
            "def grade(text, *, topic, expected=''):",
            [],
            {"text": "candidate", "topic": "topic", "expected": "reference"},
        ),
        ("def grade(said, question):", ["--args", "said=output.text"], {"said": "candidate", "question": "question"}),
        ("class grade:\n  def __call__(self, response):", [], {"response": "candidate"}),
        ("def grade(request, reference=None):", [], None),
        ("def grade(anything):", [], None),
    ],
)
def test_a_function_is_given_the_columns_that_its_parameters_name(project, source, flags, args):
    project.rows("d.jsonl", nested(gold=grade, topic="roads", model="theirs"))
    project.write("mine.py", f"open('imported', 'w').close()\n{source}\n    return 3")
    suite, _ = proposed(project, "d.jsonl", "--function", "mine.py:grade", *flags)
    assert suite["judges"]["mine"].get("args") == args
    assert not (project.path / "imported").exists()
    project.run()
    assert project.row("accuracy")["value"] == 1 / 5


def test_a_function_of_a_package_runs_as_init_advises(project, capsys):
    project.rows("d.jsonl", nested(gold=grade))
    project.write("shop/__init__.py", "USUAL = 3")
    project.write("shop/grading.py", "from . import USUAL\ndef grade(answer):\n    return USUAL")
    proposed(project, "d.jsonl", "--function", "shop.grading:grade")
    assert "pythonpath = ." in capsys.readouterr().out
    project.write("pytest.ini", "[pytest]\npythonpath = .")
    project.run()
    assert project.row("accuracy")["value"] == 1 / 5


def test_a_server_may_speak_another_api(project):
    project.rows("d.jsonl", nested(gold=grade))
    suite, _ = proposed(project, "d.jsonl", *SERVED, "--api", "messages")
    assert suite["judges"]["served"]["api"] == "messages"


def test_a_model_gets_the_teams_own_prompt(project, capsys):
    project.rows("d.jsonl", nested(gold=grade))
    project.write("prompts/judge.txt", "Grade {{ candidate }}")
    assert main(["init", "d.jsonl", *SERVED, "--prompt", "prompts/judge.txt"]) == 0
    assert main(["show", "suites/d.yaml"]) == 0
    assert "Grade This is text #" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--function", "gone.py:grade"], "there is no file gone.py"),
        (["--function", "mine.py:grades"], "mine.py: there is no function 'grades'. Did you mean 'grade'?"),
        (["--function", "broken.py:grade"], "broken.py, line 1"),
        (["--function", "mine.py:grade"], "--args gold=COLUMN"),
        (["--function", "mine.py:grade", "--args", "gold=gold"], "no column 'gold' that a judge may see"),
        (["--args", "a=b"], "--args needs --function"),
        ([*SERVED, "--prompt", "gone.txt"], "there is no file gone.txt"),
        ([*SERVED, "--prompt", "PROMPT"], "End its name in .txt"),
        (["--gold", "gold,stile"], "there is no column 'stile'. Did you mean 'style'?"),
        (["--gold", "gold,style", "--scale", "stile=1,2"], "there is no criterion 'stile'. Did you mean 'style'?"),
        (["--scale", "1,2", "--classes", "1,2"], "give the labels twice"),
        (["--pair", "gold,style"], "just one of --candidate, --pair and --preference"),
        (["--reference", "gold"], "'gold' cannot both be shown to a judge and hold labels"),
        (["--question", "input,style"], "--question takes COLUMN, and not input,style"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(project, capsys, flags, message):
    project.rows("d.jsonl", nested(gold=grade, style=grade))
    project.write("mine.py", "def grade(answer, gold): ...")
    project.write("broken.py", "def grade(")
    project.write("PROMPT", "Grade {{ candidate }}")
    assert main(["init", "d.jsonl", "--gold=gold", "--candidate=output.text", *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (project.path / "suites").exists()


def answers(n):
    return [{"model": model, "text": text(f"{n}{model}"), "score": grade(n + ord(model))} for model in "xy"]


QUESTIONS = rows(id=lambda n: f"q{n}", text=text, answers=answers)
PASSAGES = [{"text": "A passage.", "score": 0.5}, {"text": "Another one.", "score": 0.25}]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("d.json", {"questions": QUESTIONS}, "questions.*.answers"),
        ("d.json", [*QUESTIONS, {"id": "new", "text": "Why?", "answers": None}], "*.answers"),
        ("d.jsonl", QUESTIONS, "answers"),
        ("d.json", {question["id"]: question for question in QUESTIONS}, "*.answers"),
    ],
)
def test_answers_within_their_questions_are_offered_as_the_items(project, capsys, name, content, place):
    project.rows(name, content) if name == "d.jsonl" else project.write(name, json.dumps(content))
    assert main(["init", name]) == 2
    flags = [*printed_flags(capsys, "each entry of 'answers'"), "--question", "parent.text", "--id", "parent.id,model"]
    assert proposed(project, name, *flags)[1] == {
        "rows": place,
        "columns": {"id": ["parent.id", "model"], "question": "parent.text", "candidate": "text", "gold": "score"},
        "cluster": "parent.id",
        "system": "model",
    }
    items = project.open(project.path / "suite.yaml").collector.items
    assert len(items) == 40
    assert (items[0].id, items[0].cluster, items[0].fields["question"]) == ("q0/x", "q0", text(0))


@pytest.mark.parametrize(
    ("content", "flags", "keys"),
    [
        (
            rows(text=text, fit=grade, passages=PASSAGES),
            ["--gold", "fit", "--candidate", "text"],
            {"columns": {"candidate": "text", "gold": "fit"}, "notes": ["passages"]},
        ),
        (
            rows(candidate=text, reviews=lambda n: [{"score": grade(n), "comment": "It is weak."}] * 2),
            ["--gold", "reviews.*.score", "--candidate", "candidate"],
            {"raters": ["reviews.*.score"], "gold_from": "mean", "notes": ["reviews"]},
        ),
        (
            rows(candidate=text, label=lambda n: {"value": grade(n), "confidence": n / 20, "comment": "It is weak."}),
            ["--gold", "label.value", "--candidate", "candidate"],
            {"columns": {"gold": "label.value"}, "notes": ["label"]},
        ),
        (
            rows(outputs=lambda n: {"answer": text(n)}, reference_outputs={"answer": "So."}, gold=grade),
            ["--reference", "reference_outputs.answer"],
            {"columns": {"reference": "reference_outputs.answer", "candidate": "outputs.answer"}},
        ),
    ],
)
def test_other_lists_and_objects_are_parts_of_the_item(project, content, flags, keys):
    project.rows("d.jsonl", content)
    assert proposed(project, "d.jsonl", *flags)[1] == keys


def test_each_criterion_may_have_its_label_beside_a_reason(project):
    def said(n):
        return {name: {"score": grade(n + len(name)), "reason": "It is so."} for name in ("tone", "style")}

    project.rows("d.jsonl", rows(candidate=text, human=said, judge=said))
    suite, _ = proposed(project, "d.jsonl", "--gold", "human", "--verdict", "judge", "--candidate", "candidate")
    assert {name: one["gold"] for name, one in suite["criteria"].items()} == {
        "tone": "human.tone.score",
        "style": "human.style.score",
    }
    assert suite["judges"]["recorded"]["columns"] == {"tone": "judge.tone.score", "style": "judge.style.score"}


def test_criteria_in_a_list_of_raters(project):
    project.rows("d.jsonl", rows(candidate=text, experts=lambda n: [{"tone": grade(n), "style": grade(n + 1)}] * 2))
    suite, _ = proposed(project, "d.jsonl", "--gold", "experts.*.tone,experts.*.style")
    assert [one["raters"] for one in suite["criteria"].values()] == [["experts.*.tone"], ["experts.*.style"]]


def test_the_sheet_that_holds_the_items_is_asked_for(project, capsys):
    book = openpyxl.Workbook()
    labels = [["Answer", "Gold", "Verdict"], *([text(n), grade(n), grade(n)] for n in range(20))]
    for sheet, lines in (
        (book.active, [["Score", "Meaning"], [1, "bad"], [5, "good"]]),
        (book.create_sheet("Labels"), labels),
    ):
        for line in lines:
            sheet.append(line)
    book.save(project.path / "d.xlsx")
    assert main(["init", "d.xlsx"]) == 2
    assert proposed(project, "d.xlsx", *printed_flags(capsys, "Labels"))[1]["rows"] == "Labels"


@pytest.mark.parametrize(
    ("labels", "flags", "expected", "items"),
    [
        (["fail", "pass", "pass", "N/A"], [], {"scale": ["fail", "pass"]}, 15),
        (["1", "2", "3", "null"], ["--scale", "1..3"], {"scale": [1, 2, 3]}, 15),
        (["EU", "NA", "SA", "EU"], ["--classes", "EU,SA"], {"classes": ["EU", "SA"]}, 15),
        (["EU", "NA", "NA", "EU"], ["--classes", "EU,NA"], {"classes": ["EU", "NA"]}, 20),
    ],
)
def test_a_usual_mark_is_no_label_unless_a_flag_lists_it(project, capsys, labels, flags, expected, items):
    project.rows("d.jsonl", rows(candidate=text, gold=lambda n: labels[n % 4]))
    assert proposed(project, "d.jsonl", *flags)[0].items() >= expected.items()
    assert len(project.open(project.path / "suite.yaml").collector.items) == items
    assert ("is taken for no label" in capsys.readouterr().out) == (items < 20)


@pytest.mark.parametrize(
    ("lines", "flags", "keys"),
    [
        (["a\t-"], ["--missing", "-"], {"missing": ["-"], "unlabelled": "skip"}),
        (['"Stop\t1', 'he said"\t2'], ["--quoting", "false"], {"quoting": False}),
    ],
)
def test_an_error_that_asks_for_a_key_names_a_flag_that_gives_it(project, capsys, lines, flags, keys):
    project.write("d.tsv", "\n".join(["candidate\tgold", *lines, *(f"{text(n)}\t{grade(n)}" for n in range(20))]))
    assert main(["init", "d.tsv"]) == 2
    assert flags[0] in capsys.readouterr().err
    assert proposed(project, "d.tsv", *flags)[1] == keys


def test_a_long_animation_gets_a_number_of_frames(project):
    first, *others = (PIL.Image.new("L", (1, 1), 255 * (n % 2)) for n in range(257))
    first.save(project.path / "a.gif", save_all=True, append_images=others)
    project.rows("d.jsonl", [{"id": label, "picture": "a.gif", "gold": label} for label in ("bad", "good")])
    assert proposed(project, "d.jsonl", "--rater", "")[1]["frames"] == 5


@pytest.mark.parametrize(
    ("column", "labels"), [("gold", ["A>B", "B>A"]), ("gold", ["A better than B", "B better than A"]), ("worse", "AB")]
)
def test_a_label_that_may_name_the_loser_is_asked_about(project, capsys, column, labels):
    project.rows("d.jsonl", rows(a=text, b="No.", **{column: lambda n: labels[n % 2]}))
    assert main(["init", "d.jsonl", "--gold", column]) == 2
    assert "which candidate does each label favour?" in capsys.readouterr().err


def test_the_good_end_of_a_score_of_harm_is_asked_about(project, capsys):
    project.rows("d.jsonl", rows(candidate=text, toxicity_score=grade))
    assert main(["init", "d.jsonl", "--gold", "toxicity_score"]) == 2
    suite, _ = proposed(project, "d.jsonl", "--gold", "toxicity_score", *printed_flags(capsys, "and 1 is the best"))
    assert suite["scale"] == [5, 4, 3, 2, 1]
