"""What is on record for one evaluation: its baseline file, and what the base commit has."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.gate.baselines.file import BaselineFile
from judgetests.suite.declared import Checks, Declared
from judgetests.suite.evaluation import baseline_source


@dataclass(frozen=True)
class AtBase:
    """What the base commit has under the same name, or an earlier one."""

    checks: Checks | None = None
    baseline: Path | None = None
    flag: str = ""
    """What tells another run to take the same base."""
    lost_items: tuple[str, ...] = ()
    """Those of its dataset that are gone, where no baseline lists them."""
    other_items: Declared | None = None
    """It reads the base's version of the dataset, where that differs and no baseline lists the items."""


@dataclass(frozen=True)
class Recorded:
    today: Declared
    at_base: AtBase = field(default_factory=AtBase)

    @property
    def path(self) -> Path:
        return self.today.baseline_paths[0]

    @cached_property
    def source(self) -> Path:
        return baseline_source(self.today.baseline_paths)

    @cached_property
    def file(self) -> BaselineFile | None:
        return BaselineFile.read(self.source) if self.source.exists() else None

    @cached_property
    def base_file(self) -> BaselineFile | None:
        with suppress(DataError):  # A change can mend a file that was damaged before it, with a reason.
            if self.at_base.baseline == self.source:
                return self.file
            return BaselineFile.read(self.at_base.baseline) if self.at_base.baseline else None
        return None
