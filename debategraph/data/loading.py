"""Turns what the user named into sampled data sets."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from debategraph.data.catalog import BUILT_IN, find_source
from debategraph.data.columns import NAMES, find_columns
from debategraph.data.fetching import fetch
from debategraph.data.items import Dataset, Item
from debategraph.data.m3mad import is_m3mad, row_item
from debategraph.data.options import DataOptions
from debategraph.data.pictures import ImageLoader
from debategraph.data.questions import add_context, fill_template, require_columns, template_names
from debategraph.data.recorded import is_recorded, recorded_entries
from debategraph.data.refs import Ref, resolve
from debategraph.data.sampling import deduplicate_like_m3mad, sample
from debategraph.data.source import Entry, Source
from debategraph.data.table import (
    LazyCell,
    Row,
    Table,
    column_key,
    describe_rows,
    error_at,
    listing,
    map_rows,
    plain_cell,
)
from debategraph.data.user_tables import user_entries
from debategraph.errors import DataError, suggest
from debategraph.text import plural, without_surrogates

_DEFAULTS = DataOptions()
_LONGEST_PATH = 1000


def _whole_question(entry: Entry) -> Hashable:
    return entry.item if isinstance(entry.item, str) else repr(entry.item.question)


@dataclass
class _ParsedTable:
    """A table's entries, and what else the layout that was recognised says."""

    entries: list[Entry]
    source: Source | None
    image: Sequence[str] = ()
    one_image: bool = False
    """The image columns are alternatives, and every item needs one."""
    m3mad_key: Callable[[Entry], Hashable | None] = field(default=_whole_question)
    scorer: str | None = None


def load_datasets(refs: Sequence[str], options: DataOptions = _DEFAULTS) -> list[Dataset]:
    """The sample of each data set, with its images read and checked.

    A ref is a built-in name, a suite, NAME=PATH, a file, a folder or a hub id. Any fault raises DataError.
    """
    resolved = resolve(refs)
    fields = {*NAMES, *(name for ref in resolved if ref.source for name in ref.source.shape.known)}
    for name in options.columns:
        if name not in NAMES and column_key(name) not in fields:
            raise DataError(f"--column names the unknown field {name!r}. {suggest(name, fields)}")
    names = template_names(options)
    return [_load(ref, options, names) for ref in resolved]


def _load(ref: Ref, options: DataOptions, names: list[str]) -> Dataset:
    """`names` are those that the question's template reads."""
    table = fetch(ref, options)
    if not table.rows and not table.columns:
        raise DataError(f"{table.label} has no items. Save or export it again.")
    template = require_columns(table, names, "the question template")
    context = require_columns(table, options.context_columns, "--context-column")
    if ref.path and is_m3mad(table) and (ref.source or {"source", "tag"} & table.columns.keys()):
        parsed = _read_m3mad(ref, table)
    elif ref.source:
        parsed = _read_named(ref, ref.source, table, options)
    elif is_recorded(table) and not options.columns:
        parsed = _ParsedTable(recorded_entries(table, options), None)
    else:
        parsed = _read_user_table(ref, table, options, template, context)
    entries, source = parsed.entries, parsed.source
    for row, item in entries if template or context else ():
        if isinstance(item, Item):
            _build_question(row, item, options.question_template, names, context)
    if options.columns.get("id") == "":
        entries = [Entry(row, replace(it, id=str(row.index)) if isinstance(it, Item) else it) for row, it in entries]
    _check_ids(entries)
    if options.sample == "m3mad" or (options.faithful and source):
        entries = deduplicate_like_m3mad(entries, parsed.m3mad_key)
    elif not parsed.image:
        _remark_repeats(entries)
    chosen = sample(entries, options)
    for row, item in entries:
        if isinstance(item, str):
            row.remarks.append(f"left out, as {item}")
        elif item.gold is None and not parsed.scorer:
            row.remarks.append("no gold, so run ungraded")
    if not chosen:
        raise DataError(
            " ".join([f"{table.label} has no items.", *_remarks(table.rows), "Add a row for each question."])
        )
    loader = ImageLoader(options.image_root)
    for row, item in chosen if parsed.image else ():
        _attach_images(row, item, parsed, loader)
    items = [replace(item, columns=item.columns or _columns(row, table, parsed.image)) for row, item in chosen]
    return Dataset(
        ref.name,
        items,
        loader.by_hash,
        domain=source.domain if source else None,
        scorer=parsed.scorer,
        notes=[_summary(items, len(table.rows), options), *table.notes, *_remarks(table.rows)],
        shareable=source.shareable if source else True,
    )


def _read_named(ref: Ref, source: Source, table: Table, options: DataOptions) -> _ParsedTable:
    for wanted, name in options.columns.items() if ref.path or ref.hub else ():
        key, other = column_key(wanted), column_key(name)
        if key in source.shape.known and other in table.columns:
            table.columns[key] = table.columns[other]
            for row in table.rows:
                row.cells[key] = row.cells.get(other)
    used = []
    for either in (column.split("|") for column in source.columns):
        if not (present := [table.columns[key] for key in either if key in table.columns]):
            raise DataError(
                f"{table.label} lacks the column {' or '.join(map(repr, either))}, which {source.name} needs. "
                f"It has: {listing(table.columns.values())}. Name it with --column {either[0]}=NAME, "
                f"or leave out '{source.name}=' to read the file as your own."
            )
        used.append(present[0])
    if not source.generate:
        table.notes.append(f"Columns: {listing(used)}.")
    question = next(key for key in source.columns[0].split("|") if key in table.columns)
    key_of = source.m3mad_key or (lambda row: repr(row.cells.get(question)))
    entries = map_rows(table.rows, lambda row: Entry(row, source.item(row, options)))
    return _ParsedTable(entries, source, source.image, True, lambda entry: key_of(entry.row), source.scorer)


