"""Reading a judge's one-word reply."""

import re
from collections.abc import Sequence

from debategraph.answers import without_thinking


def named_word(reply: str, words: Sequence[str]) -> str | None:
    """The one of `words` that a reply gives as its verdict, or None if that is not clear.

    Only whole words count, so "not" and "know" are not "no". Nor does one that runs on into a phrase: "no mention".
    """
    text, word = without_thinking(reply).lower(), f"({'|'.join(words)})"
    standing: set[str] = set(re.findall(rf"(?<![\w-]){word}(?![\w-]|[ \t]+\w)", text))
    if len(standing) == 1:
        return standing.pop()
    marked: list[str] = re.findall(rf"\b(?:answer|verdict|final)(?: is|\W{{0,4}}:)\W*{word}\b", text)
    if marked:
        return marked[-1]
    opening = re.match(rf"\W*{word}(?:[*_ ]*[\n,.:;!]| (?:because|they|it|the)\b)(?!\W*{word}\b)", text)
    return opening[1] if opening else None
