"""The `file` detector."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tocsin.detectors import KIND_OF_LINKS
from tocsin.detectors.base import Contents, Detector, Part, Recording
from tocsin.detectors.file import KIND
from tocsin.detectors.file.judging import code
from tocsin.detectors.file.reading.formats import holdings_of, size_limit
from tocsin.detectors.file.reading.holdings import Holdings, Sign
from tocsin.detectors.file.yara_files import yara_files
from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Entities, Finding, Place, Reason, stable_id
from tocsin.links.judged import JudgedLink, LinkJudge
from tocsin.links.lists import Lists
from tocsin.links.page import links_of
from tocsin.options import ScanOptions
from tocsin.rules.commands import CommandJudge
from tocsin.rules.options import RuleOptions
from tocsin.rules.points import FLAGGING, SIGN, diminishing

if TYPE_CHECKING:
    import polars as pl

    from tocsin.detectors.file.judging.by_bytes import ByteModel
    from tocsin.detectors.file.judging.yara import YaraRules

_NOUNS = {"lnk": "shortcut", "internet shortcut": "shortcut", "script": "script", "svg": "picture", "page": "page"}
_NOUNS |= dict.fromkeys(("pdf", "ooxml", "odf", "ole", "rtf"), "document") | dict.fromkeys(("elf", "apk"), "program")
_KNOWN_TO_THE_MODEL = ("elf", "apk", "pdf")
_MOST_LINKS = 5000
_MOST_REASONS = 8
_POINTS_AT_ONE_HALF = 3
# For all of a file's links together, so that a long list of references is no likelier to be flagged than one link.
_LINK_BUDGET = 0.004


@dataclass
class Opened:
    part: Part
    content: bytes
    holdings: Holdings

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.part.format, "picture" if self.part.format == "picture" else "file")


class FileDetector(Detector[Opened]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self._lists, self._budget = Lists.of(options), KIND.budget(options)
        self._why_no_model = ""

    @cached_property
    def _links(self) -> LinkJudge:
        return LinkJudge(KIND_OF_LINKS.name, self.options)

    @cached_property
    def _commands(self) -> CommandJudge:
        return CommandJudge(self.options.of(RuleOptions).rules)

    @cached_property
    def _yara(self) -> YaraRules | None:
        if not (files := yara_files(self.options)):
            return None
        from tocsin.detectors.file.judging.yara import YaraRules

        return YaraRules(files)

    @cached_property
    def _model(self) -> ByteModel | None:
        """A failed download is not tried again for each file."""
        from tocsin.detectors.file.judging.by_bytes import ByteModel
        from tocsin.ember.published import HOW_TO_GET

        try:
            return ByteModel.of(self.options)
        except TocsinError as error:
            self._why_no_model = f"there is no model to judge its bytes with: {error}; {HOW_TO_GET}"
            return None

    def read(self, recording: Recording) -> Iterator[Opened]:
        (part,) = recording.parts
        content = part.source.read_bytes(size_limit(part.format))
        part.coverage.read = 1
        if (listing := self._lists.find_content(content)) and not listing.blocked:
            part.coverage.note("its SHA-256 is on the --allow list")
        else:
            yield Opened(part, content, holdings_of(part, content))

    def features(self, batch: Opened) -> pl.DataFrame:
        import polars as pl

        holdings = batch.holdings
        facts = {"subject": batch.part.source.name, "sha256": batch.sha256, "format": batch.part.format}
        counts = {"size": len(batch.content), "links": len(holdings.links), "parts": len(holdings.parts)}
        return pl.DataFrame([facts | counts | {"points": float(sum(sign.points for sign in self._signs(batch)))}])

    def findings(self, batch: Opened) -> Iterator[Finding | Coverage]:
        part, holdings = batch.part, batch.holdings
        finding = Finding(
            id=stable_id(KIND.name, batch.sha256),
            kind=KIND.name,
            source=part.source.name,
            subject=part.source.name,
            verdict="unflagged",
            score=0.0,
            title=f"No rule found enough in this {batch.noun}",
            model="rules",
            entities=Entities(hashes=[batch.sha256]),
            details={"sha256": batch.sha256, "format": part.format},
        )
        parts = (part.source.part(name, content) for name, content in holdings.parts)
        contents = self.scan_parts(parts) if holdings.parts else Contents([], [])
        judged = self._judged_links(batch)
        flagged_links = _worth_flagging(judged, self._budget or _LINK_BUDGET)
        link_findings = list(self._links.findings(flagged_links, finding, may_be_flagged=True)) if judged else []
        if part.format in _KNOWN_TO_THE_MODEL:
            self._judge_bytes(batch, finding)
        _weigh(self._signs(batch, contents), batch, finding)
        for inner in (*link_findings, *(each for each in contents.findings if each.flagged and not each.parent)):
            _raise_to(inner, batch, finding)
        if (listing := self._lists.find_content(batch.content)) and listing.blocked:
            listing.condemn(finding, "Blocked file")
            finding.score = 1.0
        self._settle(batch, finding, contents)
        # Of a file that another kind has judged, and of a plain picture, only an alarm is news.
        if finding.flagged or judged or part.format not in ("other", "page", "picture"):
            yield finding
        yield from link_findings
        if self.options.all and judged:
            others = [each for each in judged if each not in flagged_links]
            yield from self._links.findings(others, finding, may_be_flagged=False)
        yield from contents.within(finding)

    def _judged_links(self, batch: Opened) -> list[JudgedLink]:
        targets = batch.holdings.links
        if len(targets) > _MOST_LINKS:
            batch.holdings.faults.append(f"it has more links than the limit of {_MOST_LINKS:,}")
        links, faults = links_of(dict(list(targets.items())[:_MOST_LINKS]))
        batch.holdings.faults += faults
        return self._links.judge(links) if links else []

    def _signs(self, batch: Opened, contents: Contents | None = None) -> list[Sign]:
        """The strongest first, each with what it adds. The rules' hits have already been weighed against each other."""
        holdings, coverage = batch.holdings, batch.part.coverage
        signs = [*holdings.signs, *code.disguise_signs(holdings), *code.name_signs(batch.part.source.name)]
        runnable = [one for one in (contents.findings if contents else ()) if _can_run(one)]
        if runnable and batch.noun == "document":
            signs.append(
                Sign(SIGN, f"embeds something that can run, {runnable[0].source.rpartition('!')[2]}", ("T1204.002",))
            )
        if self._yara:
            signs += self._yara.signs(batch.content)
            holdings.faults += self._yara.faults
        signs.sort(key=lambda sign: -sign.points)
        signs = [
            sign._replace(points=added)
            for sign, added in zip(signs, diminishing(one.points for one in signs), strict=True)
        ]
        if holdings.commands or holdings.scripts:
            signs += code.rule_signs(holdings, self._commands)
            for note in self._commands.notes:
                coverage.note(note)
        return sorted(signs, key=lambda sign: -sign.points)

    def _judge_bytes(self, batch: Opened, finding: Finding) -> None:
        from tocsin.ember.features.extract import byte_features

        if self._model is None:
            coverage = batch.part.coverage
            (coverage.refuse if batch.noun == "program" else coverage.note)(self._why_no_model)
            return
        judgement = self._model.judge(byte_features(batch.content), self._budget, explain_unflagged=False)
        finding.score, finding.verdict, finding.false_alarms, finding.reasons, _ = judgement
        finding.model, finding.details["model_score"] = self._model.name, judgement.score
        finding.title = f"Like malicious {batch.noun}s" if finding.flagged else f"Below the threshold for {batch.noun}s"

    def _settle(self, batch: Opened, finding: Finding, contents: Contents) -> None:
        """Rules can only raise: that none matched says nothing of code that no model has judged."""
        holdings, coverage = batch.holdings, batch.part.coverage
        unread = [each.source for each in contents.coverage if each.status in ("partial", "unassessed")]
        for fault in (*holdings.faults, *(f"{name.rpartition('!')[2]} was not assessed in full" for name in unread)):
            coverage.fall_short(fault)
        if holdings.code:
            what = " and ".join(dict.fromkeys(holdings.code))
            if finding.flagged:
                coverage.fall_short(f"it holds {what}, of which only what the rules know was judged")
            else:
                coverage.refuse(f"it holds {what}, which no model judges, and no rule found enough in it")
                for reason in finding.reasons[:3]:
                    coverage.note(f"seen: {reason.text}")
        elif (
            batch.part.format == "picture"
            and coverage.status == "assessed"
            and not holdings.links
            and not finding.flagged
        ):
            batch.part.pass_over("it is a picture without a link in a QR code, with nothing to judge")


