"""An OpenAPI document as a `Contract`: operations, and the fields that travel through them."""

from driftlint.spec.contract import Contract, load_contract
from driftlint.spec.field import Field
from driftlint.spec.keywords import Constraint
from driftlint.spec.operation import Media, Operation, Parameter
from driftlint.spec.shape import Shape

__all__ = [
    "Constraint",
    "Contract",
    "Field",
    "Media",
    "Operation",
    "Parameter",
    "Shape",
    "load_contract",
]
