"""The rules in use: tocsin's own, SigmaHQ's once they are pulled, and the user's. Each set is compiled once."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import msgspec
import platformdirs

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.phrases import counted
from tocsin.rules import sigmahq
from tocsin.rules.sigma.compiled import Bundle
from tocsin.rules.sigma.ruleset import RuleSet

_HERE = Path(__file__).parent
_SIGMA, _YARA = (".yml", ".yaml"), (".yar", ".yara")
_NAMED_FAILURES = 5


@cache
def _compiler_version() -> str:
    """A change to the compiler, or to the points of a level, outdates the cache."""
    files = ("sigma/compiled.py", "sigma/parsing.py", "sigma/windows.py", "points.py")
    return hashlib.sha256(b"".join((_HERE / name).read_bytes() for name in files)).hexdigest()[:12]


def _cached(digest: str, files: Callable[[], Mapping[str, bytes]]) -> Bundle:
    path = platformdirs.user_cache_path("tocsin", appauthor=False) / "rules" / f"{digest[:32]}-{_compiler_version()}"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(path.read_bytes(), type=Bundle)
    from tocsin.rules.sigma.parsing import parse

    bundle = parse(files())
    # Without a cache, scans are only slower.
    with suppress(OSError, TocsinError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(msgspec.msgpack.encode(bundle))
    return bundle


def _compiled(files: Mapping[str, bytes]) -> Bundle:
    return _cached(sigmahq.digest_of(files), lambda: files)


@cache
def builtin() -> Bundle:
    bundle = _compiled({path.name: path.read_bytes() for path in sorted((_HERE / "builtin").glob("*.yml"))})
    for about in (*(each.about for each in bundle.detections), *(each.about for each in bundle.correlations)):
        about.is_builtin, about.author = True, "tocsin"
    return bundle


@cache
def _published(digest: str) -> Bundle:
    return _cached(digest, sigmahq.stored)


def published() -> Bundle | None:
    """SigmaHQ's, if they were pulled."""
    return _published(sigmahq.DIGEST) if sigmahq.location().exists() else None


def _sigma_files(given: str) -> dict[str, bytes]:
    """By their paths below `given`, so that the cache holds wherever they are moved."""
    if not Path(given).is_dir():
        return {} if given.lower().endswith(_YARA) else {Path(given).name: Path(given).read_bytes()}
    files, has_yara = {}, False
    for folder, below, names in os.walk(given):
        below[:] = sorted(name for name in below if not name.startswith("."))
        has_yara |= any(name.lower().endswith(_YARA) for name in names)
        for name in sorted(name for name in names if name.lower().endswith(_SIGMA)):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (paths cost more than reading)
                files[f"{folder[len(given) :]}/{name}".replace(os.sep, "/").lstrip("/")] = file.read()
    if not files and not has_yara:
        raise TocsinError(f"--rules {given}: it holds no .yml, .yaml, .yar or .yara file")
    return files


def own(paths: Iterable[str]) -> Bundle:
    """The user's. They are compiled together, as one file's placeholders and correlations may need another."""
    files: dict[str, bytes] = {}
    for number, path in enumerate(paths, 1):
        try:
            found = _sigma_files(os.fspath(path))
        except OSError as error:
            raise TocsinError(f"--rules {error.filename}: {(error.strerror or 'unreadable').lower()}") from error
        files |= {f"{number}/{name}" if name in files else name: content for name, content in found.items()}
    if not files:
        return Bundle()
    bundle = _compiled(files)
    if bundle.failures and not (bundle.detections or bundle.correlations or bundle.filters or bundle.foreign):
        raise TocsinError(f"--rules: no rule can run: {bundle.failures[0].name}: {bundle.failures[0].cause}")
    return bundle


@lru_cache(maxsize=2)
def _standard(digest: str | None) -> RuleSet:
    return RuleSet([builtin(), _published(digest)] if digest else [builtin()])


def load(paths: Iterable[str] = ()) -> RuleSet:
    """`paths` are those of `--rules`. YARA files among them are passed over. Nothing is ever fetched here."""
    pulled = published()
    if (users := own(paths)) == Bundle():
        return _standard(sigmahq.DIGEST if pulled else None)
    return RuleSet([builtin(), pulled or Bundle(), users])


def notes(rules: RuleSet) -> list[str]:
    """What a scan's coverage should say of its rules."""
    found = [] if sigmahq.location().exists() else ["SigmaHQ's rules are not installed: `tocsin rules pull` adds them"]
    if rules.failures:
        names = "; ".join(each.name for each in rules.failures[-_NAMED_FAILURES:])
        names += "; and others" * (len(rules.failures) > _NAMED_FAILURES)
        found.append(f"{counted(len(rules.failures), 'rule')} cannot run (`tocsin rules list` says why): {names}")
    return found
