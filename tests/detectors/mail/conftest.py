from email.message import EmailMessage

import pytest

import tocsin


@pytest.fixture
def mail():
    """Builds a message. Header fields are keywords, with _ for -."""

    def build(text="Shall we meet on Monday?", html=None, attachments=(), top="", **fields):
        message = EmailMessage()
        usual = {"From": "Ana <ana@example.net>", "To": "user@example.org", "Subject": "Monday"}
        usual |= {"Date": "Sat, 14 Mar 2026 09:00:00 +0100", "Message_ID": "<1@example.net>"}
        for name, value in (usual | fields).items():
            message[name.replace("_", "-")] = value
        message.set_content(text)
        if html:
            message.add_alternative(html, subtype="html")
        for name, content in attachments:
            message.add_attachment(content, "application", "octet-stream", filename=name)
        return top.encode() + message.as_bytes()

    return build


@pytest.fixture
def scan():
    return lambda content, **options: tocsin.scan(tocsin.Source("mail", bytes(content)), offline=True, **options)
