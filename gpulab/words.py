"""Wording that messages share."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 thread" or "1,024 threads"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
