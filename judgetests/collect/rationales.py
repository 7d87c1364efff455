"""Asks a judge that was read through label probabilities to say why, afterwards."""

from dataclasses import replace

from judgetests.evidence.readings import Verdict
from judgetests.evidence.replies import Reply
from judgetests.judges.parsing import without_thinking
from judgetests.prompts.requests import Request


def asking_why(request: Request, verdict: Verdict) -> Request:
    label = min(request.labels, key=lambda label: abs(request.labels[label] - verdict.value))
    question = f'\n\nYour verdict was "{label}". Do not repeat it. Explain the reason in one sentence.'
    return replace(request, parts=(*request.parts, question), temperature=0.0)


def first_sentence(reply: Reply) -> str:
    text = " ".join(without_thinking(reply.text or "").split())
    end = text.find(". ", 20)
    return text[: end + 1] if end > 0 else text + "…" * reply.cut_off or "It gave none."
