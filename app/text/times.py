"""Dates and times as people type them. One without a zone is in the site's zone."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from app.errors import InvalidInputError
from app.text.names import name_key
from app.text.numbers import Locate

# Outside these lies the epoch of a clock that was never set, or a slip of the finger.
YEARS = range(1902, 2999)
HOW_TO_WRITE = "Write times as 2027-01-02 08:30, with a zone if it is not the site's."

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TYPED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/.年 ]) ?"
    r"(?P<second>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,月 ] ?(?P<third>\d{1,4})[日号.]?"
    r"(?:,?[ t_]?(?P<noon_first>上午|下午)? ?(?<!\d)(?P<hour>\d{1,2})[:h时点.](?P<minute>\d\d)分?"
    r"(?:[:.]?(?P<seconds>\d\d(?:[.,]\d+)?)秒?)?(?: ?(?P<noon>[ap])\.?m\.?)?"
    r" ?\(?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?\)?)?"
)


@dataclass(frozen=True)
class TypedTime:
    """`moment` is in UTC. For a date without a time of day, it is that day's start at the site."""

    moment: datetime
    whole_day: bool = False


def site_zone() -> tzinfo | None:
    """The zone that OVERTONE_TIMEZONE names. None is the machine's, as `astimezone` takes it."""
    if not (name := os.environ.get("OVERTONE_TIMEZONE", "").strip()):
        return None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InvalidInputError(
            "OVERTONE_TIMEZONE is {name!r}, which is not a time zone.",
            "Use a name such as Asia/Shanghai or Europe/Berlin.",
            code="bad_time_zone",
            name=name,
        ) from error


def in_utc(moment: datetime) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=site_zone())).astimezone(UTC)


def at_site(moment: datetime) -> datetime:
    """`moment` as the site's clocks show it."""
    return moment.astimezone(site_zone())


def parse_time(text: str, field: str = "The time") -> datetime:
    """One time, in UTC. Raises if it is none, or if its day and month could be swapped."""
    if (typed := read_times([text], lambda _: field)[0]) is None:
        raise InvalidInputError("{name} is empty.", HOW_TO_WRITE, code="empty_time", name=field)
    return typed.moment


def stated_time(text: str) -> datetime | None:
    """The time that an instrument's file states. None if it is unclear, or is only a date."""
    readings = set(_readings(text)) - {None}
    typed = readings.pop() if len(readings) == 1 else None
    return typed.moment if typed and not typed.whole_day else None


def read_times(column: Sequence[str], locate: Locate) -> list[TypedTime | None]:
    """A column's times, None where it is blank. Day and month have one order throughout."""
    readings = {text: _readings(text) for text in set(column) if text}
    orders = {0, 1}
    for index, text in enumerate(column):
        if text and not (orders := {order for order in orders if readings[text][order]}):
            if any(readings[text]):
                raise InvalidInputError(
                    "{place} holds {text!r}, which has day and month in another order "
                    "than the dates "
                    "before it.",
                    HOW_TO_WRITE,
                    code="mixed_date_orders",
                    place=locate(index),
                    text=text,
                )
            raise InvalidInputError(
                "{place} holds {text!r}, which is not a date.",
                HOW_TO_WRITE,
                code="bad_date",
                place=locate(index),
                text=text,
            )
    for index, text in enumerate(column):
        if text and len({readings[text][order] for order in orders}) > 1:
            raise InvalidInputError(
                "{place} holds {text!r}, in which either number could be the month, and no other "
                "date settles it.",
                HOW_TO_WRITE,
                code="ambiguous_date",
                place=locate(index),
                text=text,
            )
    return [readings[text][min(orders)] if text else None for text in column]


def _readings(text: str) -> tuple[TypedTime | None, TypedTime | None]:
    """With the day first, and with the month first."""
    day_first = _read(text, True)
    return day_first, day_first if text[:4].isdigit() else _read(text, False)


def _read(text: str, day_first: bool) -> TypedTime | None:
    try:
        if len(text) < 80 and (match := _TYPED.fullmatch(name_key(text))):
            moment, whole_day = _from_parts(match, day_first), match["hour"] is None
        else:
            moment, whole_day = datetime.fromisoformat(text.strip()), len(text.strip()) <= 10
    except ValueError:
        return None
    return TypedTime(in_utc(moment), whole_day) if moment.year in YEARS else None


def _from_parts(match: re.Match[str], day_first: bool) -> datetime:
    """Raises ValueError for parts that make no time."""
    first, second, third = match.group("first", "second", "third")
    if first.isdigit() and (len(first) == 4 or match["mark"] == "年"):
        year, month, day = first, second, third
    # Only those who put the day first write dates with dots.
    elif first.isdigit() and (day_first or second.isalpha() or match["mark"] == "."):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    hour = int(match["hour"] or 0)
    if (noon := match["noon"] or match["noon_first"]) and hour <= 12:
        hour = hour % 12 + (12 if noon in ("p", "下午") else 0)
    zone = UTC if match["utc"] else None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    seconds, _, fraction = (match["seconds"] or "0").replace(",", ".").partition(".")
    return datetime(
        int(year) if len(year) != 2 else int(year) + (2000 if year < "69" else 1900),
        int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1,
        int(day),
        hour,
        int(match["minute"] or 0),
        int(seconds),
        int(fraction[:6].ljust(6, "0")),
        zone,
    )
