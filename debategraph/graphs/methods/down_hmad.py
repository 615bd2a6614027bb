"""Justice et al.'s gated panel: openings, cross-seeding, then critique. Their code gates on a stated confidence."""

from debategraph.graphs.spec import Spec
from debategraph.graphs.wording import CLOSING, HEARD, SHARED

_UPDATE = (
    HEARD + "{% if round == 2 %}Draw on these solutions where they help, and answer again."
    "{% else %}Point out the errors in these solutions, and refine your own.{% endif %}\n\n{{ question }}\n\n" + CLOSING
)

SPEC = Spec.of(
    name="down_hmad",
    description="A gatekeeper answers alone, and a panel debates afresh only if it is unsure.",
    agents=3,
    rounds=3,
    gate={"confidence": "answer", "threshold": 0.8},
    prompts={"update": _UPDATE},
)
FAITHFUL = {
    "gate": {"confidence": "stated", "threshold": 0.95, "inclusive": True},
    "prompts": {"update": SHARED["update"]},
}
