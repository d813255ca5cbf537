"""A real `tocsin serve` on a free loopback port, for the benchmarks."""

import http.client
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil

TOKEN = "benchmark"


@dataclass
class Running:
    port: int
    pid: int

    def connect(self) -> Client:
        return Client(http.client.HTTPConnection("127.0.0.1", self.port))

    def cpu_seconds(self) -> float:
        """Of the service and of its workers, past and present."""
        service = psutil.Process(self.pid)
        return sum(sum(process.cpu_times()[:4]) for process in (service, *service.children()))


@dataclass
class Client:
    connection: http.client.HTTPConnection

    def send(self, path: str, body: object = None, method: str = "POST") -> bytes:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        return self.request(method, path, None if body is None else msgspec.json.encode(body), headers)

    def request(self, method: str, path: str, body: object, headers: dict[str, str]) -> bytes:
        self.connection.request(method, path, body, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {content[:200]!r}")
        return content


@contextmanager
def running_service(state: Path, *options: object) -> Iterator[Running]:
    command = [sys.executable, "-m", "tocsin", "serve", "--port", 0, "--state", state, "--rate-limit", 1e6, *options]
    environment = os.environ | {"TOCSIN_TOKEN": TOKEN}
    with subprocess.Popen(list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Running(int(re.search(r":(\d+)/", process.stderr.readline())[1]), process.pid)
        finally:
            process.terminate()
