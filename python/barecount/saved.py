"""Reads saved results through `barecount report`."""

import subprocess
import warnings
from typing import Any

from .arrays import Arrays
from .command import Argument, find_command, format_scalar
from .connection import parse_record
from .errors import Error
from .results import Record

_USAGE_STATUS = 2
# The members of these fields become columns without a prefix, unless that name is taken.
_UNPREFIXED_FIELDS = ("counts", "metrics", "params", "outputs")
_OMITTED_FIELDS = ("type", "crc", "arrays")
# The fields of a result that each row of one of its arrays repeats.
_IDENTIFYING_FIELDS = ("kernel", "params", "variant", "cpu", "status")


def load_records(*paths: Argument, command: Argument | None = None) -> list[Record]:
    """Returns every record in `paths`: results files, serial logs, disk images or directories.

    The command's messages, such as one about a damaged line, become warnings.
    """
    names = [format_scalar(path) for path in paths]
    process = subprocess.run(
        [find_command(command), "report", "--format=json", "--", *names],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    messages = process.stderr.decode(errors="replace").strip()
    if not 0 <= process.returncode < _USAGE_STATUS or (process.returncode and not process.stdout):
        raise Error(messages or f"`report` ended with status {process.returncode}")
    if messages:
        warnings.warn(messages, stacklevel=2)
    return [parse_record(line) for line in process.stdout.splitlines()]


def _add_columns(row: dict[str, Any], name: str, value: Any) -> None:
    """Adds `value` to `row` as the column `name`, or an object as one column for each member."""
    if not isinstance(value, dict):
        row[name] = value
        return
    if "value" in value or "reason" in value:
        row[name] = value.get("value")
        row[f"{name}.noisy"] = False
    for key, member in value.items():
        if key != "value":
            _add_columns(row, f"{name}.{key}", member)


def _create_row(record: Record, run: int, machine: Record) -> dict[str, Any]:
    row = {"run": run, "target": machine.get("target"), "emulated": bool(machine.get("emulated"))}
    for key, value in record.items():
        if key not in _OMITTED_FIELDS and key not in _UNPREFIXED_FIELDS:
            _add_columns(row, key, value)
    for key in _UNPREFIXED_FIELDS:
        for name, value in record.get(key, {}).items():
            _add_columns(row, f"{key}.{name}" if name in row else name, value)
    arrays = Arrays(record)
    for name, fields in record.get("arrays", {}).items():
        labels = {key: member for key, member in fields.items() if key != "values"}
        _add_columns(
            row, f"arrays.{name}" if name in row else name, labels | {"value": arrays.get(name)}
        )
    if "reason" in record:
        row.setdefault("value", None)
    return row


def _create_element_rows(result: Record, run: int, machine: Record) -> list[dict[str, Any]]:
    """Returns a row for each element of each array of `result`."""
    identity = {key: result[key] for key in _IDENTIFYING_FIELDS if key in result}
    rows = []
    for name, array in Arrays(result).items():
        labels = {"unit": array.unit, "source": array.fields["source"], "noisy": array.noisy}
        element = {"array": name, "index": 0, "value": 0}
        template = _create_row(identity | element | labels, run, machine)
        rows += [template | {"index": index, "value": value} for index, value in enumerate(array)]
    return rows


def load(
    *paths: Argument, record_type: str | None = None, command: Argument | None = None
) -> list[dict[str, Any]]:
    """Returns a flat row for each result in `paths`, as `pandas.DataFrame` takes them.

    An event, metric, parameter, output or array is a column. A count that was not taken is None,
    and has a column such as "cycles.reason". The labels are in "cycles.source", "cycles.noisy" and
    "emulated". `record_type` selects other records, such as "figure", or with "array" a row for
    each element of each array.
    """
    types = (record_type,) if record_type else ("result", "instruction")
    rows = []
    machine: Record = {}
    run = -1
    for record in load_records(*paths, command=command):
        if record["type"] == "machine":
            machine = record
            run += 1
        if record["type"] in types:
            rows.append(_create_row(record, run, machine))
        elif record["type"] == "result" and record_type == "array":
            rows += _create_element_rows(record, run, machine)
    return rows
