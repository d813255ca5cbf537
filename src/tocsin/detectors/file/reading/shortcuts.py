"""Windows shortcuts (MS-SHLLINK), and Internet shortcuts."""

import io
import re
import warnings
from pathlib import PureWindowsPath

from LnkParse3.lnk_file import LnkFile

from tocsin.detectors.file.reading.holdings import Holdings
from tocsin.rules.points import HINT, SIGN, STRONG

_SHELL = re.compile(r"(cmd|powershell|pwsh|mshta|[wc]script|rundll32|regsvr32|conhost|forfiles|msiexec|wmic)(\.exe)?")
_DOCUMENT_ICON = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|txt|jpe?g|png|zip)$|acro|winword|wordicon|excel|xlicons|msedge")
# The properties dialog shows only the start of the arguments.
_PADDING = re.compile(r"\s{50,}")
_REMOTE_FILE = re.compile(r"(file:/*|\\\\)(?![a-z]:)[^/\\\s]*\.[^/\\\s]+[/\\]", re.IGNORECASE)
_APPENDED_BYTES = 4096


def read_link(content: bytes, holdings: Holdings) -> None:
    with warnings.catch_warnings(action="ignore"):
        shortcut = LnkFile(io.BytesIO(content), allow_terminal_blocks=False).get_json()
    data, place, extra = shortcut["data"], shortcut["link_info"], shortcut["extra"]
    variables = extra.get("ENVIRONMENTAL_VARIABLES_LOCATION_BLOCK", {})
    listed = [item.get("primary_name") for item in shortcut.get("target", {}).get("items", ()) if item]
    share = place.get("location_info", {}).get("net_name")
    # Windows goes by the list of items first, so a harmless path beside it must not hide that.
    targets = [
        variables.get("target_unicode") or variables.get("target_ansi"),
        (share + "\\" if share else place.get("local_base_path") or "") + (place.get("common_path_suffix") or ""),
        "\\".join(["C:", *filter(None, listed)]) if any(listed) else None,
        data.get("relative_path"),
    ]
    programs = {PureWindowsPath(target).name.lower(): target for target in reversed(targets) if target}
    arguments, icon = data.get("command_line_arguments") or "", data.get("icon_location") or ""
    holdings.code.append("a command")
    holdings.commands += [f'"{target}" {" ".join(arguments.split())}'.strip() for target in programs.values()]
    holdings.add_links_in(arguments)
    if shell := next(filter(_SHELL.fullmatch, programs), None):
        if _DOCUMENT_ICON.search(icon.lower()):
            holdings.add_sign(STRONG, f"starts {shell} under a document's icon, {icon[-80:]}", "T1036")
        if arguments:
            holdings.add_sign(HINT, f"starts {shell} with arguments", "T1204.002")
    if padding := _PADDING.search(arguments.rstrip()):
        holdings.add_sign(STRONG, f"hides its arguments behind {len(padding[0]):,} blanks", "T1027")
    if _REMOTE_FILE.match(icon):
        holdings.add_sign(SIGN, f"takes its icon from another machine, {icon[:120]}", "T1187")
    if len(appended := content[shortcut["size"] :].strip(b"\0")) > _APPENDED_BYTES:
        holdings.add_sign(SIGN, f"carries {len(appended):,} bytes after its end", "T1027.009")
        holdings.add_part("appended data", appended)


def read_internet_shortcut(text: str, holdings: Holdings) -> None:
    for key, value in re.findall(
        r"^\s*(URL|IconFile|WorkingDirectory)\s*=\s*(.+?)\s*$", text, re.IGNORECASE | re.MULTILINE
    ):
        holdings.add_link(value)
        if _REMOTE_FILE.match(value):
            holdings.add_sign(
                STRONG, f"takes its {key} from a file share on another machine, {value[:120]}", "T1204.002"
            )
        if key.upper() == "URL" and not value.lower().startswith(("http:", "https:")):
            holdings.code.append("a target that is no web page")
