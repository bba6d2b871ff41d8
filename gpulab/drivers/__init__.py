"""Finding an adapter, and fetching a software one where there is none."""
