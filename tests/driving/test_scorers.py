import json

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from judgetests.base.errors import DataError, JudgeError, SuiteError
from judgetests.cli.main import main
from judgetests.driving import plan_requests
from judgetests.driving.learning import features, lora
from judgetests.evidence.replies import Reply
from judgetests.judges.local import engine
from judgetests.judges.resources import Resources
from judgetests.judges.training_record import TrainingRecord
from tests.judges.local import tiny_models

PLANS = {"images": ["candidate_bev"], "cluster": "log", "notes": ["notes"]}
PAIRS = PLANS | {"images": ["a_bev", "b_bev"]}
SCORING = {"scale": {"min": 0, "max": 1}, "thresholds": {"mae": {"max": 0.9}}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driving")
    main(["scenes", "generate", "--count", "12", "--out", str(folder / "scenes.jsonl")])
    main(["scenes", "build", str(folder / "scenes.jsonl"), "--out", str(folder), "--holdout", "0.25"])
    (folder / "model").mkdir()
    tiny_models.smolvlm(folder / "model")
    return folder


@pytest.fixture
def suite(workbench, data):
    """Writes a suite with one judge on the tiny model, and gives its collector."""

    def write(judge, task="score", part="test", **keys):
        judge = judge if judge["kind"] == "epdms" else {"model": str(data / "model"), "tiling": False} | judge
        path = data / part / ("plans.jsonl" if task == "score" else "pairs.jsonl")
        dataset = {"path": str(path)} | (PLANS if task == "score" else PAIRS) | keys
        return workbench.collector(judge=judge, dataset=dataset, task=task, **SCORING if task == "score" else {})

    return write


def rows(path):
    return sorted((json.loads(line) for line in path.read_text().splitlines()), key=lambda row: row["id"])


def by_arithmetic(s):
    return s["NC"] * s["DAC"] * s["DDC"] * s["TLC"] * (5 * s["EP"] + 5 * s["TTC"] + 2 * s["LK"] + 2 * s["HC"]) / 14


def test_the_rules_score_plans_and_pairs(suite, data):
    expected = [by_arithmetic(row["candidate_subscores"]) for row in rows(data / "test/plans.jsonl")]
    assert suite({"kind": "epdms"}).collect().seen.anchor == pytest.approx(expected)
    gaps = [
        by_arithmetic(row["a_subscores"]) - by_arithmetic(row["b_subscores"]) for row in rows(data / "test/pairs.jsonl")
    ]
    seen = suite({"kind": "epdms"}, "pairwise").collect(["position_flip"]).seen
    assert seen.anchor.tolist() == seen.flipped.tolist() == np.sign(gaps).tolist()


def test_all_of_a_candidates_parts_move_in_a_flip(suite):
    collector = suite({"kind": "naive_vlm"}, "pairwise")
    asked = collector.questions(collector.items[:1], ["anchor", "position_flip"])
    (plain,), (flipped,) = (samples[0][0].requests for samples in asked.values())

    def plans(request):
        return request.prompt.partition("Plan A: ")[2].partition("Which plan")[0].split("Plan B: ")

    assert flipped.images == plain.images[::-1] != plain.images
    assert plans(flipped) == plans(plain)[::-1] != plans(plain)
    assert all("Waypoints: (" in text and "Progress " in text for text in plans(plain))
    assert "notes" not in plain.fields


def test_a_picture_that_is_not_declared_is_not_judged_blind(suite):
    with pytest.raises(SuiteError, match="list the BEV columns under the dataset's 'images'"):
        suite({"kind": "naive_vlm"}, images=[]).collect()


def test_the_ideal_cannot_be_left_where_a_prompt_could_show_it(suite, data):
    with pytest.raises(DataError, match="gives the ideal away"):
        suite({"kind": "residual_head", "head": "head"}, notes=[]).collect()
    assert train(data) == 2


@pytest.mark.parametrize(("says", "keys"), [("No", {}), ("Yes", {}), ("Yes", {"waivable": ["DAC", "LK"]})])
def test_the_gate_waives_just_what_it_may_and_is_told_to(suite, data, monkeypatch, says, keys):
    reply = Reply(logprobs={"No": -3, "Yes": -3} | {says: -0.1})
    monkeypatch.setattr(engine, "answer", lambda model, options, requests, remark: enumerate([reply] * len(requests)))
    waived = dict.fromkeys(keys.get("waivable", ["DDC", "EP", "LK", "HC"]) if says == "Yes" else [], 1)
    expected = [by_arithmetic(row["candidate_subscores"] | waived) for row in rows(data / "train/plans.jsonl")]
    assert suite({"kind": "gated_rules"} | keys, part="train").collect().seen.anchor == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["gated_rules", "residual_head"])
