"""Learns a file's layout from the lines that the fast path could not read.

What it learns affects only speed.
"""

from contextlib import suppress
from functools import partial

import msgspec

from driftlint.core.names import folded
from driftlint.core.values import Json
from driftlint.traffic.fastpath.shapes import LineShape, shape_of
from driftlint.traffic.fastpath.wrapping import WrappedLines, wrapper_of
from driftlint.traffic.formats.wrappers import Unwrapper
from driftlint.traffic.records.fields import LogFieldReader
from driftlint.traffic.records.names import ENVELOPES, GROUPS
from driftlint.traffic.records.record import LogRecord
from driftlint.traffic.records.stats import ReadStats

_LONGEST_SAMPLE = 2**20
_EAGER_REFITS = 8
_REFIT_EVERY = 1000  # misses; a refit costs as much as ten lines in the general reader


class LayoutFitter:
    """Holds the decoder and the wrapper of a file, and refits them to lines that they failed on."""

    def __init__(
        self, file: str, fields: LogFieldReader, stats: ReadStats, unwrapper: Unwrapper
    ) -> None:
        self.shape = LineShape(_decode_nothing, None)
        self.wrapped: WrappedLines | None = None
        self._fields = fields
        self._wrapped_in = partial(WrappedLines, file, fields, stats, unwrapper)
        self._sample: dict[str, Json] = {}
        self._misses = {"access": 0, "object": 0, "text": 0}

    def record_miss(self, line: bytes, record: LogRecord | None) -> bool:
        """Take a line with its record from the general reader, and return whether it refitted."""
        if not record or len(line) >= _LONGEST_SAMPLE:
            return False
        is_part = "is_usable" in record and "request_id" in record
        is_text = "text" in record and not is_part
        kind = "text" if is_text else "access" if "is_access_line" in record else "object"
        if is_text and (self._sample or self.wrapped or self._misses["access"]):
            return False
        self._misses[kind] = misses = self._misses[kind] + 1
        if misses > _EAGER_REFITS and misses % _REFIT_EVERY:
            return False
        with suppress(ValueError, RecursionError):
            if kind != "object":
                if kind == "access" and misses == 1 and not self._sample:
                    self.wrapped = None  # the text before it may only have looked wrapped
                if not (self._sample or self.wrapped) and (found := wrapper_of(line, self._fields)):
                    self.wrapped = self._wrapped_in(found, line)
            elif self._fit(line, is_part):
                self.wrapped = None
            elif (found := wrapper_of(line, self._fields)) and self._fit(
                found.split(line)[2], is_part
            ):
                self.wrapped = self._wrapped_in(found, line)
        return True

    def _fit(self, line: bytes, is_part: bool) -> bool:
        for known, has_parts in ((self._sample, is_part or bool(self.shape.parts)), ({}, is_part)):
            try:
                sample = _with_keys_of_both(known, msgspec.json.decode(line, type=dict))
                if shape := shape_of(sample, self._fields.configured, has_parts):
                    decoded = shape.decode(line)
                    if shape.parts and "{" in repr(shape.parts.words(decoded)):  # an envelope
                        return False
                    self.shape, self._sample = shape, sample
                    return True
            except (ValueError, RecursionError):
                continue
        return False


def _with_keys_of_both(known: dict[str, Json], new: dict[str, Json]) -> dict[str, Json]:
    sample = known | new
    for key in known.keys() & new.keys():
        is_opened = folded(key) in ENVELOPES or folded(key) in GROUPS
        if is_opened and type(known[key]) is dict and type(new[key]) is dict:
            sample[key] = _with_keys_of_both(known[key], new[key])
    return sample


def _decode_nothing(_: bytes) -> None:
    raise ValueError
