"""Claims: the ways in which a witness (model, traffic or server) disagrees with the spec."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from driftlint.core.bounds import Bound, bound_of
from driftlint.core.condition import When
from driftlint.core.places import Clause, Site
from driftlint.core.source import Source
from driftlint.core.values import UNSTATED, Json
from driftlint.core.wording import listed_values

Confidence = Literal["proven", "likely", "possible"]
Witness = Literal["model", "traffic", "server", "spec", "reference"]

CONFIDENCES: tuple[Confidence, ...] = ("proven", "likely", "possible")

# A model that takes other values and knows more than this many is expected to meet new ones.
MANY_CATEGORIES = 50


class Direction(Enum):
    """Whether a witness is more or less permissive than the spec.

    A server that sends a value in a response counts as admitting it.
    """

    ADMITS = auto()  # what the spec refuses, so a fix widens the spec
    REFUSES = auto()  # what the spec admits, so a fix narrows it
    DIFFERS = auto()  # in neither sense
    DOUBTS = auto()  # spec and server refuse what clients keep sending


class Mismatch(Enum):
    """What a witness disagrees with the spec about, as a kind and a direction.

    The comment on a member names the `Claim` fields that it fills.
    """

    ADMITS_VALUE = "value", Direction.ADMITS  # values: those that the enum lacks
    REFUSES_VALUE = "value", Direction.REFUSES  # values: the listed ones
    DOUBTS_VALUE = "value", Direction.DOUBTS  # values: those that are sent
    SENDS_UNKNOWN_VALUE = "value", Direction.DIFFERS  # values: accepted, and unknown to the model
    LACKS_ENUM = "enum", Direction.REFUSES  # values: all that the model knows
    ADMITS_ABSENCE = "absence", Direction.ADMITS  # default: what stands in, if known
    REFUSES_ABSENCE = "absence", Direction.REFUSES
    ADMITS_NULL = "null", Direction.ADMITS
    REFUSES_NULL = "null", Direction.REFUSES
    USES_IDLE_NULLABLE = "idle-null", Direction.ADMITS  # a null where `nullable` has no effect
    ADMITS_BEYOND = "bound", Direction.ADMITS  # keyword; limit: the witness's own, if known
    REFUSES_WITHIN = "bound", Direction.REFUSES  # likewise
    HAS_NO_LIMIT = "no-limit", Direction.REFUSES  # keyword: the bound that a model's input lacks
    HAS_OTHER_TYPE = "type", Direction.DIFFERS  # limit: the name of the witness's JSON type
    HAS_OTHER_SHAPE = "shape", Direction.DIFFERS  # limit: the witness's size, if only that differs
    HAS_OTHER_LABEL_ORDER = "label-order", Direction.DIFFERS  # values: in the witness's order
    HAS_OTHER_FEATURE_ORDER = "feature-order", Direction.DIFFERS  # likewise
    USES_UNLISTED_FIELD = "extra", Direction.ADMITS
    IGNORES_FIELD = "ignored", Direction.DIFFERS  # it asks for a size that answers do not have
    IS_NOT_FINITE = "non-finite", Direction.DIFFERS  # an answer holds NaN or infinity
    FAILS = "crash", Direction.DIFFERS  # with a 5xx or a 424, which no other mismatch explains
    HIDES_FAILURE = "hidden", Direction.DIFFERS  # likewise, inside a 2xx
    REFUSES_VALID = "other", Direction.REFUSES

    def __init__(self, kind: str, direction: Direction) -> None:
        self.kind = kind
        self.direction = direction

    @classmethod
    def of(cls, kind: str, direction: Direction) -> "Mismatch":
        """Return the mismatch of a kind in a direction.

        A kind that lacks the direction, such as a type or a shape, gives its first mismatch.
        """
        alike = [each for each in cls if each.kind == kind]
        return next((each for each in alike if each.direction is direction), alike[0])


class Sample(NamedTuple):
    """What some logged requests held in a field: values, or a range of numbers or sizes."""

    values: tuple[Json, ...] = ()
    extremes: tuple[float, ...] = ()  # in order
    unit: str = ""  # of sizes; numbers have none

    def __str__(self) -> str:
        if not self.extremes:
            return listed_values(self.values) or "a value that is not shown"
        low, high = self.extremes[0], self.extremes[-1]
        return ((f"{low:,}" if low == high else f"{low:,} to {high:,}") + f" {self.unit}").rstrip()


@dataclass(frozen=True)
class Evidence:
    """One witness's statement in support of a finding, with its source."""

    witness: Witness
    source: Source | None
    statement: str  # follows the sample, if there is one, and names the source itself
    sample: Sample | None = None  # kept apart from the words, so that it can be withheld

    @property
    def at(self) -> str:
        """The source as `file:line`, a file or a URL."""
        return str(self.source or "")

    @property
    def detail(self) -> str:
        """The sentence that follows "model: " or "traffic: "."""
        return self.statement if self.sample is None else f"{self.sample} {self.statement}"


@dataclass(frozen=True)
class Claim:
    """One disagreement between a witness and the spec, at one site.

    `clause` is the keyword that is wrong or, if it is missing, the schema that lacks it.
    For a required property it is the entry in `required`; for a parameter, its `required`.
    """

    mismatch: Mismatch
    site: Site
    clause: Clause
    confidence: Confidence
    evidence: Evidence
    values: tuple[Json, ...] = ()
    count: int = 0  # the records that show it
    keyword: str | None = None
    limit: Json = UNSTATED
    unit: str = ""  # of a limit that `keyword` does not count in, such as "tokens"
    default: Json = UNSTATED
    withheld: tuple[Json, ...] = ()  # what --no-values took out: for baselines, never shown
    is_mild: bool = False  # clients may not notice, so the finding is a warning at most
    is_minor: bool = False  # it is to be expected of such a model, so the finding is a note
    is_partial: bool = False  # `values` may lack a valid one, so they are never written as an enum
    is_listed: bool = False  # the limit refuses a value that the field's own enum lists
    context: tuple[Evidence, ...] = ()  # what another witness says, which the claim also rests on
    when: When = ()
    # The witness's types or shapes, where `limit` and `values` do not tell one fault from another.
    found: tuple[Json, ...] = ()
    renames: Site | None = None  # the listed field whose place an unlisted one seems to have taken

    @property
    def bound(self) -> Bound | None:
        """The witness's own bound, if the claim is about one."""
        return bound_of(self.keyword, self.limit)


def evidence_of(claims: Sequence[Claim]) -> tuple[Evidence, ...]:
    """Return the claims' own evidence and then their context, each piece once."""
    context = (evidence for claim in claims for evidence in claim.context)
    return tuple(dict.fromkeys((*(claim.evidence for claim in claims), *context)))


@dataclass(frozen=True)
class Vocabulary:
    """The values that a model declares for a site, whether or not the spec agrees."""

    site: Site
    values: tuple[Json, ...]
    is_complete: bool  # the model knows no others
    confidence: Confidence
    evidence: Evidence
    # The rest is for the categories of a model input, which logged requests are checked with.
    is_input: bool = False
    refuses_others: bool = False
    exempt: tuple[Json, ...] = ()  # never an unknown category: fillers, and what the enum lists
    is_from_dummies: bool = False  # column names gave the values, and the first may be missing
    branch: tuple[int, ...] = ()  # of the unions around the field
    position: int | None = None  # in a tuple, whose cells share one site
    column: int | None = None  # see `ValueSet`
