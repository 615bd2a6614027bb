"""Grading, as a graph apart from debating."""