def test_a_plan_that_is_too_short_fails_alone(suite, data, monkeypatch, kind):
    judge = {"kind": kind} | ({"head": "head"} if kind == "residual_head" else {})
    if "head" in judge:
        monkeypatch.setattr("judgetests.driving.learning.head.STEPS", 2)
        suite(judge)
        assert train(data, "--seeds", "1") == 0
    first, *others = rows(data / "test/plans.jsonl")
    short = first | {"candidate_subscores": None, "candidate_no_rules": "it is short"}
    (data / "test/short.jsonl").write_text("\n".join(map(json.dumps, [short, *others])))
    with_short = suite(judge, path=str(data / "test/short.jsonl")).collect().seen.anchor
    monkeypatch.setattr(plan_requests, "RECIPES_VERSION", "another")
    assert with_short == pytest.approx([np.nan, *suite(judge).collect().seen.anchor[1:]], abs=1e-5, nan_ok=True)


def train(data, *flags, file="train/plans.jsonl"):
    return main(["train", "suite.yaml", "--judge", "j", "--on", str(data / file), *flags])


def test_a_head_is_trained_on_features_computed_once_and_never_tested_on_its_scenes(
    suite, data, workbench, monkeypatch, capsys
):
    judge = {"kind": "residual_head", "head": "head"}
    with pytest.raises(JudgeError, match="Make it with `judgetests train`"):
        suite(judge).collect()
    monkeypatch.setattr("judgetests.driving.learning.head.STEPS", 30)
    assert train(data, "--seeds", "1") == 0
    with monkeypatch.context() as patch:
        patch.setattr(features, "extract", None)
        assert train(data, "--seeds", "2", "--readout", "query") == 0
    assert capsys.readouterr().out.count(" of 2 ") == 4
    weights = load_file(workbench.path / "head/head.safetensors")
    assert sum(tensor.numel() for tensor in weights.values()) == pytest.approx(47_000, rel=0.01)
    seen = suite(judge).collect().seen
    assert ((seen.anchor >= 0) & (seen.anchor <= 1)).all()
    assert seen.anchor != pytest.approx(suite({"kind": "epdms"}).collect().seen.anchor)

    # All that tells of the teacher or the recipe is changed, and the store is of no help.
    blind = [
        row | {"gold": 0.5, "notes": "", "tail": "", "case": "", "id": f"x{row['id']}"}
        for row in rows(data / "test/plans.jsonl")
    ]
    (data / "test/blind.jsonl").write_text("\n".join(map(json.dumps, blind)))
    monkeypatch.setattr(plan_requests, "RECIPES_VERSION", "another")
    collector = suite(judge, path=str(data / "test/blind.jsonl"))
    assert collector.collect().seen.anchor == pytest.approx(seen.anchor, abs=1e-5)
    assert collector.take_work().computed == 9

    for task in ("score", "pairwise"):
        with pytest.raises(DataError, match="was trained on the scenes of"):
            suite(judge, task, "train").collect()
    renamed = [row | {"scene": "new", "log": "new"} for row in rows(data / "train/plans.jsonl")]
    (data / "train/renamed.jsonl").write_text("\n".join(map(json.dumps, renamed)))
    with pytest.raises(DataError, match="was trained on the scenes of 27 items"):
        suite(judge, path=str(data / "train/renamed.jsonl")).collect()
    with pytest.raises(DataError, match="was trained with image_size None"):
        suite(judge | {"image_size": 64}).collect()
    suite(judge)
    assert train(data, file="test/plans.jsonl") == 2


