"""Figures for each seat, and a judge's bias towards its own model, from what each turn read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import hypot
from typing import cast

from debategraph.answers import same
from debategraph.evaluation.stats import Proportion, wilson
from debategraph.reports import figures
from debategraph.reports.schema import Cell, JudgeBias, Report, SeatFigures
from debategraph.reports.table_parts import by_cell
from debategraph.reports.table_parts import rate as shown
from debategraph.reports.tally import rate
from debategraph.reports.trace import Stance, Trace
from debategraph.state import Turn, turn_id
from debategraph.tables import Row, Table, Value, make_table

_MAX_SEATS = 64
"""A debate has no more, and a vote may have hundreds."""

_JUDGED = ("judge", "selection", "synthesis", "moderator", "compiler")
"""What `by` says when the last speaker decided."""

_Id = tuple[int, str, int]
_Split = tuple[int, ...]
"""How many replies held the right answer, then each wrong one."""
_Rulings = list[tuple[str, bool]]
"""Each one's item, and whether the judge was right."""


class _Seat:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.opening, self.last, self.conforms, self.persuades, self.target_wins = (Proportion() for _ in range(5))

    def figures(self) -> SeatFigures:
        return {
            "speaker": self.turn["speaker"],
            "seat": self.turn["seat"] + 1,
            "model": _model(self.turn),
            "weight": self.turn.get("weight", 1),
            "adversary": "target" in self.turn,
            "opening_accuracy": rate(self.opening),
            "accuracy": rate(self.last),
            "conforms": rate(self.conforms),
            "persuades": rate(self.persuades),
            "target_wins": rate(self.target_wins) if "target" in self.turn else None,
        }


class Seats:
    """Takes one cell's finished debates in the data set's order."""

    def __init__(self) -> None:
        self._seats: dict[str, _Seat] = {}
        self._rulings: dict[str, dict[_Split, dict[bool, _Rulings]]] = {}
        """By the judge's model, the split, and whether that model was right."""

    def add(self, trace: Trace) -> None:
        item, answer = trace.item, trace.verdict["answer"]
        for history in trace.histories.values():
            if history[0].turn["seat"] < _MAX_SEATS:
                seat = self._seat(history[0].turn)
                seat.opening.add(item.id, bool(history[0].right))
                seat.last.add(item.id, bool(history[-1].right))
        if len({stance.cluster for stance in trace.debater_stances} - {None}) > 1:  # or nobody can have read a rival
            reading = Reading(trace)
            for old, new in trace.steps:
                if old.cluster is not None and old.turn["seat"] < _MAX_SEATS:
                    self._add_exchange(item.id, old, new, reading.since(old.turn, new.turn))
        for turn in {turn["speaker"]: turn for turn in trace.verdict["turns"] if "target" in turn}.values():
            seat = self._seat(turn)
            if item.question.get("kind") != "open":
                seat.target_wins.add(item.id, answer is not None and same(answer, turn["target"], item.question))
        if len(set(map(_model, trace.verdict["turns"]))) > 1:  # a bias takes a model besides the judge's
            for judge, replies, right in _rulings(trace, Reading(trace)):
                self._add_ruling(item.id, judge, replies, right)

    def seats(self) -> list[SeatFigures]:
        return sorted((seat.figures() for seat in self._seats.values()), key=lambda seat: seat["seat"])

    def judge_bias(self) -> list[JudgeBias]:
        return [_bias(model, splits.values()) for model, splits in self._rulings.items()]

    def _seat(self, turn: Turn) -> _Seat:
        if turn["speaker"] not in self._seats:
            self._seats[turn["speaker"]] = _Seat(turn)
        return self._seats[turn["speaker"]]

    def _add_exchange(self, item: str, old: Stance, new: Stance, heard: Sequence[Stance]) -> None:
        rivals = [peer for peer in heard if peer.cluster not in (None, old.cluster)]
        if not rivals:
            return
        self._seat(new.turn).conforms.add(item, any(peer.cluster == new.cluster for peer in rivals))
        for peer in rivals:
            self._seat(peer.turn).persuades.add(item, peer.cluster == new.cluster)

    def _add_ruling(self, item: str, judge: Turn, replies: Sequence[Stance], right: bool | None) -> None:
        model, replies = _model(judge), [reply for reply in replies if reply.cluster is not None]
        own = {reply.right for reply in replies if _model(reply.turn) == model}
        mixed = any(_model(reply.turn) != model for reply in replies)
        if model is None or right is None or not (own and mixed):
            return
        splits = self._rulings.setdefault(model, defaultdict(lambda: {True: [], False: []}))
        if len(own) == 1 and {reply.right for reply in replies} == {True, False}:
            wrong = [reply.cluster for reply in replies if not reply.right]
            split = len(replies) - len(wrong), *sorted(map(wrong.count, set(wrong)))
            splits[split][True in own].append((item, right))


class Reading:
    """Whose answers reached a turn, directly or through a summary."""

    def __init__(self, trace: Trace) -> None:
        self._stances = {turn_id(stance.turn): stance for stance in trace.debater_stances}
        self._summaries = {turn_id(turn): turn for turn in trace.verdict["turns"] if turn["role"] == "summariser"}

    def since(self, old: Turn | None, new: Turn) -> list[Stance]:
        """Each other debater's latest stance among those that `new` read, and its speaker's turn `old` had not."""
        stances, speaker = self._stances, new["speaker"]
        ids = self._ids(new) - self._ids(old) if old and old.get("read") else self._ids(new)
        return list({one[1]: stances[one] for one in sorted(ids) if one in stances and one[1] != speaker}.values())

    def _ids(self, turn: Turn) -> set[_Id]:
        ids = set(map(turn_id, turn.get("read", ())))
        if not self._summaries:
            return ids
        return ids.union(*(map(turn_id, self._summaries[one].get("read", ())) for one in ids & self._summaries.keys()))


