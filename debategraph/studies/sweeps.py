"""What a study and a search space have in common: teams, and methods with keys varied."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, JsonValue

from debategraph.documents import listed
from debategraph.graphs.method import Method, resolve_method
from debategraph.graphs.parse_spec import source_of

Names = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(listed), Field(min_length=1)]
Teams = Annotated[list[Names], BeforeValidator(listed), Field(min_length=1)]
"""Each is one model, or a list of models in seat order."""
Values = Annotated[list[JsonValue], BeforeValidator(listed), Field(min_length=1)]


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
    if (source := source_of(text)) and (folder / source.place).suffix and (folder / source.place).is_file():
        return Method(text, resolve_method(str(folder / source.place) + text.removeprefix(source.place)).spec)
    return resolve_method(text)
