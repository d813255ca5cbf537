"""`--online` against loopback servers. The injected resolver and connector mean that no other socket is opened."""

import json
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import tocsin
from tests.launching import home_variables
from tocsin.detectors.url.online.fetch import LARGEST_BODY, Fetcher, FetchError
from tocsin.detectors.url.online.visiting import Visitor

# It only has to count as public: the connector swaps it for the loopback server.
PUBLIC = "100.200.100.200"
LURE = "https://paypal.com.account-verify.secure-login.example/signin"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.headers["Host"], self.path))
        now = datetime.now(UTC)
        dates = {"registration": now - timedelta(days=3), "expiration": now + timedelta(days=362)}
        bodies = {
            "/dns.json": json.dumps({"services": [[["example"], ["http://registry.example/"]]]}),
            "/domain/secure-login.example": json.dumps(
                {"events": [{"eventAction": action, "eventDate": date.isoformat()} for action, date in dates.items()]}
            ),
            "/deep": "<html>" + "<div>" * 50_000,
            "/huge": "x" * (2 * LARGEST_BODY),
        }
        if self.path.startswith("/domain/") and "application/rdap+json" not in self.headers.get("Accept", ""):
            self.send_error(406)
            return
        with suppress(OSError):
            if self.path == "/drip":
                for letter in "HTTP/1.1 200 OK\r\nX: " + "x" * 200:
                    self.wfile.write(letter.encode())
                    time.sleep(0.02)
                return
            target = "/loop" if self.path == "/loop" else self.path.partition("/to?")[2]
            self.send_response(302 if target else 200)
            self.send_header(*(("Location", target) if target else ("Content-Type", "text/html")))
            self.end_headers()
            self.wfile.write(bodies.get(self.path, "<html><iframe></iframe>").encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = tmp_path_factory.mktemp("tls") / "site.pem"
    names = "subjectAltName=DNS:paypal.com.account-verify.secure-login.example"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext {names} -days 2".split()
    subprocess.run([*command, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def web(certificate, tmp_path, monkeypatch):
    for name, value in home_variables(tmp_path).items():
        monkeypatch.setenv(name, value)
    servers = {port: ThreadingHTTPServer(("127.0.0.1", 0), Site) for port in (80, 443)}
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    servers[443].socket = tls.wrap_socket(servers[443].socket, server_side=True)
    requests, connections = [], []
    for server in servers.values():
        server.requests = requests
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def resolve(host):
        if host == "gone.example":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [PUBLIC, "10.0.0.5"] if host == "inside.example" else [PUBLIC]

    def connect(address, timeout):
        connections.append(address)
        return socket.create_connection(servers[address[1]].server_address, timeout)

    fetcher = Fetcher(resolve, connect, ssl.create_default_context(cafile=certificate))
    fetcher.requests, fetcher.connections = requests, connections
    yield fetcher
    for server in servers.values():
        server.shutdown()
        server.server_close()


def scan_online(web, *links):
    scanner = tocsin.Scanner(online=True, all=True)
    scanner.assessor.detector("url").visitor = Visitor(web, "http://directory.example/dns.json")
    return tocsin.Report.of(scanner.scan(*links))


def test_a_harmless_looking_link_is_judged_by_where_it_leads(web):
    [finding] = scan_online(web, f"http://library.example/to?{LURE}").findings
    assert (finding.flagged, finding.details["url"], finding.details["redirects"]) == (True, LURE, [LURE])
    expected = {
        "SSLfinal_State": 1,
        "age_of_domain": -1,
        "Domain_registeration_length": -1,
        "DNSRecord": 1,
        "Iframe": -1,
    }
    assert expected.items() <= finding.details["uci"].items()
    assert "page_score" in finding.details
    assert {address for address, _ in web.connections} == {PUBLIC}


def test_visits_and_registrations_are_cached(web):
    scan_online(web, LURE, LURE)
    assert len(web.requests) == 3
    scan_online(web, LURE)
    assert len(web.requests) == 4


def test_a_wrong_certificate_is_evidence(web):
    assert web.follow("https://other.example/").trusted is False


def test_a_host_without_dns_is_an_answer_and_a_refusal_is_not(web):
    assert scan_online(web, "http://gone.example/").coverage[0].status == "assessed"
    report = scan_online(web, "http://inside.example/")
    assert (report.coverage[0].status, len(report.findings)) == ("partial", 1)


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.1",
        "2130706433",
        "0.0.0.0",
        "10.1.2.3",
        "100.64.0.1",
        "169.254.1.1",
        "224.0.0.1",
        "inside.example",
        "[::1]",
        "[fe80::1]",
        "[fc00::1]",
        "[::ffff:10.0.0.1]",
        "[64:ff9b::a00:1]",
        "[2002:a00:1::]",
    ],
)
def test_private_targets_are_refused_without_a_connection(web, host):
    def never(address, timeout):
        pytest.fail(f"tried to connect to {address}")

    with pytest.raises(FetchError, match="not a public address"):
        Fetcher(web.resolve, never, web.trust).follow(f"http://{host}/")


@pytest.mark.parametrize(
    ("target", "cause"), [("http://inside.example/", "not a public"), ("file:///notes", "not followed")]
)
def test_every_hop_is_checked(web, target, cause):
    with pytest.raises(FetchError, match=cause):
        web.follow(f"http://a.example/to?{target}")
    assert web.connections == [(PUBLIC, 80)]


def test_hops_size_and_time_are_limited(web):
    with pytest.raises(FetchError, match="redirects more than"):
        web.follow("http://a.example/loop")
    assert len(web.follow("http://a.example/huge").body) == LARGEST_BODY
    web.seconds = 0.3
    with pytest.raises(FetchError, match="took longer"):
        web.follow("http://a.example/drip")


def test_a_page_past_the_limits_does_not_cost_the_other_links_their_verdicts(web):
    report = scan_online(web, "http://library.example/deep", "http://library.example/" + "é" * 20_000, LURE)
    assert (len(report.findings), report.coverage[0].status) == (3, "partial")
    assert "nests deeper" in report.coverage[0].notes[0]
