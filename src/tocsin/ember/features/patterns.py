"""The string patterns of the EMBER2024 format (Joyce et al. 2025), in column order.

Names and quirks are the format's: the published model learned them. Only whether a string matches is counted, so
each pattern is cut to the shortest form that matches the same strings.
"""

_WORDS = """base64 cache certificate clipboard command connect cookie create debug decode delete desktop directory disk
download encode enum environment exit file hidden hostname html http:// https:// install internet javascript keyboard
memory module mutex password powershell privilege process remote resource <script security service shell snapshot system
thread token wallet window"""
_EXACT_WORDS = """/dev/ /proc/ /bin/ /usr/ /tmp/ /URI /FlateDecode /EmbeddedFile Invoke-Expression Invoke-Command
Start-process crypt"""
_OCTET = r"(25[0-5]|2[0-4]\d|[01]?\d\d?)"
_GROUP = "[[:xdigit:]]{1,4}"
_MAC = r"\b([[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}\b"
_BASE58 = "1-9A-HJ-NP-Za-km-z"

_BY_NAME = {
    **{word: f"(?i){word}" for word in _WORDS.split()},
    **{word: word for word in _EXACT_WORDS.split()},
    "url": r"\b(https?|ftp)://[-\w.~:?#\[\]@!$&'()*+,;=]",
    "ipv4_addr": rf"\b({_OCTET}\.){{3}}{_OCTET}\b",
    # Eight groups in full always contain the second form.
    "ipv6_addr": rf"\b{_GROUP}::\w|\w:{_GROUP}:{_GROUP}\b",
    "mac_addr": _MAC,
    "email_addr": _MAC,
    # Matched at the end of a run, so that a long run is reported once.
    "btc_wallet": f"[13][{_BASE58}]{{25,}}[^{_BASE58}]",
    "file_path": r"\bC:/",
    "dos_msg": "!This program ",
    "registry_key": r"\b(KHEY_|KHLM|HKCU)",
    ".click(": "(?i).click",
    "onlick": "(?i)onclick",
    "get": "(?i)get /",
    "post": "(?i)post /",
    "http": "(?i)http/",
    "ftp": "(?i)ftp:",
    "useragent": "(?i)user-agent",
    "base64string": "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
}
PATTERNS = dict(sorted(_BY_NAME.items()))
