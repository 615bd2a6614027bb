"""The debates that a server offers, and how far a request may change them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from debategraph.debates.debate import Members
from debategraph.debates.evidence import EVERYONE, Evidence
from debategraph.debates.seating import Roster
from debategraph.debates.settings import DebateKeywords, DebateSettings, overlaid
from debategraph.documents import listed
from debategraph.errors import InputError, suggest
from debategraph.graphs.method import Method, MethodLike, builtin_names, resolve_method
from debategraph.graphs.parse_spec import source_of
from debategraph.graphs.registry import is_named, plugins
from debategraph.graphs.rules import parameters_of
from debategraph.graphs.tool_loading import tools_by_place
from debategraph.integrations.debate import Debate
from debategraph.integrations.server.protocol import ChatRequest, Refusal
from debategraph.integrations.server.spending import Callers
from debategraph.models.backend import Backend
from debategraph.models.budget import Budget, Limits
from debategraph.models.catalog import Access
from debategraph.state import DEBATER

MAX_CALLS = 64
"""For one request, unless the operator sets another limit."""
MOST_CACHED = 128
_FOR_A_GRAPH = (*Limits.model_fields, "deadline", "quorum", "cache", "schema", "vote_on", "evidence", "kind")
_OF_ALL = (EVERYONE, DEBATER)
_GREEDY = (
    "temperature=0 was not applied, since the debaters that share a model could all give one reply. "
    "Send a seed for a debate that can be repeated."
)

Offers = Sequence["MethodLike | Debate"] | Mapping[str, "MethodLike | Debate"]


class Menu:
    def __init__(
        self,
        offers: Offers,
        model: Members,
        options: DebateKeywords,
        callers: Callers | None = None,
        *,
        only: bool = False,
    ) -> None:
        if only and not offers:
            raise InputError("--only needs the methods to offer. Name each with --method.")
        overlaid(DebateSettings(), options)
        calls = options.get("max_calls")
        self.max_calls = MAX_CALLS if calls is None else calls
        caps = filter(None, (options.get("max_tokens"), options.get("token_cap")))
        self._options: DebateKeywords = {**options, "max_calls": self.max_calls, "token_cap": min(caps, default=None)}
        self._model, self._callers = model, callers or Callers()
        self._caller = self._callers.with_cache(options.get("cache"))
        debates = [self._offered(offer) for offer in _values(offers)]
        for label in (debate.method.label for debate in debates if debate.method.spec.otherwise == "ask"):
            raise InputError(f"A server has nobody to ask, and {label} has otherwise=ask. Set otherwise=abstain.")
        names = [[name] for name in offers] if isinstance(offers, Mapping) else map(_names, debates)
        self.own = _by_name(list(zip(names, debates, strict=True)))
        """The operator's methods, by name."""
        self._debate = lru_cache(MOST_CACHED)(self._build)
        self._open = not only and (model is not None or not offers or not all(map(_has_models, _values(offers))))
        """Whether the built-in methods are offered. They have no models where every offer brought its own."""
        roster = Roster(overlaid(Access(), options), roles=options.get("roles"), shared=True)
        self._models = [*(roster.members(listed(model)) if self._open else ()), *roster.roles.values()]
        for seated in self._models:
            Budget(overlaid(Limits(), options)).price(seated.backend)  # a fault shows before the first request
        own_places = {*tools_by_place(options.get("tools")), *Evidence(options.get("evidence")).places} - {*_OF_ALL}
        for role in [*roster.roles, *sorted(own_places)]:
            if not any(
                role in _places(self.own[n].method if n in self.own else resolve_method(n)) for n in self.names()
            ):
                raise InputError(f"No method of this server has a role or a speaker {role!r}.")

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.own, *([*builtin_names(), *plugins()] if self._open else ())]))

    def backends(self) -> list[Backend]:
        own = (backend for debate in self.own.values() for backend in debate.executor.backends.values())
        return list(dict.fromkeys([*(model.backend for model in self._models), *own]))

    def debate(self, request: ChatRequest) -> Debate:
        cap = min(filter(None, (request.max_tokens, request.max_completion_tokens)), default=None)
        build = partial(self._debate, request.model, top_p=request.top_p, seed=request.seed, cap=cap)
        # Many clients send temperature=0 to every model, whatever it is.
        if request.temperature == 0 and (usual := build(None)).needs_sampling:
            return usual
        return build(request.temperature)

    def named(self, name: str) -> Debate:
        return self._debate(name, None, None, None, None)

    def warnings(self, request: ChatRequest, debate: Debate) -> list[str]:
        """For the client: what of its request was not applied."""
        return (
            [_GREEDY] if request.temperature == 0 and debate.settings.temperature != 0 and debate.needs_sampling else []
        )

    def _offered(self, offer: "MethodLike | Debate") -> Debate:
        if isinstance(offer, Debate):
            calls = self.max_calls if offer.limits.max_calls is None else offer.limits.max_calls
            return offer.changed(caller=self._callers.with_cache(offer.options.get("cache")), max_calls=calls)
        if _has_models(offer):
            kept: Any = {name: value for name, value in self._options.items() if name in _FOR_A_GRAPH}
            return Debate(offer, caller=self._caller, **kept)
        debate = self._seated(resolve_method(offer), self._options)
        if fault := self._exceeds_call_limit(debate.executor.method):
            raise InputError(f"{fault} Raise --max-calls.")
        return debate

    def _build(
        self, name: str, temperature: float | None, top_p: float | None, seed: int | None, cap: int | None
    ) -> Debate:
        asked = {"temperature": temperature, "top_p": top_p, "seed": seed}
        changes: Any = {key: value for key, value in asked.items() if value is not None}
        own = self.own.get(name)
        if cap:
            changes["token_cap"] = min(cap, (own.options if own else self._options).get("token_cap") or cap)
        if own:
            return own.changed(**changes) if changes and own.method.own_graph is None else own
        if not (self._open and is_named(name.partition(":")[0])):
            raise Refusal(404, "model_not_found", f"No method is called {name!r:.80}. {suggest(name, self.names())}")
        method = resolve_method(name, trusted=False)
        if fault := self._exceeds_call_limit(method):
            raise Refusal(400, "over_limit", f"{fault} Ask for fewer agents or rounds.", "model")
        return self._seated(method, {**self._options, **changes})

    def _seated(self, method: Method, options: Any) -> Debate:
        """The quorum, roles, tools and evidence are set for all methods, and some have fewer seats."""
        method = method.for_team(len(listed(self._model)))
        roles = {role: model for role, model in (options.get("roles") or {}).items() if role in _places(method)}
        quorum = options.get("quorum") and min(options["quorum"], method.seats)
        own = {**options, "quorum": quorum, "roles": roles}
        for name in ("tools", "evidence"):
            if isinstance(by_place := options.get(name), Mapping):
                own[name] = {place: each for place, each in by_place.items() if place in {*_places(method), *_OF_ALL}}
        return Debate(method, self._model, caller=self._caller, **own)

    def _exceeds_call_limit(self, method: Method) -> str | None:
        """A method whose calls are not known beforehand is stopped at the limit, as are re-asks and tool rounds."""
        most = (method.calls({"text": ""}) or (0, method.seats))[1]
        if most <= self.max_calls:
            return None
        return f"{method.label} could make {most} calls, and this server allows {self.max_calls} for a request."


