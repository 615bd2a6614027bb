"""Data sets, grading, the runner and reports."""
