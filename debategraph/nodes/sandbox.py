"""Running a model's program in pydantic-monty: a separate interpreter and process, with no files and no network."""

import asyncio
import re
import textwrap
from importlib.util import find_spec

from typing_extensions import TypedDict

from debategraph.answers import without_thinking
from debategraph.errors import missing_extra
from debategraph.text import without_surrogates

SECONDS = 5.0
MEMORY_BYTES = 128 * 2**20

_MOST_CHARACTERS = 2_000
_MOST_PRINTED_BYTES = 2**20
_FENCE = re.compile(r"^[ \t]*```[ \t]*(\w*)[ \t]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_SETS_ANS = re.compile(r"^[^\S\n]*(?:\w+\s*,\s*)*ans\b[^=\n]*=(?!=)", re.MULTILINE)
_SHOW_ANS = "str(int(ans) if isinstance(ans, float) and abs(ans) < 1e15 and ans == int(ans) else ans)"


class Execution(TypedDict):
    value: str | None
    """What the program left in `ans`."""
    error: str | None


def require_sandbox() -> None:
    if find_spec("pydantic_monty") is None:
        raise missing_extra("Running a model's program (execute=true)", "sandbox")


def find_program(reply: str) -> str | None:
    """The last fenced Python block that sets `ans`."""
    blocks = _FENCE.findall(without_thinking(reply).replace("\r\n", "\n"))
    programs = [code for language, code in blocks if language.lower() in ("", "py", "python", "python3")]
    return next((textwrap.dedent(code) for code in reversed(programs) if _SETS_ANS.search(code)), None)


async def run_program(program: str, *, seconds: float = SECONDS, memory_bytes: int = MEMORY_BYTES) -> Execution:
    """Runs a program for the value that it leaves in `ans`. A failure is a result, not an exception."""
    require_sandbox()
    return await asyncio.to_thread(_run, without_surrogates(program), seconds, memory_bytes)


def _run(program: str, seconds: float, memory_bytes: int) -> Execution:
    from pydantic_monty import CollectString, Monty, MontyError, ResourceLimits

    limits = ResourceLimits(max_feed_duration_secs=seconds, max_memory=memory_bytes, max_total_sleep_secs=0.0)
    printed = CollectString(_MOST_PRINTED_BYTES)
    try:
        # No mount, host function or OS handler is given. The pool kills a worker that misses its own time limit.
        with Monty(max_processes=1, request_timeout=2 * seconds + 5) as pool, pool.checkout(limits=limits) as session:
            value = session.feed_run(f"{program}\n\n{_SHOW_ANS}", print_callback=printed)
    except MontyError as error:
        # The message of a time-out holds the time taken, which would change later prompts on each replay.
        timed_out = str(error).startswith("TimeoutError") or getattr(error, "timed_out", False)
        return {"value": None, "error": "TimeoutError: time limit" if timed_out else str(error)[:_MOST_CHARACTERS]}
    if not isinstance(value, str) or len(value) > _MOST_CHARACTERS:
        return {"value": None, "error": f"ans is not a value of at most {_MOST_CHARACTERS} characters"}
    return {"value": value, "error": None}
