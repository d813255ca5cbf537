"""Fixtures for the whole suite."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TOCSIN_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("Tests were skipped, and this run allows none.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keep the tests away from the user's settings, models and state, and from the model hub."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CONFIG", "DATA", "STATE", "CACHE"):
            patch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
        patch.setenv("HF_HOME", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def shared():
    """The public data sets."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def benign_programs():
    """A folder of ordinary Windows programs with its index.tsv."""
    if not (folder := os.environ.get("TOCSIN_TEST_PROGRAMS")):
        pytest.skip("needs TOCSIN_TEST_PROGRAMS, a folder filled by ../shared/tools/benign_pe.py")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    def records(self, type):
        """The JSON Lines records of one type."""
        return [record for record in map(json.loads, self.stdout.splitlines()) if record["type"] == type]


@pytest.fixture(scope="session")
def cli():
    """Runs `tocsin ARGUMENTS` in a process of its own, and fails the test on a traceback."""

    def run(*arguments, stdin=b"", env=None, cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "tocsin", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=os.environ | (env or {}),
            cwd=cwd,
            timeout=600,
        )
        result = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
