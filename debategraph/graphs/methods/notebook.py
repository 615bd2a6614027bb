"""After Ou et al.: experts write facts to a shared notebook, an orchestrator steers them, and a compiler answers."""

import re
from functools import partial
from typing import Any

from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS, add_report, gave_no_json
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.json_reply import JsonReply
from debategraph.nodes.judge import judge
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.notebook import entries, notebook_text
from debategraph.nodes.rounds import DebateGraph, close_round, new_debate, said
from debategraph.nodes.turn import speak
from debategraph.state import DEBATER, DebateState, Question, question_text

SPEC = Spec.of(
    name="notebook",
    builder="notebook",
    description="An orchestrator calls on experts, who write to a shared notebook, from which the answer is compiled.",
    agents=4,
    rounds=8,
    personas="fixed",
    topology="star",
    protocol="sequential",
    memory="notebook",
    resolution="synthesis",
    stop="moderator",
)

_SO_FAR = (
    "{{ question }}\n\n{% for reply in replies %}{{ reply.speaker }}: {{ reply.text }}\n\n{% endfor %}"
    "{% if notebook %}The notebook:\n{{ notebook }}\n\n{% endif %}"
)
PROMPTS = {
    "orchestrate": _SO_FAR + "You lead these experts:\n{% for expert in experts %}- {{ expert.name }}"
    "{% if expert.field %}: {{ expert.field }}{% endif %}\n{% endfor %}\nReflect on what the task lacks. Name who "
    'works next, or say that the work is done. Reply with JSON only: {"reflection": "<what is still open>", '
    '"done": <true or false>, "next": "<a name above>", "instruction": "<what to do>"}',
    "expert": _SO_FAR + "You are {{ speaker }}{% if topics %}, the expert on {{ topics }}{% endif %}. "
    "{% if instruction %}Your instruction: {{ instruction }}\n{% else %}Do your part of the task. {% endif %}"
    "{% if notebook is not none %}Put each exact fact that the answer needs on a line that starts with `Note:`. "
    'To correct a note, write a new one. {% endif %}{% if kind != "open" %}{{ final }}{% endif %}',
    "compile": _SO_FAR + "Answer the task{% if notebook %} from the notebook's facts alone. A later note overrides an "
    "earlier one{% endif %}. {{ final }}",
}


class Options(Section):
    orchestrator: bool = True
    """Without one, the experts speak once each, in seat order."""


def _task(question: Question, topics: list[str]) -> str:
    """The question with only these topics of its reference material."""
    return question_text({**question, "context": {topic: question["context"][topic] for topic in topics}})


def _is_done(data: dict[str, Any]) -> bool:
    return str(data.get("done")).lower() in ("true", "yes") or str(data.get("next")).lower() == "done"


class _Desk:
    """What each speaker is shown, and who speaks next."""

    def __init__(self, cast: Cast) -> None:
        self.spec, self.render, self.experts = cast.spec, cast.prompts.render, cast.debaters()
        self.names = [expert.name for expert in self.experts]

    def topics(self, state: DebateState, seat: int) -> list[str]:
        return sorted(state["question"].get("context", {}))[seat :: len(self.experts)]

    def notebook(self, state: DebateState) -> str | None:
        return notebook_text(said(state)) if self.spec.interaction.memory == "notebook" else None

    def named(self, data: dict[str, Any]) -> str | None:
        """The expert that `next` means, however the name is spelt, or given by number."""
        wanted = re.sub(r"[\W_]", "", str(data.get("next")).lower())
        spellings = ((re.sub(r"[\W_]", "", one.name.lower()), str(one.seat + 1)) for one in self.experts)
        return next((name for name, forms in zip(self.names, spellings, strict=True) if wanted in forms), None)

    def order(self, state: DebateState) -> dict[str, Any]:
        """The orchestrator's JSON for this step, or nothing."""
        turns = said(state, role="orchestrator")
        return turns[-1].get("data", {}) if turns and turns[-1]["round"] == state["round"] else {}

    def so_far(self, state: DebateState, topics: list[str]) -> dict[str, Any]:
        task = _task(state["question"], topics)
        return {"question": task, "replies": shown(said(state)), "notebook": self.notebook(state)}

    def orchestrate(self, state: DebateState) -> str:
        fields = [", ".join(self.topics(state, expert.seat)) or expert.persona for expert in self.experts]
        roster = [{"name": name, "field": field} for name, field in zip(self.names, fields, strict=True)]
        return self.render("orchestrate", state, experts=roster, **self.so_far(state, []))

    def consult(self, state: DebateState, *, seat: int) -> str:
        topics, order = self.topics(state, seat), self.order(state)
        values = {"speaker": self.names[seat], "topics": ", ".join(topics), "instruction": order.get("instruction")}
        return self.render("expert", state, **values, **self.so_far(state, topics))

    def compile(self, state: DebateState) -> str:
        # If no expert was called, nobody has read the reference material yet.
        values = self.so_far(state, [] if said(state) else list(state["question"].get("context", {})))
        return self.render("compile", state, **{**values, **({"replies": []} if values["notebook"] else {})})

    def called(self, state: DebateState) -> str:
        """Without an order, the first expert who has not spoken is next."""
        if order := self.order(state):
            return "compiler" if _is_done(order) else self.named(order) or "compiler"
        spoken = {turn["speaker"] for turn in state["turns"] if turn["role"] == DEBATER}
        return next((name for name in self.names if name not in spoken), "compiler")


def notebook(spec: Spec, team: Team) -> DebateGraph:
    cast, steered = Cast(spec, team), Options.model_validate(spec.options).orchestrator
    desk = _Desk(cast)

    def more(state: DebateState) -> Update:
        details = {} if desk.notebook(state) is None else {"notebook": entries(said(state))}
        return {"details": details, "stopped": "orchestrator" if _is_done(desk.order(state)) else "rounds"}

    def next_step(state: DebateState) -> str:
        if state["round"] > spec.rounds and steered:
            return "compiler"
        return "orchestrator" if steered else desk.called(state)

    graph = new_debate()
    if steered:
        keys = ("reflection", "done", "next", "instruction")
        expects = JsonReply(keys, lambda data: _is_done(data) or desk.named(data) is not None)
        graph.add_node(
            "orchestrator", speak(cast.role("orchestrator"), desk.orchestrate, role="orchestrator", expects=expects)
        )
        graph.add_conditional_edges("orchestrator", Rule(desk.called), [*desk.names, "compiler"])
    graph.add_edge("open", "orchestrator" if steered else desk.names[0])
    for expert in desk.experts:
        graph.add_node(expert.name, speak(expert, partial(desk.consult, seat=expert.seat)))
        graph.add_edge(expert.name, "close_round")
    graph.add_node("close_round", close_round)
    following = ["orchestrator"] if steered else desk.names[1:]
    graph.add_conditional_edges("close_round", Rule(next_step), [*following, "compiler"])
    graph.add_node("compiler", judge(cast.role("compiler"), desk.compile, role="compiler", by="compiler", more=more))
    report = add_report(
        graph, lambda state: any(gave_no_json(t) for t in state["turns"] if t["role"] == "orchestrator")
    )
    graph.add_edge("compiler", report)
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    if Options.model_validate(spec.options).orchestrator:
        return 2, 2 * spec.rounds + 1
    return spec.agents + 1, spec.agents + 1


FLOW = Flow(
    SPEC,
    notebook,
    calls,
    prompts=PROMPTS,
    options=Options,
    roles=("orchestrator", "compiler"),
    honours={"agents": ANY, "rounds": ANY, "personas": PERSONAS, "memory": ("notebook", "none")},
)
