"""How long a search among 500,000 stored findings takes over HTTP: python -m benchmarks.service_search"""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

import tocsin
from benchmarks.running_service import running_service
from tocsin.findings import Entities, stable_id
from tocsin.service.config import Config
from tocsin.service.store import Store

FINDINGS, BATCH = 500_000, 10_000
SEARCHES = {
    "one finding's domain": "q=site77.example",
    "an unknown name": "q=unknown.example",
    "an address in 1% of them": "q=10.0.0.7",
    "a machine in half of them": "q=desk-1",
    "that machine, with filters": "q=desk-1&review=open&kind=url&since=2020-01-01",
    "that machine, with a filter that none passes": "q=desk-1&kind=pe",
    "no search": "",
    "filters alone": "review=open&verdict=malicious",
}


def fill(state: Path) -> None:
    [model] = tocsin.scan("https://paypal.com.account-verify.secure-login.example/signin/update.php").findings
    with closing(Store(Config(state).database_url)) as store:
        for first in range(0, FINDINGS, BATCH):
            found = [
                replace(
                    model,
                    id=stable_id(at),
                    subject=f"https://www.site{at}.example/signin",
                    entities=Entities([f"desk-{at % 2}"], [f"10.0.0.{at % 100}"], [f"www.site{at}.example"]),
                )
                for at in range(first, first + BATCH)
            ]
            store.save_findings(found, [0] * BATCH)


def measure(state: Path) -> None:
    with running_service(state) as service:
        client = service.connect()
        for name, query in SEARCHES.items():
            times = []
            for _ in range(5):
                started = time.perf_counter()
                client.send(f"/v1/findings?limit=25&cards=true&{query}", method="GET")
                times.append(1000 * (time.perf_counter() - started))
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder))
        measure(Path(folder))
