"""Making a question from what a program has: text with images, and what goes with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from typing_extensions import TypedDict

from debategraph.answers.typed.json_schema import as_json
from debategraph.answers.typed.tool_calls import tools_of
from debategraph.answers.typed.verdict_schema import VerdictSchema
from debategraph.debates.conversations import read_history
from debategraph.debates.evidence import check_sources
from debategraph.documents import listed
from debategraph.errors import InputError, suggest
from debategraph.images import Image, load_image
from debategraph.models.caller import attach
from debategraph.state import MOST_CHOICES, AnswerKind, Question, answer_kind
from debategraph.text import without_surrogates

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

ImageLike: TypeAlias = "str | Path | bytes | Image | Picture"
Images: TypeAlias = "ImageLike | Sequence[ImageLike]"

_HASH = re.compile("[0-9a-f]{64}")
_BY_NAME = {"context": 'by topic, such as {"Contract": "..."}', "columns": 'by name, such as {"passage": "..."}'}


class About(TypedDict, total=False):
    """What may go with a question's text."""

    images: Images
    """Paths, data URIs, bytes or PIL images."""
    choices: Sequence[str]
    kind: AnswerKind | None
    history: Sequence[Mapping[str, Any]]
    """A system message and the conversation so far, each message with its `role` and its `content` as text."""
    context: Mapping[str, str]
    """Reference material by topic."""
    columns: Mapping[str, str]
    """What a method's seats read by name: the values of their prompts, their evidence and an adversary's target."""


@dataclass(frozen=True)
class Posed:
    """A question with its images, which stay loaded for as long as this is kept."""

    question: Question
    images: list[Image]


def _loaded(images: Images) -> list[Image]:
    return [attach(one if isinstance(one, Image) else load_image(one)) for one in listed(images or ())]


def check_kind(kind: object, *, has_choices: bool) -> None:
    if answer_kind(kind) == "choice" and not has_choices:
        raise InputError("A question of the kind 'choice' needs its choices. Give them as a list.")


def pose(question: str | Question, about: About) -> Posed:
    given: dict[str, Any] = dict(question) if isinstance(question, Mapping) else {"text": question}
    given |= {name: value for name, value in about.items() if name != "images" and value is not None}
    for name in given.keys() - Question.__annotations__.keys():
        raise InputError(f"A question has no {name!r}. {suggest(name, About.__annotations__)}")
    if not isinstance(given.get("text"), str) or not given["text"].strip():
        raise InputError("The question is empty or is not text. Give it as a string.")
    given["text"] = without_surrogates(given["text"])
    if choices := given.pop("choices", None):
        if isinstance(choices, str | Mapping) or not 2 <= len(choices) <= MOST_CHOICES:
            raise InputError(f"Give the choices as a list of 2 to {MOST_CHOICES:,} texts.")
        given["choices"] = [without_surrogates(str(choice)) for choice in choices]
        given.setdefault("kind", "choice")
    if "kind" in given:
        check_kind(given["kind"], has_choices=bool(choices))
    if history := given.pop("history", None):
        given["history"] = read_history(history)
    for key, form in _BY_NAME.items():
        if texts := given.pop(key, None):
            if not isinstance(texts, Mapping):
                raise InputError(f"Give the {key} {form}.")
            given[key] = {without_surrogates(str(name)): without_surrogates(str(text)) for name, text in texts.items()}
    if "schema" in given:
        schema = VerdictSchema(as_json(given.pop("schema"), "A question's schema"), given.pop("vote_on", None))
        given = dict(schema.applied(cast(Question, given)))
    elif "vote_on" in given:
        raise InputError("vote_on names the fields of a schema, and there is none. Give a schema too.")
    tools_of(cast(Question, given))  # refuses the tools that cannot be used
    if "sources" in given:
        check_sources(cast(Question, given))
    named = listed(given.pop("images", None) or ())
    hashes = [one for one in named if isinstance(one, str) and _HASH.fullmatch(one)]
    images = _loaded([*(one for one in named if one not in hashes), *listed(about.get("images") or ())])
    if hashes or images:
        given["images"] = [*hashes, *(image.hash for image in images if image.hash not in hashes)]
    return Posed(cast(Question, given), images)


def posed_again(question: Question, images: Images) -> Posed:
    """A stored question holds only its images' hashes."""
    loaded = _loaded(images)
    if missing := set(question.get("images", ())) - {image.hash for image in loaded}:
        raise InputError(f"The checkpointer keeps no images, and {len(missing)} are missing. Pass them as `images=`.")
    return Posed(question, loaded)
