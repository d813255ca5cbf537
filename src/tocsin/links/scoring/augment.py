"""Evening out what feeds get wrong about links: a few sites fill them, and most legitimate rows are bare hosts."""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from tocsin.links.link import Link
from tocsin.links.platforms import EVERYDAY, Platform

_ROWS_PER_SITE = {False: 30, True: 3}
_ROWS_PER_PLATFORM = 400
_BORROWED_PATHS = {False: 0.9, True: 0.25}
_STALE_DAYS = 2 * 365
_STALE_KEPT = 0.25
_NEW_WORDS = 0.08
_LONGEST_WORD = 12
_WORD = re.compile(r"(?<![.\w])[A-Za-z]{3,}")
_SIGN_IN_SHARE = 0.25
_SIGN_IN = re.compile(r"log-?[io]n|sign-?(in|up|on)|account|auth|password|regist|checkout|secur|verif", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[\w-]*([a-z][A-Z\d]|\d[a-zA-Z])[\w-]*")

# How ordinary sites spell their sign-in pages. Lists of legitimate sites have next to none.
_SIGN_IN_HOSTS, _SIGN_IN_FOLDERS, _SIGN_IN_PAGES, _SIGN_IN_ENDINGS = (
    re.split(r"\|\s*", choices)
    for choices in (
        "login|accounts|account|auth|sso|id|secure|my|app|signin|portal|identity|members|online|mail",
        """|||account/|accounts/|user/|users/|auth/|en/|customer/account/|my/|member/|app/|oauth2/|u/|sso/|cas/|portal/|
        identity/|us/en/|web/""",
        """login|login|login|signin|sign-in|sign_in|logon|Login|signup|sign-up|register|my-account|authorize|
        password/reset|forgot-password|checkout|session/new|create-account""",
        "|||||||||.html|.aspx|.jsp|.php|?next=%2F|?ReturnUrl=%2Fhome|?redirect=/account|?lang=en",
    )
)


class Examples(NamedTuple):
    links: list[Link]
    phishing: NDArray[np.bool_]


def without_most_stale(dates: list[str | None], phishing: NDArray[np.bool_], seed: int) -> NDArray[np.bool_]:
    """Which rows to keep. Phishing's habits change, so most that is years older than the newest goes."""
    days = pl.Series(dates, dtype=pl.String).str.head(10).str.to_date("%Y-%m-%d", strict=False).to_physical()
    newest = days.filter(phishing).quantile(0.99) or 0
    stale = (days < newest - _STALE_DAYS).fill_null(False).to_numpy()
    return np.asarray(~stale | (np.random.default_rng(seed).random(len(stale)) < _STALE_KEPT))


def training_examples(links: Sequence[Link], phishing: NDArray[np.bool_], seed: int) -> Examples:
    """A few rows of each site, and made-up variants that stop a link's mere shape from carrying the verdict."""
    chance = random.Random(seed)
    rows = _capped(list(zip(links, phishing.tolist(), strict=True)), chance)
    paths = [link.rest for link, is_phishing in rows if not is_phishing and link.rest != "/" and not link.platform]
    sign_in_paths = [path for path in paths if _SIGN_IN.search(path)]
    names = [link.name for link, is_phishing in rows if not is_phishing and len(link.name) <= _LONGEST_WORD]
    variants = []
    for link, is_phishing in rows:
        if is_phishing and (link.host in EVERYDAY or link.site in EVERYDAY):
            variants.append(
                (replace(link, rest=_IDENTIFIER.sub(lambda found: _alike(found[0], chance), link.rest)), False)
            )
            variants += [] if _IDENTIFIER.search(link.rest) else [(link, True)]
        elif link.rest == "/" and paths and chance.random() < _BORROWED_PATHS[is_phishing]:
            # Phishing hosts borrow too, or an ordinary path would vouch for any host.
            signs_in = chance.random() < _SIGN_IN_SHARE
            variant = (
                _signing_in(link, sign_in_paths, chance)
                if signs_in
                else replace(link, rest=_new_path(paths, names, chance))
            )
            variants.append((variant, is_phishing))
    rows += variants
    return Examples([link for link, _ in rows], np.array([is_phishing for _, is_phishing in rows]))


def _capped(rows: list[tuple[Link, bool]], chance: random.Random) -> list[tuple[Link, bool]]:
    chance.shuffle(rows)
    taken: Counter[tuple[str, bool]] = Counter()
    kept = []
    for link, is_phishing in rows:
        key = link.site, is_phishing
        taken[key] += 1
        if taken[key] <= (_ROWS_PER_PLATFORM if link.platform >= Platform.SHORTENER else _ROWS_PER_SITE[is_phishing]):
            kept.append((link, is_phishing))
    return kept


def _new_path(paths: list[str], words: list[str], chance: random.Random) -> str:
    """Real paths are too few to borrow as they are: the network would learn them by heart, and doubt all others."""
    first, second = chance.choice(paths).split("/"), chance.choice(paths).split("/")
    spliced = "/".join(first[: chance.randint(1, len(first))] + second[chance.randint(1, len(second)) :]) or "/"
    return _WORD.sub(lambda word: chance.choice(words) if words and chance.random() < _NEW_WORDS else word[0], spliced)


def _signing_in(link: Link, real_paths: list[str], chance: random.Random) -> Link:
    if link.subdomain in ("", "www") and not link.platform and not link.is_address and chance.random() < 0.4:
        link = replace(link, subdomain=chance.choice(_SIGN_IN_HOSTS))
    if real_paths and chance.random() < 0.4:
        return replace(link, rest=chance.choice(real_paths))
    return replace(link, rest="/" + "".join(map(chance.choice, (_SIGN_IN_FOLDERS, _SIGN_IN_PAGES, _SIGN_IN_ENDINGS))))


def _alike(identifier: str, chance: random.Random) -> str:
    """Other letters and digits in the same places."""
    alphabets = string.digits, string.ascii_lowercase, string.ascii_uppercase
    return "".join(chance.choice(next((each for each in alphabets if old in each), old)) for old in identifier)
