"""The one way to a model: endpoints, limits, retries, budgets and the in-process engine."""
