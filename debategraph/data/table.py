"""Rows as every reader gives them: cells by column name, and the place that an error should point to."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from pathlib import Path
from typing import Any, TypeVar

from debategraph.errors import DataError
from debategraph.text import plural, without_surrogates

T = TypeVar("T")

MAX_BYTES = 2 << 30
MAX_LINE_BYTES = 32 << 20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_TEXT = 5_000_000

_COMBINING = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class LazyCell:
    """A cell that is worked out only if it is used: an image's bytes, or a fault that an unused column may keep."""

    value: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class RoundedCell:
    """A number that a sheet shows with fewer digits than it holds."""

    value: float | str
    shown: str


def error_cell(reason: str) -> LazyCell:
    def fail() -> None:
        raise DataError(reason)

    return LazyCell(fail)


@dataclass(frozen=True)
class Origin:
    """Where rows come from."""

    label: str
    unit: str = "row"
    path: Path | None = None
    """None for rows that are not from a file of this machine."""
    delimiter: str | None = None


@dataclass(slots=True)
class Row:
    """One record. Columns are asked for by `column_key`, so "Correct Answer" is `correct_answer`."""

    cells: dict[str, Any]
    origin: Origin
    number: int
    """The line or row, as an editor counts it."""
    index: int = 0
    """The place among the data set's rows, from 0."""
    remarks: list[str] = field(default_factory=list)
    """What the user should hear about this row. Equal remarks are gathered into one note."""

    @property
    def place(self) -> str:
        return f"{self.origin.label}, {self.origin.unit} {self.number}"

    def get(self, *columns: str) -> Any:
        """The first of these cells that is not blank, or None."""
        for column in columns:
            value = self.cells.get(column)
            if isinstance(value, LazyCell):
                value = value.value()
            elif isinstance(value, RoundedCell):
                value = value.value
            if not is_blank(value):
                return value
        return None

    def optional(self, *columns: str) -> str | None:
        value = self.get(*columns)
        return None if value is None else as_text(value, columns[0] or "cell")

    def text(self, *columns: str) -> str:
        if not (value := self.optional(*columns)):
            raise DataError(f"{columns[0]!r} is empty. Fill it in, or delete the row.")
        return value

    def id(self, *columns: str) -> str:
        return self.optional(*columns) or str(self.index)

    def tags(self, *columns: str) -> list[str]:
        values = [self.get(column) for column in columns]
        flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
        return [as_text(each, "tag") for each in flat if not is_blank(each) and not isinstance(each, dict | list)]


@dataclass
class Table:
    label: str
    columns: dict[str, str]
    """Each column's key, and its name as written."""
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Shape:
    """What a reader needs to know to find the table in a file."""

    question: frozenset[str]
    """A header has one of these columns."""
    known: frozenset[str]
    """The more of these a row has, the more it looks like the header."""
    pairs: tuple[str, str] | None = None
    """The two columns of a JSON object that maps one text to another."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "_", name).strip("_") or name.strip()


def keyed(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in pairs:
        key = column_key(name)
        cells[key] = error_cell(f"Two columns are named {name.strip()!r}. Rename one.") if key in cells else value
    return cells


def table_of(records: Iterable[tuple[int, Mapping[str, Any]]], origin: Origin) -> Table:
    names: dict[str, Any] = {}
    rows: list[Row] = []
    for number, record in records:
        names.update(record)
        rows.append(Row(keyed(record.items()), origin, number))
        check_size(origin.label, rows=len(rows), columns=len(names))
    return Table(origin.label, {column_key(name): name.strip() for name in names}, rows)


def check_size(label: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise DataError(f"{label} is over the limit of {MAX_ROWS:,} rows. Save a part of it.")
    if columns > MAX_COLUMNS:
        raise DataError(f"{label} is over the limit of {MAX_COLUMNS:,} columns. Keep only those that are needed.")
    if size > MAX_BYTES:
        raise DataError(f"{label} is over the limit of {MAX_BYTES >> 30} GB of text. Save a part of it.")


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    # NaN is how pandas writes a missing cell. The text "NaN" is a value like any other.
    return value is None or (isinstance(value, float) and value != value) or (isinstance(value, list) and not value)


def as_text(value: Any, what: str) -> str:
    """One value as a person would write it. Text keeps its meaning: `007` and `None` stay as they are."""
    if isinstance(value, str):
        return _normalize(value, what)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and isfinite(value):
        return format(Decimal(repr(value + 0.0)), "f").removesuffix(".0")
    if isinstance(value, int | float | Decimal):
        return str(value)
    if isinstance(value, date | time):
        return str(value).removesuffix(" 00:00:00")
    raise DataError(
        f"{what!r} should be text or a number, but is {short_repr(value)}. Fix it, or name another --column."
    )


def plain_cell(value: Any) -> Any:
    """A cell as a JSON value that any store can keep. Text stays as it is, with its indentation."""
    if isinstance(value, RoundedCell):
        value = value.value
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, list | tuple):
        return [plain_cell(each) for each in value]
    if isinstance(value, dict):
        return {without_surrogates(str(key)): plain_cell(each) for key, each in value.items()}
    if is_blank(value):
        return None
    if (isinstance(value, int) and abs(value) < 2**63) or (isinstance(value, float) and isfinite(value)):
        return value
    return as_text(value, "cell") if isinstance(value, date) else str(value)


def _normalize(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise DataError(f"{what!r} is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    if not text.isascii():
        if _SURROGATE.search(text):
            raise DataError(f"{what!r} holds half of a character (a lone \\ud800-\\udfff escape). Delete that half.")
        if _COMBINING.search(text):
            text = unicodedata.normalize("NFC", text)
    return text.replace("\r\n", "\n").replace("\0", "").strip()


def short_repr(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listing(names: Iterable[str], most: int = 20) -> str:
    every = [name if name.isprintable() and len(name) <= 80 else short_repr(name) for name in names]
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def describe_rows(rows: Sequence[Row]) -> str:
    """Such as "2 rows (line 4, line 9)"."""
    one_file = len({row.origin.label for row in rows}) == 1
    where = listing((f"{row.origin.unit} {row.number}" if one_file else row.place for row in rows), 5)
    return f"{plural(len(rows), 'row')} ({where})"


def error_at(row: Row, error: DataError | str) -> DataError:
    return DataError(f"{row.place}: {error}")


def map_rows(rows: Iterable[Row], read: Callable[[Row], T]) -> list[T]:
    """What `read` makes of each row. Its errors get the row's place."""
    values = []
    for row in rows:
        try:
            values.append(read(row))
        except DataError as error:
            raise error_at(row, error) from None
    return values
