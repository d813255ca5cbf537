"""The garbage collector's settings, for processes that are tocsin's own. As a library, it leaves them alone."""

import atexit
import gc

_NEW_OBJECTS = 50_000


def collect_seldom() -> None:
    """Walking the libraries' objects, as they load and again at exit, would take a third of a short scan's time."""
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
