"""A checkpointer that keeps each thread's newest checkpoint in memory and writes it behind."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    copy_checkpoint,
)

from debategraph.checkpoints.store import Store

LAG = 0.5
"""The seconds for which a checkpoint may be in memory only, while few debates run."""

_MOST_THREADS_A_PASS = 32
_Writes = Sequence[tuple[str, Any]]


@dataclass
class _Head:
    """The newest checkpoint of one namespace, and the writes of the tasks that have finished since."""

    config: RunnableConfig
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    writes: dict[tuple[str, int], tuple[str, Any]] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)

    def writes_by_task(self) -> dict[str, list[tuple[str, Any]]]:
        tasks: dict[str, list[tuple[str, Any]]] = {}
        for (task, _), write in self.writes.items():
            tasks.setdefault(task, []).append(write)
        return tasks


class LaggingSaver(BaseCheckpointSaver[Any]):
    """Wraps the store's own LangGraph saver for a run's async debates, on one event loop.

    Lagging loses nothing, since every reply is stored before it is used: a debate that resumes from an older checkpoint
    replays its later turns without a call. It saves serialising each step, and it keeps no history.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._inner = store.saver()
        super().__init__(serde=self._inner.serde)
        self._threads: dict[str, dict[str, _Head]] = {}
        self._changed: dict[str, float] = {}
        self._written: set[str] = set()
        self._writing = asyncio.Lock()

    def get_next_version(self, current: Any, channel: None) -> Any:
        return (current or 0) + 1

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = _address(config)
        heads = self._threads.get(thread)
        if heads is None or (namespace not in heads and thread in self._written):
            heads = self._threads.setdefault(thread, {})
            if found := await self._use(self._inner.get_tuple, _config(thread, namespace)):
                self._written.add(thread)
                head = heads[namespace] = _Head(found.config, found.checkpoint, found.metadata)
                for index, (task, channel, value) in enumerate(found.pending_writes or ()):
                    head.writes[task, WRITES_IDX_MAP.get(channel, index)] = (channel, value)
        if namespace not in heads:
            return None
        head = heads[namespace]
        pending = [(task, channel, value) for (task, _), (channel, value) in head.writes.items()]
        return CheckpointTuple(head.config, copy_checkpoint(head.checkpoint), head.metadata, None, pending)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = _address(config)
        saved = _config(thread, namespace, checkpoint_id=checkpoint["id"])
        self._threads.setdefault(thread, {})[namespace] = _Head(saved, checkpoint, metadata)
        self._changed.setdefault(thread, time.monotonic())
        return saved

    async def aput_writes(self, config: RunnableConfig, writes: _Writes, task_id: str, task_path: str = "") -> None:
        thread, namespace = _address(config)
        head = self._threads.get(thread, {}).get(namespace)
        if head and head.checkpoint["id"] == config["configurable"]["checkpoint_id"]:
            head.paths[task_id] = task_path
            for index, (channel, value) in enumerate(writes):
                head.writes[task_id, WRITES_IDX_MAP.get(channel, index)] = (channel, value)
            self._changed.setdefault(thread, time.monotonic())

    async def adelete_thread(self, thread_id: str) -> None:
        self._threads.pop(thread_id, None)
        self._changed.pop(thread_id, None)
        if thread_id in self._written:
            async with self._writing:
                await self._use(self._inner.delete_thread, thread_id)
            self._written.discard(thread_id)

    async def release(self, thread: str) -> None:
        """Writes a thread that will not go on for now, and frees its memory."""
        await self._flush([thread])
        self._threads.pop(thread, None)
        self._written.discard(thread)

    async def flush(self) -> None:
        await self._flush(list(self._changed))

    async def keep_writing(self) -> None:
        """Runs until it is cancelled. The threads that have waited longest go first."""
        while True:
            await asyncio.sleep(LAG / 2)
            due = time.monotonic() - LAG / 2
            await self._flush([thread for thread, since in self._changed.items() if since < due][:_MOST_THREADS_A_PASS])

    async def _flush(self, threads: Sequence[str]) -> None:
        async with self._writing:
            for thread in threads:
                if self._changed.pop(thread, None) is not None:
                    self._written.add(thread)
                    heads = [(name, head, head.writes_by_task()) for name, head in self._threads[thread].items()]
                    await self._use(self._write, thread, heads)

    def _write(self, thread: str, heads: Sequence[tuple[str, _Head, dict[str, list[tuple[str, Any]]]]]) -> None:
        # A crash between these steps leaves no checkpoint, or one without writes. Both replay from the stored calls.
        self._inner.delete_thread(thread)
        for namespace, head, tasks in heads:
            versions = head.checkpoint["channel_versions"]
            saved = self._inner.put(_config(thread, namespace), head.checkpoint, head.metadata, versions)
            for task, writes in tasks.items():
                self._inner.put_writes(saved, writes, task, head.paths.get(task, ""))

    async def _use(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return await self._store.off_loop(work, *args)
        except Exception as error:
            raise self._store.explain(error) from error


def _address(config: RunnableConfig) -> tuple[str, str]:
    return config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns", "")


def _config(thread: str, namespace: str, **rest: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, **rest}}
