"""Liu et al.: each agent keeps to a reasoning strategy of its own, and a selector picks the best solution."""

from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig

from debategraph.answers import extract
from debategraph.errors import TopologyError
from debategraph.graphs.endings import add_ending, ending_calls
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS, closing_rounds
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, latest, new_debate, said
from debategraph.nodes.sandbox import find_program, require_sandbox, run_program
from debategraph.nodes.turn import take_turn
from debategraph.state import DebateState, Question, Turn

SPEC = Spec.of(
    name="dmad",
    builder="dmad",
    description="Each agent keeps to its own reasoning strategy, and a selector picks the best solution.",
    agents=3,
    rounds=3,
    seats=[{"strategy": "cot"}, {"strategy": "step_back"}, {"strategy": "program"}],
    resolution="selection",
)
FAITHFUL = {"token_cap": 2048, "protocol": "hybrid"}

_FROM_NOTES = (
    "{% if letter %}End with a last line `Final: <the letter of your option>`.{% else %}{{ final }}{% endif %}"
)
PROMPTS = {
    "scene_graph": "{{ question }}\n\nDo not answer yet. Write only the image's scene graph in JSON: the objects that "
    "matter to the question, their attributes, and the relations between them.",
    "sub_questions": "{{ question }}\n\nDo not answer yet. Number the sub-questions that must be settled first, then "
    "give their numbered answers.",
    "from_scene_graph": "{{ question }}\n\nAnswer from the image and your scene graph. " + _FROM_NOTES,
    "from_sub_questions": "{{ question }}\n\nAnswer from the image and your sub-answers. " + _FROM_NOTES,
    "runnable": "Write a short Python program in a ```python block that leaves the result in `ans`. It will be run, "
    "with no files, network or third-party packages.",
    "revise": "{% for peer in peers %}{{ peer.speaker }}, using {{ peer.strategy }}, wrote:\n"
    '"""\n{{ peer.text }}\n"""\n\n'
    "{% endfor %}Check your last solution{% if peers %} against these{% endif %}. Keep to your own method, and change "
    "your answer only for a real gain.\n\n{{ task }}",
    "strategy_system": "You solve every problem by {{ strategy }}, and by no other method.",
}

_TITLES = {
    "cot": "Chain-of-Thought",
    "step_back": "Step-Back",
    "program": "Program-of-Thought",
    "direct": "a direct answer",
    "scene_graph": "a scene graph (CCoT)",
    "sub_questions": "sub-questions (DDCoT)",
}
_FOR_TEXT = ("cot", "step_back", "program")
_FOR_IMAGES = ("direct", "scene_graph", "sub_questions")
_TWO_CALLS = _FOR_IMAGES[1:]
_NOTES = "notes"
"""The role of a two-call agent's first turn, which gives no answer."""


class Options(Section):
    execute: bool = False
    """Runs Program-of-Thought's program in a sandbox, and takes its `ans` as the agent's answer."""


def _strategy(spec: Spec, seat: int, question: Question) -> str:
    """A list of seats that only sets models keeps the three strategies."""
    return _FOR_IMAGES[seat % 3] if question.get("images") else spec.seat(seat).strategy or _FOR_TEXT[seat % 3]


class _Turns:
    """What the agents are told, and their nodes."""

    def __init__(self, cast: Cast) -> None:
        self.cast, self.spec, self.render = cast, cast.spec, cast.prompts.render
        self.execute = Options.model_validate(cast.spec.options).execute

    def node(self, agent: Agent, *, notes: bool = False) -> Node[DebateState, Update]:
        async def work(state: DebateState, config: RunnableConfig) -> Update:
            strategy = _strategy(self.spec, agent.seat, state["question"])
            system = self.render("strategy_system", state, strategy=_TITLES[strategy]) if self.spec.faithful else ""
            take = partial(take_turn, agent, state=state, config=config, system=system, remember=True)
            if notes:
                prompt = self._with_peers(self.render(strategy, state), agent, state)
                return {"turns": [await take(prompt, role=_NOTES, answers=False)]}
            if strategy in _TWO_CALLS:
                # The peers' replies came with its first call, and are still in its conversation.
                prompt = self.render(f"from_{strategy}", state, letter=self.spec.faithful)
                if self.spec.faithful or not _notes(state, agent.name, state["round"]):
                    prompt = self._with_peers(prompt, agent, state)
                return {"turns": [await take(prompt, step=1)]}
            running = self.execute and strategy == "program"
            asked = self.render("runnable", state) if running else self.cast.prompts.strategy(strategy, state)
            turn = await take(self._with_peers(self.cast.opening(state, agent.seat, strategy=asked), agent, state))
            return {"turns": [await _executed(turn, state["question"]) if running else turn]}

        return Node(work, agent.name)

    def _with_peers(self, task: str, agent: Agent, state: DebateState) -> str:
        if state["round"] == 1:
            return task
        heard = latest(state, before=None if self.spec.interaction.protocol == "hybrid" else state["round"])
        peers = [self._peer(turn, state) for name, turn in heard.items() if name != agent.name]
        return self.render("revise", state, peers=peers, task=task)

    def _peer(self, turn: Turn, state: DebateState) -> dict[str, Any]:
        (peer,) = shown([turn])
        if notes := _notes(state, turn["speaker"], turn["round"]):
            peer["text"] = f"Notes:\n{notes}\n\nAnswer:\n{peer['text']}"
        return {**peer, "strategy": _TITLES[_strategy(self.spec, turn["seat"], state["question"])]}


