"""The table `prompt_texts`: each outline and quoted text of the prompts once, unless it is a stored reply."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from debategraph.checkpoints import prompts

_MOST_RECENT_CHARACTERS = 4_000_000


class PromptTexts:
    """It remembers the keys of the latest texts and replies, which spares most calls a second query."""

    def __init__(self, query: Callable[[str, Sequence[object]], Sequence[Sequence[Any]]]) -> None:
        self._query = query
        self.forget()

    def put(self, messages: Sequence[Mapping[str, Any]], quotes: prompts.Quotes) -> str:
        """Stores a prompt's texts, and gives their keys as a call's `prompt` holds them."""
        return " ".join(self._key_of(text, quotes.get(text)) for text in prompts.pack(messages, quotes))

    def get(self, keys: str) -> list[dict[str, Any]] | None:
        """The messages again. None if one of their texts is gone."""
        texts = []
        for key in keys.split():
            if own := self._query("SELECT text FROM prompt_texts WHERE key = ?", [key]):
                texts.append(zlib.decompress(own[0][0]).decode())
            elif (reply := self._reply(key)) is not None:
                texts.append(reply)
            else:
                return None
        return prompts.unpack(*texts)

    def recent_key(self, text: str) -> str | None:
        return self._recent.get(text)

    def remember(self, text: str, key: str) -> None:
        self._characters += len(text) + 100  # an entry's own size
        if self._characters > _MOST_RECENT_CHARACTERS:
            self.forget()
        self._recent[text] = key

    def forget(self) -> None:
        """Call it after a transaction with `put` was undone, since that may have undone its texts too."""
        self._recent: dict[str, str] = {}
        self._characters = 0

    def _reply(self, call: str) -> str | None:
        rows = self._query("SELECT text FROM calls WHERE key = ?", [call])
        return str(rows[0][0]) if rows else None

    def _key_of(self, text: str, call: str | None) -> str:
        """Stores a text, unless it is the reply of that call."""
        if not (key := self._recent.get(text)):
            if call and self._reply(call) == text:
                key = call
            else:
                data = text.encode()
                row = [key := blake2b(data, digest_size=10).hexdigest(), zlib.compress(data)]
                self._query("INSERT INTO prompt_texts VALUES (?, ?) ON CONFLICT DO NOTHING", row)
            self.remember(text, key)
        return key
