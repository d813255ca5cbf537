"""`python -m tools.fuzz NAME SECONDS` fuzzes the parser that tools/fuzz/NAME.py exercises. It needs atheris.

Each of those modules has `exercise(data)`, which may raise only a `TocsinError`, and `seeds()`. Kernels run as plain
Python, so that a bad index raises.
"""

import contextlib
import importlib
import os
import sys
import tempfile
import warnings
from pathlib import Path

if __name__ == "__main__":
    os.environ |= {"NUMBA_DISABLE_JIT": "1", "POLARS_MAX_THREADS": "1"}
    warnings.simplefilter("ignore")
    import atheris

    name, seconds, *inputs = sys.argv[1:]
    corpus = Path(tempfile.gettempdir(), f"tocsin-fuzz-{name}")
    corpus.mkdir(exist_ok=True)
    with atheris.instrument_imports(include=["tocsin"]):
        from tocsin.errors import TocsinError

        target = importlib.import_module(f"tools.fuzz.{name}")

        def exercise(data: bytes) -> None:
            with contextlib.suppress(TocsinError):
                target.exercise(data)

        # Readers are imported when first used, which must be while imports are instrumented.
        for number, seed in enumerate(target.seeds()):
            (corpus / f"seed-{number}").write_bytes(seed)
            exercise(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=8192", f"-artifact_prefix={corpus}-"]
    atheris.Setup([name, *limits, *(inputs or [str(corpus)])], exercise)
    atheris.Fuzz()
