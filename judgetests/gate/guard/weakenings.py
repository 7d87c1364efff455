"""What needs a reason whatever the judge says: looser checks, lost items, and a base that cannot be compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judgetests.base.errors import DataError
from judgetests.gate.guard.guard import Guard
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.item_matching import UPKEEP_SHARE
from judgetests.gate.guard.reasons import Concessions, Loss, LostItems
from judgetests.gate.guard.strictness import SUITE, Loosening, after_accepting, loosenings, strictness_of


def weakenings(guard: Guard, *, could_ask_about_removed_items: bool) -> Concessions:
    """Those that no recorded reason covers."""
    unreadable = _unreadable_files(guard)
    if problem := guard.base_data.problem:
        unreadable["data"] = f"the base's data cannot be read ({problem})"
    accepted = {key for reason in guard.reasons for key in reason.unreadable}
    return Concessions(
        loosened=_loosened(guard),
        lost=_lost(guard, could_ask_about_removed_items),
        unreadable={key: text for key, text in unreadable.items() if key not in accepted},
    )


def needs_a_guard_test(guard: Guard) -> bool:
    """For an evaluation without a regression test. No data is read for this."""
    try:
        differs = guard.has_other_checks or guard.may_have_other_data
        return bool(differs or guard.reasons or _unreadable_files(guard) or _loosened(replace(guard, read_items=None)))
    except DataError:  # The test reports it.
        return True


def _unreadable_files(guard: Guard) -> dict[str, str]:
    recorded, found = guard.recorded, {}
    if recorded.suite_problem:
        found["suite"] = f"the base's suite cannot be loaded ({recorded.suite_problem})"
    if recorded.base_path and not recorded.base_file:
        found["baseline"] = "the base's baseline is damaged, so nothing can be compared with it"
    has_no_past = not (guard.file or recorded.base_file or recorded.at_base)
    if has_no_past and len(recorded.baseline_paths) > 1 and guard.evaluation and guard.evaluation.regression:
        found["baseline_from"] = "'baseline_from' names no baseline that exists"
    return found


def _loosened(guard: Guard) -> list[Loosening]:
    """Since the last update, which came after every reason; and since the base's baseline and suite."""
    recorded, accepted = guard.recorded, [step for reason in guard.reasons for step in reason.loosened]
    in_the_bases_suite = strictness_of(recorded.at_base, {}) if recorded.at_base else {}
    earlier = [
        (guard.strictness_in(guard.file), guard.since_update),
        (after_accepting(guard.strictness_in(recorded.base_file), accepted), guard.since_base_baseline),
        (after_accepting(in_the_bases_suite, accepted), guard.since_base),
    ]
    found = {
        (step.check, step.setting): step
        for old, changes in earlier
        for step in loosenings(old, guard.strictness(changes or guard.since_base))
    }
    changes = guard.since_update
    if changes and not changes.is_on_the_same_scale and (SUITE, "classes") not in found:  # Format 1 has only this.
        scales = str(changes.old.seen.scale), str(changes.new.seen.scale)
        found.setdefault((SUITE, "scale"), Loosening(SUITE, "scale", *scales))
    return list(found.values())


def _lost(guard: Guard, could_ask: bool) -> list[LostItems]:
    found: dict[Loss, LostItems] = {}
    for changes in filter(None, [guard.since_base, guard.since_update, guard.since_base_baseline]):
        for lost in _losses(guard, changes, could_ask):
            if lost.ids:
                found[lost.loss] = replace(lost, ids=sorted({*found.get(lost.loss, lost).ids, *lost.ids}))
    return list(found.values())


def _losses(guard: Guard, changes: ItemChanges, could_ask: bool) -> Iterator[LostItems]:
    def without_a_reason(loss: Loss, ids: Sequence[str]) -> LostItems:
        accepted = set() if changes is guard.since_update else guard.accepted_ids(loss)
        return LostItems(loss, [key for key in ids if key not in accepted])

    removed = without_a_reason("removed", changes.removed)
    others = [without_a_reason("regrouped", changes.regrouped), without_a_reason("unrated", changes.unrated)]
    yield without_a_reason("unmarked", changes.unmarked)
    lost = {key for one in (removed, *others) for key in one.ids}
    if len(lost) > UPKEEP_SHARE * len(changes.old.seen):
        yield from (replace(removed, effect=_why_so_many(guard, changes)), *others)
    elif changes is guard.since_base and not could_ask:
        yield replace(removed, effect=", and today's judge cannot be asked about the base's rows")
    elif changes is guard.since_base and not changes.old.items:
        yield replace(removed, effect=", and git has no earlier version of the data")


def _why_so_many(guard: Guard, changes: ItemChanges) -> str:
    if changes.has_no_ids and changes.added:
        return ", or else edited, which a file without ids cannot tell"
    earlier = set(changes.removed) - set((guard.since_base or changes).removed)
    return f", {len(earlier):,} of them by earlier changes since the last update" if earlier else ""
