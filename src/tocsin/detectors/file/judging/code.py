"""Signs in a file's commands and scripts: the rules for logged commands, and what only a file shows."""

import re
from collections.abc import Iterator

from tocsin.detectors.file.reading.holdings import Holdings, Sign
from tocsin.findings import Place
from tocsin.rules.commands import CommandJudge
from tocsin.rules.points import SIGN, STRONG

_DOUBLE_ENDING = re.compile(
    r"\.(pdf|docx?|xlsx?|pptx?|txt|jpe?g|png|mp[34]|zip|rtf)[\s_]*\.(lnk|url|bat|cmd|vbs|vbe|jse|wsf|hta|ps1|scr)$"
    r"|\.(pdf|docx?|xlsx?|jpe?g)\s{3,}\.\w+$|(invoice|scan|document|order|receipt|payment)[^/!]*\.(pdf|docx?|xlsx?)\.js$"
)
_NEARBY_LINES = 15
_REVERSING = "\u202e"
_COMMENT = re.compile(r"^[ \t]*(?:#|::|@?rem\b).*", re.IGNORECASE | re.MULTILINE)
_BLOCK_COMMENT = re.compile(r"<#.{0,20000}?#>", re.DOTALL)
_JOINT = re.compile(r"""["']\s*[&+]\s*(?:_\s*)?["']""")
_LITERAL = re.compile(r""""((?:[^"\n]|""){8,4000})"|'([^'\n]{8,4000})'""")
_NAMES_A_PROGRAM = re.compile(
    r"\.exe\b|^\s*(cmd|powershell|pwsh|mshta|rundll32|regsvr32|certutil|bitsadmin|schtasks|reg|net|wmic|vssadmin|curl)\s",
    re.I,
)
_RUNS_TEXT = re.compile(r"\b(eval|execute(global)?|iex|invoke-expression|ActiveXObject|CreateObject|WScript)\b", re.I)
# Each way of spelling text so that it cannot be read, and how many times it takes to be heavy. Honest code writes
# quotes and line ends as numbers too.
_DISGUISES = {
    "letters as numbers": (
        re.compile(
            r"\bchr[wb]?\$?\s*\(\s*-?(?:&h)?\d{2,}(?<!34)(?<!1[03])[^()]{0,20}\)\s*[&+]|\[char\]\s*\(?(0x)?\d+\)?\s*\+",
            re.I,
        ),
        20,
    ),
    "carets between letters": (re.compile(r"[a-z]\^(?=[a-z]\^?[a-z])", re.I), 20),
    "letters cut from variables": (re.compile(r"%\w+:~\s*-?\d+,\s*1%"), 20),
    "words in pieces": (re.compile(r"""["'][a-z]{1,3}["']\s*[&+]\s*(?=["'][a-z]{1,3}["'])""", re.I), 20),
    "names that a machine made": (re.compile(r"\b_0x[0-9a-f]{4,6}\b"), 50),
}


def name_signs(name: str) -> Iterator[Sign]:
    own = re.split(r"[/\\!]", name)[-1]
    if _DOUBLE_ENDING.search(own.lower()):
        yield Sign(STRONG, f"has a double ending, so that it passes for a document: {own[-80:]}", ("T1036.007",))
    if _REVERSING in own:
        yield Sign(STRONG, "has a character in its name that shows the ending backwards", ("T1036.002",))


def disguise_signs(holdings: Holdings) -> Iterator[Sign]:
    text = "\n".join([*holdings.commands, *holdings.scripts])
    for what, (pattern, heavy) in _DISGUISES.items():
        if (count := len(pattern.findall(text))) >= heavy:
            # Some packages hide their own source, but do not reach for Windows or run the text that they build.
            points = STRONG if holdings.commands or _RUNS_TEXT.search(text) else SIGN
            yield Sign(points, f"is heavily obfuscated, with {what} ({count:,} times)", ("T1027",))
            return


def rule_signs(holdings: Holdings, judge: CommandJudge) -> Iterator[Sign]:
    """In another language than a shell's, commands stand in strings."""
    joined = (_JOINT.sub("", script) for script in holdings.scripts)
    literals = (double.replace('""', '"') or single for text in joined for double, single in _LITERAL.findall(text))
    commands = [_COMMENT.sub("", _BLOCK_COMMENT.sub("", text)) for text in holdings.commands]
    commands += (literal.replace("\\\\", "\\") for literal in literals if _NAMES_A_PROGRAM.search(literal))
    if not commands:
        return
    whole, lines = (
        "\n".join(holdings.commands),
        [line for text in commands for line in text.splitlines() if line.strip()],
    )
    # A long script collects unrelated hints by chance, so only what stands close together adds up.
    starts = range(0, max(len(lines) - _NEARBY_LINES, 1), _NEARBY_LINES)
    passages = judge.judge(["\n".join(lines[start : start + 2 * _NEARBY_LINES]) for start in starts])
    for rule, points, attack, is_builtin, command in max(passages, key=lambda passage: passage.points).hits:
        said = rule.title if is_builtin else f"matches the rule '{rule.title}'"
        is_one_line, at = "\n" not in command.strip(), whole.find(command.strip())
        where = Place(line=whole.count("\n", 0, at) + 1) if is_one_line and at >= 0 else None
        yield Sign(points, f"{said}: {command.strip()[:300]}" if is_one_line else said, attack, where, rule)
