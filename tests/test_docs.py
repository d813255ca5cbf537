"""The commands in the manual. The pages of programs, links, traces, events and the service are run beside those."""

import doctest
import gzip
import importlib
import re
import shlex
import shutil
import socket
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from tocsin.cli.main import build
from tools.examples.network import browsing, log

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_page_with_commands_has_a_test(run_documented):
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    pages = [page.relative_to(ROOT).as_posix() for page in PAGES if run_documented.commands(page)]
    assert [page for page in pages if f'"{page}"' not in tests] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text(encoding="utf-8")


@pytest.mark.slow
def test_scanning(run_documented, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/scanning.md").read_text(encoding="utf-8")
    (tmp_path / "known.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    run_documented("docs/scanning.md", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert "suspicious 10.0.0.7" in capsys.readouterr().out


def test_the_walk_through_tunes_out_the_scan_alone(run_documented, tmp_path):
    page = (ROOT / "docs/walk-through.md").read_text(encoding="utf-8")
    (tmp_path / "known.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    run_documented("docs/walk-through.md", tmp_path)
    timeline = (tmp_path / "timeline.csv").read_text(encoding="utf-8")
    assert ("port 8443" in timeline, "port 445" in timeline) == (True, False)


def test_files(run_documented, tmp_path):
    (tmp_path / "my-rules").mkdir()
    (tmp_path / "my-rules/a.yar").write_text('rule overdue { strings: $a = "overdue" condition: $a }')
    run_documented("docs/file.md", tmp_path)


@pytest.mark.slow
def test_network(run_documented, tmp_path):
    (tmp_path / "last-week").mkdir()
    (tmp_path / "last-week/conn.log").write_text(log(browsing(["10.0.0.5", "10.0.0.7"], 500, hours=8, seed=3)))
    run_documented("docs/network.md", tmp_path)


def test_metrics(run_documented, examples, tmp_path):
    (tmp_path / "normal-week.csv").write_text(
        "\n".join((examples / "desk-07-cpu.csv").read_text(encoding="utf-8").splitlines()[:600])
    )
    run_documented("docs/metrics.md", tmp_path)


def test_watch(run_documented, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        swap = {":514": f":{syslog.getsockname()[1]}"}
        run_documented("docs/watch.md", tmp_path, swap, env={"TOCSIN_STOP_AFTER": "2"})
    assert len((tmp_path / "alerts.jsonl").read_text(encoding="utf-8").splitlines()) == 2


def test_the_examples_in_docstrings():
    paths = [path for path in sorted((ROOT / "src").rglob("*.py")) if ">>> " in path.read_text(encoding="utf-8")]
    modules = [
        importlib.import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts)) for path in paths
    ]
    results = {module.__name__: doctest.testmod(module) for module in modules}
    assert results
    assert [name for name, result in results.items() if result.failed] == []


def test_the_table_of_published_methods(run_documented, examples, shared, benign_programs, tmp_path, monkeypatch):
    """In this process, to load the libraries once. A command that another page also has is run with that page."""
    pytest.importorskip("torch", reason="needs the neural extra")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(examples, "examples")
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 4)))
    rows.write_csv("normal.csv")
    rows.with_columns(label=(pl.nth(0) > 0.5).cast(pl.Int8)).write_csv("rows.csv")
    links = (
        f"https://{word}{n}.example/{word},{label}\n" for n in range(60) for word, label in (("news", 0), ("login-", 1))
    )
    Path("links.csv").write_text("url,label\n" + "".join(links))
    Path("EMBER2024_all.model").write_bytes(
        gzip.decompress((shared / "pe/ember2024/EMBER2024_all.model.gz").read_bytes())
    )
    for number, program in enumerate(sorted(benign_programs.glob("*.pyd"), key=lambda path: path.stat().st_size)[:24]):
        for folder in (Path("samples", "ab"[number % 2]), Path("programs", ("benign", "malicious")[number % 2])):
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, folder)
    elsewhere = {
        " ".join(shlex.split(command, comments=True)) for page in PAGES for command in run_documented.commands(page)
    }
    for command in sorted(
        set(re.findall(r"`(tocsin .*)`", (ROOT / "docs/methods.md").read_text(encoding="utf-8"))) - elsewhere
    ):
        result = CliRunner().invoke(build(), command.split()[1:], catch_exceptions=False)
        assert result.exit_code in (0, 1), command
