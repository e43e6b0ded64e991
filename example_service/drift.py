"""The incidents that `--drift` plants: edits to the spec's text, and faults in the server."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from example_service.errors import Json, Problem, missing
from example_service.runtime import Model

SPEC = Path(__file__).parent / "openapi.yaml"


@dataclass(frozen=True)
class Incident:
    # Old text to new. An edit keeps every line in its place, so line numbers hold.
    edits: Mapping[str, str]
    is_enforced: bool = True  # if not, the edits are published and the server stays as it was


INCIDENTS = {
    "stale-version": Incident({"v2.1.3": "v2.1.2"}),
    "vip-refused": Incident({"business, vip]": "business]"}),
    "required-temperature": Incident(
        {"days_since_order]": "days_since_order, temperature]"}, is_enforced=False
    ),
    "low-cap": Incident(
        {"maxItems: 64 # the model's max_batch_size": "maxItems: 8"}, is_enforced=False
    ),
    "swapped-labels": Incident({"title: one": "title: seven", "title: seven": "title: one"}),
    "lost-batch-ids": Incident({}),
}


class Drift:
    """With no names, the specs are the file as it stands and the methods change nothing."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = frozenset(names)
        planted = [incident for name, incident in INCIDENTS.items() if name in self._names]
        self.published_spec = _edited(planted)
        self.enforced_spec = _edited(incident for incident in planted if incident.is_enforced)

    def problem(self, problem: Problem) -> Problem:
        """As from a server that drops a version it does not know, and then finds none."""
        is_version = problem["loc"] == ["body", "model_version"] and problem["type"] == "enum"
        return (
            missing("model_version") if is_version and "stale-version" in self._names else problem
        )

    def model(self, model: Model) -> Model:
        """As in a server that names the columns by the spec's order, and not by the model's."""
        swaps = {"one": "seven", "seven": "one"} if "swapped-labels" in self._names else {}
        return replace(model, labels=tuple(swaps.get(label, label) for label in model.labels))

    def ids(self, instances: list[Json]) -> list[str]:
        if "lost-batch-ids" in self._names:
            return [str(position) for position in range(len(instances))]
        return [instance["id"] for instance in instances]


def _edited(incidents: Iterable[Incident]) -> str:
    text = SPEC.read_text(encoding="utf-8")
    edits = {old: new for incident in incidents for old, new in incident.edits.items()}
    if not edits:
        return text
    return re.sub("|".join(map(re.escape, edits)), lambda old: edits[old[0]], text)
