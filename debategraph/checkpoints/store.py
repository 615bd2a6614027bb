"""The tables of a run, in the SQL that SQLite and PostgreSQL share. docs/stored-format.md describes them."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import orjson

from debategraph.checkpoints import prompts, transcripts
from debategraph.checkpoints.prompt_texts import PromptTexts
from debategraph.checkpoints.records import Grade, Job, Result, Spent, is_correct
from debategraph.checkpoints.reply import Reply, vectors_hash
from debategraph.errors import InputError, StoreError
from debategraph.images import Image
from debategraph.state import Call, Turn, with_token_details

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore

P = ParamSpec("P")
T = TypeVar("T")
Row = Sequence[Any]

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE items (dataset TEXT, id TEXT, position INTEGER NOT NULL, gold TEXT, item TEXT NOT NULL,"
        " PRIMARY KEY (dataset, id))",
        "CREATE INDEX items_in_order ON items (dataset, position)",
        "CREATE TABLE images (hash TEXT PRIMARY KEY, media_type TEXT NOT NULL, data {bytes} NOT NULL)",
        "CREATE TABLE calls (key TEXT PRIMARY KEY, model TEXT NOT NULL, paid INTEGER NOT NULL, input_tokens INTEGER,"
        " output_tokens INTEGER, assumed_tokens INTEGER, seconds DOUBLE PRECISION NOT NULL, text TEXT NOT NULL,"
        " extra TEXT)",
        "CREATE TABLE results (dataset TEXT, item TEXT, method TEXT, model TEXT, repeat INTEGER, status TEXT NOT NULL,"
        " correct INTEGER, calls INTEGER, input_tokens INTEGER, output_tokens INTEGER, seconds DOUBLE PRECISION,"
        " error TEXT, grade TEXT, verdict TEXT NOT NULL, PRIMARY KEY (dataset, item, method, model, repeat))",
    ),
    (
        "ALTER TABLE calls ADD COLUMN prompt TEXT",
        "CREATE TABLE prompt_texts (key TEXT PRIMARY KEY, text {bytes} NOT NULL)",
        "CREATE TABLE vectors (hash TEXT PRIMARY KEY, data {bytes} NOT NULL)",
        "CREATE TABLE unanswered (model TEXT NOT NULL, assumed_tokens INTEGER NOT NULL)",
    ),
)
"""Entry n takes a store from format version n to n + 1. Never edit one that was released: add another."""

FORMAT_VERSION = len(MIGRATIONS)
PAGE = 200
"""How many rows one query names, which bounds memory and stays under every database's limit on parameters."""

_JOB = "dataset, item, method, model, repeat"
_CALL = "key, model, input_tokens, output_tokens, seconds, text"
_IS_JOB = "dataset = ? AND item = ? AND method = ? AND model = ? AND repeat = ?"
_IS_CELL = "dataset = ? AND method = ? AND model = ?"
_REPLY_EXTRAS = (
    "flags",
    "reasoning",
    "logprobs",
    "tool_calls",
    "cached_tokens",
    "reasoning_tokens",
    "echo",
    "inner_calls",
)
_INNER_MODEL = "inner_model:"


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY).decode()


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _flag(value: bool | None) -> int | None:
    return None if value is None else int(value)


