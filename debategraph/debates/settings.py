"""The settings that every entrance takes: `Debate`, `run`, `tune` and `serve`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from debategraph.documents import validated
from debategraph.errors import InputError, suggest

if TYPE_CHECKING:  # a stored run's plan has these settings, and reading one must not load LangGraph
    from pathlib import Path

    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore

    from debategraph.answers.typed.verdict_schema import SchemaLike
    from debategraph.debates.evidence import EvidenceLike
    from debategraph.models.model import ModelLike
    from debategraph.state import AnswerKind

M = TypeVar("M", bound=BaseModel)
Member: TypeAlias = "str | ModelLike | None"
"""A name as `--model` takes it, any object that can take a seat, or None for the embedded default."""
Tools: TypeAlias = Sequence[Any] | Mapping[str, Sequence[Any]]
"""LangChain tools or documented functions for all debaters, or a dict of them by speaker or role."""


class DebateSettings(BaseModel):
    """What decides a debate's result, besides its method and models. None leaves a setting to each model."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    token_cap: int | None = Field(default=None, ge=1)
    """Lowers any higher limit on a reply, a seat's own too, and raises none."""
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**63)
    deadline: float | None = Field(default=None, gt=0)
    """The seconds after which a debate gives its best answer so far."""
    quorum: int | None = Field(default=None, ge=1)
    """A debate carries on past failed agents, as long as this many debaters are left."""


class Keywords(TypedDict, total=False):
    """The fields of `Access`, `DebateSettings` and `Limits` as keyword arguments, the cache and the schema."""

    base_url: str | None
    models_file: str | Path | None
    timeout: float | None
    retries: int | None

    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    token_cap: int | None
    seed: int | None
    deadline: float | None
    quorum: int | None

    max_calls: int | None
    max_tokens_total: int | None
    max_cost: float | None
    cache: str | Path | None

    schema: SchemaLike | str | Path | None
    """For a typed verdict: a Pydantic model, a JSON Schema, or a file or module:Name that gives one."""
    vote_on: str | Sequence[str] | None


class DebateKeywords(Keywords, total=False):
    roles: Mapping[str, Member]
    """The model or person for a role, such as `judge`, or for a speaker by name."""
    tools: Tools | None
    kind: AnswerKind | None
    """For every question that has no kind, choices or schema of its own."""
    evidence: EvidenceLike | None
    """For every question."""
    checkpointer: BaseCheckpointSaver[Any] | str | Path | None
    """A LangGraph checkpointer, or the path of a SQLite file."""
    store: BaseStore | None
    """For `memory=long_term`."""


def check_keywords(given: Mapping[str, Any], known: type) -> None:
    for name in given.keys() - known.__annotations__.keys():
        raise InputError(f"There is no option {name!r}. {suggest(name, known.__annotations__)}")


def overlaid(base: M, keywords: Mapping[str, Any]) -> M:
    """`base` with those of the keywords that it has a field for, and that are not None."""
    given = {name: keywords[name] for name in type(base).model_fields if keywords.get(name) is not None}
    return validated(type(base), {**dict(base), **given}) if given else base
