"""replay:FILE, a model that answers from recorded replies."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from random import Random

from langchain_core.runnables import RunnableConfig

from debategraph.checkpoints.reply import Reply
from debategraph.errors import CallError, InputError, suggest
from debategraph.models.backend import Backend, ModelInfo, Origin, Request
from debategraph.models.http.replies import make_reply
from debategraph.models.http.settings import ModelSettings
from debategraph.models.prices import parameters_in
from debategraph.models.recordings import Line, Recorded, RecordedTurn, Sample, read_recording
from debategraph.models.tracing import traced
from debategraph.state import Question
from debategraph.text import plural

logger = logging.getLogger(__name__)

_BYTES_A_TOKEN = 4


class ReplayBackend(Backend):
    """`name` is FILE, FILE#MODEL or FILE#MODEL#SETUP. A relative FILE is looked for in `folder` first."""

    def __init__(self, label: str, name: str, settings: ModelSettings, folder: Path | None = None) -> None:
        path, chosen = _file_and_choice(name, folder)
        self._recording = read_recording(path)
        models = self._recording.models
        self._model, _, self._setup = (chosen, "", "") if chosen in models else chosen.partition("#")
        if not self._model and len(models) == 1:
            (self._model,) = models
        if self._model not in models:
            fault = f"has no model {self._model!r}" if self._model else f"holds {len(models)} models"
            raise InputError(f"{path} {fault}. Write replay:{path}#MODEL. {suggest(self._model, models)}")
        if self._setup:
            entries = (entry for alike in models[self._model].values() for entry in alike)
            setups = {debate.setup for entry in entries for debate in entry.debates if debate.setup}
            if self._setup not in setups:
                hint = suggest(self._setup, setups) if setups else "Leave it out."
                raise InputError(f"{path} has no setup {self._setup!r} for {self._model}. {hint}")
        identity = f"replay:{self._recording.digest}#{self._model}#{self._setup}"
        info = ModelInfo(label, identity, concurrency=64, parameters=parameters_in(self._model), recorded=True)
        self.info = replace(settings.laid_over(info, max_tokens=None), temperature=settings.temperature, logprobs=False)
        self._warned = False

    @property
    def has_debates(self) -> bool:
        return any(entry.debates for alike in self._recording.models[self._model].values() for entry in alike)

    def samples_of(self, question: Question) -> int:
        """How many first answers it can give to this question."""
        if (recorded := self._recording.find(self._model, question)) is None:
            return 0
        debates = (debate for debate in recorded.debates if self._setup in ("", debate.setup))
        openings = (len({turn["speaker"] for turn in debate.turns if turn["round"] == 1}) for debate in debates)
        return min(openings, default=len(recorded.samples))

    def most_tokens(self, request: Request) -> tuple[int, int]:
        reply = self._reply(request)
        return reply.input_tokens or 0, reply.output_tokens or 0

    async def complete(self, request: Request, config: RunnableConfig | None = None) -> Reply:
        sampling = request.temperature, request.top_p, request.max_tokens
        if not self._warned and sampling != (None, None, None):
            self._warned = True
            logger.warning(
                "%s replays what was recorded, so a temperature, top_p or cap does nothing.", self.info.label
            )
        async with traced(self.info, request, config) as trace:
            trace.reply = reply = self._reply(request)
        return reply

    def _reply(self, request: Request) -> Reply:
        if (origin := request.origin) is None:
            raise InputError(
                f"{self.info.label} only replays debaters' turns. Name another model to grade or to probe."
            )
        if (recorded := self._recording.find(self._model, origin.question)) is None:
            raise CallError(
                f"{self.info.label} has no recorded reply to {origin.question['text'][:80]!r}. "
                "Ask only what this model was asked, with the same options, as by giving the file as --dataset."
            )
        found = self._turn(recorded, origin) if recorded.debates else self._sample(recorded, origin)
        answer = found.get("answer")
        text = found.get("text") or ("" if answer is None else f"Final: {answer}")
        sent, written = _estimate("".join(message["content"] for message in request.messages)), found.get("tokens")
        reply = make_reply(text, finish="stop", input_tokens=sent, output_tokens=written)
        if written is None:
            return replace(reply, output_tokens=_estimate(text), flags=[*reply.flags, "estimated_tokens"])
        return reply

    def _sample(self, recorded: Recorded, origin: Origin) -> Sample:
        if not origin.alone:
            raise CallError(
                f"{self.info.label} holds only answers that were given alone, and the prompt of {origin.speaker} in "
                f"round {origin.round} asks for something else. Use a plain vote, or replay recorded debates."
            )
        count = len(recorded.samples)
        if origin.sample >= count // origin.repeats:
            each = f" for each of {origin.repeats} repeats" if origin.repeats > 1 else ""
            raise CallError(
                f"{self.info.label} has {plural(count, 'recorded sample')} of this question, and at least "
                f"{origin.sample + 1} are needed{each}. Ask for fewer samples or repeats."
            )
        order = self._random(origin).sample(recorded.samples, count)
        return order[_position(count, origin.sample, origin.repeat, origin.repeats)]

    def _turn(self, recorded: Recorded, origin: Origin) -> Sample:
        debates = [debate for debate in recorded.debates if self._setup in ("", debate.setup)]
        self._random(origin).shuffle(debates)
        debates.sort(key=lambda debate: -len(debate.turns))
        if origin.repeat >= len(debates):
            raise CallError(
                f"{self.info.label} has {plural(len(debates), 'recorded debate')} of this question, "
                f"and repeat {origin.repeat} needs one of its own. Ask for fewer repeats, or only recorded questions."
            )
        debate = debates[origin.repeat]
        turns = _turns_of(debate, origin)
        if origin.follow_up or origin.step >= len(turns):
            speakers = ", ".join(dict.fromkeys(turn["speaker"] for turn in debate.turns))
            raise CallError(
                f"{self.info.label} has no recorded reply to this prompt of {origin.speaker} in round {origin.round}. "
                f"The debate has {speakers}, and ends in round {max(turn['round'] for turn in debate.turns)}. "
                "Use a method of that shape."
            )
        return {"text": turns[origin.step]["text"], "tokens": turns[origin.step].get("tokens")}

    def _random(self, origin: Origin) -> Random:
        words = " ".join(origin.question["text"].split())
        return Random(f"{origin.seed}/{self._model}/{words}".encode(errors="replace"))


