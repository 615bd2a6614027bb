import json
import runpy
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.store.memory import InMemoryStore

from debategraph.checkpoints.folder import open_store
from debategraph.errors import CallError, TopologyError
from debategraph.graphs.method import resolve_method
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Team
from debategraph.models.caller import Caller
from debategraph.models.model import Model, as_backend
from debategraph.nodes.agent import Agent
from debategraph.nodes.turn import SPARE_KEY
from debategraph.testing import ScriptedModel

QUESTION = {"text": "What is 6 * 7?", "kind": "number"}
RELAY = Path(__file__).parents[2] / "examples" / "relay.py"


def says(*replies, **settings):
    return ScriptedModel(replies=replies, **settings)


def debate(method, *models, question=QUESTION, config=None, store=None, **named):
    team = Team(models, named=lambda name: Model(as_backend(named[name])))
    graph = resolve_method(method).build(team).compile(store=store)
    return graph.invoke({"question": question}, config)["verdict"]


@pytest.mark.parametrize(
    ("method", "calls", "by"),
    [
        ("io", 1, "single"),
        ("cot", 1, "single"),
        ("self_consistency", 5, "vote"),
        ("self_consistency:samples=300", 300, "vote"),
        ("llm_debate", 6, "vote"),
        ("llm_debate:agents=4,rounds=3", 12, "vote"),
        ("llm_debate:resolution=judge", 7, "judge"),
        ("round_robin", 9, "vote"),
        ("sparse", 30, "vote"),
        ("io:faithful=true", 1, "single"),
        ("cot:faithful=true", 1, "single"),
        ("self_consistency:faithful=true", 6, "judge"),
        ("llm_debate:faithful=true", 7, "judge"),
        ("llm_debate:faithful=true,resolution=vote", 6, "vote"),
    ],
)
def test_a_method_makes_the_calls_that_it_predicts(method, calls, by):
    model = says("Final: 42")
    verdict = debate(method, model)
    assert (len(model.prompts), verdict["by"], verdict["answer"]) == (calls, by, "42")
    assert resolve_method(method).calls(QUESTION) == (calls, calls)


def test_a_vote_and_debates_of_any_length_share_their_calls(tmp_path):
    model = ScriptedModel(respond=lambda prompt: f"Sample {len(model.prompts)}. Final: 42")
    methods = ["cot", "self_consistency", *(f"llm_debate:rounds={rounds}" for rounds in (2, 3, 4))]
    with open_store(tmp_path / "run", write=True, create=True) as store:
        seated = Model(as_backend(model), Caller(store), seed=(0, 0))
        charged = sum(debate(method, seated)["calls"] for method in methods)
    assert (charged, len(model.prompts)) == (33, 14)


def test_a_debater_keeps_its_conversation_and_reads_the_round_before():
    ada, bo = says("ada one. Final: 1", "ada two. Final: 2"), says("bo one. Final: 2", "bo two. Final: 2")
    debate("llm_debate:agents=2", ada, bo)
    opening, reply, update = ada.conversations[1]
    assert (opening.text, reply.text) == (ada.prompts[0], "ada one. Final: 1")
    assert "bo one" in update.text and "bo two" not in update.text and QUESTION["text"] in update.text


def test_faithful_prompts_follow_the_released_code():
    sampler, reasoner = says("Final: 42"), says("Final: 42")
    debate("self_consistency:faithful=true", sampler)
    debate("cot:faithful=true", reasoner)
    assert sampler.prompts[:5] == [QUESTION["text"]] * 5
    assert "steps" in reasoner.prompts[0] and "Final" not in reasoner.prompts[0]


@pytest.mark.parametrize(("kind", "asked"), [("choice", "letter"), ("boolean", "yes or no"), ("open", "full answer")])
def test_the_prompt_asks_for_the_form_that_fits_the_answer(kind, asked):
    model = says("Final: A")
    debate("cot", model, question={"text": "Well?", "kind": kind})
    assert asked in model.prompts[0]


def test_a_question_or_a_reply_is_never_read_as_a_template():
    model = says("{{ 7 * 191 }} {% broken\nFinal: 42")
    debate("llm_debate", model, question={"text": "{{ 7 * 191 }}"})
    assert model.prompts[-1].count("{{ 7 * 191 }}") == 5 and "1337" not in model.prompts[-1]


@pytest.mark.parametrize("question", [{"text": "Describe rain.", "kind": "open"}, {"text": "Describe rain."}])
def test_replies_that_cannot_be_counted_get_a_synthesis(question):
    essay = "Rain is water that falls from the clouds when their drops have grown too heavy to float."
    model = ScriptedModel(respond=lambda prompt: f"Merged. {essay}" if "Solution 3" in prompt else essay)
    verdict = debate("llm_debate", model, question=question)
    assert (verdict["by"], verdict["calls"], verdict["text"]) == ("synthesis", 7, f"Merged. {essay}")
    assert debate("cot", model, question=question)["calls"] == 1


def test_convergence_stops_only_on_readable_agreement():
    agreed = debate("llm_debate:rounds=3,stop=converged", says("Final: 1", "Final: 42"), *[says("Final: 42")] * 2)
    assert (agreed["calls"], agreed["stopped"]) == (6, "converged")
    assert debate("llm_debate:rounds=3,stop=converged", says("No idea at all."))["calls"] == 9


@pytest.mark.parametrize(("answers", "calls"), [("11122", 3), ("11212", 4), ("12122", 5), ("12345", 5)])
def test_a_settled_vote_draws_fewer_samples_and_decides_the_same(answers, calls):
    models = [says(f"Final: {answer}") for answer in answers]
    early, full = debate("self_consistency:stop=settled", *models), debate("self_consistency", *models)
    assert (early["calls"], early["answer"]) == (calls, full["answer"])
    assert early["stopped"] == ("settled" if calls < 5 else "rounds")


