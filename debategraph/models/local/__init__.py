"""The embedded engine: an open model in this process, through `transformers`. PyTorch is imported by `start`."""

from debategraph.models.local.backend import DEFAULT_MODEL, LocalBackend

__all__ = ["DEFAULT_MODEL", "LocalBackend"]
