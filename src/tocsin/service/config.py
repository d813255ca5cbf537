"""The service's settings and tokens."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from tocsin.errors import TocsinError
from tocsin.intake import limits

LINKS_PER_REQUEST = 100_000
FILES_PER_REQUEST = 1000
JSON_BYTES = 32 * limits.MIB
LINKS_PER_BROWSER_REQUEST = 100
BROWSER_BYTES = limits.MIB


def usual_state() -> Path:
    return Path(platformdirs.user_data_dir("tocsin", appauthor=False), "service")


@dataclass(frozen=True)
class Config:
    """`scan` holds the options of `tocsin.Scanner`; no request can change them."""

    state: Path = field(default_factory=usual_state)
    database: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    upload_bytes: int = 512 * limits.MIB
    rate: float = 200.0
    """Requests a second from one client, beyond a burst of ten seconds' worth."""
    workers: int = 2
    scans_waiting: int = 16
    scan: dict[str, Any] = field(default_factory=dict)

    @property
    def database_url(self) -> str:
        return self.database or f"sqlite:///{self.state / 'tocsin.db'}"


def read_token(state: Path, *, create: bool = False) -> str:
    """TOCSIN_TOKEN, or else the one in the state folder."""
    path = state / "token"
    if token := os.environ.get("TOCSIN_TOKEN", "").strip():
        return token
    if create and not (path.exists() and path.read_text().strip()):
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(secrets.token_urlsafe(32), file=file)
    if not path.exists():
        raise TocsinError(f"there is no token in {state}; set TOCSIN_TOKEN or pass --state")
    return path.read_text().strip()


def browser_token(token: str) -> str:
    """The token that can only check and report links. It changes with the main one, and does not reveal it."""
    return "links-" + hmac.new(token.encode(), b"tocsin browser extension", "sha256").hexdigest()[:40]
