"""Rounding whole numbers up, as every grid and every padded size needs."""


def ceil_div(count: int, each: int) -> int:
    """How many groups of `each` it takes to hold `count`."""
    return (count + each - 1) // each


def round_up(n: int, multiple: int) -> int:
    return (n + multiple - 1) // multiple * multiple
