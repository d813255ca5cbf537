"""Real `tocsin serve` processes, each on a free loopback port with its own state."""

import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

EXTENSION = Path(__file__).parents[2] / "extension"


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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium with the extension. It can resolve no name but those of the tests' own server."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    flags = """--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
        --disable-sync --no-proxy-server""".split()  # noqa: SIM905
    flags += [f"--disable-extensions-except={EXTENSION}", f"--load-extension={EXTENSION}"]
    flags += ["--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"), executable_path=chromium, args=flags, ignore_https_errors=True
        )
        playwright.expect.set_options(timeout=40_000)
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
