"""Printing text that users and models wrote."""

import json
import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a reply cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def print_json(value: object) -> None:
    """One line of ASCII, which survives any terminal, locale and line splitter."""
    print(json.dumps(value))
