"""Compiled code runs whatever has become of its cache."""

import os
import subprocess
import sys

import pytest

MODULE = "from tocsin.kernels import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


def run(folder):
    """The result, and how often the cache was of use."""
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(folder / "cache"))
    program = "from doubling import double; print(double(21), len(double.stats.cache_hits))"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=os.environ | homes, capture_output=True, text=True
    )
    return done.stdout.strip() or done.stderr


def test_with_nowhere_to_write_it_runs_uncached(tmp_path):
    (tmp_path / "doubling.py").write_text(MODULE)
    # Files in place of the folders, which stop root too.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "cache").touch()
    assert run(tmp_path) == "42 0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "damage"),
    [("*.nb?", lambda _: b""), ("*.nbc", lambda content: content[:200] + bytes(600) + content[800:])],
)
def test_a_damaged_cache_is_mended(tmp_path, files, damage):
    (tmp_path / "doubling.py").write_text(MODULE)
    run(tmp_path)
    for path in tmp_path.rglob(files):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(tmp_path), run(tmp_path)] == ["42 0", "42 1"]
