"""Pulling SigmaHQ's rules from a loopback server, and running them on their authors' own recordings."""

import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.launching import home_variables
from tocsin.rules import library, sigmahq
from tools.train_events import sigmahq as unpacked_rules


@pytest.fixture
def mirror(shared, tmp_path):
    """Archives laid out as GitHub's are, with a top folder and other files than rules."""
    with (shared / "rules/sigmahq.tar.xz").open("rb") as stream:
        files = sigmahq.rules_in(stream) | {"README.md": b"", "deprecated/rules/old.yml": b"title: Old"}
    for name, changes in (("whole", {}), ("altered", {"rules/windows/more.yml": b"title: More"})):
        with tarfile.open(tmp_path / name, "w:gz", compresslevel=1) as archive:
            for path, content in (files | changes).items():
                entry = tarfile.TarInfo(f"sigma-{sigmahq.COMMIT}/{path}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:100_000])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_scans_use_the_rules_once_they_are_pulled_and_checked(cli, mirror, examples, tmp_path):
    run = partial(cli, env=home_variables(tmp_path) | {"no_proxy": "127.0.0.1"})
    for name, cause in (("altered", "digest differs"), ("cut", "cannot fetch"), ("missing", "cannot fetch")):
        refused = run("rules", "pull", "--from", f"{mirror}/{name}")
        assert (refused.status, cause in refused.stderr) == (2, True)
    assert "not installed" in run("rules").stdout
    assert "tocsin rules pull" in run("scan", examples / "desk-07-sysmon.jsonl").stdout
    assert "2,863 rules" in run("rules", "pull", "--from", f"{mirror}/whole").stdout
    scanned = run("scan", examples / "desk-07-sysmon.jsonl", "--format", "jsonl")
    (finding,) = scanned.records("finding")
    assert {reason["rule"].get("author") for reason in finding["reasons"] if "rule" in reason} > {"tocsin"}
    assert "tocsin rules pull" not in scanned.stdout


def test_every_regression_recording_matches_its_rule(shared, tmp_path):
    pytest.importorskip("sigma.backends.sqlite", reason="needs pySigma's SQLite backend, from the dev extra")
    from benchmarks.accuracy.sigma import missed_recordings

    assert missed_recordings(library.load([unpacked_rules(tmp_path)]), tmp_path) == ([], 202)


def test_the_manuals_commands(run_documented, mirror, tmp_path):
    (tmp_path / "my-rules").mkdir()
    (tmp_path / "my-rules/a.yml").write_text(
        "{title: A, logsource: {product: windows}, detection: {words: [needle], condition: words}}"
    )
    swap = {"rules pull": f"rules pull --from {mirror}/whole"}
    run_documented("docs/rules.md", tmp_path, swap, home_variables(tmp_path) | {"no_proxy": "127.0.0.1"})
    assert list((tmp_path / "data").rglob("sigmahq-*"))
