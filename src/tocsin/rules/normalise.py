"""Paths, keys and command lines without what differs from machine to machine and from run to run."""

import base64
import re
from functools import lru_cache

# Published tables put such marks where they cut text. Only attacks were cut, so the marks must not be seen.
_REDACTION = re.compile(r"<[A-Z]{3,12}>")
_VARIABLE = re.compile(
    r"(?=[\\{\d]|\b[a-fs][-\da-f])(?:"
    r"(?P<user>\\(?:users|documents and settings)\\+(?!public\b)[^\\\"\n]{1,64}(?=\\))"
    r"|(?P<sid>\bs-1-5-[\d-]+)"
    r"|(?P<guid>\{?\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\}?)"
    r"|(?P<loopback>\b127(?:\.\d{1,3}){3}\b)"
    r"|(?P<ip>\b\d{1,3}(?:\.\d{1,3}){3}\b)"
    r"|(?P<number>\b(?:0x)?[\da-f]{8,}\b|\d{3,}))"
)
_STAND_INS = {"user": r"\users\{user}", "sid": "{sid}", "guid": "{guid}", "loopback": "localhost", "ip": "{ip}"}
_KEY_ROOTS = (
    (re.compile(r"^(\\registry\\machine|hkey_local_machine)"), "hklm"),
    (re.compile(r"^(\\registry\\user|hku|hkey_users)\\(\{sid\}|\.default)"), "hkcu"),
    (re.compile(r"^hkcu_classes"), r"hkcu\\software\\classes"),
    (re.compile(r"^hkcr"), r"hklm\\software\\classes"),
    (re.compile(r"\\controlset#"), r"\\currentcontrolset"),
    (re.compile(r"\\wow#node"), ""),
)
_PLACES = re.compile(
    r"(?:\\\\\?\\|\\\?\?\\)?(?:(?P<share>\\\\)|(?:[a-z]:|\\device\\harddiskvolume\d+)\\+(?:"
    r"(?P<temp>(?:windows\\|users\\[^\\]+\\appdata\\local\\)?te?mp\\)"
    r"|(?P<hideout>users\\public\\|\$recycle\.bin\\|perflogs\\|programdata\\+[^\\]+$|users\\[^\\]+\\appdata\\\w+\\[^\\]+$"
    r"|windows\\(?:tasks|tracing|debug|fonts|help|addins|system32\\(?:tasks|spool\\drivers\\color))\\)"
    r"|(?P<system>windows\\)|(?P<programs>program files|progra~|programdata\\microsoft\\windows defender\\)"
    r"|(?P<downloads>users\\[^\\]+\\downloads\\)|(?P<appdata>users\\[^\\]+\\appdata\\)|(?P<profile>users\\)"
    r"|(?P<programdata>programdata\\)|(?P<root>[^\\]+$)))"
)
# PowerShell takes any of these dashes before a switch.
_ENCODED = re.compile(r"([-/\u2013-\u2015][eE][A-Za-z]{0,13}\s+)[\"']?([A-Za-z0-9+/]{32,})=*")
_ENCODING_DEPTH = 3
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{0,7}$")


def _stand_in(match: re.Match[str]) -> str:
    return _STAND_INS.get(match.lastgroup or "", "#")


@lru_cache(maxsize=1 << 16)
def plain(text: str) -> str:
    """In lower case, with user names, SIDs, GUIDs, addresses and long numbers replaced."""
    return _VARIABLE.sub(_stand_in, (_REDACTION.sub("", text) if "<" in text else text).lower())


def _script(match: re.Match[str]) -> str:
    digits = match[2][: len(match[2]) - (len(match[2]) % 4 == 1)] + "=="
    return match[1] + " ".join(base64.b64decode(digits).decode("utf-16-le", errors="ignore").split())


def decoded(command: str) -> str:
    """With PowerShell's encoded scripts in the clear, so that they are judged by what they say."""
    for _ in range(_ENCODING_DEPTH if len(command) > 50 else 0):
        command, count = _ENCODED.subn(_script, command)
        if not count:
            break
    return command


@lru_cache(maxsize=1 << 16)
def _one_spelling(key: str) -> str:
    for spelling, root in _KEY_ROOTS:
        key = spelling.sub(root, key)
    return key


def plain_key(key: str) -> str:
    """A registry key as both Sysmon and Security would name it."""
    return _one_spelling(plain(key))


@lru_cache(maxsize=1 << 14)
def file_name(path: str) -> str:
    return path[max(path.rfind("\\"), path.rfind("/")) + 1 :].lower()


def program_name(path: str) -> str:
    return file_name(path).removesuffix(".exe")


def extension(path: str) -> str:
    match = _EXTENSION.search(path[-10:])
    return match[0] if match else ""


@lru_cache(maxsize=1 << 14)
def place(path: str) -> str:
    """The kind of folder that a file lies in."""
    match = _PLACES.match(path.lower())
    return (match and match.lastgroup) or ("elsewhere" if "\\" in path else "unknown")
