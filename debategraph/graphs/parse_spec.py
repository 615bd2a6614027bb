"""Reading a method from what a user types: a name with keys, a YAML file, or module:function."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from debategraph.documents import read_keys, read_yaml
from debategraph.errors import TopologyError, suggest
from debategraph.graphs.registry import builder_of, is_named, named, referred
from debategraph.graphs.rules import ALWAYS, parameters_of
from debategraph.graphs.schema_loading import beside
from debategraph.graphs.spec import KEYS, Spec

_FILE = re.compile(r"(.+?\.(?:ya?ml|json))(?::(.*))?", re.IGNORECASE | re.DOTALL)
_BUILDER = re.compile(r"([\w.]+|[^=]+?\.py):([A-Za-z_][\w.]*)(?:[:,](.*))?", re.DOTALL)
_PLAIN = re.compile(r"[\w-]{1,40}(?::\w{1,40}=[\w.-]{1,40}(?:, ?\w{1,40}=[\w.-]{1,40}){0,20})?", re.ASCII)
_OF_SEATS = {"model", "tools", "persona", "seats", "roles", "max_tokens", "prompt", "evidence", "target"}
_NOT_PLAIN = {*_OF_SEATS, "schema", "vote_on", *Spec.model_fields} - {"faithful"}
_CASCADE_KEYS = {"stages", "otherwise"}
"""Fields of a spec that give way to a builder's own key of the same name, such as the `stages` of group_debate."""
_MOST_FILES = 16


@dataclass
class _Layers:
    base: Spec
    faithful: Mapping[str, Any] = field(default_factory=dict)
    changes: list[Mapping[str, Any]] = field(default_factory=list)


def read_spec(text: str | Mapping[str, Any], *, trusted: bool = True) -> Spec:
    """A mapping is what a file would hold."""
    if not trusted:
        _check_plain(str(text).strip())
    layers = _layers(text.strip(), Path(), ()) if isinstance(text, str) else _document(deepcopy({**text}), Path(), ())
    spec = _stack(layers.base, layers.changes)
    return _stack(layers.base.changed(layers.faithful), layers.changes) if spec.faithful else spec


def _check_plain(text: str) -> None:
    if not _PLAIN.fullmatch(text):
        raise TopologyError("Only a method's name with plain keys is allowed here, such as llm_debate:agents=3.")
    name, _, keys = text.partition(":")
    spec = named(name)[0]
    builder = builder_of(spec)
    for key, value in read_keys(keys).items():
        unsafe = key in builder.unsafe if builder.options else isinstance(value, str) and key not in KEYS
        reserved = key in _NOT_PLAIN and not _shadows_cascade_key(spec, key)
        if unsafe or reserved or (key == "memory" and value == "long_term"):
            raise TopologyError(f"{key} cannot be set like this here. Only whoever runs this service can choose it.")


class MethodSource(NamedTuple):
    """Where a method's text says that it is defined."""

    place: str
    """A spec file, a Python file or a module."""
    function: str | None
    """None for a spec file."""
    keys: str


def source_of(text: str) -> MethodSource | None:
    """None for a built-in or installed method, and for text that names no file or function."""
    if is_named(text.partition(":")[0]):
        return None
    file, builder = _FILE.fullmatch(text), _BUILDER.fullmatch(text)
    if file and not (builder and "=" in file[1]):  # a builder's key may name a file, as schema=ticket.json does
        return MethodSource(file[1], None, file[2] or "")
    return MethodSource(builder[1], builder[2], builder[3] or "") if builder else None


def _layers(text: str, folder: Path, within: tuple[Path, ...]) -> _Layers:
    name, _, keys = text.partition(":")
    if (source := source_of(text)) is None:
        layers = _Layers(*named(name))
    elif source.function:
        layers = _Layers(*referred(f"{source.place}:{source.function}"))
    else:
        layers = _file(folder / Path(source.place).expanduser(), within)
    layers.changes.append(read_keys(source.keys if source else keys))
    return layers


