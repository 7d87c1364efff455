"""Chat templates that think or print the date. Each is a small one of our own, in the manner of a published one."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from judgetests.base.errors import JudgeError
from judgetests.judges.local.chat_template import ChatTemplate
from tests.judges.local import tiny_models
from tests.judges.local.test_local import ask, replies

pytestmark = pytest.mark.models

END = "<|im_end|>"
TURNS = "{% for m in messages %}{{ m.role }}: {{ m.content }}" + END + "{% endfor %}"
PLAIN = TURNS + "{{ 'bot:\\n' }}"
SWITCHED = PLAIN + "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"  # Qwen3
OPENED_UNLESS_SWITCHED = PLAIN + "{{ '<think>\\n' }}{{ '\\n</think>\\n\\n' if enable_thinking is false }}"  # Qwen3.5
OTHER_SWITCH = PLAIN + "{{ '</think>' if thinking is false else '<think>' }}"
FORCED = PLAIN + "{{ '<think>\\n' }}"  # DeepSeek-R1's distills and Qwen3-Thinking
LEFT_TO_THE_MODEL = "{% set answer = messages[-1].content.split('</think>')[-1] %}" + PLAIN  # The first R1 template
HARMONY = "{% set answer = '<|channel|>final' %}" + TURNS + "<|start|>assistant"  # gpt-oss
HARMONY_TOKENS = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>"]

DATED = "{{ strftime_now('%Y-%m-%d') }}" + PLAIN
DATE_STRING = "{{ date_string or (strftime_now('%d %b %Y') if strftime_now is defined) }}" + PLAIN  # Llama 3.2
ASKED = f"user: Why?{END}"


def assert_read_after(folder, reply, prompt, auto_class=transformers.AutoModelForCausalLM):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.inference_mode():
        logits = auto_class.from_pretrained(folder)(torch.tensor([tokenizer.encode(prompt)])).logits[0, -1]
    three = tokenizer.encode("3") + tokenizer.encode(" 3")
    assert reply.logprobs["3"] == pytest.approx(logits.log_softmax(-1)[three].logsumexp(0).item(), abs=1e-4)


def with_template(folder, template):
    Path(folder, "chat_template.jinja").write_text(template)
    return folder


@pytest.mark.parametrize("share_prefixes", [True, False])
@pytest.mark.parametrize(
    ("template", "ending"),
    [
        (SWITCHED, "bot:\n<think>\n\n</think>\n\n"),
        (OPENED_UNLESS_SWITCHED, "bot:\n<think>\n\n</think>\n\n"),
        (OTHER_SWITCH, "bot:\n</think>"),
        (FORCED, "bot:\n<think>\n\n</think>\n\n"),
        (PLAIN + "[THINK]", "bot:\n[THINK][/THINK]"),
        (HARMONY, "<|start|>assistant<|channel|>final<|message|>"),
        (LEFT_TO_THE_MODEL, "bot:\n"),
        ("{% generation %}" + SWITCHED + "{% endgeneration %}", "bot:\n<think>\n\n</think>\n\n"),
    ],
    ids=["switched", "opened unless switched", "other switch", "forced", "other mark", "harmony", "no thought", "tag"],
)
def test_label_probabilities_are_read_where_the_answer_starts(workbench, tmp_path, template, ending, share_prefixes):
    folder = with_template(tiny_models.causal(tmp_path, "qwen3"), template)
    (reply,) = replies(workbench, folder, ["Why?"], share_prefixes=share_prefixes)
    assert_read_after(folder, reply, ASKED + ending)


def test_a_model_that_opens_its_own_thinking_is_read_after_it(workbench, tmp_path):
    folder = tiny_models.reciting(tmp_path, LEFT_TO_THE_MODEL, ["\n", "<think>", "Hmm", "</think>", "3", END])
    (reply,) = replies(workbench, folder, ["Why?"])
    assert_read_after(folder, reply, ASKED + "bot:\n<think></think>")
    assert math.exp(reply.logprobs["3"]) > 0.99


@pytest.mark.parametrize("template", [PLAIN + "<think>", OTHER_SWITCH], ids=["forced", "switched"])
def test_a_rationale_is_written_with_thinking_off(workbench, tmp_path, template):
    script = ["</think>", "3", " is all that it earns.", END, "<think>", "Hmm", "Hmm"]  # Its thinking never ends.
    judge = {"kind": "transformers", "model": tiny_models.reciting(tmp_path, template, script), "prompt": "{{ id }}"}
    assert workbench.collector(judge=judge).rationales([0]) == {0: "3 is all that it earns."}


def test_a_processors_template_is_pinned_and_switched_too(workbench, tmp_path):
    template = "{{ strftime_now('%Y') }}" + OPENED_UNLESS_SWITCHED.replace("m.content", "m.content[0].text")
    folder = with_template(tiny_models.qwen_vl(tmp_path), template)
    (reply,) = replies(workbench, folder, ["Why?"])
    expected = f"2024{ASKED}bot:\n<think>\n\n</think>\n\n"
    assert_read_after(folder, reply, expected, transformers.AutoModelForImageTextToText)


def test_thinking_cannot_be_turned_on_for_label_probabilities(workbench, tmp_path):
    folder = with_template(tiny_models.causal(tmp_path, "llama"), SWITCHED)
    with pytest.raises(JudgeError, match=r"turns 'enable_thinking' on.* set 'readout: generate'"):
        ask(workbench, folder, chat_options={"enable_thinking": True})


@pytest.mark.parametrize("share_prefixes", [True, False])
@pytest.mark.parametrize(
    ("template", "script", "special"),
    [
        (SWITCHED, ["\n", "<think>", "Score: 1.", " Or not.", "</think>", "4", END], ["<think>", "</think>"]),
        (FORCED, ["\n", "Score: 1.", " Or not.", " Hmm.", "</think>", "4", END], []),
        (FORCED, ["\n", "Score: 1.", " Or not.", " Hmm.", "</think>", "4", END], ["<think>", "</think>"]),
        (PLAIN + "<thought>", ["<thought>", "Score: 1.", " Or not.", " Hmm.", "</thought>", "4", END], []),
        (PLAIN, ["\n", "<|channel>", "thought", " Score: 1.", "<channel|>", "4", END], ["<|channel>", "<channel|>"]),
    ],
    ids=["special marks", "forced", "forced with special marks", "forced with another mark", "channel of thought"],
)
def test_generated_thinking_is_never_the_verdict(workbench, tmp_path, template, script, special, share_prefixes):
    folder = tiny_models.reciting(tmp_path, template, script, special)
    settings = {"readout": "generate", "share_prefixes": share_prefixes}
    (finished,), _ = ask(workbench, folder, ["Why?"], max_new_tokens=9, **settings)
    (cut_off,), _ = ask(workbench, folder, ["Why?"], max_new_tokens=3, **settings)
    assert finished.value == 4
    assert math.isnan(cut_off.value)
    assert "max_new_tokens" in cut_off.problem


@pytest.mark.parametrize(
    ("script", "special", "text"),
    [
        (["[THINK]", "Hmm", "[/THINK]", "<pad>", "4"], ["[THINK]", "[/THINK]", "<pad>"], "[THINK]Hmm[/THINK]4"),
        (["<|channel|>", "analysis", "<|message|>", "4"], HARMONY_TOKENS, "<|channel|>analysis<|message|>4"),
        (["4", "<|end|>"], ["<|end|>"], "4"),
    ],
)
def test_only_the_special_tokens_that_mark_thinking_stay_in_a_reply(workbench, tmp_path, script, special, text):
    folder = tiny_models.reciting(tmp_path, PLAIN, ["\n", *script, END], special)
    assert replies(workbench, folder, ["Why?"], readout="generate")[0].text == text


def test_an_answer_that_ends_without_closing_the_prompts_block_is_read(workbench, tmp_path):
    folder = tiny_models.reciting(tmp_path, FORCED, ["\n", "4", END])
    assert ask(workbench, folder, ["Why?"], readout="generate")[0][0].value == 4


@pytest.mark.parametrize(
    ("template", "keys", "date"),
    [
        (DATED, {}, "2024-07-26"),
        (DATE_STRING, {}, "26 Jul 2024"),
        (DATE_STRING, {"chat_options": {"date_string": "1 May 2025"}}, "1 May 2025"),
        (PLAIN, {"chat_options": {"chat_template": DATED}}, "2024-07-26"),
    ],
    ids=["clock", "date_string", "the suite's date", "the suite's template"],
)
def test_the_date_is_pinned(workbench, tmp_path, template, keys, date):
    folder = with_template(tiny_models.causal(tmp_path, "llama"), template)
    assert_read_after(folder, replies(workbench, folder, ["Why?"], **keys)[0], f"{date}{ASKED}bot:\n")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ strftime_now('%A, %B %-d, %Y at %H:%M (%-m) 100%%d') }}", "Friday, July 26, 2024 at 00:00 (7) 100%d"),
        ("{{ strftime_now('%d') | int - 1 }}", "25"),
        ("{% macro head() %}{{ 'On ' + strftime_now('%b') }}{% endmacro %}{{ head() }}", "On Jul"),
        ("\n {{ strftime_now('%y') }}", "\n 24"),
        ("  {% if true %}\n{{ strftime_now('%j') }}{% endif %}", "208"),
    ],
)
def test_the_stopped_clock_leaves_the_rest_of_a_template_alone(source, text):
    turns, pinned = [{"role": "user", "content": ""}], ChatTemplate(source).pinned
    assert tiny_models.tokenizer().apply_chat_template(turns, chat_template=pinned, tokenize=False) == text


def test_a_reward_model_gets_the_pinned_date(workbench, tmp_path):
    folder = with_template(tiny_models.reward(tmp_path), "{{ strftime_now('%Y-%m-%d') }}" + TURNS)
    suite = {"scale": {"min": -50, "max": 50}}
    (reading,), _ = ask(workbench, folder, ["So."], prompt="Why?", text_pair="{{ text }}", logit="raw", suite=suite)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(f"2024-07-26{ASKED}assistant: So.{END}")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    assert reading.value == pytest.approx(model(torch.tensor([inputs.input_ids])).logits.item(), abs=1e-4)


def test_a_thinking_models_stored_replies_are_found_without_torch(workbench, tmp_path):
    ask(workbench, with_template(tiny_models.causal(tmp_path, "llama"), "{{ strftime_now('%Y') }}" + SWITCHED))
    program = "import sys, pytest; pytest.main(['-q']); print({'torch', 'transformers'} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "mae[j-d]" in printed
    assert printed.endswith("set()\n")


RAISES_AT_SYSTEM = "{{ raise_exception('System role not supported') if messages[0].role == 'system' }}" + PLAIN  # Gemma
SKIPS_SYSTEM = PLAIN.replace("in messages", "in messages if m.role != 'system'")


@pytest.mark.parametrize("template", [RAISES_AT_SYSTEM, SKIPS_SYSTEM], ids=["raises", "skips"])
def test_without_a_system_role_that_message_opens_the_users_turn(workbench, tmp_path, template):
    folder = with_template(tiny_models.causal(tmp_path, "qwen3"), template)
    (reply,) = replies(workbench, folder, ["Why?"], system="Be fair.")
    assert_read_after(folder, reply, f"user: Be fair.\n\nWhy?{END}bot:\n")


@pytest.mark.parametrize("share_prefixes", [True, False])
def test_messages_are_turns_and_a_last_one_of_the_assistants_starts_the_reply(workbench, tmp_path, share_prefixes):
    folder = with_template(tiny_models.causal(tmp_path, "qwen3"), PLAIN)
    turns = [("system", "S"), ("user", "U"), ("assistant", "A"), ("user", "{{ text }}"), ("assistant", "Score:")]
    messages = [{"role": role, "content": text} for role, text in turns]
    (reply,) = replies(workbench, folder, ["Why?"], prompt=None, messages=messages, share_prefixes=share_prefixes)
    assert_read_after(folder, reply, f"system: S{END}user: U{END}assistant: A{END}{ASKED}bot:\nScore:")
