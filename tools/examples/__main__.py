"""`python -m tools.examples [FOLDER]` writes the examples again, with each module here."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    for module in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        importlib.import_module(f"tools.examples.{module.stem}").make(Path(sys.argv[1] if sys.argv[1:] else "examples"))
