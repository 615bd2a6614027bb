"""The viewer's data: a small index that is read at once, and chunks of transcripts that are read on demand."""

import gzip
import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from debategraph.checkpoints.records import Result, is_correct
from debategraph.data.items import Item
from debategraph.images import Image
from debategraph.reports.details import flags_of
from debategraph.reports.diagnosis import ERROR_CLASSES, diagnose, diagnosis_of
from debategraph.reports.html.cascades import StageCounts, deciding_stage
from debategraph.reports.html.conversation import MOVES, Change, changes
from debategraph.reports.html.transcript import Body, add_question, add_text, outline
from debategraph.reports.schema import Cell, Diagnosis, Report
from debategraph.reports.table_parts import heading
from debategraph.reports.tally import item_hash
from debategraph.reports.trace import Trace, is_gradable
from debategraph.runs.outcomes import Row, outcome_of
from debategraph.runs.stored import Entry, Run, open_run

Block = tuple[str, str]
"""An element's id, and text that needs no escaping: base64, or a data URI."""
_Items = dict[tuple[str, int], tuple[int, list[Any]]]

_CHUNK_DEBATES, _CHUNK_CHARACTERS = 200, 500_000
_IMAGE_SIDE = 900
_PREVIEW_CHARACTERS = 60
_IMAGE_MARK = re.compile(r"<image[ _]?\d{0,3}>", re.IGNORECASE)
_FLIPS = ("right_to_wrong", "wrong_to_right", "misled", "corrected")
_NAMES = {
    **{name: heading(name) for name in (*ERROR_CLASSES, *_FLIPS)},
    **{str(name): words for name, words in MOVES.items()},
    "any_right": "some agent was right",
    "skipped": "the gate skipped the debate",
    "debated": "the gate let the debate go on",
}


def data_blocks(report: Report, store: str | None, stage_counts: StageCounts) -> Iterator[Block]:
    """The images and the chunks, and then the index. Each debate is also added to `stage_counts`."""
    withheld = {name for run in report["runs"] for name, info in run["datasets"].items() if not info["shareable"]}
    index: list[list[Any]] = []
    items: _Items = {}
    images: set[str] = set()
    chunk = _Chunk(0, 0)
    for run, cell, entry in _entries(report, store):
        job, item, result = entry
        shareable = job.dataset not in withheld
        row, body = _described(run, cell, entry, stage_counts)
        index.append([cell["id"], _item_index(items, job.dataset, item, shareable), job.repeat, chunk.number, *row])
        if shareable:
            if result:
                add_text(body, result, chunk.text_index)
            for hash_ in item.question.get("images", ()):
                if hash_ not in images and (image := run.store.image(hash_)):
                    images.add(hash_)
                    yield f"image-{hash_}", _preview(image).data_uri
            body["images"] = [hash_ for hash_ in item.question.get("images", ()) if hash_ in images]
            add_question(body, item, chunk.text_index)
        chunk.bodies.append(body)
        if len(chunk.bodies) >= _CHUNK_DEBATES or chunk.characters >= _CHUNK_CHARACTERS:
            yield chunk.block()
            chunk = _Chunk(chunk.number + 1, len(index))
    if chunk.bodies:
        yield chunk.block()
    named = ("id", "dataset", "method", "model", "team", "label", "repeats")
    cells = [{name: value for name, value in cell.items() if name in named} for cell in report["cells"]]
    for shown, cell in zip(cells, report["cells"], strict=True):
        shown["run"] = Path(cell["run"]).resolve().name if _has_own_name(cell["run"], report) else cell["run"]
    rows = [row for _, row in items.values()]
    yield "index", _packed({"cells": cells, "names": _NAMES, "items": rows, "debates": index})


def _has_own_name(folder: str, report: Report) -> bool:
    return [Path(run["folder"]).resolve().name for run in report["runs"]].count(Path(folder).resolve().name) == 1


