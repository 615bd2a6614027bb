"""A checkpointer that keeps running threads in memory, and writes the newest checkpoint of each behind."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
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
    get_checkpoint_id,
)

from debategraph.checkpoints.store import Store
from debategraph.errors import StoreError

LAG = 0.5
"""The seconds for which a checkpoint may be in memory only, while few debates run."""

_MOST_THREADS_A_PASS = 8
_ADDRESS = ("thread_id", "checkpoint_ns", "checkpoint_id")
_Writes = Sequence[tuple[str, Any]]


@dataclass
class _Step:
    """A checkpoint, and the writes of the tasks that have finished since."""

    saved: CheckpointTuple
    writes: dict[tuple[str, int], tuple[str, Any]] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)

    def as_tuple(self) -> CheckpointTuple:
        pending = [(task, channel, value) for (task, _), (channel, value) in self.writes.items()]
        return self.saved._replace(checkpoint=copy_checkpoint(self.saved.checkpoint), pending_writes=pending)

    def writes_by_task(self) -> dict[str, list[tuple[str, Any]]]:
        tasks: dict[str, list[tuple[str, Any]]] = {}
        for (task, _), write in self.writes.items():
            tasks.setdefault(task, []).append(write)
        return tasks


class LaggingSaver(BaseCheckpointSaver[Any]):
    """Wraps the store's own LangGraph saver for a run's async debates, on one event loop.

    Lagging loses nothing, since every reply is stored before it is used: a debate that resumes from an older checkpoint
    replays its later turns without a call. It saves serialising each step. Only the newest step is written.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._inner = store.saver()
        super().__init__(serde=self._inner.serde)
        self._threads: dict[str, dict[str, dict[str, _Step]]] = {}
        """By thread, namespace and checkpoint."""
        self._changed: dict[str, float] = {}
        self._written: set[str] = set()
        self._writing = asyncio.Lock()
        self._has_tables = False

    def get_next_version(self, current: Any, channel: None) -> Any:
        return (current or 0) + 1

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        steps = await self._steps(*_address(config))
        step = steps.get(get_checkpoint_id(config) or max(steps, default=""))
        return step.as_tuple() if step else None

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        stored = await self._use(lambda: [*self._inner.list(config)])
        running = (step for spaces in self._threads.values() for steps in spaces.values() for step in steps.values())
        known = {one.checkpoint["id"]: one for one in (*stored, *(step.as_tuple() for step in running))}
        place = {key: value for key, value in (config or {}).get("configurable", {}).items() if key in _ADDRESS}
        found = [
            one
            for id_, one in sorted(known.items(), reverse=True)
            if all(one.config["configurable"][key] == value for key, value in place.items())
            and all(one.metadata.get(key) == value for key, value in (filter or {}).items())
            and (before is None or id_ < before["configurable"]["checkpoint_id"])
        ]
        for one in found[:limit]:
            yield one

    async def _steps(self, thread: str, namespace: str) -> dict[str, _Step]:
        """Looks in the store only for a thread that is new here, or has been written."""
        unknown = thread not in self._threads or (namespace not in self._threads[thread] and thread in self._written)
        steps = self._threads.setdefault(thread, {}).setdefault(namespace, {})
        if unknown and (found := await self._use(self._inner.get_tuple, _config(thread, namespace))):
            self._written.add(thread)
            step = steps[found.checkpoint["id"]] = _Step(found)
            for index, (task, channel, value) in enumerate(found.pending_writes or ()):
                step.writes[task, WRITES_IDX_MAP.get(channel, index)] = (channel, value)
        return steps

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = _address(config)
        saved, before = _config(thread, namespace, checkpoint_id=checkpoint["id"]), get_checkpoint_id(config)
        parent = _config(thread, namespace, checkpoint_id=before) if before else None
        steps = self._threads.setdefault(thread, {}).setdefault(namespace, {})
        steps[checkpoint["id"]] = _Step(CheckpointTuple(saved, checkpoint, metadata, parent))
        self._changed.setdefault(thread, time.monotonic())
        return saved

    async def aput_writes(self, config: RunnableConfig, writes: _Writes, task_id: str, task_path: str = "") -> None:
        thread, namespace = _address(config)
        if step := self._threads.get(thread, {}).get(namespace, {}).get(config["configurable"]["checkpoint_id"]):
            step.paths[task_id] = task_path
            for index, (channel, value) in enumerate(writes):
                step.writes[task_id, WRITES_IDX_MAP.get(channel, index)] = (channel, value)
            self._changed.setdefault(thread, time.monotonic())

    async def adelete_thread(self, thread_id: str) -> None:
        self._threads.pop(thread_id, None)
        self._changed.pop(thread_id, None)
        if thread_id in self._written:
            async with self._writing:
                await self._use(self._in_one_commit, self._inner.delete_thread, thread_id)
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
                    stale = thread in self._written
                    self._written.add(thread)
                    newest = {name: steps[max(steps)] for name, steps in self._threads[thread].items() if steps}
                    heads = [(name, head, head.writes_by_task()) for name, head in newest.items()]
                    await self._use(self._in_one_commit, self._write, thread, heads, stale)

    def _write(
        self, thread: str, heads: Sequence[tuple[str, _Step, dict[str, list[tuple[str, Any]]]]], stale: bool
    ) -> None:
        # A crash between these steps leaves no checkpoint, or one without writes. Both replay from the stored calls.
        if stale:
            self._inner.delete_thread(thread)
        for namespace, head, tasks in heads:
            versions = head.saved.checkpoint["channel_versions"]
            saved = self._inner.put(_config(thread, namespace), head.saved.checkpoint, head.saved.metadata, versions)
            for task, writes in tasks.items():
                self._inner.put_writes(saved, writes, task, head.paths.get(task, ""))

    def _in_one_commit(self, work: Callable[..., None], *args: Any) -> None:
        """A remote store's saver has connections of its own."""
        if self._store.remote:
            return work(*args)
        if not self._has_tables:  # its first use makes them, which would end a transaction
            self._inner.get_tuple(_config("", ""))
            self._has_tables = True
        with self._store.transaction():
            return work(*args)

    async def _use(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return await self._store.off_loop(work, *args)
        except StoreError:
            raise
        except Exception as error:
            raise self._store.explain(error) from error


def _address(config: RunnableConfig) -> tuple[str, str]:
    return config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns", "")


def _config(thread: str, namespace: str, **rest: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, **rest}}
