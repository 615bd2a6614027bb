"""Reading a judge's one-word reply."""

import re
from collections.abc import Sequence

from debategraph.answers import without_thinking


def named_word(reply: str, words: Sequence[str]) -> str | None:
    """The one of `words` that a reply gives as its verdict, or None if that is not clear.

    Only whole words count, so "not" and "know" are not "no". Nor does one that runs on into a phrase: "no mention".
    """
    text = without_thinking(reply)
    standing = re.findall(rf"(?<![\w-])({'|'.join(words)})(?![\w-]|[ \t]+\w)", text, re.IGNORECASE)
    found = {word.lower() for word in standing}
    if len(found) == 1:
        return found.pop()
    marked = re.findall(rf"\b(?:answer|verdict|final)(?: is|\W*:)\W*({'|'.join(words)})\b", text, re.IGNORECASE)
    opening = re.match(
        rf"\W*({'|'.join(words)})(?:\W*\n|[*_ ]*[,.:;!]| (?:because|they|it|the)\b)", text, re.IGNORECASE
    )
    if marked:
        return str(marked[-1]).lower()
    return (
        str(opening[1]).lower()
        if opening and not re.match(rf"\W*({'|'.join(words)})\b", text[opening.end() :], re.I)
        else None
    )