def _can_run(finding: Finding) -> bool:
    return "imphash" in finding.details or finding.details.get("format") in ("script", "lnk", "elf")


def _worth_flagging(links: list[JudgedLink], budget: float) -> list[JudgedLink]:
    strange = [each for each in links if not each.is_established and not each.link.counts_clicks]
    chances = len({each.link.site for each in strange})

    def is_worth(each: JudgedLink) -> bool:
        if each.override:
            return each.override.verdict != "unflagged"
        is_rare = each.false_alarms is not None and each.false_alarms.rate * chances <= budget
        return each.verdict != "unflagged" and not each.link.counts_clicks and is_rare

    return list(filter(is_worth, links))


def _weigh(signs: list[Sign], batch: Opened, finding: Finding) -> None:
    if not (points := sum(sign.points for sign in signs)):
        return
    reasons = [
        Reason(f"The {batch.noun} {sign.text}", round(sign.points / points, 4), sign.where, sign.rule) for sign in signs
    ]
    finding.reasons = [*reasons, *finding.reasons][:_MOST_REASONS]
    finding.details["points"] = points
    if batch.part.format != "script" and batch.holdings.commands:
        finding.details["command_lines"] = [command[:2000] for command in batch.holdings.commands[:10]]
    if points >= FLAGGING:
        finding.attack = list(dict.fromkeys(technique for sign in signs for technique in sign.attack))
        if not finding.flagged:
            finding.verdict, finding.false_alarms = "suspicious", None
            finding.title = f"The {batch.noun} {signs[0].text.partition(': ')[0][:120]}"
    finding.score = max(finding.score, 1 - 2 ** (-points / _POINTS_AT_ONE_HALF))


def _raise_to(inner: Finding, batch: Opened, finding: Finding) -> None:
    """A file is at least as bad as what it holds."""
    is_link = inner.kind == KIND_OF_LINKS.name and inner.source == finding.source
    place = (
        f"Its link to {inner.details['host']}" if is_link else f"In {inner.source.removeprefix(finding.source + '!')}"
    )
    lines = [reason.text for reason in inner.reasons[:2]] or [inner.title]
    reasons = [Reason(f"{place}: {line}", 0, Place(source=inner.source)) for line in lines]
    if finding.verdict not in (inner.verdict, "malicious"):
        finding.verdict, finding.false_alarms, finding.score = inner.verdict, None, max(finding.score, inner.score)
        finding.title = f"The {batch.noun} holds a flagged {'link' if is_link else 'file'}"
        reasons[0].weight = 1.0
    finding.reasons = sorted([*finding.reasons, *reasons], key=lambda reason: -reason.weight)[:_MOST_REASONS]
    finding.attack = list(dict.fromkeys([*finding.attack, *inner.attack]))


DETECTOR = FileDetector
