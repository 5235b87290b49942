"""Finds the barecount command, and converts keyword arguments to its options."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from .errors import SessionError

Argument: TypeAlias = str | os.PathLike[str]
Scalar: TypeAlias = Argument | int | float
OptionValue: TypeAlias = Scalar | bool | None | Iterable[Scalar]
Parameters: TypeAlias = Mapping[str, Scalar | Iterable[Scalar]]

# These options take one comma-separated list. Others are repeated for each item.
_LIST_OPTIONS = {"events", "measurement", "cpus", "prefetch", "codes", "umasks"}
_LIST_OPTIONS |= {"unroll", "align-offset"}


def find_command(command: Argument | None = None) -> str:
    """Returns `command`, $BARECOUNT, the build of this package's checkout, or the one on PATH."""
    built = Path(__file__).resolve().parents[2] / "build" / "barecount"
    name = command or os.environ.get("BARECOUNT") or (built if built.is_file() else "barecount")
    path = shutil.which(name)
    if path is None:
        raise SessionError(f"cannot find the command {name}; install it, or set BARECOUNT to it")
    return os.fspath(path)


def format_scalar(value: Scalar) -> str:
    """Returns `value` as one argument of the command."""
    if isinstance(value, str):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def format_values(values: Scalar | Iterable[Scalar]) -> list[str]:
    """Returns one argument for a scalar, or one for each item of an iterable."""
    if isinstance(values, (bytes, bytearray)):
        raise TypeError("bytes are valid only for `code`")
    if isinstance(values, (str, os.PathLike)) or not isinstance(values, Iterable):
        return [format_scalar(values)]
    return [format_scalar(value) for value in values]


def format_options(options: Mapping[str, OptionValue]) -> list[str]:
    """Converts `quiet_wait=0` to `--quiet-wait=0`, and True to a flag. Omits None and False."""
    arguments = []
    for keyword, value in options.items():
        if value is None or value is False:
            continue
        name = keyword.rstrip("_").replace("_", "-")
        if value is True:
            arguments.append(f"--{name}")
        else:
            items = format_values(value)
            if items and name in _LIST_OPTIONS:
                items = [",".join(items)]
            arguments += [f"--{name}={item}" for item in items]
    return arguments


def format_parameters(parameters: Parameters) -> list[str]:
    """Returns a --param option for each of `parameters`."""
    return [
        f"--param={name}={','.join(format_values(values))}" for name, values in parameters.items()
    ]
