"""Makes each call once: a reply is stored before it is used, and identical calls in flight wait for the first."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig

from debategraph.after_fork import reset_after_fork
from debategraph.checkpoints.reply import Reply
from debategraph.checkpoints.store import Store
from debategraph.errors import InputError, StoreError
from debategraph.images import Image
from debategraph.models import vectors
from debategraph.models.backend import Backend, Request
from debategraph.models.budget import Budget
from debategraph.models.ledger import SeatLedger
from debategraph.models.limits import ResizableSemaphore
from debategraph.models.meter import BudgetMeter
from debategraph.text import storable_text

BUDGET_KEY = "debate_budget"
"""Under this key of a config's `configurable`, a `Budget` limits one debate, besides any that the caller has."""
DEADLINE_KEY = "debate_deadline"
"""Under this key, the debate's `asyncio.Timeout`."""

_live_images: WeakValueDictionary[str, Image] = WeakValueDictionary()


def attach(image: Image) -> Image:
    """Lets questions name an image by hash without a store, for as long as the returned object is kept."""
    return _live_images.setdefault(image.hash, image)


class Caller:
    """Without a store it keeps and shares nothing, so every call is a fresh sample."""

    def __init__(
        self,
        store: Store | None = None,
        *,
        cache: Store | None = None,
        places: ResizableSemaphore | None = None,
        budget: Budget | None = None,
        finishes_calls: bool = True,
    ) -> None:
        self.store = store
        self.cache = cache
        self.places = places
        self.budget = budget
        self.finishes_calls = finishes_calls
        """Whether a call that was sent is still awaited and stored when its debate is cancelled."""
        self.tokens = 0
        """The input and output tokens of the replies that this caller has received."""
        self.calls = 0
        self._unstored: dict[str, Callable[[], Reply]] = {}
        self._inner_models: set[str] = set()
        self._recent_images: deque[Image] = deque(maxlen=64)
        self.after_fork()
        reset_after_fork(self)

    def after_fork(self) -> None:
        self._flights: dict[str, list[Future[None]]] = {}
        """The calls in flight, each with those who wait for it."""
        self._sent: set[asyncio.Task[Reply]] = set()

    async def call(self, key: str, backend: Backend, request: Request, config: RunnableConfig | None) -> Reply:
        if self.store is None:
            return await self._pay(key, backend, request, config)
        mine: list[Future[None]] = []
        while (waiters := self._flights.setdefault(key, mine)) is not mine:
            landed: Future[None] = Future()
            waiters.append(landed)
            if self._flights.get(key) is waiters:  # or it has just landed, in another thread
                await asyncio.wrap_future(landed)
        sent = None
        try:
            if stored := await self._stored(self.store, key, backend, request):
                return stored
            # Once it is sent the call is paid for. It is stored even if its debate is cancelled by a sibling's failure.
            sent = asyncio.create_task(self._pay(key, backend, request, config))
        finally:
            if sent is None:
                self._land(key)
        sent.add_done_callback(partial(self._ended, key))
        try:
            return await asyncio.shield(sent)
        except asyncio.CancelledError:
            clock = (config or {}).get("configurable", {}).get(DEADLINE_KEY)
            if sent not in self._sent or not self.finishes_calls or (clock and clock.expired()):
                sent.cancel()  # or it would hold its place against later debates
            raise

    async def drain(self, *, cancel: bool = False) -> None:
        """Waits until the calls in flight are stored, or gives them up."""
        if cancel:
            for sent in self._sent:
                sent.cancel()
        await asyncio.gather(*self._sent, return_exceptions=True)

    def _land(self, key: str) -> None:
        for waiter in self._flights.pop(key):
            if waiter.set_running_or_notify_cancel():
                waiter.set_result(None)

    def _ended(self, key: str, sent: asyncio.Task[Reply]) -> None:
        self._land(key)
        self._sent.discard(sent)
        if not sent.cancelled():
            sent.exception()  # marks it as seen, for when no debate is left to hear of it

    async def _stored(self, store: Store, key: str, backend: Backend, request: Request) -> Reply | None:
        if reply := await store.off_loop(store.call, key):
            return reply
        if self.cache and (reply := await self.cache.off_loop(self.cache.call, key)):
            for call in reply.inner_calls:
                await self._note_inner_model(call["model"], call.get("price"))
            prompt = reply.sent or request.messages, request.quotes
            return await store.off_loop(store.put_call, key, backend.info.label, reply, prompt, paid=False)
        return None

    async def _pay(self, key: str, backend: Backend, request: Request, config: RunnableConfig | None) -> Reply:
        """Sends a call, once it has a place and room in the budgets."""
        meter = self._meter(config, backend, request)
        if self.places:
            await self.places.acquire()
        try:
            await meter.reserve()
            if self.store and (task := asyncio.current_task()):
                self._sent.add(task)
            return await self._send(key, backend, request, config, meter)
        finally:
            meter.settle()
            if self.places:
                self.places.release()

    def _meter(self, config: RunnableConfig | None, backend: Backend, request: Request) -> BudgetMeter:
        budgets = filter(None, ((config or {}).get("configurable", {}).get(BUDGET_KEY), self.budget))
        return BudgetMeter(
            [(budget, budget.price(backend)) for budget in budgets],
            partial(backend.most_tokens, request),
            partial(self._record_unanswered, backend.info.label),
        )

    async def _record_unanswered(self, label: str, tokens: int) -> None:
        if self.store:
            await self.store.off_loop(self.store.put_unanswered, label, tokens)

    async def _send(
        self,
        key: str,
        backend: Backend,
        request: Request,
        config: RunnableConfig | None,
        meter: BudgetMeter,
    ) -> Reply:
        # While the store takes no reply, as on a full disk, no further call is paid for.
        while self.store and (waiting := next(iter(self._unstored), None)):
            await self.store.off_loop(self._unstored[waiting])
            self._unstored.pop(waiting, None)
        if hashes := [hash_ for message in request.messages for hash_ in message.get("images", ())]:
            request = replace(request, images={hash_: await self._image(hash_) for hash_ in hashes})
        if hashes := [span["hash"] for message in request.messages for span in message.get("vectors", ())]:
            request = replace(request, vectors={one: await vectors.find(one, self.store, config) for one in hashes})
        if backend.info.has_inner_calls:
            request = replace(request, ledger=SeatLedger(key, meter, partial(self._meter, config), self._record_inner))
        reply = await backend.complete(replace(request, meter=meter), config)
        reply = await self._record(key, backend, request, reply, meter)
        if reply.vectors and not self.store:
            await vectors.keep(reply.vectors, config)
        return reply

    async def _record_inner(
        self, key: str, backend: Backend, request: Request, reply: Reply, meter: BudgetMeter
    ) -> Reply:
        await self._note_inner_model(backend.info.label, backend.price())
        return await self._record(key, backend, request, reply, meter)

    async def _note_inner_model(self, label: str, price: Sequence[float] | None) -> None:
        if self.store and label not in self._inner_models:
            await self.store.off_loop(self.store.put_inner_model, label, price)
            self._inner_models.add(label)

    async def _record(self, key: str, backend: Backend, request: Request, reply: Reply, meter: BudgetMeter) -> Reply:
        """Charges a reply and stores it. One that inner calls made has been paid for with them."""
        reply, label, paid, assumed = _storable(reply), backend.info.label, not reply.inner_calls, 0
        if paid:
            counted = (reply.input_tokens or 0) + (reply.output_tokens or 0)
            meter.settle(charged := _tokens_to_charge(backend, request, reply))
            self.calls += 1
            self.tokens += counted
            assumed = sum(charged) - counted
        if self.store:
            prompt = reply.sent or request.messages, request.quotes
            put = partial(self.store.put_call, key, label, reply, prompt, paid=paid, assumed_tokens=assumed)
            try:
                reply = await self.store.off_loop(put)
            except StoreError:
                self._unstored[key] = put
                raise
        if self.cache:
            await self.cache.off_loop(self.cache.put_call, key, label, reply)
        return reply

    async def _image(self, hash_: str) -> Image:
        if image := _live_images.get(hash_):
            return image
        if self.store and (image := await self.store.off_loop(self.store.image, hash_)):
            self._recent_images.append(image := attach(image))
            return image
        raise InputError(
            f"The question names image {hash_[:60]!r}, which is not loaded. A question holds hashes: "
            "pass the files as `images=`, or keep the result of `attach(load_image(path))` and use its `hash`."
        )


def _tokens_to_charge(backend: Backend, request: Request, reply: Reply) -> tuple[int, int]:
    """The model's own counts, and an upper bound for any that it left out."""
    sent, received = reply.input_tokens, reply.output_tokens
    if sent is None:
        sent = backend.most_tokens(request)[0]
    if received is None:
        received = len((reply.reasoning + reply.text).encode())
        if not received and "cut_off" in reply.flags:  # hidden thinking took the whole cap
            received = backend.most_tokens(request)[1]
    return sent, received


def _storable(reply: Reply) -> Reply:
    """Replaces what a database or a checkpoint would alter, so that a prompt is the same after a resume."""

    logprobs = reply.logprobs and [(storable_text(token), logprob) for token, logprob in reply.logprobs]
    text, reasoning, seconds = storable_text(reply.text), storable_text(reply.reasoning), round(reply.seconds, 3)
    if (text, reasoning, logprobs, seconds) == (reply.text, reply.reasoning, reply.logprobs, reply.seconds):
        return reply
    return replace(reply, text=text, reasoning=reasoning, logprobs=logprobs, seconds=seconds)
