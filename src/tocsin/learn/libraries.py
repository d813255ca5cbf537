"""Imports that can fail on a user's machine, with the command that mends each."""

import importlib
from typing import Any

from tocsin.errors import TocsinError, require_extra


def import_extra(module: str, extra: str) -> Any:
    """Import a module that one of tocsin's extras installs."""
    require_extra(extra, module, "This method")
    return importlib.import_module(module)


def import_lightgbm() -> Any:
    """LightGBM's wheels do not bring OpenMP with them."""
    try:
        return importlib.import_module("lightgbm")
    except OSError as error:
        raise TocsinError(
            "LightGBM needs the OpenMP library; install it with `apt install libgomp1` (Debian, Ubuntu), "
            f"`dnf install libgomp` (Fedora) or `brew install libomp` (macOS). The loader said: {error}"
        ) from error
