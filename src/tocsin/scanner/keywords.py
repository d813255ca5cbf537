"""From the keywords of `Scanner`, which are also the commands' flags, to checked options."""

import os
import zoneinfo
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from tocsin.detectors import KINDS, kind_named
from tocsin.errors import TocsinError
from tocsin.options import Flag, ScanOptions


class Declared(NamedTuple):
    name: str
    type: Any
    default: Any
    flag: Flag


def _own_structs() -> list[type[msgspec.Struct]]:
    return list(dict.fromkeys(struct for kind in KINDS.values() for struct in kind.options))


@cache
def _declared_in(struct: type[msgspec.Struct]) -> list[Declared]:
    annotated = ((field, get_args(field.type)) for field in msgspec.structs.fields(struct))
    return [Declared(one.name, args[0], one.default, args[1]) for one, args in annotated if Flag in map(type, args)]


def declared() -> list[Declared]:
    """The options that have a flag: the general ones, and then each kind's."""
    return [option for struct in (ScanOptions, *_own_structs()) for option in _declared_in(struct)]


def named_files(options: ScanOptions) -> Iterator[tuple[str, str]]:
    """Each option that names files, with each of its paths."""
    values = options.keywords()
    for option in declared():
        value = values.get(option.name) if option.flag.names_files else None
        yield from ((option.name, path) for path in ((value,) if isinstance(value, str) else value or ()))


def files_of(options: ScanOptions) -> list[Path]:
    """The files that the options name, also those in a folder that one names."""
    paths = [Path(path) for _, path in named_files(options)]
    return [file for path in paths for file in (sorted(filter(Path.is_file, path.rglob("*"))) or [path])]


def checked(given: Mapping[str, Any]) -> ScanOptions:
    """`model="a"` is as good as `models=["a"]`, and `false_alarms` may be a rate or a dictionary of them."""
    plurals = {option.flag.singular: option.name for option in declared()} | {"view": "views"}
    values = {plurals.get(name, name): _plain(value) for name, value in given.items() if value is not None}
    for name in ("views", *(option.name for option in declared() if option.default == ())):
        if not isinstance(values.get(name, []), list):
            values[name] = [values[name]]
    values["false_alarms"] = list(map(str, values.get("false_alarms", ())))
    structs = _own_structs()
    known = {*ScanOptions().keywords(), *(name for struct in structs for name in struct.__struct_fields__)}
    if unknown := values.keys() - known:
        raise TocsinError(f"wrong option: there is no `{min(unknown)}`")
    try:
        own = tuple(msgspec.convert(values, struct) for struct in structs)
        options = msgspec.structs.replace(msgspec.convert(values, ScanOptions), own=own)
        if options.timezone:
            zoneinfo.ZoneInfo(options.timezone)
    except msgspec.ValidationError as error:
        raise TocsinError(f"wrong option: {error}") from None
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        raise TocsinError(f"--timezone {values['timezone']}: use a name such as UTC or Europe/Berlin") from None
    _check_budgets(options)
    if options.kind:
        kind_named(options.kind)
    for path in files_of(options):
        if not path.is_file():
            raise TocsinError(f"{path}: no such file")
    if options.models:
        from tocsin.models.choice import check_all

        check_all(options.models)
    return options


def _check_budgets(options: ScanOptions) -> None:
    for budget in options.false_alarms:
        kind, _, rate = budget.rpartition("=")
        try:
            if not 0 < float(rate) < float("inf"):
                raise TocsinError("--false-alarms must be above 0")
        except ValueError:
            raise TocsinError(f"--false-alarms {budget}: write a rate such as 0.01, or KIND=RATE") from None
        if kind:
            kind_named(kind).budget(options)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
