"""`python -m benchmarks [NAME]...` runs the races in benchmarks/speed/NAME.py, or all of them.

Each of those modules has `races(scratch: Path) -> Iterable[Race]`.
"""

import importlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Race, run


def _races(names: list[str]) -> Iterator[Race]:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            yield from importlib.import_module(f"benchmarks.speed.{name}").races(Path(scratch))


if __name__ == "__main__":
    run(_races(sys.argv[1:] or sorted(path.stem for path in Path(__file__).with_name("speed").glob("[a-z]*.py"))))
