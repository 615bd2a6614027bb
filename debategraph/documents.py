"""Reading the YAML and JSON files that hold settings, and saying in plain sentences why settings are not valid."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ValidationError

from debategraph.errors import InputError, TopologyError, suggest

M = TypeVar("M", bound=BaseModel)
Place = tuple[int | str, ...]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
"""For a setting that is stored, and must be found again from any folder."""

MAX_FILE_BYTES = 1 << 20
MAX_VALUES = 20_000
MAX_CHARACTERS = 10_000_000
MAX_DEPTH = 64

_MOST_FAULTS = 5
_STR, _NULL, _MERGE = (f"tag:yaml.org,2002:{kind}" for kind in ("str", "null", "merge"))
_NAME_AT = re.compile(
    r"/(?:name|description|models?|model_name|datasets|api_key|api_key_env|vllm_args|headers/[^/]*|settings/judge"
    r"|data/(?:split|config|revision|sheet|encoding|context_columns|columns/[^/]*))$"
)
"""Where a value, or a list of values, is text however it looks. To YAML, 3.10 is 3.1 and 0123456 is 42798."""
_PASSED_ON = frozenset({"extra_body", "options"})
"""What these hold is read by other programs, where a key such as `name` may mean something else."""
_LONGEST_NUMBER = 1000
_NO_BREAK_SPACE = re.compile(r"^ *(?:[\w.-]+:|-)?\xa0", re.MULTILINE)
# PyYAML's problems name punctuation and kinds of token, and go on to quote tags, aliases and values.
_UNQUOTED = re.compile(r"""(?:[^'"]|'(?:\\t|\W|<[a-z ]+>)')*""")


class _OverLimit(Exception):
    def __init__(self, limit: str, mark: yaml.Mark) -> None:
        super().__init__(f"is over the limit of {limit} at line {mark.line + 1}")


class _Loader(yaml.SafeLoader):
    _depth = _written = _values = _characters = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._written += 1
        _check_extent(self._depth, self._written, self.peek_event().start_mark)  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        return super().construct_document(self._expanded(node, (), ()))

    def _expanded(self, node: yaml.Node, outer: tuple[yaml.Node, ...], keys: tuple[str, ...]) -> yaml.Node:
        """A copy with its aliases written out, and its names marked as text."""
        if node in outer:
            raise yaml.MarkedYAMLError(problem="this value holds an alias of itself", problem_mark=node.start_mark)
        outer, copied = (*outer, node), copy(node)
        self._values += 1
        _check_extent(len(outer), self._values, node.start_mark, " with its aliases written out")
        if isinstance(node, yaml.SequenceNode):
            copied.value = [self._expanded(each, outer, keys) for each in node.value]
        elif isinstance(node, yaml.MappingNode):
            copied.value = [self._pair(key, value, outer, keys) for key, value in node.value]
        else:
            self._characters += len(node.value)
            if self._characters > MAX_CHARACTERS:
                raise _OverLimit(f"{MAX_CHARACTERS:,} characters with its aliases written out", node.start_mark)
            if node.tag != _NULL and (_is_name(keys) or len(node.value) > _LONGEST_NUMBER):
                copied.tag = _STR
        return copied

    def _pair(self, key: yaml.Node, value: yaml.Node, outer: tuple[yaml.Node, ...], keys: tuple[str, ...]) -> Any:
        key = self._expanded(key, outer, ())
        if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
            keys = (*keys, key.value)
            key.tag = key.tag if re.fullmatch(r"0|[1-9][0-9]*", key.value) else _STR
        return key, self._expanded(value, outer, keys)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key must be plain text, and a template needs quotes", problem_mark=key.start_mark
                )
            if (name := key.value) in seen and name != "<<":
                raise yaml.MarkedYAMLError(problem="this key comes twice", problem_mark=key.start_mark)
            seen.add(name)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):  # such as the date 2024-13-01
            raise yaml.MarkedYAMLError(problem="this value needs quotes", problem_mark=node.start_mark) from None


class _JsonLoader(_Loader):
    """For JSON with a liberty, such as a trailing comma. YAML indents with no tabs, and takes 1e-05 for text."""

    def __init__(self, text: str) -> None:
        super().__init__(text.replace("\t", " "))


_JsonLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"-?\d+(\.\d+)?[eE][-+]?\d{1,2}$"), "-0123456789"
)


