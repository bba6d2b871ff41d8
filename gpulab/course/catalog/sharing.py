"""The limits that make threads share an exercise's work, whatever else its lesson is.

A serial answer is slower than a parallel one by a factor of 32 or more, so these can be several
times what a solution needs. That leaves room for any workgroup size from 16 up, for dozens of
items to a thread, and for wordy code.
"""

Limits = dict[str, str | float]

_ALWAYS: Limits = {
    "lane_efficiency": 0.2,
    "local_bytes": 1024,  # A thread has about 256 registers.
}


def by_result(results: str, steps: str | int = 1) -> Limits:
    """For independent results, each of which takes a loop of so many short `steps`."""
    each = f"(100 + 40 * ({steps}))"  # The instructions that one result may take.
    return {
        "span": f"8 * {each}",
        **_ALWAYS,
        "instructions": f"({results}) * {each} / 32",
        # 256 threads with 32 results each is the most that one workgroup may take.
        "busy_workgroups": f"min(2, ceil(({results}) / 8192))",
    }


def by_row(passes: float) -> Limits:
    """For a workgroup to each row, in so many `passes`: a loop along the row, and then a tree."""
    # A long row has room for a tree over each of its chunks.
    span = f"{passes} * max(160 + cols / 2, 1.5 * cols)"
    return {
        "span": span,
        **_ALWAYS,
        "fan_in": 0.45,  # A tree of 16 threads has 0.25, and a loop over the threads nearly 1.
        "repeats": "cols / 2",  # No thread goes along the whole row, even in one pass.
        "instructions": f"8 * rows * {span}",  # The largest workgroup has 8 warps.
        "busy_workgroups": "min(2, ceil(rows / 8))",
    }
