"""Tells protobuf contracts from others, and names what their lowered documents add to OpenAPI.

Workers and exports have only the document, so it holds all that is needed to read a message.
"""

import re
from typing import Literal

# On an operation: its method's `service`, `method`, `client_streaming` and `server_streaming`, and
# the `transport`, which is "grpc" or, for a binding, "http".
RPC = "x-proto-rpc"
TYPE_NAME = "x-proto-type"  # on the schema of a message, an enum or a well-known type
ENUM_NUMBERS = "x-proto-numbers"  # on an enum: the number of each name, in the written order
ANY_SEGMENTS = "x-proto-any-segments"  # on a path parameter that may hold slashes

# On the schema of a field.
FIELD_NUMBER = "x-proto-number"
JSON_NAME = "x-proto-json-name"  # if it is not the field's own
ONEOF = "x-proto-oneof"
PRESENCE = "x-proto-presence"
ZERO = "x-proto-zero"  # what it holds if it is absent, where the wire cannot tell the two apart
ZERO_IS_UNSET = "x-proto-zero-is-unset"  # and so counts as absent

# "plain": no client can be asked to send it. "defaulted": it reads as its default if unset, as
# in proto2 and editions. "optional": its author chose to let it be unset.
FieldPresence = Literal["plain", "defaulted", "optional"]

_PLACEHOLDER = (
    r"(?i)unspecified|unknown|invalid|undefined|unrecogni[sz]ed|un_?set|not_?(?:set|specified)"
)
# A set's first field is a file, whose first field is its name.
_DESCRIPTOR_SET = (
    rb"\n[\x80-\xff]{0,4}[\x01-\x7f]\n[\x80-\xff]?[\x01-\x7f][^\0-\x1f]*\.proto[\x12\x1a\x22*2:BJb]"
)


def is_proto_file(name: str) -> bool:
    """Whether a name is that of a `.proto` file."""
    return name.lower().endswith(".proto")


def is_descriptor_set(content: bytes) -> bool:
    """Whether a file's content starts as a serialised `FileDescriptorSet` does."""
    return content.startswith(b"\n") and bool(re.match(_DESCRIPTOR_SET, content[:4096]))


def is_proto_name(value: object) -> bool:
    """Whether a value could be the name of a field or of an enum's value."""
    return type(value) is str and value.isidentifier() and value.isascii()


def is_placeholder(name: str, number: int) -> bool:
    """Whether an enum's value only stands for "not set", as `TIER_UNSPECIFIED = 0` does."""
    return number == 0 and bool(re.search(_PLACEHOLDER, name))
