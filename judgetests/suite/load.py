"""From a YAML file to its evaluations, or to an error with file, line and cause."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from pydantic import ValidationError

from judgetests.base.errors import SuiteError
from judgetests.base.wording import count, excerpt
from judgetests.suite.checks import CheckBuilder
from judgetests.suite.document import Document, Where
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.fields import Spec
from judgetests.suite.prompt_parts import Rubric
from judgetests.suite.schema import JudgeSpec, SuiteSpec
from judgetests.suite.vocabulary import Vocabulary
from judgetests.tasks.default_prompts import DEFAULT
from judgetests.tasks.readings import FLIP, RERUN, SWAP
from judgetests.tasks.scale import Scale
from judgetests.tasks.task import KeyProblemError, Task

CASCADE = (
    SWAP,
    "rubric_paraphrase",
    "criterion_reorder",
    "score_id_swap",
    "temperature",
    "exemplar_resample",
    "frame_shuffle",
)
"""What `perturbations: all` stands for."""

S = TypeVar("S", bound=Spec)


def load_suite(source: Path | Document, vocabulary: Vocabulary) -> tuple[Evaluation, ...]:
    document = Document.read(source) if isinstance(source, Path) else source
    planner = _Loader(document, _validate(document, SuiteSpec, document.content, ()), vocabulary)
    return planner.cells()


def _validate(document: Document, model: type[S], data: Any, where: Where) -> S:
    try:
        return model.model_validate(
            data, context={"folder": document.path.parent, "suite": document.path, "where": where}
        )
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            place = [*where, *(part for part in error["loc"] if part != "[key]")]
            problem = error["msg"].removeprefix("Value error, ")
            if error["type"] == "at_key":
                place.append(error["ctx"]["key"])
            elif error["type"] == "missing":
                problem = "this key is required"
            elif error["type"] in ("model_type", "dict_type"):
                example = " such as {min: 0.6}" if "thresholds" in place[:-1] else ""
                problem = f"expected keys and values{example}, not {excerpt(error['input'])}"
            elif error["type"] == "too_short":
                if len(error["input"]) >= error["ctx"]["min_length"]:
                    continue  # Only short of the entries that have errors of their own.
                problem = f"needs at least {count(error['ctx']['min_length'], 'entry', 'entries')}"
            elif error["type"] != "value_error":
                problem += f" (got {excerpt(error['input'])})"
            problems.append(document.describe(place, problem))
        raise SuiteError("\n".join(problems)) from None


@dataclass(frozen=True)
class _Loader:
    document: Document
    spec: SuiteSpec
    vocabulary: Vocabulary

    def cells(self) -> tuple[Evaluation, ...]:
        for name, dataset in self.spec.datasets.items():
            self._require_meanings(dataset.gold_values, self._task.scale, ["datasets", name])
        for name, judge in self._judges.items():
            self.document.require_known("judge", judge.member_names(), self._judges, ["judges", name, "members"])
        evaluations = [self._evaluation(name, dataset) for name in self._judges for dataset in self._datasets_of(name)]
        if unused := set(self.spec.datasets) - {evaluation.dataset_name for evaluation in evaluations}:
            raise self.document.error(["datasets", min(unused)], "no judge uses this dataset")
        names = [evaluation.name.casefold() for evaluation in evaluations]
        for evaluation in evaluations:
            if names.count(evaluation.name.casefold()) > 1:
                raise self.document.error(
                    ["judges", evaluation.judge_name], f"two tests would be named [{evaluation.name}]"
                )
        return tuple(
            replace(evaluation, checks=self._checks.of(evaluation, len(evaluations))) for evaluation in evaluations
        )

    @property
    def _checks(self) -> CheckBuilder:
        return CheckBuilder(self.document, self.spec, self.vocabulary.metrics(self.spec.task))

    @cached_property
    def _task(self) -> Task:
        self.document.require_known("task", [self.spec.task], self.vocabulary.tasks, ["task"])
        with self._blaming([]):
            task = self.vocabulary.tasks[self.spec.task].declared(self.spec.scale_keys)
        if self.spec.calibration and not task.can_average:
            raise self.document.error(["calibration"], f"only scores can be calibrated, and this suite is {task.name}")
        return task

    def _judge_task(self, judge: JudgeSpec) -> Task:
        return self._task.on_own_scale(judge.scale) if judge.scale else self._task

    @contextmanager
    def _blaming(self, where: Where) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            keys = [error.key] if isinstance(error, KeyProblemError) else []
            raise self.document.error([*where, *keys], str(error)) from None

    def _on_scale(self, written: str, scale: Scale, where: Where) -> float:
        if (value := scale.read(written)) is None:
            raise self.document.error(where, f"'{written}' is not on the scale ({scale})")
        return value

    def _require_meanings(self, gold_values: Mapping[str, str], scale: Scale, where: Where) -> None:
        for written, meaning in gold_values.items():
            self._on_scale(meaning, scale, [*where, "gold_values", written])

    def _evaluation(self, name: str, dataset: str, within: tuple[str, ...] = ()) -> Evaluation:
        where, judge = ["judges", name], self._judges[name]
        if name in within:
            raise self.document.error([*where, "members"], "an ensemble cannot be its own member")
        perturbations, optional = self._perturbations(name, judge)
        known = self.vocabulary.perturbations
        return Evaluation(
            suite_path=self.document.path,
            suite=self.spec,
            task=self._task,
            metrics=self._checks.metrics,
            judge_name=name,
            judge=judge,
            judge_task=self._judge_task(judge),
            labels=self._labels(judge, self._judge_task(judge).scale, where),
            dataset_name=dataset,
            dataset=self.spec.datasets[dataset],
            perturbations=perturbations,
            optional=optional,
            denoised=frozenset(one for one in perturbations if one in known and known[one].denoised),
            calibration=self._checks.calibration(name, judge),
            members=tuple(self._evaluation(member, dataset, (*within, name)) for member in judge.member_names()),
        )

    def _datasets_of(self, name: str) -> Iterable[str]:
        where, datasets = ["judges", name, "datasets"], self._judges[name].datasets
        if datasets == () and all(name not in judge.member_names() for judge in self._judges.values()):
            raise self.document.error(where, "this judge is neither tested nor a member of an ensemble")
        self.document.require_known("dataset", datasets or (), self.spec.datasets, where)
        return self.spec.datasets if datasets is None else dict.fromkeys(datasets)

    @cached_property
    def _judges(self) -> dict[str, JudgeSpec]:
        return {name: self._judge(written, ["judges", name]) for name, written in self.spec.judges.items()}

    def _judge(self, written: Mapping[str, Any], where: Where) -> JudgeSpec:
        kinds = self.vocabulary.judges
        if "kind" not in written:
            raise self.document.error(where, f"a judge needs a 'kind': one of {', '.join(kinds)}")
        self.document.require_known("kind", [str(written["kind"])], kinds, [*where, "kind"])
        judge = _validate(self.document, kinds[written["kind"]], written, where).adapted(self.spec.task)
        try:
            re.compile(judge.pattern or "")
        except re.error as error:
            raise self.document.error([*where, "pattern"], f"not a regular expression: {error}") from None
        for key, source in judge.templates().items():
            try:
                jinja2.Environment().compile(source or "")
            except jinja2.TemplateSyntaxError as error:
                raise self.document.error([*where, key], f"line {error.lineno} of the template: {error}") from None
        with self._blaming(where):
            judge.check(task := self._judge_task(judge))
        return self._with_prompt_parts(judge, task, where)

    def _labels(self, judge: JudgeSpec, scale: Scale, where: Where) -> Mapping[str, float]:
        if judge.labels is None:
            return scale.by_name
        return {
            written: self._on_scale(meaning, scale, [*where, "labels", written])
            for written, meaning in judge.labels.items()
        }

    def _with_prompt_parts(self, judge: JudgeSpec, task: Task, where: Where) -> JudgeSpec:
        """With the suite's rubric and exemplars unless it has its own, and the default prompt if it needs one."""
        if judge.recorded or judge.member_names():
            return judge
        rubric, exemplars = judge.rubric or self.spec.rubric, judge.exemplars or self.spec.exemplars
        for label in rubric.levels if rubric else ():
            self._on_scale(label, task.scale, [*(where if judge.rubric else []), "rubric", "levels", label])
        if exemplars and exemplars.gold_values:
            place = [*(where if judge.exemplars else []), "exemplars"]
            self._require_meanings(exemplars.gold_values, task.scale, place)
        prompt = self.vocabulary.prompts.get(judge.prompt or "", {}).get(task.name, judge.prompt)
        if prompt == DEFAULT or (prompt is None and (judge.needs_prompt or rubric or exemplars)):
            prompt, rubric = task.prompt, rubric or Rubric(**task.rubric)
        return judge.model_copy(update={"prompt": prompt, "rubric": rubric, "exemplars": exemplars})

    def _perturbations(self, judge_name: str, judge: JudgeSpec) -> tuple[tuple[str, ...], frozenset[str]]:
        """All that the judge is read under, and those of them that the suite did not name."""
        task, own = self._task, judge.perturbations is not None
        named = judge.perturbations if own else self.spec.perturbations
        flip = [FLIP] if task.reordering == FLIP and named != () else []
        named = tuple(task.reordering if name == SWAP else name for name in named or ())
        known = [name for name, rules in self.vocabulary.perturbations.items() if rules.applies_to(task)]
        where = [*(["judges", judge_name] if own else []), "perturbations"]
        self.document.require_known(f"{task.name} perturbation", named, [*known, "all"], where)
        required = [
            *flip,
            *(name for name in named if name != "all"),
            *self._checks.needed_perturbations(judge_name, judge),
        ]
        implied = [name for name in CASCADE if name in known and "all" in named]
        implied += [RERUN] if set(named) - {FLIP} else []
        return tuple(dict.fromkeys([*required, *implied])), frozenset(implied) - set(required)
