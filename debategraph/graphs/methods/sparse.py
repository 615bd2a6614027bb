"""Li et al.'s sparse debate: llm_debate in which an agent reads only its neighbours."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(
    name="sparse",
    description="A debate in which agents read only their neighbours.",
    agents=6,
    rounds=5,
    topology="ring",
)
