"""Which of the things that a finding names are the user's own, and which are outside."""

import ipaddress

from tocsin.detectors import KINDS
from tocsin.findings import Finding
from tocsin.private_networks import PRIVATE_NETWORKS
from tocsin.scanner.commonplace import is_commonplace

_PRIVATE = [ipaddress.ip_network(network) for network in PRIVATE_NETWORKS]
_PRIVATE_ENDINGS = (".local", ".internal", ".lan", ".corp", ".home.arpa")


def short_name(name: str) -> str:
    """Event logs give `ws-07.corp.example` where counters give `WS-07`."""
    name = name.lower().strip("\\")
    return name if is_address(name) else name.partition(".")[0]


def is_address(name: str) -> bool:
    return name.replace(".", "").isdigit() or ":" in name


def machines(finding: Finding) -> list[str]:
    """The names or addresses of the machines that it happened on."""
    addresses = finding.details.get("hosts") or [finding.subject] * (finding.subject in finding.entities.addresses)
    # A link can be a bare address too.
    is_own = KINDS[finding.kind].has_times
    return list(dict.fromkeys([*map(short_name, finding.entities.hosts), *addresses * is_own]))


def is_private(address: str) -> bool:
    try:
        return any(ipaddress.ip_address(address) in network for network in _PRIVATE)
    except ValueError:
        return False


def outside_addresses(finding: Finding) -> list[str]:
    own = machines(finding)
    return [
        one for one in finding.entities.addresses if one not in own and not is_private(one) and not is_commonplace(one)
    ]


def outside_domains(finding: Finding) -> list[str]:
    """Without the affected machines' own domains, and those that turn up in all evidence."""
    own = (*_PRIVATE_ENDINGS, *(f".{host.lower().partition('.')[2]}" for host in finding.entities.hosts if "." in host))
    names = (domain.lower().rstrip(".") for domain in finding.entities.domains)
    return [name for name in names if "." in name and not f".{name}".endswith(own) and not is_commonplace(name)]
