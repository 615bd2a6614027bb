"""Finding a scorer by what the user types: a name or module:attribute, with options as a method takes them."""

import inspect
import json
import re
from collections.abc import Mapping
from functools import partial
from importlib.metadata import entry_points
from typing import Any

from debategraph.documents import read_keys
from debategraph.errors import InputError, suggest
from debategraph.evaluation.scorers.base import FunctionScorer, Scorer
from debategraph.imports import load

_GROUP = "debategraph.scorers"
_BUILT_IN = {
    "agreement": "debategraph.evaluation.scorers.labels:LabelAgreement",
    "biography": "debategraph.evaluation.scorers.biography:Biography",
    "code": "debategraph.evaluation.scorers.code:Code",
    "commonmt": "debategraph.evaluation.scorers.commonmt:CommonMT",
    "pairwise": "debategraph.evaluation.scorers.pairwise:Pairwise",
    "rubric": "debategraph.evaluation.scorers.rubric:RubricScorer",
    "travelplanner": "debategraph.evaluation.scorers.travelplanner:TravelPlanner",
    "win_rate": "debategraph.evaluation.scorers.pairwise:WinRate",
}
_OPTIONS = re.compile(r"[:,]\s*(?=\{|[A-Za-z_]\w*\s*=)")


def parse_scorer(text: str) -> tuple[str, dict[str, Any]]:
    """The name, and the options that follow it as key=value,... or as one JSON object."""
    name, *rest = _OPTIONS.split(text.strip(), maxsplit=1)
    if not (rest and rest[0].startswith("{")):
        return name, read_keys("".join(rest))
    try:
        return name, json.loads(rest[0])
    except (ValueError, RecursionError) as error:
        raise InputError(f"The options of the scorer {name} are not JSON: {error}. Or write key=value,...") from None


def scorer_text(name: str, options: Mapping[str, Any]) -> str:
    """What `parse_scorer` reads back."""
    return f"{name}:{json.dumps(options)}" if options else name


def is_installed(name: str, options: Mapping[str, Any]) -> bool:
    """Whether making this scorer loads only code that the user installed as one, and gives it nothing to act on."""
    return name in _BUILT_IN or (not options and name in entry_points(group=_GROUP).names)


def find_scorer(text: str) -> Scorer:
    """A built-in scorer, `module:attribute`, or one that a package lists in the group `debategraph.scorers`."""
    name, options = parse_scorer(text)
    known = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=_GROUP)} | _BUILT_IN
    if name not in known and ":" not in name:
        raise InputError(f"There is no scorer {name!r}. {suggest(name, known)} Name your own as module:attribute.")
    try:
        found = load(known.get(name, name))
    except InputError as error:
        if name in known or name.partition(":")[0] not in known:
            raise
        raise InputError(f"{error} A scorer's options are written key=value, as in rubric:file=rubric.yaml") from None
    scorer = _as_scorer(found, name, options)
    if options and not scorer.recorded_options:
        scorer.recorded_options = options
    return scorer


def _as_scorer(found: object, name: str, options: dict[str, Any]) -> Scorer:
    try:
        if isinstance(found, type) and issubclass(found, Scorer):
            inspect.signature(found).bind(**options)
            found, options = found(**options), {}
        if isinstance(found, Scorer) and not options:
            if found.name == Scorer.name:
                found.name = name
            return found
        if callable(found) and not isinstance(found, type):
            inspect.signature(found).bind("item", "reply", **options)
            return FunctionScorer(partial(found, **options), name)
        reason = "it takes no options" if isinstance(found, Scorer) else f"it is a {type(found).__name__}"
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        reason = str(error)
    raise InputError(
        f"{name!r} cannot be used as a scorer: {reason}. Name a function of (item, reply), a Scorer, or a subclass of "
        "Scorer. Options go to the function or the class as keywords."
    )
