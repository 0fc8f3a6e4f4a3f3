"""What the commands share. Every command loads this before anything heavy."""

import atexit
import gc
import sys

# Loading Numba and its like makes many lasting objects. Left alone, the collector searches
# them over and over, and again at exit: a sixth of a short command's time.
gc.set_threshold(50_000)


@atexit.register
def _skip_the_last_collection() -> None:
    if "torch" not in sys.modules:  # its libraries would list what is left as leaks
        gc.freeze()