def _entries(report: Report, store: str | None) -> Iterator[tuple[Run, Cell, Entry]]:
    for info in report["runs"]:
        cells = {(c["dataset"], c["method"], c["team"]): c for c in report["cells"] if c["run"] == info["folder"]}
        with open_run(info["folder"], store=store) as run:
            # A run that is still going may have gained cells since the report was built.
            for entry in run.entries([cell for cell in run.plan.cells if cell.key in cells]):
                yield run, cells[entry.job.dataset, entry.job.method, entry.job.model], entry


def _described(run: Run, cell: Cell, entry: Entry, stage_counts: StageCounts) -> tuple[list[Any], Body]:
    """A debate's outcome and filters, for the index, and its outline."""
    _, item, result = entry
    if result is None:
        return ["pending", None, None, [], [], [], None], {"turns": []}
    trace = Trace(item, result)
    diagnosis = diagnosis_of(trace) if is_gradable(item, result) else diagnose(entry)
    moved = list(changes(trace))
    body = outline(result, diagnosis, moved, _seated(run, cell) if trace.failed else {})
    outcome, right = _outcome(item, result, cell)
    stage_counts.add(cell, item.id, result.verdict, right)
    return [outcome, right, *_filters(result, diagnosis, moved, cell), deciding_stage(result.verdict)], body


def _seated(run: Run, cell: Cell) -> dict[int, str]:
    """The debaters by seat, under the names that they have in the cell's finished debates."""
    count = run.plan.methods[cell["method"]].fingerprint.get("participants", {}).get("agents", 0)
    known = {seat["seat"] - 1: seat["speaker"] for seat in cell["analysis"]["seats"]} if cell["analysis"] else {}
    return {seat: f"seat {seat + 1}" for seat in range(count)} | known


def _item_index(items: _Items, dataset: str, item: Item, shareable: bool) -> int:
    key = dataset, item_hash(item)
    start = " ".join(_IMAGE_MARK.sub("", item.question["text"][:200]).split())[:_PREVIEW_CHARACTERS]
    return items.setdefault(key, (len(items), [item.id, start if shareable else "", shareable]))[0]


class _Chunk:
    """Methods share many replies, so a transcript names each text by its place in the chunk's list."""

    def __init__(self, number: int, first_debate: int) -> None:
        self.number, self._first = number, first_debate
        self.bodies: list[Body] = []
        self.texts: dict[str, int] = {}
        self.characters = 0

    def block(self) -> Block:
        return f"chunk-{self.number}", _packed({"first": self._first, "texts": list(self.texts), "bodies": self.bodies})

    def text_index(self, text: str) -> int:
        if text not in self.texts:
            self.characters += len(text)
        return self.texts.setdefault(text, len(self.texts))


def _outcome(item: Item, result: Result, cell: Cell) -> tuple[str, bool | None]:
    """What the tables call it, and whether accuracy counts it as right, as wrong or not at all."""
    outcome = outcome_of(item, Row.of(result))
    if outcome in ("failed", "undecided"):
        return outcome, False if item.gold is not None or (cell["scores"] and cell["graded"]) else None
    return outcome, is_correct(result.grade)


def _filters(result: Result, diagnosis: Diagnosis, moved: Sequence[Change], cell: Cell) -> list[Any]:
    """The error class, flips, flags and marks. As in the tables, only a method that debates has the first two."""
    flips: set[str | None] = {*(flip["direction"] for flip in diagnosis["flips"]), diagnosis["change"]}
    flips.update(change.move for change in moved if result.error is None)
    marks = ["any_right"] if diagnosis["any_right"] else []
    details = result.verdict["details"]
    if cell["gate"] and result.error is None and "skipped" in details:
        marks.append("skipped" if details["skipped"] else "debated")
    why = [diagnosis["error_class"], sorted(filter(None, flips))] if cell["interacts"] else [None, []]
    return [*why, sorted(set(flags_of(result.verdict))), marks]


def _packed(content: object) -> str:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()


def _preview(image: Image) -> Image:
    """No larger than the page shows it."""
    import PIL.Image

    buffer = BytesIO()
    with PIL.Image.open(BytesIO(image.data)) as picture:
        picture.thumbnail((_IMAGE_SIDE, _IMAGE_SIDE))
        picture.save(buffer, "WEBP", quality=75, method=2)
    return Image(buffer.getvalue(), "image/webp")
