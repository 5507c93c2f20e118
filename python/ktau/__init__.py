# SPDX-License-Identifier: MIT
"""What the Linux kernel did to this thread, and to each region of its code.

Regions, values and marks are recorded under "ktau run", and otherwise do nothing.
Counters work whether the program records or not.
"""
import sys

from . import _ktau
from ._counters import Counters, Reading
from ._ktau import control, flush, metadata, value
from ._regions import Region, region

__all__ = [
    "Counters", "Reading", "Region", "control", "flush", "mark", "metadata", "region", "value",
]
__version__ = _ktau.RELEASE


def mark(text: str) -> None:
    """Record an instant, with the caller's file and line."""
    caller = sys._getframe(1)
    _ktau.mark(text, caller.f_code.co_filename, caller.f_lineno)
