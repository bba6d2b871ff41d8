"""The benchmarks of `gpulab bench`. suite.py runs them, and peers.py their rivals."""
