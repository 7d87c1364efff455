"""Renders a run's results as HTML: the whole of index.html, or a short form for a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from judgetests.base.grouping import grouped
from judgetests.report import assurance, comparison, notes, overview
from judgetests.report.charts import Grid
from judgetests.report.choosing.cheapest import Choice
from judgetests.report.choosing.shipping import MARGIN
from judgetests.report.explorer import explorer_data
from judgetests.report.judge_section import JudgeSection
from judgetests.report.rendering import templates
from judgetests.report.scripts import SHARED_SCRIPTS, inline_script
from judgetests.results.gather import WORST_FIRST
from judgetests.results.next_step import next_step
from judgetests.results.records import CheckRecord, Place, Results, Status

_SCRIPTS = (*SHARED_SCRIPTS, "data.js", "address.js", "search.js", "tables.js", "corrections.js", "cards.js", "list.js")


@dataclass(frozen=True)
class CriterionSection:
    """The judges of one dataset, for one criterion. A suite without criteria has one such part for each dataset."""

    checks: Sequence[CheckRecord]
    judges: Sequence[JudgeSection]

    @property
    def place(self) -> Place:
        first = self.checks[0]
        return Place(suite=first.suite, file=first.file, dataset=first.dataset, criterion=first.criterion)

    @property
    def has_sealed_items(self) -> bool:
        return any(section.has_sealed_items for section in self.judges)

    @property
    def lines(self) -> Mapping[str, Sequence[comparison.Line]]:
        return comparison.lines_by_check(self.checks)

    @property
    def heat_map(self) -> Grid | None:
        evaluations = [section.evaluation for section in self.judges]
        return comparison.heat_map(evaluations, [row for section in self.judges for row in section.rows])


@dataclass(frozen=True)
class DatasetSection:
    parts: Sequence[CriterionSection]

    @property
    def place(self) -> Place:
        return self.parts[0].place.model_copy(update={"criterion": None})

    @property
    def status(self) -> Status:
        return _worst(check for part in self.parts for check in part.checks)

    @property
    def description(self) -> str | None:
        """The description that all criteria share, or None if they differ."""
        descriptions = {section.evaluation.description for part in self.parts for section in part.judges}
        return descriptions.pop() if len(descriptions) == 1 else None

    @property
    def judge_names(self) -> list[str]:
        return list(dict.fromkeys(check.judge for part in self.parts for check in part.checks if check.judge))


def render_page(results: Results, choices: Mapping[str, Choice]) -> str:
    rows, checks = results.rows_by_evaluation(), grouped(results.checks, lambda check: check.evaluation_id)
    judges = {
        evaluation.evaluation_id: JudgeSection(
            evaluation, checks[evaluation.evaluation_id], rows[evaluation.evaluation_id]
        )
        for evaluation in results.evaluations
    }
    return (
        templates()
        .get_template("index.html.j2")
        .render(
            run=results,
            **inline_script(_SCRIPTS),
            next_step=next_step(results),
            choices=choices,
            margin=MARGIN,
            problems=overview.problems(results),
            assurance=assurance.assurance(results),
            datasets=_datasets(results.checks, judges),
            judges=judges,
            items=explorer_data(list(judges.values()), results),
        )
    )


def render_for_notebook(results: Results) -> str:
    all_notes = notes.all_notes(results)
    news = notes.select(all_notes, "gain", "news")
    lines = [line for note in all_notes for line in note.lines()]
    return templates().get_template("notebook.html.j2").render(run=results, news=news, lines=lines)


def _datasets(
    checks: Sequence[CheckRecord], judges: Mapping[tuple[str | None, ...], JudgeSection]
) -> list[DatasetSection]:
    """Makes a section for each dataset. Those with a red test come first."""

    def criterion_section(criterion_checks: Sequence[CheckRecord]) -> CriterionSection:
        evaluation_ids = dict.fromkeys(check.evaluation_id for check in criterion_checks)
        return CriterionSection(criterion_checks, [judges[key] for key in evaluation_ids if key in judges])

    datasets = [
        DatasetSection([*map(criterion_section, grouped(dataset_checks, lambda check: check.criterion).values())])
        for dataset_checks in grouped(checks, lambda check: (check.file, check.dataset)).values()
    ]
    return sorted(datasets, key=lambda dataset: dataset.status not in ("failed", "error"))


def _worst(checks: Iterable[CheckRecord]) -> Status:
    return min((check.status for check in checks), key=WORST_FIRST.index)