def _file_and_choice(name: str, folder: Path | None) -> tuple[Path, str]:
    """A file's own name may hold a `#`."""
    for end in [len(name), *(mark.start() for mark in re.finditer("#", name))]:
        given = Path(name[:end]).expanduser()
        for path in (folder / given, given) if folder else (given,):
            if path.is_file():
                return path, name[end + 1 :]
    raise InputError(f"There is no file {name.partition('#')[0]!r} of recorded replies. Check the path after replay:.")


def _position(count: int, sample: int, repeat: int, repeats: int) -> int:
    """Where in a shuffle of `count` a repeat finds its sample.

    Repeats start at 0, 1/2, 1/4, 3/4 and so on of the way, so that adding repeats to a run moves none. A repeat that
    outgrows its stretch takes its share of what no stretch covers.
    """
    bits = (repeats - 1).bit_length()
    starts = [int(f"{each:0{bits}b}"[::-1], 2) * count >> bits for each in range(repeats)]
    if sample < (stretch := count >> bits):
        return starts[repeat] + sample
    spare = sorted(set(range(count)) - {start + at for start in starts for at in range(stretch)})
    return spare[(sample - stretch) * repeats + repeat]


def _turns_of(debate: Line, origin: Origin) -> list[RecordedTurn]:
    """A speaker is found by name. Failing that, a debater is `agentN` by its seat, or else goes by speaking order."""
    speakers = list(dict.fromkeys(_plain(turn["speaker"]) for turn in debate.turns))
    wanted = _plain(origin.speaker)
    if "agent0" in speakers and origin.seat is not None:
        wanted = f"agent{origin.seat}"
    elif wanted not in speakers and origin.seat is not None:
        numbered = any(re.fullmatch(r"agent\d+", speaker) for speaker in speakers)
        wanted = f"agent{origin.seat + 1}" if numbered or origin.seat >= len(speakers) else speakers[origin.seat]
    return [turn for turn in debate.turns if turn["round"] == origin.round and _plain(turn["speaker"]) == wanted]


def _plain(speaker: str) -> str:
    return re.sub(r"[\W_]", "", speaker).casefold()


def _estimate(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // _BYTES_A_TOKEN)
