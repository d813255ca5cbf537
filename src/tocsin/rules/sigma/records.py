"""What rules are matched against: blocks of records that have the same fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

Value = str | None


@dataclass(eq=False)
class Block:
    """Records of one event id. `positions` and `shared` are by `field_key`; `channel` is from `channel_of`."""

    channel: str
    code: int
    positions: Mapping[str, int]
    rows: Sequence[Sequence[str]]
    shared: Mapping[str, str] = field(default_factory=dict)
    """The fields that are the same in every row."""

    def column(self, key: str, part: slice = slice(None)) -> list[Value]:
        rows = self.rows[part]
        if (position := self.positions.get(key)) is not None:
            return list(map(itemgetter(position), rows))
        return [str(self.code) if key == "eventid" else self.shared.get(key)] * len(rows)
