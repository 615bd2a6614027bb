"""A speaker who condenses a round, so that later prompts stay short."""

from debategraph.nodes.agent import Agent
from debategraph.nodes.node import Node, Update
from debategraph.nodes.rounds import latest
from debategraph.nodes.turn import Prompt, speak
from debategraph.state import DebateState

SUMMARISER = "summariser"


def summariser(agent: Agent, prompt: Prompt) -> Node[DebateState, Update]:
    """Speaks after a round is closed. Its turn is filed under that round."""
    return speak(agent, prompt, role=SUMMARISER, closing=True, answers=False)


def last_summary(state: DebateState, speaker: str = SUMMARISER) -> str:
    """What it said of the round before this one, or nothing if that call failed."""
    turn = latest(state, role=SUMMARISER).get(speaker)
    return turn["text"] if turn and turn["round"] == state["round"] - 1 else ""
