"""Clock times: as users give them, as recorders put them in names, and as they are shown."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from vidrpca.core.errors import VidrpcaError

CLOCK_SOURCES = {
    "option": "--clock",
    "name": "the file's name",
    "container": "the file's creation time",
    "dav": "the recording's own dates",
    "exif": "each photo's EXIF",
    "system": "this machine's clock",
}
_FIELDS = {"Y": "[0-9]{4}", "j": "[0-9]{3}"} | dict.fromkeys("ymdHIMS", "[0-9]{2}")
_FIELDS |= {"b": "[A-Za-z]{3}", "p": "[AaPp][Mm]", "z": "(?:Z|[+-][0-9]{2}:?[0-9]{2})"}
_IN_NAME = re.compile(
    r"(?<![0-9])(?P<date>(?:199|20[0-9])[0-9]([-_.]?)[0-9]{2}\2[0-9]{2})"
    r"(?:(?P<iso>T)|[ _-]*(?:at )?)"
    r"(?P<time>[0-9]{2}[-_.:h]?[0-9]{2}[-_.:m]?[0-9]{2})(?:[0-9]{3})?(?![0-9])"
    # After a dash comes the recording's end, more often than a zone.
    r"(?P<zone>Z|(?(iso)[+-]|\+)[0-9]{2}:?[0-9]{2}(?![0-9]))?(?!\s?[AP]M\b)"
)


def is_pattern(clock: object) -> bool:
    return isinstance(clock, str) and "%" in clock


def check_clock(clock: str | datetime | None) -> None:
    """Refuse what is neither a time nor a pattern that gives one."""
    if not is_pattern(clock):
        given_time(clock)
        return
    fields = re.findall("%(.?)", str(clock))
    used = set(fields)
    is_whole = used & {*"Yy"} and used & {*"dj"} and used & {*"mbj"} and used & {*"HI"}
    if not is_whole or len(used) < len(fields) or not used <= _FIELDS.keys():
        known = " ".join(f"%{field}" for field in _FIELDS)
        raise VidrpcaError(f"a clock pattern needs a date and an hour, with each of {known} once")


def given_time(clock: str | datetime | None) -> datetime | None:
    """None for a pattern."""
    if isinstance(clock, datetime | None) or is_pattern(clock):
        return clock if isinstance(clock, datetime) else None
    with suppress(ValueError, TypeError):
        if re.search("[0-9][T ][0-9]", clock):
            return datetime.fromisoformat(clock)
    raise VidrpcaError(
        f"clock must be a time such as 2027-01-31T22:00:00, or a pattern with %, not {clock!r}"
    )


def time_by_pattern(path: Path, pattern: str) -> datetime | None:
    """The pattern may span folders. The match nearest to the file's own name counts."""
    parts = re.split("%(.)", pattern)
    shape = "".join(_FIELDS[p] if i % 2 else re.escape(p) for i, p in enumerate(parts))
    whole = path.absolute().as_posix().split("/")
    for depth in range(1, len(whole) + 1):
        for text in re.findall(f"(?<![0-9]){shape}", "/".join(whole[-depth:])):
            with suppress(ValueError):
                return datetime.strptime(text, pattern)
    return None


def time_in_name(name: str) -> datetime | None:
    """The first date and time in it. Only year, month, day is taken: other orders are ambiguous."""
    for match in _IN_NAME.finditer(name):
        date, time = (re.sub("[^0-9]", "", match[part]) for part in ("date", "time"))
        with suppress(ValueError):
            return datetime.fromisoformat(f"{date}T{time}{match['zone'] or ''}")
    return None


def iso(clock: datetime | None) -> str | None:
    return clock.isoformat(timespec="milliseconds") if clock else None


def shown_time(clock: datetime | None, seconds: float) -> str:
    """For a caption: the clock time, or else the time from the input's start."""
    if clock:
        return clock.isoformat(" ", "seconds")
    minutes, whole = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole:02}"
