"""The published EMBER2024 model: where it is kept, and its one download."""

import hashlib
import logging
from pathlib import Path

import platformdirs

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.intake.source import cause_of

NAME = "EMBER2024_all"
REPOSITORY = "joyce8/EMBER2024-benchmark-models"
FILE_NAME = f"{NAME}.model"
SHA256 = "af4ec038685797c586142d177965fe451cac96f424f631aeb66f8d116c161d07"
HOW_TO_GET = f"run `tocsin models pull` with network access, or pass --model with a copy of {FILE_NAME}"
_TIMEOUT_SECONDS = 60


def location() -> Path:
    return platformdirs.user_cache_path("tocsin") / FILE_NAME


def _is_genuine(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256


def pull(*, offline: bool = False) -> Path:
    """The checked local copy, downloaded first if it is missing or altered."""
    path = location()
    if _is_genuine(path):
        return path
    if offline:
        raise TocsinError(f"{FILE_NAME} has not been downloaded, and --offline forbids it")
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Every worker of a scan gets here at about the same time.
        with FileLock(path.with_suffix(".lock")):
            if not _is_genuine(path):
                _download(path)
    except OSError as error:
        raise TocsinError(f"cannot store {path}: {cause_of(error)}") from error
    return path


def _download(path: Path) -> None:
    from huggingface_hub import get_session, hf_hub_url

    logging.getLogger("tocsin").warning(
        "Downloading %s (4 MB) from the Hugging Face repository %s. Nothing about your files is sent.",
        FILE_NAME,
        REPOSITORY,
    )
    try:
        # The checksum is pinned, so the hub client's own look-up and cache would add nothing but ways to fail.
        reply = get_session().get(hf_hub_url(REPOSITORY, FILE_NAME), follow_redirects=True, timeout=_TIMEOUT_SECONDS)
        reply.raise_for_status()
    except Exception as error:  # The hub's client passes on the errors of its HTTP library.
        cause = cause_of(error).splitlines()[0][:200]
        raise TocsinError(f"{FILE_NAME} could not be downloaded ({cause})") from error
    if hashlib.sha256(reply.content).hexdigest() != SHA256:
        raise TocsinError(f"the downloaded {FILE_NAME} does not have the published SHA-256, and was discarded")
    with replacing(path) as draft:
        draft.write_bytes(reply.content)
