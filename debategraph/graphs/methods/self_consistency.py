"""A vote over independent chains of thought. M3MAD's code samples the bare question and calls an aggregator."""

from debategraph.graphs.spec import Spec

SPEC = Spec.of(name="self_consistency", description="A vote over independent samples.", agents=5, rounds=1)
FAITHFUL = {"token_cap": 2048, "resolution": "judge", "strategy": "direct", "prompts": {"opening": "{{ question }}"}}
