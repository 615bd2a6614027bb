import pytest

from debategraph.reports.html.conversation import changes, chosen_turn, silent_speakers
from debategraph.reports.html.rulings import ruling
from debategraph.reports.trace import Trace
from debategraph.state import identity
from tests.reports.stored import item, result, turn, turns


@pytest.mark.parametrize(
    ("script", "read", "towards", "move"),
    [
        ("123 223", [1], [1], "talked_out"),
        ("123 223", [2], [], None),
        ("123 223", None, [1], "talked_out"),
        ("213 113", [1, 2], [1], "talked_into"),
        ("123 _23", [1, 2], [], "cut_short"),
    ],
)
def test_an_agent_moves_only_towards_a_reply_that_it_read(script, read, towards, move):
    said = turns(script)
    if read is not None:
        said[3]["read"] = [identity(said[place]) for place in read]
    (change,) = changes(Trace(item(), result(said, "2")))
    assert (change.turn, change.before, change.towards, change.move) == (3, 0, towards, move)


def test_the_chosen_reply_is_of_the_last_round_and_a_selection_is_told_by_its_speaker():
    selector = turn(None, 2, 3, speaker="selector", role="selector", data={"best": 1})
    verdict = result([*turns("212 122"), selector], "2", by="selection").verdict
    assert chosen_turn(verdict) == 4
    assert ruling(selector, verdict)[0] == "Chose the reply of agent_2."


def test_a_reply_in_json_is_the_chosen_one_although_the_verdict_rewords_it():
    said = [turn("1", seat=seat, text="{}", data={"reasoning": why}) for seat, why in enumerate(["Hm.", "It adds up."])]
    assert chosen_turn(result(said, "1", text="It adds up.\nFinal: 1").verdict) == 1


@pytest.mark.parametrize(
    ("role", "data", "last", "words"),
    [
        ("moderator", {"preference": "no", "side": "negative", "debate_answer": ""}, False, "Let the debate go on."),
        ("moderator", {"decided": False, "answer": "2"}, False, "Let the debate go on, leaning to: 2"),
        ("judge", {"debate_answer": "affirmative"}, True, "Gave no ruling that could be used: affirmative"),
        ("orchestrator", {"done": False, "next": "agent_2"}, False, "Called on agent_2."),
        ("orchestrator", {"next": "done"}, False, "Ended the discussion."),
        ("ranker", {"best": [2, 1]}, False, "Chose solution 2, then 1 of those that it was shown."),
        ("reviewer", {"best": [2, 1], "points": {"ada": 0, "bo": 1}}, False, "Ranked bo, then ada."),
        ("juror", {"guilty": True}, True, ""),
    ],
)
def test_a_ruling_is_put_in_words(role, data, last, words):
    official = turn(None, speaker=role, role=role, data=data)
    said = [*turns("12"), official] if last else [official, *turns("12")]
    assert ruling(official, result(said, "1").verdict)[0] == words


def test_a_failed_opening_names_the_seats_that_never_spoke():
    assert silent_speakers([turn("1", seat=1)], {0: "ada", 1: "bo", 2: "cy"}) == ["ada", "cy"]
