"""A proposer answers and revises, a critic attacks each proposal, and a judge reads the whole exchange."""

from langgraph.graph import END

from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.judge import judge
from debategraph.nodes.node import Rule
from debategraph.nodes.rounds import DebateGraph, close_round, latest, new_debate, said
from debategraph.nodes.turn import NO_REPLY, speak
from debategraph.state import DEBATER, DebateState, Question

SPEC = Spec.of(
    name="proposer_critic_judge",
    builder="proposer_critic_judge",
    description="A proposer answers and revises, a critic attacks each proposal, and a judge decides.",
    agents=2,
    rounds=2,
    topology="bilateral",
    protocol="sequential",
    resolution="judge",
)

PROMPTS = {
    "critique": "{{ question }}\n\nA proposed answer:\n{{ proposal }}\n\nList its concrete faults, the worst first, "
    "or say that you find none. Do not write an answer of your own.",
    "revise": "{% if critique %}A critic says:\n{{ critique }}\n\nPut right what is wrong, and keep what is not."
    "{% else %}Check your work.{% endif %} Answer again.\n\n{{ question }}\n\n{{ final }}",
    "judge": "{{ question }}\n\n{% for reply in replies %}The {{ reply.speaker }}, round {{ reply.round }}:\n"
    "{{ reply.text }}\n\n{% endfor %}Weigh the proposals against the criticism, and give the right answer. {{ final }}",
}


def proposer_critic_judge(spec: Spec, team: Team) -> DebateGraph:
    cast = Cast(spec, team)
    proposer, critic = cast.debaters(["proposer", "critic"])
    render = cast.prompts.render

    def propose(state: DebateState) -> str:
        if not latest(state):
            return cast.opening(state)
        critique = latest(state, role="critic").get("critic")
        return render("revise", state, critique=critique["text"] if critique else "")

    def criticise(state: DebateState) -> str:
        proposal = latest(state).get("proposer")
        return render("critique", state, proposal=(proposal and proposal["text"]) or NO_REPLY)

    def weigh(state: DebateState) -> str:
        exchange = [turn for turn in said(state, role=None) if turn["role"] in (DEBATER, "critic")]
        return render("judge", state, replies=shown(exchange))

    def next_round(state: DebateState) -> str:
        return "judge" if state["round"] > spec.rounds else "proposer"

    graph = new_debate()
    graph.add_node("proposer", speak(proposer, propose, remember=True))
    graph.add_node("critic", speak(critic, criticise, role="critic", remember=True, answers=False))
    graph.add_node("close_round", close_round)
    graph.add_node("judge", judge(cast.role("judge"), weigh))
    graph.add_edge("open", "proposer")
    graph.add_edge("proposer", "critic")
    graph.add_edge("critic", "close_round")
    graph.add_conditional_edges("close_round", Rule(next_round), ["proposer", "judge"])
    graph.add_edge("judge", END)
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    return 2 * spec.rounds + 1, 2 * spec.rounds + 1


FLOW = Flow(SPEC, proposer_critic_judge, calls, prompts=PROMPTS, roles=("judge",), honours={"rounds": ANY})
