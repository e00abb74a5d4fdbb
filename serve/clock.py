"""The time in a time zone.

tooltune run clock --out runs/clock
tooltune serve runs/clock
python serve/clock.py "What time is it in Tokyo?"
"""

from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from tooltune.agent.console import run_console
from tooltune.errors import format_suggestion


def get_time(timezone: str | None = None) -> dict[str, Any]:
    """Get the current time and date in a time zone.

    Args:
        timezone: An IANA time zone, such as Asia/Seoul. Omit it for the user's own.
    """
    now = datetime.now(_find_zone(timezone)) if timezone else datetime.now().astimezone()
    return {
        "timezone": str(now.tzinfo) if timezone else "local",
        "time": f"{now:%H:%M}",
        "weekday": f"{now:%A}",
        "date": f"{now:%Y-%m-%d}",
    }


def _find_zone(name: str) -> ZoneInfo:
    """Match an IANA name or its city, ignoring case. `name` never reaches the file system."""
    key = name.strip().replace(" ", "_").lower()
    if key not in _load_zones():
        raise ValueError(
            f"unknown time zone: {name}{format_suggestion(name, available_timezones())}"
        )
    return ZoneInfo(_load_zones()[key])


@cache
def _load_zones() -> dict[str, str]:
    # Only cities: the last part of Etc/GMT+9 or US/Central would name another zone.
    names = sorted(available_timezones())
    regions = "Africa/ America/ Asia/ Atlantic/ Australia/ Europe/ Indian/ Pacific/".split()
    cities = {n.rpartition("/")[2].lower(): n for n in names if n.startswith(tuple(regions))}
    return cities | {name.lower(): name for name in names}


if __name__ == "__main__":
    run_console([get_time], __doc__)
