"""The functions of nanoBench's kernelNanoBench.py, under its names, on a barecount session.

Replace `from kernelNanoBench import *` with `from barecount.nanobench import *`. The target is
that of `setTarget`, or else $BARECOUNT_ON, or else `host`.
"""

import functools
import os
import re
import shutil
import struct
import subprocess
import tempfile
import warnings
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

from . import machine as _machine
from .errors import Error, MeasurementError, RequestError
from .results import Value

PFC_START_ASM = ".quad 0xE0B513B1C2813F04"
PFC_STOP_ASM = ".quad 0xF0B513B1C2813F04"

paramDict: dict[str, Any] = {}
"""The parameters that have been set since the last reset."""

_AREA_SIZE = 1 << 20
_ADDRESS_REGISTERS = ("R14", "RDI", "RSI", "RBP", "RSP")
_MOV_R14_OPCODE = b"\x49\xbe"
# A trace runs the code again for each cycle, and plans those runs within the timeout.
_TRACE_OPTIONS = ["trace", "--period=1", "--timeout=120"]
_NUMBER_OPTIONS = {
    "nMeasurements": "-n_measurements",
    "unrollCount": "-unroll_count",
    "loopCount": "-loop_count",
    "warmUpCount": "-warm_up_count",
    "initialWarmUpCount": "-initial_warm_up_count",
}
_FLAG_OPTIONS = {
    "fixedCounters": "-fixed_counters",
    "drainFrontend": "-df",
    "basicMode": "-basic_mode",
    "noMem": "-no_mem",
    "verbose": "-verbose",
}


class _Stage(NamedTuple):
    """The code of one stage. `suffix` follows -asm or -code in the name of its option."""

    suffix: str
    text: str
    object_path: str | None
    binary_path: str | None


class _Settings:
    target: str | None = None
    r14_size: int | None = None


