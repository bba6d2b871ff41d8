"""The sweeps that lessons show as recorded, in modules that each have a `SWEEPS` table."""
