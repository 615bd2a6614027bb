"""Admits waiting requests to the batch, and answers each as soon as its row ends."""

from collections import deque
from collections.abc import Sequence
from random import Random

from torch import Tensor, nn

from debategraph.errors import CallError
from debategraph.models.local.embeddings import EmbeddingTable
from debategraph.models.local.hardware import detect, is_out_of_memory, pack_weights, release_freed_memory
from debategraph.models.local.jobs import Job, ModelFacts, Stoppable
from debategraph.models.local.loading import Interruptible, load, quietly
from debategraph.models.local.packed import PackedBatch, switch_to_packed
from debategraph.models.local.padded import PaddedBatch
from debategraph.models.local.prompts import Prompter
from debategraph.models.local.replies import build_reply, partial_text
from debategraph.models.local.rows import Row, sample

_STEPS_BETWEEN_RELEASES = 4


class Engine:
    def __init__(self, worker: Stoppable) -> None:
        self._name = name = worker.name
        self._hardware = hardware = detect()
        with quietly(), Interruptible(worker):
            self._loaded = loaded = load(worker, hardware)
            self.facts = ModelFacts(float(loaded.parameters), loaded.processor is not None, hardware.rows)
            if (token_kv := switch_to_packed(loaded.model)) is not None:
                pack_weights(loaded.model)
        self._stop_tokens = loaded.stop_tokens
        self._prompter = Prompter(name, loaded, tile_images=hardware.device != "cpu")
        self._table = table = EmbeddingTable(loaded.model)
        self._batch: PackedBatch | PaddedBatch
        if token_kv is None:
            self._batch = PaddedBatch(loaded, hardware, table, self._advance)
        else:
            self._batch = PackedBatch(loaded, hardware, table, token_kv, self._advance)
        for module in loaded.model.modules():
            for layer in module if isinstance(module, nn.ModuleList) else ():
                layer.register_forward_pre_hook(lambda *_: worker.check())
        self.waiting: deque[Job] = deque()
        self._next: Row | None = None
        self._steps = 0

    @property
    def idle(self) -> bool:
        return not (self.waiting or self._next or self._batch.rows)

    def step(self) -> None:
        self._admit()
        if not (rows := self._batch.rows):
            return
        self._steps += 1
        if self._hardware.device == "cpu" and self._steps % _STEPS_BETWEEN_RELEASES == 0:
            release_freed_memory()
        try:
            self._batch.step()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            self._batch.clear()
            for row in rows:
                row.job.resolve(
                    CallError(f"hf:{self._name} ran out of memory. Lower the concurrency, or choose a smaller model.")
                )

    def _admit(self) -> None:
        """First come, first served, so that a long prompt is never starved. A row alone always fits."""
        while self._next or self.waiting:
            row = self._next or self._prepare(self.waiting.popleft())
            self._next = None
            if row is None or row.done:
                continue
            if self._batch.rows and not self._batch.fits(row):
                self._next = row
                return
            self._batch.add(row)

    def _prepare(self, job: Job) -> Row | None:
        if job.future.done():
            return None
        cap = job.request.max_tokens or min(filter(None, (job.request.token_cap, self._hardware.max_tokens)))
        try:
            prompt = self._prompter.prepare(job.request, cap)
        except CallError as error:
            job.resolve(error)
        except Exception as error:  # a template or a processor can raise anything, and only this request is at fault
            job.resolve(CallError(f"hf:{self._name} cannot read this request: {type(error).__name__}: {error}"))
        else:
            return Row(job, prompt, min(cap, self._loaded.context - len(prompt.tokens)), Random(job.request.seed))
        return None

    def _advance(self, rows: Sequence[Row], logits: Tensor) -> None:
        sample(rows, logits, self._table)
        for row in rows:
            stopped = row.tokens[-1] in self._stop_tokens
            if stopped or len(row.tokens) >= row.cap:
                row.job.resolve(build_reply(row, self._loaded.tokenizer, stopped=stopped))
            elif row.job.on_text is not None:
                row.job.on_text(partial_text(row, self._loaded.tokenizer))
