"""What has changed in one evaluation's gate, since its last update and since the base."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.git import GitError
from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.file import BaselineFile
from judgetests.gate.guard import strictness
from judgetests.gate.guard.item_changes import ItemChanges, ItemSet
from judgetests.gate.guard.reasons import Acceptance, Concessions, Loss, LostItems
from judgetests.gate.guard.recorded import Recorded
from judgetests.gate.guard.strictness import REGRESSION, SUITE, Loosening, Strictness
from judgetests.suite.evaluation import DICT, Evaluation
from judgetests.suite.key_roles import check_keys, data_keys

UPKEEP_SHARE = 0.05
"""Of the items. Up to this many may change without an update, and be lost without a reason."""


@dataclass(frozen=True)
class Guard:
    recorded: Recorded
    evaluation: Evaluation | None = None
    """None once it is gone."""
    identity: Callable[[], Mapping[str, Any]] = dict
    read_items: Callable[[], ItemSet] | None = None
    """None in a quick look, which leaves the items alone."""
    read_items_of: Callable[[Evaluation], ItemSet] | None = None
    """Of an evaluation of the base."""
    replacement: BaselineFile | None = None
    """What an update puts in the file's place."""

    @property
    def file(self) -> BaselineFile | None:
        return self.replacement or self.recorded.file

    @cached_property
    def today(self) -> ItemSet | None:
        return self.read_items() if self.read_items else None

    @cached_property
    def baseline(self) -> Baseline | None:
        """With today's ids."""
        return self.since_update.with_todays_ids(self._stored) if self.since_update and self._stored else self._stored

    @cached_property
    def base_baseline(self) -> Baseline | None:
        """The same for the base's."""
        changes, stored = self.since_base_baseline, self.stored_at_base
        return changes.with_todays_ids(stored) if changes and stored else stored

    @cached_property
    def stored_at_base(self) -> Baseline | None:
        if not self.has_another_file:
            return self._stored
        former = self.recorded.at_base or self.evaluation
        return Baseline.of(self.recorded.base_file, former.task) if former and former.regression else None

    @cached_property
    def since_update(self) -> ItemChanges | None:
        return self._changes_since(self._stored)

    @cached_property
    def since_base_baseline(self) -> ItemChanges | None:
        return self._changes_since(self.stored_at_base) if self.has_another_file else self.since_update

    @property
    def since_base(self) -> ItemChanges | None:
        """Since the base's data. Where that cannot be read, a baseline's record of it stands in."""
        return self._base_data[0]

    @property
    def has_other_data(self) -> bool:
        return bool(self.since_base and (self.since_base.changed or self.since_base.added))

    @property
    def edited_since_base(self) -> list[str]:
        """Only those whose earlier text is known, so that the second question can ask about it."""
        return self.since_base.edited if self.since_base and self.since_base.old.items else []

    def surely_edited(self, changes: ItemChanges | None) -> list[str]:
        """A baseline from before format 3 cannot tell an edit from a new column."""
        return changes.edited if changes and changes.old.cells is not None else self.edited_since_base

    @cached_property
    def has_another_file(self) -> bool:
        return self.file != self.recorded.base_file and bool(self.recorded.base_file or self.recorded.at_base)

    @cached_property
    def has_other_checks(self) -> bool:
        former, today = self.recorded.at_base, self.evaluation
        return bool(former and today and former is not today and check_keys(former) != check_keys(today))

    @cached_property
    def may_have_other_data(self) -> bool:
        """Whether the keys or the files differ from the base's. No data is read for this."""
        former, today = self.recorded.at_base, self.evaluation
        if not (former and today):
            return False
        try:
            has_other_files = self.recorded.has_changed(former.dataset, with_media=bool(former.dataset.images))
        except DataError:  # Reading the data reports it.
            return True
        return has_other_files or (former is not today and data_keys(former) != data_keys(today))

    @property
    def has_news(self) -> bool:
        """Whether an evaluation without a regression test needs a test of its guard."""
        try:
            differs = self.has_other_checks or self.may_have_other_data
            return bool(differs or self.reasons or self._unreadable_files or self._loosened(with_renames=False))
        except DataError:
            return True

    @cached_property
    def reasons(self) -> list[Acceptance]:
        """Those that were given since the base."""
        entries = self.file.accepted if self.file else []
        for known in self.recorded.base_file.accepted if self.recorded.base_file else ():
            if known in entries:
                entries.remove(known)
        return [*map(Acceptance.model_validate, entries)]

    def accepted_ids(self, loss: str) -> set[str]:
        return {key for reason in self.reasons for lost in reason.lost if lost.loss == loss for key in lost.ids}

    @cached_property
    def state(self) -> str:
        """A hash of the judge and its data."""
        if not self.today:
            return ""
        seen = self.today.seen
        columns = [seen.ids, seen.gold, seen.must_pass, seen.clusters, seen.ratings, *seen.slices.values()]
        cells = [column.tolist() for column in (self.today.cells or {}).values()]
        return digest(self.identity(), cells, [column.tolist() for column in columns if column is not None])[:16]

    def weakenings(self, unasked: Sequence[str] = ()) -> Concessions:
        """What needs a reason, whatever the judge says. `unasked` items of the base could not be put to it."""
        unreadable = self._unreadable_files | self._base_data[1]
        accepted = {key for reason in self.reasons for key in reason.unreadable}
        return Concessions(
            loosened=self._loosened(with_renames=True),
            lost=self._lost(unasked),
            unreadable={key: text for key, text in unreadable.items() if key not in accepted},
        )

    def strictness(self, since: ItemChanges | None = None) -> Strictness:
        """Today's, with slices under the names that they had."""
        former_slices = since.former_slices if since else {}
        return strictness.strictness_of(self.evaluation, former_slices) if self.evaluation else {}

    def strictness_in(self, file: BaselineFile | None) -> Strictness:
        if file is None:
            return {}
        if "checks" in file.header:
            return strictness.recorded_in_format_2(file.header["checks"], self.evaluation)
        # A file in format 1 shows only that there was a regression test.
        return dict(file.header.get("strictness", {SUITE: {}, REGRESSION: {}}))

    def command(self, *, with_reason: bool = False, accepting_all: bool = False) -> str:
        """How to update the baseline."""
        suite, base = self.recorded.suite_path, self.recorded.base
        if suite.suffix == DICT:
            reason = ', accept_regression="the reason"' if with_reason else ""
            named = f', base="{base.commit[:12]}"' if base and base.flag else ""
            return f"evaluate(..., update_baseline=True{named}{reason})"
        place = next(filter(Path.exists, (suite, *suite.parents)))
        words = ["pytest", short_path(place), *([] if place == suite else ["-k", "guard"]), base.flag if base else ""]
        words += ["--judge-update-baseline", "--judge-accept-all" if accepting_all else ""]
        return shlex.join(filter(None, words)) + (' --judge-accept-regression "the reason"' if with_reason else "")

    @cached_property
    def _stored(self) -> Baseline | None:
        today = self.evaluation
        return Baseline.of(self.file, today.task) if today and today.regression else None

    def _changes_since(self, baseline: Baseline | None) -> ItemChanges | None:
        if not (baseline and self.today and self.evaluation):
            return None
        return ItemChanges(ItemSet(baseline.observations, recorded_cells=baseline.cells), self.today, self.evaluation)

    @cached_property
    def _base_data(self) -> tuple[ItemChanges | None, dict[str, str]]:
        """The changes since it, or else why it cannot be read."""
        former, record = self.recorded.at_base, self.since_base_baseline
        if not (former and self.today and self.read_items_of):
            return record, {}
        try:
            if record and (record.changed or record.added) and not self.recorded.base_has(former.dataset):
                return record, {}
            old = self.read_items_of(self.recorded.reading_the_base(former)) if self.may_have_other_data else self.today
            return ItemChanges(old, self.today, former), {}
        except DataError as error:
            if record:
                return record, {}
            if isinstance(error, GitError):
                raise
            assert self.recorded.base
            problem = self.recorded.base.without_the_copies_folder(str(error))
            return None, {"data": f"the base's data cannot be read ({problem})"}

    @property
    def _unreadable_files(self) -> dict[str, str]:
        recorded, found = self.recorded, {}
        if recorded.suite_problem:
            found["suite"] = f"the base's suite cannot be loaded ({recorded.suite_problem})"
        if recorded.base_path and not recorded.base_file:
            found["baseline"] = "the base's baseline is damaged, so nothing can be compared with it"
        is_lost = len(recorded.baseline_paths) > 1 and not (self.file or recorded.base_file or recorded.at_base)
        if is_lost and self.evaluation and self.evaluation.regression:
            found["baseline_from"] = "'baseline_from' names no baseline that exists"
        return found

    def _loosened(self, *, with_renames: bool) -> list[Loosening]:
        """Finding renamed slices takes the data."""
        former, accepted = self.recorded.at_base, [step for reason in self.reasons for step in reason.loosened]
        at_base = strictness.strictness_of(former, {}) if former else {}
        in_its_file = self.strictness_in(self.recorded.base_file)
        changes = [self.since_update, self.since_base_baseline, self.since_base] if with_renames else [None] * 3
        earlier = [strictness.after_accepting(one, accepted) for one in (in_its_file, at_base)]
        found: dict[tuple[str, str | None], Loosening] = {}
        for old, since in zip([self.strictness_in(self.file), *earlier], changes, strict=True):
            today = self.strictness(since or changes[-1])
            found |= {(step.check, step.setting): step for step in strictness.loosenings(old, today)}
        if self.since_update and not self.since_update.is_on_the_same_scale and (SUITE, "classes") not in found:
            scales = (str(side.seen.scale) for side in (self.since_update.old, self.since_update.new))
            found.setdefault((SUITE, "scale"), Loosening(SUITE, "scale", *scales))
        return list(found.values())

    def _lost(self, unasked: Sequence[str]) -> list[LostItems]:
        found: dict[Loss, LostItems] = {}
        for changes in filter(None, [self.since_base, self.since_update, self.since_base_baseline]):
            for lost in (lost for lost in self._losses(changes, unasked) if lost.ids):
                known = found.get(lost.loss, lost)
                found[lost.loss] = replace(lost, ids=sorted({*known.ids, *lost.ids}))
        return list(found.values())

    def _losses(self, changes: ItemChanges, unasked: Sequence[str]) -> Iterator[LostItems]:
        def without_a_reason(loss: Loss, ids: Sequence[str]) -> LostItems:
            # The reasons in a file were given before its items were recorded.
            accepted = set() if changes is self.since_update else self.accepted_ids(loss)
            return LostItems(loss, [key for key in ids if key not in accepted])

        removed = without_a_reason("removed", changes.removed)
        others = [without_a_reason("regrouped", changes.regrouped), without_a_reason("unrated", changes.unrated)]
        yield without_a_reason("unmarked", changes.unmarked)
        lost = {key for one in (removed, *others) for key in one.ids}
        if len(lost) - changes.rewritten > UPKEEP_SHARE * len(changes.old.seen):
            yield from (removed, *others)
        elif changes is self.since_base and unasked:
            yield replace(removed, effect=", and today's judge cannot be asked about the base's rows")
        elif changes is self.since_base and not changes.old.items and len(removed.ids) > changes.rewritten:
            yield replace(removed, effect=", and git has no earlier version of the data")
