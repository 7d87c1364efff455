"""All that differs when replies are looked up in a replay's file, and no judge is asked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import cast

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path
from judgetests.collect.asker import Asker, SampleReplies
from judgetests.collect.collector import Collector
from judgetests.collect.items import gold_columns, layout_of
from judgetests.data.cells import canonical
from judgetests.data.items import Item
from judgetests.data.layout import ROLES
from judgetests.evidence.readings import Reading
from judgetests.judges.replay import ReplayJudge
from judgetests.prompts.questions import Question, QuestionWriter
from judgetests.suite.criterion import Criterion
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.replay_columns import is_the_same_table
from judgetests.tasks.reading_names import ANCHOR


class ReplayAsker(Asker):
    @cached_property
    def judge(self) -> ReplayJudge:
        return cast(ReplayJudge, self.evaluation.judge).beside(layout_of(self.evaluation), self.evaluation.criterion)

    def ask_about(self, items: Sequence[Item], names: Sequence[str]) -> dict[str, list[SampleReplies]]:
        """Looks the replies up. The requests differ only in their items, so only the first item's are written."""
        templates = {
            name: [question for (question,) in samples] for name, samples in self.questions(items[:1], names).items()
        }
        occasions = [
            (item.id, request.perturbation, request.sample, request.side)
            for requests in (question.requests for questions in templates.values() for question in questions)
            for item in items
            for request in requests
        ]
        replies = iter(self.judge.replies_on(occasions))

        def with_replies(name: str, sample: int, template: Question) -> SampleReplies:
            by_item = zip(*[replies] * len(template.requests), strict=True)
            return SampleReplies(
                [template] * len(items),
                list(islice(by_item, len(items))),
                lambda row: next(self._questions([items[row]], name, sample)),
            )

        return {
            name: [with_replies(name, sample, question) for sample, question in enumerate(questions)]
            for name, questions in templates.items()
        }

    def applies(self, name: str, *, is_required: bool) -> bool:
        """Whether the file has a perturbation. A required one that it lacks is reported later, as its missing rows."""
        return is_required or name == ANCHOR or self.judge.has_recorded(name)

    def check_anchors(self, evaluation: Evaluation, anchors: Sequence[Reading]) -> None:
        """Raises if the verdicts are gold. An export of the dataset has gold under each criterion's name."""
        judge, field = self.judge, evaluation.judge.field
        if not (judge.criteria_fields and judge.may_hold_gold(field)):
            return
        items, column = self._dataset.selected(evaluation), judge.source_of(field)
        equals_gold = all(anchor.value == item.gold for anchor, item in zip(anchors, items, strict=True))
        if equals_gold and column in gold_columns(evaluation):
            raise DataError(
                f"{short_path(judge.path)}: the column '{column}' has gold's name and equals gold on every item. "
                f"Say which holds the verdicts of judge '{evaluation.judge_name}': columns: {{{field}: NAME}}"
            )

    def _check_the_dataset(self) -> None:
        if not self.judge.shares_rows_with(self.evaluation.dataset):
            return
        sources = {self.judge.source_of(criterion.judge.field) for criterion in self.evaluation.criteria}
        gold = sources & gold_columns(self.evaluation)
        if gold:
            raise DataError(f"it would replay '{min(gold)}', which is gold. Say where its verdicts are with 'columns'.")

    @cached_property
    def _is_blind(self) -> bool:
        return False

    def lenders(self, items: Sequence[Item]) -> dict[str, Item]:
        return {}

    @cached_property
    def _writer(self) -> QuestionWriter:
        return QuestionWriter(self.evaluation, self.judge.shows_images, shows_items=False)


def with_replays_for(file: DatasetSpec, items: Sequence[Item], collector: Collector) -> Evaluation:
    """The collector's evaluation, with any replay set to find its verdicts on these items of another file."""
    evaluation = _replaying_from(file, collector.evaluation)
    if any(part.judge.is_replay and part.dataset is not file for part in evaluation.parts):
        _refuse_reused_ids(collector, file, items)
    return evaluation


def _replaying_from(file: DatasetSpec, evaluation: Evaluation) -> Evaluation:
    """A replay whose verdicts are in the dataset's file is set to find them in the new file instead."""
    if not (isinstance(evaluation.judge, ReplayJudge) and is_the_same_table(evaluation.judge, evaluation.dataset)):
        return replace(evaluation, members=tuple(_replaying_from(file, member) for member in evaluation.members))

    def moved(criterion: Criterion) -> Criterion:
        place = {key: getattr(file, key) for key in ("path", "rows", "header", "encoding", "quoting")}
        return replace(criterion, judge=criterion.judge.model_copy(update=place))

    criteria = tuple(map(moved, evaluation.criteria))
    return replace(evaluation, dataset=file, criterion=moved(evaluation.criterion), criteria=criteria)


def _refuse_reused_ids(collector: Collector, file: DatasetSpec, items: Sequence[Item]) -> None:
    """A replay knows an item by its id alone, so it would hand a new answer the verdict on an old one."""
    known = {item.id: item.fields for item in collector.items}
    for item in items:
        earlier = known.get(item.id, {})
        for role in (role for role in ROLES if role in earlier and role in item.fields):
            if earlier[role] != item.fields[role] and canonical(earlier[role]) != canonical(item.fields[role]):
                raise DataError(
                    f"{short_path(file.path)}: item '{item.id[:80]}' has another {role} than in the suite's dataset, "
                    f"and judge '{collector.evaluation.judge_name}' would replay its verdict on that one. "
                    "Give new outputs ids of their own, and add their verdicts to the replay file."
                )
