"""Times in the spellings that programs and people use.

polars reads the ISO-like ones. The grammar here is for the rest, where the libraries did worse on 50,000 times in each
of five spellings. polars' own inference read one of the five: it fails on month names, AM and PM, two-digit years and
the month first. dateutil took 30 times as long, and as it settles day and month for each cell alone, it gave a quarter
of a day-first column the wrong date.
"""

from datetime import timedelta

import polars as pl

from tocsin.errors import InputError
from tocsin.options import DateOrder

_NAIVE = pl.Datetime("us")
_UTC = pl.Datetime("us", "UTC")
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"({'|'.join(_MONTH_NAMES)})[a-z]*\\.?"
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", ""),
    (rf"^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]*{_MONTH}[ ,/-]*(\d{{4}}|\d\d)", "${3}-${2}-${1}"),
    (rf"^{_MONTH} +(\d\d?) +(\d\d?:[\d:.]+)( +[a-z]{{3,5}})? +(\d{{4}})$", "${5}-${1}-${2} ${3}${4}"),
    (rf"^{_MONTH}[ /-]*(\d\d?)(?:st|nd|rd|th)?[ ,/-]+(\d{{4}}|\d\d)", "${3}-${1}-${2}"),
    (r"^(\d{4})(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"),
)
_FIELDS = (
    r"^(?P<a>\d{1,4})(?P<mark>[-/.年년]) ?(?P<b>\d\d?|[a-z]{3})[-/.月월] ?(?P<c>\d{1,4})[日일.]?"
    r"(?:(?:[t_]|[ ,@]+(?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.? ?m\.?)?)?"
    r"\s*(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?)(?: utc)?$"
)
_FAST_FORMATS = (
    ("%Y-%m-%d %H:%M:%S%.f", _NAIVE),
    ("%Y-%m-%dT%H:%M:%S%.f", _NAIVE),
    ("%Y/%m/%d %H:%M:%S%.f", _NAIVE),
    ("%Y-%m-%dT%H:%M:%S%.f%#z", _UTC),
)
_LAST_EPOCH_SECOND = 1e10
_SPREADSHEET_DAYS_TO_1970 = 25_569
_ZONE_NAME = r"([ t_]\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?) +([a-z]{3,5})$"
# Only abbreviations that the time zone database gives one meaning. CST, IST and PST each have several.
_ZONE_OFFSETS = {
    name: offset
    for offset, names in {
        "+00": "utc gmt wet",
        "+01": "cet met bst west wat",
        "+02": "cest mest eet sast cat",
        "+03": "eest msk eat",
        "+08": "hkt awst",
        "+09": "jst kst",
        "+10": "aest",
        "+11": "aedt",
        "+12": "nzst",
        "+13": "nzdt",
        "-04": "edt",
        "-05": "est",
        "-06": "mdt",
        "-07": "mst",
    }.items()
    for name in names.split()
}


class AmbiguousDatesError(InputError):
    """Nothing in the file tells whether the day or the month comes first."""


def parse_times(
    column: pl.Series, zone: str | None = None, order: DateOrder | None = None, *, spreadsheet: bool = False
) -> pl.Series:
    """Strings or epoch numbers as microsecond datetimes, null where there is no time.

    The result is in UTC where the text or `zone` gives a zone, and has no zone otherwise. A number such as
    46095.25 may be a spreadsheet's count of days, or the seconds since a capture began: `spreadsheet` says the former.
    """
    if column.dtype.is_numeric():
        return from_epoch(column)
    times = _from_serial(column) if _is_serial(column, spreadsheet) else _parse_text(column, zone, order)
    return (localise(times, zone) if zone and times.dtype == _NAIVE else times).alias(column.name)


