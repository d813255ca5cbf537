"""Which processes use the CPU."""

import time
from collections import Counter

import psutil

_GLANCE_SECONDS = 0.3
_MOST_LISTED = 3
_LEAST_PERCENT = 5


class ProcessMeter:
    """Listing processes costs far more than a sample does, so it is done only while the load is up."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._last: dict[str, float] = {}
        self._began = self._ended = 0.0
        self._used: Counter[str] = Counter()

    def look(self) -> None:
        now, wall = {}, time.time()
        try:
            processes = list(psutil.process_iter(["name", "cpu_times", "create_time"]))
        except OSError, RuntimeError, psutil.Error:  # An alert is worth more than the names in it.
            processes = []
        for process in processes:
            # On Windows, process 0 stands for idle time.
            if (times := process.info["cpu_times"]) and process.pid:
                label = f"{process.info['name']} (pid {process.pid})"
                now[label] = times.user + times.system
                is_new = (process.info["create_time"] or 0) > self._ended
                if self._last:
                    self._used[label] += now[label] - self._last.get(label, 0 if is_new else now[label])
        self._began, self._ended, self._last = self._began or wall, wall, now

    def busiest(self) -> list[tuple[str, float]]:
        """Names, and percent of one core since the first look."""
        while not self._used:
            time.sleep(_GLANCE_SECONDS if self._last else 0)
            self.look()
            if not self._last:
                return []
        seconds = max(self._ended - self._began, _GLANCE_SECONDS / 10)
        uses = [(name, 100 * used / seconds) for name, used in self._used.most_common(_MOST_LISTED)]
        return [(name, use) for name, use in uses if use >= _LEAST_PERCENT]
