"""The tactics of MITRE ATT&CK's enterprise techniques, and what to call each in front of someone who is no analyst."""

from collections.abc import Iterable

# From the most telling to the least. A technique that serves several tactics stands under its usual one.
_TACTICS = {
    "Initial Access": ("a break-in", "1078 1091 1133 1189 1190 1195 1199 1200 1566 1659"),
    "Credential Access": (
        "password theft",
        "1003 1040 1056 1110 1111 1187 1212 1528 1539 1552 1555 1556 1557 1558 1606 1621 1649",
    ),
    "Lateral Movement": ("moves between machines", "1021 1072 1080 1210 1534 1550 1563 1570"),
    "Execution": ("suspicious programs", "1047 1059 1106 1129 1203 1204 1559 1569 1609 1610"),
    "Impact": (
        "damage or misuse",
        "1485 1486 1489 1490 1491 1495 1496 1498 1499 1529 1531 1561 1565 1657",
    ),
    "Persistence": ("a foothold", "1037 1053 1098 1136 1137 1176 1197 1505 1542 1543 1546 1547 1554 1574"),
    "Privilege Escalation": ("raised privileges", "1055 1068 1134 1484 1548 1611"),
    "Exfiltration": ("data sent out", "1011 1020 1029 1030 1041 1048 1052 1537 1567"),
    "Command and Control": (
        "calls to an outside server",
        "1001 1008 1071 1090 1092 1095 1102 1104 1105 1132 1205 1219 1568 1571 1572 1573",
    ),
    "Defense Evasion": (
        "covered tracks",
        "1006 1014 1027 1036 1070 1112 1127 1140 1202 1207 1211 1216 1218 1220 1221 1222 1480 1497 1553 1562 1564 "
        "1599 1620 1622 1656",
    ),
    "Collection": ("data gathered", "1005 1025 1039 1074 1113 1114 1115 1119 1123 1125 1185 1213 1560"),
    "Discovery": (
        "scanning",
        "1007 1010 1012 1016 1018 1033 1046 1049 1057 1069 1082 1083 1087 1120 1124 1135 1201 1217 1482 1518 1526 "
        "1614 1615",
    ),
    "Reconnaissance": ("probing from outside", "1589 1590 1591 1592 1593 1595 1598"),
}
_TACTIC_OF = {f"T{number}": tactic for tactic, (_, numbers) in _TACTICS.items() for number in numbers.split()}
_PLAINER = {"T1566": "phishing", "T1110": "password guessing", "T1496": "heavy CPU load", "T1498": "a flood"}


def tactics(techniques: Iterable[str]) -> list[str]:
    """The most telling first."""
    found = {_TACTIC_OF.get(technique.partition(".")[0]) for technique in techniques}
    return [tactic for tactic in _TACTICS if tactic in found]


def in_plain_words(techniques: Iterable[str]) -> str | None:
    """
    >>> in_plain_words(["T1033", "T1059.001"])
    'suspicious programs'
    """
    parents = [technique.partition(".")[0] for technique in techniques]
    for tactic in tactics(parents)[:1]:
        own = (_PLAINER[parent] for parent in parents if parent in _PLAINER and _TACTIC_OF[parent] == tactic)
        return next(own, _TACTICS[tactic][0])
    return None
