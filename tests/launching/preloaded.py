"""What a forked command finds loaded. Most of tocsin is not, so that a wrong order of imports still shows."""

import gc
import importlib
from contextlib import suppress

import numba.core.registry

from tocsin.learn import serialisation

# Not polars, which starts threads as it loads: a fork would lose them.
_LIBRARIES = """
    alembic.command alembic.config fastapi imblearn.over_sampling lightgbm loky matplotlib.figure msgspec networkx
    pefile prometheus_client psutil pypdf rich.console rich.progress scipy.signal scipy.stats sigma.collection
    sklearn.ensemble sqlalchemy typer uvicorn yaml
"""

for name in _LIBRARIES.split():
    with suppress(ImportError):
        importlib.import_module(name)
serialisation.dumps({})  # Loads skops, without the PyTorch and Dask that a plain import would bring.
numba.core.registry.cpu_target.target_context.refresh()
gc.freeze()
