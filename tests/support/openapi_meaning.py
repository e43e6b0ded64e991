"""Compares what two OpenAPI documents admit and promise, without any of driftlint's own code."""

UNKNOWN, INFERRED = "x-driftlint-unknown", "x-driftlint-inferred"
_NOTES = {"title", "description", "summary", "example", "examples", "externalDocs"}


class Comparison:
    """`differences` has each place where ours differs, and `unknowns` each where it says so."""

    def __init__(self, real, ours):
        self.real, self.ours = real, ours
        self.differences, self.unknowns, self._seen = [], [], set()
        theirs, own = self._operations(real), self._operations(ours)
        lacking = {name: {UNKNOWN: ours[UNKNOWN]} for name in theirs if UNKNOWN in ours}
        self._same("", theirs, lacking | own)

    def _operations(self, document):
        return {
            f"{method} {path}": self._operation(operation)
            for path, item in document.get("paths", {}).items()
            for method, operation in item.items()
        }

    def _operation(self, operation):
        if UNKNOWN in operation:
            return {UNKNOWN: operation[UNKNOWN]}
        body = operation.get("requestBody", {})
        body = {} if INFERRED in body else body
        return {
            "parameters": {
                f"{each['in']} {each['name']}": (each.get("required", False), each["schema"])
                for each in operation.get("parameters", ())
                if INFERRED not in each
            },
            "body": (body.get("required", False), self._content(body)),
            "responses": {
                status: {} if status == "422" else self._content(response)
                for status, response in operation["responses"].items()
            },
        }

    def _content(self, holder):
        return {name: media.get("schema") for name, media in holder.get("content", {}).items()}

    def _plain(self, value, document):
        """A schema without notes, with its `$ref` followed, in one spelling."""
        while isinstance(value, dict) and ("$ref" in value or len(value.get("allOf", ())) == 1):
            rest = {key: each for key, each in value.items() if key not in ("$ref", "allOf")}
            name = value.get("$ref", "").rpartition("/")[2]
            value = (document["components"]["schemas"][name] if name else value["allOf"][0]) | rest
        if not isinstance(value, dict) or not (value.keys() & {"type", "anyOf", "enum", *_NOTES}):
            return value
        value = {key: each for key, each in value.items() if key not in _NOTES}
        if "const" in value:
            value["enum"] = [value.pop("const")]
        if value.pop("contentMediaType", None):
            value["format"] = "binary"
        if value.get("additionalProperties") is True:
            del value["additionalProperties"]
        return value

    def _same(self, where, real, ours, *, has_names=False):
        if (id(real), id(ours)) in self._seen:
            return
        if isinstance(real, dict) and "$ref" in real:
            self._seen.add((id(real), id(ours)))
        if not has_names:
            real, ours = self._plain(real, self.real), self._plain(ours, self.ours)
        if isinstance(ours, dict) and (UNKNOWN in ours or INFERRED in ours):
            self.unknowns.append(f"{where}: {ours.get(UNKNOWN, 'read from the handler')}")
        elif isinstance(real, dict) and isinstance(ours, dict):
            for key in dict.fromkeys([*real, *ours]):
                self._same(
                    f"{where}/{key}",
                    real.get(key),
                    ours.get(key),
                    has_names=key == "properties" and not has_names,
                )
        elif (
            isinstance(real, list | tuple)
            and isinstance(ours, list | tuple)
            and len(real) == len(ours)
        ):
            for position, pair in enumerate(zip(real, ours, strict=True)):
                self._same(f"{where}/{position}", *pair)
        elif real != ours:
            self.differences.append(f"{where}: {real!r}, not {ours!r}"[:300])
