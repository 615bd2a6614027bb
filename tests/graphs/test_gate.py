import math

import pytest

from debategraph.checkpoints.reply import Reply
from debategraph.errors import ModelUnavailable
from debategraph.graphs.method import builtin_names, resolve_method
from debategraph.graphs.team import Team
from debategraph.models.backend import Backend, ModelInfo
from debategraph.nodes.confidence import stated_confidence, token_confidence
from debategraph.testing import ScriptedModel

QUESTION = {"text": "What is 6 * 7?", "kind": "number"}


def model(chance, reply="So 6 * 7 = 42 Final: 42"):
    return ScriptedModel(replies=[reply], logprob=None if chance is None else math.log(chance))


def debate(method, *models):
    return resolve_method(method).build(Team(models)).compile().invoke({"question": QUESTION})["verdict"]


@pytest.mark.parametrize(("method", "calls"), [("down", 6), ("down:resolution=judge", 7), ("down_hmad", 10)])
def test_a_sure_answer_skips_the_debate_and_an_unsure_one_holds_it(method, calls):
    sure, unsure = debate(method, model(0.9)), debate(method, model(0.5))
    assert (sure["calls"], sure["stopped"], sure["by"], sure["answer"]) == (1, "gate", "gate", "42")
    assert sure["details"] == {"confidence": 0.9, "skipped": True, "measure": "answer", "threshold": 0.8}
    assert [turn["role"] for turn in sure["turns"]] == ["debater"]
    assert (unsure["calls"], unsure["stopped"], unsure["details"]["skipped"]) == (calls, "rounds", False)
    assert resolve_method(method).calls(QUESTION) == (1, calls)


def test_down_shows_peers_their_confidence():
    first = model(0.5)
    debate("down", first, model(0.25), model(0.75))
    assert "(confidence 0.25)" in first.prompts[1] and "(confidence 0.75)" in first.prompts[1]


def test_formatting_tokens_lift_the_mean_but_not_the_answers_confidence():
    padded = ScriptedModel(replies=["$ = $ = $ = $ = Final: 41"], logprob=lambda token: -2.0 if token == "41" else 0.0)
    assert debate("down:faithful=true", padded)["details"]["skipped"] is True
    assert debate("down", padded)["details"]["confidence"] == pytest.approx(math.exp(-2))
    assert debate("down:confidence=min", padded)["details"]["skipped"] is False


def test_the_answers_tokens_are_found_behind_thinking():
    tokens = [("<think>", 0.0), ("Final: 7", -3.0), ("</think>", 0.0), ("Final:", 0.0), (" 4", -1.0), ("2", 0.0)]
    confidence = token_confidence("answer", "m", Reply("Final: 42", logprobs=tokens), QUESTION)
    assert confidence == pytest.approx((math.exp(-1) + 1) / 2)


def test_a_reply_without_an_answer_does_not_skip():
    assert debate("down", model(0.99, "I cannot say."))["details"]["confidence"] == 0


def test_the_threshold_itself_skips_only_where_the_released_code_says_so():
    assert debate("down:threshold=0.5", model(0.5))["details"]["skipped"] is False
    assert debate("down_hmad:faithful=true", model(None, "Confidence: 0.95\nFinal: 42"))["calls"] == 1


def test_agreement_needs_no_logprobs_and_its_samples_are_the_openings():
    agreed = debate("down:confidence=agreement", model(None))
    split = debate("down:confidence=agreement", model(None), model(None), model(None, "Final: 41"))
    assert (agreed["calls"], agreed["details"]["confidence"]) == (3, 1)
    assert (split["calls"], split["details"]["confidence"]) == (6, pytest.approx(2 / 3))


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        ("Confidence: 0.85", 0.85),
        ("**Confidence:** 90%", 0.9),
        ("confidence: 8/10", 0.8),
        ('{"confidence": 1}', 1.0),
        ("Confidence: 0.1, no, Confidence: .7.", 0.7),
        ("Confidence: 5", None),
        ("Confidence: 1234", None),
        ("Confidence: 0/0", None),
        ("Confidence: high. Final: 1", None),
    ],
)
def test_a_stated_confidence_is_read_and_never_guessed(text, confidence):
    assert stated_confidence(Reply(text), QUESTION) == confidence


def test_missing_logprobs_name_the_alternatives():
    with pytest.raises(ModelUnavailable, match=r"agreement.*stated"):
        debate("down", model(None))


def test_a_model_known_to_lack_logprobs_is_refused_before_any_call():
    class Plain(Backend):
        info = ModelInfo("plain", "plain", logprobs=False)

        async def complete(self, request, config=None):
            raise AssertionError("no call is to be made")

    with pytest.raises(ModelUnavailable, match=r"plain gives no.*agreement.*stated"):
        resolve_method("down_hmad").build(Team([Plain()]))


@pytest.mark.parametrize("name", [name for name in builtin_names() if not name.startswith("down")])
def test_the_gate_stands_before_any_method_and_leaves_it_as_it_was(name):
    gated, alone = model(0.5, "Gate's view. Final: 42"), model(0.5, "Gate's view. Final: 42")
    assert debate(f"{name}:threshold=0.8", model(0.9))["calls"] == 1
    verdict = debate(f"{name}:threshold=0.8", gated)
    debate(name, alone)
    assert sorted(gated.prompts[1:]) == sorted(alone.prompts)
    assert (verdict["details"]["skipped"], verdict["turns"][0]["role"]) == (False, "gatekeeper")
