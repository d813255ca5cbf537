"""The rules applied to command lines and scripts that were found outside a log, as in a shortcut or a macro."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tocsin.findings import Rule
from tocsin.rules import library
from tocsin.rules.normalise import decoded, file_name
from tocsin.rules.points import FLAGGING, diminishing
from tocsin.rules.sigma.compiled import About
from tocsin.rules.sigma.records import Block

_PROGRAM = re.compile(r'[\s@(]*(?:"([^"]+)"|([a-zA-Z]:\\[^"/]{1,260}?\.(?i:exe)\b|[^\s"]+))')
# What a shell would start: each command of a chain, and the one after `cmd /c` or `start`.
_NEXT_COMMAND = re.compile(
    r'[\r\n&|;]+|(?<=\s)/[ckr]\s+"?(?![a-z]:\\)|(?<=\s)/[ckr]\s|\b(?:start(?: "")?|call)\s', re.I
)
# A script's expressions, such as `[Net.Dns]::Resolve(`, name no file, and are the shell's own work.
_NO_PROGRAM = re.compile(r"^\$|::|[*<>=]|: ")
_START, _SCRIPT = {"image": 0, "commandline": 1}, {"scriptblocktext": 0}


class CommandHit(NamedTuple):
    """`points` is what it adds to the total. The title of a built-in rule reads on from a subject: "clears a log"."""

    rule: Rule
    points: float
    attack: tuple[str, ...]
    is_builtin: bool
    command: str
    """The command or script that matched."""


class Judgement(NamedTuple):
    """The strongest hit comes first. Each rule counts once, and each further one for less."""

    hits: list[CommandHit]

    @property
    def points(self) -> float:
        return sum(hit.points for hit in self.hits)

    @property
    def is_flagged(self) -> bool:
        return self.points >= FLAGGING


def _starts(text: str) -> Iterator[tuple[str, str]]:
    """The program and command line of each process that the text would start, as Sysmon would log them."""
    for command in dict.fromkeys([text.strip(), *map(str.strip, _NEXT_COMMAND.split(text))]):
        if "\n" not in command and (program := _PROGRAM.match(command)):
            image = program[1] or program[2]
            image = "cmd" if _NO_PROGRAM.search(image) else image
            image += "" if "." in file_name(image) else ".exe"
            # A bare name is found on the path, which begins in Windows' own folder.
            yield image if "\\" in image else f"C:\\Windows\\System32\\{image}", command


class CommandJudge:
    """Runs the built-in rules, SigmaHQ's if they were pulled, and those at the paths of `--rules`.

    >>> (found,) = CommandJudge().judge(["cmd /c vssadmin delete shadows /all"])
    >>> found.is_flagged, found.hits[0].rule.title, found.hits[0].attack
    (True, 'deletes backups or turns recovery off', ('T1490',))
    """

    flagging_points = FLAGGING
    """The points at which a log's incident is flagged."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._rules = library.load(paths)
        self.notes = library.notes(self._rules)
        """For coverage: the rules that are missing or cannot run."""

    def judge(self, texts: Sequence[str]) -> list[Judgement]:
        """One judgement for each command line or script. Encoded PowerShell is also judged by what it says."""
        starts: list[tuple[int, tuple[str, str]]] = []
        scripts: list[tuple[int, tuple[str]]] = []
        for number, text in enumerate(texts):
            whole = text.encode(errors="replace").decode()
            for form in dict.fromkeys((whole, decoded(whole))):
                starts += ((number, start) for start in _starts(form))
                scripts.append((number, (form,)))
        owners = {
            Block("Sysmon", 1, _START, [row for _, row in starts]): [number for number, _ in starts],
            Block("PowerShell", 4104, _SCRIPT, [row for _, row in scripts]): [number for number, _ in scripts],
        }
        found: list[dict[str, tuple[About, str]]] = [{} for _ in texts]
        for rule, block, row, _ in self._rules.match(list(owners)):
            if rule.points:
                found[owners[block][row]].setdefault(rule.title, (rule, block.rows[row][-1]))
        return [_judgement(sorted(each.values(), key=lambda hit: (-hit[0].points, hit[0].id))) for each in found]


def _judgement(hits: list[tuple[About, str]]) -> Judgement:
    added = diminishing(rule.points for rule, _ in hits)
    return Judgement(
        [
            CommandHit(
                Rule(rule.title, rule.id, rule.author or None), points, (*rule.attack,), rule.is_builtin, command
            )
            for (rule, command), points in zip(hits, added, strict=True)
        ]
    )
