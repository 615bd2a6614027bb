"""Chain of thought: one call that asks for reasoning in steps. M3MAD's code asks for no answer format."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(name="cot", description="One answer, reasoned in steps.", agents=1, rounds=1)
FAITHFUL = {"token_cap": 2048, "prompts": {"opening": "{{ question }}\n\n{{ strategy }}"}}
