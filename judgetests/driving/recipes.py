"""What a scorer does with its model, whether that is local or served."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, Self

from judgetests import Judge, Reply, Request, Task
from judgetests.driving import epdms, prompts
from judgetests.driving.plan_requests import failing_unscored, read_subscores, require_hidden_notes
from judgetests.toolkit import UNIT, Item, Resources, Usage

SubScore = Literal["NC", "DAC", "DDC", "TLC", "EP", "TTC", "LK", "HC", "EC"]

GATE_LABELS = {"No": 0, "Yes": 1}
_DIGITS = {str(digit): str(digit / 9) for digit in range(10)}
_LABELS = {"score": _DIGITS, "pairwise": {"A": "A", "B": "B"}}
_SCALES = {"pairwise": UNIT}


class Scorer(Judge):
    """Scores one plan at a time, so in a pairwise suite the higher score wins."""

    def adapted(self, task: str) -> Self:
        return self.model_copy(update={"scale": self.scale or _SCALES.get(task)})


class _VisionJudge(Judge):
    def check_items(self, items: Sequence[Item]) -> None:
        require_hidden_notes(items)
        super().check_items(items)


class Naive(_VisionJudge):
    """Asks for a digit, or for A or B."""

    def adapted(self, task: str) -> Self:
        labels = _DIGITS if self.scale else _LABELS.get(task)
        return self.model_copy(update={"prompt": self.prompt or "trajectory", "labels": self.labels or labels})

    def check(self, task: Task) -> None:
        super().check(task)
        if self.labels == _DIGITS and (task.scale.low, task.scale.high) != (0, 1):
            raise ValueError("its digits stand for a 'scale' of {min: 0, max: 1}. On another, give 'labels'.")


class RulesWithModel(Scorer, _VisionJudge):
    """Starts from the rules' score, and has a model look at the plan."""

    unused_keys: ClassVar[frozenset[str]] = frozenset({"labels", "pick", "temperature"})

    def adapted(self, task: str) -> Self:
        return super().adapted(task).model_copy(update={"prompt": self.prompt or prompts.ONE_PLAN})

    def check(self, task: Task) -> None:
        super().check(task)
        self._refuse_unused_keys()

    def _refuse_unused_keys(self) -> None:
        if unused := self.model_fields_set & self.unused_keys:
            raise ValueError(f"'{min(unused)}' does not apply to {self.kind}")

    @property
    def gets_every_column(self) -> bool:
        return True  # It reads the sub-scores.


class Gate(RulesWithModel):
    """Asks of each penalty whether the scene makes it necessary. The next class in line answers."""

    waivable: tuple[SubScore, ...] = ("DDC", "EP", "LK", "HC", "EC")
    """The penalties that the model may waive."""

    def is_waived(self, question: Request, reply: Reply) -> bool:
        """Raises ValueError if the reply says neither yes nor no."""
        raise NotImplementedError

    def questions(self, request: Request) -> dict[str, Request]:
        """One for each of the plan's penalties that may be waived."""
        scores = read_subscores(request)
        return {
            name: replace(request, parts=(*request.parts, prompts.gate_question(name)), labels=GATE_LABELS)
            for name in self.waivable
            if not epdms.is_perfect(scores.get(name, 1))
        }

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, Reply]]:
        return failing_unscored(requests, partial(self._gated, loaded=loaded))

    def _gated(self, requests: Sequence[Request], loaded: Resources) -> Iterator[tuple[int, Reply]]:
        questions = [self.questions(request) for request in requests]
        for index, request in enumerate(requests):
            if not questions[index]:
                yield index, Reply("There is no penalty to waive.", share=epdms.rule_score(read_subscores(request)))
        asked = [(index, name) for index, by_name in enumerate(questions) for name in by_name]
        answers = super().answer([questions[index][name] for index, name in asked], loaded) if asked else ()
        replies = defaultdict[int, dict[str, Reply]](dict)
        for position, reply in answers:
            index, name = asked[position]
            replies[index][name] = self.as_reply(reply, questions[index][name])
            if len(replies[index]) == len(questions[index]):
                yield index, self._decision(requests[index], questions[index], replies[index])

    def _decision(self, request: Request, questions: dict[str, Request], replies: dict[str, Reply]) -> Reply:
        usage = Usage.total(reply.usage for reply in replies.values())
        scores, decisions = read_subscores(request), []
        for name, reply in sorted(replies.items()):
            try:
                is_waived = self.is_waived(questions[name], reply)
            except ValueError as error:  # Taken as a no, it would pass a silent model off as the rules.
                return replace(reply, problem=f"asked about {name}, {error}", usage=usage)
            scores[name] = 1.0 if is_waived else scores[name]
            decisions.append(f"{name} {'is waived' if is_waived else 'applies'}.")
        return Reply(" ".join(decisions), share=epdms.rule_score(scores), usage=usage)
