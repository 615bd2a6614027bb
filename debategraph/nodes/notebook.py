"""A shared, append-only notebook. It is read off the turns, so a resume or a fork needs nothing more."""

import re
from collections.abc import Iterable, Mapping, Sequence

from typing_extensions import TypedDict

from debategraph.answers import without_thinking
from debategraph.nodes.provenance import mark_read, unwatched
from debategraph.state import Turn

_NOTE = re.compile(r"^[ \t>*#-]*note\**:\**[ \t]*(\S.*)$", re.IGNORECASE | re.MULTILINE)


class Entry(TypedDict):
    author: str
    round: int
    text: str


def entries(turns: Iterable[Turn]) -> list[Entry]:
    """The lines that start with `Note:`, in speaking order. A repeated one keeps its first author."""
    found: dict[str, Entry] = {}
    for turn in unwatched(turns):
        for line in _NOTE.findall(without_thinking(turn["text"])):
            entry: Entry = {"author": turn["speaker"], "round": turn["round"], "text": line.strip()}
            found.setdefault(" ".join(line.casefold().split()), entry)
    return list(found.values())


def notebook_text(turns: Sequence[Turn], *, anonymous: bool = False) -> str:
    found = entries(turns)
    authors = {(entry["author"], entry["round"]) for entry in found}
    mark_read(turn for turn in turns if (turn["speaker"], turn["round"]) in authors)
    line = "- {text} (round {round})" if anonymous else "- {text} ({author}, round {round})"
    return "\n".join(line.format_map(entry) for entry in found)


def is_done(order: Mapping[str, object]) -> bool:
    """Whether an orchestrator's JSON ends the work."""
    return str(order.get("done")).lower() in ("true", "yes") or str(order.get("next")).lower() == "done"
