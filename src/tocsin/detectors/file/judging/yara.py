"""The user's YARA rules, run by yara-x."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yara_x

from tocsin.detectors.file.reading.holdings import Sign
from tocsin.errors import InputError, TocsinError
from tocsin.findings import Place, Rule
from tocsin.intake.source import Source, cause_of
from tocsin.rules.points import PROOF

_SECONDS = 60


class YaraRules:
    """A file that does not compile is named in `faults`, and the others still run."""

    def __init__(self, files: Sequence[Path]) -> None:
        compiler = yara_x.Compiler(relaxed_re_syntax=True)
        self.faults = []
        for file in files:
            try:
                compiler.new_namespace(str(file))
                compiler.add_include_dir(str(file.parent))
                compiler.add_source(Source(str(file), file).read_text(), origin=str(file))
            except (yara_x.CompileError, OSError, TocsinError) as error:
                self.faults.append(f"the YARA rules in {file} cannot run: {cause_of(error).splitlines()[0]}")
        self._rules = compiler.build()

    def signs(self, content: bytes) -> Iterator[Sign]:
        scanner = yara_x.Scanner(self._rules)
        scanner.set_timeout(_SECONDS)
        try:
            matching = scanner.scan(content).matching_rules
        except (yara_x.TimeoutError, yara_x.ScanError) as error:
            raise InputError(f"the YARA rules did not finish: {error}") from error
        for rule in matching:
            facts = dict(rule.metadata)
            first = min((match.offset for pattern in rule.patterns for match in pattern.matches), default=None)
            named = Rule(rule.identifier, *(str(facts[key]) if key in facts else None for key in ("id", "author")))
            text = f"matches the YARA rule {rule.identifier}" + ("" if first is None else f" at offset {first:,}")
            yield Sign(PROOF, text, (), None if first is None else Place(offset=first), named)
