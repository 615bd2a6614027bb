"""The driver's work for its workers: the stores and the models that they cannot reach, and their warnings."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import groupby
from typing import Any

from debategraph.checkpoints.store import Store
from debategraph.errors import CallError, DebateError
from debategraph.models.backend import Backend, Request
from debategraph.models.caller import Caller
from debategraph.runs.cluster.standins import Errand

Answers = dict[int, Any]
"""By an errand's number, its result or its error."""


class Errands:
    def __init__(self, store: Store, caller: Caller) -> None:
        self.store, self.caller = store, caller
        self.backends: dict[int, Backend] = {}
        self._logged: set[str] = set()

    @cached_property
    def _targets(self) -> dict[str, Any]:
        return {
            "store": self.store,
            "cache": self.caller.cache,
            "saver": self.store.saver(),
            "memory": self.store.memory(),
        }

    async def run(
        self, errands: Sequence[Errand], calls: dict[int, asyncio.Task[None]], answer: Callable[[Answers], object]
    ) -> Answers:
        """Model calls are only begun. Each stays in `calls` until its reply has been passed to `answer`."""
        for number, target, method, args, _ in errands:
            if target == "log" and args[2] not in self._logged:  # each worker would give the same warning
                self._logged.add(args[2])
                logging.getLogger(args[0]).log(args[1], "%s", args[2])
            elif method == "cancel" and args[0] in calls:
                calls.pop(args[0]).cancel()
            elif target == "models" and number is not None:
                calls[number] = asyncio.create_task(self._call(number, calls, answer, *args))
        stored = sorted((one for one in errands if one.target not in ("log", "models")), key=lambda one: one.target)
        answers: Answers = {}
        for target, group in groupby(stored, lambda one: one.target):
            answers |= await self.store.off_loop(self._commit, target, list(group))
        return answers

    async def _call(
        self,
        number: int,
        calls: dict[int, Any],
        answer: Callable[[Answers], object],
        key: str,
        model: int,
        request: Request,
    ) -> None:
        """A call that has left is stored even if its worker dies. One that waits gives up its place in the queue."""
        try:
            answer({number: await self.caller.call(key, self.backends[model], request, None)})
        except Exception as error:
            answer({number: portable(error)})
        calls.pop(number, None)

    def _commit(self, name: str, errands: list[Errand]) -> Answers:
        """SQLite's tables take a batch in one transaction. PostgreSQL tries only single statements again."""
        target = self._targets[name]
        store = target if isinstance(target, Store) else self.store
        try:
            with store.transaction() if store is target and not store.remote else nullcontext():
                results = [getattr(target, one.method)(*one.args, **one.kwargs) for one in errands]
        except Exception as error:
            store.prompt_texts.forget()
            results = [portable(error if isinstance(error, DebateError) else store.explain(error))] * len(errands)
        return {one.number: result for one, result in zip(errands, results, strict=True) if one.number is not None}


def portable(error: Exception) -> DebateError:
    """Another library's error may not unpickle, or may hold a request with its key. Pickling drops the causes."""
    return error if type(error).__module__ == DebateError.__module__ else CallError(f"{type(error).__name__}: {error}")  # type: ignore[return-value]
