"""The contexts and traces that the default prompt shows before an item's question."""

from collections.abc import Mapping
from typing import Any

from judgetests.data.cells import is_blank, parsed
from judgetests.suite.evaluation import Evaluation
from judgetests.tasks import default_prompts

CONTEXT_COLUMNS = ("context", "contexts", "retrieved_contexts", "retrieval_context")
_ANSWER_IN_THE_TRACE = "(what the assistant said and did in the trace above)"


def default_prompt_of(evaluation: Evaluation) -> str | None:
    """The template to render if the judge has a default prompt, and otherwise None."""
    defaults = evaluation.criterion.judge_task.prompt, default_prompts.SEVERAL
    return default_prompts.with_background(evaluation.judge.prompt, defaults)


def background_columns(fields: Mapping[str, Any]) -> dict[str, str]:
    """Each such column, with its heading.

    Beside a candidate, `messages` is left out. In many files of preferences it is a copy of the chosen answer.
    """
    traces = ["trace"] if fields.keys() & {"candidate", "a", "b"} else ["trace", "messages"]
    return dict.fromkeys(CONTEXT_COLUMNS, "Context") | dict.fromkeys(traces, "Trace")


def background_variables(fields: Mapping[str, Any]) -> dict[str, Any]:
    cells = ((heading, fields.get(column)) for column, heading in background_columns(fields).items())
    shown = [(heading, _as_a_list_if_it_is_one(cell)) for heading, cell in cells if has_background(cell)]
    is_the_answer = "candidate" not in fields and any(heading == "Trace" for heading, _ in shown)
    return {"contexts_and_traces": shown} | ({"candidate": _ANSWER_IN_THE_TRACE} if is_the_answer else {})


def has_background(cell: object) -> bool:
    return not (is_blank(cell) or _as_a_list_if_it_is_one(cell) == [])


def _as_a_list_if_it_is_one(cell: object) -> object:
    """A CSV holds a list as text."""
    return value if isinstance(value := parsed(cell), list) else cell
