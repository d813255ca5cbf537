"""A real scheduler with two worker processes on loopback, and a local S3 server."""

import contextlib
import gzip
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time

import numpy as np
import polars as pl
import pytest

import tocsin
from tocsin.detectors.network import partitioned
from tocsin.detectors.network.detector import NetworkDetector
from tocsin.options import ScanOptions
from tocsin.workers import spread
from tools.examples.network import START, browsing, calls, flow, log

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")

LOOPBACK_ONLY = pytest.importorskip("benchmarks.scaling").LOOPBACK_ONLY | {"n_workers": 2}


@pytest.fixture(scope="module")
def store():
    server_module = pytest.importorskip("moto.server", reason="needs moto, from the dev extra")
    server = server_module.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "test")
        filesystem = pytest.importorskip("s3fs").S3FileSystem()
        filesystem.mkdir("evidence")
        yield filesystem
    server.stop()


@pytest.fixture(scope="module")
def cluster(store):
    with distributed.LocalCluster(**LOOPBACK_ONLY) as running:
        yield running.scheduler_address


def records(*inputs, **options):
    return list(tocsin.Scanner(all=True, **options).scan(*inputs))


def test_a_cluster_gives_the_records_of_a_local_scan(cluster, examples, tmp_path):
    (tmp_path / "block").write_text("example.org\n")
    archive = shutil.make_archive(tmp_path / "case", "zip", examples)
    inputs, block = (examples, archive, "https://www.example.org/"), tmp_path / "block"
    assert records(*inputs, block=block, cluster=cluster) == records(*inputs, block=block)


def test_rotated_logs_are_partitioned_by_host_with_the_same_findings(cluster, tmp_path, monkeypatch):
    hosts = [f"10.0.0.{host}" for host in range(5, 25)]
    rows = browsing(hosts, 4000, hours=8) + calls("10.0.0.7", "203.0.113.9", 7000, START, 90, 300, 0.3)
    rows += [flow(START + 9000 + n / 200, hosts[n % 20], "10.0.0.2", 80, state="S0") for n in range(4000)]
    rows += [flow(START + 99 + n, "10.0.0.8", "10.0.0.9", n + 1, state="REJ") for n in range(90)]
    rows += [row for host in hosts for row in calls(host, "203.0.113.80", 443, START, 300, 90, 0)]
    for piece, share in enumerate(np.array_split(sorted(rows), 8)):
        (tmp_path / f"conn.{piece}.gz").write_bytes(gzip.compress(log(share.tolist()).encode()))
    local = records(tmp_path)
    assert {record.subject for record in local if isinstance(record, tocsin.Finding)} == {
        "10.0.0.2",
        "10.0.0.7",
        "10.0.0.8",
    }
    monkeypatch.setattr(partitioned, "_WORTH_SPLITTING", 0)
    assert records(tmp_path, cluster=cluster) == local


def test_real_rotated_logs_give_the_same_findings(cluster, shared):
    folder = shared / "network/rita-beacon"
    assert records(folder, cluster=cluster) == records(folder)


def test_inputs_and_features_in_an_object_store(cluster, store, cli, examples):
    store.put_file(examples / "conn.log", "evidence/logs/conn.log")
    run = cli("scan", "s3://evidence/logs", "s3://evidence/absent", "--cluster", cluster, "--format", "jsonl")
    assert {finding["id"] for finding in run.records("finding")} == {
        one.id for one in tocsin.scan(examples / "conn.log").findings
    }
    assert [record["status"] for record in run.records("coverage")] == ["unassessed", "assessed"]
    assert cli("features", "s3://evidence/logs", "-o", "s3://evidence/flows.parquet", "--cluster", cluster).status == 0
    assert pl.read_parquet(store.cat("evidence/flows.parquet")).height == 595


def test_the_client_fetches_only_the_start_of_each_object(cluster, store, monkeypatch):
    content = log(browsing(["10.0.0.5"], 30_000, hours=8)).encode()
    store.pipe({"evidence/big/a/conn.log": content, "evidence/big/b/conn.log.gz": gzip.compress(content, 1)})
    store.pipe("evidence/big/empty", b"")
    fetched, call = [], type(store)._call_s3

    async def counting(self, method, *arguments, **named):
        reply = await call(self, method, *arguments, **named)
        fetched.append(reply["ContentLength"] if method == "get_object" else 0)
        return reply

    monkeypatch.setattr(type(store), "_call_s3", counting)
    coverage = tocsin.scan("s3://evidence/big", cluster=cluster).coverage
    assert [record.read for record in coverage] == [0, 30_000, 30_000]
    assert 0 < sum(fetched) < 2**20 < len(content)


