"""Whether a command that is flagged in a log is also flagged in a file: `python -m benchmarks.accuracy.commands`.

Each start in the attack recordings is logged again alone, under Explorer, so that only its command line can flag it.
The files are built in memory, and nothing is run.
"""

import re
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import tocsin
from benchmarks.accuracy.events import COLLECTIONS
from tools.examples.events import Log
from tools.train_events import EVENTS, unpacked

_PROGRAM = re.compile(r'\s*(?:"([^"]+)"|(\S+))\s*(.*)', re.DOTALL)


def commands(scanner: tocsin.Scanner) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [unpacked(EVENTS / "recordings" / f"{name}.tar.xz", Path(scratch)) for name in COLLECTIONS]
        reports = (tocsin.Report.of(scanner.scan(path)) for folder in folders for path in folder.rglob("*.*"))
        return {line for report in reports for one in report.findings for line in one.details.get("command_lines", ())}


def main() -> None:
    sys.path.insert(0, "tests/detectors/file")
    from building import shortcut

    scanner = tocsin.Scanner(jobs=1, offline=True)

    def is_flagged(name: str, content: bytes) -> bool:
        return tocsin.Report.of(scanner.scan(tocsin.Source(name, content))).exit_status == 1

    found = []
    for command in sorted(filter(str.strip, commands(scanner))):
        quoted, bare, arguments = _PROGRAM.match(command).groups()
        program = (quoted or bare) + ".exe" * ("." not in (quoted or bare))
        image = program if "\\" in program else rf"C:\Windows\System32\{program}"
        (log := Log(datetime(2026, 1, 1, tzinfo=UTC))).start(r"C:\Windows\explorer.exe", image, arguments)
        if is_flagged("log", "\n".join(log.lines).encode()):
            found.append((is_flagged("a.lnk", shortcut(image, arguments)), is_flagged("a.bat", command.encode())))
    in_shortcut, in_batch = map(sum, zip(*found, strict=True))
    print(f"Of {len(found)} commands, {in_shortcut} are flagged in a shortcut and {in_batch} in a batch file.")


if __name__ == "__main__":
    main()
