"""Members answer alone and rank each other's answers without names. A chair then writes the reply."""

from statistics import fmean
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END

import debategraph as dg
from debategraph.nodes.json_reply import JsonReply
from debategraph.nodes.provenance import unwatched
from debategraph.nodes.rounds import camps, voters
from debategraph.nodes.selector import picks
from debategraph.nodes.turn import SPARE_KEY, TurnOptions
from debategraph.nodes.typed_verdict import is_invalid
from debategraph.nodes.verdict import adopt
from debategraph.state import Turn, merge_turns, weight_of

PROMPTS = {
    "review": "{{ question }}\n\n{% for reply in replies %}Response {{ loop.index }}:\n{{ reply.text }}\n\n{% endfor %}"
    "Rank all these responses by how correct and how useful they are. Reply with JSON only: "
    '{"reason": "<one sentence>", "best": [<their numbers, the best first>]}',
    "chair": "{{ question }}\n\nPrivate drafts of a reply, the one that reviewers ranked best first:\n\n"
    '{% for reply in replies %}{% if reply.minority %}A minority view:\n{% endif %}"""\n{{ reply.text }}\n"""\n\n'
    "{% endfor %}Write one reply to the person who asked, from what is right in the drafts. Where they differ in "
    "substance, also give the view that you do not take, with its best reason. The reader has not seen the drafts, so "
    "do not mention them or their reviewers. {{ final }}",
}

_REVIEWER, _CHAIR = "reviewer", "chair"


def _answers(state: dg.DebateState) -> list[Turn]:
    return [turn for turn in unwatched(dg.standing(state)) if turn["text"].strip()]


def _scores(state: dg.DebateState) -> dict[str, float]:
    """Each answer's mean Borda score, from 0 for a last place to 1 for a first. The best comes first."""
    given: dict[str, list[tuple[float, float]]] = {turn["speaker"]: [] for turn in _answers(state)}
    for review in voters(unwatched(dg.said(state, role=_REVIEWER))):
        for speaker, points in review.get("data", {}).get("points", {}).items():
            given[speaker].append((points, weight_of(review)))
    means = {name: round(fmean(*zip(*each, strict=True)), 4) if each else 0.5 for name, each in given.items()}
    return dict(sorted(means.items(), key=lambda entry: -entry[1]))


def _ranked(state: dg.DebateState) -> list[Turn]:
    by_speaker = {turn["speaker"]: turn for turn in _answers(state)}
    return [by_speaker[name] for name in _scores(state)]


def _minority(state: dg.DebateState) -> list[Turn]:
    """Those whose short answer fewer members hold than another."""
    sides = camps(state["question"], _ranked(state))
    return [turn for side in sides if len(side) < max(map(len, sides)) for turn in side]


def _wrote(turn: Turn) -> bool:
    return bool(turn["text"].strip() or turn.get("tool_calls")) and not is_invalid(turn)


def _end(state: dg.DebateState, reply: Turn | None, flags: list[str]) -> dg.Update:
    """With no reply, the best-ranked answer stands. Its short answer also serves a reply that lacks a needed one."""
    minority = [{key: turn.get(key) for key in ("speaker", "answer", "text")} for turn in _minority(state)]
    rest: dict[str, Any] = {"details": {"ranking": _scores(state), "minority": minority}}
    best = next(iter(_ranked(state)), None)
    if reply is None:
        rest["flags"] = [*flags, "fallback"]
        return adopt(state, best, by="ranking", **rest) if best else dg.vote(state, **rest)
    if reply["answer"] is None and best and best["answer"] is not None and "kind" in state["question"]:
        reply, flags = {**reply, "answer": best["answer"]}, [*flags, "fallback"]
    return adopt(state, reply, by=_CHAIR, flags=flags, **rest)


