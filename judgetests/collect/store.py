"""Replies in SQLite, written as they arrive and never deleted."""

import dataclasses
import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from judgetests.base.errors import DataError
from judgetests.base.storing import require_known_format
from judgetests.base.wording import short_path
from judgetests.evidence.replies import Reply, Usage

FORMAT = 4

# Prices can change, so the cost is worked out from the usage each time.
_STORED_FIELDS = [field.name for field in dataclasses.fields(Reply) if field.name != "cost"]

# A reply is 'lasting' if its judge cannot change behind its name. Any other serves only its own run, which may be
# resumed while the reply is 'unfinished'. After that it is 'finished', and stays until a newer one replaces it.
_CREATE = """
CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, run TEXT, state TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX unfinished ON replies (run) WHERE state = 'unfinished';
"""
_UPGRADE_FROM = {
    0: _CREATE,
    1: f"""
        ALTER TABLE replies RENAME TO format_1;
        {_CREATE}
        INSERT INTO replies
            SELECT key, reply, NULL, CASE WHEN expires IS NULL THEN 'lasting' ELSE 'unfinished' END FROM format_1;
        DROP TABLE format_1;
    """,
    2: "",  # Since then a reply has gained optional fields.
    3: "",  # Since then a usage has gained a fourth number, the cache's writes.
}
_AMONG_KEYS = "key IN (SELECT value FROM json_each(:keys))"
_LEFT_OVER_RUN = ":run || ' left'"
"""The `run` of the replies that belong to a resumed run, and that this one has not needed."""


class Stored(NamedTuple):
    """A reply from the store, and how this run comes to have it."""

    reply: Reply
    source: Literal["this run", "lasting", "unfinished", "finished"]


class Store:
    def __init__(self, folder: Path, run_id: str, *, resume: bool = False) -> None:
        """The processes of one run share a `run_id`. Nothing is written until a reply is asked for."""
        self.folder, self._run_id, self._resume = folder, run_id, resume
        self._path = folder / "verdicts.sqlite"
        self.reuses_finished = False
        """Set by a command that measures no judge, and so may use an earlier run's replies."""

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def locked(self, judge_key: str) -> Iterator[None]:
        """Held while a judge works, so that another process waits for its replies instead of repeating them."""
        try:
            (self.folder / "locks").mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "locks" / judge_key[:32]):
                yield
        except (sqlite3.Error, OSError) as error:
            raise DataError(f"{short_path(self._path)}: the verdict store cannot be used: {error}") from None

    def get(self, keys: Collection[str]) -> dict[str, Stored]:
        """The replies that this run may use."""
        rows = self._execute(
            "SELECT key, reply, CASE WHEN run = :run THEN 'this run' ELSE state END FROM replies"
            f" WHERE {_AMONG_KEYS} AND (run = :run OR state = 'lasting' OR (state = 'unfinished' AND :resume)"
            " OR (state = 'finished' AND :finished))",
            keys,
        )
        return {key: Stored(_from_json(reply), source) for key, reply, source in rows}

    def latest(self, keys: Collection[str]) -> dict[str, Reply]:
        """The newest replies of any run. They tell what a request takes, even where their verdicts may not be used."""
        rows = self._execute(f"SELECT key, reply FROM replies WHERE {_AMONG_KEYS}", keys)
        return {key: _from_json(reply) for key, reply in rows}

    def put(self, key: str, reply: Reply, *, reusable: bool) -> None:
        row = key, _to_json(reply), self._run_id, "lasting" if reusable else "unfinished"
        self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", row)

    def amend(self, replies: Mapping[str, Reply]) -> None:
        """Rewrites replies that were put earlier, to add what became known since."""
        rows = [(_to_json(reply), key) for key, reply in replies.items()]
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("UPDATE replies SET reply = ? WHERE key = ?", rows)

    def adopt_unfinished(self, keys: Collection[str]) -> None:
        """Makes an unfinished run's replies this run's, so that they are finished when it is."""
        taken = f"state = 'unfinished' AND {_AMONG_KEYS}"
        their_runs = f"SELECT run FROM replies WHERE {taken} AND run != :run"
        self._execute(
            f"UPDATE replies SET run = {_LEFT_OVER_RUN} WHERE state = 'unfinished' AND run IN ({their_runs})", keys
        )
        self._execute(f"UPDATE replies SET run = :run WHERE {taken}", keys)

    def supersede(self, keys: Collection[str]) -> None:
        """Marks older replies as finished. This run asks afresh, so they must not be resumed along with its replies."""
        self._execute(f"UPDATE replies SET state = 'finished' WHERE state = 'unfinished' AND {_AMONG_KEYS}", keys)

    def end_run(self, *, finished: bool, partial: bool = False) -> int:
        """Closes the store, and returns how many of this run's replies only a resumed run would use.

        A `partial` run left some tests out. If it resumed only part of an earlier run, that is still unfinished.
        """
        with closing(self), suppress(DataError):  # The tests report a store that cannot be used.
            if self.exists:
                with self.locked("finish"):
                    of_this_run = "state = 'unfinished' AND run = :run"
                    left_over = f"state = 'unfinished' AND run = {_LEFT_OVER_RUN}"
                    if finished and not (partial and self._count(left_over)):
                        self._execute(f"UPDATE replies SET state = 'finished' WHERE {of_this_run}")
                    return self._count(of_this_run)
        return 0

    def close(self) -> None:
        if database := self.__dict__.pop("_database", None):
            database.close()

    def _count(self, condition: str) -> int:
        return int(self._execute(f"SELECT count(*) FROM replies WHERE {condition}").fetchone()[0])

    def _execute(self, statement: str, keys: Collection[str] = ()) -> sqlite3.Cursor:
        parameters = {"run": self._run_id, "resume": self._resume, "keys": json.dumps(list(keys))}
        return self._database.execute(statement, parameters | {"finished": self.reuses_finished})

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
            if version < FORMAT:
                database.executescript(f"BEGIN; {_UPGRADE_FROM[version]} PRAGMA user_version = {FORMAT}; COMMIT;")
                ignore = self.folder / ".gitignore"
                if not ignore.exists():
                    ignore.write_text("/verdicts.sqlite*\n/locks/\n/.gitignore\n")
        return database


def _to_json(reply: Reply) -> str:
    fields = {name: getattr(reply, name) for name in _STORED_FIELDS}
    return json.dumps({name: value for name, value in fields.items() if value is not None})


def _from_json(text: str) -> Reply:
    fields = json.loads(text)
    usage = fields.pop("usage", None)
    return Reply(**fields, usage=usage and Usage(*usage))
