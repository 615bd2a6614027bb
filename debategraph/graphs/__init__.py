"""Methods: the spec, its compiler, and one file for each built-in."""
