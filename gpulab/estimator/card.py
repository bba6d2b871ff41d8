"""A card: what `gpulab bench --card` measured of one GPU, as a small JSON file."""

import json
import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.files import read_text, write_whole

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "cards"

# The numbers in each of a card's tables. docs/estimate.md says how each is measured.
TABLES = {
    "sizes": "cores threads_per_core workgroups_per_core workgroup_bytes_per_core "
    "l1_bytes l2_bytes",
    "rates": "memory_bytes l2_loads l2_stores l1_passes shared_passes barriers instructions "
    "loop_iterations divisions special_functions atomic_passes contended_passes workgroups",
    "latencies": "launch workgroups instructions loop_iterations divisions special_functions "
    "barriers shared_waits l1_waits l2_waits memory_waits",
}


@dataclass(frozen=True)
class Card:
    """A GPU's `sizes`, the `rates` of the whole card a second, and one warp's `latencies`."""

    name: str
    driver: str = field(repr=False)
    date: str = field(repr=False)
    sizes: dict[str, float] = field(repr=False)
    rates: dict[str, float] = field(repr=False)
    latencies: dict[str, float] = field(repr=False)

    def save(self, path: str | Path) -> None:
        write_whole(path, json.dumps({"version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n")


def find_card(gpu: Any) -> Card:
    """The shipped card of this name, or the card in this file."""
    if not isinstance(gpu, str | os.PathLike):
        raise ArgumentTypeError(f"estimate: gpu is a card's name or file, not {gpu!r}.")
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.json"))}
    if isinstance(gpu, str) and gpu.upper() in shipped:
        return _load(shipped[gpu.upper()])
    if not os.path.exists(path := os.path.expanduser(gpu)):
        raise ArgumentError(
            f"estimate: there is no card or file called {str(gpu)!r}. Try {' or '.join(shipped)}, "
            "or measure a GPU with `gpulab bench --card FILE`."
        )
    return _load(Path(path))


def _load(path: Path) -> Card:
    def refusal(problem: str) -> ArgumentError:
        return ArgumentError(f"{path} {problem}. `gpulab bench --card FILE` measures a new card.")

    text = read_text(path)
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise refusal(f"is not a card: it is not valid JSON ({error})") from None
    if not isinstance(stored, dict) or not stored.keys() & TABLES.keys():
        raise refusal("is not a card")
    if (version := stored.get("version")) != FORMAT_VERSION:
        raise refusal(f"has version {version!r}, and this gpulab reads version {FORMAT_VERSION}")
    tables: dict[str, dict[str, float]] = {}
    for table, names in TABLES.items():
        given = stored[table] if isinstance(stored.get(table), dict) else {}
        for name in names.split():
            least = 1 if table == "sizes" else 1e-15
            value = given.get(name)
            if type(value) not in (int, float) or not least <= (value or math.nan) < 1e30:
                raise refusal(f"needs a positive number for {table}.{name}, not {value!r}")
        tables[table] = {name: given[name] for name in names.split()}
    name, driver, date = (str(stored.get(key) or "") for key in ("name", "driver", "date"))
    return Card(name or path.stem, driver, date, **tables)
