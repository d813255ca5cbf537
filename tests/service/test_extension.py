"""The extension in Chromium, on sites that the tests serve."""

import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect

LURE_HOST = "paypal.com.account-verify.secure-login.example"


class Site(BaseHTTPRequestHandler):
    requests: ClassVar[list[tuple[str, str]]] = []

    def do_GET(self):
        self.requests.append((self.command, self.path))
        target = self.path.partition("/to?")[2]
        self.send_response(302 if target else 200)
        self.send_header(*(("Location", target) if target else ("Content-Type", "text/html")))
        self.end_headers()
        self.wfile.write(b"<h1>The site itself</h1>")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def worker(browser):
    return browser.service_workers[0] if browser.service_workers else browser.wait_for_event("serviceworker")


@pytest.fixture
def await_title(worker):
    def wait(words, remembered):
        script = "chrome.tabs.query({active: true}).then(([{id}]) => chrome.action.getTitle({tabId: id}))"
        session = "chrome.storage.session.get().then((all) => JSON.stringify(all))"
        deadline = time.monotonic() + 30
        while worker.evaluate(script) != f"tocsin: {words}" or remembered not in worker.evaluate(session):
            assert time.monotonic() < deadline, words
            time.sleep(0.05)

    return wait


@pytest.fixture
def service(page, start, worker):
    """Paired with the extension."""
    service = start()
    page.goto(f"{service.url}/#token=test-token")
    page.get_by_role("link", name="Browser").click()
    expect(page.get_by_label("Pairing code")).not_to_have_value("")
    code = page.get_by_label("Pairing code").input_value()
    worker.evaluate("chrome.storage.local.clear()")
    page.goto(worker.url.replace("background.js", "popup.html"))
    page.get_by_label("Pairing code").fill(code)
    expect(page.get_by_text("Paired with 127.0.0.1")).to_be_visible()

    return service


@pytest.fixture
def open_link(page):
    return lambda url: page.evaluate("(url) => { location.href = url }", url)


@pytest.fixture
def ordinary(service, page, port, await_title):
    """The page that the tab is on."""
    page.goto(url := f"http://127.0.0.1:{port}/birdwatching")
    await_title("not flagged", "birdwatching")
    return url


@pytest.fixture
def lure(port):
    return f"http://{LURE_HOST}:{port}/signin/update.php"


def test_the_extension_warns_passes_reports_and_fails_open(page, service, port, ordinary, lure, await_title, open_link):
    for link in (lure, f"http://127.0.0.1:{port}/to?{lure}"):
        open_link(link)
        expect(page.get_by_role("listitem").first).to_contain_text("'paypal' is only a subdomain")
        await_title("malicious", LURE_HOST)
        page.get_by_role("button", name="Go back").click()
        expect(page).to_have_url(ordinary)

    open_link(lure)
    page.get_by_role("button", name="Report as harmless").click()
    expect(page.get_by_text("Reported.")).to_be_visible()
    page.get_by_role("button", name="Continue anyway").click()
    expect(page.get_by_text("The site itself")).to_be_visible()
    await_title("malicious", LURE_HOST)
    assert [(item["finding"]["subject"], item["reported"]) for item in service.stored()["items"]] == [(lure, False)]
    page.goto(f"{lure}?next")
    await_title("malicious", "?next")
    expect(page.get_by_text("The site itself")).to_be_visible()

    service.process.kill()
    page.goto(f"{lure}?again")
    await_title("not checked", "did not answer")
    expect(page.get_by_text("The site itself")).to_be_visible()


def test_go_back_leaves_a_page_that_fills_the_history(page, service, ordinary, lure):
    service.process.send_signal(signal.SIGSTOP)
    try:
        page.goto(lure)
        page.evaluate("for (const step of 'abc') history.pushState(null, '', step)")
    finally:
        service.process.send_signal(signal.SIGCONT)
    page.get_by_role("button", name="Go back").click()
    expect(page).to_have_url(ordinary)


def test_an_interrupted_form_is_not_repeated_as_a_get(page, ordinary, lure):
    def send():
        page.set_content(f'<form method="post" action="{lure}?form"><button name="a">Send</button></form>')
        page.get_by_role("button", name="Send").click()

    send()
    page.get_by_role("button", name="return to the form").click()
    expect(page).to_have_url(ordinary)
    send()
    expect(page.get_by_text("The site itself")).to_be_visible()
    assert {method for method, path in Site.requests if path.endswith("?form")} == {"POST"}


def test_an_analysts_verdict_decides_what_is_blocked(page, service, ordinary, lure, await_title, open_link):
    links = [{"url": lure, "malicious": False}, {"url": f"{ordinary}/2", "malicious": True}]
    service.client.post("/v1/verdicts", json={"links": links}).raise_for_status()
    page.goto(lure)
    await_title("not flagged", "judged this harmless")
    open_link(f"{ordinary}/2")
    expect(page.get_by_role("listitem").first).to_contain_text("judged this a threat")
