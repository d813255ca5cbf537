"""The service loses no finding, and leaves no evidence where it should not be."""

import socket
import sqlite3
import time
from contextlib import closing

import pytest


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.mark.parametrize("ending", [None, pytest.param("terminate", marks=pytest.mark.unix), "kill"])
def test_a_finding_outlasts_a_locked_database(start, lure, ending):
    service = start()
    with closing(sqlite3.connect(service.state / "tocsin.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        (finding,) = service.check(lure)
        wait_for((service.state / "unstored-findings.json").exists)
        if ending:
            getattr(service.process, ending)()
            service.process.wait(30)
    service = start(state=service.state) if ending else service
    assert service.client.get(f"/v1/findings/{finding['id']}").status_code == 200
    assert not (service.state / "unstored-findings.json").exists()


def test_a_case_outlasts_a_locked_database_and_a_kill(start, examples):
    service, files = start(), [("file", (path.name, path.read_bytes())) for path in examples.glob("*.*")]
    with closing(sqlite3.connect(service.state / "tocsin.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        cases = service.client.post("/v1/scan", files=files).json()["cases"]
        wait_for((service.state / "unstored-findings.json").exists)
        service.process.kill()
        service.process.wait(30)
    assert start(state=service.state).client.get(f"/v1/cases/{cases[0]['id']}").json()["case"] == cases[0]


@pytest.mark.unix
def test_only_the_owner_can_read_the_database(start, lure, tmp_path):
    (tmp_path / "tocsin.db").touch(0o644)
    service = start(state=tmp_path)
    service.check(lure)
    service.stored()
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("tocsin.db*")] == [0o600] * 3


@pytest.mark.parametrize("ending", [pytest.param("terminate", marks=pytest.mark.unix), "kill"])
def test_an_upload_does_not_outlive_the_service(start, ending):
    service = start()

    def copies():
        return [path for path in service.state.rglob("1") if b"evidence" in path.read_bytes()]

    head = (
        f"POST /v1/scan HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: {service.client.headers['Authorization']}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000000\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", service.client.base_url.port)) as upload:
        upload.sendall(head.encode() + b"evidence" * 300_000)
        wait_for(copies)
        getattr(service.process, ending)()
        service.process.wait(30)
    if ending == "kill":
        start(state=service.state)
    assert not copies()
