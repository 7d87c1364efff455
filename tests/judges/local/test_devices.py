"""What a GPU asks of the engine. Most of it is tested on the CPU, with CUDA's budget and a simulated cap on memory."""

import dataclasses
import random
import weakref

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import judgetests
from judgetests.base.errors import JudgeError
from judgetests.judges.local import engine
from judgetests.judges.local.engine import budget, onednn
from judgetests.judges.local.engine.shared import fused, walk
from tests.judges.local.engine_setup import (
    FAMILIES,
    GENERATE,
    asking,
    cascade,
    load,
    one_at_a_time,
    one_pass_each,
    probabilities,
    replies,
    untouched,
)
from tests.project import ITEMS

pytestmark = pytest.mark.models


class MemoryCap(TorchDispatchMode):
    """Counts the bytes of the tensors that are made and still live, and refuses more than `most`."""

    def __init__(self, most):
        super().__init__()
        self.most, self.refusals, self.total, self._live = most, 0, 0, set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        given = {one.untyped_storage().data_ptr() for one in tree_leaves((args, kwargs)) if torch.is_tensor(one)}
        for storage in (one.untyped_storage() for one in tree_leaves(result) if torch.is_tensor(one)):
            if (address := storage.data_ptr()) not in given and address not in self._live:
                self._live.add(address)
                self.total += storage.nbytes()
                weakref.finalize(storage, self._let_go, address, storage.nbytes())
        if self.total > self.most:
            self.refusals += 1
            raise torch.OutOfMemoryError
        return result

    def _let_go(self, address, size):
        self._live.remove(address)
        self.total -= size


@pytest.fixture
def as_on_cuda(monkeypatch):
    monkeypatch.setitem(budget.USUAL, "cpu", budget.USUAL["cuda"])
    monkeypatch.setitem(walk.QUERIES_A_BLOCK, "cpu", walk.QUERIES_A_BLOCK["cuda"])
    monkeypatch.setattr(onednn, "applies_to", lambda network: False)


def unlike_prompts(workbench, count, words):
    noise, vocabulary = (
        random.Random(0),
        ["the", "car", "stops", "at", "a", "red", "light", "and", "turns", "left", "past", "one", "cyclist"],
    )
    return asking(workbench, [" ".join(noise.choices(vocabulary, k=words)) for _ in range(count)])


@pytest.mark.usefixtures("as_on_cuda")
@pytest.mark.parametrize("share_prefixes", [True, False])
@pytest.mark.parametrize("options", [{}, GENERATE], ids=["labels", "text"])
def test_work_that_overflows_memory_is_halved_and_gives_the_same_replies(workbench, folders, share_prefixes, options):
    model, requests = load(folders("llama")), unlike_prompts(workbench, 256, 150)
    settings = options | {"share_prefixes": share_prefixes}
    read = replies if options else probabilities
    expected = (one_at_a_time if options else one_pass_each)(model, requests[::16], **options)
    with MemoryCap(12 << 20) as cap:  # These prompts' keys and values alone take 21 MB.
        capped = read(model, requests, **settings)
    assert cap.refusals > 0
    for ours in (capped, read(model, requests, **settings)):
        assert ours[::16] == expected if options else (ours[::16] - expected).abs().max() < 1e-4


@pytest.mark.usefixtures("as_on_cuda")
def test_running_out_of_memory_in_the_middle_of_replies_loses_and_repeats_none(workbench, folders):
    model, requests = load(folders("llama")), unlike_prompts(workbench, 20, 10)
    requests = [dataclasses.replace(request, temperature=1.0, sample=n) for n, request in enumerate(requests)]
    model.network.generation_config.eos_token_id = list(range(0, len(model.tokenizer), 4))
    expected, passes = one_at_a_time(model, requests, **GENERATE), []

    def refuse_the_fourth(*_):
        passes.append(1)
        if len(passes) == 4:
            raise torch.OutOfMemoryError

    model.decoder.layers[1].register_forward_pre_hook(refuse_the_fourth)
    assert replies(model, requests, **GENERATE) == expected
    assert len(passes) > 4


@pytest.mark.usefixtures("as_on_cuda")
@pytest.mark.parametrize("options", [{}, GENERATE, {"share_prefixes": False}])
def test_a_prompt_that_cannot_fit_is_a_clear_error(workbench, folders, options):
    model, requests = load(folders("llama")), unlike_prompts(workbench, 2, 150)
    with MemoryCap(30_000), pytest.raises(JudgeError, match="ran out of memory with one prompt at a time"):
        replies(model, requests, **options)


