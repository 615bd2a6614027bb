"""Finds the header and the records among the rows of a CSV file or a sheet."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from debategraph.data.table import (
    Origin,
    Row,
    Shape,
    Table,
    column_key,
    describe_rows,
    error_at,
    is_blank,
    keyed,
    listing,
    short_repr,
)
from debategraph.errors import DataError
from debategraph.text import plural

Line = tuple[int, list[Any]]
"""A row that is not blank, with its number."""

HEADER_WITHIN = 50
_TOTALS = frozenset({"total", "totals", "grand_total", "sum"})


def find_header(lines: Sequence[Line], shape: Shape) -> tuple[int, int] | None:
    """The number of known column names in the likeliest header, and its place in `lines`."""
    best: tuple[int, int] | None = None
    for at, (_, cells) in enumerate(lines[:HEADER_WITHIN]):
        keys = {column_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
        score = len(keys & (shape.known | shape.question))
        # A lone "q" is more likely a cell of data than a column's name.
        named = keys & shape.question and (score > 1 or keys & shape.question != {"q"} or at == 0)
        if named and (best is None or score > best[0]):
            best = score, at
    return best


def lettered_columns(lines: Sequence[Line]) -> list[str] | None:
    """Names for MMLU's layout, which has no header: a question, its options and the right letter."""
    cells = lines[0][1] if lines else []
    width = max((at + 1 for at, cell in enumerate(cells) if not is_blank(cell)), default=0)
    letters = list(ascii_uppercase[: max(width - 2, 0)])
    golds = [str(cells[width - 1]).strip() in letters for _, cells in lines if len(cells) >= width > 3]
    fits = bool(golds) and golds[0] and sum(golds) > len(lines) / 2 and not str(cells[0]).strip().isdigit()
    return ["question", *letters, "answer"] if fits else None


def grid_table(lines: Sequence[Line], origin: Origin, shape: Shape) -> Table:
    if not lines:
        raise DataError(f"{origin.label} is empty. Save or export it again.")
    notes = []
    header = find_header(lines, shape)
    if header is None and (names := lettered_columns(lines)):
        notes.append(f"{origin.label} has no header, and was read as {listing(names)}.")
        body = lines
    else:
        # With no known name in sight, the caller's error lists the first of the widest rows as the columns.
        at = header[1] if header else max(range(min(len(lines), 5)), key=lambda n: _filled(lines[n][1]))
        names = [str(cell).strip() if isinstance(cell, str | int | float) else "" for cell in lines[at][1]]
        body = lines[at + 1 :] if header else []
        if at:
            notes.append(f"The header is {origin.unit} {lines[at][0]}. What is above it was taken for a title.")
    while names and not names[-1]:
        names.pop()
    rows = _records(body, names, origin, shape, notes)
    return Table(origin.label, {column_key(name): name for name in names if name}, rows, notes)


def _filled(cells: list[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _records(body: Sequence[Line], names: list[str], origin: Origin, shape: Shape, notes: list[str]) -> list[Row]:
    keys = [column_key(name) for name in names]
    plain = all(keys) and len(set(keys)) == len(keys)
    asks = next((at for at, key in enumerate(keys) if key in shape.question), 0)
    rows: list[Row] = []
    headers: list[Row] = []
    beside: list[Row] = []
    for number, cells in body:
        pairs = zip(keys, cells, strict=False)
        row = Row(dict(pairs) if plain else keyed(pair for pair in pairs if pair[0]), origin, number)
        if len(cells) != len(keys):
            spills = _filled(cells[len(keys) :])
            if origin.delimiter and (spills or len(cells) < len(keys)):
                raise error_at(row, _ragged(cells, names, origin.delimiter))
            if spills:
                beside.append(row)
        again = cells[asks : asks + 1] == [names[asks]] and [str(cell).strip() for cell in cells[: len(keys)]] == names
        (headers if again else rows).append(row)
    if headers:
        notes.append(f"{describe_rows(headers)} left out: the header again.")
    if beside:
        notes.append(f"{describe_rows(beside)}: cells right of the header were not read.")
    if len(rows) > 1 and _is_totals(rows[-1], keys[asks]):
        notes.append(f"{describe_rows([rows.pop()])} left out: a row of totals.")
    return rows


def _is_totals(row: Row, question: str) -> bool:
    label = row.cells.get(question)
    if is_blank(label):
        label = next((cell for cell in row.cells.values() if not is_blank(cell)), None)
    return isinstance(label, str) and len(label) < 20 and column_key(label) in _TOTALS and "?" not in label


def _ragged(cells: list[Any], names: list[str], delimiter: str) -> str:
    return (
        f"The row has {plural(len(cells), 'cell')} where the header has {len(names)}: "
        f"{short_repr(cells)}. Put double quotes around text that holds {delimiter!r} or a line break, "
        "and give every column a cell."
    )
