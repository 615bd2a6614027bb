"""Holds many clients at once on `debategraph serve`, and checks that no reply is crossed or lost.

    python benchmarks/serve.py [--clients 200] [--delay 0.5]

Each client asks for its own number, and half of them stream. The model is a loopback stub that answers nothing until
every client's debate is under way. The time is compared with that of the same calls sent straight to the stub.
"""

import argparse
import asyncio
import re
import subprocess
import sys
import time
from pathlib import Path

import aiohttp
import openai

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.stub_server import Seen, StubServer

AGENTS, ROUNDS = 3, 2
NUMBER = re.compile(r"#(\d+)#")


class Upstream:
    def __init__(self, clients: int) -> None:
        self.clients, self.crossed = clients, 0
        self.seen: set[str] = set()
        self.all_here = asyncio.Event()

    async def reply(self, request: Seen) -> str:
        numbers = set(NUMBER.findall(request.text))
        self.crossed += len(numbers) != 1
        self.seen |= numbers
        if len(self.seen) >= self.clients:
            self.all_here.set()
        await self.all_here.wait()
        return f"You asked for #{min(numbers)}#.\nFinal: {min(numbers)}"


async def ask(client: openai.AsyncOpenAI, number: int) -> str:
    messages = [{"role": "user", "content": f"Say #{number}#."}]
    reply = await client.chat.completions.create(model="llm_debate", messages=messages, stream=bool(number % 2))
    if number % 2:
        return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
    return reply.choices[0].message.content


async def served(url: str, clients: int) -> tuple[list[object], float]:
    async with openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0, timeout=120) as client:
        await client.models.list()
        started = time.perf_counter()
        replies = await asyncio.gather(*(ask(client, number) for number in range(clients)), return_exceptions=True)
        return list(replies), time.perf_counter() - started


async def straight(url: str, clients: int) -> float:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def call(number: int) -> None:
            body = {"model": "stub", "messages": [{"role": "user", "content": f"Say #{number}#."}]}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                await response.read()

        async def debate(number: int) -> None:
            for _ in range(ROUNDS):
                await asyncio.gather(*(call(number) for _ in range(AGENTS)))

        started = time.perf_counter()
        await asyncio.gather(*map(debate, range(clients)))
        return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--delay", type=float, default=0.5, help="the seconds that the stub takes for a reply")
    args = parser.parse_args()
    upstream = Upstream(args.clients)
    with StubServer(upstream.reply, delay=args.delay) as stub:
        flags = ["--port", "0", "--model", "stub", "--base-url", stub.url, "--max-in-flight", str(args.clients)]
        command = [sys.executable, "-m", "debategraph", "serve", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                replies, seconds = asyncio.run(served(server.stderr.readline().split()[-1], args.clients))
            finally:
                server.terminate()
            sys.stderr.write(server.stderr.read())
        calls = len(stub.requests)
        floor = asyncio.run(straight(stub.url, args.clients))
    lost = sum(not isinstance(reply, str) or not reply for reply in replies)
    right = sum(reply == f"You asked for #{number}#.\nFinal: {number}" for number, reply in enumerate(replies))
    crossed = args.clients - right - lost + upstream.crossed
    print(f"{args.clients} clients at once: {right} right, {crossed} crossed, {lost} lost, {calls} calls")
    print(f"{seconds:.2f} s, which is {seconds / floor:.2f} times the {floor:.2f} s of the same calls sent straight")
    return int(
        right != args.clients or crossed > 0 or calls != args.clients * AGENTS * ROUNDS or server.returncode != 0
    )


if __name__ == "__main__":
    sys.exit(main())