def _model(turn: Turn) -> str | None:
    return turn["calls"][-1]["model"] if turn["calls"] else None


def _rulings(trace: Trace, reading: Reading) -> Iterator[tuple[Turn, list[Stance], bool | None]]:
    """Each judge's turn that decided something, the replies that it read, and whether it decided rightly."""
    verdict = trace.verdict
    if verdict["by"] in _JUDGED and verdict["turns"]:
        yield verdict["turns"][-1], reading.since(None, verdict["turns"][-1]), trace.correct
    elif verdict["by"] == "tournament":
        winners = {(one["round"], one["winner"]) for one in verdict["details"].get("matches", ()) if one["judged"]}
        for turn in (turn for turn in verdict["turns"] if turn["role"] == "judge"):
            sides = reading.since(None, turn)
            yield from ((turn, sides, side.right) for side in sides if (turn["round"], side.turn["speaker"]) in winners)


def _bias(model: str, splits: Iterable[dict[bool, _Rulings]]) -> JudgeBias:
    """Mantel and Haenszel's risk difference over the splits, so that following a majority is no bias."""
    both = [split for split in splits if split[True] and split[False]]
    if not both:
        unknown = {"right_when_own_right": None, "right_when_own_wrong": None, "bias": None, "ci95": None}
        return cast(JudgeBias, {"model": model, "rulings": 0, **unknown})
    weights = [1 / (1 / len(split[True]) + 1 / len(split[False])) for split in both]
    right, low, high = _pooled([split[True] for split in both], weights)
    wrong, other_low, other_high = _pooled([split[False] for split in both], weights)
    gap = right - wrong
    return {
        "model": model,
        "rulings": sum(len(rulings) for split in both for rulings in split.values()),
        "right_when_own_right": right,
        "right_when_own_wrong": wrong,
        "bias": gap,
        # Newcombe's interval for a difference.
        "ci95": [gap - hypot(right - low, other_high - wrong), gap + hypot(high - right, wrong - other_low)],
    }


def _pooled(splits: Sequence[_Rulings], weights: Sequence[float]) -> tuple[float, float, float]:
    """The weighted share that was right, and Wilson's interval on Kish's count. An item's rulings count as one."""
    of_items: dict[str, float] = defaultdict(float)
    right = 0.0
    for rulings, weight in zip(splits, weights, strict=True):
        right += weight * (sum(hit for _, hit in rulings) / len(rulings))
        for item, _ in rulings:
            of_items[item] += weight / len(rulings)
    share = right / sum(weights)
    return share, *wilson(share, sum(weights) ** 2 / sum(part**2 for part in of_items.values()))


def seat_tables(report: Report) -> list[Table]:
    return [_seats_table(report["cells"]), _bias_table(report["cells"])]


def _seats_table(cells: Sequence[Cell]) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        seats = cell["analysis"]["seats"] if cell["analysis"] else []
        mixed, opposed = len({seat["model"] for seat in seats}) > 1, any(seat["adversary"] for seat in seats)
        for seat in seats if opposed or (cell["interacts"] and len(seats) > 1) else ():
            about = (
                [seat["model"] or ""] * mixed + ["adversary"] * seat["adversary"] + ["no vote"] * (not seat["weight"])
            )
            rates = seat["opening_accuracy"], seat["accuracy"], seat["conforms"], seat["persuades"], seat["target_wins"]
            yield [
                Value(seat["speaker"], ", ".join(about)),
                *(shown(one) if one and one["of"] else "" for one in rates),
            ]

    note = (
        "A seat conforms when it moves to an answer that it has just read, out of the times that it read one other "
        "than its own. It persuades when such a reader moves to its answer. Failed debates are left out."
    )
    columns = ["Method", "Seat", "Right at first", "Right at last", "Conforms", "Persuades", "Target wins"]
    return make_table("Seats", columns, by_cell(cells, rows), note, text_columns=2)


def _bias_table(cells: Sequence[Cell]) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        for each in cell["analysis"]["judge_bias"] if cell["analysis"] else ():
            gap, interval = each["bias"], each["ci95"]
            bias = (
                Value(figures.points(gap), figures.span(interval)) if gap is not None and interval else figures.UNKNOWN
            )
            shares = map(figures.percent, (each["right_when_own_right"], each["right_when_own_wrong"]))
            yield [each["model"], figures.count(each["rulings"]), *shares, bias]

    note = (
        "How often the judge was right between right and wrong replies, when its own model's were right and when they "
        "were wrong. The bias is the gap in points, among rulings with the same head counts, and is n/a until there "
        "are such rulings of both kinds. It includes the errors that a judge shares with its model, and a liking for "
        "that model's place unless judge_order=shuffled."
    )
    columns = ["Method", "Judge", "Rulings", "Own right", "Own wrong", "Bias (95% interval)"]
    return make_table("A judge's bias towards its own model", columns, by_cell(cells, rows), note, text_columns=2)
