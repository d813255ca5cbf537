"""Starting `tocsin` in a process of its own, quickly.

Importing the libraries takes longer than most of the commands that the tests run. So a command is forked from a
process that has imported them already, wherever that gives what a new interpreter would.
"""

import multiprocessing
import os
import re
import runpy
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress

# Any other variable may be one that Python or a library reads as it loads.
_READ_AFTER_THE_FORK = re.compile(r"TOCSIN_|PYTEST_|XDG_|WIN_PD_|TMPDIR$")
_environment_of_forks = None


def home_variables(folder):
    """The variables with which tocsin keeps its settings, data, state and caches in a folder, on any system."""
    unix = {f"XDG_{name}_HOME": str(folder / name.lower()) for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    return unix | {"WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder)}


def allow_forks():
    """From now on, commands with the present environment are forked. Windows cannot, and macOS cannot safely."""
    global _environment_of_forks
    if sys.platform == "linux":
        import multiprocessing.forkserver

        multiprocessing.set_forkserver_preload(["__main__", "tests.launching.preloaded"])
        multiprocessing.forkserver.ensure_running()
        _environment_of_forks = _read_while_loading(os.environ)


def _read_while_loading(environment):
    return {name: value for name, value in environment.items() if not _READ_AFTER_THE_FORK.match(name)}


def launch(arguments, stdout, stderr, stdin=b"", env=None, cwd=None):
    """Starts a command that writes to two paths. The result is a `subprocess.Popen`, or acts as one."""
    arguments, environment = list(map(str, arguments)), os.environ | (env or {})
    reading, writing = os.pipe()
    with ExitStack() as opened:
        streams = [opened.enter_context(os.fdopen(reading, "rb"))]
        streams += [opened.enter_context(path.open("wb")) for path in (stdout, stderr)]
        if _read_while_loading(environment) == _environment_of_forks:
            process = _Forked(arguments, streams, environment, cwd)
        else:
            named = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
            process = subprocess.Popen([sys.executable, "-m", "tocsin", *arguments], **named, env=environment, cwd=cwd)
    # A command need not read its input.
    with suppress(OSError), os.fdopen(writing, "wb") as pipe:
        pipe.write(stdin)
    return process


class _Forked:
    def __init__(self, arguments, streams, environment, cwd):
        self.args = arguments
        self._process = multiprocessing.get_context("forkserver").Process(
            target=_become_tocsin, args=(arguments, list(map(_Inherited, streams)), environment, cwd)
        )
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


class _Inherited:
    """An open file, which reaches the new process as the number of a descriptor there."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _detached, (multiprocessing.reduction.DupFd(self._file.fileno()),)


def _detached(duplicate):
    return duplicate.detach()


def _become_tocsin(arguments, descriptors, environment, cwd):
    for standard, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd or ".")
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    runpy.run_module("tocsin", run_name="__main__")
