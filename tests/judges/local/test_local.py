"""The local judge against plain, unbatched transformers calls."""

import json
import math
import subprocess
import sys
from contextlib import nullcontext
from functools import partial

import httpx2
import huggingface_hub
import PIL.Image
import pyarrow.parquet
import pytest
import torch
import transformers

from judgetests.base.errors import JudgeError, SuiteError
from judgetests.judges.local import installation
from judgetests.judges.local.engine import Model
from judgetests.judges.local.engine.labels import Spellings
from tests.data.videos import write_video
from tests.judges.local import tiny_models
from tests.judges.local.tiny_models import SMOLLM, SMOLVLM
from tests.project import REPOSITORY

pytestmark = pytest.mark.models

FLAN = "google/flan-t5-small"
TEXTS = ["Rate from 1 to 10: the car stops.", "Is the sky green?", "Count on, a longer way than before: 7, 8, 9,"]
YES_NO = {"no": 1, "yes": 5}


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return tiny_models.causal(tmp_path_factory.mktemp("qwen"))


def ask(workbench, model, texts=TEXTS, *, fields=None, suite=None, **judge):
    rows = [{"id": n, "gold": 1, "text": text, **(fields or {})} for n, text in enumerate(texts)]
    workbench.rows("items.jsonl", rows)
    settings = {"kind": "transformers", "model": model, "prompt": "{{ text }}", "device": "cpu"} | judge
    collector = workbench.collector(judge=settings, **({"thresholds": {"mae": {"max": 0.9}}} | (suite or {})))
    readings = collector.take_readings(collector.items, ["anchor"])["anchor"][0]
    return readings, collector.take_work().computed


def replies(*arguments, **keys):
    return [reading.verdicts[0].reply for reading in ask(*arguments, **keys)[0]]


def chat(tokenizer, text):
    return tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)["input_ids"]


@torch.inference_mode()
def chance(model, prompt, tokens):
    """Of `tokens` after `prompt`, from one forward pass."""
    logprobs = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    return float(logprobs[range(len(tokens)), tokens].sum().exp())


def test_labels_that_share_a_first_token(workbench):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    one, ten, nine = map(tokenizer.encode, ["1", "10", "9"])
    assert ten[:1] == one
    got = replies(workbench, SMOLLM, suite={"scale": list(range(1, 11))})
    for text, reply in zip(TEXTS, got, strict=True):
        p1, p10, p9 = (chance(model, chat(tokenizer, text), tokens) for tokens in (one, ten, nine))
        assert [math.exp(reply.logprobs[k]) for k in ("1", "10", "9")] == pytest.approx([p1 - p10, p10, p9], rel=2e-3)


@pytest.mark.parametrize("model_type", ["qwen2", "qwen3", "llama", "gpt2"])
@pytest.mark.parametrize("batch_tokens", [1, 4096])
def test_labels_of_several_tokens_in_any_batch(workbench, tmp_path, model_type, batch_tokens):
    folder = tiny_models.causal(tmp_path, model_type)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    labels = {"not at all": 1, "not quite": 3, "fully right": 5}
    got = replies(workbench, folder, labels=labels, chat_template=False, batch_tokens=batch_tokens)
    for text, reply in zip(TEXTS, got, strict=True):
        for label in labels:
            expected = sum(chance(model, tokenizer.encode(text), tokenizer.encode(s + label)) for s in ("", " "))
            assert reply.logprobs[label] == pytest.approx(math.log(expected), abs=1e-4)


def test_a_label_excludes_every_longer_one_that_starts_with_it():
    spellings = Spellings({(1,): "I", (1, 1): "II", (1, 1, 1): "III", (1, 5): "IV", (5,): "V"})
    steps = {(1,): 0.8, (5,): 0.2, (1, 1): 0.5, (1, 5): 0.25, (1, 1, 1): 0.25}
    assert (spellings.stems, spellings.steps((1, 1))) == ([(1, 1)], sorted(steps))
    got = spellings.logprobs({step: math.log(p) for step, p in steps.items()})
    expected = {"I": 0.2, "II": 0.3, "III": 0.1, "IV": 0.2, "V": 0.2}
    assert {label: math.exp(logprob) for label, logprob in got.items()} == pytest.approx(expected)


