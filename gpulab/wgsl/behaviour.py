"""The ways in which a statement can end, which the specification calls its behaviours."""

from gpulab.wgsl import syntax as s

NEXT = "next"


def ways_out(node: s.Node | None) -> set[str]:
    """Some of "break", "continue", "return", and `NEXT` for running on to the next statement."""
    match node:
        case s.Jump():
            return {node.keyword}
        case s.Block():
            ways = {NEXT}
            for statement in node.statements:
                if NEXT in ways:
                    ways = ways - {NEXT} | ways_out(statement)
            return ways
        case s.If():
            return ways_out(node.otherwise).union(*(ways_out(block) for _, block in node.branches))
        case s.Switch():
            ways = set().union(*(ways_out(block) for _, block in node.cases))
            return {NEXT if way == "break" else way for way in ways}
        case s.Loop():
            inside = ways_out(node.body)
            can_end = node.condition or node.break_if or "break" in inside
            return inside & {"return"} | ({NEXT} if can_end else set())
    return {NEXT}
