"""A store in one SQLite file."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from debategraph.checkpoints.store import FORMAT_VERSION, Row, Store
from debategraph.errors import StoreError

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore

_SETTINGS = (
    "page_size = 8192",  # replies of a few kB would leave small pages half empty
    "auto_vacuum = INCREMENTAL",  # so that the space of finished checkpoints can be given back
    "journal_mode = WAL",  # readers never wait for a run
)
"""These stay with the file."""
_CONNECTION_SETTINGS = (
    "synchronous = NORMAL",  # a commit outlives a killed process, and costs no disk flush
    "cache_size = -8000",  # kB, which keeps the index of a large run's calls in memory
)


def _open(name: str | Path, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(name, timeout=30, isolation_level=None, check_same_thread=False, uri=uri)


def _open_read_only(path: Path) -> sqlite3.Connection:
    """To read a database in WAL mode, SQLite would make its log and the log's index where they are missing."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not Path(f"{path}-wal").exists():
        return _open(f"{uri}&immutable=1", uri=True)
    if Path(f"{path}-shm").exists():
        return _open(uri, uri=True)
    # With no index there is no writer, so no lock is needed, and the index can be built in memory.
    database = _open(f"{uri}&vfs={'win32' if os.name == 'nt' else 'unix'}-none", uri=True)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


class SqliteStore(Store):
    def __init__(self, path: Path, *, write: bool = True, migrate: bool = True, temporary: bool = False) -> None:
        """A reader may be given a file or a folder that cannot be written. One that does not `migrate` reads calls.

        A `temporary` store makes nothing at `path`, and is gone when it is closed.
        """
        super().__init__()
        self.path, self._temporary = path, temporary
        self._read_only = not write and not all(os.access(each, os.W_OK) for each in (path, path.parent))
        self._connect()
        try:
            if not migrate:
                self._version()
                return
            if self._read_only and self._needs_migration():
                self._switch_to_copy()
            if not self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
                for setting in _SETTINGS:
                    self.query(f"PRAGMA {setting}")
            for setting in _CONNECTION_SETTINGS:
                self.query(f"PRAGMA {setting}")
            self.migrate()
        except BaseException:
            self._db.close()
            raise

    def _connect(self) -> None:
        self._lock = threading.RLock()
        try:
            self._db = _open_read_only(self.path) if self._read_only else _open("" if self._temporary else self.path)
        except sqlite3.Error as error:
            raise self.explain(error) from error

    def _needs_migration(self) -> bool:
        return not self.query("SELECT 1 FROM sqlite_master WHERE name = 'meta'") or self._version() < FORMAT_VERSION

    def _switch_to_copy(self) -> None:
        """Goes on with a temporary file that can be migrated, and that SQLite deletes when it is closed."""
        with closing(self._db) as original:
            self._db = _open("")
            try:
                original.backup(self._db)
            except sqlite3.Error as error:
                raise self.explain(error) from error

    def after_fork(self) -> None:
        """SQLite forbids a child to use its parent's connection, and even to close it."""
        self._inherited = self._db
        self._connect()

    def check(self) -> None:
        """Reads the whole file, so that nothing is written into one that is damaged."""
        if (found := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self.damaged(found.splitlines()[-1])

    def damaged(self, reason: object) -> StoreError:
        return StoreError(
            f"Cannot use {self.path}: {reason}. The file is damaged, and was left as it is. Restore a copy, or save "
            f"what can be read with: sqlite3 {self.path.name} .recover | sqlite3 recovered.db"
        )

    def explain(self, error: Exception) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            fix = "The disk may be full. Free some space and resume: what was stored is safe."
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self.damaged(error)
        elif str(error).startswith("Could not decode"):
            return self.damaged("a row is not UTF-8")
        elif name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            fix = "Another program holds it for writing. Close that program and try again."
        else:
            fix = "Check that the folder exists and can be written."
        return StoreError(f"Cannot use {self.path}: {error}. {fix}")

    def query(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._lock:
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self.explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.rollback()

    def saver(self) -> "BaseCheckpointSaver[Any]":
        from langgraph.checkpoint.sqlite import SqliteSaver

        class Saver(SqliteSaver):
            def cursor(self, transaction: bool = True) -> Any:
                return super().cursor(transaction=False)  # the connection commits by itself, or in `transaction`

        saver = Saver(self._db)
        saver.lock = self._lock  # type: ignore[assignment]  # one connection, so one lock
        return saver

    def memory(self) -> "BaseStore":
        from langgraph.store.sqlite import SqliteStore as LangGraphStore

        memory = LangGraphStore(self._db)
        memory.lock = self._lock  # type: ignore[assignment]
        return memory

    def close(self) -> None:
        with self._lock:
            # Only a writer tidies up, and a full disk must not hide the error that it has already raised.
            if self._db.total_changes:
                with suppress(sqlite3.Error):
                    self._db.executescript("PRAGMA incremental_vacuum")
            self._db.close()
