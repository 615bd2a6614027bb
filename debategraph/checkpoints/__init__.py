"""Everything stored: graph checkpoints, model calls, images, items and results."""
