"""Thin commands over the library. Imports wait until a command runs, so that `--help` is instant."""
