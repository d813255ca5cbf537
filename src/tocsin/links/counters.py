"""Click counters: the redirects through which newsletters send every link."""

import re

_SERVICES = frozenset(
    """list-manage sendgrid mandrillapp mailgun hubspotlinks hubspotemail rs6 createsend awstrack exct mjt klclick
    klclick1 klclick2 klclick3 pstmrk sparkpostmail lnkd sendibm1 sendibm3 sendibt2 sendibt3 sp1-brevo brevo mailjet
    govdelivery lnks exacttarget en25 mktoweb pardot convertkit-mail convertkit-mail2 beehiiv customeriomail mlsend
    activehosted aweber getresponse icptrack e2ma ccsend emltrk sailthru postmarkapp""".split()  # noqa: SIM905
)
_NUMBERED_SERVICE = re.compile(r"(cmail|createsend|acemln[a-z]|sendib[mt])\d*")
_LABEL = re.compile(
    r"(?:^|\.)(r|t|e|l|go|em|el|e?mails?|click|clicks|clic|links?|tr[ck]|track|tracking|url\d+|news)\d*(\.|$)"
)
_PATH = re.compile(r"/(mk/cl|ls/click|wf/click|track/click|click|redirect|e3t|CL0|ss/c|f/a|c|r|lnk|tr/cl)[/?]")
_TOKEN = re.compile(r"(?=[\w%-]*[A-Z\d])[\w%-]{16}")


def counts_clicks(name: str, subdomain: str, rest: str) -> bool:
    """By the service's name, or by its shape where a sender runs one under its own name."""
    if name in _SERVICES or _NUMBERED_SERVICE.fullmatch(name):
        return True
    return bool((_PATH.match(rest) or _LABEL.search(subdomain)) and _TOKEN.search(rest[:400]))
