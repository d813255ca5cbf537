"""Ports of ordinary services, from the IANA registry and the vendors' firewall guides."""

# Found by their own clocks and broadcasts on every network: DNS, DHCP, NTP, NetBIOS, SSDP, mDNS, LLMNR, NAT-PMP.
HOUSEKEEPING = [53, 67, 68, 123, 137, 138, 546, 547, 1900, 3702, 5351, 5353, 5355]

WEB = [80, 443]
SECURE_DNS = 853
# Windows shares updates with other machines, near and far, most of which do not answer.
UPDATE_PEERS = 7680
# Clients of encrypted DNS are given these by address, since they have nothing to look a name up with.
PUBLIC_RESOLVERS = """1.1.1.0/29 1.0.0.0/29 8.8.8.8 8.8.4.4 9.9.9.8/29 149.112.112.0/24 208.67.222.222 208.67.220.220
    94.140.14.14/31 94.140.15.15 2606:4700:4700::/48 2001:4860:4860::/48 2620:fe::/48"""

# What ordinary clients reach across the Internet: the web, mail, secure DNS, VPNs, calls and push notifications.
EVERYDAY = [
    *WEB,
    *(21, 22, 25, 110, 143, 465, 587, 993, 995),
    *(SECURE_DNS, 500, 1194, 4500, 51820, 3544),
    *(3478, 3479, 3480, 3481, 5060, 5061, 19302),
    UPDATE_PEERS,
    *(1883, 8883, 5222, 5223, 5228, 5671),
]

# People log in to these, so no program has reason to open many short sessions in a row.
INTERACTIVE_LOGINS = {21: "FTP", 22: "SSH", 23: "Telnet", 3389: "RDP", 5900: "VNC"}
# Programs do open many short sessions to these, but not from the Internet.
OTHER_LOGINS = {445: "SMB", 1433: "SQL Server", 3306: "MySQL", 5432: "PostgreSQL", 5985: "WinRM", 6379: "Redis"}

TRACEROUTE = (33434, 33534)
