"""A mail whose link lies about its target, and a list of links. Every name is reserved, and none was ever requested."""

from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

LINKS = """\
# Links that users reported this week
https://www.example.org/opening-hours
https://library.example/catalogue?author=austen
hxxps://paypal.com.account-verify.secure-login[.]example/signin/update.php
https://www.example.com/account/login
https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fmicros0ft-0ffice365.example%2Fowa%2Fauth%2Flogin.php
"""


def make(folder: Path) -> None:
    (folder / "reported-links.txt").write_text(LINKS, newline="\n")
    mail = EmailMessage(SMTP)
    mail["From"], mail["To"] = "Accounts <accounts@example.net>", "user@example.org"
    mail["Subject"], mail["Date"] = "Invoice overdue", "Sun, 01 Mar 2026 07:50:00 +0000"
    link = '<a href="https://files.example.net/sync">https://portal.example.org/invoices</a>'
    mail.set_content(f"<p>Your invoice is overdue. Please open it today: {link}</p>", subtype="html")
    (folder / "invoice.eml").write_bytes(mail.as_bytes())
