"""Searching specs for the best accuracy at a cost, or the least cost at an accuracy."""

from debategraph.evaluation.tuning.api import aresume_tuning, atune, is_tuning, resume_tuning, tune
from debategraph.evaluation.tuning.goal import Goal
from debategraph.evaluation.tuning.outcome import Tuned, tuned_text
from debategraph.evaluation.tuning.space import Space, read_space

__all__ = [
    "Goal",
    "Space",
    "Tuned",
    "aresume_tuning",
    "atune",
    "is_tuning",
    "read_space",
    "resume_tuning",
    "tune",
    "tuned_text",
]
