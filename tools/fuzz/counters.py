"""Performance Monitor, sar, sadf, Prometheus, CloudWatch and plain tables, with their times and numbers."""

from tools.fuzz._reading import assess, starts_of


def exercise(data: bytes) -> None:
    assess("metrics", data, learn=1)


def seeds():
    yield from starts_of("metrics/perfmon/e*", "metrics/sar/*", "metrics/prometheus/e*", "metrics/nab_cpu/realKnown*/*")
    yield b'{"data":{"resultType":"matrix","result":[{"metric":{"__name__":"a_total"},"values":[[1,"1"],[2,"3"]]}]}}'
    yield b'{"Label":"CPUUtilization","Datapoints":[{"Timestamp":"2026-03-01T00:00:00Z","Average":1.5}]}'
    yield b'{"MetricDataResults":[{"Label":"a","Timestamps":[1772000000],"Values":[1.5]}]}'
    yield b'{"sysstat":{"hosts":[{"nodename":"a","statistics":[{"timestamp":{"date":"2026-03-01","time":"10:00:00"},"c":[{"cpu":"all","idle":1}]}]}]}}'  # noqa: E501
    yield b"Title\n\nhost;date;time;cpu\na;13.03.2026;10:00;1,5\nb;13.03.2026;10:00;2,5\na;5 Mar 2026;1:05 PM;3\n"