def _notes(state: DebateState, speaker: str, round: int) -> str:
    return "".join(
        one["text"] for one in said(state, role=_NOTES) if (one["speaker"], one["round"]) == (speaker, round)
    )


async def _executed(turn: Turn, question: Question) -> Turn:
    """The turn with its program's result added. The answer that the model stated stands if there is no usable one."""
    program = find_program(turn["text"])
    if program is None or "execution" in turn.get("data", {}):
        return turn
    result = await run_program(program)
    value = result["value"]
    call = {"name": "python", "args": {"program": program}, "result": value or result["error"]}
    turn = {**turn, "data": {"execution": result, "stated": turn["answer"]}, "tools": [*turn.get("tools", ()), call]}
    answer = None if value in (None, "None") else extract(f"Final: {value}", question)
    if answer is None:
        return turn
    return {**turn, "answer": answer, "text": f"{turn['text']}\n\nThe program was run.\nFinal: {value}"}


def dmad(spec: Spec, team: Team) -> DebateGraph:
    cast = Cast(spec, team)
    agents, turns = cast.debaters(), _Turns(cast)
    if turns.execute:
        require_sandbox()
    hybrid = spec.interaction.protocol == "hybrid"
    # With an image, a two-call agent starts at a node of its own.
    doors = [
        [agent.name, f"{agent.name}_{_FOR_IMAGES[agent.seat % 3]}"] if agent.seat % 3 else [agent.name]
        for agent in agents
    ]
    entrances = [name for names in doors for name in names]

    def door(state: DebateState, seat: int) -> str:
        return doors[seat][-1 if state["question"].get("images") else 0]

    def start_round(state: DebateState) -> list[str]:
        return [door(state, seat) for seat in range(1 if hybrid and state["round"] > 1 else len(agents))]

    def hand_over(state: DebateState, *, to: int) -> str:
        return "close_round" if state["round"] == 1 else door(state, to)

    def next_round(state: DebateState) -> list[str]:
        over = state["round"] > spec.rounds or "stopped" in state["notes"]
        return [ending.route(state)] if over else start_round(state)

    graph = new_debate()
    for agent, (_, *first) in zip(agents, doors, strict=True):
        for name in first:
            graph.add_node(name, turns.node(agent, notes=True))
            graph.add_edge(name, agent.name)
        graph.add_node(agent.name, turns.node(agent))
        if hybrid and (to := agent.seat + 1) < len(agents):
            graph.add_conditional_edges(agent.name, Rule(partial(hand_over, to=to)), [*doors[to], "close_round"])
        else:
            graph.add_edge(agent.name, "close_round")
    graph.add_node("close_round", closing_rounds(spec, spec.rounds), defer=True)
    ending = add_ending(graph, cast)
    graph.add_conditional_edges("open", Rule[Any](start_round), entrances)
    graph.add_conditional_edges(
        "close_round", Rule[Any](next_round), [*(doors[0] if hybrid else entrances), *ending.nodes]
    )
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    a_round = sum(2 if _strategy(spec, seat, question) in _TWO_CALLS else 1 for seat in range(spec.agents))
    fewest, most = ending_calls(spec, question)
    return a_round * (1 if spec.stop == "converged" else spec.rounds) + fewest, a_round * spec.rounds + most


def check(spec: Spec) -> None:
    if spec.participants.defaults.strategy:
        raise TopologyError("dmad gives each agent its own strategy. Set them under seats, or use llm_debate.")


FLOW = Flow(
    SPEC,
    dmad,
    calls,
    prompts=PROMPTS,
    options=Options,
    unsafe=("execute",),
    check=check,
    honours={
        "agents": ANY,
        "rounds": ANY,
        "strategy": ANY,
        "personas": PERSONAS,
        "protocol": ("simultaneous", "hybrid"),
        "stop": ("never", "converged"),
        "resolution": ("selection", "vote", "unanimity", "judge", "synthesis"),
    },
)
