"""Real `tocsin serve` processes, each on a free loopback port with its own state."""

import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest


def pytest_pycollect_makemodule(module_path, parent):
    if not all(map(find_spec, ("fastapi", "sqlalchemy", "httpx"))):
        return _Skipped.from_parent(parent, path=module_path)
    return None


class _Skipped(pytest.Module):
    def collect(self):
        pytest.skip("needs the server extra", allow_module_level=True)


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