def test_cudnn_attention_is_off_only_while_the_fast_path_runs(workbench, folders):
    model, allowed = load(folders("llama")), []
    model.decoder.layers[0].register_forward_hook(lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled()))
    replies(model, unlike_prompts(workbench, 2, 5), **GENERATE)
    assert set(allowed) == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("fails", [False, True])
def test_a_freed_model_is_gone_before_its_memory_is_handed_back(workbench, folders, monkeypatch, fails):
    loaded, still_there, load_model = [], [], engine.Model.load

    def noted(*source):
        model = load_model(*source)
        loaded.append(weakref.ref(model.network))
        model.decoder.layers[1].register_forward_hook(lambda *_: 1 / 0 if fails else None)
        return model

    monkeypatch.setattr(engine.Model, "load", noted)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: still_there.append(loaded[0]() is not None))
    workbench.rows("items.jsonl", ITEMS)
    judge = {"kind": "transformers", "model": folders("llama"), "prompt": "{{ id }}"}
    results = judgetests.evaluate(workbench.suite(judges={"j": judge}, thresholds={"mae": {"max": 3.9}}))
    assert ("ZeroDivisionError" in str(results)) == fails
    assert still_there == [False]


@pytest.mark.skipif(not onednn.applies_to(torch.nn.Linear(1, 1)), reason="needs an x86 CPU")
@pytest.mark.parametrize("family", ["llama", "gemma", "qwen2"])
def test_packed_layers_give_the_same_outputs_weights_and_gradients(folders, family):
    model, tokens = load(folders(family)), torch.arange(40)[None]
    plain = untouched(model).network
    with torch.inference_mode():
        for _ in range(5):
            assert (model.network(tokens).logits - plain(tokens).logits).abs().max() < 1e-4
        assert not any(name.endswith("proj.weight") for name, _ in model.network.named_parameters())
        assert torch.equal(model.decoder.layers[0].mlp.up_proj.weight, plain.model.layers[0].mlp.up_proj.weight)
    for network in (model.network, plain):
        network(tokens, labels=tokens).loss.backward()
    ours, theirs = (network.get_input_embeddings().weight.grad for network in (model.network, plain))
    assert (ours - theirs).abs().max() < 1e-4 < theirs.abs().max()


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("family", FAMILIES)
def test_cuda_agrees_with_cpu(workbench, folders, family):
    on_cpu, model = load(folders(family)), load(folders(family), "cuda")
    requests = cascade(workbench, model)
    expected, greedy = one_pass_each(on_cpu, requests), [one for one in requests if not one.temperature]
    halved = load(folders(family), "cuda", "bfloat16", "auto")
    for share_prefixes in (True, False):
        assert (probabilities(model, requests, share_prefixes=share_prefixes) - expected).abs().max() < 2e-3
        assert (probabilities(halved, requests, share_prefixes=share_prefixes) - expected).abs().mean() < 0.05
    assert replies(model, greedy, **GENERATE) == one_at_a_time(on_cpu, greedy, **GENERATE)
    assert replies(model, requests, **GENERATE) == replies(model, requests, share_prefixes=False, **GENERATE)
    assert replies(halved, requests, **GENERATE) == replies(halved, requests, **GENERATE)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt_oss"])
def test_cuda_without_the_kernel_agrees_with_cpu(workbench, folders, monkeypatch, family):
    monkeypatch.setattr(fused, "applies_to", lambda model: False)
    on_cpu, model, requests = load(folders(family)), load(folders(family), "cuda"), unlike_prompts(workbench, 9, 70)
    assert (probabilities(model, requests) - one_pass_each(on_cpu, requests)).abs().max() < 2e-3
    assert replies(model, requests, **GENERATE) == one_at_a_time(on_cpu, requests, **GENERATE)


@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt_oss", "qwen3_vl"])
def test_bfloat16_stays_near_float32(workbench, folders, family):
    model = load(folders(family), dtype="bfloat16")
    requests = cascade(workbench, model)
    assert (probabilities(model, requests) - one_pass_each(model, requests)).abs().mean() < 0.05
    two_tokens = GENERATE | {"max_new_tokens": 2}
    pairs = zip(replies(model, requests, **two_tokens), one_at_a_time(model, requests, **two_tokens), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) > len(requests) / 2