@dg.method(
    agents=3,
    rounds=1,
    resolution="synthesis",
    prompts=PROMPTS,
    supported_keys={"agents": None, "strategy": None, "personas": ("none", "fixed")},
    calls=lambda spec, question: (count := 2 * spec.agents + 1 if spec.agents > 1 else 2, count),
)
def council(cast: dg.Cast) -> dg.DebateGraph:
    """Members answer alone and rank each other's answers anonymously, and a chair writes the reply."""
    graph, members, chair = dg.new_debate(), cast.agents, cast.role(_CHAIR)

    def review(me: dg.Agent) -> dg.Node[dg.DebateState, dg.Update]:
        async def node(state: dg.DebateState, config: RunnableConfig) -> dg.Update:
            answers = _answers(state)
            if len(answers) < 2 or me.name not in dg.latest(state):
                return {}
            # One answer cannot be ranked, so each of two members sees its own too.
            shown = [turn for turn in answers if turn["speaker"] != me.name or len(answers) == 2]
            cast.random(state, "review", me.name).shuffle(shown)

            def scored(turn: Turn, state: dg.DebateState) -> Turn:
                if not (order := picks(turn.get("data", {}).get("best"), len(shown))):
                    return turn
                left_out = (len(order) + len(shown) - 1) / 2
                places = {one["speaker"]: order.index(at) if at in order else left_out for at, one in enumerate(shown)}
                points = {speaker: 1 - place / (len(shown) - 1) for speaker, place in places.items()}
                return {**turn, "data": {**turn["data"], "points": points}}

            expects = JsonReply(("reason", "best"), lambda data: bool(picks(data.get("best"), len(shown))))
            options: TurnOptions = {"role": _REVIEWER, "expects": expects, "answers": False, "amend": scored}
            turn = await dg.take_turn(
                me, lambda state: cast.render("review", state, replies=dg.shown(shown)), state, config, **options
            )
            return {"turns": [turn]}

        return dg.Node(node, speaker=me)

    def drafts(state: dg.DebateState) -> str:
        ranked, minority = _ranked(state), _minority(state)
        views = dg.shown(ranked)
        for view, turn in zip(views, ranked, strict=True):
            view["minority"] = turn in minority
        return cast.render("chair", state, replies=views)

    async def write(agent: dg.Agent, state: dg.DebateState, config: RunnableConfig) -> Turn:
        """A failed call gives a failed turn, with or without a quorum."""
        config = {**config, "configurable": {**config.get("configurable", {}), SPARE_KEY: True}}
        return await dg.take_turn(agent, drafts, state, config, role=_CHAIR, compares=True, final=lambda state: True)

    async def ended(state: dg.DebateState, turns: list[Turn], flags: list[str]) -> dg.Update:
        reply = next(filter(_wrote, turns), None)
        heard: dg.DebateState = {**state, "turns": merge_turns(state["turns"], turns)}
        return {"turns": turns, **await dg.Rule(lambda state: _end(state, reply, flags)).ainvoke(heard)}

    async def preside(state: dg.DebateState, config: RunnableConfig) -> dg.Update:
        turn = await write(chair, state, config)
        return await ended(state, [turn], []) if _wrote(turn) else {"turns": [turn]}

    async def stand_in(state: dg.DebateState, config: RunnableConfig) -> dg.Update:
        """The members try by rank, those who have the chair's model last."""
        ranked = [next(me for me in members if me.name == name) for name in _scores(state)]
        turns: list[Turn] = []
        for member in sorted(ranked, key=lambda me: me.model.backend is chair.model.backend):
            turns.append(await write(member, {**state, "turns": [*state["turns"], *turns]}, config))
            if _wrote(turns[-1]):
                break
        return await ended(state, turns, ["chair_failed"])

    dg.add_rounds(graph, cast, rounds=1, then="review")
    graph.add_node("review", dg.Rule(lambda state: {}))
    for member in members:
        graph.add_node(name := f"{member.name}_review", review(member)).add_edge("review", name).add_edge(name, _CHAIR)
    graph.add_node(_CHAIR, dg.Node(preside, speaker=chair))
    graph.add_node("stand_in", dg.Node(stand_in)).add_edge("stand_in", END)
    dg.Route(["stand_in", END], lambda state: END if state["verdict"] else "stand_in").follow(graph, _CHAIR)
    return graph