def read_yaml(path: Path) -> Any:
    """YAML or JSON. An error gives the line and column, and never the text, which may hold a key."""
    text = _read_text(path)
    with suppress(ValueError, RecursionError):  # not all JSON is YAML to PyYAML
        if not too_deep(value := json.loads(text, object_pairs_hook=_json_object)):
            return value
    try:
        return yaml.load(text, _loader(text))
    except _OverLimit as error:
        raise InputError(f"{path} {error}. Keep only the settings in it, and write them more simply.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        index, problem = mark.index if mark else 0, _UNQUOTED.findall(error.problem or "")[0].strip(" :,")
    except yaml.reader.ReaderError as error:
        index, problem = error.position, "control characters are not allowed"
    except (ValueError, OverflowError):
        raise InputError(f"{path} is not valid YAML or JSON: it has a wrong escape.") from None
    if found := _NO_BREAK_SPACE.search(text, 0, index):
        index, problem = found.end() - 1, "this is a no-break space, as copied from a web page. Type a plain one"
    raise InputError(f"{path} is not valid YAML or JSON at {_end_of(text[:index])}: {problem}.")


def too_deep(value: Any) -> bool:
    """Whether lists and dicts are nested more than `MAX_DEPTH` levels."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        inner = (each for outer in level for each in (outer.values() if isinstance(outer, dict) else outer))
        level = [each for each in inner if isinstance(each, dict | list)]
    return bool(level)


def _check_extent(depth: int, values: int, mark: Any, how: str = "") -> None:
    if depth > MAX_DEPTH + 1:  # the innermost list's own values are no level
        raise _OverLimit(f"{MAX_DEPTH} levels of nesting{how}", mark)
    if values > MAX_VALUES:
        raise _OverLimit(f"{MAX_VALUES:,} values{how}", mark)


def _is_name(keys: tuple[str, ...]) -> bool:
    return _PASSED_ON.isdisjoint(keys) and bool(_NAME_AT.search("".join(f"/{key[:100]}" for key in keys[-3:])))


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB for settings. Check the path.")
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        where = _end_of(error.object[: error.start].decode(error.encoding))
        raise InputError(f"{path} is not {error.encoding.upper()} text at {where}. Save it as UTF-8.") from None


def _end_of(text: str) -> str:
    lines = text.split("\n")
    return f"line {len(lines)}, column {len(lines[-1]) + 1}"


def _loader(text: str) -> type[_Loader]:
    return _JsonLoader if text.lstrip().startswith("{") else _Loader


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if any(isinstance(value, float) and _is_name((key,)) for key, value in pairs):
        raise ValueError("A name looks like a number, and the YAML loader keeps it as typed.")
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("A key comes twice, and the YAML loader can say where.")
    return mapping


def read_document(path: Path, model: type[M]) -> M:
    """A YAML file as a `model`. An error gives each fault's line."""
    if not isinstance(data := read_yaml(path), dict):
        raise InputError(f"{path} must map keys to values. The keys are: {', '.join(_keys_of(model))}.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        text, found = _read_text(path), list(faults(error, model))
        lines = [f"{path}: {sentence}" for _, sentence in found]
        with suppress(yaml.YAMLError, _OverLimit):
            root = yaml.compose(text, _loader(text))
            lines = [f"{path}, line {_line(root, place)}: {sentence}" for place, sentence in found]
        raise InputError("\n".join(lines)) from None


def read_keys(text: str) -> dict[str, Any]:
    """Reads key=value,... A value is JSON, or else a word."""
    found: dict[str, Any] = {}
    for pair in filter(str.strip, re.split(r",(?=\s*(?:[A-Za-z_][\w.-]*\s*(?:=|,|$)|$))", text)):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise TopologyError(f"{pair!r:.80} is not a setting. Write key=value, such as rounds=3.")
        if key in found:
            raise TopologyError(f"{key} is given twice. Keep one.")
        try:
            found[key] = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        except (ValueError, RecursionError):
            found[key] = value
    return found


def validated(model: type[M], data: object, *, within: str = "", error: type[InputError] = InputError) -> M:
    """`data` as a `model`, or an `error` with a sentence for each fault. `within` is where the data stood."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        raise error("\n".join(text for _, text in faults(invalid, model, within))) from None


def faults(error: ValidationError, model: type[BaseModel], within: str = "") -> Iterator[tuple[Place, str]]:
    """Each fault's place and its sentence. Values are left out for a model that sets `hide_input_in_errors`."""
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:_MOST_FAULTS]:
        steps = fault["loc"]
        if fault["type"] == "extra_forbidden" and model.model_config.get("hide_input_in_errors"):
            # With no space after its colon, {api_key:sk-1} is one key.
            steps = (*steps[:-1], re.sub(r"(?s)([:=\s]).+", r"\1...", str(steps[-1])))
        place = (within + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)).lstrip(".")
        yield fault["loc"], _sentence(fault, place, model)


def _sentence(fault: Mapping[str, Any], place: str, model: type[BaseModel]) -> str:
    kind, given = fault["type"], fault["input"]
    if kind == "extra_forbidden":
        return f"{place} is not a key. {_other_key(model, fault['loc'])}"
    if kind == "missing":
        return f"{place} is missing."
    if kind == "too_short":
        return f"{place} is empty. Give it a value, or remove it."
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    reason = "it should map keys to values" if kind == "model_type" else reason.replace("a valid tuple", "a list")
    if model.model_config.get("hide_input_in_errors") or not place or isinstance(given, dict):
        return f"{place}: {reason}.".removeprefix(": ")
    if kind == "literal_error":
        known = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{place} cannot be {given!r:.60}. {suggest(str(given), known)}"
    return f"{place} cannot be {given!r:.60}: {reason}."


def _keys_of(model: type[BaseModel]) -> list[str]:
    """As a file spells them."""
    return [field.alias or name for name, field in model.model_fields.items()]


def _other_key(model: type[BaseModel], steps: Place) -> str:
    """A model may have `short_keys`, which gives the place of each key that its files also take at the top."""
    word, short = str(steps[-1]), getattr(model, "short_keys", {})
    if word in short:
        return f"It belongs at {short[word]}."
    section = model
    for step in steps[:-1]:
        for name, field in section.model_fields.items():
            if step in getattr(field.validation_alias, "choices", [name]):
                section = _model_in(field.annotation) or section
    known = {*_keys_of(section), *(short if section is model else ())}
    return suggest(word, known) if known else "There are no keys to set here."


def _model_in(kind: Any) -> type[BaseModel] | None:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind
    return next(filter(None, map(_model_in, get_args(kind))), None)


def _line(node: Any, steps: Place) -> int:
    """The line of the last of these steps that the file has."""
    mark = node.start_mark
    for step in steps:
        if isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == str(step)]):
            mark, node = pairs[0][0].start_mark, pairs[0][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            mark = node.start_mark
    return int(mark.line) + 1


def listed(value: object) -> list[Any]:
    """One value stands for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]
