"""Turns JSON values into bytes that are equal for equal values, to hash them or to set them by."""

import marshal
from typing import Any
from zlib import adler32, crc32

import lz4.block  # type: ignore[import-untyped]
import msgspec

from driftlint.core.values import Json

_MARSHALLED = b"\xc1"  # which MessagePack never uses
_encode = msgspec.msgpack.Encoder().encode


def packed(value: Json) -> bytes:
    """Return a value's bytes."""
    try:
        return _encode(value)
    except (OverflowError, UnicodeError):  # an integer past 64 bits, or half a surrogate pair
        return _MARSHALLED + marshal.dumps(value, 2)


def unpacked(data: bytes) -> Json:
    """Return the JSON value that `packed` gave these bytes for."""
    return marshal.loads(data[1:]) if data[:1] == _MARSHALLED else msgspec.msgpack.decode(data)


def compressed(value: Any) -> bytes:
    """Return plain Python data in the fewest bytes that can be had quickly."""
    return bytes(lz4.block.compress(marshal.dumps(value, 2)))


def decompressed(data: bytes) -> Any:
    """Return the data that `compressed` gave these bytes for."""
    return marshal.loads(lz4.block.decompress(data))


def digest(data: bytes) -> int:
    """Return a 64-bit hash that is the same in every process."""
    return crc32(data) << 32 | adler32(data)
