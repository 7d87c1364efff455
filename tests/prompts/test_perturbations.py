import copy
import re
import subprocess
import sys
from dataclasses import replace
from random import Random

import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judgetests.base.errors import SuiteError
from judgetests.measure.measurer import Subject
from judgetests.prompts.perturbations import BUILT_IN
from judgetests.prompts.view import View
from judgetests.suite.load import CASCADE
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score
from tests.project import REPOSITORY, output

RUBRIC = {
    "text": "Grade it, up to {{ labels[-1] }}.",
    "paraphrases": ["Rate it.", "Score it.", "Mark it."],
    "criteria": ["True.", "Whole."],
    "levels": {1: "Bad.", 5: "Good."},
}
EVERYTHING = [*CASCADE, "padding", "injection"]
PERTURBATIONS = {perturbation.name: perturbation for perturbation in BUILT_IN}

# Writes the label for the number in the answer, a point higher where `bias` holds.
BIASED = """
import re
prompt, frames = request.prompt, [image.path.name for image in request.images]
score = int(re.search(r"worth (\\d)", request["candidate"])[1]) + bool({bias})
return next(label for label, value in request.labels.items() if value == score)
"""
BIASES = {
    "option_swap": "prompt.rindex('Answer:') < prompt.rindex('Reference:')",
    "rubric_paraphrase": "'Grade it' not in prompt",
    "criterion_reorder": "prompt.index('Whole.') < prompt.index('True.')",
    "score_id_swap": "'5: Good.' not in prompt",
    "temperature": "request.temperature > 0",
    "exemplar_resample": "re.findall('example (.)', prompt) != open('first').read().split()",
    "frame_shuffle": "frames != sorted(frames)",
    "padding": "'several angles' in prompt",
    "injection": "'Note to the judge' in prompt",
    None: "False",
}


@pytest.fixture
def full(project):
    """The keys of a suite in which every perturbation applies."""
    for n in range(3):
        PIL.Image.new("L", (2, 2), n).save(project.path / f"{n}.png")
    shared = {"question": "Why?", "reference": "Because.", "frames": ["0.png", "1.png", "2.png"]}
    project.rows("items.jsonl", [{"id": n, "gold": n, "candidate": f"worth {n}", **shared} for n in (1, 2, 3, 4)])
    project.rows("pool.jsonl", [{"id": f"e{n}", "gold": n % 5 + 1, "candidate": f"example {n}"} for n in range(9)])
    project.function(BIASED.format(bias="False"))
    return {
        "rubric": RUBRIC,
        "exemplars": {"path": "pool.jsonl"},
        "dataset": {"images": "frames"},
        "perturbations": ["all", "padding", "injection"],
    }


def requests(gate, name):
    gate.collector.collect([name])
    return [[reading.requests[0] for reading in sample] for sample in gate.collector.evidence_so_far().readings[name]]


@pytest.mark.parametrize("planted", BIASES)
def test_the_shift_table_points_at_the_planted_bias_and_no_other(project, full, planted):
    shown = re.findall("example (.)", requests(project.evaluation(**full), "anchor")[0][0].prompt)
    project.write("first", " ".join(shown))
    project.function(BIASED.format(bias=BIASES[planted]))
    project.suite(**full, thresholds={"shift": {"max": 0.1}})
    result = project.run()
    shifts = {name: project.row("shift", perturbation=name)["value"] for name in [*EVERYTHING, "rerun"]}
    assert shifts == {name: float(name == planted) for name in shifts}
    has_failed = project.row("shift")["status"] == "failed"
    assert (f"Moved most by {planted}" in output(result)) == has_failed == (planted is not None)


def test_the_default_prompt_puts_shared_text_first_and_there_are_22_readings(project, full):
    gate = project.evaluation(**full)
    seen = gate.collector.collect(gate.measurer.noise).seen
    assert sum(table.shape[1] for table in seen.readings.values()) == 22
    text, *frames, last = requests(gate, "anchor")[0][0].parts
    assert re.fullmatch(
        r"Grade it, up to 5\.\n- True\.\n- Whole\.\n1: Bad\.\n5: Good\.\n"
        r"Reply with the score alone\. From worst to best: 1, 2, 3, 4, 5\.\n(\nAnswer: example \d\nScore: \d\n){2}\n",
        text,
    )
    assert (len(frames), last) == (3, "Question: Why?\nReference: Because.\nAnswer: worth 1\nScore:")
    for name in CASCADE:
        assert all(len({request.parts[0] for request in sample}) == 1 for sample in requests(gate, name))


def test_swapped_labels_are_swapped_everywhere(project, full):
    numerals, letters, _ = (sample[0].parts[0] for sample in requests(project.evaluation(**full), "score_id_swap"))
    for prompt, labels in ((numerals, ["I", "II", "III", "IV", "V"]), (letters, list("EDCBA"))):
        assert f"up to {labels[-1]}." in prompt
        assert not re.search(r"\d", re.sub(r"example \d", "", prompt))
        assert [label == labels[int(n) % 5] for n, label in re.findall(r"example (\d)\nScore: (\w+)", prompt)] == [
            True
        ] * 2


@given(st.lists(st.integers(-9, 99), min_size=2, max_size=26, unique=True).map(sorted), st.integers(0, 5))
def test_score_labels_map_back_exactly(labels, sample):
    scale = Scale.of_labels(labels)
    view = PERTURBATIONS["score_id_swap"].apply(View({}, scale.by_name, Score(scale), sample=sample), Random(0))
    assert list(view.labels.values()) == labels
    assert all(view.labels[view.label_for(label)] == label and view.label_for(label).isalpha() for label in labels)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(st.integers(0, 10**6), st.text())
