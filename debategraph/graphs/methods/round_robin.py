"""Everyone reads everyone each round, looks for faults, and defends or changes a position."""

from debategraph.graphs.spec import Spec
from debategraph.graphs.wording import CLOSING, HEARD

_UPDATE = (
    "{{ question }}\n\n" + HEARD + "Point out any faults in these replies. Then defend your position with evidence, "
    "or change it: changing your mind is welcome. " + CLOSING
)

SPEC = Spec.of(
    name="round_robin",
    description="Each round, every agent criticises all the last replies and answers again.",
    agents=3,
    rounds=3,
    memory="last_round",
    prompts={"update": _UPDATE},
)