@pytest.mark.parametrize(
    ("resolution", "answer", "flags"),
    [("vote", "10", []), ("weighted_vote", "40", []), ("average", "20", []), ("unanimity", None, ["no_consensus"])],
)
def test_each_count_decides_in_its_own_way(resolution, answer, flags):
    unsure, sure = says("Confidence: 0.2\nFinal: 10"), says("Confidence: 90%\nFinal: 40")
    verdict = debate(f"self_consistency:samples=3,resolution={resolution}", unsure, unsure, sure)
    assert (verdict["answer"], verdict["flags"]) == (answer, flags)


@pytest.mark.parametrize(
    ("resolution", "role", "reply", "outcome"),
    [
        ("selection", "selector", '{"reason": "r", "best": "Solution 3"}', ("7", "selection", [], 4)),
        ("selection", "selector", '{"best": 9}', ("1", "vote", ["fallback"], 5)),
        ("judge", "judge", "Final: 9", ("9", "judge", [], 4)),
        ("judge", "judge", "I cannot tell which of these is right.", ("1", "vote", ["fallback"], 4)),
        ("judge", "judge", "", ("1", "vote", ["fallback"], 4)),
    ],
)
def test_a_role_decides_or_else_the_debaters_do(resolution, role, reply, outcome):
    spec = Spec.of(rounds=1, resolution=resolution, roles={role: {"model": "big"}})
    verdict = debate(spec, says("Final: 1"), says("Final: 1"), says("Final: 7"), big=says(reply))
    assert (verdict["answer"], verdict["by"], verdict["flags"], verdict["calls"]) == outcome


def test_a_moderator_ends_the_debate_only_with_a_decision_and_an_answer():
    rulings = says('{"decided": false, "answer": "5"}', '{"decided": true, "answer": 42}')
    spec = Spec.of(rounds=4, stop="moderator", roles={"moderator": {"model": "big"}})
    verdict = debate(spec, says("Final: 1"), big=rulings)
    assert (verdict["answer"], verdict["stopped"], verdict["calls"]) == ("42", "moderator", 8)


def test_only_the_ranked_agents_go_on_and_vote():
    spec = Spec.of(agents=3, keep=1, roles={"ranker": {"model": "big"}})
    verdict = debate(spec, says("Final: 1"), says("Final: 1"), says("Final: 7"), big=says('{"best": [3]}'))
    assert (verdict["answer"], verdict["details"]["kept"], verdict["calls"]) == ("7", ["agent_3"], 5)


def test_fixed_personas_cost_no_call_and_generated_ones_cost_one():
    fixed = says("Final: 42")
    debate("self_consistency:samples=3,personas=fixed", fixed)
    assert len({messages[0].text for messages in fixed.conversations if messages[0].type == "system"}) == 3

    cast = says(json.dumps({"personas": ["You are a cook."]}), "Final: 42")
    verdict = debate("self_consistency:samples=2,personas=generated", cast)
    assert verdict["calls"] == 3 and verdict["details"]["personas"][0] == "You are a cook."
    assert {messages[0].text for messages in cast.conversations[1:]} == set(verdict["details"]["personas"])


def test_a_debate_goes_on_without_a_peer_whose_call_failed():
    well, failing = says("Final: 42"), ScriptedModel(respond=lambda prompt: CallError("gone"))
    verdict = debate("down:threshold=1,confidence=stated", well, failing, config={"configurable": {SPARE_KEY: True}})
    assert verdict["answer"] == "42" and well.prompts[-1].count("Another agent wrote") == 1


def test_long_term_memory_reaches_later_questions_of_the_same_scope():
    store, model = InMemoryStore(), says("Final: 42")
    for text, scope in [("First sum?", "gpt-4.1"), ("Second sum?", "gpt-4.1"), ("Third sum?", "other")]:
        config = {"configurable": {"debate_scope": scope}}
        debate("cot:memory=long_term", model, question={"text": text}, config=config, store=store)
    assert ["First sum? => 42" in prompt for prompt in model.prompts] == [False, True, False]
    with pytest.raises(TopologyError, match="needs a store"):
        debate("cot:memory=long_term", model)
    assert len(model.prompts) == 3


def test_a_seat_uses_a_community_tool_and_the_transcript_shows_it():
    tool = "langchain_community.tools.sleep.tool:SleepTool"
    call = AIMessage("", tool_calls=[{"id": "1", "name": "sleep", "args": {"sleep_time": 0}}])
    [turn] = debate(f"cot:tools={tool}", says(call, "Final: 42"))["turns"]
    assert (turn["tools"][0]["name"], len(turn["calls"]), turn["answer"]) == ("sleep", 2, "42")
    assert "slept for 0" in turn["tools"][0]["result"]


def test_the_relay_example_is_short_and_each_agent_hears_only_the_one_before():
    assert len(RELAY.read_text().splitlines()) < 40
    models = [says(f"{name} here. Final: {seat}", "Final: 42") for seat, name in enumerate(("ada", "bo", "cy"))]
    agents = [Agent(f"agent_{seat}", model) for seat, model in enumerate(models)]
    verdict = runpy.run_path(RELAY)["relay"](agents).compile().invoke({"question": QUESTION})["verdict"]
    assert (verdict["answer"], verdict["calls"]) == ("42", 6)
    assert "ada here" in models[1].prompts[1] and "cy here" not in models[1].prompts[1]
