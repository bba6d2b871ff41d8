"""Finding the loads that any compiler would merge with an earlier one."""

from gpulab.checker.batch import Lanes
from gpulab.checker.memory import Memory, Reference


class RecentLoads:
    """The loads whose values a compiler would still hold in registers.

    It holds one until that variable is stored to, a barrier is passed or a loop goes round.
    """

    def __init__(self) -> None:
        self._loads: dict[Memory, dict[tuple[int, int], Lanes]] = {}

    def repeats(self, place: Reference, lanes: Lanes) -> bool:
        """Whether all of `lanes` have loaded `place` already. From now on they have."""
        loads = self._loads.setdefault(place.memory, {})
        key = (place.type.size, hash(place.offset.tobytes()))
        if key in loads and not lanes.without(loads[key]):
            return True
        loads[key] = lanes
        return False

    def forget(self, memory: Memory | None = None) -> None:
        """Forget the loads from `memory`, or all of them."""
        if memory is None:
            self._loads.clear()
        else:
            self._loads.pop(memory, None)
