"""A zone with summer time, which unlike a `ZoneInfo` needs no database on the machine."""

from __future__ import annotations

from datetime import datetime, timedelta, tzinfo


class Seasonal(tzinfo):
    def utcoffset(self, moment: datetime | None) -> timedelta:
        return timedelta(hours=1) + self.dst(moment)

    def dst(self, moment: datetime | None) -> timedelta:
        return timedelta(hours=1 if moment and 4 <= moment.month <= 10 else 0)

    def tzname(self, moment: datetime | None) -> str:
        return "Seasonal"
