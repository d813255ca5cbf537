"""The service's latency, batch speed and behaviour under load: python -m benchmarks.service_load"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import psutil

import tocsin
from benchmarks.harness import SHARED
from benchmarks.running_service import Running, running_service
from benchmarks.speed.url import sample

CLIENTS, SECONDS, BATCH = 32, 60, 10_000


def latency(service: Running, links: list[str]) -> None:
    client, times = service.connect(), []
    for link in links[:1000]:
        started = time.perf_counter()
        client.send("/v1/scan", {"urls": [link]})
        times.append(1000 * (time.perf_counter() - started))
    print(f"one link: median {statistics.median(times):.1f} ms, 99th percentile {sorted(times)[990]:.1f} ms")


def batches(service: Running, links: list[str], name: str) -> None:
    """CPU time, which for the service includes storing what it keeps."""
    client, server, scanner = service.connect(), psutil.Process(service.pid), tocsin.Scanner(all=True)
    parts = [links[at : at + BATCH] for at in range(0, len(links), BATCH)]
    tocsin.Report.of(scanner.scan_links(parts[0]))
    client.send("/v1/scan", {"urls": parts[0]})
    client.send("/v1/findings?limit=1", method="GET")
    started, before, library = time.perf_counter(), sum(server.cpu_times()[:2]), time.process_time()
    for part in parts:
        client.send("/v1/scan", {"urls": part})
    client.send("/v1/findings?limit=1", method="GET")
    wall, served, library = time.perf_counter() - started, sum(server.cpu_times()[:2]) - before, time.process_time()
    flagged = sum(finding.flagged for part in parts for finding in tocsin.Report.of(scanner.scan_links(part)).findings)
    library = time.process_time() - library
    rates = f"{len(links) / served:,.0f} links per CPU second ({len(links) / wall:,.0f} by the clock)"
    print(
        f"batches of {name} links, {flagged / len(links):.0%} flagged: {rates}, {library / served:.0%} of the library's"
    )


def load(service: Running, links: list[str]) -> None:
    server, end = psutil.Process(service.pid), time.monotonic() + SECONDS

    def work(number: int) -> int:
        client, done = service.connect(), 0
        while time.monotonic() < end:
            client.send("/v1/scan", {"urls": [links[(done * CLIENTS + number) % len(links)]]})
            done += 1
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        counts, sizes = pool.map(work, range(CLIENTS)), []
        for _ in range(6):
            time.sleep(SECONDS / 6)
            sizes.append(f"{server.memory_info().rss / 2**20:.0f}")
        print(
            f"{CLIENTS} clients for {SECONDS} s: {sum(counts):,} requests, no error; MiB every 10 s: {', '.join(sizes)}"
        )


def main() -> None:
    mixed = sample(200_000)
    ordinary = pl.read_csv(SHARED / "url/legitimate/hackernews.csv.gz")["url"].head(50_000).to_list()
    with tempfile.TemporaryDirectory() as state, running_service(Path(state)) as service:
        latency(service, mixed)
        load(service, mixed)
        batches(service, ordinary * 4, "ordinary")
        batches(service, mixed, "mixed")


if __name__ == "__main__":
    main()
