"""How a run is carried out. Unlike its plan, these may change at every resume."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from debategraph.debates.settings import overlaid
from debategraph.documents import AbsolutePath
from debategraph.models.budget import Limits
from debategraph.models.catalog import Access


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    access: Access = Access()
    limits: Limits = Limits()
    """For the whole run, with what its earlier parts spent."""
    concurrency: int | None = Field(default=None, ge=1)
    """Requests in flight. None takes what suits the models."""
    cache: AbsolutePath | None = None
    """A folder of replies that runs share, or that of another run, which is only read."""
    ray: str | None = None
    """The address of a Ray cluster, or `local`. `off` is None, for a run that recorded one."""

    @field_validator("ray")
    @classmethod
    def _off_is_none(cls, address: str | None) -> str | None:
        return None if address == "off" else address

    def changed(self, keywords: Mapping[str, Any]) -> "Options":
        """With these keywords laid over it, its access and its limits."""
        inner = {"access": overlaid(self.access, keywords), "limits": overlaid(self.limits, keywords)}
        return overlaid(self, {**keywords, **inner})