def _read_m3mad(ref: Ref, table: Table) -> _ParsedTable:
    entries = map_rows(table.rows, lambda row: Entry(row, row_item(row, row.id())))
    table.notes.append("Read as an M3MAD item file: question = query; answer = gt; tags = tag.")
    golds = {item.gold for _, item in entries if isinstance(item, Item)}
    if golds == {"A"} and len(entries) > 5:
        table.notes.append("Every gold is (A), so a liking for the first option scores. The built-in gpqa shuffles.")
    names = {str(row.cells.get("source")) for row in table.rows}
    source = ref.source or (find_source(min(names), built_in_only=True) if len(names) == 1 else None)
    if any(name.lower().startswith("gpqa") for name in names):
        source = find_source("gpqa")
    return _ParsedTable(entries, source, ["image_path"] if "image_path" in table.columns else [])


def _read_user_table(
    ref: Ref, table: Table, options: DataOptions, template: list[str], context: list[str]
) -> _ParsedTable:
    alike = _same_layout(ref, table)
    hint = ""
    if alike:
        hint = f"These are the columns of {alike.name}. To read them its way, pass {alike.name}={ref.path or ref.hub}"
    try:
        columns = find_columns(table, options.columns, template, context)
        entries = user_entries(table, columns, options)
    except DataError as error:
        raise DataError(f"{error} {hint}".strip()) from None
    if hint:
        table.notes.append(hint)
    if not columns.answer:
        table.notes.append("No column holds a gold. If one does, name it with --column answer=NAME.")
    # A set that must not be republished stays so under any name.
    return _ParsedTable(entries, alike if alike and not alike.shareable else None, columns.image)


def _same_layout(ref: Ref, table: Table) -> Source | None:
    """The built-in that the user may have meant, by its hub id or by columns that only it has."""
    marks = {"gpqa": "incorrect_answer_3", "gsm-hard": "code", "commonmt": "chinese_source"}
    marks |= {"travelplanner": "reference_information", "mme-reasoning": "function_id", "ciar": "incorrect_explanation"}
    marks |= {"truthfulqa": "mc1_targets" if "mc1_targets" in table.columns else "incorrect_answers"}
    for source in BUILT_IN:
        has_all = all(table.columns.keys() & set(column.split("|")) for column in source.columns)
        if has_all and (marks.get(source.name) in table.columns or (ref.hub and ref.hub == source.hub)):
            return source
    return None


def _check_ids(entries: Sequence[Entry]) -> None:
    first: dict[str, Row] = {}
    for row, item in entries:
        if isinstance(item, Item) and first.setdefault(item.id, row) is not row:
            raise error_at(
                row,
                f"The id {item.id!r} is also that of {first[item.id].place}. "
                "Make the ids unique, or pass --column id= to number the rows.",
            )


def _remark_repeats(entries: Sequence[Entry]) -> None:
    seen: dict[str, Item] = {}
    for row, item in entries:
        first = seen.setdefault(item.question["text"], item) if isinstance(item, Item) else None
        if isinstance(item, Item) and first and first is not item and first.question == item.question:
            row.remarks.append("the same question as an earlier row, and kept")


def _build_question(row: Row, item: Item, template: str | None, names: list[str], context: list[str]) -> None:
    try:
        if template:
            item.question["text"] = fill_template(template, names, row)
        add_context(item.question, row, context)
    except DataError as error:
        raise error_at(row, error) from None


def _columns(row: Row, table: Table, images: Sequence[str]) -> dict[str, Any]:
    """Without images, which are stored apart, and cells that cannot be read. An image's path is kept."""
    cells = ((key, name, row.cells.get(key)) for key, name in table.columns.items())
    return {
        without_surrogates(name): plain_cell(cell)
        for key, name, cell in cells
        if not isinstance(cell, LazyCell) and not (key in images and len(str(cell)) > _LONGEST_PATH)
    }


def _attach_images(row: Row, item: Item, parsed: _ParsedTable, loader: ImageLoader) -> None:
    try:
        cells = [row.get(*parsed.image)] if parsed.one_image else [row.get(key) for key in parsed.image]
        if hashes := loader.hashes(row, cells):
            item.question["images"] = hashes
        elif parsed.one_image:
            raise DataError(f"{parsed.image[0]!r} is empty, but the question needs its image. Get a whole copy.")
    except DataError as error:
        raise error_at(row, error) from None


def _summary(items: Sequence[Item], rows: int, options: DataOptions) -> str:
    how = {"seeded": f"sample seed {options.sample_seed}", "first": "the first", "m3mad": "M3MAD's sample"}
    limited = options.sample == "m3mad" or len(items) == options.limit
    of = f" of {rows:,} rows" + f" ({how[options.sample]})" * limited if len(items) < rows else ""
    kinds = Counter(item.question.get("kind", "unknown") for item in items)
    said = ", ".join(f"{kind} ({count:,})" if len(kinds) > 1 else kind for kind, count in kinds.most_common())
    return f"{plural(len(items), 'item')}{of}. Answer kind: {said}."


def _remarks(rows: Sequence[Row]) -> list[str]:
    by_remark: dict[str, list[Row]] = {}
    for row in rows:
        for remark in dict.fromkeys(row.remarks):
            by_remark.setdefault(remark, []).append(row)
    return [
        f"{'Every row' if len(some) == len(rows) else describe_rows(some)}: {remark}."
        for remark, some in by_remark.items()
    ]
