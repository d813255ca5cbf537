"""Addresses and domains that turn up in all evidence, so that sharing one says nothing."""

import ipaddress

_RESOLVERS = frozenset(
    """
    8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 1.1.1.2 1.1.1.3 9.9.9.9 149.112.112.112 208.67.222.222 208.67.220.220
    94.140.14.14 94.140.15.15 4.2.2.1 4.2.2.2 114.114.114.114 223.5.5.5 119.29.29.29 77.88.8.8 168.63.129.16
    255.255.255.255 2001:4860:4860::8888 2001:4860:4860::8844 2606:4700:4700::1111 2606:4700:4700::1001 2620:fe::fe
    """.split()  # noqa: SIM905
)

# Every name under these belongs to the same owner. Hosting domains, whose tenants are strangers, are not here.
_POPULAR = frozenset(
    """
    google.com gstatic.com googleapis.com googleusercontent.com youtube.com doubleclick.net gmail.com dns.google
    microsoft.com windows.com windowsupdate.com msftconnecttest.com microsoftonline.com office.com office365.com
    live.com outlook.com bing.com msn.com skype.com apple.com icloud.com amazon.com facebook.com fbcdn.net
    instagram.com whatsapp.com twitter.com x.com t.co linkedin.com github.com wikipedia.org cloudflare.com
    mozilla.org mozilla.com adobe.com dropbox.com zoom.us slack.com discord.com telegram.org yahoo.com baidu.com qq.com
    yandex.ru netflix.com reddit.com tiktok.com paypal.com bit.ly tinyurl.com digicert.com letsencrypt.org ntp.org
    ubuntu.com debian.org akamaiedge.net akamai.net in-addr.arpa ip6.arpa
    """.split()  # noqa: SIM905
)
_HOSTING = frozenset(
    "amazonaws.com cloudfront.net azurewebsites.net windows.net sharepoint.com github.io blogspot.com wordpress.com "  # noqa: SIM905
    "pages.dev workers.dev web.app netlify.app vercel.app duckdns.org localhost".split()
)


def is_commonplace(entity: str) -> bool:
    """`entity` is a lower-case name or an address."""
    try:
        address = ipaddress.ip_address(entity)
    except ValueError:
        return entity in _HOSTING or ".".join(entity.split(".")[-2:]) in _POPULAR
    special = address.is_loopback or address.is_multicast or address.is_unspecified or address.is_link_local
    return special or str(address) in _RESOLVERS
