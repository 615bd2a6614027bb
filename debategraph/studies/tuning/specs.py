"""The files that a search leaves: best.yaml, and a spec for each point of its frontier."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import orjson

from debategraph.debates.settings import DebateSettings
from debategraph.errors import StoreError
from debategraph.files import atomic_write, write_errors
from debategraph.graphs.describing import to_yaml
from debategraph.graphs.method import Method
from debategraph.graphs.spec import Seat
from debategraph.runs.stored import Run
from debategraph.studies.tuning.results import FrontierPoint
from debategraph.studies.tuning.space import Candidate
from debategraph.studies.tuning.state import Task

BEST_FILE, FRONTIER_FOLDER, FRONTIER_FILE = "best.yaml", "frontier", "frontier.json"
_FIX = "Free some space, and give the same command."


def clear(folder: Path) -> None:
    """An earlier search's files must not be taken for this one's."""
    points = [path for path in (folder / FRONTIER_FOLDER).glob("*.yaml") if path.stem.isdecimal()]
    with write_errors(folder, _FIX, StoreError):
        for path in (folder / BEST_FILE, *points):
            path.unlink(missing_ok=True)
        (folder / FRONTIER_FOLDER).mkdir(exist_ok=True)


def write_spec(path: str, design: Candidate, run: Run, task: Task, header: Sequence[str]) -> None:
    """The flags that it was measured with follow the header."""
    plan, question = run.plan, next(run.items(task.datasets[0])).question
    method = with_models(design) if len(task.teams) > 1 else design.method
    if "schema" in question:
        schema = (plan.schema_class and plan.schema_class.reference) or question["schema"]
        method = method.changed(schema=schema, vote_on=question.get("vote_on"))
    flags = [word for model in design.team for word in ("--model", model)]
    flags += [word for role, model in plan.roles.items() for word in ("--role", f"{role}={model}")]
    settings = plan.settings.model_dump(include=set(DebateSettings.model_fields) - {"seed"}, exclude_none=True)
    flags += [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    lines = [*header[:-1], f"{header[-1]}, with {shlex.join(flags)}"]
    comments = "".join(f"# {''.join(c if c.isprintable() else ' ' for c in line)}\n" for line in lines)
    with atomic_write(Path(path), _FIX, StoreError) as file:
        file.write(comments + to_yaml(method))


def write_frontier(folder: Path, points: Sequence[FrontierPoint]) -> None:
    with atomic_write(folder / FRONTIER_FILE, _FIX, StoreError) as file:
        file.write(orjson.dumps(points, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode())


def with_models(design: Candidate) -> Method:
    """Where the search chose the models too, the spec names them."""
    spec, team = design.method.spec, design.team
    if spec.stages:
        return design.method.changed(stages=[{**one.model_dump(), "models": one.models or team} for one in spec.stages])

    def seated(seat: Seat, model: str) -> dict[str, object]:
        return {**seat.model_dump(exclude_none=True), "model": seat.model or model}

    count = spec.agents if spec.participants.seats else len(team)
    seats = [seated(spec.seat(index), team[index % len(team)]) for index in range(count)]
    roles = {name: seated(spec.participants.roles.get(name, Seat()), team[0]) for name in design.method.roles}
    return design.method.changed(seats=seats, roles=roles)
