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
from judgetests.gate.guard.evaluation_history import EvaluationHistory
from judgetests.gate.guard.item_changes import ItemChanges
from judgetests.gate.guard.item_matching import ItemSet
from judgetests.gate.guard.reasons import Acceptance
from judgetests.gate.guard.strictness import REGRESSION, SEALED, SUITE, Strictness
from judgetests.suite.evaluation import DICT_SUFFIX, Evaluation
from judgetests.suite.key_roles import check_keys, data_keys


class _BaseData(NamedTuple):
    """How the items differ from the base's, or why that is not known."""

    item_changes: ItemChanges | None
    problem: str | None = None
    """Why the base's data cannot be read, if no baseline stands in for it."""


@dataclass(frozen=True)
class Guard:
    """Compares one evaluation's items, checks and baseline with their earlier versions."""

    history: EvaluationHistory
    evaluation: Evaluation | None = None
    """Today's evaluation, or None if the suite no longer has it."""
    judge_identity: Callable[[], Mapping[str, Any]] = dict
    """Gives the identity of today's judge."""
    load_items: Callable[[], ItemSet] | None = None
    """Loads today's items. It is None in a quick look, which does not compare items."""
    load_base_items: Callable[[Evaluation], ItemSet] | None = None
    """Loads the items of one of the base's evaluations."""
    replacement: BaselineFile | None = None
    """The file that an update puts in place of today's baseline file."""

    @property
    def file(self) -> BaselineFile | None:
        """Today's baseline file."""
        return self.replacement or self.history.baseline_file

    @cached_property
    def todays_items(self) -> ItemSet | None:
        return self.load_items() if self.load_items else None

    @cached_property
    def baseline(self) -> Baseline | None:
        """Today's baseline, with its items under today's ids."""
        item_changes, stored = self.since_update, self._baseline_as_stored
        return item_changes.with_todays_ids(stored) if item_changes and stored else stored

    @cached_property
    def base_baseline(self) -> Baseline | None:
        """The base's baseline, with its items under today's ids."""
        item_changes, stored = self.since_base_baseline, self.base_baseline_as_stored
        return item_changes.with_todays_ids(stored) if item_changes and stored else stored

    @cached_property
    def base_baseline_as_stored(self) -> Baseline | None:
        if self._baseline_as_stored and not self.has_other_baseline_file:
            return self._baseline_as_stored
        former = self.history.base_evaluation or self.evaluation
        if not (former and former.regression):
            return None
        return Baseline.from_file(self.history.base_baseline_file, former.task)

    @cached_property
    def since_update(self) -> ItemChanges | None:
        """How today's items differ from those in today's baseline."""
        return self._changes_since(self._baseline_as_stored)

    @cached_property
    def since_base_baseline(self) -> ItemChanges | None:
        """How today's items differ from those in the base's baseline."""
        return self._changes_since(self.base_baseline_as_stored) if self.has_other_baseline_file else self.since_update

    @property
    def since_base(self) -> ItemChanges | None:
        """How today's items differ from the base's data. If that cannot be read, the base's baseline stands in."""
        return self.base_data.item_changes

    @property
    def has_other_data(self) -> bool:
        return bool(self.since_base and self.since_base.has_any)

    @property
    def edited_since_base(self) -> list[str]:
        """The ids of the edited items, if their earlier text is known, so that the second question can ask about it."""
        return self.since_base.edited if self.since_base and self.since_base.old.items else []

    def surely_edited(self, item_changes: ItemChanges | None) -> list[str]:
        """The ids of the edited items. A baseline from before format 3 cannot tell an edit from a new column."""
        return item_changes.edited if item_changes and item_changes.old.has_cells else self.edited_since_base

    @cached_property
    def has_other_baseline_file(self) -> bool:
        """Whether today's baseline file differs from the base's."""
        file, base_file = self.file, self.history.base_baseline_file
        return file != base_file and bool(base_file or self.history.base_evaluation)

    @cached_property
    def has_other_checks(self) -> bool:
        former, today = self.history.base_evaluation, self.evaluation
        return bool(former and today and former is not today and check_keys(former) != check_keys(today))

    @cached_property
    def may_have_other_data(self) -> bool:
        """Whether the dataset's keys or files differ from the base's. No data is loaded for this."""
        former, today = self.history.base_evaluation, self.evaluation
        if not (former and today):
            return False
        try:
            has_other_files = self.history.table_has_changed(former.dataset, with_media=bool(former.dataset.images))
        except DataError:  # Reading the data reports it.
            return True
        return has_other_files or (former is not today and data_keys(former) != data_keys(today))

    @cached_property
    def reasons(self) -> list[Acceptance]:
        """The reasons that were recorded since the base."""
        entries = self.file.accepted if self.file else []
        for known in self.history.base_baseline_file.accepted if self.history.base_baseline_file else ():
            if known in entries:
                entries.remove(known)
        return [*map(Acceptance.model_validate, entries)]

    @property
    def has_a_reason_under_todays_seal(self) -> bool:
        return bool(self.reasons) and self.strictness_in(self.file).get(SEALED) == self.strictness().get(SEALED)

    def accepted_ids(self, loss: str) -> set[str]:
        """The ids of the items for which a reason covers this kind of loss."""
        return {key for reason in self.reasons for lost in reason.lost if lost.loss == loss for key in lost.ids}

    @cached_property
    def judge_and_data_hash(self) -> str:
        """A reason stores this hash, to tell later whether it was given for this very judge on this very data."""
        if not self.todays_items:
            return ""
        seen = self.todays_items.seen
        columns = [seen.ids, seen.gold, seen.must_pass, seen.clusters, seen.ratings, *seen.slices.values()]
        cells = [column.tolist() for column in self.todays_items.cells.values()]
        return digest(self.judge_identity(), cells, [column.tolist() for column in columns if column is not None])[:16]

    def strictness(self, since: ItemChanges | None = None) -> Strictness:
        """How strict today's checks are. Slices get the names that they had before the changes in `since`."""
        former_slices = since.former_slices if since else {}
        return strictness.strictness_of(self.evaluation, former_slices) if self.evaluation else {}

    def strictness_in(self, file: BaselineFile | None) -> Strictness:
        """How strict the checks were when a baseline file was written."""
        if file is None:
            return {}
        if "checks" in file.header:
            return strictness.from_format_2(file.header["checks"], self.evaluation)
        # A file in format 1 shows only that there was a regression test.
        return dict(file.header.get("strictness", {SUITE: {}, REGRESSION: {}}))

    def command(self, *, with_reason: bool = False, accepting_all: bool = False) -> str:
        """The command that updates the baseline."""
        suite, base = self.history.suite_path, self.history.base
        if suite.suffix == DICT_SUFFIX:
            reason = ', accept_regression="the reason"' if with_reason else ""
            named = f', base="{base.commit[:12]}"' if base and base.flag else ""
            return f"evaluate(..., update_baseline=True{named}{reason})"
        place = next(filter(Path.exists, (suite, *suite.parents)))
        words = ["pytest", short_path(place), *([] if place == suite else ["-k", "guard"]), base.flag if base else ""]
        words += ["--judge-update-baseline", "--judge-accept-all" if accepting_all else ""]
        return shlex.join(filter(None, words)) + (' --judge-accept-regression "the reason"' if with_reason else "")

    @cached_property
    def _baseline_as_stored(self) -> Baseline | None:
        today = self.evaluation
        return Baseline.from_file(self.file, today.task) if today and today.regression else None

    def _changes_since(self, baseline: Baseline | None) -> ItemChanges | None:
        if not (baseline and self.todays_items and self.evaluation):
            return None
        return ItemChanges(ItemSet.from_baseline(baseline), self.todays_items, self.evaluation)

    @cached_property
    def base_data(self) -> _BaseData:
        former, since_baseline = self.history.base_evaluation, self.since_base_baseline
        if not (former and self.todays_items and self.load_base_items):
            return _BaseData(since_baseline)
        try:
            if since_baseline and since_baseline.has_any and not self.history.base_has_table(former.dataset):
                return _BaseData(since_baseline)
            old = (
                self.load_base_items(self.history.with_the_bases_files(former))
                if self.may_have_other_data
                else self.todays_items
            )
            return _BaseData(ItemChanges(old, self.todays_items, former))
        except DataError as error:
            if since_baseline:
                return _BaseData(since_baseline)
            if isinstance(error, GitError):
                raise
            assert self.history.base
            return _BaseData(None, self.history.base.without_the_copies_folder(str(error)))
