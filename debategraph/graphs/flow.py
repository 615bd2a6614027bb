"""What a spec's builder declares about itself. `methods/__init__.py` shows how to write one."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pydantic import BaseModel

from debategraph.graphs.spec import Section, Spec
from debategraph.nodes.rounds import DebateGraph
from debategraph.state import Question

if TYPE_CHECKING:
    from debategraph.graphs.team import Team

ANY = None
"""In `honours`, for a field that may have any value."""


@dataclass(frozen=True)
class Flow:
    spec: Spec
    build: Callable[[Spec, "Team"], DebateGraph]
    calls: Callable[[Spec, Question], tuple[int, int] | None]
    """The fewest and most calls, without the gate, JSON re-asks or tool rounds."""
    prompts: Mapping[str, str] = field(default_factory=dict)
    options: type[BaseModel] = Section
    honours: Mapping[str, Collection[object] | None] = field(default_factory=dict)
    """The short keys that the builder reads, each with the values that it takes."""
    roles: Collection[str] = ()
    """The roles that it casts, besides the debaters and those of the gate and the ending."""
    unsafe: Collection[str] = ()
    """The options that an untrusted caller may not set."""
    check: Callable[[Spec], None] = lambda spec: None
    """Raises `TopologyError` for any other spec that cannot work."""