class _Session:
    """The machine, the memory behind R14, and a directory for the files of a request."""

    def __init__(self) -> None:
        target = _Settings.target or os.environ.get("BARECOUNT_ON") or "host"
        self.machine = _machine.open(target, arch="x86_64")
        self._directory = tempfile.TemporaryDirectory(prefix="barecount-")

    def get_path(self, name: str) -> str:
        return os.path.join(self._directory.name, name)

    def get_r14_buffer(self) -> _machine.Buffer:
        return self.machine.create_buffer("nanobench_r14", getR14Size())

    def get_r14(self) -> int:
        """As in nanoBench, R14 points to the middle of the default area, or else to the start."""
        return self.get_r14_buffer().address + (0 if _Settings.r14_size else _AREA_SIZE // 2)

    def close(self) -> None:
        self.machine.close()
        self._directory.cleanup()


@functools.cache
def _get_session() -> _Session:
    return _Session()


def _close_session() -> None:
    if _get_session.cache_info().currsize:
        _get_session().close()
    _get_session.cache_clear()


def setTarget(target: str) -> None:
    """Selects the value of --on for later calls. nanoBench has no such function."""
    _close_session()
    _Settings.target = target


def setR14Size(size: int) -> None:
    """Gives R14 `size` bytes of new memory, like nanoBench's set-R14-size.sh."""
    _close_session()
    _Settings.r14_size = size


def getR14Size() -> int:
    """Returns the size in bytes of the memory behind R14."""
    return _Settings.r14_size or _AREA_SIZE


def getAddress(reg: str) -> str:
    """Returns the initial value of R14, RDI, RSI, RBP or RSP in hexadecimal."""
    if reg.upper() not in _ADDRESS_REGISTERS:
        raise ValueError(f"{reg} is not one of {', '.join(_ADDRESS_REGISTERS)}")
    session = _get_session()
    if reg.upper() == "R14":
        return hex(session.get_r14())
    buffer = session.machine.create_buffer("nanobench_address", 8)
    session.machine.run(asm=f"bc_set rax, {buffer.name}; mov [rax], {reg}", quiet_wait=0)
    return hex(int.from_bytes(buffer.read(), "little"))


def writeFile(fileName: str, content: str) -> None:
    """Replaces the contents of `fileName`."""
    Path(fileName).write_text(content)


def readFile(fileName: str) -> str:
    """Returns the text of `fileName`."""
    return Path(fileName).read_text()


def _run_tool(arguments: list[str], text: str = "") -> None:
    process = subprocess.run(arguments, input=text, capture_output=True, text=True)
    if process.returncode != 0:
        raise Error(f"{arguments[0]} failed: {process.stderr.strip()}")


def assemble(code: str, objFile: str, asmFile: str | None = None) -> None:
    """Assembles `code` in Intel syntax into `objFile`, and saves the source as `asmFile`."""
    if re.search(r"(^|[;:\n])\s*(\d+\s*\*\s*)?\|", code):
        raise ValueError("assemble() does not expand |n and n*|x|; give that code to runNanoBench")
    source = f".intel_syntax noprefix\n{code}\n1:\n"
    if asmFile:
        writeFile(asmFile, source)
    _run_tool(["as", "-o", os.path.abspath(objFile)], source)


def objcopy(sourceFile: str, targetFile: str) -> None:
    """Writes the .text section of the object `sourceFile` to `targetFile`."""
    paths = [os.path.abspath(sourceFile), os.path.abspath(targetFile)]
    _run_tool(["objcopy", "--only-section=.text", "--output-target=binary", *paths])


def createBinaryFile(
    targetFile: str, asm: str | None = None, objFile: str | None = None, binFile: str | None = None
) -> bool:
    """Writes the machine code of the first source that is given. Returns False if none is."""
    if asm:
        assemble(asm, targetFile)
        objcopy(targetFile, targetFile)
    elif objFile is not None:
        objcopy(objFile, targetFile)
    elif binFile is not None:
        shutil.copyfile(binFile, targetFile)
    return bool(asm) or objFile is not None or binFile is not None


def setNanoBenchParameters(
    config: str | None = None,
    configFile: str | None = None,
    msrConfig: str | None = None,
    msrConfigFile: str | None = None,
    fixedCounters: bool | None = None,
    nMeasurements: int | None = None,
    unrollCount: int | None = None,
    loopCount: int | None = None,
    warmUpCount: int | None = None,
    initialWarmUpCount: int | None = None,
    alignmentOffset: int | None = None,
    codeOffset: int | None = None,
    drainFrontend: bool | None = None,
    aggregateFunction: str | None = None,
    range: bool | None = None,
    basicMode: bool | None = None,
    noMem: bool | None = None,
    noNormalization: bool | None = None,
    verbose: bool | None = None,
    endToEnd: bool | None = None,
) -> None:
    """Sets each parameter that is not None for later runs. A config file is read now."""
    given = {name: value for name, value in locals().items() if value is not None}
    if aggregateFunction not in (None, "avg", "med", "median", "min", "max"):
        raise ValueError(f"aggregateFunction is {aggregateFunction!r}, not avg, med, min or max")
    for name in ("config", "msrConfig"):
        if f"{name}File" in given:
            given.setdefault(name, readFile(given.pop(f"{name}File")))
    paramDict.update(given)


def resetNanoBench() -> None:
    """Restores the default of every parameter."""
    paramDict.clear()


def _format_parameters(session: _Session) -> list[str]:
    arguments = [option for name, option in _FLAG_OPTIONS.items() if paramDict.get(name)]
    for name, option in _NUMBER_OPTIONS.items():
        if name in paramDict:
            arguments.append(f"{option}={paramDict[name]}")
    arguments.append(f"-{paramDict.get('aggregateFunction', 'avg')}")
    for name, option in (("config", "-config"), ("msrConfig", "-msr_config")):
        if re.search(r"^\s*[^#\s]", paramDict.get(name, ""), re.MULTILINE):
            writeFile(session.get_path(name), paramDict[name])
            arguments.append(f"{option}={session.get_path(name)}")
    code_offset = -(-paramDict.get("codeOffset", 0) // 64) * 64
    arguments.append(f"-alignment_offset={paramDict.get('alignmentOffset', 0) + code_offset}")
    return [*arguments, "--", *(["--align=2M"] if "codeOffset" in paramDict else [])]


def _format_stage(session: _Session, stage: _Stage, r14: int | None) -> str:
    """Returns the option for `stage`, whose code first loads `r14` unless that is None."""
    if stage.text:
        prefix = "" if r14 is None else f"movabs r14, {r14};"
        return f"-asm{stage.suffix}={prefix}{stage.text}\n1:"
    path = Path(session.get_path(f"code{stage.suffix}"))
    has_code = createBinaryFile(str(path), None, stage.object_path, stage.binary_path)
    code = path.read_bytes() if has_code else b""
    path.write_bytes(code if r14 is None else _MOV_R14_OPCODE + struct.pack("<Q", r14) + code)
    return f"-code{stage.suffix}={path}"


def _measure(
    stages: list[_Stage], cpu: int | None, detP23: bool, run_options: list[str]
) -> _machine.Reply:
    if detP23:
        raise ValueError("detP23 is not supported: the harness's loads would undo its effect")
    session = _get_session()
    r14 = session.get_r14()
    arguments = ["nanobench"] if cpu is None else ["nanobench", f"-cpu={cpu}"]
    for stage in stages:
        sets_r14 = stage.suffix in ("_init", "_one_time_init")
        if sets_r14 or stage.text or stage.object_path or stage.binary_path:
            arguments.append(_format_stage(session, stage, r14 if sets_r14 else None))
    reply = session.machine.request([*arguments, *_format_parameters(session), *run_options])
    if reply.results[0].status not in ("ok", "noisy"):
        raise MeasurementError(reply.results[0])
    return reply


def _scale_count(count: Value) -> Value | tuple[Value, ...]:
    """Applies noNormalization and range to `count`."""
    copies = paramDict.get("unrollCount", 1000) * max(paramDict.get("loopCount", 0), 1)
    scale = copies if paramDict.get("noNormalization") else 1
    fields = {**count.fields, "uncertainty": count.uncertainty * scale}
    values = [Value(fields[key] * scale, fields, count.emulated) for key in ("value", "min", "max")]
    return tuple(values) if paramDict.get("range") else values[0]


def runNanoBench(
    code: str = "",
    codeObjFile: str | None = None,
    codeBinFile: str | None = None,
    init: str = "",
    initObjFile: str | None = None,
    initBinFile: str | None = None,
    lateInit: str = "",
    lateInitObjFile: str | None = None,
    lateInitBinFile: str | None = None,
    oneTimeInit: str = "",
    oneTimeInitObjFile: str | None = None,
    oneTimeInitBinFile: str | None = None,
    cpu: int | None = None,
    detP23: bool = False,
) -> OrderedDict[str, Any]:
    """Returns a Value for each counter, or with `range` a tuple of it, its minimum and maximum.

    A counter that could not be read is None, with a warning that gives the reason.
    """
    reply = _measure(_list_stages(locals()), cpu, detP23, [])
    counts = reply.results[0].counts
    values: OrderedDict[str, Any] = OrderedDict()
    for line in reply.records[-1]["lines"]:
        count = counts.get(line["event"])
        values[line["name"]] = None if count is None else _scale_count(count)
        if count is None:
            warnings.warn(f"{line['name']}: {counts.get_reason(line['event'])}", stacklevel=2)
        elif paramDict.get("verbose"):
            print(f"{line['name']}: {count.fields.get('samples')}")
    return values


def runNanoBenchCycleByCycle(
    code: str = "",
    codeObjFile: str | None = None,
    codeBinFile: str | None = None,
    init: str = "",
    initObjFile: str | None = None,
    initBinFile: str | None = None,
    lateInit: str = "",
    lateInitObjFile: str | None = None,
    lateInitBinFile: str | None = None,
    oneTimeInit: str = "",
    oneTimeInitObjFile: str | None = None,
    oneTimeInitBinFile: str | None = None,
    cpu: int | None = None,
    detP23: bool = False,
) -> OrderedDict[str, tuple[list[Value], list[Value], list[Value]]]:
    """Returns each counter's cumulative count at each cycle, from `barecount trace`.

    The other two lists, for the minimums and maximums, are empty. A counter that could not be
    traced is left out, with a warning that gives the reason.
    """
    reply = _measure(_list_stages(locals()), cpu, detP23, _TRACE_OPTIONS)
    traces = reply.select_records("trace")
    if not traces or traces[0]["axis"] != "cycles":
        raise RequestError("this target cannot freeze its counters at a cycle; boot an image")
    trace = traces[0]
    values: OrderedDict[str, tuple[list[Value], list[Value], list[Value]]] = OrderedDict()
    for line in reply.records[-1]["lines"]:
        if line["event"] in trace["counts"]:
            fields = {"source": trace["source"]}
            points = [Value(point, fields) for point in trace["counts"][line["event"]]]
            values[line["name"]] = (points, [], [])
        else:
            reason = trace.get("left_out", {}).get(line["event"], "it cannot be traced")
            warnings.warn(f"{line['name']}: {reason}", stacklevel=2)
    return values


def _list_stages(arguments: dict[str, Any]) -> list[_Stage]:
    """Returns the stages among the `arguments` of runNanoBench."""
    suffixes = {"code": "", "init": "_init", "lateInit": "_late_init"}
    return [
        _Stage(suffix, arguments[name], arguments[f"{name}ObjFile"], arguments[f"{name}BinFile"])
        for name, suffix in {**suffixes, "oneTimeInit": "_one_time_init"}.items()
    ]
