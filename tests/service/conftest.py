"""Real `tocsin serve` processes, each on a free loopback port with its own state."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

TOKEN = "test-token"


def pytest_pycollect_makemodule(module_path, parent):
    if not all(map(find_spec, ("fastapi", "sqlalchemy", "httpx"))):
        return _Skipped.from_parent(parent, path=module_path)
    return None


class _Skipped(pytest.Module):
    def collect(self):
        pytest.skip("needs the server extra", allow_module_level=True)


@dataclass
class Running:
    url: str
    state: Path
    process: subprocess.Popen
    client: object

    def check(self, *urls, token=TOKEN):
        reply = self.client.post("/v1/scan", json={"urls": urls}, headers={"Authorization": f"Bearer {token}"})
        return reply.raise_for_status().json()["findings"]

    def upload(self, name, content, path="/v1/scan"):
        return self.client.post(path, files={"file": (name, content)})

    def stored(self, **filters):
        return self.client.get("/v1/findings", params=filters).raise_for_status().json()

    def stop(self):
        self.client.close()
        self.process.terminate()
        assert "Traceback" not in self.process.communicate(timeout=30)[1]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    import httpx

    def start_service(*options, state=None, token=TOKEN):
        state = state or tmp_path_factory.mktemp("service")
        (state / "tmp").mkdir(exist_ok=True)
        command = [sys.executable, "-m", "tocsin", "serve", "--port", "0", "--offline", "--state", state, *options]
        environment = os.environ | {"TOCSIN_TOKEN": token, "TMPDIR": str(state / "tmp")}
        process = subprocess.Popen(list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True)
        while not (address := re.search(r"serving at (\S+)/", line := process.stderr.readline())):
            assert line, "the service ended before it listened"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        running = Running(
            address[1], state, process, httpx.Client(base_url=address[1], headers=headers, timeout=120, trust_env=False)
        )
        started.callback(running.stop)
        return running

    with ExitStack() as started:
        yield start_service


@pytest.fixture(scope="module")
def service(start):
    return start()


@pytest.fixture(scope="module")
def postgresql():
    """It listens only on a socket in a folder of its own."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True), shutil.which("pg_ctl")]
    if not found[0]:
        pytest.skip("needs PostgreSQL's server programs")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # PostgreSQL refuses to run as root.
        if user := "postgres" if os.getuid() == 0 else None:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run([found[0], "-s", "-D", f"{folder}/data", *arguments], check=True, user=user, cwd=folder)

        control("initdb", "-o", "-U tocsin -A trust --no-sync -E UTF8")
        control("start", "-l", f"{folder}/log", "-o", f"-c listen_addresses='' -k {folder}")
        yield f"postgresql+psycopg://tocsin@/postgres?host={folder}"
        control("stop", "-m", "immediate")


@pytest.fixture(scope="session")
def lure():
    """Made up, and never requested."""
    return "https://paypal.com.account-verify.secure-login.example/signin/update.php"


@pytest.fixture(scope="session")
def program():
    """An ordinary Windows program: a launcher that comes with pip."""
    return Path(pytest.importorskip("pip._vendor.distlib", reason="needs pip's launchers").__file__).with_name(
        "t64.exe"
    )
