"""False alarms of the published model on the benign corpus: python -m benchmarks.accuracy.pe [--write]

With --write, the scores become the calibration from which a scan states `false_alarms`.
"""

import json
import sys
import tempfile
from pathlib import Path

import tocsin
from benchmarks.harness import programs
from benchmarks.speed.pe import published_model
from tocsin.ember import verdict

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        findings = tocsin.scan(programs(), model=published_model(Path(scratch)), all=True).findings
    scores = {
        unit: sorted(finding.score for finding in findings if finding.false_alarms.per == unit)
        for unit in ("executable", "DLL")
    }
    print("| Ordinary programs | Count | 0.5 or more | Suspicious or worse | Malicious |\n" + "|---" * 5 + "|")
    for unit, own in scores.items():
        counts = [sum(score >= cut for score in own) for cut in (0.5, *verdict.EMBER_THRESHOLDS.values())]
        print(f"| {unit}s | {len(own)} | " + " | ".join(f"{count} ({count / len(own):.1%})" for count in counts) + " |")
    if "--write" in sys.argv:
        rounded = {unit: [round(score, 4) for score in own] for unit, own in scores.items()}
        Path(verdict.__file__).with_name("benign_scores.json").write_text(json.dumps(rounded))
