"""Times and rates as people read them."""

_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))


def time_unit(seconds: float) -> tuple[float, str]:
    """The unit that suits a time: its length in seconds, and its name."""
    return next((unit for unit in _TIME_UNITS if seconds >= unit[0]), _TIME_UNITS[-1])


def rate_unit(per_second: float, unit: str) -> tuple[float, str]:
    """The multiple of a unit that suits a rate: its size, and its name, such as "GB/s"."""
    size, prefix = next((p for p in _PREFIXES if per_second >= p[0]), _PREFIXES[-1])
    return size, f"{prefix}{unit}/s"


def format_time(seconds: float) -> str:
    """Three digits and a unit, such as "1.25 ms"."""
    size, name = time_unit(seconds * 1.0005)  # 999.6 µs rounds to 1 ms.
    return f"{three_digits(seconds / size)} {name}"


def format_rate(per_second: float, unit: str) -> str:
    """Three digits and a prefix: `format_rate(2.5e9, "B")` is "2.5 GB/s"."""
    size, name = rate_unit(per_second * 1.0005, unit)
    return f"{three_digits(per_second / size)} {name}"


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"
