"""Messages and mailboxes, with Outlook's two formats."""

from pathlib import Path

from benchmarks.mail_sources import sources
from tools.fuzz._reading import assess


def exercise(data: bytes) -> None:
    assess("mail", data, offline=True)


def seeds():
    yield Path("examples/invoice.eml").read_bytes()
    yield from (min(messages, key=len)[:8000] for messages in sources().values())
