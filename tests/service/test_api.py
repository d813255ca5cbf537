import io
import json
import os
import random
import re
import shutil
import sqlite3
import ssl
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

STORED = Path(__file__).parents[1] / "stored"
ORDINARY = "https://birdwatching-club.example/walks/spring"


def test_links_and_files_score_as_on_the_command_line(service, cli, lure, examples):
    def scores(findings):
        return {finding["id"]: (finding["verdict"], pytest.approx(finding["score"], abs=1e-12)) for finding in findings}

    expected = cli("scan", lure, ORDINARY, "--all", "--format", "jsonl").records("finding")
    assert scores(service.check(lure, ORDINARY)) == scores(expected)

    files = [path for path in sorted(examples.rglob("*")) if path.is_file() and path.suffix != ".md"]
    reply = service.client.post("/v1/scan", files=[("file", (path.name, path.read_bytes())) for path in files]).json()
    assert scores(reply["findings"]) == scores(cli("scan", *files, "--all", "--format", "jsonl").records("finding"))
    assert {record["status"] for record in reply["coverage"]} == {"assessed"}
    assert not [path for path in service.state.glob("t*/*") if path.name != "lock"]


def test_a_request_cannot_name_a_server_file_or_an_option(service, tmp_path, lure):
    (secret := tmp_path / "links.txt").write_text(lure)
    assert service.check(str(secret), f"file://{secret}", "-") == []
    assert service.upload(str(secret), b"").json()["findings"] == []
    assert service.client.post("/v1/scan", json={"urls": [lure], "online": True}).status_code == 422
    assert service.client.post("/v1/scan", files={"file": ("a", b"a")}, data={"online": "1"}).status_code == 422


def test_a_table_is_scanned_when_the_request_names_its_kind(start):
    service, rows = start("--model", STORED / "format-1/table.model"), b"size,proto\n1,tcp\n9,udp\n"
    assert service.upload("rows.csv", rows).json()["coverage"][0]["status"] == "unassessed"
    findings = service.upload("rows.csv", rows, "/v1/scan?kind=table").json()["findings"]
    assert [(each["subject"], each["details"]["label"]) for each in findings] == [("2", "attack"), ("1", "normal")]
    assert service.upload("rows.csv", rows, "/v1/scan?kind=tables").status_code == 422