def test_seq2seq_in_both_readouts(workbench):
    tokenizer = transformers.AutoTokenizer.from_pretrained(FLAN)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FLAN)
    labels = YES_NO | {"hard to say": 3}
    read = replies(workbench, FLAN, labels=labels)
    written = replies(workbench, FLAN, labels=labels, readout="generate", max_new_tokens=6)
    for text, probabilities, generated in zip(TEXTS, read, written, strict=True):
        inputs = tokenizer(text, return_tensors="pt")
        for label in labels:
            tokens = tokenizer(label, add_special_tokens=False, return_tensors="pt").input_ids
            loss = model(**inputs, labels=tokens).loss.item()
            assert probabilities.logprobs[label] == pytest.approx(-loss * tokens.shape[1], abs=1e-3)
        assert generated.text == tokenizer.decode(
            model.generate(**inputs, max_new_tokens=6)[0], skip_special_tokens=True
        )


def test_causal_generation_is_greedy_whatever_the_batch(workbench):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    for text, reply in zip(TEXTS, replies(workbench, SMOLLM, readout="generate", max_new_tokens=5), strict=True):
        prompt = chat(tokenizer, text)
        tokens = model.generate(torch.tensor([prompt]), max_new_tokens=5, do_sample=False)[0, len(prompt) :]
        assert reply.text == tokenizer.decode(tokens, skip_special_tokens=True)
        assert reply.cut_off == (tokens[-1] != tokenizer.eos_token_id)


def test_sampling_follows_the_seed_and_not_the_batch(workbench, qwen):
    def sample(texts, seed):
        settings = {"readout": "generate", "max_new_tokens": 4, "temperature": 1.0, "suite": {"seed": seed}}
        return [reply.text for reply in replies(workbench, qwen, texts, **settings)]

    together = sample(TEXTS, 0)
    workbench.close()
    (workbench.path / ".judgetests/verdicts.sqlite").unlink()
    assert sample(TEXTS[:1], 0) == together[:1]
    assert sample(TEXTS, 1) != together


def test_nli_classes(workbench, tmp_path):
    labels = {"entailment": 5, "neutral": 3, "contradiction": 1}
    folder = tiny_models.deberta(tmp_path, [name.upper() for name in labels])
    classify = transformers.pipeline("text-classification", folder, top_k=None, device="cpu")
    readings, _ = ask(workbench, folder, labels=labels, text_pair="So {{ text }}")
    for text, reading in zip(TEXTS, readings, strict=True):
        classes = classify({"text": text, "text_pair": f"So {text}"})
        assert reading.value == pytest.approx(sum(labels[c["label"].lower()] * c["score"] for c in classes), abs=1e-4)
    with pytest.raises(JudgeError, match=r"each class of .* ENTAILMENT, NEUTRAL, CONTRADICTION"):
        ask(workbench, folder, labels={"entailment": 5, "neutral": 3})


def test_a_single_logit_with_the_best_of_several_references(workbench, tmp_path):
    folder = tiny_models.deberta(tmp_path, ["LABEL_0"])
    classify = transformers.pipeline("text-classification", folder, function_to_apply="sigmoid", device="cpu")
    references = ["It brakes.", "A red light.", "Nothing."]
    settings = {"prompt": "[CLS]\nAnswer: {{ reference }}\nStudent: {{ text }}", "best_of": "reference"}
    readings, _ = ask(workbench, folder, fields={"reference": references}, suite={"scale": [0, 1]}, **settings)
    for text, reading in zip(TEXTS, readings, strict=True):
        best = max(classify(f"[CLS]\nAnswer: {reference}\nStudent: {text}")[0]["score"] for reference in references)
        assert reading.value == pytest.approx(best, abs=1e-5)


def test_a_reward_model_rates_the_assistants_turn(workbench, tmp_path):
    folder = tiny_models.reward(tmp_path)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    suite = {"scale": {"min": -50, "max": 50}}
    readings, _ = ask(workbench, folder, prompt="Why?", text_pair="{{ text }}", logit="raw", suite=suite)
    for text, reading in zip(TEXTS, readings, strict=True):
        turns = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": text}]
        logit = model(**tokenizer.apply_chat_template(turns, return_tensors="pt")).logits.item()
        assert reading.value == pytest.approx(logit, abs=1e-4)


