"""Data sets by name, from users' files and from the hub. As at the top, each name is imported on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
