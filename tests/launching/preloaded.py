"""What a forked command finds loaded. Nothing here may run a query of polars, whose pool of threads a fork loses."""

import gc
import importlib
import pkgutil
from contextlib import suppress

import numba.core.registry

import tocsin
from tocsin.learn import serialisation

# Those that tocsin imports only inside functions.
_LIBRARIES = ["imblearn.over_sampling", "lightgbm", "networkx", "rich.progress", "sigma.collection"]
_MODULES = [module.name for module in pkgutil.walk_packages(tocsin.__path__, "tocsin.")]

# Loads skops, without the PyTorch and Dask that a plain import would bring.
serialisation.dumps({})
for name in _LIBRARIES + _MODULES:
    if not {"neural", "migrations", "__main__"} & set(name.split(".")):
        with suppress(ImportError):
            importlib.import_module(name)
numba.core.registry.cpu_target.target_context.refresh()
gc.freeze()
