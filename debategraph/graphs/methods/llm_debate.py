"""Du et al.'s debate: each agent keeps its own conversation and reads the others. M3MAD's code adds an aggregator."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(
    name="llm_debate",
    description="Agents answer alone, read each other and answer again, then vote.",
    agents=3,
    rounds=2,
    memory="own_history",
)
FAITHFUL = {"token_cap": 2048, "resolution": "judge", "strategy": "direct"}
