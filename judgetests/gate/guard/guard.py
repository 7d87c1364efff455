"""What has changed in one evaluation's gate, since its last update and since the base."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from judgetests.base.errors import DataError
from judgetests.base.git import GitError
from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.gate.baselines.baseline import Baseline
from judgetests.gate.baselines.file import BaselineFile
from judgetests.gate.guard import strictness
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.reasons import Acceptance
from judgetests.gate.guard.recorded import Recorded
from judgetests.gate.guard.strictness import REGRESSION, SUITE, Strictness
from judgetests.suite.evaluation import DICT, Evaluation
from judgetests.suite.key_roles import check_keys, data_keys


class _BaseData(NamedTuple):
    changes: ItemChanges | None
    problem: str | None = None
    """Why it cannot be read, where no baseline stands in."""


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
        if self._stored and not self.has_another_file:
            return self._stored
        former = self.recorded.at_base or self.evaluation
        return Baseline.from_file(self.recorded.base_file, former.task) if former and former.regression else None

    @cached_property
    def since_update(self) -> ItemChanges | None:
        return self._changes_since(self._stored)

    @cached_property
    def since_base_baseline(self) -> ItemChanges | None:
        return self._changes_since(self.stored_at_base) if self.has_another_file else self.since_update

    @property
    def since_base(self) -> ItemChanges | None:
        """Since the base's data. Where that cannot be read, a baseline's record of it stands in."""
        return self.base_data.changes

    @property
    def has_other_data(self) -> bool:
        return bool(self.since_base and self.since_base.has_any)

    @property
    def edited_since_base(self) -> list[str]:
        """Only those whose earlier text is known, so that the second question can ask about it."""
        return self.since_base.edited if self.since_base and self.since_base.old.items else []

    def surely_edited(self, changes: ItemChanges | None) -> list[str]:
        """A baseline from before format 3 cannot tell an edit from a new column."""
        return changes.edited if changes and changes.old.has_cells else self.edited_since_base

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
        cells = [column.tolist() for column in self.today.cells.values()]
        return digest(self.identity(), cells, [column.tolist() for column in columns if column is not None])[:16]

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
        return Baseline.from_file(self.file, today.task) if today and today.regression else None

    def _changes_since(self, baseline: Baseline | None) -> ItemChanges | None:
        if not (baseline and self.today and self.evaluation):
            return None
        return ItemChanges(ItemSet.recorded_in(baseline), self.today, self.evaluation)

    @cached_property
    def base_data(self) -> _BaseData:
        former, record = self.recorded.at_base, self.since_base_baseline
        if not (former and self.today and self.read_items_of):
            return _BaseData(record)
        try:
            if record and record.has_any and not self.recorded.base_has(former.dataset):
                return _BaseData(record)
            old = (
                self.read_items_of(self.recorded.with_the_bases_files(former))
                if self.may_have_other_data
                else self.today
            )
            return _BaseData(ItemChanges(old, self.today, former))
        except DataError as error:
            if record:
                return _BaseData(record)
            if isinstance(error, GitError):
                raise
            assert self.recorded.base
            return _BaseData(None, self.recorded.base.without_the_copies_folder(str(error)))
