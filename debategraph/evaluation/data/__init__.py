"""Data sets by name, from users' files and from the hub."""

from debategraph.evaluation.data.catalog import SUITES, find_source, sources
from debategraph.evaluation.data.loading import load_datasets
from debategraph.evaluation.data.m3mad import m3mad_item
from debategraph.evaluation.data.options import DataOptions
from debategraph.evaluation.data.pictures import find_image
from debategraph.evaluation.data.source import Source
from debategraph.evaluation.data.table import Row

__all__ = [
    "SUITES",
    "DataOptions",
    "Row",
    "Source",
    "find_image",
    "find_source",
    "load_datasets",
    "m3mad_item",
    "sources",
]