def from_epoch(column: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size."""
    values = column.cast(pl.Float64).fill_nan(None)
    typical = abs(float(values.median() or 0))  # type: ignore[arg-type]
    per_second = next((unit for unit in (1, 1e3, 1e6) if typical < unit * _LAST_EPOCH_SECOND), 1e9)
    seconds = values / per_second
    micros = (seconds * 1e6).round().set((seconds < 0) | (seconds > _LAST_EPOCH_SECOND), None)
    return micros.cast(pl.Int64).cast(_UTC)


def localise(times: pl.Series, zone: str) -> pl.Series:
    """Wall-clock times in `zone` as UTC. In the hour that a clock change repeats, file order decides."""
    if times.is_empty():  # Polars panics on it.
        return times.dt.replace_time_zone("UTC")
    wall = pl.col("wall")
    repeated = pl.when(wall <= wall.cum_max().shift()).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    local = pl.coalesce(
        (wall + timedelta(hours=hours)).dt.replace_time_zone(zone, ambiguous=repeated, non_existent="null")
        for hours in (0, 1)
    )
    return pl.DataFrame({"wall": times}).select(local.dt.convert_time_zone("UTC")).to_series()


def _is_serial(column: pl.Series, is_likely: bool) -> bool:
    probe = column.drop_nulls().head(100)
    if 10 * probe.str.contains(r"^[3-5]\d{4}([.,]\d+)?$").sum() <= 9 * len(probe):
        return False
    if is_likely:
        return bool(probe.str.contains(r"[.,]\d*[1-9]").any())
    # No clock gives seconds to ten decimals.
    return bool(2 * probe.str.contains(r"[.,]\d{10}").sum() > len(probe))


def _from_serial(column: pl.Series) -> pl.Series:
    """Days since the end of 1899, on the wall clock. They are rounded, so 08:07:45 must not become 08:07:44.999."""
    days = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    decimals = 3 if column.str.contains(r"[.,]\d{9}").any() else 0
    return from_epoch(((days - _SPREADSHEET_DAYS_TO_1970) * 86_400).round(decimals)).dt.replace_time_zone(None)


def _without_zone_names(text: pl.Series) -> pl.Series:
    """Offsets in their place. If any name is unknown or ambiguous, the times are taken as local ones."""
    names = text.str.extract(_ZONE_NAME, 2)
    # Go and git write the name after the offset, where it adds nothing.
    bare = text.str.replace(_ZONE_NAME, "${1}").str.replace(r"([-+]\d{4}) [a-z]{3,5}$", "${1}")
    if not names.drop_nulls().is_in(list(_ZONE_OFFSETS)).all():
        return bare
    return bare + names.replace_strict(_ZONE_OFFSETS, default="").fill_null("")


def _parse_text(column: pl.Series, zone: str | None, order: DateOrder | None) -> pl.Series:
    filled = len(column) - column.null_count()
    probe = column.drop_nulls().head(50)
    if 2 * probe.str.contains(r"^\d+([.,]\d*)?([eE]\+?\d+)?$").sum() > len(probe) and not _is_compact(probe):
        return from_epoch(column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    if probe.str.contains(r"^\d{4}").all():
        for pattern, dtype in _FAST_FORMATS:
            if probe.str.strptime(dtype, pattern, strict=False).null_count() == 0:
                times = column.str.strptime(dtype, pattern, strict=False, cache=False)
                if len(times) - times.null_count() == filled:
                    return times
    return _parse_fields(column, zone, order)


def _is_compact(probe: pl.Series) -> bool:
    return bool(probe.str.contains(r"^(19|20)\d{12}$").all())


def _parse_fields(column: pl.Series, zone: str | None, order: DateOrder | None) -> pl.Series:
    text = column.str.to_lowercase().str.strip_chars()
    if text.str.contains(r"[a-z]{3}|^\d{8}").any():
        for pattern, replacement in _REWRITES:
            text = text.str.replace(pattern, replacement)
        text = _without_zone_names(text)
    fields = text.str.extract_groups(_FIELDS).struct.unnest()
    day_first, month_first = (_assemble(fields, day_first=first) for first in (True, False))
    if order is None:
        order = _settle_order(column, fields, day_first, month_first)
    wall = day_first if order == "day-first" else month_first
    zoned = fields["zone"].fill_null("") != ""
    if not zoned.any():
        return wall
    minutes = _number("zone_hours") * 60 + _number("zone_minutes")
    offset = fields.select(pl.duration(minutes=pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)))
    universal = (wall - offset.to_series()).dt.replace_time_zone("UTC")
    return universal.zip_with(zoned, localise(wall, zone or "UTC"))


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)


def _assemble(fields: pl.DataFrame, *, day_first: bool) -> pl.Series:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = (a.str.len_bytes() == 4) | b.is_in(_MONTH_NAMES)
    named_month = b.replace(_MONTH_NAMES, [str(number) for number in range(1, 13)])
    year = pl.when(year_first).then(a).otherwise(c).cast(pl.Int32, strict=False)
    year = pl.when(year < 70).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month = pl.when(year_first).then(named_month).otherwise(b if day_first else a)
    day = pl.when(year_first).then(c).otherwise(a if day_first else b)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    hour, minute, second = _number("hour"), _number("minute"), _number("second")
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    micros = pl.col("fraction").str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64, strict=False).fill_null(0)
    moment = date.cast(_NAIVE) + pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=micros)
    return fields.select(pl.when((hour <= 24) & (minute < 60) & (second <= 60)).then(moment)).to_series()


def _settle_order(column: pl.Series, fields: pl.DataFrame, day_first: pl.Series, month_first: pl.Series) -> DateOrder:
    if day_first.null_count() != month_first.null_count():
        return "day-first" if day_first.null_count() < month_first.null_count() else "month-first"
    differs = (day_first != month_first).fill_null(value=False)
    # No locale writes the month first with dots.
    if not differs.any() or (fields["mark"].filter(differs) == ".").all():
        return "day-first"
    # A log that runs through midnight goes on to the next day, not to the next month.
    if fields["hour"].n_unique() > 1:
        day_gap, month_gap = (times.dt.date().unique().sort().diff().max() for times in (day_first, month_first))
        if day_gap != month_gap and timedelta(days=1) in (day_gap, month_gap):
            return "day-first" if day_gap == timedelta(days=1) else "month-first"
    raise AmbiguousDatesError(
        f"the date in {column.filter(differs)[0]!r} could be day-first or month-first; "
        "pass --dates day-first or --dates month-first"
    )
