"""Finds the traits of texts, lists, objects and media types, with nothing private in them."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from itertools import chain, combinations, pairwise

from driftlint.core.privacy import may_keep
from driftlint.core.values import Json
from driftlint.evidence.attribution.trait import Trait
from driftlint.evidence.collect.outline import stand_in_for

_URL = re.compile(
    r"([a-z][a-z0-9]{1,7})://(?:[^/?#\s@]*@)?([^/?#\s:]*+)"
    r"[^?#\s]*?(?:\.([a-z]{2,4}[0-9]?))?(?:[?#]|$)"
)
_DATA_URL = re.compile(r"data:[^,\s]{0,100},")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{40}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_PARAMETER = re.compile(r";\s*([a-z-]{1,16})=")
_TAG = re.compile(r"[a-z_]{1,24}")
_TAG_KEYS = ("role", "type")
_MOST_COMPARED = 5  # lists of one object
_MOST_ORDERED = 256
_MOST_EXAMINED = 64
_LONGEST_URL = 2048
_LONGEST_NAME = 128  # a longer run of base64's letters is a file
_SIGNATURES = {
    name: re.compile(start, re.DOTALL)
    for name, start in {
        "PNG": rb"\x89PNG",
        "JPEG": rb"\xff\xd8\xff",
        "GIF": rb"GIF8",
        "WebP": rb"RIFF....WEBP",
        "TIFF": rb"II\*\0|MM\0\*",
        "HEIF": rb"....ftyp(?:hei|mif|avi)",
        "PDF": rb"%PDF",
        "WAV": rb"RIFF....WAVE",
        "MP3": rb"ID3|\xff[\xf2\xf3\xfb]",
        "Ogg": rb"OggS",
        "FLAC": rb"fLaC",
        "MP4": rb"....ftyp",
        "WebM": rb"\x1aE\xdf\xa3",
    }.items()
}
_PNG_COLOURS = {0: "in greyscale", 3: "with a palette", 4: "with alpha", 6: "with alpha"}


def traits_of(values: list[Json]) -> list[Trait]:
    """Return the traits of the first of some values, which have one type."""
    if not (finder := _FINDERS.get(type(values[0]))):
        return []
    found = dict.fromkeys(chain.from_iterable(map(finder, values[:_MOST_EXAMINED])))
    return list(found)[:_MOST_EXAMINED]


def _of_text(text: str) -> Iterator[Trait]:
    """Yield what a text is like: a URL, an encoded file, or text with unusual characters."""
    if url := _URL.match(text[:_LONGEST_URL]):
        yield Trait("scheme", (url[1],))
        yield Trait("host", (stand_in_for(url[2].lower()),))
        yield from [Trait("extension", (url[3],))] if url[3] else ()
    elif prefix := _DATA_URL.match(text):
        yield Trait("data URL")
        yield from _of_base64(text[prefix.end() :])
    elif _BASE64.match(text):
        yield from _of_base64(text)
    elif _CONTROL.search(text):
        yield Trait("control")
    if not text.isascii():
        yield Trait("non-ASCII")


def _of_list(items: list[Json]) -> Iterator[Trait]:
    """Yield whether rows differ in length, or the order of objects that a tag tells apart."""
    kinds = set(map(type, items))
    if kinds == {list} and len(set(map(len, items))) > 1:
        yield Trait("uneven")
    if kinds == {str} and 1 < len(items) <= _MOST_ORDERED and max(map(len, items)) < _LONGEST_NAME:
        yield Trait("order", (stand_in_for("\n".join(items)),))
    if kinds != {dict}:
        return
    key = next(
        (key for key in _TAG_KEYS if all(is_tag(key, each.get(key)) for each in items)), None
    )
    if key is None:
        return
    yield Trait("first", (items[0][key],))
    yield from (Trait("last", (items[-1][key], *more)) for more in _marks(items[-1]))
    for before, item in pairwise(items):
        yield from (Trait("after", (item[key], before[key], *more)) for more in _marks(before))


def _of_object(members: dict[str, Json]) -> Iterator[Trait]:
    """Yield the order of an object's keys, and which of its lists differ in length."""
    if 1 < len(members) <= _MOST_ORDERED:
        yield Trait("order", (stand_in_for("\n".join(members)),))
    lists = sorted(key for key, value in members.items() if type(value) is list and may_keep(key))
    for one, other in combinations(lists[:_MOST_COMPARED], 2):
        if len(members[one]) != len(members[other]):
            yield Trait("unequal", (one, other))


_FINDERS: dict[type, Callable[[Json], Iterator[Trait]]] = {
    str: _of_text,
    list: _of_list,
    dict: _of_object,
}


def traits_of_media_type(header: str) -> Iterator[Trait]:
    """Yield the names of a Content-Type's parameters."""
    return (Trait("parameter", (name,)) for name in _PARAMETER.findall(header.lower())[:4])


def is_tag(key: str, value: Json) -> bool:
    """Whether a member says what kind of object it is in, in a word of the API's."""
    return key in _TAG_KEYS and type(value) is str and bool(_TAG.fullmatch(value))


def _marks(item: dict[str, Json]) -> list[tuple[str, ...]]:
    """Return nothing, and then each key under which an item holds a list, such as `tool_calls`."""
    keys = (key for key, value in item.items() if type(value) is list and value)
    return [(), *((key,) for key in keys if _TAG.fullmatch(key))]


def _of_base64(text: str) -> Iterator[Trait]:
    start = b64decode(text[:40], altchars=b"-_") if _BASE64.match(text) else b""
    name = next((name for name, signature in _SIGNATURES.items() if signature.match(start)), None)
    if name is None:
        yield from [Trait("unknown file")] if len(text) > _LONGEST_NAME else ()
        return
    yield Trait("file", (name,))
    if name == "PNG" and start[25] in _PNG_COLOURS:
        yield Trait("file", (name, _PNG_COLOURS[start[25]]))
    if name == "WAV" and start[12:16] == b"fmt ":
        yield Trait("file", (name, "in mono" if start[22] == 1 else "with several channels"))
        yield Trait("file", (name, f"at {int.from_bytes(start[24:27], 'little'):,} Hz"))
    if "\n" in text:
        yield Trait("wrapped")
    elif len(text) % 4:
        yield Trait("unpadded")
