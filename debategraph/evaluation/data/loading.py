"""Turns what the user named into sampled data sets."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from debategraph.errors import DataError
from debategraph.evaluation.data.options import DataOptions
from debategraph.evaluation.items import Dataset, Item


def load_datasets(refs: Sequence[str], options: DataOptions = DataOptions()) -> list[Dataset]:  # noqa: B008
    return [_arithmetic(options) if ref == "arithmetic" else _file(ref, options) for ref in refs]


def _arithmetic(options: DataOptions) -> Dataset:
    import numpy as np

    items = []
    for n, (a, b, c, d, e, f) in enumerate(np.random.RandomState(0).randint(0, 30, (options.limit or 100, 6)).tolist()):
        text = f"What is {a}+{b}*{c}+{d}-{e}*{f}?"
        items.append(Item(str(n), {"text": text, "kind": "number"}, str(a + b * c + d - e * f)))
    return Dataset("arithmetic", items, domain="mathematics")


def _file(ref: str, options: DataOptions) -> Dataset:
    from debategraph.answers import guess_kind

    name, _, where = ref.rpartition("=")
    path = Path(where)
    if not path.is_file():
        raise DataError(f"There is no data set or file {ref!r}.")
    items = []
    for n, line in enumerate(filter(bytes.strip, path.read_bytes().splitlines())):
        row = json.loads(line)
        gold = None if row.get("answer") is None else str(row["answer"]).rpartition("####")[2].strip()
        item = Item(str(row.get("id", n)), {"text": row["question"]}, gold)
        if row.get("choices"):
            item.question.update({"kind": "choice", "choices": row["choices"]})
        elif gold is not None:
            item.question["kind"] = guess_kind(gold)
        items.append(item)
    order = list(range(len(items)))
    if options.sample != "first":
        random.Random(options.sample_seed).shuffle(order)
    return Dataset(name or path.stem, [items[n] for n in sorted(order[: options.limit])])
