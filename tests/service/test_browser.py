"""The page and the extension in Chromium, which can resolve no name but those of the tests' own server."""

import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect

EXTENSION = Path(__file__).parents[2] / "extension"
MARKUP = "<img src=x onerror=alert(1)>"
LURE_HOST = "paypal.com.account-verify.secure-login.example"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    flags = """--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
        --disable-sync --no-proxy-server""".split()  # noqa: SIM905
    flags += [f"--disable-extensions-except={EXTENSION}", f"--load-extension={EXTENSION}"]
    flags += ["--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"), executable_path=chromium, args=flags
        )
        expect.set_options(timeout=40_000)
        yield context
        context.close()


@pytest.fixture
def page(browser):
    opened, problems = browser.new_page(), []
    opened.on("pageerror", problems.append)
    opened.on("dialog", problems.append)
    yield opened
    opened.close()
    assert problems == []


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        target = self.path.partition("/to?")[2]
        self.send_response(302 if target else 200)
        self.send_header(*(("Location", target) if target else ("Content-Type", "text/html")))
        self.end_headers()
        self.wfile.write(b"<h1>The site itself</h1>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_an_upload_shows_findings_and_markup_stays_text(page, service, examples, lure):
    page.goto(service.url)
    page.get_by_label("Token").fill("test-token")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Scan")).to_be_visible()
    [log] = examples.rglob("*sysmon.jsonl")
    marked = log.read_text().replace(" -nop ", f" -nop {MARKUP} ")
    files = {f"{MARKUP}.txt": f"{lure}?{MARKUP}", "log.jsonl": marked}
    page.locator("#files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.locator("#coverage")).to_contain_text(f"Assessed {MARKUP}.txt")
    expect(page.locator(".subject", has_text="secure-login[.]example")).to_contain_text(MARKUP)
    expect(page.locator(".tree")).to_contain_text(MARKUP)
    assert page.locator("main img, #results a").count() == 0


def test_one_key_reviews_the_most_uncertain_finding(page, start, lure):
    service = start()
    surest, doubtful = service.check(lure, "https://secure-login.example/signin/update.php")
    page.goto(f"{service.url}/#token=test-token")
    page.get_by_role("link", name="Review").click()
    for finding, key in ((doubtful, "w"), (surest, "r")):
        expect(page.locator(f"#finding-{finding['id']}")).to_be_visible()
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    verdicts = {item["finding"]["id"]: item["malicious"] for item in service.stored()["items"]}
    assert (verdicts, "token" in page.url) == ({doubtful["id"]: False, surest["id"]: True}, False)
    page.keyboard.press("u")
    expect(page.locator(f"#finding-{surest['id']}")).to_be_visible()


@pytest.mark.parametrize(
    ("view", "text"), [("findings", "Older"), ("models", "Learn from verdicts"), ("api", "/v1/scan")]
)
def test_every_view_fits_a_narrow_screen(page, service, lure, view, text):
    service.check(lure)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{service.url}/#token=test-token")
    page.locator(f"nav a[href='#{view}']").click()
    expect(page.locator(f"#view-{view}")).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_extension_warns_passes_reports_and_fails_open(browser, page, start, port):
    service = start()
    worker = browser.service_workers[0] if browser.service_workers else browser.wait_for_event("serviceworker")

    def await_title(words, remembered):
        script = "chrome.tabs.query({active: true}).then(([{id}]) => chrome.action.getTitle({tabId: id}))"
        session = "chrome.storage.session.get().then((all) => JSON.stringify(all))"
        deadline = time.monotonic() + 30
        while worker.evaluate(script) != f"tocsin: {words}" or remembered not in worker.evaluate(session):
            assert time.monotonic() < deadline, words
            time.sleep(0.05)

    def open_link(url):
        page.evaluate("(url) => { location.href = url }", url)

    page.goto(f"{service.url}/#token=test-token")
    page.get_by_role("link", name="Browser").click()
    expect(page.get_by_label("Pairing code")).not_to_have_value("")
    code = page.get_by_label("Pairing code").input_value()
    page.goto(worker.url.replace("background.js", "popup.html"))
    page.get_by_label("Pairing code").fill(code)
    expect(page.get_by_text("Paired with 127.0.0.1")).to_be_visible()

    ordinary, lure = f"http://127.0.0.1:{port}/birdwatching", f"http://{LURE_HOST}:{port}/signin/update.php"
    page.goto(ordinary)
    await_title("not flagged", "birdwatching")
    for link in (lure, f"http://127.0.0.1:{port}/to?{lure}"):
        open_link(link)
        expect(page.get_by_role("listitem").first).to_contain_text("'paypal' is only a subdomain")
        page.get_by_role("button", name="Go back").click()
        expect(page).to_have_url(ordinary)

    open_link(lure)
    page.get_by_role("button", name="Report as harmless").click()
    expect(page.get_by_text("Reported.")).to_be_visible()
    page.get_by_role("button", name="Continue anyway").click()
    expect(page.get_by_text("The site itself")).to_be_visible()
    await_title("malicious", LURE_HOST)
    assert [(item["finding"]["subject"], item["reported"]) for item in service.stored()["items"]] == [(lure, False)]

    service.process.kill()
    page.goto(f"{lure}?again")
    await_title("not checked", "did not answer")
    expect(page.get_by_text("The site itself")).to_be_visible()
