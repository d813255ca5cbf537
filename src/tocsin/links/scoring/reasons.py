"""The model's attributions as sentences that quote the link."""

import re
from collections.abc import Sequence

import numpy as np

from tocsin.findings import Reason
from tocsin.links.brands import BrandMatch, Imitation
from tocsin.links.link import Link
from tocsin.links.platforms import Platform
from tocsin.links.scoring.inputs import Inputs, path_text, subdomain_text
from tocsin.links.scoring.model import LinkModel, Reading

_ENDING, _PLATFORM, _BRAND, _AUTHORITY, _SUBDOMAIN, _NAME, _PATH = range(7)
_SMALLEST_SHARE = 0.08
_QUOTED = 40
_SEGMENT_END = re.compile(r"[/?&#]|$")
_IMITATIONS = {
    Imitation.OTHER_SUFFIX: "'{text}' has the name of {owner}, under another ending",
    Imitation.IN_NAME: "The name has '{text}' in it, but the site is {site}, not {owner}",
    Imitation.IN_SUBDOMAIN: "'{text}' is only a subdomain: the site is {site}, not {owner}",
    Imitation.TYPO: "'{text}' is a near miss of {owner}",
    Imitation.HOMOGLYPH: "{host} imitates {owner} with look-alike characters",
}
_PLATFORMS = {
    Platform.HOSTING: "'{name}' is a tenant of {suffix}, where anyone can publish",
    Platform.DYNAMIC_DNS: "{suffix} is dynamic DNS, where anyone can take a name",
    Platform.SHORTENER: "{host} shortens links, which hides where this one leads",
    Platform.PAGES: "Anyone can publish a page on {host}",
}


def imitation_text(link: Link, match: BrandMatch) -> str:
    return _IMITATIONS[match.how].format(text=match.text, owner=match.owner, site=link.site, host=link.host)


def explain(model: LinkModel, reading: Reading, links: Sequence[Link], rows: list[int]) -> list[list[Reason]]:
    """Up to three reasons for each of `rows`, the weightiest first, and always the brand if one is imitated."""
    whole = reading.inputs
    inputs = Inputs([text[rows] for text in whole.texts], [each[rows] for each in whole.lengths], whole.facts[rows], {})
    amounts, peaks = model.network.attributions(inputs, reading.pooled[rows], reading.activations[rows])
    branded = np.array([row in whole.brands for row in rows], bool)
    hosted = np.array([links[row].platform for row in rows], bool)
    # The absence of something also has a weight, but makes no reason that anyone could check.
    amounts[:, _PLATFORM] = (amounts[:, _PLATFORM] + amounts[:, _ENDING]) * hosted
    amounts[:, _ENDING] *= ~hosted
    amounts[:, _BRAND] = np.maximum(amounts[:, _BRAND], 0.1) * branded
    amounts[:, _AUTHORITY] *= np.array(
        [links[row].user is not None or links[row].port is not None for row in rows], bool
    )
    amounts[:, _SUBDOMAIN] *= inputs.lengths[0] > 0
    amounts[:, _PATH] *= inputs.lengths[2] > 0
    amounts = np.maximum(amounts, 0)
    amounts[:, _NAME] += 1e-6
    shares = (amounts / amounts.sum(axis=1, keepdims=True)).astype(np.float64).round(3)
    order = np.argsort(-shares - np.outer(branded, np.arange(shares.shape[1]) == _BRAND), axis=1)[:, :3]
    return [
        [
            Reason(_text(group, links[row], peak, whole.brands.get(row)), share[group])
            for group in groups
            if share[group] >= _SMALLEST_SHARE or (group == _BRAND and row in whole.brands)
        ]
        for row, groups, share, peak in zip(rows, order.tolist(), shares.tolist(), peaks.tolist(), strict=True)
    ]


def _text(group: int, link: Link, peak: int, match: BrandMatch | None) -> str:
    if group in (_NAME, _ENDING) and not link.suffix:
        return f"The host is the bare address {link.host}" if group == _NAME else "The link has no domain name"
    if group == _NAME:
        return f"The name '{link.name}' is like those of phishing sites"
    if group == _ENDING:
        return f"The ending '.{link.suffix}' is common in phishing links of this shape"
    if group == _SUBDOMAIN:
        return f"The subdomain '{subdomain_text(link)[:64]}' is like those of phishing links"
    if group == _PATH:
        return f"'{_segment(path_text(link), peak)}' in the path is like phishing links"
    if group == _PLATFORM:
        return _PLATFORMS[link.platform].format(name=link.name, suffix=link.suffix, host=link.host)
    if match and group == _BRAND:
        return imitation_text(link, match)
    if link.user is not None:
        return f"'{link.user.partition(':')[0][:64]}' before the @ is only a user name: the site is {link.host}"
    return f"The link uses the unusual port {link.port}"


def _segment(path: str, peak: int) -> str:
    """The part of the path between separators that the network weighed most."""
    middle = max(min(peak - 3, len(path) - 1), 0)
    start = max(path.rfind("/", 0, middle + 1), path.rfind("?", 0, middle + 1), middle - _QUOTED // 2 - 1, -1) + 1
    end = _SEGMENT_END.search(path, start + 1)
    return path[start : min(end.start() if end else len(path), start + _QUOTED)] or path[:_QUOTED]
