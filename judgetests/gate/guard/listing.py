"""What a reviewer is told: each change that has a reason and still stands, and the upkeep that needs none."""

from collections.abc import Collection, Iterator, Sequence

from judgetests.base.wording import count, excerpt, some
from judgetests.data.layout import ROLES
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.reasons import Acceptance, LostItems, items_in_words
from judgetests.gate.guard.review import Review
from judgetests.gate.outcome import Accepted
from judgetests.gate.regression import reference

_MOST_ITEMS_LISTED = 1000


def for_the_reviewer(review: Review) -> tuple[Accepted, ...]:
    with_a_reason = [one for reason in review.guard.reasons for one in _still_standing(reason, review)]
    return *dict.fromkeys(with_a_reason), *_upkeep(review), *_new_columns(review.guard), *_added_readings(review)


def _still_standing(reason: Acceptance, review: Review) -> Iterator[Accepted]:
    guard = review.guard
    if not reason:  # It is from before format 3.
        yield Accepted(reason.in_words, reason.reason)
    has_a_base = guard.recorded.at_base or guard.recorded.base_file
    failing = {failure.check: failure for failure in review.second.failures}
    failed = [failure for failure in reason.failed if failure.check in failing or not has_a_base]
    named = {failure.check for failure in failed}
    failed += [one for one in failing.values() if one.check not in named and review.reason_for(one) is reason]
    yield from (Accepted(failure.text, reason.reason) for failure in failed)
    today = guard.strictness(guard.since_base)
    steps = (step.what_is_left(today) for step in reason.loosened)
    yield from (Accepted(step.text, reason.reason) for step in steps if step)
    for lost in reason.lost:
        if lost.loss != "lowered" and (ids := _still_lost(lost, guard)):
            yield Accepted(items_in_words(lost.loss, ids), reason.reason, _described(ids, guard.since_base))
        elif lost.loss == "lowered" and not failed and (lowered := review.lowered() if has_a_base else lost):
            yield Accepted(lowered.text, reason.reason, _described(lowered.ids, None))
    yield from (Accepted(text, reason.reason) for text in reason.unreadable.values())


def _still_lost(lost: LostItems, guard: Guard) -> list[str]:
    earlier = [one for one in (guard.since_base, guard.since_base_baseline) if one and one is not guard.since_update]
    if earlier:
        still = {key for changes in earlier for key in getattr(changes, lost.loss)}
        return [key for key in lost.ids if key in still]
    restored = set(guard.today.seen.ids.tolist()) if guard.today and lost.loss == "removed" else set()
    return [key for key in lost.ids if key not in restored]


def _upkeep(review: Review) -> Iterator[Accepted]:
    guard, needing_a_reason = review.guard, {str(lost.loss): lost.ids for lost in review.concessions.lost}
    for kind, changed in guard.since_base.by_kind.items() if guard.since_base else ():
        is_no_upkeep = {*guard.accepted_ids(kind), *needing_a_reason.get(kind, ())}
        if ids := [key for key in changed if key not in is_no_upkeep]:
            yield Accepted(items_in_words(kind, ids), None, _described(ids, guard.since_base))


def _new_columns(guard: Guard) -> Iterator[Accepted]:
    """The second question cannot see past these, since the base's rows lack them."""
    changes = guard.since_base
    if changes and changes.old.items and changes.old is not changes.new and changes.new_columns:
        yield Accepted(
            f"the judge is sent {count(len(changes.new_columns), 'new column')} ({some(changes.new_columns)})"
        )


def _added_readings(review: Review) -> Iterator[Accepted]:
    then, now = review.guard.base_baseline.references if review.guard.base_baseline else (), review.references
    if then and len(now) > len(then) and review.measurer:
        on_all = reference.between(then, now, review.measurer).with_repeats(then[1:], now[1:])
        fell = [target.name for target in on_all.targets if on_all.dropped(target)]
        lowering = f", which lowered it ({reference.moves(on_all, fell)})" if fell else ""
        yield Accepted(f"the reference went from {count(len(then), 'reading')} of each item to {len(now)}{lowering}")


def _described(ids: Sequence[str], changes: ItemChanges | None) -> tuple[str, ...]:
    """Each with what it was at the base, since a removed item is nowhere else in the report."""
    shown = ids[:_MOST_ITEMS_LISTED]
    were = _as_they_were(set(shown), changes) if changes else {}
    return tuple(f"{key} had {were[key]}" if key in were else key for key in shown)


def _as_they_were(ids: Collection[str], changes: ItemChanges) -> dict[str, str]:
    described = {}
    for item in (item for item in changes.old.items if item.id in ids):
        columns = [name for name in ROLES if name in item.fields] or [*changes.former_columns.values()][:3]
        facts = [f"gold {changes.old.seen.scale.write(item.gold)}", *(["must_pass"] if item.must_pass else [])]
        described[item.id] = ", ".join([*facts, *(f"{name} {excerpt(item.fields.get(name), 100)}" for name in columns)])
    return described
