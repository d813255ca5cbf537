"""One pass over a command line that rules out nearly all the patterns which apply to every program."""

import threading
from collections.abc import Sequence
from typing import Any

# Compiling takes about as long as trying every pattern on this many commands.
_WORTH_COMPILING = 3000


class Prefilter:
    """May name a pattern that does not match, and never leaves out one that does."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._uses = 0
        self._database: Any = None
        self._in_use = threading.Lock()

    def possible(self, text: str) -> Sequence[int]:
        """Positions in `patterns`, ascending."""
        self._uses += 1
        # Hyperscan's character classes agree with Python's only on plain ASCII.
        if self._uses < _WORTH_COMPILING or not (text.isascii() and text.isprintable()):
            return range(len(self._patterns))
        found: list[int] = []
        with self._in_use:
            self._database = self._database or self._compiled()
            self._database.scan(text.encode(), match_event_handler=lambda position, *_: found.append(position))
        return sorted(found)

    def _compiled(self) -> Any:
        import hyperscan

        database = hyperscan.Database()
        database.compile(
            expressions=[pattern.encode() for pattern in self._patterns],
            ids=list(range(len(self._patterns))),
            flags=hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH,
        )
        return database
