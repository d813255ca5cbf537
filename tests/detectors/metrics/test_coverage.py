"""What is taken for counters, what the learning period hides, and exports as their tools really write them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tocsin
from tests.detectors.metrics.test_metrics import (
    FORMATS,
    PER_DAY,
    START,
    as_table,
    idle,
    nightly,
    raised_at,
    scan,
    stamped,
    with_load,
)

LOADED = with_load(idle(3), 600, points=60)
LEARNED = 312


def table(header, row, values=LOADED):
    return f"time,{header}\n" + "".join(f"{time},{row(n, v)}\n" for n, (time, v) in enumerate(stamped(values)))


def prometheus(*results):
    result = [
        {"metric": labels, "values": [[int(START.timestamp()) + 300 * n, str(v)] for n, v in enumerate(values)]}
        for labels, values in results
    ]
    return json.dumps({"data": {"resultType": "matrix", "result": result}})


def assert_one_high_load(report):
    assert [record.status for record in report.coverage] == ["assessed"]
    assert [finding.title for finding in report.findings] == ["Unusually high CPU load for 6 h"]
    assert report.findings[0].details["observed"] == pytest.approx(70, abs=2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("user,ip,result_code", lambda n, _: f"user{n % 31},203.0.113.{n % 200},0"),
        ("DeviceName,ActionType,InitiatingProcessId,FileSize", lambda n, v: f"pc,FileCreated,{n * 8 % 900},{v}"),
        ("UserPrincipalName,DurationMs", lambda _, v: f"a@example.org,{v}"),
        ("von,nach,bytes", lambda n, v: f"10.0.0.{n % 9},192.0.2.1,{v}"),
        ("sport,dport,bytes", lambda n, v: f"{50000 + n * 7 % 999},443,{v}"),
        ("EventID", lambda n, _: 4624 + n % 2),
        ("antwort", lambda n, _: (200, 200, 404)[n % 3]),
    ],
)
def test_a_log_is_not_taken_for_counters_unless_the_user_says_so(header, row):
    report = scan(table(header, row))
    assert (report.exit_status, [record.kind for record in report.coverage].count("metrics")) == (2, 0)
    (forced,) = scan(table(header, row), kind="metrics").coverage
    assert (forced.kind, forced.status) == ("metrics", "assessed")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("cpu,top_process,pid", lambda n, v: f"{v},p{n % 7},{n * n % 977}"),
        ("TenantId,Computer,CounterName,CounterValue,Type", lambda _, v: f"a1,pc,% Processor Time,{v},Perf"),
        ("nice,user,system", lambda n, v: f"{0.025 * (n == 500)},{v - 1},1"),
        ("cpu_usage_idle", lambda _, v: 100 - v),
    ],
)
def test_measurements_are_judged_as_one_load(header, row):
    assert_one_high_load(scan(table(header, row)))


@pytest.mark.parametrize("name", ["cpu", "steal %", "value"])
def test_a_tiny_blip_on_a_series_of_zeros_is_nothing(name):
    assert scan(table(name, lambda n, _: 0.025 * (n == 500))).exit_status == 0


def test_a_series_that_was_nearly_all_learning_period_is_partial():
    (record,) = scan(as_table(idle(2)[: LEARNED + 1])).coverage
    assert (record.status, [each.count for each in record.unjudged]) == ("partial", [LEARNED])


@pytest.mark.parametrize("method", ["habits", "hmm"])
@pytest.mark.parametrize("first", [12, 120, 200, 300, 309])
def test_a_load_that_begins_while_learning_and_never_ends_is_flagged(first, method):
    finding = scan(as_table(with_load(idle(7), first, 9999, 85)), method=method).findings[0]
    assert finding.details["ongoing"]
    if method == "habits":
        assert finding.start == stamped(idle(2))[first][0]


def test_a_cpu_at_full_load_from_the_start_does_not_look_clean():
    assert scan(table("cpu", lambda _, v: 98 + v / 100, idle(3))).exit_status == 2


@pytest.mark.parametrize("hour", [0, 8, 10, 12, 14, 15, 20])
def test_working_hours_that_the_learning_period_ends_in_are_no_load(hour):
    of_day = (np.arange(5 * PER_DAY) / 12 + hour) % 24
    assert scan(as_table(idle(5) + 40 * ((of_day >= 9) & (of_day < 17)))).findings == []


@pytest.mark.slow
@given(seed=st.integers(0, 99), first=st.integers(0, 1100), length=st.integers(40, 200), more=st.integers(0, 1200))
def test_more_of_a_load_never_makes_it_look_clean(seed, first, length, more):
    usual = (nightly if seed % 2 else idle)(5, seed)

    def status(start, stop):
        values = usual.copy()
        values[start:stop] = 99
        return scan(table("cpu", lambda _, v: v, values)).exit_status

    if status(first, first + length) == 1:
        assert status(first, first + length + more) == 1
        # Reaching back to the first samples, it leaves nothing to compare with.
        assert status(max(0, first - more), None) in ((1,) if first - more >= 60 else (1, 2))


@pytest.mark.parametrize("hosts", [1, 2, 13, 40])
def test_more_hosts_with_one_load_are_more_findings(hosts):
    rows = (f"{time},pc{host},{value}\n" for time, value in stamped(LOADED) for host in range(hosts))
    assert len({finding.id for finding in scan("time,host,cpu\n" + "".join(rows)).findings}) == hosts


def test_machines_with_one_name_are_judged_apart(tmp_path):
    quiet, loaded = FORMATS["sadf"](idle(3, seed=1)), FORMATS["sadf"](LOADED)
    assert_one_high_load(scan(quiet + loaded))
    for name, text in (("a", quiet), ("b", loaded), ("copy of b", loaded)):
        (tmp_path / name).write_text(text)
    assert [finding.source for finding in tocsin.scan(tmp_path).findings] == [str(tmp_path / "b")]


def test_daily_files_of_machines_with_one_name_are_joined_by_their_names(tmp_path):
    for name, values in (("db", idle(3, seed=1) + 60), ("web", idle(3))):
        header, *rows = FORMATS["sadf"](values).splitlines(keepends=True)
        for day in range(3):
            (tmp_path / f"{name}-{day}").write_text("".join([header, *rows[day * PER_DAY : (day + 1) * PER_DAY]]))
    assert tocsin.scan(tmp_path).exit_status == 0


def test_unnamed_machines_that_reach_full_load_together_have_different_ids():
    texts = (as_table(with_load(idle(3, seed), 600, points=200).clip(0, 100)) for seed in (0, 1))
    assert len({scan(text).findings[0].id for text in texts}) == 2


def test_a_performance_monitor_header_may_be_of_any_length():
    names = [rf"\\PC\Process({'x' * 200}{n})\Handle Count" for n in range(700)]
    header = ",".join(f'"{name}"' for name in ["(PDH-CSV 4.0) (UTC)(0)", *names, r"\\PC\Processor(_Total)\% Idle Time"])
    rows = (f"{time},{'1,' * len(names)}{100 - value}" for time, value in stamped(LOADED, "%m/%d/%Y %H:%M:%S.000"))
    assert len(header) > 1 << 17
    assert_one_high_load(scan("\n".join([header, *rows])))


def test_idle_seconds_become_the_load_of_the_machine():
    labels = {"__name__": "node_cpu_seconds_total", "instance": "desk:9100"}
    shares = {"idle": 100 - LOADED, "user": LOADED}
    results = [
        (labels | {"cpu": core, "mode": mode}, np.cumsum(3 * share)) for core in "01" for mode, share in shares.items()
    ]
    assert_one_high_load(scan(prometheus(*results)))


def test_infinities_are_gaps():
    assert_one_high_load(scan(prometheus(({"__name__": "cpu"}, [*LOADED[:9], "NaN", "+Inf", "-Inf", *LOADED[12:]]))))


@pytest.mark.parametrize("is_one_reply", [True, False])
def test_pages_with_one_id_are_one_series(is_one_reply):
    def page(samples, status):
        times, values = zip(*samples[::-1], strict=True)
        return {"Id": "m1", "Label": "CPUUtilization", "Timestamps": times, "Values": values, "StatusCode": status}

    pages = [page(stamped(LOADED)[590:], "PartialData"), page(stamped(LOADED)[:590], "Complete")]
    replies = [pages] if is_one_reply else [[each] for each in pages]
    assert_one_high_load(scan("\n".join(json.dumps({"MetricDataResults": each}, indent=1) for each in replies)))
    assert scan(json.dumps({"MetricDataResults": [pages[1] | {"StatusCode": "PartialData"}]})).exit_status == 2


def as_local_sar(date, clock, unit=""):
    rows = (f"{time}  all  {value:.2f}{unit}  {100 - value:.2f}{unit}" for time, value in stamped(LOADED, clock))
    banner = f"Linux 6.1.0 (web-1) \t{START.strftime(date)} \t_x86_64_\t(2 CPU)\n"
    return "\n".join([banner, f"{START.strftime(clock)}  CPU  %user  %idle", *rows, "平均値:  all  1.00  99.00"])


@pytest.mark.parametrize(
    "spelling",
    [
        ("%Y年%m月%d日", "%H時%M分%S秒"),
        ("%Y년 %m월 %d일", "%H시 %M분 %S초"),
        ("%d.%m.%Y", "%H.%M.%S"),
        ("%Y-%m-%d", "%H:%M:%S", "%"),
    ],
)
def test_sar_in_other_locales_and_for_humans(spelling):
    report = scan(as_local_sar(*spelling))
    assert_one_high_load(report)
    assert raised_at(report) == [600]


def test_a_row_of_sar_without_a_time_is_counted():
    (record,) = scan(as_local_sar("%Y-%m-%d", "%H:%M:%S").replace("07:05:00", "07:?", 1)).coverage
    assert (record.status, record.skipped) == ("partial", 1)


@pytest.mark.parametrize(
    ("zone", "start"), [("CET", "01:00:00Z"), ("JST", "17:00:00Z"), ("+03", "23:00:00Z"), ("CST", "02:00:00")]
)
def test_a_zone_name_counts_unless_it_is_ambiguous(zone, start):
    (finding,) = scan(FORMATS["sadf"](LOADED).replace("UTC", zone)).findings
    assert finding.start.partition("T")[2] == start


@pytest.mark.parametrize("decimals", [5, 10])
def test_serial_dates_are_days_since_1900(decimals):
    rows = (f"{46094 + n / PER_DAY:.{decimals}f},{value}\n" for n, value in enumerate(LOADED))
    assert raised_at(scan("time,cpu\n" + "".join(rows))) == [600]
