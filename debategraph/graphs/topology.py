"""Who reads whom."""

from debategraph.graphs.spec import Spec


def neighbours(spec: Spec, seat: int) -> list[int]:
    """The seats whose replies a seat reads, counted from 0."""
    return [other for other in range(spec.agents) if other != seat and _reads(spec, seat, other)]


def _reads(spec: Spec, reader: int, writer: int) -> bool:
    shape, count = spec.interaction, spec.agents
    low, high = sorted((reader, writer))
    match shape.topology:
        case "full":
            return True
        case "ring":
            apart = min(high - low, count - high + low)
            # An odd degree adds the seat opposite.
            return apart <= shape.degree // 2 or (shape.degree % 2 == 1 and 2 * apart == count)
        case "star":
            return low == 0
        case "chain":
            return high - low == 1
        case "tree":
            return (high - 1) // shape.degree == low
        case "grouped":
            return low * shape.groups // count == high * shape.groups // count
        case "bilateral":
            return low // 2 == high // 2
        case "edges":
            edge = (writer + 1, reader + 1)
            return edge in shape.edges or (not shape.directed and edge[::-1] in shape.edges)
        case "isolated":
            return False


def circles(spec: Spec) -> dict[tuple[int, ...], list[int]]:
    """Each set of seats that somebody reads, itself included, and the seats that read just that set."""
    found: dict[tuple[int, ...], list[int]] = {}
    for seat in range(spec.agents):
        found.setdefault(tuple(sorted([seat, *neighbours(spec, seat)])), []).append(seat)
    return found
