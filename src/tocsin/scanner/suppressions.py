"""Known findings that the user has chosen to silence for a while."""

import ipaddress
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from tocsin.detectors import kind_named
from tocsin.errors import TocsinError
from tocsin.findings import Finding, Rule
from tocsin.intake.source import Source, cause_of

Patterns = str | int | Sequence[str | int]


class Suppression(msgspec.Struct, forbid_unknown_fields=True):
    """Silences the findings that match every field that it gives.

    A finding with several hosts, peers, domains, rules or command lines matches only if each of them does.
    """

    reason: str
    expires: date
    subject: str | None = None
    kind: str | None = None
    id: str | None = None
    peer: str | list[str] = []
    domain: str | list[str] = []
    rule: str | int | list[str | int] = []
    command_line: str | list[str] = []

    def __post_init__(self) -> None:
        if not any((self.subject, self.kind, self.id, self.peer, self.domain, self.rule, self.command_line)):
            raise ValueError("give a subject, a kind or an id, or a peer, domain, rule or command_line")
        if not self.reason.strip():
            raise ValueError("give a reason")
        if self.kind:
            kind_named(self.kind)
        for peer in _listed(self.peer):
            _is_peer(peer, "::")

    def matches(self, finding: Finding) -> bool:
        if self.kind not in (None, finding.kind) or self.id not in (None, finding.id):
            return False
        details = finding.details
        subjects = details.get("hosts", [finding.subject])
        peers = details.get("peers") or [one for one in finding.entities.addresses if one not in subjects]
        rules = [reason.rule for reason in finding.reasons if reason.rule]
        # What a capped list leaves out cannot be checked.
        all_subjects = details.get("host_count", 0) <= len(subjects)
        all_peers = details.get("peer_count", 0) <= len(peers)
        # A peer without a name is not of the domain.
        all_named = not details.get("unnamed_peers")
        return (
            (self.subject in (None, "*") or (all_subjects and _cover(self.subject or "", subjects, _fits)))
            and (not self.peer or (all_peers and _cover(self.peer, peers, _is_peer)))
            and (not self.domain or (all_named and _cover(self.domain, finding.entities.domains, _is_within)))
            and (not self.rule or _cover(self.rule, rules, _is_rule))
            and (not self.command_line or _cover(self.command_line, details.get("command_lines", []), _fits_any_case))
        )


def _listed(patterns: Patterns) -> list[str]:
    return [str(patterns)] if isinstance(patterns, str | int) else list(map(str, patterns))


def _cover[Value](patterns: Patterns, values: list[Value], fits: Callable[[str, Value], bool]) -> bool:
    return bool(values) and all(any(fits(pattern, value) for pattern in _listed(patterns)) for value in values)


def _fits(pattern: str, text: str) -> bool:
    # Only * is special: links, commands and counter names are full of ? and brackets.
    return fnmatchcase(text, re.sub(r"([?\[])", r"[\1]", pattern))


def _fits_any_case(pattern: str, text: str) -> bool:
    return _fits(pattern.casefold(), text.casefold())


def _is_peer(pattern: str, address: str) -> bool:
    if "*" in pattern:
        return _fits_any_case(pattern, address)
    network = ipaddress.ip_network(pattern, strict=False)
    with suppress(ValueError):
        return ipaddress.ip_address(address) in network
    return False


def _is_within(domain: str, name: str) -> bool:
    return _fits_any_case(domain, name) or _fits_any_case(f"*.{domain}", name)


def _is_rule(pattern: str, rule: Rule) -> bool:
    return _fits_any_case(pattern, rule.title) or _fits_any_case(pattern, rule.id or "")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    suppress: list[Suppression] = []


def read_suppressions(path: str) -> list[Suppression]:
    try:
        rules = msgspec.toml.decode(Source(path, Path(path)).read_text(), type=_File).suppress
    except (OSError, TocsinError, msgspec.MsgspecError) as error:
        raise TocsinError(f"{path}: {cause_of(error)}") from error
    for rule in rules:
        if rule.expires < date.today():
            logging.getLogger("tocsin").warning("%s: the suppression %r expired on %s", path, rule.reason, rule.expires)
    return rules


def is_suppressed(finding: Finding, rules: list[Suppression]) -> bool:
    return finding.flagged and any(rule.matches(finding) and date.today() <= rule.expires for rule in rules)
