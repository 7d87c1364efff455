"""The default prompt with the images at its start, and when a plan points to it."""

import json

import PIL.Image
import pytest

from judgetests.base.errors import SuiteError
from judgetests.data.images import Image
from tests.project import output

SERVED = {"kind": "endpoint", "base_url": "http://127.0.0.1:9/v1", "model": "m"}
TASKS = [
    {"task": "score"},
    {"task": "pairwise", "dataset": {"columns": {"gold": "winner"}}},
    {"task": "classify", "classes": [1, 2]},
    {"task": "score", "criteria": {"one": {"gold": "gold"}, "two": {"gold": "other"}}},
]


def with_frames(project, side, dataset=None, **keys):
    rows = []
    for n in range(4):
        for frame in (0, 1):
            PIL.Image.new("RGB", (side, side), (n, frame, 0)).save(project.path / f"{n}-{frame}.png")
        texts = {"candidate": f"It stops {n}.", "a": "Go.", "b": "Stop."}
        labels = {"winner": "AB"[n % 2]} if dataset else {"gold": n % 2 + 1, "other": 1}
        rows.append({"id": n, "frames": [f"{n}-0.png", f"{n}-1.png"], **labels, **texts})
    project.rows("items.jsonl", rows)
    return {"dataset": {"images": "frames", **(dataset or {})}, **keys}


@pytest.mark.parametrize("keys", TASKS)
def test_it_is_the_default_prompt_with_the_images_moved(workbench, keys):
    def first_request(prompt):
        collector = workbench.collector(judge=SERVED | {"prompt": prompt}, **with_frames(workbench, 8, **keys))
        return next(collector.batches(["anchor"]))[1][0]

    usual, moved = first_request("default"), first_request("frames_first")
    assert [isinstance(part, Image) for part in usual.parts] == [False, True, True, False]
    assert moved.parts == (*usual.images, usual.prompt)


@pytest.mark.parametrize(("written", "meant"), [("frames-first", "frames_first"), ("Defualt", "default")])
def test_a_mistyped_name_is_not_sent_as_the_prompt(workbench, written, meant):
    with pytest.raises(SuiteError, match=f"would be the whole prompt. Did you mean '{meant}'"):
        workbench.collector(judge=SERVED | {"prompt": written})


@pytest.mark.parametrize(
    ("side", "prompt", "perturbations", "said"),
    [
        # The anchor and three paraphrases each read the frames.
        (448, "default", ["rubric_paraphrase"], "4.0 times as often"),
        (448, "frames_first", ["rubric_paraphrase"], None),
        (448, "default", [], None),
        (28, "default", ["rubric_paraphrase"], None),
    ],
)
def test_a_plan_points_to_it_where_it_saves_much(project, side, prompt, perturbations, said):
    project.suite(judge=SERVED | {"prompt": prompt}, perturbations=perturbations, **with_frames(project, side))
    printed = output(project.run("--judge-plan"))
    assert ("'prompt: frames_first'" in printed) == bool(said)
    assert (said or "This is a plan") in printed


@pytest.mark.parametrize(
    ("model_type", "keys", "saves_much"),
    [
        ("idefics3", {}, True),
        ("idefics3", {"tiling": False}, False),
        ("qwen2_5_vl", {}, True),
        ("qwen2_5_vl", {"image_size": 28}, False),
        ("qwen2_5_vl", {"share_prefixes": False}, False),
        ("gemma3", {}, False),
    ],
)
def test_a_local_model_saves_only_if_it_shares_images_and_they_are_long(project, model_type, keys, saves_much):
    project.write(
        "model/config.json",
        json.dumps(
            {"model_type": model_type, "vision_config": {"depth": 1}, "architectures": ["AForConditionalGeneration"]}
        ),
    )
    project.write("model/processor_config.json", json.dumps({"image_seq_len": 8}))
    judge = {"kind": "transformers", "model": "./model", "device": "cpu", **keys}
    project.suite(judge=judge, perturbations=["rubric_paraphrase"], **with_frames(project, 448))
    result = project.run("--judge-plan")
    assert (result.ret, "'prompt: frames_first'" in output(result)) == (0, saves_much)
