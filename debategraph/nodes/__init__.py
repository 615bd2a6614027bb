"""The parts that debates are built from."""
