import os

from hypothesis import settings

# Two test processes share two cores, so each keeps to one thread; so do the kernels they start.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
