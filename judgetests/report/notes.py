"""The notes of a run: everything that it has to say besides its verdict and its failures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from judgetests.base.wording import aligned, count, one_line, some
from judgetests.evidence.work import Work
from judgetests.gate.outcome import NoteKind
from judgetests.report import table
from judgetests.results.records import EvaluationRecord, Results

_MOST_COSTS = 3


@dataclass(frozen=True)
class ShownNote:
    about: str
    """The test, judge or suite that the note is about. It is empty for the whole run."""
    text: str
    kind: NoteKind = "news"
    details: tuple[str, ...] = ()
    is_a_cost: bool = False
    """Two judges' equal costs stay apart, since one line would read as their total."""

    def lines(self) -> list[str]:
        first = f"{self.about}: {self.text}" if self.about else self.text
        return [one_line(first), *(f"  {one_line(line)}" for line in self.details)]


def all_notes(results: Results) -> list[ShownNote]:
    notes = [
        ShownNote(table.full_name(check), note.text, note.kind, note.details)
        for check in results.checks
        for note in check.notes
    ]
    failing = {(evaluation.label, evaluation.criterion): evaluation.failing for evaluation in results.evaluations}
    notes += [ShownNote(", ".join(filter(None, place)), text, "routine") for place, text in failing.items() if text]
    notes += [note for evaluation in results.evaluations for note in _evaluation_notes(evaluation)]
    notes += _costs(results.evaluations)
    notes += [ShownNote("", f"Gave up on {url}, which {why}") for url, why in results.outages.items()]
    return notes + [
        ShownNote("", f"Unused baseline, which can be deleted: {path}") for path in results.unused_baselines
    ]


def select(notes: Iterable[ShownNote], *kinds: NoteKind) -> list[ShownNote]:
    """Selects the notes of these kinds, and merges those that several judges have in common."""
    subjects = defaultdict[ShownNote, list[str]](list)
    for note in notes:
        if note.kind in kinds:
            subjects[note if note.is_a_cost else replace(note, about="")].append(note.about)
    return [replace(note, about=some(names, 3)) for note, names in subjects.items()]


def _evaluation_notes(evaluation: EvaluationRecord) -> Iterator[ShownNote]:
    yield from (ShownNote(evaluation.title, caution) for caution in evaluation.cautions)
    if evaluation.not_applicable:
        yield ShownNote(evaluation.title, f"Not applicable: {', '.join(evaluation.not_applicable)}.", "routine")
    if evaluation.estimates:
        heading = f"{evaluation.title}, on {count(evaluation.estimates[0].n, 'item')}:"
        yield ShownNote("", heading, "routine", tuple(aligned(table.estimates(evaluation))))


def _costs(evaluations: Iterable[EvaluationRecord]) -> list[ShownNote]:
    """Notes each judge's cost. If there are many judges, only their total counts as news."""
    metered = [evaluation for evaluation in evaluations if evaluation.counted]
    are_many = len(metered) > _MOST_COSTS
    kind: NoteKind = "routine" if are_many else "news"
    notes = [
        # One call serves all of a judge's criteria.
        ShownNote(evaluation.model_copy(update={"criterion": None}).title, text, kind, is_a_cost=True)
        for evaluation in metered
        for text in table.usage(evaluation)
    ]
    if are_many:
        total = sum(metered, Work())
        is_partial = total.cost is not None and any(evaluation.cost is None for evaluation in metered)
        unpriced = " The cost leaves out the judges that have no 'prices'." if is_partial else ""
        notes += [ShownNote("In all", text + unpriced) for text in table.usage(total)]
    return notes
