"""Tables and times as people save them."""

import csv
import io
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.errors import InputError
from tocsin.intake.layout import find_layout
from tocsin.intake.source import Source
from tocsin.intake.tables import numbers, read_table
from tocsin.intake.times import localise, parse_times

words = st.text(st.sampled_from('ab é,;"\n'), min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(
    rows=st.lists(st.tuples(st.integers(0, 999).map(str), words, words), min_size=6, max_size=20),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [["Weekly export"], []], [["Weekly export", "", ""]]]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, encoding, title, line_end):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([*title, ["n", "one", "two"], *rows, []])
    source = Source("table", text.getvalue().encode(encoding))
    table = read_table(source, find_layout(source))
    assert (table.columns, table.rows()) == (["n", "one", "two"], rows)


def test_a_row_with_too_many_cells_is_not_cut_silently():
    source = Source("table", b"a,b\n" + b"1,2\n" * 9 + b"1,2,3\n")
    with pytest.raises(InputError, match="more cells"):
        read_table(source, find_layout(source))


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,5", "1.234,25", "8,57E-05"], ";", [1.5, 1234.25, 8.57e-5]),
        (["1,234", "12"], ";", [1.234, 12]),
        (["1,234", "12"], ",", [1234, 12]),
        (["1,234.5", "7 %", "1 000", "−2", "n/a"], "\t", [1234.5, 7, 1000, -2, None]),
    ],
)
def test_the_column_settles_its_decimal_mark(cells, separator, expected):
    assert numbers(pl.Series(cells), separator).to_list() == expected


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(InputError, match="1,234"):
        numbers(pl.Series(["1,234"]), "\t")


@given(
    start=st.datetimes(datetime(2002, 1, 1), datetime(2060, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
    pattern=st.sampled_from(
        [
            *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"),
            *("%d.%m.%y %H:%M:%S", "%d %b %Y %H:%M:%S", "%B %d, %Y %H:%M:%S", "%a %b %d %H:%M:%S %Y", "%Y%m%d%H%M%S"),
        ]
    ),
)
def test_what_strftime_writes_is_read_back(start, pattern):
    moments = [start + timedelta(hours=7 * step) for step in range(8)]
    assert parse_times(pl.Series([moment.strftime(pattern) for moment in moments])).to_list() == moments


def test_dates_that_could_be_either_name_the_option():
    column = pl.Series(["01/02/2026 10:00", "01/02/2026 11:00"])
    with pytest.raises(InputError, match="--dates"):
        parse_times(column)
    assert parse_times(column, order="day-first")[0] == datetime(2026, 2, 1, 10)


@pytest.mark.parametrize(
    "text", ["1772352000", "1772352000000", "2026-03-01T09:00:00+01:00", "2026-03-01 08:00:00 UTC"]
)
def test_a_time_with_a_zone_ignores_the_option(text):
    assert parse_times(pl.Series([text]), "Asia/Tokyo")[0] == datetime(2026, 3, 1, 8, tzinfo=UTC)


def test_no_times_can_be_given_a_zone():
    assert localise(pl.Series(dtype=pl.Datetime("us")), "Europe/Berlin").dtype == pl.Datetime("us", "UTC")


def test_the_repeated_hour_of_a_clock_change_runs_on():
    wall = pl.Series([f"2026-10-25 {clock}:00" for clock in ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00")])
    assert set(parse_times(wall, "Europe/Berlin").diff().drop_nulls()) == {timedelta(minutes=30)}
