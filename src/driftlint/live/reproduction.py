"""The command that shows a finding again."""

from collections.abc import Sequence

from driftlint.core.claim import Evidence
from driftlint.live.bench import Bench
from driftlint.live.request import leaves_of, put
from driftlint.live.wire import curl, encode

_STAND_IN = "FROM-THE-LOG"


def reproduction(benches: Sequence[Bench], evidence: Sequence[Evidence]) -> str | None:
    """Logged values that the request could not do without are left for the reader to fill in."""
    places = [each.at for each in evidence if each.witness == "server"]
    for bench in benches if places else ():
        for trial in (each for each in bench.trials if each.at == places[0]):
            request = trial.request
            for steps, value in leaves_of(request) if bench.private else ():
                if _is_from_log(value, bench):
                    request = put(request, steps, _STAND_IN)
            return curl(bench.lab.server, encode(bench.operation, request)[0])
    return None


def _is_from_log(value: object, bench: Bench) -> bool:
    """A probe may have cut a logged text short, or drawn it out."""
    texts = (each for each in bench.private if type(each) is str)
    is_kin = (
        type(value) is str
        and len(value) > 3
        and any(each.startswith(value) or value.startswith(each) for each in texts)
    )
    return is_kin or value in bench.private
