"""Plumbing for text, such as making what users and models wrote safe to store and to print."""

import re
from collections.abc import Iterator

LONG_REPLY = 100_000
"""A reply of more characters is read in a thread, so that it does not hold up the event loop."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """Replaces lone surrogates, which no request, tokenizer, checkpoint or database can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def storable_text(text: str) -> str:
    """Replaces NUL too, at which many of a database's functions and clients end a text."""
    return without_surrogates(text).replace("\0", "\ufffd")


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a reply cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def texts_in(value: object) -> Iterator[str]:
    """The strings in a JSON value, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
