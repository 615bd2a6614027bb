"""Turns the name of a model into a backend."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field, field_validator

from debategraph.documents import AbsolutePath
from debategraph.errors import InputError, suggest
from debategraph.models.backend import Backend, ModelInfo
from debategraph.models.http.address import check_url
from debategraph.models.http.endpoint import Endpoints, endpoint_of
from debategraph.models.http.settings import RETRIES, TIMEOUT, ModelSettings, read_models
from debategraph.models.usage import Price

if TYPE_CHECKING:
    from debategraph.models.http.managed import Card

_OPENAI_URL = "https://api.openai.com/v1"


class Access(BaseModel):
    """How models are reached. It holds no key, so a run can store it."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    base_url: str | None = None
    models_file: AbsolutePath | None = None
    timeout: float = Field(default=TIMEOUT, gt=0, allow_inf_nan=False)
    """Seconds that one attempt at a reply may take."""
    retries: int = Field(default=RETRIES, ge=0)
    """How often a failed request is tried again. It also sets how long a server that went away is waited for."""

    @field_validator("base_url")
    @classmethod
    def _usable_and_without_secrets(cls, url: str | None) -> str | None:
        return None if url is None else check_url(url)


class Catalog:
    """The models of one run or application. `log_dir` takes the logs of the servers that it starts."""

    def __init__(self, access: Access = Access(), *, log_dir: Path | None = None) -> None:  # noqa: B008
        self.access = access
        self._log_dir = log_dir
        self._aliases = read_models(access.models_file) if access.models_file else {}
        self._backends: dict[str | None, Backend] = {}
        self._endpoints: Endpoints = {}
        self._card: Card | None = None
        self._lock = threading.Lock()
        # An endpoint's limits hold whichever name reaches it.
        for alias, settings in self._aliases.items():
            for replica in settings.places(alias, access.base_url):
                if replica.base_url:
                    endpoint_of(replica, self._endpoints)

    @property
    def aliases(self) -> list[str]:
        return list(self._aliases)

    @property
    def prices(self) -> dict[str, Price]:
        """Those that the models file states, by alias. They also serve a model of that name that is an object."""
        infos = (settings.laid_over(ModelInfo(alias, alias)) for alias, settings in self._aliases.items())
        return {info.label: info.price for info in infos if info.price}

    def backend(self, name: str | None) -> Backend:
        """The same name always gives the same backend, and None the embedded default. It reaches no server."""
        with self._lock:
            if name not in self._backends:
                self._backends[name] = self._default() if name is None else self._named(name)
            return self._backends[name]

    async def aclose(self) -> None:
        for backend in list(self._backends.values()):
            await backend.aclose()

    def _default(self) -> Backend:
        if self.access.base_url:
            raise InputError(f"Name the model to use on {self.access.base_url} with --model NAME.")
        from debategraph.models.local import DEFAULT_MODEL, LocalBackend

        return LocalBackend(DEFAULT_MODEL, label=f"hf:{DEFAULT_MODEL}")

    def _named(self, label: str) -> Backend:
        settings = self._aliases.get(label) or ModelSettings()
        name = settings.model or label
        if settings.base_url or settings.replicas:
            return self._server(label, settings, self._url())
        prefix, colon, rest = name.partition(":")
        if not name.strip() or (colon and not rest.strip()):
            raise InputError(
                f"The model name {name!r} is incomplete. Write NAME, hf:NAME, vllm:NAME, PROVIDER:NAME or replay:FILE."
            )
        if colon and prefix == "hf":
            return _local(label, rest, settings)
        if colon and prefix == "replay":
            from debategraph.models.replay import ReplayBackend

            file = self.access.models_file if label in self._aliases else None
            return ReplayBackend(label, rest, settings, file and file.parent)
        if colon and prefix == "vllm":
            from debategraph.models.http.managed import Card, ManagedBackend

            self._card = card = self._card or Card()
            return ManagedBackend(label, rest, settings, self.access.timeout, self.access.retries, self._log_dir, card)
        if colon and not self.access.base_url:
            from debategraph.models.providers import provider_backend

            if backend := provider_backend(label, prefix, rest, settings, self.access.timeout, self.access.retries):
                return backend
        if url := self._url():
            return self._server(label, settings, url)
        if not colon and os.environ.get("OPENAI_API_KEY"):
            return self._server(label, settings, _OPENAI_URL)
        aliases = f" It is not in the models file. {suggest(label, self._aliases)}" if self._aliases else ""
        raise InputError(
            f"Nothing says where the model {name!r} runs. Give its server with --base-url URL, write hf:NAME to run a "
            "Hugging Face model in this process, write PROVIDER:NAME for a provider that LangChain knows, or set "
            f"OPENAI_API_KEY to use OpenAI.{'' if label in self._aliases else aliases}"
        )

    def _url(self) -> str | None:
        return self.access.base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")

    def _server(self, label: str, settings: ModelSettings, url: str | None) -> Backend:
        from debategraph.models.http.backend import ServerBackend

        return ServerBackend(
            label, settings, url=url, timeout=self.access.timeout, retries=self.access.retries, shared=self._endpoints
        )


def _local(label: str, name: str, settings: ModelSettings) -> Backend:
    from debategraph.models.local import LocalBackend

    backend = LocalBackend(name, label=label)
    backend.info = settings.laid_over(backend.info, max_tokens=None)  # the engine fits the cap to the hardware
    return backend
