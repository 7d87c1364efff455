"""What `init` asks instead of guessing, with flags and on a terminal."""

import os
import pty
import shlex
import subprocess
import sys

import pytest

from judgetests.cli.main import main
from judgetests.suite.document import Document
from tests.cli.test_init_proposals import SERVED, grade, printed_flags, proposed, rows, text


def refused(project, *flags):
    assert main(["init", "d.jsonl", *flags]) == 2
    assert not (project.path / "suites").exists()


def ratings(**columns):
    """20 items, each rated by three raters."""
    return [
        {name: cell(item, rater) for name, cell in columns.items()} | {"gold": grade(item + rater)}
        for item in range(20)
        for rater in range(3)
    ]


def item_count(project):
    return len(project.open(project.path / "suite.yaml").collector.items)


@pytest.mark.parametrize("row_id", [None, "id", "sample_id"])
def test_a_row_for_each_rater_is_not_taken_for_an_item(project, capsys, row_id):
    numbered = {row_id: lambda item, rater: 3 * item + rater} if row_id else {}
    project.rows("d.jsonl", ratings(answer=lambda item, _: text(item), who=lambda _, rater: "xyz"[rater], **numbered))
    refused(project)
    flags = shlex.split(capsys.readouterr().err.partition("add: ")[2].splitlines()[0])
    refused(project, *flags)
    _, keys = proposed(project, "d.jsonl", *flags, *printed_flags(capsys, "names the rater"))
    assert (keys["raters"], item_count(project)) == ({"by": "who"}, 20)


def test_raters_rows_are_noticed_in_a_file_without_texts(project, capsys):
    columns = {"id": lambda item, rater: 3 * item + rater, "take": lambda item, _: f"t{item}"}
    project.rows("d.jsonl", ratings(**columns, who=lambda _, rater: "xyz"[rater], judged=lambda item, _: grade(item)))
    flags = ["--gold", "gold", "--verdict", "judged"]
    for meaning in ("names the rater", "t0 | t1"):
        refused(project, *flags)
        flags += printed_flags(capsys, meaning)
    proposed(project, "d.jsonl", *flags)
    assert item_count(project) == 20


def test_an_id_that_numbers_the_ratings_is_refused(project, capsys):
    columns = {"n": lambda item, rater: 3 * item + rater, "answer": lambda item, _: text(item)}
    project.rows("d.jsonl", ratings(**columns, who=lambda _, rater: "xyz"[rater]))
    refused(project, "--id", "n", "--rater", "who")
    assert "--id answer" in capsys.readouterr().err


def test_equal_rows_may_be_separate_items(project, capsys):
    project.rows("d.jsonl", ratings(id=lambda item, rater: 3 * item + rater, answer=lambda item, _: text(item)))
    refused(project)
    proposed(project, "d.jsonl", *printed_flags(capsys, "separate item"))
    assert item_count(project) == 60


@pytest.mark.parametrize("flags", [[], ["--gold", "scores", "--candidate", "answer"]])
def test_systems_are_not_taken_for_criteria(project, capsys, flags):
    project.rows("d.jsonl", rows(answer=text, scores=lambda n: {"big": grade(n), "small": grade(n + 1)}))
    refused(project, *flags)
    assert "scores.big" in capsys.readouterr().err


@pytest.mark.parametrize(
    "reply",
    [
        lambda n: f"It covers most of what was asked for, and it reads well. Rating: [[{grade(n + 1)}]]",
        lambda n: f"{grade(n)}, since it covers most of what was asked for and it reads well",
        lambda n: f"It covers most of what was asked. I would give it {grade(n)}, though it could read more easily.",
        lambda n: {"reasoning": "It reads well.", "score": grade(n)},
    ],
)
def test_a_judges_reply_is_not_taken_for_the_candidate(project, capsys, reply):
    project.rows("d.jsonl", rows(prompt=text, response=reply, gold=grade))
    refused(project)
    assert "cannot tell what these columns hold: response" in capsys.readouterr().err


@pytest.mark.parametrize("rival", ["response", "story"])
def test_a_usual_name_does_not_decide_beside_a_rival(project, rival):
    project.rows("d.jsonl", rows(answer=text, gold=grade, **{rival: lambda n: f"Another text, {n}th"}))
    refused(project)
    refused(project, "--gold", "gold")
    assert proposed(project, "d.jsonl", "--gold", "gold", "--candidate", rival)[1] == {
        "columns": {"candidate": rival},
        "notes": ["answer"],
    }


