"""Finding an adapter, learning its faults and its budgets, and fetching one if there is none."""
