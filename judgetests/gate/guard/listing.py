"""What a reviewer is told: each change that has a reason and still stands, and the upkeep that needs none."""

from collections.abc import Collection, Iterator, Sequence

from judgetests.base.wording import count, excerpt, some
from judgetests.data.layout import ROLES
from judgetests.gate.guard.assessment import Assessment
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.reasons import Acceptance, LostItems, items_in_words
from judgetests.gate.outcome import Accepted
from judgetests.gate.regression import reference

_MOST_ITEMS_LISTED = 1000


def for_the_reviewer(assessment: Assessment) -> tuple[Accepted, ...]:
    with_a_reason = [entry for reason in assessment.guard.reasons for entry in _still_standing(reason, assessment)]
    return (
        *dict.fromkeys(with_a_reason),
        *_upkeep(assessment),
        *_new_columns(assessment.guard),
        *_new_seal(assessment.guard),
        *_added_readings(assessment),
    )


def _still_standing(reason: Acceptance, assessment: Assessment) -> Iterator[Accepted]:
    """The changes that a reason was given for, less those that have been undone since."""
    guard = assessment.guard
    if not reason:  # A reason from before format 3 has only its words.
        yield Accepted(reason.in_words, reason.reason)
    has_a_base = guard.history.base_evaluation or guard.history.base_baseline_file
    failing = {failure.check: failure for failure in assessment.second_answer.failures}
    failed = [failure for failure in reason.failed if failure.check in failing or not has_a_base]
    named = {failure.check for failure in failed}
    failed += [
        failure
        for failure in failing.values()
        if failure.check not in named and assessment.reason_for(failure) is reason
    ]
    yield from (Accepted(failure.text, reason.reason) for failure in failed)
    strictness = guard.strictness(guard.since_base)
    loosenings = (loosening.what_is_left(strictness) for loosening in reason.loosened)
    yield from (Accepted(loosening.text, reason.reason) for loosening in loosenings if loosening)
    for lost in reason.lost:
        if lost.loss != "lowered":
            if ids := _still_lost(lost, guard):
                yield Accepted(items_in_words(lost.loss, ids), reason.reason, _item_lines(ids, guard.since_base))
        elif not failed:
            lowered = assessment.lowered_reference() if has_a_base else lost
            if lowered:
                yield Accepted(lowered.text, reason.reason, _item_lines(lowered.ids if lowered.names_ids else (), None))
    yield from (Accepted(text, reason.reason) for text in reason.unreadable.values())


def _still_lost(lost: LostItems, guard: Guard) -> list[str]:
    earlier = [
        item_changes
        for item_changes in (guard.since_base, guard.since_base_baseline)
        if item_changes and item_changes is not guard.since_update
    ]
    if earlier:
        still = {key for item_changes in earlier for key in getattr(item_changes, lost.loss)}
        return [key for key in lost.ids if key in still]
    restored = set(guard.todays_items.seen.ids.tolist()) if guard.todays_items and lost.loss == "removed" else set()
    return [key for key in lost.ids if key not in restored]


def _upkeep(assessment: Assessment) -> Iterator[Accepted]:
    """The changes to items that need no reason."""
    guard, needing_a_reason = assessment.guard, {str(lost.loss): lost.ids for lost in assessment.concessions.lost}
    for kind, changed in guard.since_base.by_kind.items() if guard.since_base else ():
        is_no_upkeep = {*guard.accepted_ids(kind), *needing_a_reason.get(kind, ())}
        if ids := [key for key in changed if key not in is_no_upkeep]:
            effect = _fall_of_the_reference(assessment) if kind == "edited" else ""
            yield Accepted(items_in_words(kind, ids) + effect, None, _item_lines(ids, guard.since_base))


def _fall_of_the_reference(assessment: Assessment) -> str:
    """Edited items are recorded anew without a reason, so the reviewer must see what that cost."""
    guard = assessment.guard
    if not (guard.base_baseline and guard.has_other_baseline_file and assessment.references and assessment.measurer):
        return ""
    comparison = reference.compare_references(
        guard.base_baseline.references, assessment.references, assessment.measurer
    )
    fell = reference.lowered_metrics(comparison)
    return f", and the reference fell ({reference.old_and_new_values(comparison, fell)})" if fell else ""


def _new_seal(guard: Guard) -> Iterator[Accepted]:
    former, today = guard.history.base_evaluation, guard.todays_items
    if former and not former.dataset.sealed and today and today.seen.sealed is not None:
        sealed = count(int(today.seen.sealed.sum()), "sealed item")
        yield Accepted(f"the thresholds now rest on {sealed} alone, of {len(today.seen):,}")


def _new_columns(guard: Guard) -> Iterator[Accepted]:
    """Tells of columns that the judge is newly sent. If it needs one, the second question takes today's cells."""
    item_changes = guard.since_base
    if (
        item_changes
        and item_changes.old.items
        and item_changes.old is not item_changes.new
        and item_changes.new_columns
    ):
        yield Accepted(
            f"the judge is sent {count(len(item_changes.new_columns), 'new column')} ({some(item_changes.new_columns)})"
        )


def _added_readings(assessment: Assessment) -> Iterator[Accepted]:
    """Tells of repeats that the reference gained since the base."""
    then, now = (
        assessment.guard.base_baseline.references if assessment.guard.base_baseline else (),
        assessment.references,
    )
    if then and len(now) > len(then) and assessment.measurer:
        on_all = reference.compare_references(then, now, assessment.measurer).with_repeats(then[1:], now[1:])
        fell = [target.name for target in on_all.targets if on_all.dropped(target)]
        lowering = f", which lowered it ({reference.old_and_new_values(on_all, fell)})" if fell else ""
        yield Accepted(f"the reference went from {count(len(then), 'reading')} of each item to {len(now)}{lowering}")


def _item_lines(ids: Sequence[str], item_changes: ItemChanges | None) -> tuple[str, ...]:
    """One line for each item, with what it was at the base, since a removed item is nowhere else in the report."""
    shown = ids[:_MOST_ITEMS_LISTED]
    were = _as_they_were(set(shown), item_changes) if item_changes else {}
    return tuple(f"{key} had {were[key]}" if key in were else key for key in shown)


def _as_they_were(ids: Collection[str], item_changes: ItemChanges) -> dict[str, str]:
    described = {}
    sealed = {item.id for item in (*item_changes.old.items, *item_changes.new.items) if item.is_sealed}
    for item in (item for item in item_changes.old.items if item.id in ids and item.id not in sealed):
        columns = [name for name in ROLES if name in item.fields] or [*item_changes.former_columns.values()][:3]
        facts = [f"gold {item_changes.old.seen.scale.label_of(item.gold)}", *(["must_pass"] if item.must_pass else [])]
        described[item.id] = ", ".join([*facts, *(f"{name} {excerpt(item.fields.get(name), 100)}" for name in columns)])
    return described
