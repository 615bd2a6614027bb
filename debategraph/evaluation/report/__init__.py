"""Reports on stored runs. They cost no call."""
