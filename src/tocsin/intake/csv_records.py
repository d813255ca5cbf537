"""The records of delimited text, one at a time."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial


def csv_records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """A cell spans lines only if its quotes are in order, so that a stray quote cannot swallow the rows after it."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    unread = iter(lines)
    put_back: deque[str] = deque()
    of_this_record: list[str] = []

    def next_line() -> str | None:
        if (line := put_back.popleft() if put_back else next(unread, None)) is not None:
            of_this_record.append(line)
        return line

    while True:
        try:
            for record in read(iter(next_line, None), strict=True):
                of_this_record.clear()
                yield record
        except csv.Error:
            first, *swallowed = of_this_record
            of_this_record.clear()
            put_back.extendleft(reversed(swallowed))
            yield from read([first.replace('"', "") if first.count('"') % 2 else first])
        else:
            return