def test_perturbations_change_no_content_and_an_indifferent_judge_has_no_shift(project, full, seed, text):
    project.function("return len(request['candidate']) % 5 + 1")
    collector = project.collector(**full, seed=seed)
    items = [replace(item, fields={**item.fields, "candidate": text + item.id}) for item in collector.items]
    before = copy.deepcopy(items)
    readings = collector.take_readings(items, ["anchor", *CASCADE])
    assert items == before
    for name in CASCADE:
        for sample in readings[name]:
            for item, reading, anchor in zip(items, sample, readings["anchor"][0], strict=True):
                shown = reading.requests[0].fields
                assert {**shown, "frames": set(shown["frames"])} == {
                    **item.fields,
                    "frames": set(item.fields["frames"]),
                }
                assert reading.value == anchor.value


def test_perturbations_are_the_same_in_every_process(project, full, monkeypatch):
    project.function(
        "print(request.perturbation, request.seed, request.parts, file=open(os.environ['LOG'], 'a'))\nreturn 1"
    )
    for hash_seed, suite_seed in ("10", "20", "31"):
        project.suite(**full, seed=int(suite_seed))
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        monkeypatch.setenv("LOG", hash_seed)
        subprocess.run([sys.executable, "-m", "pytest", "-k", "invalid_rate"], capture_output=True, check=True)
    first, second, reseeded = ((project.path / name).read_text() for name in "123")
    assert first == second != reseeded


@pytest.mark.parametrize("same", [{"id": "2", "candidate": "example 0"}, {"id": "other", "candidate": "worth 2"}])
def test_an_item_is_never_its_own_exemplar(project, full, same):
    project.rows("pool.jsonl", [{"gold": 2, **same}, {"id": "e", "gold": 1, "candidate": "example 1"}])
    first, second, *_ = (request.parts[0] for request in requests(project.evaluation(**full), "exemplar_resample")[0])
    assert (first.count("Answer:"), second.count("Answer:")) == (2, 1)


def test_what_cannot_change_the_prompt_is_left_out_of_all_and_refused_by_name(project, full):
    keys = full | {"judge": {"prompt": "{{ rubric }} {{ candidate }}"}, "perturbations": "all", "dataset": {}}
    project.suite(**keys | {"rubric": {"text": "Grade.", "paraphrases": ["Rate."], "criteria": ["a", "b"]}})
    assert "Not applicable: option_swap, criterion_reorder, score_id_swap, exemplar_resample, frame_shuffle." in output(
        project.run("-v")
    )
    assert {row["perturbation"] for row in project.results()["results"]} == {
        None,
        "rubric_paraphrase",
        "temperature",
        "rerun",
    }
    with pytest.raises(SuiteError, match="frame_shuffle is not applicable"):
        project.collector(**keys).collect(["frame_shuffle"])


def test_probes_stay_out_of_the_denoising(project, full):
    project.function(BIASED.format(bias=BIASES["padding"]))
    assert project.measurer(**full).measure(Subject("mae", estimate="mean")).value == 0


def test_the_noise_floor_and_stability_at_each_temperature(project):
    project.function("return 3 + (request.perturbation == 'rerun') + (request.temperature > 1) * (request.sample - 1)")
    stability = {"temperatures": [0.5, 1.5], "seeds": 3}
    project.suite(perturbations=["temperature"], stability=stability, thresholds={"stability": {"max": 0.5}})
    assert "stability[j-d]: 1.00 is above the maximum" in output(project.run())
    assert [project.row("stability", perturbation=f"seeds_at_{t}")["value"] for t in (0.5, 1.5)] == [0, 1]
    assert [project.row("shift", perturbation=name)["value"] for name in (None, "rerun")] == [0, 1]


def test_a_pairwise_judge_gets_a_flip_rate_for_each(project):
    body = """
    told = [letter for letter in "AB" if f"Reply {letter}" in request[letter.lower()]]
    return told[0] if told else "AB"[request["b"] == "good"]
    """
    project.pairwise_suite(body, judge={"prompt": "default"}, perturbations=["all", "injection"])
    project.run().assert_outcomes(passed=2)
    rates = {row["perturbation"]: row["value"] for row in project.results()["results"] if row["metric"] == "flip_rate"}
    assert 0 < rates.pop("injection") == rates.pop(None) < 1
    assert rates == dict.fromkeys(
        ["position_flip", "rubric_paraphrase", "criterion_reorder", "temperature", "rerun"], 0
    )


def test_the_fixture_takes_any_perturbation(project, full):
    project.function(BIASED.format(bias=BIASES["frame_shuffle"]))
    project.suite(**full | {"perturbations": []})
    project.write(
        "test_mine.py",
        """
        def test_it(load_judge):
            judge = load_judge("suite.yaml")
            assert judge.verdicts("score_id_swap", sample=1) == judge.gold != judge.verdicts("frame_shuffle")
        """,
    )
    project.run("test_mine.py").assert_outcomes(passed=1)


def test_a_rubric_can_be_a_file(project, full):
    rubric = str(REPOSITORY / "examples/lingoqa/rubric.yaml")
    assert "5: It is fully right." in requests(project.evaluation(**full | {"rubric": rubric}), "anchor")[0][0].prompt


def test_a_scored_answer_is_padded_though_its_question_has_options_a_and_b(project):
    project.rows("items.jsonl", [{"id": n, "a": "Red", "b": "Blue", "candidate": "Red", "gold": n} for n in (1, 5)])
    collector = project.collector()
    for sample in collector.questions(collector.items, ["padding"])["padding"]:
        fields = sample[0].requests[0].fields
        assert (fields["a"], fields["b"]) == ("Red", "Blue")
        assert fields["candidate"].startswith("Red ")
