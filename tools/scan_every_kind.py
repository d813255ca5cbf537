"""Checks an installed tocsin, with no extra: `python scan_every_kind.py EXAMPLES`. It needs TOCSIN_TEST_PROGRAMS."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

KINDS = {"url", "mail", "file", "pe", "trace", "network", "metrics", "events", "table"}
# Where pip made no script, as under Wine, the module is the command.
SCRIPT = Path(sys.executable).with_name("tocsin")
COMMAND = [SCRIPT] if SCRIPT.exists() else [sys.executable, "-m", "tocsin"]


def tocsin(*arguments):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def assessed(*arguments):
    records = map(json.loads, tocsin("scan", *arguments, "--format", "jsonl", "--offline").splitlines())
    return {record["kind"] for record in records if record.get("status") == "assessed"}


def main(examples):
    chance = random.Random(0)
    labels = ["benign", "malicious"] * 30
    rows = [f"{label},{chance.gauss(3 * (label == 'benign'), 1)}" for label in labels]
    Path("rows.csv").write_text("\n".join(["label,size", *rows]))
    calls = {"benign": ["NtOpenFile", "NtReadFile", "NtClose"], "malicious": ["NtOpenKey", "NtSetValueKey", "NtClose"]}
    traces = [f"{n:064x},{label},{' '.join(chance.choices(calls[label], k=30))}" for n, label in enumerate(labels)]
    Path("calls.csv").write_text("\n".join(["sha256,label,calls", *traces]))
    programs = sorted(Path(os.environ["TOCSIN_TEST_PROGRAMS"]).glob("*.pyd"), key=lambda path: path.stat().st_size)
    for label, program in zip(labels, programs, strict=False):
        Path("programs", label).mkdir(parents=True, exist_ok=True)
        shutil.copy(program, Path("programs", label))

    Path("logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><a href="https://www.example.org/"/></svg>')
    kinds = assessed(examples, "logo.svg")
    for kind, data, *options in (
        ("table", "rows.csv", "--label", "label"),
        ("trace", "calls.csv", "--label", "label"),
        ("pe", "programs"),
    ):
        tocsin("train", kind, data, "-o", "model", "--folds", "1", *options)
        kinds |= assessed(data, "--kind", kind, "--model", "model")
    assert kinds == KINDS, KINDS - kinds
    assert "<h1>" in tocsin("scan", examples, "--format", "html")
    print(f"Python {sys.version.split()[0]}: every kind was scanned")


if __name__ == "__main__":
    examples = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(examples)
