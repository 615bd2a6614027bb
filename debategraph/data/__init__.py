"""Data sets by name, from users' files and from the hub."""

from debategraph.data.catalog import SUITES, find_source, sources
from debategraph.data.loading import load_datasets
from debategraph.data.m3mad import m3mad_item
from debategraph.data.options import DataOptions
from debategraph.data.pictures import find_image
from debategraph.data.source import Source
from debategraph.data.table import Row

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
