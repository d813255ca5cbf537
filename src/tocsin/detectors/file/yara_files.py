"""Which of the files under `--rules` are YARA's."""

from functools import lru_cache
from pathlib import Path

from tocsin.options import ScanOptions
from tocsin.rules.options import RuleOptions


def yara_files(options: ScanOptions) -> list[Path]:
    return _under(options.of(RuleOptions).rules)


@lru_cache(maxsize=8)
def _under(paths: tuple[str, ...]) -> list[Path]:
    files = (file for path in map(Path, paths) for file in (sorted(path.rglob("*")) or [path]))
    return [file for file in files if file.suffix.lower() in (".yar", ".yara") and file.is_file()]
