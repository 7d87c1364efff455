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
    """The weakenings that no recorded reason covers."""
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
    """Whether an evaluation without a regression test has anything to guard. No data is loaded for this."""
    try:
        differs = guard.has_other_checks or guard.may_have_other_data
        return bool(differs or guard.reasons or _unreadable_files(guard) or _loosened(replace(guard, load_items=None)))
    except DataError:  # The test reports it.
        return True


def _unreadable_files(guard: Guard) -> dict[str, str]:
    history, found = guard.history, {}
    if history.base_suite_error:
        found["suite"] = f"the base's suite cannot be loaded ({history.base_suite_error})"
    if history.base_baseline_path and not history.base_baseline_file:
        found["baseline"] = "the base's baseline is damaged, so nothing can be compared with it"
    has_no_past = not (guard.file or history.base_baseline_file or history.base_evaluation)
    if has_no_past and len(history.baseline_paths) > 1 and guard.evaluation and guard.evaluation.regression:
        found["baseline_from"] = "'baseline_from' names no baseline that exists"
    return found


def _loosened(guard: Guard) -> list[Loosening]:
    """The checks that are looser than at the last update, in the base's baseline or in the base's suite.

    The last update came after every reason, so the reasons count only towards the other two.
    """
    history, accepted = guard.history, [loosening for reason in guard.reasons for loosening in reason.loosened]
    in_the_bases_suite = strictness_of(history.base_evaluation, {}) if history.base_evaluation else {}
    earlier = [
        (guard.strictness_in(guard.file), guard.since_update),
        (after_accepting(guard.strictness_in(history.base_baseline_file), accepted), guard.since_base_baseline),
        (after_accepting(in_the_bases_suite, accepted), guard.since_base),
    ]
    found = {
        (loosening.check, loosening.setting): loosening
        for old, item_changes in earlier
        for loosening in loosenings(old, guard.strictness(item_changes or guard.since_base))
    }
    item_changes = guard.since_update
    if (
        item_changes and not item_changes.is_on_the_same_scale and (SUITE, "classes") not in found
    ):  # Format 1 has only this.
        scales = str(item_changes.old.seen.scale), str(item_changes.new.seen.scale)
        found.setdefault((SUITE, "scale"), Loosening(SUITE, "scale", *scales))
    return list(found.values())


def _lost(guard: Guard, could_ask_about_removed_items: bool) -> list[LostItems]:
    found: dict[Loss, LostItems] = {}
    for item_changes in filter(None, [guard.since_base, guard.since_update, guard.since_base_baseline]):
        for lost in _losses(guard, item_changes, could_ask_about_removed_items):
            if lost.ids:
                found[lost.loss] = replace(lost, ids=sorted({*found.get(lost.loss, lost).ids, *lost.ids}))
    return list(found.values())


def _losses(guard: Guard, item_changes: ItemChanges, could_ask_about_removed_items: bool) -> Iterator[LostItems]:
    def without_a_reason(loss: Loss, ids: Sequence[str]) -> LostItems:
        accepted = set() if item_changes is guard.since_update else guard.accepted_ids(loss)
        return LostItems(loss, [key for key in ids if key not in accepted])

    removed = without_a_reason("removed", item_changes.removed)
    others = [without_a_reason("regrouped", item_changes.regrouped), without_a_reason("unrated", item_changes.unrated)]
    yield without_a_reason("unmarked", item_changes.unmarked)
    lost_ids = {key for lost in (removed, *others) for key in lost.ids}
    if len(lost_ids) > UPKEEP_SHARE * len(item_changes.old.seen):
        yield from (replace(removed, effect=_why_so_many(guard, item_changes)), *others)
    elif item_changes is guard.since_base and not could_ask_about_removed_items:
        yield replace(removed, effect=", and today's judge cannot be asked about the base's rows")
    elif item_changes is guard.since_base and not item_changes.old.items:
        yield replace(removed, effect=", and git has no earlier version of the data")


def _why_so_many(guard: Guard, item_changes: ItemChanges) -> str:
    """Words that explain a number of removed items which the author may not expect."""
    if item_changes.has_no_ids and item_changes.added:
        return ", or else edited, which a file without ids cannot tell"
    earlier = set(item_changes.removed) - set((guard.since_base or item_changes).removed)
    return f", {len(earlier):,} of them by earlier changes since the last update" if earlier else ""