def test_a_killed_worker_loses_nothing_and_a_lethal_item_costs_only_itself(cluster, tmp_path):
    def work(mark, item):
        if item == 7 or (item == 3 and not mark.exists()):
            mark.touch()
            os._exit(1)
        return item

    results = spread(work, tmp_path / "died", range(70), ScanOptions(cluster=cluster))
    assert list(results) == [None if item == 7 else item for item in range(70)]


def test_a_worker_with_another_version_is_refused(cluster, examples, monkeypatch):
    monkeypatch.setattr("tocsin.workers.cluster.__version__", "0.0.1")
    with pytest.raises(tocsin.TocsinError, match="has tocsin version"):
        tocsin.scan(examples, cluster=cluster)


def test_an_unreachable_scheduler_is_named(cli, examples):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        run = cli("scan", examples, "--cluster", address)
    assert run.status == 2
    assert f"cannot reach a Dask scheduler at {address}" in run.stderr


def test_an_interrupted_scan_resumes_without_redoing_finished_files(examples, tmp_path, monkeypatch):
    case, journal = shutil.copytree(examples, tmp_path / "case"), tmp_path / "journal"
    whole = records(case)
    scan = tocsin.Scanner(all=True, journal=journal).scan(case)
    next(record for record in scan if record.kind == "network")
    scan.close()
    monkeypatch.setattr(NetworkDetector, "read", lambda *_: 1 / 0)
    assert records(case, journal=journal) == whole
    with (case / "conn.log").open("a") as changed:
        changed.write("\n")
    assert "network" not in {finding.kind for finding in tocsin.scan(case, all=True, journal=journal).findings}


@pytest.mark.skipif(not shutil.which("unshare") or not shutil.which("ip"), reason="needs unshare and ip")
def test_lightgbm_trains_across_workers(tmp_path):
    """In a network namespace with only loopback, because LightGBM listens on every interface."""
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    table = pl.DataFrame(rows, schema=list("abcd"))
    table.with_columns(
        label=pl.when(pl.col("a") * pl.col("b") > 0.3).then(pl.lit("attack")).otherwise(pl.lit("normal"))
    ).write_csv(tmp_path / "rows.csv")
    (tmp_path / "run.py").write_text(
        textwrap.dedent(f"""
        import subprocess, sys, distributed
        if __name__ == "__main__":
            with distributed.LocalCluster(**{LOOPBACK_ONLY}) as cluster:
                train = "-m tocsin train table rows.csv -o model --label label --method lightgbm --folds 1 --cluster"
                subprocess.run([sys.executable, *train.split(), cluster.scheduler_address], check=True)
        """)
    )
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$0" run.py', sys.executable]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    from tocsin.learn.predictor import Predictor
    from tocsin.models import modelfile

    model = modelfile.load(tmp_path / "model")
    assert "[num_machines: 2]" in Predictor.from_model(model).estimator.text_
    assert model.manifest.card.figures["AUC"] > 0.98


def test_the_documented_commands_with_tls(store, examples, run_documented, tmp_path):
    store.put_file(examples / "conn.log", "evidence/logs/conn.log")
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    shutil.copy(tmp_path / "cert.pem", tmp_path / "ca.pem")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        swap = {"10.0.0.2": "127.0.0.1", "10.0.0.3": "127.0.0.1", "8786": str(probe.getsockname()[1])}
    page = (examples.parent / "docs/cluster.md").read_text().replace("\\\n", "")
    for old, new in swap.items():
        page = page.replace(old, new)
    settings = dict(re.findall(r"(DASK_\w+)=(\S+)", page))
    with contextlib.ExitStack() as stack:
        for command, ready in zip(
            re.findall(r"^dask .*", page, re.MULTILINE), (b"Scheduler at", b"Registered to"), strict=True
        ):
            log = stack.enter_context((tmp_path / command.split()[1]).open("w+b"))
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", *command.split()], cwd=tmp_path, stderr=log)
            )
            stack.callback(process.terminate)
            while ready not in (tmp_path / command.split()[1]).read_bytes():
                assert process.poll() is None
                time.sleep(0.2)
        run_documented("docs/cluster.md", tmp_path, swap, env=settings)
    assert "203.0.113.9" in (tmp_path / "findings.jsonl").read_text()
