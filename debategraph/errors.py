"""Errors whose message names the cause and the fix. The command line prints them without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class DebateError(Exception):
    """The base of every error that debategraph raises on purpose."""


class InputError(DebateError, ValueError):
    """A wrong call or unusable input, found before any call is paid for."""


class TopologyError(InputError):
    """A method, spec or graph that cannot be built."""


class NoVerdict(TopologyError):
    """A path through a graph ended without a verdict."""


class DataError(InputError):
    """A data set, file or image that cannot be read."""


class CallError(DebateError):
    """One call failed for good. Its item fails, and the others go on."""

    calls: Sequence[Any] = ()
    """Those that a seat's own code had made before it failed."""


class NoQuorum(CallError):
    """Too few debaters were left. `stops_run` says that no call to their models can work."""

    def __init__(self, message: str, *, stops_run: bool = False) -> None:
        super().__init__(message)
        self.stops_run = stops_run


class RunStopped(DebateError):
    """Nothing more can be done until something changes. What is stored stays, and the run can be resumed."""


class ModelUnavailable(RunStopped):
    """No call to this model can work: a bad key, an unknown model, an empty account or a server that is gone."""


class BudgetExceeded(RunStopped):
    """The next call could pass a limit on calls, tokens or dollars."""


class StoreError(RunStopped):
    """The store cannot be read or written: a full disk, a damaged file or a lost database."""


def causes_of(error: BaseException) -> list[BaseException]:
    """The error, then what it was raised from, and so on."""
    chain = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    return chain


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error about an unknown name: the nearest known one, then all of them."""
    names = sorted(known)
    close = get_close_matches(word, names, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"{hint}Choose from: {', '.join(names)}."


def missing_extra(what: str, extra: str) -> InputError:
    """The error for a feature whose optional packages are not installed."""
    return InputError(f"{what} needs the '{extra}' extra. In a clone of debategraph, run: pip install '.[{extra}]'")
