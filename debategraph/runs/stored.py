"""A stored run: its plan, its items and its results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from debategraph.checkpoints.folder import open_store
from debategraph.checkpoints.records import Job, Result
from debategraph.checkpoints.store import PAGE, Store
from debategraph.data.items import Dataset, Item
from debategraph.data.table import column_key
from debategraph.errors import InputError
from debategraph.evaluation.orders import for_repeat
from debategraph.models.prices import parameters_in
from debategraph.runs.packed_items import own_fields, pack, unpack
from debategraph.runs.plan import Cell, ModelRecord, Plan, differences

ORDER_KEY = "order"
"""Under this key of the store's meta: by data set, the ids in the order in which `--until-settled` takes them."""
STOPPED_KEY = "stopped"
"""Under this key: why the last session stopped early, if it could tell."""

_MOST_DIFFERENCES_SHOWN = 12
SERVED = "served"
"""This key of `meta` marks a run that a server records. It has no cell until its first debate."""


class Entry(NamedTuple):
    job: Job
    item: Item
    result: Result | None
    """None while the debate is pending."""


class Run:
    """Reads page by page, so that memory does not grow with the run."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self.store = store
        try:
            self.plan = Plan.model_validate(store.meta("plan") or {})
        except ValueError:
            raise store.damaged("its plan cannot be read") from None
        self.note_inner_models()

    def note_inner_models(self) -> None:
        """Adds to the plan the models that seats' own code has called, so that their calls have a price."""
        models = self.plan.models
        for label, price in self.store.inner_models().items():
            if label not in models or (price and not models[label].identity):
                record = {"name": None, "identity": "", "price": price, "parameters": parameters_in(label)}
                models[label] = ModelRecord.model_validate(record)

    def items(self, dataset: str) -> Iterator[Item]:
        return map(unpack, self.store.items(dataset))

    def pages(
        self, cells: Sequence[Cell] | None = None, items: Sequence[Item] | None = None
    ) -> Iterator[tuple[str, list[str], list[tuple[Job, Item]]]]:
        """The debates of these cells (all unless given) in the data set's order, as (data set, item ids, debates).

        `items` are taken in place of the data set's, for cells of one data set.
        """
        cells = self.plan.cells if cells is None else cells
        repeats = range(self.plan.settings.repeats)
        for dataset in dict.fromkeys(cell.dataset for cell in cells):
            own = [cell for cell in cells if cell.dataset == dataset]
            placed = enumerate(items) if items is not None else self._placed(dataset, own)
            while page := list(islice(placed, max(1, PAGE // len(own) // len(repeats)))):
                jobs = [
                    (Job(dataset, item.id, cell.method, cell.model, repeat), for_repeat(item, repeat))
                    for position, item in page
                    for cell in own
                    if cell.items is None or position < cell.items
                    for repeat in repeats
                ]
                if not jobs:
                    break
                yield dataset, [item.id for _, item in page], jobs

    def _placed(self, dataset: str, cells: Sequence[Cell]) -> Iterator[tuple[int, Item]]:
        """Each item after its place in the run's order. Those that a settled run never took are left out."""
        if not (self.plan.settings.until_settled and (taken := cells[0].items)):
            return enumerate(self.items(dataset))
        places = {id_: place for place, id_ in enumerate(self.store.meta(ORDER_KEY)[dataset][:taken])}
        return ((places[item.id], item) for item in self.items(dataset) if item.id in places)

    def entries(self, cells: Sequence[Cell] | None = None, items: Sequence[Item] | None = None) -> Iterator[Entry]:
        """Every debate of these cells (all unless given), pending ones too, in the data set's order."""
        for dataset, ids, jobs in self.pages(cells, items):
            results = {result.job: result for result in self.store.results(dataset, ids)}
            yield from (Entry(job, item, results.get(job)) for job, item in jobs)

    def save(self, plan: Plan) -> None:
        self.store.put_meta("plan", plan.model_dump(mode="json"))
        self.plan = plan

    def extend(self, plan: Plan, datasets: Sequence[Dataset], *, whole: bool = True) -> None:
        """Adds to the run, or refuses with the difference. A `whole` plan must also name all that the run has."""
        with self.store.transaction():
            if whole and self.store.is_unused():
                self.store.forget_plan()
                self.plan = Plan()
            if self.plan.asked:
                self.refuse_changes(plan, datasets, whole)
            for dataset in datasets:
                self.store.put_items(dataset.name, map(pack, dataset.items))
                for hash_ in dataset.images:
                    self.store.put_image(dataset.images[hash_])
            self.save(self.plan.joined(plan))

    def refuse_changes(self, plan: Plan, datasets: Sequence[Dataset], whole: bool) -> None:
        changes = [*(self.plan.omissions(plan) if whole else ()), *sorted(self.plan.conflicts(plan))]
        for dataset in datasets:
            changes += self._item_changes(dataset)
        if plan.settings.until_settled and not self.plan.settings.until_settled:
            changes += [
                f"until_settled: {name} was begun in its own order, so its finished items are no random sample"
                for name, record in self.plan.datasets.items()
                if 0 < len(self.store.started(name)) < record.items
            ]
        if changes:
            shown = changes[:_MOST_DIFFERENCES_SHOWN]
            if len(changes) > len(shown):
                shown.append(f"and {len(changes) - len(shown)} more")
            raise InputError(
                f"{self.folder} holds a run that differs from this one:\n  " + "\n  ".join(shown) + "\n"
                f"Choose another --out, or go on with the stored run: debategraph resume {self.folder}\n"
                "To add methods, data sets, items or repeats to it, name the old ones as well. "
                "To hide, drop or replace a method, see: debategraph edit --help"
            )

    def _named_columns(self) -> set[str]:
        from debategraph.graphs.briefing import named_columns
        from debategraph.graphs.spec import Spec

        people = (record.fingerprint.get("participants", {}) for record in self.plan.methods.values())
        return {column_key(name) for each in people for name in named_columns(Spec.of(participants=each))}

    def _item_changes(self, dataset: Dataset) -> Iterator[str]:
        new = {item.id: item for item in dataset.items}
        gone, named = [], self._named_columns()
        for old in self.items(dataset.name):
            if old.id not in new:
                gone.append(old.id)
            elif old != (item := new[old.id]):
                was, now = own_fields(old), own_fields(item)
                # A scorer reads all columns and a method those that it names, but none that the run does not have.
                read = [name for name in old.columns if dataset.scorer or column_key(name) in named]
                was["columns"], now["columns"] = ({name: one.columns.get(name) for name in read} for one in (old, item))
                yield from (f"data set {dataset.name}, item {old.id}: {line}" for line in differences(was, now))
        if gone:
            yield f"data set {dataset.name}: {len(gone)} of its items, such as {gone[0]}, are not in this sample"


@contextmanager
def open_run(
    folder: str | Path, *, write: bool = False, create: bool = False, store: str | None = None
) -> Iterator[Run]:
    """Opens a run's folder. Only one process at a time may `write` to it or `create` it."""
    folder = Path(folder)
    with open_store(folder, write=write, create=create, url=store) as opened:
        run = Run(folder, opened)
        if not (create or run.plan.asked or opened.meta(SERVED)):
            raise InputError(f"The run in {folder} was stopped before it began. Give the same `run` command again.")
        yield run
