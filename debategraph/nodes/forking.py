"""The question that replays a debate with one turn edited."""

from collections.abc import Sequence
from typing import cast

from debategraph.errors import InputError
from debategraph.state import Question, Turn, turn_id
from debategraph.text import without_surrogates

_OF_THE_REPLY = ("confidence", "data", "tools", "vectors", "parsed", "tool_calls", "faults", "citations")


def forked(question: Question, turns: Sequence[Turn], place: tuple[int, str, int], text: str) -> Question:
    """Pins the edited turn and those that could not have heard it. `place` is its round, speaker and step."""
    if not isinstance(text, str) or not text.strip():
        raise InputError("The edited turn's text is empty. Give what the speaker should have said.")
    old = next((turn for turn in turns if turn_id(turn) == place), None)
    if old is None:
        rounds: dict[int, list[str]] = {}
        for round_, speaker, step in map(turn_id, turns):
            rounds.setdefault(round_, []).append(f"{speaker} (step {step})" if step else speaker)
        known = "; ".join(f"round {round_}: {', '.join(names)}" for round_, names in rounds.items())
        raise InputError(
            f"The debate has no turn by {place[1]!r} in round {place[0]}, step {place[2]}. It has {known or 'none'}."
        )
    edited = cast(Turn, {key: value for key, value in old.items() if key not in _OF_THE_REPLY})
    edited.update({"text": without_surrogates(text), "answer": None, "calls": [], "flags": ["edited"]})
    return {**question, "given": [*(turn for turn in turns if turn["at"] <= old["at"] and turn is not old), edited]}
