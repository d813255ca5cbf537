"""A real run on an idle machine: `python -m benchmarks.live_watch`. It takes about three minutes.

`watch` learns, and then a busy loop runs twice. The same minutes are recorded and scanned with the classic method.
"""

import json
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import psutil

import tocsin

INTERVAL = 0.5
# Seconds, and whether the loop runs.
SCRIPT = ((100, False), (15, True), (30, False), (15, True), (30, False))


def record(seconds, samples):
    for _ in range(int(seconds / INTERVAL)):
        percent = psutil.cpu_percent(INTERVAL)
        samples.append(f"{time.time():.3f},{percent}\n")


if __name__ == "__main__":
    samples, loops = ["time,cpu\n"], {}
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--interval", str(INTERVAL), "--format", "jsonl", "--state", Path(scratch, "state")]
        watch = subprocess.Popen([sys.executable, "-m", "tocsin", "watch", *options], stdout=subprocess.PIPE)
        for number, (seconds, busy) in enumerate(SCRIPT):
            if number == len(SCRIPT) - 1:
                before = sum(psutil.Process(watch.pid).cpu_times()[:2])
            loop = subprocess.Popen([sys.executable, "-c", "while True: pass"]) if busy else None
            began = time.time()
            record(seconds, samples)
            if loop:
                loop.kill()
                loops[loop.pid] = began, time.time()
        used = (sum(psutil.Process(watch.pid).cpu_times()[:2]) - before) / SCRIPT[-1][0]
        watch.terminate()
        alerts = list(map(json.loads, watch.communicate()[0].splitlines()))
    print(f"Loops had the process ids {list(loops)}. watch used {used:.2%} of a core at a sample every {INTERVAL} s.")
    print(*(f"{alert['type']}: {alert['title']}" for alert in alerts), sep="\n")
    for method in ("habits", "hmm"):
        findings = tocsin.scan(tocsin.Source("recording", "".join(samples).encode()), method=method).findings
        raised = [datetime.fromisoformat(finding.details["raised"]).timestamp() for finding in findings]
        inside = [[began - 1 <= moment <= ended for moment in raised] for began, ended in loops.values()]
        false = len(raised) - sum(map(sum, inside))
        print(f"{method}: {sum(map(any, inside))} of {len(loops)} loops, {false} false alarms")
