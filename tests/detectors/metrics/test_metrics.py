"""Counters, through `tocsin.scan`."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tocsin
from benchmarks import nab

START = datetime(2026, 3, 13, tzinfo=UTC)
PER_DAY = 288


def idle(days, seed=0):
    return np.random.default_rng(seed).normal(10, 1.5, int(days * PER_DAY)).round(2)


def stamped(values, pattern="%Y-%m-%dT%H:%M:%SZ"):
    return [
        ((START + timedelta(minutes=5 * step)).strftime(pattern), value)
        for step, value in enumerate(map(float, values))
    ]


def as_table(values):
    return "timestamp,value\n" + "".join(f"{time},{value}\n" for time, value in stamped(values))


def scan(text, encoding="utf-8", **options):
    return tocsin.scan(tocsin.Source("counters", text.encode(encoding)), **options)


def raised_at(report):
    times = (datetime.fromisoformat(finding.details["raised"]).replace(tzinfo=UTC) for finding in report.findings)
    return sorted((time - START) // timedelta(minutes=5) for time in times)


def with_load(values, first, length=72, points=25):
    loaded = values.copy()
    loaded[first : first + length] += points
    return loaded


def nightly(days, seed=0):
    hour = np.arange(days * PER_DAY) % PER_DAY // 12
    return idle(days, seed) + (hour == 2) * np.random.default_rng(seed).normal(60, 3, days * PER_DAY)


def as_sar(values):
    lines, day = [], None
    for time, value in stamped(values, "%m/%d/%Y|%I:%M:%S %p"):
        date, clock = time.split("|")
        if date != day:
            lines += [f"Linux 6.1.0 (web-1) \t{date} \t_x86_64_\t(2 CPU)", "", f"{clock}  CPU  %user  %idle"]
        lines.append(f"{clock}  all  {value:.2f}  {100 - value:.2f}")
        day = date
    return "\n".join([*lines, "Average:  all  1.00  99.00"])


def as_perfmon(values):
    header = r'"(PDH-CSV 4.0) (Mitteleuropäische Zeit)(0)",'
    header += r'"\\PC\Arbeitsspeicher\Verfügbare MB","\\PC\Prozessor(_Total)\Prozessorzeit (%)"'
    return "\r\n".join(
        [header, *(f'"{time}","1","{value}"' for time, value in stamped(values, "%m/%d/%Y %H:%M:%S.000"))]
    )


FORMATS = {
    "perfmon": as_perfmon,
    "sar": as_sar,
    "sadf": lambda values: (
        "# hostname;interval;timestamp;CPU;%user;%idle\n"
        + "".join(
            f"web-1;300;{time};-1;1;{100 - value:.2f}\n" for time, value in stamped(values, "%Y-%m-%d %H:%M:%S UTC")
        )
    ),
    "prometheus": lambda values: json.dumps(
        {
            "data": {
                "resultType": "matrix",
                "result": [{"values": [[int(START.timestamp()) + 300 * n, str(v)] for n, v in enumerate(values)]}],
            }
        }
    ),
    "cloudwatch": lambda values: json.dumps(
        {"Label": "CPUUtilization", "Datapoints": [{"Timestamp": t, "Average": v} for t, v in stamped(values)[::-1]]}
    ),
    "spreadsheet": lambda values: (
        "Auslastung;;\n\nWert;Datum;Uhrzeit\n"
        + "".join(
            f"{value};".replace(".", ",") + f"{time}\n" for time, value in stamped(values, "%d.%m.%Y;%H:%M")[::-1] * 2
        )
    ),
    "long": lambda values: (
        "time,host,metric,value\n"
        + "".join(
            f"{time},a,cpu,{value}\n{time},b,cpu,3\n{time},a,disk,{n**2}\n"
            for n, (time, value) in enumerate(stamped(values))
        )
    ),
}


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_the_same_incident(format):
    report = scan(FORMATS[format](with_load(idle(3), 600)), "cp1252")
    assert [record.status for record in report.coverage] == ["assessed"]
    assert raised_at(report) == [600]
    assert report.findings[0].details["seconds"] == pytest.approx(71 * 300, abs=24 * 300)


@pytest.mark.parametrize("values", [np.full(2000, 3.0), np.zeros(2000), idle(14), nightly(14), nightly(14, seed=1)])
def test_a_flat_series_and_a_nightly_job_raise_nothing(values):
    assert scan(as_table(values)).exit_status == 0


def test_a_load_is_not_learned_as_normal_by_coming_twice():
    first, second = raised_at(scan(as_table(with_load(with_load(idle(8), 700), 1500))))
    assert first == 700
    assert 1500 <= second < 1512


def test_a_job_that_does_not_end_is_raised():
    values = nightly(6)
    values[4 * PER_DAY + 36 :] += 60
    (finding,) = scan(as_table(values[: 5 * PER_DAY])).findings
    assert finding.details["ongoing"]


def test_a_weekly_job_is_raised_only_the_first_time():
    values = idle(25)
    for week in range(3):
        values = with_load(values, (3 + 7 * week) * PER_DAY, length=30)
    assert raised_at(scan(as_table(values))) == [3 * PER_DAY]


@pytest.mark.slow
@given(seed=st.integers(0, 99), cut=st.integers(320, 1150), method=st.sampled_from(["habits", "hmm"]))
def test_cutting_a_file_short_changes_no_earlier_alarm(seed, cut, method):
    random = np.random.default_rng(seed)
    values = idle(4, seed)
    for _ in range(4):
        values = with_load(values, random.integers(300, 1100), random.integers(1, 60), random.uniform(-9, 40))
    whole, short = (raised_at(scan(as_table(part), method=method)) for part in (values, values[:cut]))
    assert short == [row for row in whole if row < cut]


def test_the_classic_method_catches_a_heavy_load():
    (finding,) = scan(as_table(with_load(idle(3), 600, points=85)), method="hmm").findings
    assert finding.details["states"] == ["light", "heavy", "light"]
    assert "log-likelihood" in finding.reasons[1].text


def test_a_clock_that_goes_back_keeps_the_file_order():
    rows = stamped(with_load(idle(4), 700), "%Y-%m-%d %H:%M")
    times = [time for time, _ in rows[:705] + rows[693:-12]]
    text = "time,value\n" + "".join(f"{time},{value}\n" for time, (_, value) in zip(times, rows, strict=True))
    assert raised_at(scan(text)) == [700]


def test_too_little_data_says_how_much_is_needed():
    report = scan(as_table(idle(1)))
    assert report.exit_status == 2
    assert "288 samples, where learning alone takes 312 (26 h)" in report.coverage[0].notes[0]
    assert scan(as_table(idle(1)), learn=6 * 3600).exit_status == 0


def test_counter_chooses_another_series():
    text = as_perfmon(with_load(idle(3), 600))
    assert scan(text, counter="verfügbare").exit_status == 0
    assert "Prozessorzeit" in scan(text, counter="disk").coverage[0].notes[0]


@pytest.mark.parametrize("method", ["habits", "hmm"])
def test_a_baseline_judges_from_the_first_sample(cli, tmp_path, method):
    for week in range(2):
        (tmp_path / f"{week}.csv").write_text(as_table(idle(2, seed=week)))
    model = tmp_path / "model"
    assert cli("train", "metrics", *tmp_path.glob("*.csv"), "-o", model, "--method", method).status == 0
    (raised,) = raised_at(scan(as_table(with_load(idle(0.5, seed=5), 30, points=70)), model=model))
    assert 30 <= raised < 40


def test_the_responsible_process_is_named(examples):
    (finding,) = tocsin.scan(examples / "desk-07-cpu.csv").findings
    assert [process["name"] for process in finding.details["processes"]] == ["sync"]
    assert finding.entities.hosts == ["DESK-07"]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("perfmon/es_cp1252.tsv.gz", r"Procesador(_Total)\% de tiempo de procesador"),
        ("perfmon/es_semicolon_decimal_comma.csv.gz", "41 samples"),
        ("perfmon/ru_cp1251_per_process.csv.gz", "Process(all)"),
        ("perfmon/en_no_cpu_counter.csv.gz", "Virtual Bytes"),
        ("sar/sar-u.txt.gz", "CPU all"),
        ("sar/sadf-d.txt.gz", "CPU all"),
        ("sar/sadf-j.txt.gz", "CPU all"),
        ("cloudwatch/cpu_utilization.json.gz", "35 samples"),
        ("prometheus/range_cpu.json.gz", "learning period"),
        ("prometheus/error_reply.json.gz", "error reply"),
        ("prometheus/instant_vector.json.gz", "query_range"),
    ],
)
def test_real_exports(shared, name, note):
    (record,) = tocsin.scan(shared / "metrics" / name).coverage
    assert record.skipped == 0
    assert note in " ".join(record.notes)


def test_the_scorer_gives_the_best_published_detector_its_score(shared):
    alarms = pl.read_csv(shared / "metrics/nab_cpu/published_alarms.csv.gz").filter(detector="contextOSE")
    scores = [nab.raw_score(one, alarms.filter(series=one.name)["row"]) for one in nab.load(shared / "metrics/nab_cpu")]
    assert nab.normalised(scores) == pytest.approx(76.6, abs=0.05)


@pytest.mark.parametrize(("folder", "floor"), [("nab_cpu", 77), ("nab_other", 60)])
def test_the_nab_score_holds(shared, folder, floor):
    scores = []
    for series in nab.load(shared / "metrics" / folder):
        raised = [
            datetime.fromisoformat(one.details["raised"]).replace(tzinfo=UTC)
            for one in tocsin.scan(series.path).findings
        ]
        scores.append(nab.raw_score(series, [int(np.argmax(series.times >= time.timestamp())) for time in raised]))
    assert nab.normalised(scores) >= floor
