"""Scorers, for tasks with no single gold."""

from debategraph.evaluation.scorers.base import Scorer
from debategraph.evaluation.scorers.registry import find_scorer

__all__ = ["Scorer", "find_scorer"]