@pytest.mark.parametrize(("task", "file"), [("score", "plans"), ("pairwise", "pairs")])
def test_a_trained_adapter_is_a_standard_one_that_the_transformers_judge_loads(
    suite, data, workbench, capsys, task, file
):
    labels = {"labels": {"A": "A", "B": "B"} if task == "pairwise" else {"0": 0, "1": 1}}
    suite({"kind": "tuned_text", "adapter": "./tuned"} | labels, task)
    assert train(data, "--epochs", "2", "--learning-rate", "0.01", file=f"train/{file}.jsonl") == 0
    first, last = map(float, capsys.readouterr().out.splitlines()[0].partition(": ")[2].split(", "))
    assert last < first
    base = transformers.AutoModelForImageTextToText.from_pretrained(data / "model")
    peft.PeftModel.from_pretrained(base, workbench.path / "tuned").merge_and_unload().save_pretrained("merged")
    for path in (data / "model").iterdir():
        if not (workbench.path / "merged" / path.name).exists():
            (workbench.path / "merged" / path.name).symlink_to(path)

    def logprobs(**keys):
        collector = suite({"kind": "transformers", "prompt": "trajectory"} | labels | keys, task)
        (readings,) = collector.take_readings(collector.items, ["anchor"])[
            "anchor"
        ]  # Random weights give no verdict to observe.
        return np.array([[*reading.verdicts[0].reply.logprobs.values()] for reading in readings])

    tuned = logprobs(adapter="./tuned")
    assert tuned == pytest.approx(logprobs(model="./merged"), abs=1e-3)
    assert np.abs(tuned - logprobs()).max() > 0.1
    with pytest.raises(DataError, match="was trained on the scenes of"):
        suite({"kind": "transformers", "prompt": "trajectory", "adapter": "./tuned"} | labels, task, "train").collect()


def test_training_sees_the_states_that_judging_does(suite):
    collector = suite({"kind": "naive_vlm"})
    judge, (request,) = (
        collector.evaluation.judge,
        collector.questions(collector.items[:1], ["anchor"])["anchor"][0][0].requests,
    )
    model = judge.load(Resources())
    ((_, extracted),) = features.extract(model, judge, [request])
    encoder = engine.encode.Encoder(model, judge)
    with torch.no_grad():
        logits = model.network(**encoder.collate([encoder.encode(0, request, 0)], "left")).logits[0]
    assert torch.allclose(model.logits(extracted.states), logits, atol=1e-4)
    assert lora.target(request, 0.5) == pytest.approx({"4": 0.5, "5": 0.5})


def test_an_adapter_that_was_trained_elsewhere_is_not_replaced(suite, data, workbench, capsys):
    workbench.write("tuned/adapter_config.json", "{}")
    weights = workbench.write("tuned/adapter_model.safetensors", "the only copy")
    suite({"kind": "tuned_text", "adapter": "./tuned", "labels": {"0": 0, "1": 1}})
    assert train(data, "--epochs", "1") == 2
    assert "did not write" in capsys.readouterr().err
    assert weights.read_text() == "the only copy"
    TrainingRecord({}, frozenset()).write(weights.parent)
    assert train(data, "--epochs", "1") == 0
    assert load_file(weights)


def test_an_adapter_for_another_model_is_refused(suite, data, workbench):
    base = transformers.AutoModelForImageTextToText.from_pretrained(data / "model")
    peft.get_peft_model(base, peft.LoraConfig(target_modules=["q_proj"])).save_pretrained("tuned")
    config = workbench.path / "tuned/adapter_config.json"
    config.write_text(config.read_text().replace("q_proj", "k_proj"))
    with pytest.raises(JudgeError, match="is not for this model"):
        suite({"kind": "tuned_text", "adapter": "./tuned"}).collect()
