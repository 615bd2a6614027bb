"""Code benchmarks: the reply's code goes to a command that the user names, whose exit status is the grade."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import TYPE_CHECKING, Any, Literal

import orjson
from pydantic import Field, field_validator

from debategraph.answers import without_thinking
from debategraph.checkpoints.records import Grade
from debategraph.data.items import Item
from debategraph.errors import InputError
from debategraph.evaluation.scorers.options import Options, ScorerWithOptions, Text, Words, cell_text
from debategraph.evaluation.scorers.process import run_process
from debategraph.models.limits import ResizableSemaphore

if TYPE_CHECKING:
    from debategraph.models.model import Model

_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_PLACEHOLDER = re.compile(r"\{(file|item)\}")
_SHELL_ONLY = {"|", "||", "&", "&&", "<", ">", ">>", "2>", "2>&1"}
_COULD_NOT_RUN = (125, 126, 127)
"""By the convention of shells, `env`, `timeout` and container runtimes."""
_KEPT_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "SYSTEMROOT", "LD_LIBRARY_PATH", "XDG_RUNTIME_DIR")


class CodeOptions(Options):
    command: list[str] = Field(min_length=1)
    timeout: float = Field(default=10, gt=0)
    tests: Text | None = None
    """A column whose text follows the code."""
    block: Literal["longest", "first", "last"] = "longest"
    suffix: str = Field(default=".py", pattern=r"^\.\w{1,10}$")
    env: Words = Field(default_factory=list)
    folder: str = Field(default_factory=os.getcwd)

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if shell := _SHELL_ONLY.intersection(words := shlex.split(given)):
            raise ValueError(f"no shell reads it, so {min(shell)} would be a plain word. Put such steps in a script")
        return words

    @field_validator("folder")
    @classmethod
    def _found_from_any_folder(cls, given: str) -> str:
        return os.path.abspath(os.path.expanduser(given))


class Code(ScorerWithOptions[CodeOptions]):
    """Only `score` starts a process."""

    name = "code"
    uses_judge = False
    options_type = CodeOptions

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        # More processes than cores would make the time limit depend on the load.
        self._cores = ResizableSemaphore(os.cpu_count() or 1)

    def prepare_items(self, items: Sequence[Item]) -> Sequence[Item]:
        program, folder = self.options.command[0], self.options.folder
        if not os.path.isdir(folder):
            raise InputError(f"The code scorer's folder {folder} does not exist. Name another with folder=DIR.")
        if not shutil.which(os.path.join(folder, program) if os.path.dirname(program) else program):
            raise InputError(
                f"The code scorer cannot run {program!r}. Name a program on the PATH, or an executable file."
            )
        for item in items if self.options.tests else ():
            if not self._tests(item):
                raise InputError(f"Item {item.id} has no tests in {self.options.tests!r}, so any code would pass it.")
        return items

    def _tests(self, item: Item) -> str:
        return cell_text(item, self.options.tests) if self.options.tests else ""

    async def score(self, item: Item, reply: str, judge: "Model | None") -> Grade:
        options = self.options
        if not (code := self._code(reply)).strip():
            return self.grade("no_answer", "there is no code", {"pass_rate": False, "timeout_share": False})
        environment = {name: os.environ[name] for name in (*_KEPT_VARIABLES, *options.env) if name in os.environ}
        async with self._cores:
            with TemporaryDirectory(prefix="debategraph-", ignore_cleanup_errors=True) as folder:
                paths = {"file": Path(folder, f"solution{options.suffix}"), "item": Path(folder, "item.json")}
                paths["file"].write_text(
                    "\n\n".join(filter(None, [code, self._tests(item)])) + "\n", "utf-8", "replace"
                )
                if any("{item}" in word for word in options.command):
                    paths["item"].write_bytes(orjson.dumps({"id": item.id, "gold": item.gold, "columns": item.columns}))
                words = [_PLACEHOLDER.sub(lambda found: str(paths[found[1]]), word) for word in options.command]
                source = Path(os.devnull) if any("{file}" in word for word in options.command) else paths["file"]
                try:
                    status, output = await run_process(words, source, options.folder, environment, options.timeout)
                except OSError as error:
                    return self.unfinished(f"the command could not be started: {error}")
        said = f": {output}" if output else ""
        if status in _COULD_NOT_RUN:
            return self.unfinished(f"the command could not run the code (status {status}){said}")
        reason = f"stopped after {options.timeout:g} s" if status is None else f"exit status {status}{said}"
        scores = {"pass_rate": status == 0, "timeout_share": status is None}
        return self.grade("right" if status == 0 else "wrong", reason, scores)

    def _code(self, reply: str) -> str:
        """One fenced block, or the whole of a reply that has none."""
        text = without_thinking(reply).replace("\r\n", "\n")
        blocks = [dedent(body).rstrip() for _, body in _FENCED.findall(text)] or [text]
        return {"first": blocks[0], "last": blocks[-1], "longest": max(reversed(blocks), key=len)}[self.options.block]