class Store(ABC):
    """Safe to use from several threads. Every method raises `StoreError` if the database fails."""

    remote: bool = False
    """Whether a query may wait for a network, and so must leave the event loop."""
    bytes_type: str = "BLOB"
    count_in_extra: str = "json_extract(extra, '$.{}')"
    """The SQL for a count of this name in a call's `extra`."""

    def __init__(self) -> None:
        self.prompt_texts = PromptTexts(self.query)

    @abstractmethod
    def query(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        """Runs one statement with `?` for each value. Outside `transaction` it commits at once."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def saver(self) -> "BaseCheckpointSaver[Any]":
        """LangGraph's own sync saver, on this database."""

    @abstractmethod
    def memory(self) -> "BaseStore":
        """LangGraph's own sync store, on this database, for what agents remember across questions."""

    @abstractmethod
    def explain(self, error: Exception) -> StoreError:
        """An error of the database's driver, with its likely cause and fix."""

    @abstractmethod
    def close(self) -> None: ...

    async def off_loop(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls one of this store's methods from async code."""
        return await asyncio.to_thread(work, *args, **kwargs) if self.remote else work(*args, **kwargs)

    def damaged(self, reason: object) -> StoreError:
        return StoreError(f"The run's store is damaged: {reason}. Restore it from a copy.")

    def _loaded(self, text: str) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise self.damaged(f"a row is not JSON ({error})") from None

    def migrate(self) -> None:
        """Brings an empty or older store to today's format."""
        self.query("CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        if self._version() == FORMAT_VERSION:
            return
        with self.transaction():
            for statements in MIGRATIONS[self._version() :]:
                for statement in statements:
                    self.query(statement.format(bytes=self.bytes_type))
            self.put_meta("format_version", FORMAT_VERSION)

    def _version(self) -> int:
        version: int = self.meta("format_version") or 0
        if version > FORMAT_VERSION:
            raise InputError(
                f"This run has format version {version}, and this debategraph reads up to {FORMAT_VERSION}. "
                "Upgrade debategraph to open it."
            )
        return version

    def meta(self, key: str) -> Any:
        rows = self.query("SELECT value FROM meta WHERE key = ?", [key])
        return self._loaded(rows[0][0]) if rows else None

    def put_meta(self, key: str, value: object) -> None:
        self.query(
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", [key, _json(value)]
        )

    def put_items(self, dataset: str, items: Iterable[Mapping[str, Any]]) -> None:
        """Makes these the data set's items, in this order. Each has an `id` and may have a `gold`."""
        with self.transaction():
            self.query("DELETE FROM items WHERE dataset = ?", [dataset])
            for position, item in enumerate(items):
                rest = {name: value for name, value in item.items() if name not in ("id", "gold")}
                row = [dataset, item["id"], position, item.get("gold"), _json(rest)]
                self.query("INSERT INTO items VALUES (?, ?, ?, ?, ?)", row)

    def append_item(self, dataset: str, id: str, fields: Mapping[str, Any]) -> int:
        """Adds an item with no gold at the end, and gives the data set's size. Call it in a `transaction`."""
        size: int = self.query("SELECT COALESCE(MAX(position) + 1, 0) FROM items WHERE dataset = ?", [dataset])[0][0]
        self.query("INSERT INTO items VALUES (?, ?, ?, NULL, ?)", [dataset, id, size, _json(fields)])
        return size + 1

    def items(self, dataset: str) -> Iterator[dict[str, Any]]:
        start = 0
        sql = "SELECT id, gold, item FROM items WHERE dataset = ? AND position >= ? ORDER BY position LIMIT ?"
        while rows := self.query(sql, [dataset, start, PAGE]):
            yield from ({"id": id_, "gold": gold, **self._loaded(rest)} for id_, gold, rest in rows)
            start += len(rows)

    def put_image(self, image: Image) -> None:
        row = [image.hash, image.media_type, image.data]
        self.query("INSERT INTO images VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row)

    def image(self, hash_: str) -> Image | None:
        rows = self.query("SELECT data, media_type FROM images WHERE hash = ?", [hash_])
        return Image(bytes(rows[0][0]), rows[0][1]) if rows else None

    def vectors(self, hash_: str) -> bytes | None:
        rows = self.query("SELECT data FROM vectors WHERE hash = ?", [hash_])
        if rows and vectors_hash(bytes(rows[0][0])) != hash_:
            raise self.damaged(f"the vectors {hash_} have changed")
        return bytes(rows[0][0]) if rows else None

    def put_call(
        self,
        key: str,
        model: str,
        reply: Reply,
        prompt: tuple[Sequence[Mapping[str, Any]], prompts.Quotes] | None = None,
        *,
        paid: bool = True,
        assumed_tokens: int = 0,
    ) -> Reply:
        """Returns the reply that stands, which is an earlier one if another process stored this key first."""
        extra = {name: value for name in _REPLY_EXTRAS if (value := getattr(reply, name)) not in (None, "", [])}
        if reply.vectors:  # before the call, so that no stored call lacks them
            extra["vectors"] = vectors_hash(reply.vectors)
            self.query("INSERT INTO vectors VALUES (?, ?) ON CONFLICT DO NOTHING", [extra["vectors"], reply.vectors])
        row = [key, model, int(paid), reply.input_tokens, reply.output_tokens, assumed_tokens or None, reply.seconds]
        row += [reply.text, _json(extra) if extra else None, prompt and self.prompt_texts.put(*prompt)]
        added = self.query(f"INSERT INTO calls VALUES ({placeholders(row)}) ON CONFLICT DO NOTHING RETURNING 1", row)
        if not added:
            return self.call(key) or reply
        if prompt:
            self.prompt_texts.remember(reply.text, key)
        return reply

    def put_unanswered(self, model: str, assumed_tokens: int) -> None:
        """Records a request that got no reply and may have been billed."""
        self.query("INSERT INTO unanswered VALUES (?, ?)", [model, assumed_tokens])

    def put_inner_model(self, model: str, price: Sequence[float] | None) -> None:
        """Records a model that a seat's own code called, of which the plan could not know."""
        self.put_meta(f"{_INNER_MODEL}{model}", price)

    def inner_models(self) -> dict[str, list[float] | None]:
        """Their prices."""
        rows = self.query("SELECT key, value FROM meta WHERE key LIKE ?", [f"{_INNER_MODEL}%"])
        return {key.removeprefix(_INNER_MODEL): self._loaded(price) for key, price in rows}

    def prompt(self, key: str) -> list[dict[str, Any]] | None:
        """The messages of a call. None where they were not recorded."""
        rows = self.query("SELECT prompt FROM calls WHERE key = ?", [key])
        return self.prompt_texts.get(rows[0][0]) if rows and rows[0][0] else None

    def call(self, key: str) -> Reply | None:
        rows = self.query("SELECT text, input_tokens, output_tokens, seconds, extra FROM calls WHERE key = ?", [key])
        if not rows:
            return None
        text, input_tokens, output_tokens, seconds, extra = rows[0]
        extras = self._loaded(extra) if extra else {}
        if "logprobs" in extras:
            extras["logprobs"] = [tuple(pair) for pair in extras["logprobs"]]
        if hash_ := extras.get("vectors"):
            extras["vectors"] = self.vectors(hash_)
            if extras["vectors"] is None:
                raise self.damaged(f"the vectors of call {key} are gone")
        return Reply(text, input_tokens, output_tokens, seconds, **extras, stored=True)

    def spent(self) -> dict[str, Spent]:
        """By model: the calls that this run made itself, judges included."""
        rows = self.query(
            "SELECT model, SUM(answered), SUM(input_tokens), SUM(output_tokens),"
            " SUM(CASE WHEN input_tokens IS NULL OR output_tokens IS NULL THEN 1 ELSE 0 END), SUM(assumed_tokens),"
            " SUM(1 - answered)"
            " FROM (SELECT model, 1 AS answered, input_tokens, output_tokens, assumed_tokens FROM calls WHERE paid = 1"
            " UNION ALL SELECT model, 0, 0, 0, assumed_tokens FROM unanswered) AS sent GROUP BY model ORDER BY model"
        )
        return {model: Spent(*(int(count or 0) for count in counts)) for model, *counts in rows}

    def token_details(self) -> dict[str, tuple[int, int]]:
        """By model: the cached and the reasoning tokens among those `spent`."""
        rows = self.query(  # grouping the calls themselves would sort all their thinking
            "WITH counts (model, cached, reasoning) AS MATERIALIZED"
            f" (SELECT model, {self._detail_columns()} FROM calls WHERE paid = 1 AND extra IS NOT NULL)"
            " SELECT model, SUM(cached), SUM(reasoning) FROM counts GROUP BY model"
        )
        return {model: (int(cached or 0), int(reasoning or 0)) for model, cached, reasoning in rows}

    def _detail_columns(self) -> str:
        return ", ".join(map(self.count_in_extra.format, ("cached_tokens", "reasoning_tokens")))

    def _stored_calls(self, keys: Iterable[str]) -> dict[str, transcripts.StoredCall]:
        wanted = list(dict.fromkeys(keys))
        found: dict[str, transcripts.StoredCall] = {}
        for start in range(0, len(wanted), PAGE):
            page = wanted[start : start + PAGE]
            sql = f"SELECT {_CALL}, {self._detail_columns()} FROM calls WHERE key IN ({placeholders(page)})"
            for key, model, sent, written, took, text, cached, reasoning in self.query(sql, page):
                call: Call = {
                    "key": key,
                    "model": model,
                    "input_tokens": sent,
                    "output_tokens": written,
                    "seconds": took,
                }
                found[key] = with_token_details(call, cached, reasoning), text
        return found

    def put_result(self, result: Result) -> None:
        """Adds a result, or replaces a failed one. A debate that is done stays as it is."""
        verdict = result.verdict
        texts = {key: turn["text"] for turn in verdict["turns"] if (key := self._recent_reply(turn))}
        others = (call["key"] for turn in verdict["turns"] for call in turn["calls"] if call["key"] not in texts)
        texts |= {key: text for key, (_, text) in self._stored_calls(others).items()}
        values = {
            "status": result.status,
            "correct": _flag(is_correct(result.grade)),
            "calls": verdict["calls"],
            "input_tokens": verdict["input_tokens"],
            "output_tokens": verdict["output_tokens"],
            "seconds": verdict["seconds"],
            "error": result.error,
            "grade": result.grade and _json({**result.grade, "marks": result.marks} if result.marks else result.grade),
            "verdict": _json(transcripts.pack(verdict, texts)),
        }
        row = [*result.job, *values.values()]
        updates = ", ".join(f"{name} = excluded.{name}" for name in values)
        self.query(
            f"INSERT INTO results ({_JOB}, {', '.join(values)}) VALUES ({placeholders(row)})"
            f" ON CONFLICT ({_JOB}) DO UPDATE SET {updates} WHERE results.status = 'failed'",
            row,
        )

    def _recent_reply(self, turn: Turn) -> str | None:
        """The key of the turn's last call, if its reply is known to be stored and to be the turn's text."""
        key = turn["calls"][-1]["key"] if turn["calls"] else None
        return key if self.prompt_texts.recent_key(turn["text"]) == key else None

    def put_grade(self, job: Job, grade: Grade) -> None:
        row = [_flag(is_correct(grade)), _json(grade), *job]
        self.query(f"UPDATE results SET correct = ?, grade = ? WHERE {_IS_JOB}", row)

    def reset_grades(self, grade: Grade) -> None:
        """Gives every finished debate this grade, which is neither right nor wrong."""
        self.query("UPDATE results SET correct = NULL, grade = ? WHERE status = 'done'", [_json(grade)])

    def copy_results(self, dataset: str, method: str, model: str, to: str) -> None:
        """Gives a cell's results to the method `to` as well."""
        rest = (
            "item, model, repeat, status, correct, calls, input_tokens, output_tokens, seconds, error, grade, verdict"
        )
        self.query(
            f"INSERT INTO results (method, dataset, {rest}) SELECT ?, dataset, {rest} FROM results WHERE {_IS_CELL}",
            [to, dataset, method, model],
        )

    def delete_result(self, job: Job) -> None:
        self.query(f"DELETE FROM results WHERE {_IS_JOB}", job)

    def delete_results(self, dataset: str, method: str, model: str) -> None:
        """The calls of the cell stay."""
        self.query(f"DELETE FROM results WHERE {_IS_CELL}", [dataset, method, model])

    def results(self, dataset: str, items: Sequence[str]) -> list[Result]:
        """Every result for these items, which number at most `PAGE`, in no set order."""
        rows = self.query(
            f"SELECT {_JOB}, error, grade, verdict FROM results WHERE dataset = ? AND item IN ({placeholders(items)})",
            [dataset, *items],
        )
        packed = [self._loaded(row[-1]) for row in rows]
        stored = self._stored_calls(key for verdict in packed for key in transcripts.call_keys(verdict))
        grades = [row[-2] and self._loaded(row[-2]) for row in rows]
        try:
            return [
                Result(Job(*job), transcripts.unpack(verdict, stored), grade, error, grade and grade.pop("marks", None))
                for (*job, error, _, _), verdict, grade in zip(rows, packed, grades, strict=True)
            ]
        except KeyError as error:
            raise StoreError(
                f"A transcript refers to call {error}, which is gone from the calls table. Restore the run from a copy."
            ) from None

    def done(self, dataset: str, items: Sequence[str]) -> dict[Job, bool | None]:
        """The finished debates of these items, which number at most `PAGE`, and whether each was right."""
        rows = self.query(
            f"SELECT {_JOB}, correct FROM results WHERE status = 'done'"
            f" AND dataset = ? AND item IN ({placeholders(items)})",
            [dataset, *items],
        )
        return {Job(*job): None if correct is None else bool(correct) for *job, correct in rows}

    def open_grades(self, dataset: str, items: Sequence[str]) -> dict[Job, Grade]:
        """The grades of these items, which number at most `PAGE`, that say neither right nor wrong."""
        rows = self.query(
            f"SELECT {_JOB}, grade FROM results"
            f" WHERE correct IS NULL AND grade IS NOT NULL AND dataset = ? AND item IN ({placeholders(items)})",
            [dataset, *items],
        )
        return {Job(*job): self._loaded(grade) for *job, grade in rows}

    def started(self, dataset: str) -> set[str]:
        """The items that have a finished or failed debate."""
        return {item for (item,) in self.query("SELECT DISTINCT item FROM results WHERE dataset = ?", [dataset])}

    def is_unused(self) -> bool:
        """Whether no reply and no finished debate is stored, so that nothing can be lost or mixed."""
        done = "SELECT 1 FROM results WHERE status = 'done' LIMIT 1"
        return not self.query("SELECT 1 FROM calls LIMIT 1") and not self.query(done)

    def forget_plan(self) -> None:
        """Empties a store that `is_unused`."""
        with self.transaction():
            for table in ("items", "images", "results", "unanswered"):
                self.query(f"DELETE FROM {table}")
            self.query("DELETE FROM meta WHERE key <> 'format_version'")
