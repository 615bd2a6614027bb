"""Eo et al.'s Debate Only When Necessary. The paper's gate takes the mean over all of a reply's tokens."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(
    name="down",
    description="The first agent answers alone, and the others debate only if it is unsure.",
    agents=3,
    rounds=2,
    format="with_confidence",
    gate={"confidence": "answer", "threshold": 0.8, "reuse": True},
)
FAITHFUL = {"confidence": "mean"}
