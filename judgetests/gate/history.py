"""Matches each judge on each dataset with what its baseline and the base commit say of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from judgetests.gate.guard import AtBase, Guard
from judgetests.gate.loosening import NO_CHECKS
from judgetests.git import Base
from judgetests.suite.declared import Declared, declared_in
from judgetests.suite.detect import SUFFIXES, is_suite
from judgetests.suite.plan import BASELINES


@dataclass(frozen=True)
class Folder:
    """The suites that share one baselines/ folder."""

    guards: dict[Path, Guard]
    """By each one's own baseline, for what the suites declare today."""
    removed: list[Guard]
    """For what they no longer declare."""
    unused: list[Path]
    """Baselines that guard nothing."""


class History:
    def __init__(self, find_base: Callable[[], Base | None] = lambda: None) -> None:
        self._find_base = find_base
        self._folders: dict[Path, Folder] = {}

    @cached_property
    def base(self) -> Base | None:
        return self._find_base()

    def close(self) -> None:
        if base := self.__dict__.get("base"):
            base.close()

    def folder(self, path: Path) -> Folder:
        if path not in self._folders:
            self._folders[path] = self._read(path)
        return self._folders[path]

    def folders_under(self, tree: Path) -> set[Path]:
        """Those that had a suite at the base."""
        return {suite.parent for suite, _ in self._suites_at_base(self.base.files(tree) if self.base else ())}

    def _read(self, folder: Path) -> Folder:
        base = self.base
        today = {path: declared_in(path, path) for path in sorted(folder.glob("*")) if is_suite(path)}
        live = [cell for cells in today.values() for cell in cells or ()]
        before: dict[Path, Declared] = {}
        for path, copy in self._suites_at_base(
            path for path in (base.files(folder) if base else ()) if path.parent == folder
        ):
            cells = today[path] if copy == path else declared_in(copy, path)
            before |= {cell.baseline_paths[0]: cell for cell in cells or ()}

        guards, carried_over = {}, set()
        for cell in live:
            former = next((before[path] for path in cell.baseline_paths if path in before), None)
            guards[cell.baseline_paths[0]] = Guard(cell, self._at_base(former, cell))
            carried_over.add(former.baseline_paths[0] if former else None)

        # A suite that cannot be read fails by itself, and what it declares is not known.
        broken = {path.stem for path, cells in today.items() if cells is None}
        files = [path for path in sorted(folder.glob(f"{BASELINES}/*/*.jsonl")) if path.parent.name not in broken]
        gone = {
            path: cell for path, cell in before.items() if path not in carried_over and path.parent.name not in broken
        }
        named = {path for cell in [*live, *gone.values()] for path in cell.baseline_paths}
        strays = [path for path in files if path not in named and not (base and base.copy_of(path) == path)]
        stems = {path.stem: path for path in today}
        removed = [
            *(
                Guard(
                    replace(cell, suite_path=stems.get(path.parent.name, cell.suite_path), checks=NO_CHECKS),
                    self._at_base(cell, cell),
                )
                for path, cell in gone.items()
            ),
            *(Guard(_left_behind(path, stems)) for path in strays),
        ]
        in_use = {guard.source for guard in [*guards.values(), *removed]}
        return Folder(guards, removed, [path for path in files if path not in in_use])

    def _suites_at_base(self, paths: Iterable[Path]) -> list[tuple[Path, Path]]:
        """Each with a file that has its content."""
        copies = ((path, self.base and self.base.copy_of(path)) for path in paths if path.suffix.lower() in SUFFIXES)
        return [(path, copy) for path, copy in copies if copy and is_suite(copy)]

    def _at_base(self, former: Declared | None, cell: Declared) -> AtBase:
        if (base := self.base) is None:
            return AtBase()
        baseline = next(filter(None, map(base.copy_of, (former or cell).baseline_paths)), None)
        return AtBase(
            former.checks if former else None, baseline, "" if base.is_head else f"--judge-base={base.commit[:12]}"
        )


def _left_behind(path: Path, suites: dict[str, Path]) -> Declared:
    """What a baseline's name says of the judge that it was for."""
    stem = path.parent.name
    judge, _, dataset = path.stem.rpartition("-")
    return Declared(suites.get(stem, path.parents[2] / f"{stem}.yaml"), judge, dataset, NO_CHECKS, (path,))
