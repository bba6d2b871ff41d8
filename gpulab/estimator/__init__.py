"""`estimate`: how long a function would take on a real GPU, and why, found with no GPU.

To read it, start with model.py, which turns counts into times at the rates of a card.py, and
advice.py, which asks the model what a change would gain. The rest finds the counts. session.py
catches each launch, and sampling.py simulates some of its workgroups, with skipping.py shortening
their loops. probe.py and paths.py count, and caches.py and contention.py follow the addresses.
steering.py says which values matter, and deferred.py computes only those.
"""

from gpulab.estimator.advice import Advice
from gpulab.estimator.result import Estimate
from gpulab.estimator.session import estimate

__all__ = ["Advice", "Estimate", "estimate"]
