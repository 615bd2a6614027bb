"""What a debater of a plain spec is shown: the topology, the protocol, the format and the memory, as a prompt."""

from functools import partial
from typing import Any

from debategraph.answers import group
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast
from debategraph.graphs.topology import circles, neighbours
from debategraph.nodes.agent import Agent
from debategraph.nodes.confidence import Measure, measuring
from debategraph.nodes.memory import MEMORIES
from debategraph.nodes.node import Node, Update
from debategraph.nodes.notebook import notebook_text
from debategraph.nodes.rounds import latest, said
from debategraph.nodes.selector import KEPT
from debategraph.nodes.summariser import SUMMARISER, last_summary
from debategraph.nodes.turn import NO_REPLY, speak
from debategraph.state import DebateState, Turn


def standing(state: DebateState, before: int | None = None) -> list[Turn]:
    """The last turns of the debaters who have not been pruned."""
    kept = state["notes"].get(KEPT)
    return [turn for name, turn in latest(state, before=before).items() if kept is None or name in kept]


def debaters_measure(spec: Spec) -> Measure | None:
    """How every debater's confidence is measured, where the format or the vote needs it: as the gate's, or stated."""
    weighted = spec.resolution == "weighted_vote"
    if not weighted and spec.interaction.format != "with_confidence":
        return None
    if spec.gate is None or (weighted and spec.gate.confidence == "agreement"):
        return "stated"
    return spec.gate.confidence


def summarisers(spec: Spec) -> dict[str, tuple[tuple[int, ...], list[int]]]:
    """By name, the seats that each summariser reads and the seats that read it."""
    found = circles(spec) if spec.interaction.format == "summarised" and spec.rounds > 1 else {}
    return {
        SUMMARISER if len(found) == 1 else f"{SUMMARISER}_{number}": circle
        for number, circle in enumerate(found.items(), 1)
    }


class Debaters:
    def __init__(self, cast: Cast) -> None:
        self.cast = cast
        self.spec = spec = cast.spec
        self.agents = cast.debaters()
        self.summarisers = summarisers(spec)
        self._summariser_of = {seat: name for name, (_, readers) in self.summarisers.items() for seat in readers}
        self._heard = [set(neighbours(spec, seat)) for seat in range(spec.agents if spec.interacts else 0)]

    def node(self, agent: Agent, measure: Measure | None) -> Node[DebateState, Update]:
        spec, options = self.spec, measuring(measure, agent)
        options["remember"] = spec.rounds > 1 and spec.interaction.memory in ("own_history", "long_term")
        if spec.participants.personas == "generated" and not agent.persona:
            options["system"] = lambda state: str(state["notes"]["personas"][agent.seat])
        strategy = spec.seat(agent.seat).strategy or "cot"
        return speak(agent, partial(self._prompt, agent, strategy, measure), **options)

    def _prompt(self, agent: Agent, strategy: str, measure: Measure | None, state: DebateState) -> str:
        shape, prompts, opening = self.spec.interaction, self.cast.prompts, state["round"] == 1
        in_turn = shape.protocol == "sequential" or (shape.protocol == "hybrid" and not opening)
        before = None if in_turn else state["round"]
        values = {
            "strategy": prompts.strategy(strategy, state),
            "stated": measure == "stated",
            "notebook": notebook_text(said(state, before=before)) if shape.memory == "notebook" else None,
            "memories": state["notes"].get(MEMORIES, ()) if opening else (),
        }
        turns = standing(state, before) if in_turn or not opening else []
        peers = [turn for turn in turns if turn["seat"] in self._heard[agent.seat]]
        if opening and not peers:
            return prompts.render("opening", state, **values)
        own = ""
        if shape.memory in ("last_round", "notebook"):
            own = next((turn["text"] or NO_REPLY for turn in turns if turn["speaker"] == agent.name), "")
        # If the summariser's call failed, the replies are shown as they are.
        summary = last_summary(state, self._summariser_of[agent.seat]) if self.summarisers else ""
        heard = [] if summary else self._formatted(state, peers, turns, measure)
        return prompts.render("update", state, own=own, summary=summary, peers=heard, **values)

    def _formatted(
        self, state: DebateState, peers: list[Turn], everyone: list[Turn], measure: Measure | None
    ) -> list[dict[str, Any]]:
        form, views = self.spec.interaction.format, shown(peers)
        if form == "with_confidence" and measure == "agreement":
            groups = group([turn["answer"] for turn in everyone], state["question"])
            shares = {everyone[at]["speaker"]: len(members) / len(everyone) for members in groups for at in members}
            return [{**view, "confidence": round(shares.get(view["speaker"], 0.0), 2)} for view in views]
        for view in views:
            if form != "with_confidence":
                view["confidence"] = None
            if form == "answer_only" and state["question"].get("kind") != "open":
                view["text"] = view["answer"] or "(no clear answer)"
        return views