def test_a_body_is_read_whole_however_it_arrives_and_refused_if_cut_off(service, lure):
    links = "\r\n".join(f"{ORDINARY}/{'--b' * 100}{number}" for number in range(8000))
    part = '--b\r\nContent-Type: text/plain\r\ncontent-disposition: form-data; name="file"; filename="{}"\r\n\r\n{}\r\n'
    body = (part.format("many.txt", links) + part.format("empty", "") + part.format("köder.txt", lure)).encode()

    def send(content):
        cuts = sorted(random.Random(0).sample(range(len(content)), 50))
        pieces = (content[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        return service.client.post(
            "/v1/scan", content=pieces, headers={"Content-Type": "multipart/form-data; boundary=b"}
        )

    coverage = send(body + b"--b--\r\n").json()["coverage"]
    assert {each["source"]: each["read"] for each in coverage} == {"many.txt": 8000, "empty": 0, "köder.txt": 1}
    assert (send(body).status_code, send(body).json()) == (400, {"detail": "the multipart body is cut off"})
    assert service.client.post("/detect", files=[("file", ("a", b"a"))] * 2).status_code == 400
    assert not [path for path in service.state.glob("t*/*") if path.name != "lock"]


def test_a_number_that_no_log_can_hold_costs_only_its_record(service, examples):
    log = (examples / "desk-07-sysmon.jsonl").read_bytes().replace(b"2224", b"9" * 30)
    [coverage] = service.upload("log", log).raise_for_status().json()["coverage"]
    assert (coverage["status"], coverage["read"] > 70) == ("partial", True)


def test_detect_is_an_error_when_there_is_no_verdict(service, program):
    without_model = service.upload("t.exe", program.read_bytes(), "/detect")
    assert (without_model.status_code, "no model" in without_model.json()["detail"]) == (422, True)
    assert service.upload("links.txt", ORDINARY.encode(), "/detect").status_code == 422


def test_detect_gives_the_score_of_the_command_line(start, cli, shared, program):
    model = shared / "pe/ember2024/EMBER2024_all.model.gz"
    [expected] = cli("scan", program, "--model", model, "--all", "--format", "jsonl").records("finding")
    reply = start("--model", model).upload("t.exe", program.read_bytes(), "/detect")
    assert reply.json() == {"malicious_prob": expected["score"], "is_malicious": expected["verdict"] != "unflagged"}


def test_only_the_health_check_and_the_page_are_open(service):
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert [stranger.get(path).status_code for path in ("/healthz", "/", "/openapi.json")] == [200] * 3
        assert {
            stranger.get(path).status_code for path in ("/v1/findings", "/v1/models", "/v1/pairing", "/metrics")
        } == {401}
        assert stranger.post("/v1/scan", headers={"Authorization": "Bearer wrong"}).status_code == 401
        preflight = stranger.options(
            "/v1/scan", headers={"Origin": "https://a.example", "Access-Control-Request-Method": "POST"}
        )
        assert "access-control-allow-origin" not in preflight.headers
    assert service.client.get("/healthz", headers={"Host": "rebound.example"}).status_code == 400
    assert {each.laddr.ip for each in psutil.Process(service.process.pid).net_connections()} == {"127.0.0.1"}


def test_a_token_is_made_on_first_start_and_kept_private(start):
    fresh = start(token="")
    assert fresh.client.get("/v1/findings", headers={"Authorization": "Bearer"}).status_code == 401
    assert (fresh.state / "token").stat().st_mode & 0o077 == 0
    assert fresh.check(ORDINARY, token=(fresh.state / "token").read_text().strip())


def test_a_browser_can_only_check_and_report_and_leaves_no_trace_otherwise(start, lure):
    service = start()
    token = service.client.get("/v1/pairing").json()["token"]
    browser = {"Authorization": f"Bearer {token}"}
    assert service.client.get("/v1/findings", headers=browser).status_code == 403
    assert service.client.post("/v1/verdicts", headers=browser, json={}).status_code == 403
    assert service.client.post("/v1/scan", headers=browser, files={"file": ("a", b"a")}).status_code == 403

    service.check(ORDINARY, lure, token=token)
    service.client.post("/v1/reports", headers=browser, json={"url": "https://missed.example/", "malicious": True})
    queue = service.stored(review="open", order="uncertain")["items"]
    assert [(item["finding"]["subject"], item["reported"]) for item in queue] == [
        ("https://missed.example/", True),
        (lure, None),
    ]
    assert sqlite3.connect(service.state / "tocsin.db").execute("SELECT count(*) FROM examples").fetchone() == (0,)
    assert not any(b"birdwatching" in path.read_bytes() for path in service.state.glob("tocsin.db*"))


def test_limits_of_size_and_rate(start):
    service = start("--max-upload", 1, "--rate-limit", 1)
    assert service.upload("large", bytes(1_100_000)).status_code == 413
    chunks = iter([b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', bytes(1_100_000)])
    chunked = service.client.post(
        "/v1/scan", content=chunks, headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert chunked.status_code == 413
    assert service.client.post("/v1/scan", json={"urls": ["a"] * 100_001}).status_code == 413
    replies = [service.client.get("/v1/pairing") for _ in range(60)]
    assert next(reply for reply in replies if reply.status_code == 429).headers["Retry-After"] == "1"


@pytest.mark.slow
def test_a_burst_of_a_thousand_checks_is_ordinary(service):
    assert all(service.check(f"https://host{number}.example/") for number in range(1000))
    assert 'tocsin_requests_total{route="/v1/scan",status="200"}' in service.client.get("/metrics").text


def test_a_stuck_worker_holds_up_no_link_and_a_dead_one_is_replaced(start, lure):
    service = start("--workers", 1)
    assert service.upload("links.txt", lure.encode()).json()["findings"]
    [worker] = [
        child for child in psutil.Process(service.process.pid).children() if "popen_loky" in str(child.cmdline())
    ]
    worker.suspend()
    with ThreadPoolExecutor(18) as pool:
        uploads = [pool.submit(service.upload, "links.txt", lure.encode()) for _ in range(18)]
        while not any(upload.done() for upload in uploads):
            time.sleep(0.05)
        assert [upload.result().status_code for upload in uploads if upload.done()] == [429]
        assert service.check(lure)
        worker.kill()
    statuses = [upload.result().json()["coverage"][0]["status"] for upload in uploads if upload.result().is_success]
    assert sorted(statuses) == ["assessed"] * 16 + ["unassessed"]


def test_an_acknowledged_verdict_survives_a_kill(start, lure):
    first = start()
    [finding] = first.check(lure)
    assert first.client.put(f"/v1/findings/{finding['id']}/verdict", json={"right": False}).json()["malicious"] is False
    first.process.kill()
    second = start(state=first.state)
    second.check(lure)
    assert [item["malicious"] for item in second.stored(review="done")["items"]] == [False]


def test_a_service_on_postgresql_keeps_verdicts_and_features(start, postgresql, lure):
    first = start("--database", postgresql)
    [finding, _] = first.check(lure, ORDINARY)
    first.client.put(f"/v1/findings/{finding['id']}/verdict", json={"right": True}).raise_for_status()
    first.process.kill()
    second = start("--database", postgresql)
    assert [(item["finding"], item["malicious"]) for item in second.stored()["items"]] == [(finding, True)]
    assert second.client.get("/v1/models").json()[0]["verdicts"] == 1


@pytest.mark.parametrize("database", sorted(STORED.glob("*/service.db")), ids=lambda path: path.parent.name)
def test_the_database_of_an_earlier_release_opens_whole(start, database, tmp_path):
    shutil.copy(database, tmp_path / "tocsin.db")
    service = start(state=tmp_path)
    assert holds(service.stored(), json.loads(database.with_name("service-findings.json").read_text()))
    [judged] = service.stored(q="secure-login.example")["items"]
    assert [each["malicious"] for each in judged["history"]] == [True]
    assert service.check(judged["finding"]["subject"])[0]["details"]["review"]["malicious"] is True


def holds(new, old):
    """Fields may have been added."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old, strict=True)) if isinstance(old, list) else new == old


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_and_a_certificate_without_its_key(start, cli, tmp_path):
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    )
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    service = start("--certificate", tmp_path / "cert", "--key", tmp_path / "key")
    trusting = ssl.create_default_context(cafile=tmp_path / "cert")
    assert service.url.startswith("https://")
    assert httpx.get(f"{service.url}/healthz", verify=trusting, trust_env=False).status_code == 200
    refused = cli("serve", "--port", 0, "--state", tmp_path, "--certificate", tmp_path / "cert")
    assert (refused.status, "cert, without --key: not a certificate and its" in refused.stderr) == (2, True)


def test_the_extension_can_be_downloaded(service):
    archive = zipfile.ZipFile(io.BytesIO(service.client.get("/extension.zip").content))
    assert json.loads(archive.read("manifest.json"))["manifest_version"] == 3


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(start, tmp_path):

    pytest.importorskip("schemathesis", reason="needs schemathesis")
    service = start("--rate-limit", 100_000)
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{service.url}/openapi.json",
        "--seed",
        "1",
        "-n",
        "15",
    ]
    command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]
    command += ["-H", f"Authorization: {service.client.headers['Authorization']}"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, "passed" in run.stdout) == (0, True), run.stdout


@pytest.mark.unix
@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_documented_request(service, examples):
    page = (examples.parent / "docs/service.md").read_text(encoding="utf-8")
    command = re.search(r"^curl .*", page, re.MULTILINE)[0]
    command = command.replace("http://127.0.0.1:8747", service.url)
    environment = os.environ | {"TOCSIN_TOKEN": "test-token", "no_proxy": "*"}
    reply = subprocess.run(command, shell=True, cwd=examples.parent, env=environment, capture_output=True, check=True)
    assert json.loads(reply.stdout)["findings"][0]["source"] == "invoice.eml"


def test_workers_end_when_the_service_is_killed(start, lure):
    service = start()
    service.upload("links.txt", lure.encode())
    workers = [each for each in psutil.Process(service.process.pid).children() if "popen_loky" in str(each.cmdline())]
    service.process.kill()
    left = psutil.wait_procs(workers, timeout=5)[1]
    assert (len(workers), [each for each in left if each.status() != psutil.STATUS_ZOMBIE]) == (1, [])


def test_the_documented_commands(run_documented, service, tmp_path):
    environment = {"TOCSIN_SERVER": service.url, "TOCSIN_TOKEN": "test-token", "TOCSIN_STATE": str(tmp_path)}
    run_documented("docs/service.md", tmp_path, env=environment)
    assert (tmp_path / "tocsin.db").exists()
