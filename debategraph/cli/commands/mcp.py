"""offer debates to an editor or assistant over MCP

A Model Context Protocol server on standard input and output, with the tool `second_opinion`. It has the methods and
limits of `serve`, and the first --method is the default.
"""

import argparse
import os
import signal
import sys
from collections.abc import Coroutine
from typing import Any

import debategraph as dg
from debategraph.cli.serve_options import add_service_options, service_options
from debategraph.cli.terminal import INTERRUPTED

_SECONDS_TO_RECORD = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_service_options(parser)


def main(args: argparse.Namespace) -> None:
    import asyncio

    asyncio.run(_serve(dg.create_mcp_server(args.method, args.model, **service_options(args)).run_stdio_async()))


async def _serve(server: Coroutine[Any, Any, None]) -> None:
    """The SDK reads its input in a thread that nothing can stop, so an ordinary exit would wait for the input's end."""
    import asyncio

    from debategraph.integrations.server.request_log import logging_to_stderr

    loop, interrupted = asyncio.get_running_loop(), asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        if sys.platform == "win32":
            signal.signal(stop, lambda *_: loop.call_soon_threadsafe(interrupted.set))
        else:  # unlike a plain handler, this wakes an idle loop whichever thread gets the signal
            loop.add_signal_handler(stop, interrupted.set)
    with logging_to_stderr():
        serving = asyncio.create_task(server)
        await asyncio.wait([serving, asyncio.create_task(interrupted.wait())], return_when=asyncio.FIRST_COMPLETED)
        if not interrupted.is_set():
            return serving.result()
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.wait([serving, *others], timeout=_SECONDS_TO_RECORD)
    os._exit(INTERRUPTED)