def _file(path: Path, within: tuple[Path, ...]) -> _Layers:
    if path.resolve() in within or len(within) > _MOST_FILES:
        raise TopologyError(f"{path} extends itself. Let the chain end at a built-in.")
    return _document({"name": path.stem, "description": "", **_yaml(path)}, path.parent, (*within, path.resolve()))


def _document(data: dict[str, Any], folder: Path, within: tuple[Path, ...]) -> _Layers:
    extends, builder = data.pop("extends", None), data.get("builder")
    if extends is not None:
        layers = _layers(str(extends), folder, within)
    elif isinstance(builder, str):
        layers = _Layers(*(referred if ":" in builder else named)(builder))
    else:
        layers = _Layers(Spec())
    for holder, key in ((data, "schema"), (data.get("agreement"), "verdict_schema")):
        if isinstance(holder, dict) and key in holder:
            holder[key] = beside(holder[key], folder)
    for stage in data["stages"] if isinstance(data.get("stages"), list) else ():
        inline = isinstance(stage, dict) and isinstance(stage.get("method"), dict)
        holder, key = (stage["method"], "extends") if inline else (stage, "method")
        if isinstance(holder, dict) and isinstance(text := holder.get(key), str):
            holder[key] = _located(text.strip(), folder)
    layers.changes.append(data)
    return layers


def _located(text: str, folder: Path) -> str:
    """A method's text, with any spec file in it found from this folder."""
    if not (source := source_of(text)) or source.function:
        return text
    return f"{(folder / Path(source.place).expanduser()).absolute()}{text.removeprefix(source.place)}"


def _yaml(path: Path) -> dict[str, Any]:
    data = read_yaml(path)
    if not isinstance(data, dict) or not data:
        raise TopologyError(f"{path} holds no spec. `debategraph spec show llm_debate` prints one to start from.")
    return {str(key): value for key, value in data.items()}


def _stack(spec: Spec, layers: list[Mapping[str, Any]]) -> Spec:
    for layer in filter(None, layers):
        before = spec
        changes = dict(_placed(spec, key, value, layer) for key, value in layer.items())
        spec = spec.changed(changes)
        seats, supported = spec.participants.seats, builder_of(spec).supported_keys
        sized = {"agents", KEYS["agents"]} & changes.keys() or "agents" in changes.get("participants", ())
        if (
            len(seats) > 1
            and seats != before.participants.seats
            and not sized
            and (supported is None or "agents" in supported)
        ):
            spec = spec.changed({"agents": len(seats)})
    return spec


def _shadows_cascade_key(spec: Spec, key: str) -> bool:
    if key not in _CASCADE_KEYS:
        return False
    builder = builder_of(spec)
    return key in (builder.options.model_fields if builder.options else parameters_of(builder.source))


def _placed(spec: Spec, key: str, value: Any, layer: Mapping[str, Any]) -> tuple[str, Any]:
    """Where a key goes: to the builder's options if it takes one of that name, and otherwise to the spec."""
    builder = builder_of(spec)
    if key.partition(".")[0] in Spec.model_fields and not _shadows_cascade_key(spec, key):
        return key, value
    if builder.options:
        own = key in builder.options.model_fields
    else:
        own = key != "agents" and (key not in {*ALWAYS, "personas"} or key in parameters_of(builder.source))
    if own:
        return f"options.{key}", value
    if key == "samples":
        if not spec.builder and layer.get("rounds", spec.rounds) == 1:
            return KEYS["agents"], value
        if spec.gate or "confidence" in layer:
            return "gate_samples", value
        raise TopologyError(f"samples applies to a vote such as self_consistency. For {spec.name}, set agents.")
    if key in ("gate", "prune") and (isinstance(value, bool) or value == "none"):
        return key, {} if value is True else None
    if key not in KEYS:
        known = [*KEYS, *Spec.model_fields, "samples", "extends"] if "name" in layer else [*KEYS, "samples"]
        if (supported := builder.supported_keys) is not None:
            known = [word for word in known if word not in KEYS or word in ALWAYS or word in supported]
        known += builder.options.model_fields if builder.options else ()
        raise TopologyError(f"{key} is not a key of {spec.name}. {suggest(key, set(known))}")
    return key, value
