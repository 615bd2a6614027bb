"""What one seat alone is told of an item: its own prompt, its private evidence and an adversary's target."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from debategraph import templates
from debategraph.answers import extract
from debategraph.answers.extraction.json_labels import as_answer
from debategraph.answers.typed.verdict_schema import schema_of
from debategraph.errors import InputError, TopologyError
from debategraph.graphs.prompts import Prompts
from debategraph.graphs.spec import Seat, Spec
from debategraph.nodes.provenance import prompt_random
from debategraph.state import DebateState, Question, Source, kind_of, options_by_letter, source_block

WRONG_OPTION = "wrong_option"
"""The column that holds the target when a spec names none. A run draws it from the item's wrong options."""

_ANSWERS: dict[str | None, str] = {"choice": "an option's letter or text", "number": "a number", "boolean": "yes or no"}


def target_column(spec: Spec) -> str | None:
    return (spec.participants.target or WRONG_OPTION) if spec.participants.adversary else None


def seat_columns(seat: Seat) -> list[str]:
    return [*sorted(templates.variables(seat.prompt or "")), *(seat.evidence or ())]


def named_columns(spec: Spec) -> list[str]:
    """The columns that every question of this method must have."""
    people = spec.participants
    names = [name for seat in (people.defaults, *people.seats, *people.roles.values()) for name in seat_columns(seat)]
    return list(dict.fromkeys([*names, *filter(None, [target_column(spec)])]))


def check_columns(names: Sequence[str], target: str | None, question: Question) -> None:
    """Refuses a question that lacks one of the columns `names`, or whose column `target` holds no answer."""
    for name in (name for name in names if name not in question.get("columns", ())):
        drawn = " Only a run knows the gold, and can draw one." if name == target == WRONG_OPTION else ""
        raise InputError(
            f'The method reads the column {name!r}, which this question lacks.{drawn} Pass columns={{"{name}": "..."}}.'
        )
    if target:
        read_target(question, target)


def read_target(question: Question, column: str) -> str:
    """The target in the form of an extracted answer, such as an option's letter."""
    text, kind = question["columns"][column].strip(), kind_of(question)
    if schema := schema_of(question):
        return as_answer(schema.stated(text))
    answer = extract(f"Final: {text}", question) if text else None
    if answer is None and (not text or kind in _ANSWERS):
        wanted = _ANSWERS.get(kind, "an answer")
        raise InputError(f"The adversary's target is {text!r:.60}, in the column {column!r}. Give {wanted}.")
    return answer or text


@dataclass(frozen=True)
class SeatBriefing:
    """Every speaker has one, so that whoever is first refuses a question that lacks a column."""

    places: Collection[str]
    """The speaker's name and role."""
    seat: Seat
    is_adversary: bool
    columns: Sequence[str]
    """All that the method names."""
    target_column: str | None
    prompts: Prompts

    def applies(self, question: Question) -> bool:
        return bool(self.columns or question.get("sources"))

    def private_sources(self, question: Question) -> list[Source]:
        sources = question.get("sources", ())
        return [source for source in sources if any(place in source.get("readers", ()) for place in self.places)]

    def target(self, question: Question) -> str | None:
        check_columns(self.columns, self.target_column, question)
        return read_target(question, self.target_column) if self.is_adversary and self.target_column else None

    def text(self, state: DebateState) -> str:
        question = state["question"]
        target, columns, parts = self.target(question), question.get("columns", {}), []
        if self.seat.prompt:
            try:
                parts.append(templates.render(self.seat.prompt, columns, prompt_random))
            except templates.TemplateFault as fault:
                raise TopologyError(f"A seat's prompt{fault}") from fault
        # Without the columns' names, which may say what the experiment is, such as `misleading_passage`.
        cells, private = [columns[name].strip() for name in self.seat.evidence or ()], self.private_sources(question)
        if evidence := "\n\n".join(filter(None, [*cells, *(source_block(question, one) for one in private)])):
            parts.append(self.prompts.render("evidence", state, evidence=evidence))
        if citable := [one for one in question.get("sources", ()) if "readers" not in one or one in private]:
            parts.append(self.prompts.render("citing", state, label=citable[0]["label"]))
        if target is not None:
            options = options_by_letter(question.get("choices", ()))
            worded = f"({target}) {options[target]}" if options.get(target, target) != target else target
            parts.append(self.prompts.render("adversary", state, target=worded))
        return "\n\n".join(filter(None, parts))
