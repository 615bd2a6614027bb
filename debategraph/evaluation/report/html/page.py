"""Puts the page together. It streams, so memory does not grow with the transcripts."""

import logging
import os
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from debategraph.errors import InputError
from debategraph.evaluation.report.html.debates import data_blocks
from debategraph.evaluation.report.html.sections import sections
from debategraph.evaluation.report.html.verdict import verdict
from debategraph.evaluation.report.shapes import Report

logger = logging.getLogger(__name__)

_MAILABLE_BYTES = 18e6
"""What fits the usual limit of 25 MB, once a mail has encoded it."""


def write_html(folders: Sequence[str | Path], report: Report, path: str | Path, store: str | None = None) -> None:
    """Writes `report`, which is `build_report(folders)`, with every transcript. A failure leaves `path` as it was."""
    path = Path(path)
    if path.is_dir() or path.name.startswith(("run.db", "run.lock")):
        raise InputError(f"{path} is a folder or a run's own file. Name a file such as report.html.")
    draft = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
                file.writelines(_page(folders, report, store))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place for the report.") from None
    if (size := path.stat().st_size) > _MAILABLE_BYTES:
        logger.warning("%s has %.0f MB, which may be too much for a mail. Share it as a file.", path, size / 1e6)


def _page(folders: Sequence[str | Path], report: Report, store: str | None) -> Iterator[str]:
    from jinja2 import Environment, StrictUndefined

    style = _asset("style.css")
    script = f'"use strict";\n{_asset("transcript.js")}\n{_asset("viewer.js")}'
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["svg_uri"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return environment.from_string(_asset("page.html")).generate(
        name=", ".join(Path(run["folder"]).resolve().name for run in report["runs"]),
        policy=f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        style=style,
        script=script,
        verdict=verdict(report),
        sections=sections(report),
        blocks=data_blocks(folders, report, store),
    )


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
