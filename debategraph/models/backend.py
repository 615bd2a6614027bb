"""What the call layer needs from a model, whatever serves it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, Protocol

from langchain_core.runnables import RunnableConfig
from typing_extensions import TypedDict

from debategraph.checkpoints.prompts import Quotes
from debategraph.checkpoints.reply import Reply
from debategraph.errors import ModelUnavailable
from debategraph.images import Image
from debategraph.state import Call, Question, with_token_details

# Upper bounds for what cannot be counted before a call. No tokenizer makes more than one token of a byte.
_TEMPLATE_TOKENS, _MESSAGE_TOKENS, _IMAGE_TOKENS, _UNCAPPED_REPLY_TOKENS = 64, 8, 4096, 4096


class VectorSpan(TypedDict):
    """A stretch of a message's content that is read as the vectors with this hash."""

    hash: str
    start: int
    end: int


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    images: NotRequired[list[str]]
    """Hashes. The images follow the text."""
    vectors: NotRequired[list[VectorSpan]]
    tool_calls: NotRequired[list[dict[str, Any]]]
    """Each has `id`, `name` and `args`."""
    tool_call_id: NotRequired[str]
    history: NotRequired[bool]
    """True for a message of the conversation before the question, which is the first to go if there is no room."""
    echo: NotRequired[dict[str, Any]]
    """The `echo` of the reply that made these tool calls. It is no part of a call's key."""


def calling(reply: Reply) -> Message:
    """The message that stands for a reply with tool calls, before their results."""
    message: Message = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
    return {**message, "echo": reply.echo} if reply.echo else message


def call_of(key: str, model: str, reply: Reply) -> Call:
    call: Call = {
        "key": key,
        "model": model,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "seconds": reply.seconds,
    }
    return with_token_details(call, reply.cached_tokens, reply.reasoning_tokens)


class Meter(Protocol):
    """How a backend that may send several requests for one call accounts for them."""

    async def reserve(self) -> None:
        """Comes before each request. Raises `BudgetExceeded` if there is no room for it."""

    async def unanswered(self) -> None:
        """The request got no usable reply, and may be billed all the same."""


class Ledger(Protocol):
    """How a backend that runs a seat's own code accounts for the calls which that code makes."""

    async def reserve(self, backend: "Backend", request: "Request") -> Any:
        """Comes before each, and gives its meter. Raises `BudgetExceeded` if there is no room for it."""

    async def record(self, backend: "Backend", request: "Request", reply: Reply, meter: Any) -> Call:
        """Charges it and stores it."""


class Origin(NamedTuple):
    """The turn that a request is for, by which a recorded reply is found."""

    question: Question
    round: int
    speaker: str
    step: int
    seat: int | None
    """None for a speaker who is no debater."""
    sample: int
    """The speaker's place among the speakers who have this model."""
    alone: bool
    """Whether it asks for a first answer, and shows no other turn."""
    follow_up: bool = False
    """Whether it is a further call of its turn, as after a tool's result."""
    seed: int = 0
    repeat: int = 0
    repeats: int = 1


@dataclass(slots=True)  # a frozen one takes several times as long to make
class Request:
    """One completion to ask for. A setting that is None is left to the model."""

    messages: Sequence[Message]
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    logprobs: bool = False
    tools: Sequence[dict[str, Any]] = ()
    """Tool schemas in OpenAI's shape."""
    seed: int | None = None
    """Set by the call layer, differently for each sample."""
    images: Mapping[str, Image] = field(default_factory=dict)
    """Set by the call layer: the images that the messages name."""
    token_cap: int | None = None
    """Lowers the limit that a model with `sets_own_limit` chooses."""
    quotes: Quotes = field(default_factory=dict)
    origin: Origin | None = None
    """Given only to a model that is `recorded`."""
    meter: Meter | None = field(default=None, compare=False, repr=False)
    """Set by the call layer."""
    embeddings: bool = False
    """Asks a model with an `embedding_table` for expected embeddings in place of sampled tokens."""
    vectors: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Set by the call layer: the vectors that the messages name."""
    ledger: Ledger | None = field(default=None, compare=False, repr=False)
    """Set by the call layer, for a model that `has_inner_calls`."""
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for a server's structured output. The messages ask for it too, so a backend may pass it over."""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    label: str
    """The name in all output: the alias, or the name as the user typed it."""
    identity: str
    """Decides which stored replies are this model's. It never holds a URL or a key."""
    temperature: float | None = None
    max_tokens: int | None = None
    """This model's defaults, for where neither the run nor the seat sets one."""
    concurrency: int = 32
    """How many requests in flight suit it, for where the run sets no number."""
    parameters: float | None = None
    price: tuple[float, ...] | None = None
    """A `usage.Price`, if one is stated. Read it through `Backend.price`."""
    vision: bool | None = None
    logprobs: bool | None = None
    """Whether it takes images and gives log-probabilities. None is unknown until it is tried."""
    sets_own_limit: bool = False
    """Whether it fits the limit on a reply's tokens to the device, where `max_tokens` is None."""
    recorded: bool = False
    """Whether it answers from recorded replies, and so needs a request's `origin`."""
    embedding_table: str | None = None
    """Names the table of a model that can write and read vectors."""
    tools: bool = True
    """Whether it can be offered a seat's tools."""
    has_inner_calls: bool = False
    """Whether it runs the user's code, whose own model calls are what a reply costs."""


class Backend(ABC):
    """Making one is cheap and reaches no server. It may be used from several event loops and threads."""

    info: ModelInfo
    resident = False
    """Whether it holds weights or a child process, so that a process should have only one of it."""
    parts: Sequence["Backend"] = ()
    """The models that it is known to hold, if it `has_inner_calls`."""
    interactive = False
    """Whether it is a person, who is asked again until a reply can be used."""
    remake: Callable[[], "Backend | None"] | None = None
    """Makes the same model in another process, if it is on a server. It can be pickled, and holds the keys."""

    def price(self) -> tuple[float, ...] | None:
        """The stated price, or else the provider's, which is slow to look up once. None is unknown, not free."""
        return self.info.price

    def most_tokens(self, request: Request) -> tuple[int, int]:
        """The most input and output tokens that a request can take."""
        sent = _TEMPLATE_TOKENS + sum(len(str(extra)) for extra in (request.tools, request.schema) if extra)
        for message in request.messages:
            sent += _MESSAGE_TOKENS + len(message["content"].encode()) + len(str(message.get("tool_calls", "")))
            sent += _IMAGE_TOKENS * len(message.get("images", ()))
        return sent, request.max_tokens or request.token_cap or _UNCAPPED_REPLY_TOKENS

    async def start(self) -> None:  # noqa: B027
        """Loads the weights or starts the server, if there are any. `complete` does so itself when it must."""

    @abstractmethod
    async def complete(self, request: Request, config: RunnableConfig | None = None) -> Reply:
        """Gets one reply, retrying what can clear. The callbacks in `config` see the call.

        Raises `CallError` if this request cannot be answered, and `ModelUnavailable` if none can.
        """

    async def aclose(self) -> None:  # noqa: B027
        """Lets go of connections, weights and child processes."""


class Absent(Backend):
    """Takes a seat where no call is made, as when a graph is checked or drawn."""

    def __init__(self, label: str, price: tuple[float, ...] | None = None) -> None:
        self.info = ModelInfo(label, label, price=price)

    async def complete(self, request: Request, config: RunnableConfig | None = None) -> Reply:
        raise ModelUnavailable(f"{self.info.label} was not set up.")
