"""A new topology: each agent hears only the one before it, until all agree or the rounds run out."""

from collections.abc import Sequence
from functools import partial

from langgraph.graph import END

from debategraph.nodes.agent import Agent, seat_names
from debategraph.nodes.node import Rule
from debategraph.nodes.rounds import DebateGraph, close_round, converged, latest, new_debate, rounds_done
from debategraph.nodes.turn import speak
from debategraph.nodes.verdict import majority_vote
from debategraph.state import DebateState, question_text


def prompt(state: DebateState, *, peer: str) -> str:
    heard = latest(state).get(peer)
    advice = f"A colleague wrote:\n{heard['text']}\n\n" if heard else ""
    return f"{advice}{question_text(state['question'])}\n\nReason in steps. End with a line `Final: <answer>`."


def relay(agents: Sequence[Agent], *, rounds: int = 3) -> DebateGraph:
    names = seat_names(agents)

    def next_step(state: DebateState) -> list[str]:
        return ["vote"] if converged(state) or rounds_done(state) >= rounds else names

    graph = new_debate()
    graph.add_node("close_round", close_round)
    graph.add_node("vote", majority_vote)
    for seat, agent in enumerate(agents):
        graph.add_node(agent.name, speak(agent, partial(prompt, peer=names[seat - 1]), remember=True))
        graph.add_edge("open", agent.name)
        graph.add_edge(agent.name, "close_round")
    graph.add_conditional_edges("close_round", Rule(next_step), [*names, "vote"])
    graph.add_edge("vote", END)
    return graph
