"""A suite's judges, each with the criteria that its replies serve."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import jinja2

from judgetests.suite.criterion import Criterion, leading
from judgetests.suite.document import Document, Where
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.prompt_parts import Rubric
from judgetests.suite.schema import SuiteSpec
from judgetests.suite.vocabulary import Vocabulary
from judgetests.tasks import default_prompts
from judgetests.tasks.task import Task


@dataclass(frozen=True)
class JudgeLoader:
    document: Document
    spec: SuiteSpec
    vocabulary: Vocabulary
    tasks: Mapping[str | None, Task]
    """Each criterion's task, by the criterion's name."""

    def load_criteria(self, name: str) -> tuple[Criterion, ...]:
        """Validates the judge with this name, and gives each criterion as that judge is asked for it."""
        where = ["judges", name]
        judge = self._judge(self.spec.judges[name], where)
        self._require_suitable(judge, where)
        if self.spec.criteria:
            if judge.pattern:
                raise self.document.error([*where, "pattern"], "with 'criteria', each criterion has its own pattern")
            fields = tuple(
                ".".join(filter(None, [judge.field, criterion.field or key]))
                for key, criterion in self.spec.criteria.items()
            )
            with self.document.blaming(where):
                judge = judge.for_criteria(fields)
        criteria = [self._criterion(key, judge, where) for key in self.tasks]
        if len({criterion.scores_candidates for criterion in criteria}) > 1:
            raise self.document.error(
                where, "a judge that scores one candidate at a time must do so for every criterion"
            )
        if not judge.member_names():
            self._require_distinct(criteria)
        if judge.is_replay or judge.member_names():
            return tuple(criteria)
        parts = self._prompt_parts(judge, criteria, where)
        return tuple(replace(criterion, judge=criterion.judge.model_copy(update=parts)) for criterion in criteria)

    def _judge(self, written: Mapping[str, Any], where: Where) -> JudgeSpec:
        kinds = self.vocabulary.judges
        if "kind" not in written:
            raise self.document.error(where, f"a judge needs a 'kind': one of {', '.join(kinds)}")
        self.document.require_known("kind", [str(written["kind"])], kinds, [*where, "kind"])
        judge = self.document.validate(kinds[written["kind"]], written, where).adapted(self.spec.task)
        self._require_valid_pattern(judge.pattern, where)
        for key, source in judge.templates().items():
            try:
                jinja2.Environment().compile(source or "")
            except jinja2.TemplateSyntaxError as error:
                place = [*where, *(int(part) if part.isdigit() else part for part in key.split("."))]
                raise self.document.error(place, f"line {error.lineno} of the template: {error}") from None
        return judge

    def _require_distinct(self, criteria: Sequence[Criterion]) -> None:
        """Refuses two criteria with the same field and gold, since one of them would then never be tested."""
        names: dict[str, str | None] = {}
        for criterion in criteria:
            gold = (criterion.spec.gold or criterion.name or "").casefold(), criterion.spec.gold_values, criterion.task
            source = repr([gold, (criterion.judge.field or "").casefold(), criterion.judge.pattern])
            first = names.setdefault(source, criterion.name)
            if first != criterion.name:
                raise self.document.error(
                    ["criteria", str(criterion.name)], f"this has the same field and gold as '{first}'"
                )

    def _require_valid_pattern(self, pattern: str | None, where: Where) -> None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise self.document.error([*where, "pattern"], f"not a regular expression: {error}") from None

    def _require_suitable(self, judge: JudgeSpec, where: Where) -> None:
        """Refuses a key of the judge that the criteria's tasks cannot use."""
        for key in sorted(judge.model_fields_set):
            objections = [task.objection_to(key, getattr(judge, key)) for task in self.tasks.values()]
            # An ensemble averages its scores and votes on its classes, so 'combine' need not suit them all.
            if (all if key == "combine" and getattr(judge, key) != "vote" else any)(objections):
                raise self.document.error([*where, key], next(filter(None, objections)))

    def _criterion(self, name: str | None, judge: JudgeSpec, judge_where: Where) -> Criterion:
        spec, task, criterion_where = self.spec.criteria_or_default[name], self.tasks[name], ["criteria", name or ""]
        if judge.member_names():  # Its members read the criteria.
            with self.document.blaming(judge_where):
                judge.check(task)
            return Criterion(name, spec, task, judge, task, task.labels)
        if name:
            if spec.field and spec.pattern:
                raise self.document.error(criterion_where, "give 'pattern' or 'field', not both")
            self._require_valid_pattern(spec.pattern, criterion_where)
            field = None if spec.pattern else judge.criteria_fields[list(self.tasks).index(name)]
            # A judge's range is that of its scores, and says nothing of a criterion that is a class.
            is_a_class = not (task.can_average or task.candidates)
            has_no_range = is_a_class and any(other.can_average for other in self.tasks.values())
            ends = spec.range or (None if has_no_range else judge.range)
            judge = judge.model_copy(
                update={"field": field, "pattern": spec.pattern, "range": ends, "labels": spec.labels or judge.labels}
            )
        with self.document.blaming(criterion_where if spec.range else judge_where):
            judge_task = task.on_own_scale(judge.scale) if judge.scale else task
            task, judge_task = task.with_judge_range(judge.range) if judge.range else (task, judge_task)
        with self.document.blaming(judge_where):
            judge.check(judge_task)
        if name and not spec.labels and None in map(judge_task.scale.value_of, (judge.labels or {}).values()):
            raise self.document.error(
                [*judge_where, "labels"], f"these do not suit the criterion '{name}'. Give it its own."
            )
        labels = {
            written: self.document.label_value(
                meaning, judge_task.scale, [*(criterion_where if spec.labels else judge_where), "labels", written]
            )
            for written, meaning in (judge.labels or {}).items()
        }
        return Criterion(name, spec, task, judge, judge_task, labels or judge_task.labels)

    def _prompt_parts(self, judge: JudgeSpec, criteria: Sequence[Criterion], where: Where) -> dict[str, Any]:
        """The suite's rubric and exemplars unless the judge has its own, and the default prompt if it needs one."""
        task = leading(criteria, self.spec).judge_task
        rubric, exemplars = judge.rubric or self.spec.rubric, judge.exemplars or self.spec.exemplars
        for label in rubric.levels if rubric else ():
            self.document.label_value(label, task.scale, [*(where if judge.rubric else []), "rubric", "levels", label])
        if exemplars:
            place = [*(where if judge.exemplars else []), "exemplars"]
            if self.spec.criteria or judge.range == "any":
                raise self.document.error(place, "an exemplar has one label on the scale. Write these into the prompt.")
            scale = task.scale if criteria[0].scores_candidates else criteria[0].task.scale
            for written, meaning in (exemplars.gold_values or {}).items():
                self.document.label_value(meaning, scale, [*place, "gold_values", written])
        prompt = self.vocabulary.prompts.get(judge.prompt or "", {}).get(task.name, judge.prompt)
        self._refuse_a_mistyped_name(prompt or "", where)
        needs_the_default = prompt is None and not judge.messages and (judge.needs_prompt or rubric or exemplars)
        frames_first = prompt == default_prompts.FRAMES_FIRST
        if prompt == default_prompts.DEFAULT or frames_first or needs_the_default:
            ranges = [criterion.judge.range for criterion in criteria if criterion.judge.range]
            if any(ends == "any" or ends[0] > ends[1] for ends in ranges):
                raise self.document.error(where, "the default prompt cannot ask for this 'range'. Give a 'prompt'.")
            if self.spec.criteria and any(criterion.judge.pattern for criterion in criteria):
                raise self.document.error(
                    where, "the default prompt asks for JSON, which needs no 'pattern'. Give a 'prompt'."
                )
            several = default_prompts.SEVERAL, default_prompts.SEVERAL_RUBRIC
            prompt, default_rubric = several if self.spec.criteria else (task.prompt, task.rubric)
            prompt = default_prompts.with_frames_first(prompt) if frames_first else prompt
            rubric = rubric or Rubric(**default_rubric)
        return {"prompt": prompt, "rubric": rubric, "exemplars": exemplars}

    def _refuse_a_mistyped_name(self, prompt: str, where: Where) -> None:
        names = [default_prompts.DEFAULT, default_prompts.FRAMES_FIRST, *self.vocabulary.prompts]
        if "{" in prompt or prompt in names:
            return
        if meant := get_close_matches(prompt.lower(), names, n=1, cutoff=0.8):
            problem = f"'{prompt}' would be the whole prompt. Did you mean '{meant[0]}'?"
            raise self.document.error([*where, "prompt"], problem)
