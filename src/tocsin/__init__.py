"""An offline threat detector that says what is suspicious, why, and how often it is wrong."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tocsin.errors import TocsinError
    from tocsin.findings import Case, Coverage, Finding, Reason
    from tocsin.intake.source import Source
    from tocsin.scanner.report import Report
    from tocsin.scanner.scanner import Scanner, scan

__version__ = "0.3.0"
__all__ = ["Case", "Coverage", "Finding", "Reason", "Report", "Scanner", "Source", "TocsinError", "scan"]

_HOMES = {
    "TocsinError": "errors",
    "Source": "intake.source",
    "Report": "scanner.report",
    **dict.fromkeys(("Case", "Coverage", "Finding", "Reason"), "findings"),
    **dict.fromkeys(("Scanner", "scan"), "scanner.scanner"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tocsin' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"tocsin.{_HOMES[name]}"), name)
