"""A baseline's file: a checksum, a header, and then one sorted line for each item.

For a judge that is gone or has no regression test, the header alone records what was accepted.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.base.storing import require_known_format, write_whole
from judgetests.base.text_files import read_text
from judgetests.base.wording import short_path

FORMAT = 3


@dataclass(frozen=True)
class BaselineFile:
    header: Mapping[str, Any]
    item_lines: Sequence[str] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        first, *lines = [line for line in read_text(path, 1024).split("\n") if line.strip()] or [""]
        try:
            stamp = json.loads(first)
            version, checksum = int(stamp["format"]), stamp.get("checksum")
        except (ValueError, TypeError, KeyError):
            version, checksum = FORMAT, None
        require_known_format(path, version, FORMAT)
        if checksum != digest(lines)[:16]:
            raise DataError(
                f"{short_path(path)}: the baseline does not match its checksum, so it was edited or badly merged. "
                "Restore one whole version of it, such as the main branch's, and update from there."
            )
        entries = (json.loads(line) for line in lines if not line.startswith('{"id"'))
        header = {key: value for entry in entries for key, value in entry.items()}
        return cls(header, [line for line in lines if line.startswith('{"id"')])

    @classmethod
    def empty(cls) -> Self:
        return cls({"strictness": {}})

    @property
    def accepted(self) -> list[Mapping[str, Any]]:
        """Each reason that was given, with what it was given for."""
        return list(self.header.get("accepted", ()))

    def with_guard_header(self, strictness: Mapping[str, Any], accepted: Sequence[Mapping[str, Any]]) -> Self:
        """The file with what the guard needs: how strict the checks are, and the reasons that were given."""
        header = {key: value for key, value in self.header.items() if key != "checks"}  # Format 2's strictness.
        return replace(self, header=header | {"strictness": strictness, "accepted": list(accepted)})

    def text(self) -> str:
        lines = [json.dumps({key: value}, allow_nan=False) for key, value in self.header.items()] + [*self.item_lines]
        # Any two updates differ on this line, so git reports a conflict rather than blend them.
        return "\n".join([json.dumps({"format": FORMAT, "checksum": digest(lines)[:16]}), *lines, ""])

    def write(self, path: Path) -> None:
        try:
            write_whole(path, self.text().encode())
        except OSError as error:
            raise DataError(f"{short_path(path)}: cannot be written: {error.strerror}") from None
