"""Measuring: timings, profiles, sweeps, autotuning and the roofline.

To read it, start with timing.py, which times one function by the host's stopwatch.py and the GPU's
clock.py. trial.py checks and times one configuration. space.py lists the configurations, and
sweep.py and autotune.py run a trial for each.
"""
