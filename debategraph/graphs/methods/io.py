"""One call that asks for the answer, with no cue to reason."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(name="io", description="One direct answer.", agents=1, rounds=1, strategy="direct")
FAITHFUL = {"token_cap": 2048}
