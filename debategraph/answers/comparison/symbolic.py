"""Expressions compared in a child process, which is ended when one takes too long."""

import atexit
import contextlib
import json
import logging
import os
import subprocess
import sys
import threading
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import PIPE
from typing import IO, Any

log = logging.getLogger(__name__)

CPU_SECONDS = 3.0
"""For one expression. Processor time is used so that a grade does not depend on the machine's load."""
_WALL_SECONDS = 30.0
_START_SECONDS = 180.0
_LONGEST = 1000

Value = tuple[Fraction, Fraction, bool]
"""The real part, the imaginary part, and whether they are exact."""


class TooHard(Exception):
    """An expression ran past the time limit."""


def _pump(pipe: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    """The child writes one line for each request. Iterating over an unbuffered pipe would read it byte by byte."""
    line = b""
    with pipe:
        while part := pipe.read(1 << 16):
            if (line := line + part).endswith(b"\n"):
                lines.put(line)
                line = b""
    lines.put(b"")


class _Child:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None
        self.lines: SimpleQueue[bytes] = SimpleQueue()
        self.too_hard: set[tuple[str, ...]] = set()
        self.broken = self.ready = False

    def start_early(self) -> None:
        """Returns at once."""
        if self.lock.acquire(blocking=False):
            try:
                if not self.broken and self.process is None:
                    self._spawn()
            finally:
                self.lock.release()

    def _spawn(self) -> None:
        self.stop()
        self.ready = False
        command = [sys.executable, "-P", str(Path(__file__).with_name("sympy_process.py")), str(CPU_SECONDS)]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        with contextlib.suppress(OSError):
            # Unbuffered pipes hold no lock that a fork could copy. A session of its own keeps Ctrl-C away.
            self.process = subprocess.Popen(
                command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=subprocess.DEVNULL, env=env, start_new_session=True
            )
            self.lines = SimpleQueue()
            threading.Thread(target=_pump, args=(self.process.stdout, self.lines), daemon=True).start()

    def _await_ready(self) -> None:
        self.ready = bool(self.process and self._line(_START_SECONDS))
        if self.ready:
            return
        self.stop()
        self.broken = True
        log.warning("math-verify did not start, so expressions compare as text. Try: python -c 'import math_verify'")

    def _line(self, seconds: float) -> bytes:
        with contextlib.suppress(Empty):
            return self.lines.get(timeout=seconds)
        return b""

    def _exchange(self, request: tuple[str, ...]) -> bytes:
        if not self.broken and (self.process is None or self.process.poll() is not None):
            self._spawn()
        if not (self.broken or self.ready):
            self._await_ready()
        if self.process is None or self.process.stdin is None:
            return b"null"
        with contextlib.suppress(OSError):
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
        return self._line(_WALL_SECONDS)

    def ask(self, *request: str) -> Any:
        with self.lock:
            if request in self.too_hard:
                raise TooHard
            line = b""
            try:
                line = self._exchange(request)
            finally:
                if not line:  # also after Ctrl-C, or the next request would get this one's reply
                    self.stop()
            if not line:
                self.too_hard.add(request)
                log.warning("Gave up on an expression that took too long to evaluate: %.80r", request[-1])
                raise TooHard
            return json.loads(line)

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            process.wait()
            if process.stdin:
                process.stdin.close()

    def disown(self) -> None:
        """Leaves the child to the parent after a fork."""
        if self.process and self.process.stdin:
            self.process.stdin.close()
        self.process, self.lock = None, threading.Lock()


_child = _Child()
_verified = lru_cache(maxsize=8192)(_child.ask)
start_early = _child.start_early
atexit.register(_child.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_child.disown)


def _value(sent: list[str] | None) -> Value | None:
    if sent and sent[0] == "exact":
        return Fraction(int(sent[1], 16), int(sent[2], 16)), Fraction(0), True
    if not sent or any(len(part.partition("e")[2]) > 5 for part in sent[1:]):
        return None
    return Fraction(sent[1]), Fraction(sent[2]), False


@lru_cache(maxsize=8192)
def _sampled(latex: str) -> tuple[list[Value | None], bool] | None:
    reply = _child.ask(latex) if len(latex) <= _LONGEST else None
    return reply and ([_value(sent) for sent in reply["values"]], reply["signed"])


def _close(a: Value, b: Value) -> bool:
    error = abs(a[0] - b[0]) + abs(a[1] - b[1])
    return error == 0 if a[2] and b[2] else error * 10**55 <= abs(a[0]) + abs(a[1])


def _pairs(a: str, b: str) -> list[tuple[Value, Value]] | None:
    first, second = _sampled(a), _sampled(b)
    if not first or not second:
        return None
    # The negative point tells |x| from x, but would also tell ln(x^2) from 2 ln(x).
    points = list(zip(first[0], second[0], strict=False))[: None if first[1] or second[1] else -1]
    return [(x, y) for x, y in points if x and y]


def equal(a: str, b: str) -> bool | None:
    """Whether two expressions are equal. None where one cannot be read."""
    pairs = _pairs(a, b)
    if pairs is None:
        return None
    return all(_close(x, y) for x, y in pairs) if len(pairs) >= 3 else _verified(a, b) or None


def ratio(a: str, b: str) -> Fraction | None:
    """The constant that `b` is multiplied by to give `a`: 0 where there is none, None where one cannot be read."""
    pairs = [(x, y) for x, y in _pairs(a, b) or [] if not x[1] and not y[1] and y[0]]
    if len(pairs) < 3:
        return None
    ratios = [(x[0] / y[0], Fraction(0), x[2] and y[2]) for x, y in pairs]
    return ratios[0][0] if all(_close(ratios[0], other) for other in ratios) else Fraction(0)


def constant(latex: str) -> Fraction | None:
    """The value of a real expression with no variable, to 70 digits."""
    values = (_sampled(latex) or ([], False))[0]
    return values[0][0] if len(set(values)) == 1 and values[0] and not values[0][1] else None
