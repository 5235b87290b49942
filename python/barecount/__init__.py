"""Scripted microbenchmarks: a client of `barecount serve` and `barecount report`.

    with barecount.open("host") as machine:
        print(machine.run(asm="imul rax, rax").cycles)
"""

from .arrays import Array, Arrays
from .errors import (
    BuffersLostError,
    Error,
    MeasurementError,
    NotCountedError,
    RequestError,
    SessionError,
)
from .machine import Buffer, Machine, Reply, open
from .results import Record, Result, Value, Values
from .saved import load, load_records

__version__ = "0.3.0"

__all__ = [
    "Array",
    "Arrays",
    "Buffer",
    "BuffersLostError",
    "Error",
    "Machine",
    "MeasurementError",
    "NotCountedError",
    "Record",
    "Reply",
    "RequestError",
    "Result",
    "SessionError",
    "Value",
    "Values",
    "load",
    "load_records",
    "open",
]
