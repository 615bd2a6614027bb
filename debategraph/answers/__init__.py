"""Reading and comparing answers, by rule."""

from debategraph.answers.first import (
    Check,
    answer_span,
    check,
    extract,
    group,
    guess_kind,
    may_block,
    read_json,
    same,
    without_thinking,
)

__all__ = [
    "Check",
    "answer_span",
    "check",
    "extract",
    "group",
    "guess_kind",
    "may_block",
    "read_json",
    "same",
    "without_thinking",
]
