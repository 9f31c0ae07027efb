"""Reads an instant in any spelling that can mean only one thing."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from ripplecast.events import MAX_SECONDS_AHEAD
from ripplecast_ingest.formats.fields import Scalar, bad_value, missing

LAST_SECOND = 1e10
"""The year 2286. A larger number is in a finer unit than seconds."""

# The year 1980. Without this floor, 202401021030 would pass for milliseconds in 1976.
_FIRST_FINE_SECOND = 315_532_800
_UNITS_PER_SECOND = (10**3, 10**6, 10**9)
_DIGITS_OF_A_SECOND = 10

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {
    spelling: f"{number:02}"
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
}
_LONGEST_SPELLING = 80
_NUMBER = re.compile(r"[+-]?(?P<digits>\d+\.?\d*)(?P<exponent>e[+-]?\d+)?", re.ASCII)
# Narrower than `fromisoformat`, which reads "2024-01-31 10.30" as 0.3 s past ten.
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?(?:Z|[+-][\d:]{2,5})?)?")
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\.0")
_SWAPPABLE = re.compile(r"\d{1,2}[-/. ]+\d{1,2}[-/. ]+\d{2,4}")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat |\b)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?(?!\d)"
)
_DATES = (
    re.compile(r"(?P<year>\d{4}) (?P<month>\d{1,2}|[a-z]+) (?P<day>\d{1,2})"),
    re.compile(r"(?P<day>\d{1,2})(?:st|nd|rd|th)? ?(?P<month>[a-z]+) ?(?P<year>\d{4})"),
    re.compile(r"(?P<month>[a-z]+) (?P<day>\d{1,2})(?:st|nd|rd|th)? (?P<year>\d{4})"),
)


def parse_time(value: object, field: str = "time") -> float:
    """Unix seconds from a number (s, ms, µs or ns) or a date. A date without a zone is in UTC."""
    if isinstance(value, str):
        return _from_text(value.strip(), field)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_number(value, field)
    if isinstance(value, datetime):
        return _from_text(value.isoformat(), field)
    if value is None:
        raise missing(field)
    raise bad_value(field, value, "use Unix seconds or ISO 8601")


def spells_a_date(seconds: float) -> bool:
    """Whether a number that was read as a moment in 1970 is also a date such as 20240102."""
    return _DATE_AS_NUMBER.fullmatch(str(float(seconds))) is not None


def required_time(value: Scalar, field: str, now: float) -> float:
    """Like `parse_time`, but refuses a time in the future, which would drag the stream's clock along."""
    seconds = parse_time(value, field)
    if seconds > now + MAX_SECONDS_AHEAD:
        raise bad_value(field, value, f"over {MAX_SECONDS_AHEAD / 60:.0f} minutes in the future")
    return seconds


def optional_time(value: Scalar, field: str, now: float) -> float | None:
    return None if value is None or value == "" else required_time(value, field, now)


def _from_number(number: float, field: str) -> float:
    if 0 <= number < LAST_SECOND:
        return float(number)
    for units in _UNITS_PER_SECOND:
        if _FIRST_FINE_SECOND * units <= number < LAST_SECOND * units:
            return number / units
    raise bad_value(field, number, "not a Unix time in seconds, milliseconds, microseconds or nanoseconds")


# Tweets of one second share a date, and so do the retweets of one tweet.
@lru_cache(maxsize=2**14)
def _from_text(text: str, field: str) -> float:
    if not text:
        raise missing(field)
    if len(text) > _LONGEST_SPELLING:
        raise bad_value(field, text, "too long for a time")
    if text.isdecimal():
        return _from_number(int(text), field)
    if number := _NUMBER.fullmatch(text.lower()):
        digits = len(number["digits"].replace(".", ""))
        if number["exponent"] and digits < _DIGITS_OF_A_SECOND and float(text) >= _FIRST_FINE_SECOND:
            raise bad_value(field, text, "rounded, as spreadsheets do; export the column with all its digits")
        return _from_number(float(text), field)
    try:
        moment = _from_date(text)
    except (ValueError, KeyError):
        if _SWAPPABLE.search(_CLOCK.sub("|", text.lower())) and not re.match(r"\d{4}", text):
            # 13/02/2024 is refused too, or only some of a file's days would be read.
            raise bad_value(field, text, "day and month could swap in this form; use YYYY-MM-DD") from None
        raise bad_value(field, text, "use Unix seconds or ISO 8601, such as 2024-01-31T09:30:00Z") from None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not 0 <= seconds < LAST_SECOND:
        raise bad_value(field, text, "before 1970" if seconds < 0 else "far in the future")
    return seconds


def _from_date(text: str) -> datetime:
    # Twitter's "Sat Dec 19 16:01:35 +0000 2009" is sliced, as it is in every tweet once or twice.
    if len(text) == 30 and text[19:26] == " +0000 " and (month := _MONTHS.get(text[4:7].lower())):
        return datetime.fromisoformat(f"{text[26:]}-{month}-{text[8:10]}T{text[11:19]}Z")
    return datetime.fromisoformat(text if _ISO.fullmatch(text) else _respell_as_iso(text.lower()))


def _respell_as_iso(text: str) -> str:
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    words = re.sub(r"[-/.,\s]+", " ", _WEEKDAY.sub("", rest)).strip()
    for form in _DATES:
        if date := form.fullmatch(words):
            month = date["month"] if date["month"].isdecimal() else _MONTHS[date["month"]]
            return f"{date['year']}-{month:0>2}-{date['day']:0>2}T{_iso_clock(clock) if clock else '00:00'}"
    raise ValueError(text)


def _iso_clock(clock: re.Match[str]) -> str:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(clock[0])
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    return f"{hour:02}:{clock['minute']}:{clock['second'] or '00'}{clock['offset'] or ''}"
