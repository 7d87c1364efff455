"""Replies in SQLite, written as they arrive."""

import dataclasses
import json
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from judgetests.errors import DataError
from judgetests.judges.replies import Reply
from judgetests.storing import require_known_format
from judgetests.wording import short_path

FORMAT = 1
RESUME_WITHIN_SECONDS = 24 * 3600

# Usage belongs to the run that paid for it.
_STORED = [field.name for field in dataclasses.fields(Reply) if field.name != "usage"]

# `expires` is null for a reply that is kept for good. `done_in` names the run that has no more use for it.
_SCHEMA = f"""
CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, expires REAL, done_in TEXT) WITHOUT ROWID;
CREATE INDEX expiring ON replies (expires) WHERE expires IS NOT NULL;
PRAGMA user_version = {FORMAT};
"""


class Store:
    def __init__(self, folder: Path, run_id: str) -> None:
        """The processes of one run share a `run_id`. Nothing is written until a reply is asked for."""
        self._folder, self._run_id = folder, run_id
        self._path = folder / "verdicts.sqlite"

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def locked(self, judge_key: str) -> Iterator[None]:
        """Held while a judge works, so that another process waits for its replies instead of repeating them."""
        try:
            (self._folder / "locks").mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "locks" / judge_key[:32]):
                yield
        except (sqlite3.Error, OSError) as error:
            raise DataError(f"{short_path(self._path)}: the verdict store cannot be used: {error}") from None

    def get(self, keys: Collection[str]) -> dict[str, Reply]:
        rows = self._database.execute(
            "SELECT key, reply FROM replies WHERE key IN (SELECT value FROM json_each(?))"
            " AND (expires IS NULL OR expires > ?)",
            (json.dumps(list(keys)), time.time()),
        )
        return {key: Reply(**json.loads(reply)) for key, reply in rows}

    def put(self, key: str, reply: Reply, *, reusable: bool) -> None:
        expires = None if reusable else time.time() + RESUME_WITHIN_SECONDS
        fields = {name: value for name in _STORED if (value := getattr(reply, name)) is not None}
        self._database.execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?, ?, NULL)", (key, json.dumps(fields), expires)
        )

    def count_resumed(self, keys: Collection[str]) -> int:
        """How many of these replies were left by another run that did not finish."""
        (resumed,) = self._database.execute(
            "SELECT count(*) FROM replies WHERE expires > ? AND done_in IS NOT ?"
            " AND key IN (SELECT value FROM json_each(?))",
            (time.time(), self._run_id, json.dumps(list(keys))),
        ).fetchone()
        return int(resumed)

    def mark_done(self, keys: Collection[str]) -> None:
        self._mark(keys, self._run_id)

    def mark_unfinished(self, keys: Collection[str]) -> None:
        self._mark(keys, None)

    def _mark(self, keys: Collection[str], done_in: str | None) -> None:
        self._database.execute(
            "UPDATE replies SET done_in = ? WHERE expires IS NOT NULL AND key IN (SELECT value FROM json_each(?))",
            (done_in, json.dumps(list(keys))),
        )

    def finish_run(self) -> None:
        """Drops the replies that were kept only in case this run was interrupted."""
        if self.exists:
            with suppress(DataError), self.locked("finish"):  # A store that cannot be used holds nothing stale.
                self._database.execute(
                    "DELETE FROM replies WHERE expires IS NOT NULL AND (done_in = ? OR expires <= ?)",
                    (self._run_id, time.time()),
                )
            self.close()

    def close(self) -> None:
        if database := self.__dict__.pop("_database", None):
            database.close()

    @cached_property
    def _database(self) -> sqlite3.Connection:
        with self.locked("create"):
            database = sqlite3.connect(self._path, timeout=60, isolation_level=None)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                database.close()
            require_known_format(self._path, version, FORMAT)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            if version == 0:
                database.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
                if not (ignore := self._folder / ".gitignore").exists():
                    ignore.write_text("/verdicts.sqlite*\n/locks/\n/.gitignore\n")
        return database
