"""Files that are positively known to hold nothing to judge. Whatever is not listed here is `unassessed`."""

import re

from tocsin.intake.source import Source

_BY_START = {
    "a picture": rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0"
    rb"|\0\0[\x01\x02]\0[\x01-\x20]\0...[\0\xff]|icns\0|....ftyp(?:avif|hei[cx]|mif1)",
    "sound or video": rb"ID3[\x02-\x04]\0|OggS\0|fLaC[\0\x80]|RIFF....(?:WAVE|AVI )|\x1a\x45\xdf\xa3"
    rb"|....ftyp(?:isom|mp4[12]|M4[AV] |qt  )",
    "a font": rb"wOF[F2]|(?:OTTO|\0\x01\0\0|true)\0[\x01-\x40]......[A-Za-z]{2}[\w/ ]{2}|ttcf\0",
    "a folder's view settings": rb"\0\0\0\x01Bud1|\0\x05\x16\x07\0\x02\0\0",
    "one of tocsin's models": rb'........\{"__metadata__":\{"tocsin":',
    # A detached signature says who signed something else.
    "a signature": rb"\s*-----BEGIN PGP SIGNATURE-----[\w\s+/=:.,()-]*-----END PGP SIGNATURE-----\s*\Z",
}
_STARTS = {what: re.compile(start, re.DOTALL) for what, start in _BY_START.items()}
_EMPTY_MARKERS = frozenset({".gitkeep", ".keep", ".nomedia", ".localized", ".metadata_never_index", "_success"})
_THUMBNAILS = "Catalog".encode("utf-16-le"), "256_".encode("utf-16-le")
# An icon on another machine makes Windows log on there, so a path that starts with two slashes is no clutter.
_VIEW_SETTINGS = re.compile(r"\s*\[(\.ShellClassInfo|ViewState|LocalizedFileNames)\](?!.*(\\\\|//))", re.DOTALL)
_LOG_MARK = re.compile(r"\b(?!00:00:00)\d\d?:\d\d:\d\d\b|\b\d{1,3}(?:\.\d{1,3}){3}\b")
_MARKS_OF_A_LOG = 3


def clutter(source: Source) -> str | None:
    """What it is, if its content shows it to be of no concern."""
    name, head = source.name.removeprefix(source.folder).lower(), source.head
    if not head:
        return "a marker file" if name in _EMPTY_MARKERS else None
    if source.workbook:
        return None if len(_LOG_MARK.findall(source.head_text)) >= _MARKS_OF_A_LOG else "a sheet that is no log"
    if name == "thumbs.db" and head.startswith(b"\xd0\xcf\x11\xe0") and any(mark in head for mark in _THUMBNAILS):
        return "a folder's thumbnails"
    if name == "desktop.ini" and _VIEW_SETTINGS.match(source.head_text):
        return "a folder's view settings"
    return next((what for what, start in _STARTS.items() if start.match(head)), None)
