"""Says in words what a judge, moderator or other official decided in JSON."""

from typing import Any, TypeGuard

from debategraph.nodes.json_reply import is_yes
from debategraph.nodes.notebook import is_done
from debategraph.nodes.rounds import KEPT
from debategraph.nodes.selector import picks
from debategraph.reports.html.conversation import chosen_turn, matches
from debategraph.state import DEBATER, Turn, Verdict

Ruling = tuple[str, tuple[str, ...]]
"""A sentence, and the keys of the turn's data that it has told."""


def ruling(turn: Turn, verdict: Verdict) -> Ruling:
    """Empty where the keys are not those of a built-in role. The page then lists them as they are."""
    data = turn.get("data", {})
    if turn["role"] == DEBATER:
        return "", ()
    if turn["role"] == "reviewer" and _is_ballot(points := data.get("points")):
        return f"Ranked {', then '.join(sorted(points, key=lambda name: -points[name]))}.", ("best", "points")
    if "best" in data:
        return _choice(turn, data["best"], verdict), ("best",)
    if "debate_answer" in data or "decided" in data:
        return _decision(turn, data, verdict), ("debate_answer", "decided", "answer", "preference", "side")
    if turn["role"] == "orchestrator" and ("next" in data or "done" in data):
        done = is_done(data) or not data.get("next")
        return "Ended the discussion." if done else f"Called on {data['next']}.", ("done", "next")
    return "", ()


def _choice(turn: Turn, best: object, verdict: Verdict) -> str:
    """Replies are numbered in a shuffled order that is not stored, so a name comes from what the choice led to."""
    level = [match for match in matches(verdict) if match["round"] == turn["round"]]
    for table, match in enumerate(level, 1):
        if turn["speaker"] == f"judge_{table}" and match["judged"]:
            loser = next(side for side in match["sides"] if side != match["winner"])
            return f"Sent {match['winner']} up, over {loser}."
    if turn["role"] == "selector" and verdict["by"] == "selection" and (at := chosen_turn(verdict)) is not None:
        return f"Chose the reply of {verdict['turns'][at]['speaker']}."
    if turn["role"] == "ranker" and isinstance(kept := verdict["details"].get(KEPT), list):
        return f"Kept {', '.join(map(str, kept))} in the debate."
    numbers = [str(index + 1) for index in picks(best, len(verdict["turns"]))]
    return f"Chose solution {', then '.join(numbers)} of those that it was shown." if numbers else "Chose no solution."


def _decision(turn: Turn, data: dict[str, Any], verdict: Verdict) -> str:
    answer = data.get("debate_answer", data.get("answer"))
    given = answer not in (None, "", [], {})
    side = f"Sided with {data['side']}. " if data.get("side") and is_yes(data.get("preference", True)) else ""
    if turn is not verdict["turns"][-1]:
        return f"{side}Let the debate go on" + (f", leaning to: {answer}" if given else ".")
    if given and verdict["by"] == turn["role"]:
        return f"{side}Ruled that the answer is: {answer}"
    return f"{side}Gave no ruling that could be used" + (f": {answer}" if given else ".")


def _is_ballot(points: object) -> TypeGuard[dict[str, Any]]:
    """Points by speaker, as a council's reviewer gives them."""
    return isinstance(points, dict) and bool(points) and all(isinstance(each, int | float) for each in points.values())
