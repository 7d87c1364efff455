"""From a YAML file to its evaluations, or to an error with file, line and cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product
from pathlib import Path

from judgetests.suite.checks import CheckBuilder
from judgetests.suite.criterion import Criterion
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.document import Document
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.judge_spec import JudgeSpec
from judgetests.suite.judges import JudgeLoader
from judgetests.suite.replay_columns import with_replay_columns
from judgetests.suite.schema import SuiteSpec
from judgetests.suite.variants import with_variants
from judgetests.suite.vocabulary import Vocabulary
from judgetests.tasks.rater_metrics import with_epsilon
from judgetests.tasks.reading_names import FLIP, IMAGE_CONTROLS, RERUN, SWAP
from judgetests.tasks.task import Task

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


def load_suite(source: Path | Document, vocabulary: Vocabulary) -> tuple[Evaluation, ...]:
    document = with_variants(Document.read(source) if isinstance(source, Path) else source)
    return _Loader(document, document.validate(SuiteSpec, document.content, ()), vocabulary).evaluations()


@dataclass(frozen=True)
class _Loader:
    document: Document
    spec: SuiteSpec
    vocabulary: Vocabulary

    def evaluations(self) -> tuple[Evaluation, ...]:
        self._require_readable_gold()
        self._require_the_same_seals()
        faults = {fault for task in self._tasks.values() for fault in task.faults}
        self.document.require_known("fault", self.spec.audit.waive, faults, ["audit", "waive"])
        for name, judge in self._judges.items():
            self.document.require_known("judge", judge.member_names(), self._judges, ["judges", name, "members"])
        tested = [(name, dataset) for name in self._judges for dataset in self._datasets_of(name)]
        if unused := set(self.spec.datasets) - {dataset for _, dataset in tested}:
            raise self.document.error(["datasets", min(unused)], "no judge uses this dataset")
        found: dict[str, Evaluation] = {}
        for name, dataset in tested:
            unchecked = [self._evaluation(name, dataset, criterion) for criterion in self._tasks]
            total = len(tested) * len(unchecked)
            evaluations = [
                replace(evaluation, checks=self._checks(evaluation.criterion.name).for_evaluation(evaluation, total))
                for evaluation in unchecked
            ]
            self._require_known_failures(evaluations)
            for evaluation in evaluations:
                if found.setdefault(evaluation.name.casefold(), evaluation) is not evaluation:
                    raise self.document.error(["judges", name], f"two tests would be named [{evaluation.name}]")
        if self.spec.alt_test and not any(evaluation.has_raters for evaluation in found.values()):
            raise self.document.error(["alt_test"], "this needs single raters' labels, and no dataset has 'raters'")
        return tuple(found.values())

    @cached_property
    def _tasks(self) -> dict[str | None, Task]:
        """Each criterion's task."""
        self.document.require_known("task", [self.spec.task], self.vocabulary.tasks, ["task"])
        tasks = {}
        for name, criterion in self.spec.criteria_or_default.items():
            task, keys = self.spec.task_keys(criterion)
            where = ["criteria", name] if name and criterion.model_fields_set & {"task", *keys._fields} else []
            self.document.require_known("task", [task], self.vocabulary.tasks, [*where, "task"])
            with self.document.blaming(where):
                tasks[name] = self.vocabulary.tasks[task].declared(keys)
        if self.spec.calibration and not any(task.can_average for task in tasks.values()):
            raise self.document.error(
                ["calibration"], f"only scores can be calibrated, and this suite is {self.spec.task}"
            )
        return tasks

    @cached_property
    def _datasets(self) -> dict[str, DatasetSpec]:
        # The alt-test would be biased without the items that the raters disagree on. No check may rest on a guess.
        default = "draw" if self._gates_on_raters_and_not_gold else None
        return {
            name: with_replay_columns(
                name,
                dataset.model_copy(update={"even_split": dataset.even_split or default}),
                self.spec,
                self.document.path,
            )
            for name, dataset in self.spec.datasets.items()
        }

    @property
    def _gates_on_raters_and_not_gold(self) -> bool:
        spec = self.spec
        named = [*spec.thresholds, *(spec.regression.named_metrics if spec.regression else ())]
        named += [name for criterion in spec.criteria_or_default.values() for name in criterion.thresholds]
        named += [name for judge in self._judges.values() for name in judge.thresholds]
        known = [metric for task in self._tasks.values() for metric in self.vocabulary.metrics(task.name).values()]
        gated = [metric for metric in known if metric.name in named]
        if spec.calibration or any(dataset.must_pass for dataset in spec.datasets.values()):
            return False
        if any(metric.reads_gold and not metric.reads_raters for metric in gated):
            return False
        return bool(spec.alt_test) or any(metric.reads_raters for metric in gated)

    @cached_property
    def _criteria(self) -> dict[str, tuple[Criterion, ...]]:
        """Each judge's criteria."""
        loader = JudgeLoader(self.document, self.spec, self.vocabulary, self._tasks)
        return {name: loader.load_criteria(name) for name in self.spec.judges}

    @property
    def _judges(self) -> dict[str, JudgeSpec]:
        return {name: criteria[0].judge for name, criteria in self._criteria.items()}

    def _checks(self, criterion: str | None) -> CheckBuilder:
        metrics = {name: self.vocabulary.metrics(task.name) for name, task in self._tasks.items()}
        available = with_epsilon(metrics[criterion], self.spec.epsilon)
        return CheckBuilder(self.document, self.spec, criterion, available, set().union(*metrics.values()))

    def _require_readable_gold(self) -> None:
        for (name, dataset), (key, task) in product(self.spec.datasets.items(), self._tasks.items()):
            criterion_values = self.spec.criteria_or_default[key].gold_values
            where = ["datasets", name] if criterion_values is None else ["criteria", str(key)]
            for written, meaning in (dataset.gold_values if criterion_values is None else criterion_values).items():
                self.document.label_value(meaning, task.scale, [*where, "gold_values", written])
            if problem := self._objection_to(dataset, key, task):
                raise self.document.error(["datasets", name, problem[0]], problem[1])

    def _objection_to(self, dataset: DatasetSpec, criterion: str | None, task: Task) -> tuple[str, str] | None:
        """The key of a dataset that does not suit a criterion, and why."""
        if criterion and dataset.rater_columns:
            return "raters", "with 'criteria', each criterion has its own raters"
        if dataset.rater_by and self.spec.criteria_or_default[criterion].raters:
            return "raters", f"each rater has a row, so the criterion '{criterion}' takes no columns of raters"
        if dataset.preference and (len(self._tasks) > 1 or not task.candidates):
            return "preference", "this gives the gold of one choice between two, so it needs 'task: pairwise'"
        if dataset.gold_from and not (dataset.rater_by or any(gold.raters for gold in self.spec.gold_columns(dataset))):
            return "gold_from", "say where the raters' labels are, under 'raters'"
        if dataset.gold_from == "mean" and not task.scale.numeric:
            return "gold_from", f"the labels ({task.scale}) have no mean. Give gold_from: majority"
        return None

    def _require_known_failures(self, evaluations: Sequence[Evaluation]) -> None:
        checks = [
            (evaluation.criterion.name, check.name)
            for evaluation in evaluations
            for check in evaluation.checks
            if check is not evaluation.regression
        ]
        known = [name for _, name in checks] + [f"{criterion}.{name}" for criterion, name in checks if criterion]
        self.document.require_known(
            "check", evaluations[0].judge.xfail, known, ["judges", evaluations[0].judge_name, "xfail"]
        )

    def _evaluation(self, name: str, dataset: str, key: str | None, within: tuple[str, ...] = ()) -> Evaluation:
        where, checks = ["judges", name], self._checks(key)
        (criterion,) = [criterion for criterion in self._criteria[name] if criterion.name == key]
        if name in within:
            raise self.document.error([*where, "members"], "an ensemble cannot be its own member")
        if within and criterion.task.scale.any_range:
            raise self.document.error([*where, "range"], "an ensemble cannot combine scores on an unknown range")
        perturbations, optional = self._perturbations(name, criterion)
        known, judge = self.vocabulary.perturbations, criterion.judge
        return Evaluation(
            suite_path=self.document.path,
            suite=self.spec,
            criterion=criterion,
            criteria=self._criteria[name],
            metrics=checks.metrics,
            judge_name=name,
            dataset_name=dataset,
            dataset=self._datasets[dataset],
            perturbations=perturbations,
            optional=optional,
            denoised=frozenset(noise for noise in perturbations if noise in known and known[noise].denoised),
            calibration=checks.calibration(name, judge) if criterion.task.can_average else None,
            members=tuple(self._evaluation(member, dataset, key, (*within, name)) for member in judge.member_names()),
        )

    def _require_the_same_seals(self) -> None:
        for (name, dataset), (other_name, other) in permutations(self.spec.datasets.items(), 2):
            if dataset.may_show_sealed_rows_of(other):
                raise self.document.error(
                    ["datasets", name],
                    f"this would show rows that '{other_name}' seals. Give the two the same 'sealed', 'cluster' and "
                    "id, or keep their rows apart with 'where'",
                )

    def _datasets_of(self, name: str) -> Iterable[str]:
        where, datasets = ["judges", name, "datasets"], self._judges[name].datasets
        if datasets == () and all(name not in judge.member_names() for judge in self._judges.values()):
            raise self.document.error(where, "this judge is neither tested nor a member of an ensemble")
        self.document.require_known("dataset", datasets or (), self.spec.datasets, where)
        return self.spec.datasets if datasets is None else dict.fromkeys(datasets)

    def _perturbations(self, judge_name: str, criterion: Criterion) -> tuple[tuple[str, ...], frozenset[str]]:
        """Every perturbation that the judge is tested under, and those of them that the suite did not name."""
        task, judge, rules = criterion.task, criterion.judge, self.vocabulary.perturbations
        named = self.spec.perturbations if judge.perturbations is None else judge.perturbations
        flip = [FLIP] if task.reordering == FLIP and named != () else []
        allowed = [name for name in rules if name == SWAP or any(map(rules[name].applies_to, self._tasks.values()))]
        where = [*([] if judge.perturbations is None else ["judges", judge_name]), "perturbations"]
        self.document.require_known(f"{self.spec.task} perturbation", named or (), [*allowed, "all"], where)
        known = [name for name in rules if rules[name].applies_to(task)]
        requested = [task.reordering if name == SWAP else name for name in named or ()]
        required = [
            *flip,
            *(name for name in requested if name in known),
            *self._checks(criterion.name).needed_perturbations(judge_name, judge),
        ]
        implied = [name for name in CASCADE if name in known and "all" in requested]
        implied += [RERUN] if set(requested) & {*known, "all"} - {FLIP, *IMAGE_CONTROLS} else []
        return tuple(dict.fromkeys([*required, *implied])), frozenset(implied) - set(required)
