"""Asks a judge that was read through label probabilities to say why, afterwards."""

from dataclasses import replace

from judgetests.evidence.readings import Verdict
from judgetests.evidence.replies import Reply
from judgetests.judges.parsing import without_thinking
from judgetests.prompts.requests import Request, TurnStart


def asking_why(request: Request, verdict: Verdict) -> Request:
    label = min(request.labels, key=lambda label: abs(request.labels[label] - verdict.value))
    question = f'Your verdict was "{label}". Do not repeat it. Explain the reason in one sentence.'
    # Where the prompt starts the reply, the label ends that turn and the question needs one of its own.
    added = (f" {label}", TurnStart.for_role("user"), question) if request.start_of_reply else (f"\n\n{question}",)
    return replace(request, parts=(*request.parts, *added), temperature=0.0)


def first_sentence(reply: Reply) -> str:
    """The text of a reply with a problem is a refusal, or thinking that did not end."""
    text = "" if reply.problem else " ".join(without_thinking(reply.text or "", cut_off=reply.cut_off).split())
    if not text:
        return "It gave none, since it was cut off while thinking." if reply.cut_off else "It gave none."
    end = text.find(". ", 20)
    return text[: end + 1] if end > 0 else text + "…" * reply.cut_off
