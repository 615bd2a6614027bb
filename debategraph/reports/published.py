"""Published accuracies, to stand beside a run's own where the model, method and data set match."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from debategraph.data.options import DataOptions
from debategraph.data.readers.files import read_file
from debategraph.data.table import Shape, error_at
from debategraph.errors import DataError
from debategraph.reports.schema import Published
from debategraph.reports.tally import Tally
from debategraph.runs.plan import differences

VARIABLE = "DEBATEGRAPH_PUBLISHED"

_M3MAD = "M3MAD-Bench (Li et al. 2026)"
_M3MAD_TABLE = Path(__file__).with_name("published_m3mad.csv")
"""The two main tables of that paper. The figures are its authors', in percent and as printed."""
_METHODS = ("io", "cot", "self_consistency", "llm_debate", "div_mad", "dmad")
_TEMPERATURE = 0.5
_TOKEN_LIMITS = (4096, 2048)
"""The paper's, and the released code's."""
_ITEMS, _GPQA_ITEMS = 500, 448

_COLUMNS = ("model", "method", "dataset", "accuracy")
_PERCENT = re.compile(r"(\d+(?:[.,]\d*)?)\s?%?")
_IGNORED_NAME_PARTS = {"instruct", "chat", "hf", "meta", "it", "latest"}
_QUANTISED = re.compile(r"awq|gptq|gguf|bnb|fp8|int[48]|[48]bit|q\d(_\w+)?")

PublishedFigures = dict[tuple[str, str, str], Published]


def load_published(path: str | Path | None = None) -> PublishedFigures:
    """From this file, else the one that the environment names, else the table of M3MAD-Bench."""
    path = path or os.environ.get(VARIABLE)
    found = _read(Path(path), Path(path).name) if path else _read(_M3MAD_TABLE, _M3MAD)
    return {(_model_key(each["model"]), each["method"], _normalised(each["dataset"])): each for each in found}


def _read(path: Path, source: str) -> Iterator[Published]:
    fix = f"Give a CSV file with the columns {', '.join(_COLUMNS)}, and accuracy in percent."
    try:
        table = read_file(path, Shape(frozenset({"model"}), frozenset(_COLUMNS)), DataOptions())
        others = {key: name for key, name in table.columns.items() if key not in _COLUMNS}
        wide = others and not table.columns.keys() & {"dataset", "accuracy"}  # a column for each data set
        if missing := [name for name in _COLUMNS[: 2 if wide else None] if name not in table.columns]:
            raise DataError(f"It has no column {missing[0]!r}.")
        for row in table.rows:
            named = {key: name for key, name in others.items() if row.get(key) is not None}
            for column, dataset in (named if wide else {"accuracy": row.optional("dataset") or ""}).items():
                model, method, accuracy = (row.optional(key) or "" for key in ("model", "method", column))
                if not (figure := _PERCENT.fullmatch(accuracy)) or (share := float(figure[1].replace(",", "."))) > 100:
                    raise error_at(row, f"{accuracy!r:.40} is not an accuracy.")
                share = round(share / 100, 6)
                yield Published(source=source, model=model, method=method, dataset=dataset, accuracy=share, differs=[])
    except (OSError, DataError) as error:
        raise DataError(f"Cannot read the published figures in {path}. {str(error).rstrip('.')}. {fix}") from None


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _model_key(name: str) -> str:
    """One key for `Qwen2.5-7B`, `vllm:Qwen/Qwen2.5-7B-Instruct` and `qwen2.5:7b`. Any other word makes it another."""
    name = re.sub(r"^[a-z_]+:(?!\d)", "", name.casefold()).rsplit("/", 1)[-1]
    name = re.sub(r"-\d{4}-\d\d-\d\d$", "", name)
    name = re.sub(r"llava-v1\.6-(mistral|vicuna)", "llava-next", name)
    return _normalised(
        "".join(w for w in re.split("[-:]", name) if w not in _IGNORED_NAME_PARTS and not _QUANTISED.fullmatch(w))
    )


def published_cell(table: PublishedFigures, tally: Tally) -> Published | None:
    if len(set(tally.members)) > 1 or not tally.asked:
        return None
    label = tally.members[0]
    record = tally.plan.models.get(label)
    spec = tally.record.fingerprint
    method = spec.get("name", tally.method)
    keys = ((_model_key(name), method, _normalised(tally.dataset)) for name in (label, tally.model))
    found = next(filter(None, map(table.get, keys)), None)
    if found is None:
        return None
    differs = [*_method_differences(method, spec), *_run_differences(tally)]
    if any(_QUANTISED.fullmatch(word) for word in re.split("[-:/]", label.casefold())):
        differs.append("a quantised model")
    if spec:
        settings = tally.plan.settings
        temperature = settings.temperature if settings.temperature is not None else record and record.temperature
        if temperature not in (None, _TEMPERATURE):
            differs.append(f"temperature {temperature:g}, not {_TEMPERATURE}")
        if (limit := settings.max_tokens or (record and record.max_tokens)) not in (None, *_TOKEN_LIMITS):
            differs.append(f"{limit:,} tokens a reply, not {_TOKEN_LIMITS[0]:,}")
    return {**found, "differs": differs}


def _method_differences(name: str, spec: dict[str, Any]) -> Iterator[str]:
    """An imported method has no spec: its replies are from the authors' own code."""
    if not spec:
        return
    yield "our own prompts" if spec["faithful"] else "our own prompts, and not faithful=true"
    if name in _METHODS:
        from debategraph.graphs.method import resolve_method

        theirs = resolve_method(f"{name}:faithful={str(spec['faithful']).lower()}").fingerprint()
        for section in ("participants", "interaction", "agreement"):
            for line in differences(theirs[section], spec[section]):
                yield re.sub(r"^(.*?): was (.*), now (.*)$", r"\1 \3, not \2", line)


def _run_differences(tally: Tally) -> Iterator[str]:
    from debategraph.evaluation.grading.judge import is_xverify

    size = _GPQA_ITEMS if (gpqa := _normalised(tally.dataset) == "gpqa") else _ITEMS
    if tally.size != size:
        yield f"{tally.size:,} items, not {size}"
    if gpqa and tally.record.fingerprint:
        yield "the paper's right option is always (A)"
    judge = tally.plan.settings.judge
    record = judge and tally.plan.models.get(judge.model)
    if not (judge and judge.always and is_xverify(judge.model, record.identity if record else "")):
        yield "not graded by xVerify"
    elif judge.template is None:
        yield "xVerify was given our prompt, on which it was not tuned"
