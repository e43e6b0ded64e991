"""From paths to exchanges."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from driftlint.config import LogFields
from driftlint.core.errors import UnusableInput
from driftlint.core.exchange import Exchange
from driftlint.traffic.account import NOT_A_REQUEST, TORN, Account
from driftlint.traffic.bodies import decode_body
from driftlint.traffic.json_text import parse

Progress = Callable[[int, int | None], None]


def read_traffic(
    paths: Sequence[str], fields: LogFields, account: Account, progress: Progress | None = None
) -> Iterator[Exchange]:
    found = False
    for path in paths:
        for exchange in _read_file(path, account):
            found = True
            yield exchange
    if not found:
        raise UnusableInput(f"{', '.join(paths)}: holds no request. Check the path.")


def _read_file(path: str, account: Account) -> Iterator[Exchange]:
    try:
        file = Path(path).open(encoding="utf-8-sig", errors="replace")  # noqa: SIM115
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}. Check the path.") from None
    with file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                record = parse(line)
            except ValueError:
                account.skipped[TORN] += 1
                continue
            if type(record) is not dict or "method" not in record or "path" not in record:
                account.skipped[NOT_A_REQUEST] += 1
                continue
            sent, received = (
                {name.lower(): value for name, value in record[key].items()}
                if key in record
                else None
                for key in ("request_headers", "response_headers")
            )
            time = record.get("timestamp")
            yield Exchange(
                path,
                number,
                record["method"].upper(),
                record["path"],
                record.get("status"),
                decode_body(record.get("request_body"), (sent or {}).get("content-type")),
                decode_body(record.get("response_body"), (received or {}).get("content-type")),
                sent,
                received,
                datetime.fromisoformat(time).timestamp() if time else None,
                record.get("client"),
                record.get("duration_ms"),
            )
