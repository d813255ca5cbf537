"""What a file holds, whatever its format."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tocsin.errors import InputError
from tocsin.findings import Place, Rule
from tocsin.intake import limits
from tocsin.links.text import links_in_text

DOCUMENT_BYTES = 256 * limits.MIB
MOST_OBJECTS = 200_000
_MOST_PARTS = 500


class Sign(NamedTuple):
    """`text` reads on from the file as its subject. `points` are on the scale of `rules.points`."""

    points: float
    text: str
    attack: tuple[str, ...] = ()
    where: Place | None = None
    rule: Rule | None = None


@dataclass
class Holdings:
    """`code` says what in it can run, and `faults` what could not be read.

    `commands` are what a shell would be given as it stands, and `scripts` source in other languages.
    """

    is_enclosed: bool = False
    signs: list[Sign] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    parts: list[tuple[str, bytes]] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def add_link(self, target: str) -> None:
        if target.lower().startswith(("http:", "https:", "ftp:", "www.")):
            self.links.setdefault(target.strip(), [])

    def add_links_in(self, text: str) -> None:
        for link in links_in_text(text):
            self.links.setdefault(link, [])

    def add_part(self, name: str, content: bytes) -> None:
        if len(self.parts) == _MOST_PARTS or sum(len(each) for _, each in self.parts) + len(content) > DOCUMENT_BYTES:
            raise InputError(
                f"it embeds more than the limit of {_MOST_PARTS} files or {limits.size_text(DOCUMENT_BYTES)}"
            )
        self.parts.append((name, content))

    def add_sign(self, points: float, text: str, attack: str) -> None:
        if all(sign.text != text for sign in self.signs):
            self.signs.append(Sign(points, text, (attack,)))
