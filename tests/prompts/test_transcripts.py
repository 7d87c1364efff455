"""Traces as a judge is shown them.

traces.json holds one synthetic trace as langchain-core 1.9.8 and inspect-ai 0.3.299 wrote it.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgetests.prompts.templates import render
from tests.project import output

WRITTEN_BY_LIBRARIES = json.loads(Path(__file__).with_name("traces.json").read_text())


def shown(value):
    return render("{{ value }}", {"value": value})[0]


class Call(NamedTuple):
    id: str
    tool: str
    argument: str
    result: str
    error: str


class Trace(NamedTuple):
    question: str
    thought: str
    answer: str
    calls: list[Call]
    answered: list[Call]
    """The calls in the order in which their results came."""


def openai_chat(trace):
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.tool, "arguments": json.dumps({"q": c.argument})}}
        for c in trace.calls
    ]
    return [
        {"role": "user", "content": trace.question},
        {"role": "assistant", "content": None, "reasoning_content": trace.thought, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": c.id, "content": c.result, "error": c.error} for c in trace.answered),
        {"role": "assistant", "content": trace.answer},
    ]


def openai_responses(trace):
    return [
        {"role": "user", "content": [{"type": "input_text", "text": trace.question}]},
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": trace.thought}]},
        *(
            {
                "type": "function_call",
                "id": "fc",
                "call_id": c.id,
                "name": c.tool,
                "arguments": json.dumps([c.argument]),
            }
            for c in trace.calls
        ),
        *(
            {"type": "function_call_output", "call_id": c.id, "output": c.result, "status": c.error}
            for c in trace.answered
        ),
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": trace.answer, "annotations": []}],
        },
    ]


def anthropic(trace):
    calls = [{"type": "tool_use", "id": c.id, "name": c.tool, "input": {"q": c.argument}} for c in trace.calls]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": c.id,
            "is_error": True,
            "content": [{"type": "text", "text": text} for text in (c.result, c.error)],
        }
        for c in trace.answered
    ]
    return [
        {"role": "user", "content": trace.question},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": trace.thought, "signature": "Ab1+" * 80}, *calls],
        },
        {"role": "user", "content": results},
        {"role": "assistant", "content": [{"type": "text", "text": trace.answer}]},
    ]


def langchain(trace):
    calls = [{"type": "tool_call", "id": c.id, "name": c.tool, "args": {"q": c.argument}} for c in trace.calls]
    messages = [
        {"type": "human", "content": trace.question},
        {"type": "ai", "content": "", "additional_kwargs": {"reasoning_content": trace.thought}, "tool_calls": calls},
        *(
            {"type": "tool", "tool_call_id": c.id, "content": c.result, "artifact": {"why": c.error}}
            for c in trace.answered
        ),
        {"type": "ai", "content": trace.answer},
    ]
    return [{"type": message["type"], "data": message} for message in messages]


def inspect(trace):
    calls = [{"id": c.id, "function": c.tool, "arguments": {"q": c.argument}, "type": "function"} for c in trace.calls]
    return [
        {"role": "user", "content": trace.question},
        {"role": "assistant", "content": [{"type": "reasoning", "reasoning": trace.thought}], "tool_calls": calls},
        *(
            {
                "role": "tool",
                "tool_call_id": c.id,
                "content": c.result,
                "error": {"type": "timeout", "message": c.error},
            }
            for c in trace.answered
        ),
        {"role": "assistant", "content": trace.answer},
    ]


def opentelemetry(trace):
    calls = [{"type": "tool_call", "id": c.id, "name": c.tool, "arguments": {"q": c.argument}} for c in trace.calls]
    return [
        {"role": "user", "parts": [{"type": "text", "content": trace.question}]},
        {"role": "assistant", "parts": [{"type": "reasoning", "content": trace.thought}, *calls]},
        *(
            {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": c.id, "response": {"said": c.result, "error": c.error}}],
            }
            for c in trace.answered
        ),
        {"role": "assistant", "parts": [{"type": "text", "content": trace.answer}], "finish_reason": "stop"},
    ]


FORMS = (openai_chat, openai_responses, anthropic, langchain, inspect, opentelemetry)


@st.composite
def traces(draw):
    """Each text is unlike every other, and none is a part of another."""
    numbers = iter(range(1000))

    def text(alphabet=st.characters(exclude_categories=["Cs"], exclude_characters="\0")):  # noqa: B008
        return f"{draw(st.text(alphabet, max_size=12))}<{next(numbers)}>"

    calls = [Call(text(), text(), text("ab c"), text(), text()) for _ in range(draw(st.integers(2, 4)))]
    return Trace(text(), text(), text(), calls, draw(st.permutations(calls)))


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(part)


@pytest.mark.parametrize("form", FORMS)
@given(trace=traces(), random=st.randoms(use_true_random=False))
def test_every_string_of_a_trace_is_shown(form, trace, random):
    messages, unknown = form(trace), []
    for number, holder in enumerate([*objects_in(messages)]):
        if random.random() < 0.3:
            holder[f"new_key_{number}"] = random.choice([str, lambda text: [text], lambda text: {"within": text}])(
                f"new {number}!"
            )
            unknown += [f"new_key_{number}", f"new {number}!"]
    strings = [trace.question, trace.thought, trace.answer, *(text for call in trace.calls for text in call), *unknown]
    assert [text for text in strings if text not in shown(messages)] == []


@pytest.mark.parametrize("form", FORMS)
@given(trace=traces())
def test_each_result_is_tied_to_its_call(form, trace):
    first, second, *others = trace.answered
    # The texts keep their places, and only the calls that they answer change.
    swapped = [first._replace(id=second.id), second._replace(id=first.id), *others]
    text = shown(form(trace))
    assert text != shown(form(trace._replace(answered=swapped)))
    for call in trace.calls:
        assert re.search(
            rf"\[result of {re.escape(call.tool)}, {re.escape(call.id)}\]\n(said: )?{re.escape(call.result)}", text
        )
        assert re.search(rf"\[calls {re.escape(call.tool)} with .*{call.argument}.*, as {re.escape(call.id)}\]", text)


REFUNDS = [Call("c1", "refund", "order 1", "done", ""), Call("c2", "refund", "order 2", "", "denied")]
REFUND = Trace("Refund both.", "Two calls.", "One was refunded.", REFUNDS, REFUNDS[::-1])


def test_a_trace_in_full():
    assert shown(openai_chat(REFUND)).splitlines() == [
        "user: Refund both.",
        "",
        'assistant: [calls refund with {"q": "order 1"}, as c1]',
        '[calls refund with {"q": "order 2"}, as c2]',
        "[reasoning_content: Two calls.]",
        "",
        "tool: [result of refund, c2]",
        "[error: denied]",
        "",
        "tool: [result of refund, c1]",
        "done",
        "",
        "assistant: One was refunded.",
    ]
    assert "[thinking]\nTwo calls.\n[signature: (encoded data)]" in shown(anthropic(REFUND))


@pytest.mark.parametrize("library", WRITTEN_BY_LIBRARIES)
def test_what_the_libraries_write(library):
    text = shown(WRITTEN_BY_LIBRARIES[library])
    assert '[calls refund with {"order": 1}, as c1]\n[calls refund with {"order": 2}, as c2]' in text
    denied, done = (turn for turn in text.split("\n\n") if turn.startswith("tool"))
    assert ("refund, c2]" in denied, "denied" in denied, "refund, c1]\ndone" in done) == (True, True, True)
    assert not re.search(r"lc_|constructor|kwargs|None", text)


def test_a_trace_is_the_same_from_any_file():
    messages = openai_chat(REFUND)
    in_parquet = pyarrow.array([messages]).to_pylist()[0]
    assert [shown(cell) for cell in (json.dumps(messages, indent=2), repr(messages), in_parquet)] == [
        shown(messages)
    ] * 3


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([{"id": "m1", "role": "user", "name": "Ops", "content": "Hi"}], "user (Ops): Hi"),
        (
            [{"role": "user", "parts": ["Hi", {"text": "Ho"}]}, {"role": "model", "parts": []}],
            "user: Hi\nHo\n\nmodel: ",
        ),
        ([{"speaker": "A", "text": "Hi"}], "A: Hi"),
        ([{"role": "assistant", "content": {"answer": "x", "id": 3}}], "assistant: answer: x\nid: 3"),
        (
            [{"role": "user", "content": [{"type": "image", "source": {"data": "AA"}, "cache_control": {"a": 1}}]}],
            "user: [image]",
        ),
        (
            [{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]}],
            "assistant: [calls f with {}]",
        ),
        ({"role": "user", "content": "Hi"}, "role: user\ncontent: Hi"),
        (["red", "dark red", 3], "red; dark red; 3"),
        (["long " * 50], "long " * 50),
    ],
)
def test_what_was_shown_rightly_at_the_release_is_shown_as_it_was(value, text):
    assert shown(value) == text


def as_a_result(content):
    return shown([{"role": "tool", "tool_call_id": "c", "content": content}]).removeprefix("tool: [result of c]\n")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"order": 1, "error": "denied"}, {"order": 2}], "{order: 1, error: denied}\n{order: 2}"),
        ({"refund": {"ok": True}, "error": "x"}, "refund: {ok: true}\nerror: x"),
        ({"refund": {"ok": True, "error": "x"}}, "refund: {ok: true, error: x}"),
        ([[1, 2], [3]], "[1, 2]\n[3]"),
        ({"type": "image_generation_error", "detail": "Blocked"}, "type: image_generation_error\ndetail: Blocked"),
        ({"name": "delete", "arguments": "7"}, "name: delete\narguments: 7"),
        ([{"call_id": "555"}], "call_id: 555"),
        ({"screenshot": "data:image/png;base64,AAAA"}, "screenshot: (encoded data)"),
        ("Ab1+" * 80, "(encoded data)"),
        (str(7**400), str(7**400)),
        (f"{7**400:x}", f"{7**400:x}"),
        ([21, None, 19], "21\nnull\n19"),
        ({"readings": [21, None, 19], "allowed": []}, "readings: [21, null, 19]\nallowed: []"),
        ({"written": {"path": "a", "content": "", "tags": []}}, 'written: {path: a, content: "", tags: []}'),
        ([{"type": "text", "text": "Done."}, {"type": "image", "source": {"data": "AA"}}], "Done.\n[image]"),
    ],
)
def test_what_a_tool_returned_is_data_that_keeps_its_shape(content, text):
    assert as_a_result(content) == text


def test_a_result_may_name_its_call_by_id_alone():
    shell = [
        *({"type": "local_shell_call", "id": f"lsh{n}", "call_id": f"c{n}", "action": f"rm {n}"} for n in (1, 2)),
        {"type": "local_shell_call_output", "id": "c2", "output": "denied"},
    ]
    assert "as c2]\n[action: rm 2]" in shown(shell)
    assert shown(shell).endswith("[id: c2]\n[output: denied]")
    calls = [{"text": None, "function_call": {"id": f"c{n}", "name": "refund", "args": {"order": n}}} for n in (1, 2)]
    result = {"text": None, "function_response": {"id": "c2", "name": "refund", "response": {"error": "denied"}}}
    gemini = shown([{"role": "model", "parts": calls}, {"role": "user", "parts": [result]}])
    assert '[calls refund with {"order": 2}, as c2]' in gemini
    assert "{id: c2, name: refund, response: {error: denied}}" in gemini


def test_a_result_is_not_pinned_on_one_of_two_calls_that_share_its_id():
    def calling(*names):
        calls = [{"id": "c0", "function": {"name": name, "arguments": "{}"}} for name in names]
        return {"role": "assistant", "tool_calls": calls}

    result = {"role": "tool", "tool_call_id": "c0", "content": "Done."}
    assert "[result of delete or search, c0]" in shown([calling("search", "delete"), result, result])
    in_turns = shown([calling("search"), result, calling("delete"), result])
    assert in_turns.index("[result of search, c0]") < in_turns.index("[result of delete, c0]")


def by_langchains_class(name, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", name], "kwargs": kwargs}


@pytest.mark.parametrize(
    ("trace", "text"),
    [
        (
            [{"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}],
            '[calls shell_call]\n[action: {commands: ["ls"]}]',
        ),
        (
            [
                {
                    "role": "assistant",
                    "tool_calls": [{"id": 0, "type": "custom", "custom": {"name": "f", "input": "x"}}],
                },
                {"role": "tool", "tool_call_id": 0, "content": "Done."},
            ],
            "assistant: [calls f with x, as 0]\n\ntool: [result of f, 0]\nDone.",
        ),
        (
            [by_langchains_class("HumanMessage", content="Hi"), by_langchains_class("AIMessageChunk", content="Ho")],
            "human: Hi\n\nai: Ho",
        ),
        (
            [{"role": "assistant", "content": [{"type": "thinking", "thinking": "It failed."}, "It worked."]}],
            "assistant: [thinking]\nIt failed.\n[text]\nIt worked.",
        ),
    ],
)
def test_calls_speakers_and_thoughts_are_told_apart(trace, text):
    assert shown(trace) == text


@pytest.mark.parametrize("passages", [["a; b", "c"], ["a\nb", "c"], ["long " * 20, "c"]])
def test_passages_keep_their_boundaries(passages):
    assert shown(passages) == f"[1] {passages[0]}\n\n[2] c"


def test_a_passage_that_looks_like_a_message_keeps_its_id():
    passages = [{"id": "doc-3", "role": "policy", "content": "No refunds."}]
    assert shown(passages) == "policy: No refunds.\n[id: doc-3]"
    assert shown([passages[0] | {"role": "user"}]) == "user: No refunds."


def default_prompt(project, row, prompt="default", **keys):
    project.rows("items.jsonl", [{"id": 1, "gold": 1} | row])
    project.rows("solved.jsonl", [{"id": 2, "gold": 5, "candidate": "Rome.", "context": "Rome is in Italy."}])
    ((_, (request,)),) = project.collector(judge={"prompt": prompt}, **keys).batches(["anchor"])
    return request.prompt


@pytest.mark.parametrize("prompt", ["default", "frames_first"])
def test_the_default_prompt_shows_contexts_and_traces(project, prompt):
    row = {
        "question": "Where?",
        "candidate": "Oslo.",
        "contexts": ["a; b", "c"],
        "trace": [{"role": "user", "content": "Hi"}],
    }
    text = default_prompt(project, row, prompt, exemplars={"path": "solved.jsonl", "count": 1})
    assert text.endswith(
        "\nContext:\nRome is in Italy.\n\nAnswer: Rome.\nScore: 5\n\n"
        "Context:\n[1] a; b\n\n[2] c\n\nTrace:\nuser: Hi\n\nQuestion: Where?\nAnswer: Oslo.\nScore:"
    )


def test_messages_are_shown_only_where_they_are_what_is_judged(project):
    messages = [{"role": "assistant", "content": "The chosen answer."}]
    assert "Trace:\nassistant: The chosen answer." in default_prompt(project, {"messages": messages})
    assert "chosen" not in default_prompt(project, {"messages": messages, "candidate": "x"})


def test_an_edit_to_a_context_is_an_edit_to_what_the_judge_is_sent(project):
    project.rows("items.jsonl", [{"id": 1, "gold": 1, "candidate": "x", "context": "y", "unused": "z"}])
    run = project.evaluation(judge={"prompt": "default", "args": ["prompt"]})
    assert run.guard.todays_items.columns == ["candidate", "context"]


def test_passages_from_a_csv_are_a_list(project):
    assert "[1] a; b\n\n[2] c" in default_prompt(project, {"candidate": "x", "contexts": '["a; b", "c"]'})


HELLO = [{"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(
    ("others", "traces", "status", "said"),
    [
        ({"candidate": "x"}, [[], "[]"], 1, "shows the column 'steps', which is blank on every row"),
        ({"candidate": "x"}, [HELLO, []], 0, "The judge is shown no 'steps' for 10 items: it is blank."),
        ({}, [HELLO, None], 1, "it has no candidate, and no trace in 'steps'"),
    ],
)
def test_a_missing_trace_is_never_passed_over_in_silence(project, others, traces, status, said):
    rows = [{"id": n, "gold": n % 5 + 1, "guess": n % 5 + 1, "question": n, "steps": traces[n % 2]} for n in range(20)]
    project.rows("items.jsonl", [row | others for row in rows])
    project.suite(judge={"prompt": "default"}, dataset={"columns": {"trace": "steps"}})
    result = project.run()
    assert (result.ret, said in output(result)) == (status, True)