def test_only_a_usual_name_is_an_id_and_a_cluster_repeats(project):
    project.rows("d.jsonl", rows(end=lambda n: n, candidate=text, gold=grade))
    refused(project)
    project.rows("d.jsonl", rows(id=lambda n: n, clip=lambda n: f"c{n}", candidate=text, gold=grade))
    assert proposed(project, "d.jsonl")[1] == {"notes": ["clip"]}


@pytest.mark.parametrize(
    ("labels", "meaning", "expected"),
    [
        ([0, 1, 2], "classes", {"classes": [0, 1, 2]}),
        ([-2, 0, 2], "and 2 is the best", {"scale": [-2, -1, 0, 1, 2]}),
        (["yes, it is", "no"], "no is the failure", {"scale": ["no", "yes, it is"]}),
    ],
)
def test_labels_that_could_mean_several_things_are_asked_about(project, capsys, labels, meaning, expected):
    project.rows("d.jsonl", rows(candidate=text, label=lambda n: labels[n % len(labels)]))
    refused(project)
    assert proposed(project, "d.jsonl", *printed_flags(capsys, meaning))[0].items() >= expected.items()


def test_a_model_is_not_left_without_the_source_unasked(project, capsys):
    project.rows("d.jsonl", rows(page=lambda n: f"The whole page, {n}th", summary=text, fit=grade))
    flags = ["--gold", "fit", "--candidate", "summary", *SERVED]
    refused(project, *flags)
    _, keys = proposed(project, "d.jsonl", *flags, *printed_flags(capsys, "The whole page"))
    assert keys == {"columns": {"question": "page", "candidate": "summary", "gold": "fit"}}


def test_a_prompt_may_use_the_files_names(project, capsys):
    project.rows("d.jsonl", rows(answer=text, source=lambda n: f"Page {n}", gold=grade))
    project.write("prompt.txt", "{{ source }}: {{ answer }}")
    assert proposed(project, "d.jsonl", *SERVED, "--prompt", "prompt.txt")[1] == {"columns": {"candidate": "answer"}}
    ((_, requests),) = project.open(project.path / "suite.yaml").collector.batches(["anchor"])
    assert {request.prompt for request in requests} == {f"Page {n}: {text(n)}" for n in range(20)}


def on_a_terminal(project, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    command = [f"{sys.prefix}/bin/judgetests", "init", "d.jsonl"]
    status = subprocess.run(command, cwd=project.path, stdin=terminal, stdout=terminal, timeout=120).returncode
    os.close(terminal)
    os.close(keyboard)
    return status


def test_a_terminal_is_asked(project):
    project.rows("d.jsonl", rows(frage=lambda n: f"Warum {n}?", antwort=text, note=lambda n: n % 2))
    assert on_a_terminal(project, "3\n\x04") == 2
    assert not (project.path / "suites").exists()
    # A name that is no column is asked for again. The last answer picks the first of the two scales.
    assert on_a_terminal(project, "3\nantworten\nAntwort\n1\n\n\n\n\n\n\n1\n") == 0
    suite = Document.read(project.path / "suites/d.yaml").content
    assert suite["datasets"]["d"]["columns"] == {"question": "frage", "candidate": "antwort", "gold": "note"}
    assert suite["scale"] == [0, 1]


@pytest.mark.parametrize(
    ("name", "value"),
    [("annotator", "gpt-4o"), ("judge_model", "gpt-4o"), ("metric", "toxicity"), ("policy", "No refunds after May.")],
)
def test_a_column_with_one_value_may_say_what_the_labels_are(project, capsys, name, value):
    project.rows("d.jsonl", rows(response=text, score=grade, **{name: value}))
    refused(project)
    assert value in capsys.readouterr().err


def test_a_list_of_answers_is_not_taken_for_one_by_its_name(project, capsys):
    project.rows("d.jsonl", rows(prompt=text, chosen=["Right."], rejected=["Wrong.", "Also wrong."]))
    refused(project)
    assert "'rejected' holds several texts" in capsys.readouterr().err
    proposed(project, "d.jsonl", "--preference", "chosen,rejected")


def test_one_stray_label_does_not_widen_the_scale(project, capsys):
    project.rows("d.jsonl", rows(response=text, score=lambda n: grade(n) if n else 9))
    refused(project)
    assert "'5', '9'" in capsys.readouterr().err
