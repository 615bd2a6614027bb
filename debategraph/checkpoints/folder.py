"""A run's folder: where its store is, and the lock that keeps a second writer out."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from debategraph.checkpoints.sqlite import SqliteStore
from debategraph.checkpoints.store import Store
from debategraph.errors import InputError

RUN_FILE, CACHE_FILE, LOCK_FILE = "run.db", "cache.db", "run.lock"


@contextmanager
def open_store(folder: Path, *, write: bool = False, create: bool = False, url: str | None = None) -> Iterator[Store]:
    """Readers need no lock, so a report can be made during a run. `url` names a database other than the folder's."""
    if create:
        _make(folder)
    elif not (folder / RUN_FILE).is_file():
        raise InputError(f"{folder} is not a run: it has no {RUN_FILE}. Give the folder that `run --out` named.")
    with ExitStack() as held:
        if write or create:
            held.enter_context(_locked(folder))
        yield held.enter_context(closing(SqliteStore(folder / RUN_FILE)))


def open_cache(folder: Path) -> Store:
    """Replies that runs share. Any number of runs may use it at once."""
    _make(folder)
    return SqliteStore(folder / CACHE_FILE)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another place.") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system lets go of this lock when its process dies, however that happens."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK_FILE, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is working on {folder}. Wait for it or stop it; `report` and `export` work meanwhile."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose a folder that you can write.") from None
    try:
        yield
    finally:
        lock.release()
