# SPDX-License-Identifier: MIT
"""A thread's own kernel time."""
from __future__ import annotations

import itertools
import os
import struct
from typing import NamedTuple

from . import _ktau

_READING = struct.Struct("QQQ")


class Reading(NamedTuple):
    """One event's totals: its completed calls, and its time with and without the events in it."""

    calls: int
    incl_ns: int
    excl_ns: int


class _NoReadings(dict[str, Reading]):
    def __missing__(self, event: str) -> Reading:
        return Reading(0, 0, 0)


class Counters:
    """Counts a list of events in the calling thread, from zero. None means $KTAU_EVENT.

    Without the kernel module, `missing` says so and `names` is empty. A read then gives an empty
    dictionary, in which any event can be looked up and is zero. Other failures raise OSError.
    """

    def __init__(self, events: str | None = None) -> None:
        self.names: tuple[str, ...] = ()
        self.missing: str | None = None
        self._counters: _ktau.Counters | None = None
        self._closed = False
        try:
            self._counters = _ktau.Counters(events)
        except FileNotFoundError as error:
            if os.path.exists(_ktau.DEVICE):
                raise
            self.missing = error.strerror
        else:
            names = map(self._counters.name, itertools.count())
            self.names = tuple(filter(None, itertools.takewhile(bool, names)))

    def read(self) -> dict[str, Reading]:
        """Take one snapshot of all events, by name, without a system call."""
        if self._closed:
            raise ValueError("these counters are closed")
        if self._counters is None:
            return _NoReadings()
        readings = _READING.iter_unpack(self._counters.read())
        return dict(zip(self.names, map(Reading._make, readings)))

    def close(self) -> None:
        """Stop counting."""
        self._closed = True
        if self._counters is not None:
            self._counters.close()

    def __enter__(self) -> Counters:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
