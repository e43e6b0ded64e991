"""How `fuzz` and `replay` reach a server."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from driftlint.api.contracts import open_contract
from driftlint.api.options import Options
from driftlint.config import Api
from driftlint.core.errors import UnusableInput
from driftlint.documents.sources import is_url
from driftlint.live.client import Budget, Server, Stopped, Wire
from driftlint.live.credentials import read_headers
from driftlint.live.safety import Selection
from driftlint.spec import Contract, load_contract


@dataclass(frozen=True)
class Connection:
    headers: Sequence[str] = ()  # "Name: value"; DRIFTLINT_HEADER_* variables are added
    include: Sequence[str] = ()  # operations to call although they may change the server
    exclude: Sequence[str] = ()
    max_requests: int = 1500
    timeout: float = 30  # seconds, for a whole exchange
    dry_run: bool = False

    @property
    def selection(self) -> Selection:
        return Selection(self.include, self.exclude)

    def servers(self, *urls: str) -> list[Server]:
        if self.max_requests < 1 or not 0 < self.timeout <= 86_400:
            raise UnusableInput("--max-requests and --timeout must be above 0.")
        headers, budget = read_headers(self.headers), Budget(self.max_requests)
        return [Server(url, headers, self.timeout, budget) for url in urls]


def contract_for(api: Api, server: Server, connection: Connection, options: Options) -> Contract:
    """A remote `$ref` is never fetched, and the user's headers go to the server's origin alone."""

    def fetch(url: str) -> bytes:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}".lower()
        headers = server.headers if origin == server.origin else {}
        folder, _, name = parts.path.rpartition("/")
        host = Server(origin + folder, headers, connection.timeout, Budget(8))
        target = f"/{name}?{parts.query}" if parts.query else f"/{name}"
        try:
            answer = host.send(Wire("GET", target))
        except Stopped as stop:
            raise UnusableInput(f"{origin}{parts.path}: {stop}. Give a local copy.") from None
        if answer.status != 200 or answer.mishap:
            cause = answer.mishap or f"the server answers {answer.status}"
            raise UnusableInput(f"{origin}{parts.path}: {cause}. Check the address and --header.")
        return answer.content

    if not is_url(api.spec):
        return open_contract(api, options)
    return load_contract(api.spec, read=lambda _: fetch(api.spec))
