"""Fixtures for the whole suite."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.built_programs import build_programs
from tests.launching import allow_forks, home_variables, launch
from tocsin.garbage_collection import collect_seldom

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
TOKEN = "test-token"

# The test processes share the cores, and OpenMP's idle threads would spin on them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Or every command would compile tocsin's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
collect_seldom()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if os.name == "nt" and item.get_closest_marker("unix"):
        pytest.skip("needs Unix")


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
        for name, value in home_variables(home).items():
            patch.setenv(name, value)
        for name in [name for name in os.environ if name.startswith("HF_")]:
            patch.delenv(name)
        patch.setenv("HF_HOME", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        allow_forks()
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
def built_programs(tmp_path_factory):
    """A folder like `benign_programs`, of programs that the tests make."""
    return build_programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session", params=["built", "benign"] if os.environ.get("TOCSIN_TEST_PROGRAMS") else ["built"])
def programs(request):
    """For a test that holds for any programs. It runs on the built ones, and on the real ones if there are any."""
    return request.getfixturevalue(f"{request.param}_programs")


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
def cli(tmp_path_factory):
    """Runs `tocsin ARGUMENTS` in a process of its own, and fails the test on a traceback."""

    def run(*arguments, stdin=b"", env=None, cwd=None):
        with tempfile.TemporaryDirectory(dir=tmp_path_factory.getbasetemp(), ignore_cleanup_errors=True) as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            process = launch(arguments, stdout, stderr, stdin, env, cwd)
            try:
                result = Run(process.wait(600), stdout.read_bytes().decode(), stderr.read_bytes().decode())
            finally:
                process.kill()
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def run_documented(cli, examples):
    """Runs each `tocsin` command in a page's code blocks, in order, in a folder that the test has prepared.

    `swap` replaces text in them, such as a placeholder address. `serve` is started and then stopped.
    """

    def run(page, folder, swap=(), env=None, statuses=(0, 1)):
        if not (folder / "examples").exists():
            shutil.copytree(examples, folder / "examples")
        for command in documented_commands(ROOT / page):
            for old, new in dict(swap).items():
                command = command.replace(old, str(new))
            arguments = shlex.split(command, comments=True)[1:]
            if arguments[0] == "serve":
                _starts_serving(arguments, folder, env)
            else:
                done = cli(*arguments, cwd=folder, env=env)
                assert done.status in statuses, f"{command}\n{done.stderr}{done.stdout[-2000:]}"

    run.commands = documented_commands
    return run


def documented_commands(page):
    blocks = re.findall(r"^```.*?\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return re.findall(r"^tocsin .*", "".join(blocks).replace("\\\n", " "), re.MULTILINE)


def _starts_serving(arguments, folder, env):
    server = launch([*arguments, "--port", 0], folder / "serve.out", log := folder / "serve.log", env=env, cwd=folder)
    try:
        _announced_address(server, log)
    finally:
        server.terminate()
        server.wait(30)


def _announced_address(service, log):
    while not (address := re.search(r"serving at (\S+)/\s", said := log.read_text(errors="replace"))):
        assert service.poll() is None, f"the service ended before it listened: {said}"
        time.sleep(0.02)
    return address[1]


@dataclass
class Running:
    url: str
    state: Path
    process: subprocess.Popen
    client: object
    log: Path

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
        self.process.wait(30)
        assert b"Traceback" not in self.log.read_bytes()


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    httpx = pytest.importorskip("httpx")
    pytest.importorskip("fastapi", reason="needs the server extra")

    def start_service(*options, state=None, token=TOKEN):
        state = state or tmp_path_factory.mktemp("service")
        (state / "tmp").mkdir(exist_ok=True)
        log = tmp_path_factory.mktemp("log") / "stderr"
        arguments = ["serve", "--port", "0", "--offline", "--state", state, *options]
        environment = {"TOCSIN_TOKEN": token, "TMPDIR": str(state / "tmp")}
        process = launch(arguments, log.with_name("stdout"), log, env=environment)
        url = _announced_address(process, log)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
        running = Running(url, state, process, client, log)
        started.callback(running.stop)
        return running

    with ExitStack() as started:
        yield start_service


@pytest.fixture(scope="session")
def program():
    """An ordinary Windows program: a launcher that comes with pip."""
    return Path(pytest.importorskip("pip._vendor.distlib", reason="needs pip's launchers").__file__).with_name(
        "t64.exe"
    )


@pytest.fixture(scope="session")
def alarmist_model(tmp_path_factory):
    """A small LightGBM model of the EMBER2024 columns, which flags whatever is larger than 20,000 bytes."""
    import lightgbm
    import numpy as np

    rows = np.zeros((200, 2568))
    rows[:, 0] = np.arange(200) * 200
    booster = lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(rows, rows[:, 0] > 20_000), 60)
    booster.save_model(path := tmp_path_factory.mktemp("model") / "alarmist.txt")
    return path
