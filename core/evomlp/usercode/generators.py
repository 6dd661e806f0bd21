"""Makes code repeat even if it draws from NumPy's or Python's global generator."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_global_generators = threading.RLock()


@contextmanager
def global_generators_seeded(seed: int) -> Iterator[None]:
    """Seeds `np.random` and `random` for the block, so that code which uses them repeats too.

    Their states are restored afterwards. Threads share them, so of several threads that are in
    such a block at once, only the first gets them seeded.

    Args:
        seed: The seed for both, from 0 to 2**32 - 1.
    """
    if not _global_generators.acquire(blocking=False):
        yield
        return
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)
        _global_generators.release()
