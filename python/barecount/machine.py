"""A session with one target, and its named buffers."""

import functools
from collections.abc import Iterable, Sequence
from typing import Self, TypeAlias

from .command import (
    Argument,
    OptionValue,
    Parameters,
    find_command,
    format_options,
    format_parameters,
    format_scalar,
)
from .connection import Connection, parse_record
from .errors import BuffersLostError, MeasurementError, RequestError
from .results import Record, Result

Bytes: TypeAlias = bytes | bytearray | memoryview

# Buffers are transferred in requests of this size, which is within the limit of `serve`.
_TRANSFER_BYTES = 1 << 20


class Reply:
    """The answer to one request."""

    def __init__(self, lines: list[bytes]) -> None:
        has_machine = lines[0].startswith(b'{"type":"machine"')
        self._machine_line = lines[0] if has_machine else b"{}"
        self.records = [parse_record(line) for line in lines[has_machine:]]
        """Every record after the machine record, through `end`."""
        self.results: list[Result] = []
        for record in self.records:
            if record["type"] in ("result", "instruction", "cache"):
                self.results.append(Result(record))
            elif self.results and record["type"] not in ("end", "buffer"):
                self.results[-1].extras.append(record)

    @functools.cached_property
    def machine(self) -> Record:
        """The machine record. It is empty if the request was rejected."""
        return parse_record(self._machine_line)

    def select_records(self, record_type: str) -> list[Record]:
        """Returns the records whose type is `record_type`."""
        return [record for record in self.records if record["type"] == record_type]


class Machine:
    """A session of `barecount serve`. Create it with `barecount.open`."""

    def __init__(self, command_line: Sequence[str]) -> None:
        self._connection = Connection(command_line)
        self._buffers: dict[str, Buffer] = {}
        try:
            self.info = self.request([]).machine
            """The machine record."""
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        """The process ID of `barecount serve`."""
        return self._connection.process.pid

    def close(self) -> None:
        """Ends the session and its processes."""
        self._connection.close()

    def request(self, arguments: Iterable[Argument]) -> Reply:
        """Sends `arguments` as they are. Raises RequestError unless the request finishes."""
        reply = Reply(self._connection.exchange([format_scalar(item) for item in arguments]))
        end = reply.records[-1]
        if end.get("buffers_lost"):
            self._buffers.clear()
            raise BuffersLostError(f"the buffers were lost: {end.get('error')}")
        if "error" in end:
            raise RequestError(end["error"])
        return reply

    def run_all(
        self,
        *arguments: Argument,
        asm: str | Iterable[str] | None = None,
        code: Bytes | Iterable[Bytes] = (),
        params: Parameters | None = None,
        **options: OptionValue,
    ) -> list[Result]:
        """Measures kernels, and returns all their results, whatever the status.

        `arguments` are kernel names, files or options. `asm` is assembly text and `code` is
        machine code. `params` gives each parameter a value or several. Any other keyword is the
        option of that name, such as `events=["branches"]` or `steady_state=True`. `name` is
        one name, or a list with one for each item of `code` and then of `asm`.
        """
        return self._measure(arguments, code, params, {**options, "asm": asm})

    def run(
        self,
        *arguments: Argument,
        asm: str | None = None,
        code: Bytes | None = None,
        params: Parameters | None = None,
        check: bool = True,
        **options: OptionValue,
    ) -> Result:
        """Like `run_all`, for a request with one result.

        With `check`, raises MeasurementError unless the status is `ok` or `noisy`.
        """
        blocks = () if code is None else code
        results = self._measure(arguments, blocks, params, {**options, "asm": asm})
        if len(results) != 1:
            raise RequestError(f"run() needs one result, and got {len(results)}; use run_all()")
        if check and results[0].status not in ("ok", "noisy"):
            raise MeasurementError(results[0])
        return results[0]

    def _measure(
        self,
        arguments: Iterable[Argument],
        code: Bytes | Iterable[Bytes],
        params: Parameters | None,
        options: dict[str, OptionValue],
    ) -> list[Result]:
        blocks = [code] if isinstance(code, (bytes, bytearray, memoryview)) else code
        # On AArch64, eight digits without a space would be read as one big-endian word.
        kernels = [f"--hex={block.hex(' ')}" for block in blocks]
        kernels += format_options({"asm": options.pop("asm")})
        name = options.pop("name", None)
        if isinstance(name, str) or not isinstance(name, Iterable):
            kernels += format_options({"name": name})
        else:
            pairs = zip(kernels, name, strict=True)
            kernels = [item for kernel, label in pairs for item in (kernel, f"--name={label}")]
        kernels += format_options(options) + format_parameters(params or {})
        return self.request([*arguments, *kernels]).results

    def create_buffer(self, name: str, size: int | str, pages: int | str = 0) -> "Buffer":
        """Creates a zeroed buffer of `size` bytes, such as 4096 or "4M", unless it exists.

        `pages` is "4K", "2M" or "1G". With 0, a buffer of 2 MiB or more gets large pages if it can.
        """
        reply = self.request([f"--buffer={name}={size},{pages}"])
        record = [item for item in reply.select_records("buffer") if item["action"] == "create"][-1]
        return self._buffers.setdefault(name, Buffer(self, record))


class Buffer:
    """Memory on the target that keeps its address, pages and contents during a session."""

    def __init__(self, machine: Machine, record: Record) -> None:
        self._machine = machine
        self.record = record
        self.name: str = record["name"]
        self.size: int = record["size"]
        self.address = int(record["address"], 16)
        self.physical = int(record["physical"], 16) if "physical" in record else None
        """The physical address of the contiguous buffer, or None if the target cannot give it."""
        self.page_size: int | None = record.get("page_size")

    def __repr__(self) -> str:
        return f"<Buffer {self.name}: {self.size} bytes at {self.address:#x}>"

    def _request(self, option: str) -> Reply:
        if self._machine._buffers.get(self.name) is not self:
            raise BuffersLostError(f"buffer {self.name} has been freed or lost")
        return self._machine.request([option])

    def _check_range(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise ValueError(f"{size} bytes at offset {offset} are outside {self!r}")

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Returns `size` bytes from `offset`, by default up to the end."""
        end = self.size if size is None else offset + size
        self._check_range(offset, end - offset)
        parts = []
        for start in range(offset, end, _TRANSFER_BYTES):
            part_size = min(end - start, _TRANSFER_BYTES)
            reply = self._request(f"--read-buffer={self.name}+{start},{part_size}")
            reads = [item for item in reply.select_records("buffer") if item["action"] == "read"]
            parts.append(bytes.fromhex(reads[-1]["data"]))
        return b"".join(parts)

    def write(self, data: Bytes, offset: int = 0) -> None:
        """Stores the bytes of `data` at `offset`."""
        view = memoryview(data).cast("B")
        self._check_range(offset, len(view))
        for start in range(0, len(view), _TRANSFER_BYTES):
            digits = view[start:start + _TRANSFER_BYTES].hex()
            self._request(f"--write-buffer={self.name}+{offset + start}={digits}")

    def free(self) -> None:
        """Frees the buffer, and its name."""
        self._request(f"--free-buffer={self.name}")
        del self._machine._buffers[self.name]


def open(
    target: str = "host",
    *arguments: Argument,
    command: Argument | None = None,
    **options: OptionValue,
) -> Machine:
    """Starts a session on `target`, which is a value of --on, and waits until it is ready.

    `arguments` and `options` are defaults for every request. `command` is the path of barecount.
    """
    defaults = [format_scalar(item) for item in arguments] + format_options(options)
    return Machine([find_command(command), "serve", f"--on={target}", *defaults])
