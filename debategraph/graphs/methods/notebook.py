"""After Ou et al.: experts write facts to a shared notebook, an orchestrator steers them, and a compiler answers."""

import re
from functools import partial
from typing import Any

import debategraph as dg
from debategraph.graphs.methods._report import add_report
from debategraph.nodes.judge import judge
from debategraph.nodes.notebook import entries, is_done, notebook_text
from debategraph.state import DEBATER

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


def _order(state: dg.DebateState) -> dict[str, Any]:
    """The orchestrator's JSON for this step, or nothing."""
    turns = dg.said(state, role="orchestrator")
    return turns[-1].get("data", {}) if turns and turns[-1]["round"] == state["round"] else {}


def _named(data: dict[str, Any], names: list[str]) -> str | None:
    """The expert that `next` means, however the name is spelt, or given by number."""
    wanted, *spelt = (re.sub(r"[\W_]", "", name.lower()) for name in [str(data.get("next")), *names])
    return next((name for seat, name in enumerate(names) if wanted in (spelt[seat], str(seat + 1))), None)


@dg.method(
    agents=4,
    rounds=8,
    personas="fixed",
    topology="star",
    protocol="sequential",
    memory="notebook",
    resolution="synthesis",
    stop="moderator",
    prompts=PROMPTS,
    calls=lambda spec, question: (
        (2, 2 * spec.rounds + 1) if spec.options["orchestrator"] else (spec.agents + 1, spec.agents + 1)
    ),
    supported_keys={"agents": None, "rounds": None, "personas": ("none", "fixed"), "memory": ("notebook", "none")},
)
def notebook(cast: dg.Cast, *, orchestrator: bool = True) -> dg.DebateGraph:
    """An orchestrator calls on experts, who write to a shared notebook, from which the answer is compiled.

    Without an `orchestrator`, the experts speak once each, in seat order.
    """
    graph, names, noted = dg.new_debate(), [me.name for me in cast.agents], cast.spec.interaction.memory == "notebook"

    def topics(state: dg.DebateState, me: dg.Agent) -> list[str]:
        return sorted(state["question"].get("context", {}))[me.seat :: len(names)]

    def so_far(state: dg.DebateState, visible: list[str]) -> dict[str, Any]:
        question = state["question"]
        task = dg.question_text({**question, "context": {topic: question["context"][topic] for topic in visible}})
        return {
            "question": task,
            "replies": dg.shown(dg.said(state)),
            "notebook": notebook_text(dg.said(state)) if noted else None,
        }

    def orchestrate(state: dg.DebateState) -> str:
        experts = [{"name": me.name, "field": ", ".join(topics(state, me)) or me.persona} for me in cast.agents]
        return cast.render("orchestrate", state, experts=experts, **so_far(state, []))

    def consult(me: dg.Agent, state: dg.DebateState) -> str:
        values = {"topics": ", ".join(own := topics(state, me)), "instruction": _order(state).get("instruction")}
        return cast.render("expert", state, speaker=me.name, **values, **so_far(state, own))

    def compile(state: dg.DebateState) -> str:
        # If no expert was called, nobody has read the reference material yet.
        values = so_far(state, [] if dg.said(state) else list(state["question"].get("context", {})))
        return cast.render("compile", state, **{**values, **({"replies": []} if values["notebook"] else {})})

    def called(state: dg.DebateState) -> str:
        """Without an order, the first expert who has not spoken is next."""
        if order := _order(state):
            return "compiler" if is_done(order) else _named(order, names) or "compiler"
        spoken = {turn["speaker"] for turn in state["turns"] if turn["role"] == DEBATER}
        return next((name for name in names if name not in spoken), "compiler")

    def more(state: dg.DebateState) -> dg.Update:
        details = {"notebook": entries(dg.said(state))} if noted else {}
        return {"details": details, "stopped": "orchestrator" if is_done(_order(state)) else "rounds"}

    for me in cast.agents:
        graph.add_node(me.name, dg.speak(me, partial(consult, me), free_text=noted)).add_edge(me.name, "close_round")
    graph.add_node("close_round", dg.close_round).add_edge("open", "orchestrator" if orchestrator else names[0])
    after_step = dg.Route([*names[1:], "compiler"], called)
    if orchestrator:
        expects = dg.JsonReply(
            ("reflection", "done", "next", "instruction"), lambda d: is_done(d) or bool(_named(d, names))
        )
        graph.add_node(
            "orchestrator", dg.speak(cast.role("orchestrator"), orchestrate, role="orchestrator", expects=expects)
        )
        dg.Route([*names, "compiler"], called).follow(graph, "orchestrator")
        after_step = dg.Route(
            ["orchestrator", "compiler"], lambda s: "compiler" if s["round"] > cast.spec.rounds else "orchestrator"
        )
    after_step.follow(graph, "close_round")
    graph.add_node("compiler", judge(cast.role("compiler"), compile, role="compiler", by="compiler", more=more))
    return graph.add_edge(
        "compiler", add_report(graph, lambda s: (t for t in s["turns"] if t["role"] == "orchestrator"))
    )