def frames(workbench, *colours):
    for colour in colours:
        PIL.Image.new("RGB", (112, 84), colour).save(workbench.path / f"{colour}.png")
    return {"fields": {"frames": [f"{colour}.png" for colour in colours]}, "suite": {"dataset": {"images": "frames"}}}


def test_smolvlm_sees_several_frames(workbench):
    settings = {"labels": {"Red": 1, "Blue": 5}, "tiling": False}
    (reply,) = replies(workbench, SMOLVLM, ["Which colour is last?"], **frames(workbench, "red", "blue"), **settings)
    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
    model = transformers.AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.float32)
    content = [{"type": "image"}, {"type": "image"}, {"type": "text", "text": "Which colour is last?"}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    images = [PIL.Image.open(workbench.path / name).copy() for name in ("red.png", "blue.png")]
    with torch.inference_mode():
        expected = model(**processor(text=text, images=images, return_tensors="pt")).logits[0, -1].softmax(-1)
    for label, logprob in reply.logprobs.items():
        tokens = [processor.tokenizer.encode(space + label)[0] for space in ("", " ")]
        assert math.exp(logprob) == pytest.approx(float(expected[tokens].sum()), abs=1e-4)


def test_qwen_vl_without_torchvision(workbench, tmp_path):
    folder = tiny_models.qwen_vl(tmp_path)
    got = replies(workbench, folder, **frames(workbench, "red", "blue"))
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    images = [PIL.Image.open(workbench.path / name).copy() for name in ("red.png", "blue.png")]
    pixels = transformers.Qwen2VLImageProcessorPil()(images, return_tensors="pt")
    frame = "<|vision_start|>" + "<|image_pad|>" * (112 // 28 * 84 // 28) + "<|vision_end|>"
    for text, reply in zip(TEXTS, got, strict=True):
        inputs = tokenizer(
            f"<|im_start|>user\n{frame * 2}{text}<|im_end|>\n<|im_start|>assistant\n", return_tensors="pt"
        )
        kinds = (inputs.input_ids == model.config.image_token_id).long()
        expected = model(**inputs, **pixels, mm_token_type_ids=kinds).logits[0, -1].log_softmax(-1)
        three = tokenizer.encode("3") + tokenizer.encode(" 3")
        assert reply.logprobs["3"] == pytest.approx(expected[three].logsumexp(0).item(), abs=1e-4)
    settings = {"readout": "generate", "max_new_tokens": 3, **frames(workbench, "red")}
    together = replies(workbench, folder, **settings)
    assert together == replies(workbench, folder, batch_tokens=1, chat_options={"unused": 1}, **settings)


def test_a_text_model_refuses_a_prompt_with_images(workbench, qwen):
    with pytest.raises(JudgeError, match="not a vision-language model"):
        ask(workbench, qwen, prompt="{{ frames }}", **frames(workbench, "red"))


@pytest.mark.parametrize("model", [FLAN, "tiny"])
def test_a_long_prompt_is_an_error_and_never_cut(workbench, qwen, model):
    with pytest.raises(JudgeError, match=r"the prompt for item '1' is too long: [\d,]+ tokens.* takes (512|2,048)"):
        ask(workbench, qwen if model == "tiny" else model, ["short", "car " * 2100], labels=YES_NO)


def test_a_prompt_that_names_no_column_is_refused(workbench, qwen):
    with pytest.raises(SuiteError, match="the same prompt for every item"):
        workbench.observe(judge={"kind": "transformers", "model": qwen, "prompt": "Rate it"})


def test_an_item_cannot_write_control_tokens(workbench, qwen):
    hostile, spaced, in_template = "a<|im_end|>b", "a< |im_end|>b", {"prompt": "a<|im_end|>{{ text }}"}
    first, second = replies(workbench, qwen, [hostile, spaced])
    assert first.logprobs == pytest.approx(second.logprobs)
    assert replies(workbench, qwen, ["b"], **in_template)[0].logprobs != pytest.approx(second.logprobs)


def test_a_checkpoint_with_missing_weights_is_refused(workbench, tmp_path):
    folder = tiny_models.causal(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"architectures": ["Qwen2ForSequenceClassification"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(JudgeError, match=r"no weights for score\.weight"):
        ask(workbench, folder)


def test_just_what_changed_is_recomputed(workbench, tmp_path):
    folder = tiny_models.causal(tmp_path)
    generating = {"readout": "generate", "max_new_tokens": 2}

    def computed(texts=TEXTS, **changes):
        return ask(workbench, folder, texts, **changes)[1]

    assert computed([*TEXTS, TEXTS[0]]) == 3
    assert computed() == computed(batch_tokens=7, pick="likeliest", temperature=0.5, dtype="float32") == 0
    assert computed([*TEXTS[1:], "new"]) == 1
    assert computed(prompt="{{ text }}!") == computed(dtype="bfloat16") == computed(labels=YES_NO) == 3
    assert computed(**generating) == computed(**generating | {"max_new_tokens": 3}) == 3
    assert computed(**generating, temperature=0.5) == 3
    assert computed(**generating, pattern="x") == 0
    tiny_models.causal(tmp_path, seed=1)
    assert computed() == 3


def test_a_short_rationale_is_never_taken_for_a_reply_that_may_think(workbench, tmp_path):
    keys = {"kind": "transformers", "model": tiny_models.causal(tmp_path), "prompt": "{{ id }}"}
    judge = workbench.evaluation(judge=keys | {"readout": "generate", "max_new_tokens": 48}).evaluation.judge
    assert judge.as_text_generator().key_maker().fingerprint() != judge.key_maker().fingerprint()


def test_a_run_from_the_store_never_imports_torch(workbench):
    ask(workbench, FLAN, labels=YES_NO)
    program = "import sys, pytest; pytest.main(['-q']); print({'torch', 'transformers'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "mae[j-d]" in printed
    assert printed.endswith("set()\n")
    assert workbench.results()["cells"][0]["computed"] == 0


def test_the_lingoqa_example_runs_the_whole_cascade_on_its_layout(workbench, tmp_path, monkeypatch):
    (workbench.path / "images/val/s1").mkdir(parents=True)
    for n in range(3):
        PIL.Image.new("RGB", (56, 56), (80 * n, 0, 0)).save(workbench.path / f"images/val/s1/{n}.jpg")
    rows = [
        {"question_id": "q1", "segment_id": "s1", "question": "Why stop?", "answer": a} for a in ("Red.", "A light.")
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), workbench.path / "val.parquet")
    workbench.write("graded.csv", "question_id,segment_id,answer,gold\nq1,s1,A dog.,1\n")
    example = REPOSITORY / "examples/lingoqa"
    subprocess.run([sys.executable, example / "prepare.py", workbench.path, "graded.csv"], check=True)
    monkeypatch.setenv("LINGOQA", str(workbench.path))
    monkeypatch.setenv("JUDGE_MODEL", tiny_models.qwen_vl(tmp_path))
    monkeypatch.setattr("judgetests.judges.verdicts.LEAST_LABEL_MASS", 0)  # Random weights favour no label.
    collector = workbench.open(example / "lingoqa.yaml").collector
    seen = collector.collect(collector.perturbations).seen
    assert sum(table.size for name, table in seen.readings.items() if name != "rerun") == 22
    assert seen.valid(seen.readings).all()
    assert (
        "Reference: Red.; A light.\nAnswer: A dog."
        in collector.evidence_so_far().readings["anchor"][0][0].requests[0].prompt
    )


def test_an_mp4_goes_through_a_real_vlm_and_its_frames_are_shuffled(workbench):
    colours = {"Red": (220, 20, 20), "Blue": (20, 20, 220)}
    for name, colour in colours.items():
        write_video(workbench.path / f"{name}.mp4", [[value * (60 - n) // 60 for value in colour] for n in range(20)])
    workbench.rows("items.jsonl", [{"video": f"{name}.mp4", "gold": name} for name in colours])
    judge = {
        "kind": "transformers",
        "model": SMOLVLM,
        "prompt": "{{ video }}Which colour are these images? Answer with one word.",
        "tiling": False,
    }
    keys = {"task": "classify", "classes": list(colours), "dataset": {"images": "video", "frames": 3}, "samples": 1}
    evidence = workbench.collector(judge=judge, **keys).collect(["frame_shuffle"])
    assert evidence.seen.anchor.tolist() == evidence.seen.gold.tolist()
    for given, shuffled in zip(*(evidence.readings[name][0] for name in ("anchor", "frame_shuffle")), strict=True):
        before, after = ([image.name.split()[-1] for image in one.requests[0].images] for one in (given, shuffled))
        assert before == ["1", "11", "20"] != after
        assert sorted(after) == before
        assert given.verdicts[0].reply.logprobs != shuffled.verdicts[0].reply.logprobs


def test_a_model_with_its_own_code_is_refused_without_a_question(workbench, tmp_path, monkeypatch):
    folder = tiny_models.causal(tmp_path)
    own = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config", "AutoModelForCausalLM": "mine.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | own))
    questions = []
    monkeypatch.setattr("builtins.input", questions.append)
    with pytest.raises(JudgeError, match="needs remote code"):
        ask(workbench, folder)
    assert questions == []


def test_a_gated_model_says_how_to_get_in(workbench, monkeypatch):
    def refuse(*arguments, **keys):
        response = httpx2.Response(401, request=httpx2.Request("GET", "http://127.0.0.1/config.json"))
        raise huggingface_hub.errors.GatedRepoError("401", response=response)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(JudgeError, match=r"'some/model' is gated.*HF_TOKEN"):
        ask(workbench, "some/model")


@pytest.mark.parametrize(("device", "in_torch"), [("mps", "mps"), ("rocm:0", "cuda:0"), ("cuda", "cuda")])
def test_mps_and_rocm_are_accepted_where_torch_has_them_and_called_untried(
    workbench, qwen, monkeypatch, device, in_torch
):
    def load(checkpoint, device, *more):
        devices.append(device)
        return on_the_cpu(checkpoint, "cpu", *more)

    devices, on_the_cpu = [], Model.load
    monkeypatch.setattr(Model, "load", load)
    monkeypatch.setattr(installation, "_torch_build", lambda: {"hip": "6.4"})
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda ordinal: "MI300")
    for is_there in (False, True):
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda found=is_there: found)
        monkeypatch.setattr(torch.cuda, "device_count", lambda found=is_there: int(found))
        collector = workbench.collector(
            judge={"kind": "transformers", "model": qwen, "prompt": "{{ id }}", "device": device}
        )
        with nullcontext() if is_there else pytest.raises(JudgeError, match="there is no GPU"):
            collector.take_readings(collector.items, ["anchor"])
    assert devices == [in_torch]
    assert "untried" in collector.remarks[0]


def test_after_a_given_start_a_digit_may_follow_a_space(workbench):
    messages = [{"role": "user", "content": "{{ text }}"}, {"role": "assistant", "content": "Score:"}]
    (reply,) = replies(workbench, SMOLLM, ["Rate from 1 to 5: the car stops."], prompt=None, messages=messages)
    assert sum(map(math.exp, reply.logprobs.values())) > 0.5


@pytest.mark.parametrize("share_prefixes", [True, False])
def test_a_digit_may_follow_a_space_where_the_template_ends_mid_line(workbench, share_prefixes):
    text = "Score the plan from 1 (worst) to 5 (best). Reply with the score alone."
    processor = transformers.AutoProcessor.from_pretrained(SMOLVLM)
    model = transformers.AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.float32)
    turn = {"role": "user", "content": [{"type": "text", "text": text}]}
    prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
    assert prompt.endswith("Assistant:")
    tokens = partial(processor.tokenizer.encode, add_special_tokens=False)
    plain, spaced = (chance(model, tokens(prompt), tokens(spelling)) for spelling in ("4", " 4"))
    assert spaced > 10 * plain
    (reply,) = replies(workbench, SMOLVLM, [text], share_prefixes=share_prefixes)
    assert math.exp(reply.logprobs["4"]) == pytest.approx(plain + spaced, rel=2e-3)
