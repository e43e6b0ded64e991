"""The times that `--since` and `--until` name."""

import re
import time
from datetime import UTC, datetime

from driftlint.core.errors import UnusableInput

_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def read_time(text: str | None, option: str) -> float | None:
    """An age counts back from now. A time is UTC unless it has a zone, and today unless a date."""
    if text is None:
        return None
    text = text.strip()
    if re.fullmatch(r"(\d+(\.\d+)?[smhdw])+", text):
        ages = re.findall(r"([\d.]+)(\w)", text)
        return time.time() - sum(float(amount) * _UNIT_S[unit] for amount, unit in ages)
    if re.fullmatch(r"\d\d:\d\d(:\d\d)?", text):
        text = f"{datetime.now(UTC).date()}T{text}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        remedy = "Give a time such as 2026-02-03T02:00 or 02:00 (today, UTC), or an age such as 2h."
        raise UnusableInput(f"{option} {text}: not understood. {remedy}") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
