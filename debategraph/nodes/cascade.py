"""The nodes of a cascade: a stage, its gate, and the endings that accept, abstain or ask a person."""

from functools import partial
from statistics import fmean
from typing import Any, cast

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.pregel import Pregel

from debategraph.errors import NoVerdict
from debategraph.nodes.agent import Agent
from debategraph.nodes.confidence import Measure, all_measures, measuring
from debategraph.nodes.gate import ACCEPTED, gate
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.person import DEPTH_KEY
from debategraph.nodes.rounds import voters
from debategraph.nodes.staging import STAGE_KEY, Staging
from debategraph.nodes.turn import LISTENER_KEY, speak
from debategraph.nodes.verdict import adopt, conclude, with_turns
from debategraph.state import DebateState, Turn, Verdict, last_turns, question_text, turn_id

PERSON = "person"

_STAGES = "stages"
"""The note that lists how each stage so far has ended."""
_KEPT = ["turns", "verdict"]


class StageNode(Runnable[DebateState, Update]):
    """Runs a method's graph on the question. It notes how that ended, and leaves its verdict for the gate to accept."""

    def __init__(
        self, graph: Pregel[Any, Any, Any, Any], number: int, method: str, measure: Measure, own_measure: Measure | None
    ) -> None:
        self.name, self._graph, self._number, self._method = f"stage_{number}", graph, number, method
        self._measure, self._own_measure = measure, own_measure

    def invoke(self, input: DebateState, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        ended = self._graph.invoke({"question": input["question"]}, self._config(input, config), output_keys=_KEPT)
        return self._update(input, cast(DebateState, ended))

    async def ainvoke(self, input: DebateState, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        start = {"question": input["question"]}
        ended = await self._graph.ainvoke(start, self._config(input, config), output_keys=_KEPT)
        return self._update(input, cast(DebateState, ended))

    def _config(self, state: DebateState, given: RunnableConfig | None) -> RunnableConfig:
        config, measure = ensure_config(given), None if self._measure == "agreement" else self._measure
        staging = Staging(
            self._number, state["turns"], measure, self._own_measure, partial(measuring, measure), all_measures
        )
        # No reply of a stage is streamed as final, since its gate may yet refuse it.
        config["configurable"] = {**config["configurable"], STAGE_KEY: staging, LISTENER_KEY: None}
        if DEPTH_KEY in config["metadata"]:
            config["metadata"] = {**config["metadata"], DEPTH_KEY: config["metadata"][DEPTH_KEY] + 1}
        return config

    def _update(self, state: DebateState, ended: DebateState) -> Update:
        if not (verdict := ended.get("verdict")):
            raise NoVerdict(f"Stage {self._number} ended with no verdict. End every path of {self._method} in one.")
        known = set(map(turn_id, state["turns"]))
        turns = [turn for turn in ended["turns"] if turn_id(turn) not in known]
        confidence = _confidence(self._measure, verdict, ended["turns"])
        noted = {"method": self._method, "answer": verdict["answer"], "confidence": confidence}
        notes = {_STAGES: [*state["notes"].get(_STAGES, ()), noted], "_verdict": {**verdict, "turns": []}}
        return {"turns": turns, "notes": notes}


def _confidence(measure: Measure, verdict: Verdict, turns: list[Turn]) -> float | None:
    """A debater whose call failed counts against agreement. None is unknown."""
    last = voters(last_turns(turns))
    spoken = [turn for turn in last if "failed" not in turn.get("flags", ())]
    if not spoken or verdict.get("abstained"):
        return None
    if measure == "agreement":
        return None if verdict["agreement"] is None else round(verdict["agreement"] * len(spoken) / len(last), 9)
    if verdict["answer"] is None and any(turn["answer"] is not None for turn in spoken):
        return None
    backing = [turn.get("measures", {}).get(measure) for turn in spoken if turn["speaker"] not in verdict["dissent"]]
    known = [one for one in backing if one is not None]
    return round(fmean(known), 9) if known else None


def stage_gate(threshold: float | None) -> Rule[Update]:
    """With no threshold, it accepts any answer."""

    def note(state: DebateState, confidence: float | None, accepted: bool) -> dict[str, Any]:
        *earlier, last = state["notes"][_STAGES]
        return {_STAGES: [*earlier, {**last, "accepted": accepted}]}

    return gate(lambda state: state["notes"][_STAGES][-1]["confidence"], threshold, note, inclusive=True)


def _accept(state: DebateState) -> Update:
    notes = state["notes"]
    verdict: Verdict = with_turns(notes["_verdict"], state["question"], state["turns"])
    details = {key: value for key, value in notes.items() if not key.startswith("_")}
    verdict["details"] = {**verdict["details"], **details, "stage": len(notes[_STAGES])}
    verdict["flags"] = [*verdict["flags"], *["unsure"] * (not notes[ACCEPTED])]
    return {"verdict": verdict}


accept: Rule[Update] = Rule(_accept)
"""Ends with the last stage's verdict, flagged `unsure` if that missed its threshold."""


def _abstain(state: DebateState) -> Update:
    details = {"stage": len(state["notes"][_STAGES])}
    return conclude(state, answer=None, text="", by="gate", stopped="unsure", details=details, among=[], abstained=True)


abstain: Rule[Update] = Rule(_abstain)


def ask_person(person: Agent) -> Node[DebateState, Update]:
    """Ends with the reply of someone who is shown each stage's answer, and the last one's reasons."""

    def prompt(state: DebateState) -> str:
        answers = [
            f"Stage {number} ({stage['method']}): {'no answer' if stage['answer'] is None else stage['answer']}"
            + ("" if stage["confidence"] is None else f", confidence {stage['confidence']:.2f}")
            for number, stage in enumerate(state["notes"][_STAGES], 1)
        ]
        reply = state["notes"]["_verdict"]["text"]
        parts = [question_text(state["question"]), "The models are unsure.\n" + "\n".join(answers)]
        return "\n\n".join([*parts, *([f"Their last reply:\n{reply}"] if reply else []), "Give your answer."])

    def decide(state: DebateState, turn: Turn) -> Update:
        details = {"stage": len(state["notes"][_STAGES]) + 1}
        return adopt(state, turn, by=PERSON, stopped="unsure", details=details, among=[])

    return speak(person, prompt, then=decide, role=PERSON, closing=True)
