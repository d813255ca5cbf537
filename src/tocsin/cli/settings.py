"""Options from `TOCSIN_*` variables and a TOML file. The command line wins, then the variable, then the file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from tocsin.errors import TocsinError


def name_variables(command: Any) -> None:
    """Let `--time-limit` come from TOCSIN_TIME_LIMIT, for every option of `command` and those under it."""
    for name, option in _options(command).items():
        option.envvar = option.envvar or f"TOCSIN_{name.upper()}"
        option.show_envvar = False
    for subcommand in getattr(command, "commands", {}).values():
        name_variables(subcommand)


def read_defaults(path: Path | None, every_command: Callable[[], Any]) -> dict[str, dict[str, Any]]:
    """Each command's defaults. Keys at the top apply to every command that has them, and `[scan]` to one."""
    # Never the current folder: that may be the evidence.
    usual = Path(platformdirs.user_config_dir("tocsin", appauthor=False), "config.toml")
    if path is None and not usual.exists():
        return {}
    path = path or usual
    import tomllib

    from tocsin.intake.source import Source, cause_of

    try:
        settings = tomllib.loads(Source(os.fspath(path), path).read_text())
    except (OSError, TocsinError, tomllib.TOMLDecodeError) as error:
        raise TocsinError(f"{path}: {cause_of(error)}") from error
    group = every_command()
    tables = {name: settings.pop(name) for name in group.commands if isinstance(settings.get(name), dict)}
    unused = set(settings)
    defaults: dict[str, dict[str, Any]] = {}
    for name, command in group.commands.items():
        options, own = _options(command), tables.get(name, {})
        unused |= {f"{name}.{key}" for key in own}
        for key, value in (settings | own).items():
            if option := options.get(key.replace("-", "_")):
                unused -= {key, f"{name}.{key}"}
                repeated = option.multiple and not isinstance(value, list)
                defaults.setdefault(name, {})[option.name] = [value] if repeated else value
    if unused:
        raise TocsinError(f"{path}: there is no option {min(unused)!r}")
    return defaults


def _options(command: Any) -> dict[str, Any]:
    """By long name. Eager ones, such as --version, are actions and not settings."""
    return {
        flag[2:].replace("-", "_"): option
        for option in command.params
        for flag in option.opts
        if flag.startswith("--") and not option.is_eager and not flag.endswith("-completion")
    }
