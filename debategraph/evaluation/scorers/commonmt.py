"""CommonMT: corpus BLEU and chrF, and a judge who says whether the sense is the reference's or the decoy's."""

import re
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

from debategraph.answers import without_thinking
from debategraph.checkpoints.records import Grade
from debategraph.data.items import Item
from debategraph.evaluation.asking import Judgement, ask_judge, no_verdict
from debategraph.evaluation.scorers.base import Scorer, share
from debategraph.evaluation.verdicts import Verdicts
from debategraph.models.model import Model

_PROMPT = """This sentence can be understood in two ways: {source}

Reading 1: {first}
Reading 2: {second}

Someone translated it as: {translation}

Which reading does that translation express? Judge its meaning and not its wording. Reply with only 1, 2 or neither."""

_READING = r"(?:(?:it|(?:the|this|that) translation) (?:expresses|matches) )?(?:reading )?{}(?: is closer)?"
_VERDICTS = Verdicts({"1": _READING.format(1), "2": _READING.format(2), "neither": "neither(?: reading)?"})
_LABEL = re.compile(
    r"^(?:[^\S\n]|[*#])*(?:final(?: answer| translation)?|(?:english )?translation)\**\s*:\**\s*", re.I | re.M
)


class CommonMT(Scorer):
    """Without a judge it still gives BLEU and chrF."""

    name = "commonmt"

    async def score(self, item: Item, reply: str, judge: Model | None) -> Grade:
        source, correct, decoy = self.reference(item, "source", "correct", "decoy")
        translation = _translation(reply)
        # Corpus figures are not means of sentence figures, so each item keeps the counts that they are made from.
        scores: dict[str, Any] = {
            name: metric._extract_corpus_statistics([translation], [[correct]])[0]
            for name, metric in _metrics().items()
        }
        if judge is None:
            return self.grade("scored", "BLEU and chrF only: the decoy test needs a judge", scores)
        judged = await _sense(judge, source, correct, decoy, translation) if translation else Judgement("neither", "")
        if error := no_verdict([judged]):
            return self.unfinished(error, {**scores, "sense": "unreadable"})
        return self.grade("scored", f"the sense is: {judged.verdict}", {**scores, "sense": judged.verdict})

    def summarise(self, scores: Sequence[dict[str, Any]]) -> dict[str, float | None]:
        figures: dict[str, float | None] = {}
        for name, metric in _metrics().items():
            counts = [row[name] for row in scores if name in row]
            figures[name] = float(metric._aggregate_and_compute(counts).score) if counts else None
        senses = [row["sense"] for row in scores if "sense" in row]
        shares = {"sense_accuracy": "correct", "decoy_share": "decoy", "unreadable_share": "unreadable"}
        return figures | {name: share(senses.count(sense), len(senses)) for name, sense in shares.items()}


@cache
def _metrics() -> dict[str, Any]:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    return {"bleu": BLEU(), "chrf": CHRF()}


def _translation(reply: str) -> str:
    """The line after the reply's last label, such as `Final:`, or else its last line, where the task asks for it."""
    *before, text = _LABEL.split(without_thinking(reply))
    lines = [line for line in text.splitlines() if re.search(r"\w", line)] or [""]
    text = " ".join(lines[0 if before else -1].split()).strip("*> ")
    quoted = re.fullmatch(r'["“]([^"“”]*)["”]', text)
    return quoted[1] if quoted else text


async def _sense(judge: Model, source: str, correct: str, decoy: str, translation: str) -> Judgement:
    # The order comes from the sentence alone, so every method meets the same position bias on the same item.
    readings = [("correct", correct), ("decoy", decoy)]
    if blake2b(source.encode(errors="replace"), digest_size=1).digest()[0] % 2:
        readings.reverse()
    prompt = _PROMPT.format(source=source, first=readings[0][1], second=readings[1][1], translation=translation)
    (judged,) = await ask_judge(judge, [prompt], _VERDICTS, slot="commonmt")
    return judged._replace(verdict={"1": readings[0][0], "2": readings[1][0]}.get(judged.verdict or "", judged.verdict))
