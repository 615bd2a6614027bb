"""Data sets by name, from users' files and from the hub."""

from debategraph.evaluation.data.loading import load_datasets
from debategraph.evaluation.data.options import DataOptions

__all__ = ["DataOptions", "load_datasets"]
