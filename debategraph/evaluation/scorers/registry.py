"""Finding a scorer by name."""

import inspect
import os
import sys
from importlib.metadata import entry_points
from pkgutil import resolve_name

from debategraph.errors import InputError, suggest
from debategraph.evaluation.scorers.base import FunctionScorer, Scorer

_GROUP = "debategraph.scorers"
_BUILT_IN = {
    "biography": "debategraph.evaluation.scorers.biography:Biography",
    "commonmt": "debategraph.evaluation.scorers.commonmt:CommonMT",
    "travelplanner": "debategraph.evaluation.scorers.travelplanner:TravelPlanner",
}


def find_scorer(name: str) -> Scorer:
    """A built-in scorer, `module:attribute`, or one that a package lists in the group `debategraph.scorers`."""
    if name in _BUILT_IN or ":" in name:
        return _as_scorer(_load(_BUILT_IN.get(name, name)), name)
    plugins = {point.name: f"{point.module}:{point.attr or ''}" for point in entry_points(group=_GROUP)}
    if name not in plugins:
        raise InputError(
            f"There is no scorer {name!r}. {suggest(name, [*_BUILT_IN, *plugins])} Name your own as module:attribute."
        )
    return _as_scorer(_load(plugins[name]), name)


def _load(target: str) -> object:
    # An installed command does not have the working folder on its path, and that is where users keep a scorer.
    sys.path.append(here := os.getcwd())
    try:
        return resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"The scorer {target!r} cannot be loaded: {error}. "
            "Write module:attribute, with the module installed or in the working folder."
        ) from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(here)]


def _as_scorer(found: object, name: str) -> Scorer:
    try:
        if isinstance(found, type) and issubclass(found, Scorer):
            found = found()
        if isinstance(found, Scorer):
            if found.name == Scorer.name:
                found.name = name
            return found
        if callable(found) and not isinstance(found, type):
            inspect.signature(found).bind("item", "reply")
            return FunctionScorer(found, name)
        reason = f"it is a {type(found).__name__}"
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise InputError(
        f"{name!r} cannot be used as a scorer: {reason}. "
        "Name a function of (item, reply), a Scorer, or a subclass of Scorer that takes no arguments."
    )