def _places(method: Method) -> set[str]:
    if method.builder.options:
        return {*method.probe.seated, *method.roles}
    return {*parameters_of(method.builder.source), "gatekeeper"} if method.own_graph is None else set()


def _values(offers: Offers) -> list["MethodLike | Debate"]:
    return list(offers.values() if isinstance(offers, Mapping) else offers)


def _has_models(offer: object) -> bool:
    return isinstance(offer, Debate | StateGraph | Pregel)


def _names(debate: Debate) -> list[str]:
    """A built-in is called as it was typed. A file or a builder is called by its own name and by its spec's.

    A spec keeps the name of the built-in that it was made from, which must not hide that built-in. No name shows a
    folder or a module of the operator's.
    """
    label, spec_name = debate.method.label, debate.method.spec.name.rpartition(":")[2]
    if is_named(label.partition(":")[0]):
        return [label]
    own = (source.function or Path(source.place).stem) if (source := source_of(label)) else spec_name
    return [name for name in dict.fromkeys([own, spec_name]) if not is_named(name)] or [own]


def _by_name(offers: Sequence[tuple[list[str], Debate]]) -> dict[str, Debate]:
    """A name that two offers share is left to the one that has no other."""
    claims = Counter(name for names, _ in offers for name in names)
    found: dict[str, Debate] = {}
    for names, debate in offers:
        for name in [name for name in names if claims[name] == 1] or names[-1:]:
            if name in found:
                raise InputError(f"Two methods are both called {name!r}. Give one another `name` in its spec.")
            found[name] = debate
    return found
