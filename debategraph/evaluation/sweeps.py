"""What a study and a search space have in common: a YAML file, teams, and methods with keys varied."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, Field, JsonValue, ValidationError

from debategraph.errors import InputError, suggest
from debategraph.graphs.method import Method, resolve_method
from debategraph.graphs.reading import StrictLoader
from debategraph.graphs.spec import explain

M = TypeVar("M", bound=BaseModel)


def listed(value: object) -> object:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(listed), Field(min_length=1)]
Teams = Annotated[list[Names], BeforeValidator(listed), Field(min_length=1)]
"""Each is one model, or a list of models in seat order."""
Values = Annotated[list[JsonValue], BeforeValidator(listed), Field(min_length=1)]

_FILE = re.compile(r"[^=]+?\.(?:ya?ml|json|py)(?=:|$)", re.IGNORECASE)


def varied(method: str, changes: Mapping[str, JsonValue]) -> str:
    """The text of a method with these keys set, in place of any that it has."""
    for key, value in changes.items():
        pair = f"{key}={_word(value)}"
        if old := re.search(rf"(?<=[:,])\s*{re.escape(key)}\s*=.*?(?=,\s*[A-Za-z_][\w.-]*\s*=|$)", method):
            method = method[: old.start()] + pair + method[old.end() :]
        else:
            method += ("," if "=" in method else ":") + pair
    return method


def _word(value: JsonValue) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./:-]*", value)
    return str(value) if plain else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def method_beside(text: str, folder: Path) -> Method:
    """A file that the text names is looked for in `folder` first. The label stays as it was written."""
    if (file := _FILE.match(text)) and (folder / file[0]).is_file():
        return Method(text, resolve_method(str(folder / file[0]) + text[file.end() :]).spec)
    return resolve_method(text)


def read_yaml(path: Path, model: type[M]) -> M:
    """Raises an `InputError` that gives each fault's line and place, and the nearest key for a misspelt one."""
    try:
        text = path.read_bytes()
        data = yaml.load(text, StrictLoader)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must map keys to values. The keys are: {', '.join(model.model_fields)}.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        root = yaml.compose(text, StrictLoader)
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:5]
        lines = [f"{path}, line {_line(root, fault['loc'])}: {_fault(fault, model)}" for fault in faults]
        raise InputError("\n".join(lines)) from None


def _fault(fault: Any, model: type[BaseModel]) -> str:
    steps = fault["loc"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if fault["type"] == "extra_forbidden":
        for step in steps[:-1]:
            if field := model.model_fields.get(str(step)):
                model = _model_in(field.annotation) or model
        return f"{place} is not a key. {suggest(str(steps[-1]), model.model_fields)}"
    if fault["type"] == "missing":
        return f"{place} is missing."
    if fault["type"] == "too_short":
        return f"{place} is empty. Give it a value, or remove it."
    if fault["type"] == "model_type":
        return f"{place} cannot be {fault['input']!r:.60}: it should map keys to values."
    if fault["type"] == "value_error" and isinstance(fault["input"], dict):
        return f"{place}: {fault['ctx']['error']}".removeprefix(": ")
    details = {key: fault[key] for key in ("type", "loc", "input", "ctx") if key in fault}
    return explain(ValidationError.from_exception_data("", [details]), model)  # type: ignore[list-item]


def _model_in(kind: Any) -> type[BaseModel] | None:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind
    return next(filter(None, map(_model_in, get_args(kind))), None)


def _line(node: yaml.Node | None, steps: tuple[int | str, ...]) -> int:
    """The line of the last of these steps that the file has."""
    if node is None:
        return 1
    mark = node.start_mark
    for step in steps:
        if isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == str(step)]):
            mark, node = pairs[0][0].start_mark, pairs[0][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            mark = node.start_mark
    return int(mark.line) + 1
