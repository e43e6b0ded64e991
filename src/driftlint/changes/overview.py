"""What the changes would do to logged traffic, in words and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from driftlint.changes.change import Place
from driftlint.changes.impact import Hits
from driftlint.core.privacy import is_stand_in
from driftlint.core.values import Json
from driftlint.core.wording import counted, listed, wrap

_MOST_ROWS = 10


@dataclass(frozen=True)
class Overview:
    worked: int  # the logged requests that the server accepted
    unjudged: int  # of those, the ones whose body is not known in full
    broken: Hits
    exposed: Hits
    refused: Mapping[Place, Hits]
    shows_clients: bool

    def as_json(self) -> Mapping[str, Json]:
        changes = [
            {
                "operation": operation,
                "in": part,
                "field": field if part else None,
                **self._json(hits),
            }
            for (operation, part, field), hits in self._ranked
        ]
        totals = {"accepted": self.worked, "touched": self.exposed.count, **self._json(self.broken)}
        return {"impact": {**totals, "changes": changes}}

    def as_lines(self, verbose: bool) -> list[str]:
        lines = wrap(self.headline)
        shown = self._ranked if verbose else self._ranked[:_MOST_ROWS]
        width = len(f"{self.broken.count:,}") + 2
        for (operation, _, field), hits in shown:
            who = senders(hits, self.shows_clients)
            text = ", ".join(filter(None, (operation, field and f"`{field}`"))) + who
            lines += wrap(text, f"{hits.count:{width},}  ", " " * (width + 2))
        if rest := len(self.refused) - len(shown):
            lines.append(f"{'':{width}}  and {counted(rest, 'more change')} (see --verbose)")
        return lines

    @property
    def headline(self) -> str:
        share = f"{self.broken.count:,}" if self.broken.count else "none"
        total = counted(self.worked, "logged request")
        who = senders(self.broken, self.shows_clients)
        text = f"The new version would refuse {share} of {total} that worked{who}."
        if self.unjudged == self.worked and not self.broken.count:
            text = f"The log holds the whole body of none of {total} that worked."
        elif self.unjudged:
            text += f" The bodies of {self.unjudged:,} could not be judged."
        if count := self.exposed.count:
            share = f"{count:,} {'more' if self.broken.count else 'of them'}"
            text += f" Breaking changes touch {share}{senders(self.exposed, self.shows_clients)}."
        return text

    @property
    def _ranked(self) -> list[tuple[Place, Hits]]:
        return sorted(self.refused.items(), key=lambda entry: (-entry[1].count, repr(entry[0])))

    def _json(self, hits: Hits) -> dict[str, Json]:
        names = {name: hits.clients[name] for name in _names(hits) if self.shows_clients}
        return {"refused": hits.count, "clients": len(hits.clients), "client_requests": names}


def senders(hits: Hits, shows_clients: bool) -> str:
    """Such as ", from 2 clients (ios-4.2, web)". Nothing, if the log names no client."""
    if not hits.clients:
        return ""
    names = _names(hits) if shows_clients else []
    others = len(hits.clients) - len(names[:3])
    shown = listed([*names[:3], *([f"{others:,} more"] if others else [])])
    count = ("over " if hits.has_more_clients else "") + counted(len(hits.clients), "client")
    return f", from {count} ({shown})" if names else f", from {count}"


def _names(hits: Hits) -> list[str]:
    public = (name for name in hits.clients if not is_stand_in(name))
    return sorted(public, key=lambda name: (-hits.clients[name], name))
