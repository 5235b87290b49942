"""The process of `barecount serve`, and the exchange of lines with it."""

import collections
import contextlib
import json
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from typing import IO

from .errors import SessionError
from .results import Record

_EXIT_TIMEOUT_SECONDS = 5
_KEPT_LINE_COUNT = 5
_ENCODER = json.JSONEncoder()
_DECODER = json.JSONDecoder()


def _forward_messages(stream: IO[bytes], last_lines: collections.deque[str]) -> None:
    """Copies `stream` to sys.stderr, which a notebook replaces, and keeps its last lines."""
    with stream:
        for line in stream:
            last_lines.append(line.decode(errors="replace"))
            with contextlib.suppress(OSError, ValueError):
                print(last_lines[-1], end="", file=sys.stderr)


def _end_process(process: subprocess.Popen[bytes]) -> None:
    """Closes the pipes of `process` and waits for it, killing it if it does not exit."""
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):
        process.stdin.close()
    try:
        process.wait(_EXIT_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    process.stdout.close()


class Connection:
    """A running `barecount serve`. Threads may share it, and their requests run one at a time."""

    def __init__(self, command_line: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command_line, stdin=pipe, stdout=pipe, stderr=pipe)
        self._finalizer = weakref.finalize(self, _end_process, self.process)
        self._lock = threading.Lock()
        self._last_id = 0
        self._last_lines: collections.deque[str] = collections.deque(maxlen=_KEPT_LINE_COUNT)
        self._forwarder = threading.Thread(
            target=_forward_messages, args=(self.process.stderr, self._last_lines), daemon=True
        )
        self._forwarder.start()

    def close(self) -> None:
        """Ends the process. Does nothing if it has ended."""
        self._finalizer()

    def exchange(self, arguments: Sequence[str]) -> list[bytes]:
        """Sends a request, and returns the lines of its answer. The last is the `end` record."""
        with self._lock:
            if not self._finalizer.alive:
                raise SessionError("the session is closed")
            self._last_id += 1
            quoted = ",".join(map(_ENCODER.encode, arguments))
            line = f'{{"id":{self._last_id},"args":[{quoted}]}}\n'.encode()
            try:
                return self._transfer_lines(line)
            except BaseException:
                # After an interruption, the rest of this answer would precede the next one.
                self.process.terminate()
                self.close()
                raise

    def _transfer_lines(self, request: bytes) -> list[bytes]:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(request)
            self.process.stdin.flush()
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if line.startswith(b'{"type":"end"') and line.endswith(b"\n"):
                return lines
        self.close()
        self._forwarder.join(_EXIT_TIMEOUT_SECONDS)
        messages = "".join(self._last_lines).strip()
        raise SessionError(f"`serve` ended with status {self.process.returncode}: {messages}")


def parse_record(line: bytes) -> Record:
    """Returns the record on `line`."""
    record: Record = _DECODER.raw_decode(line.decode())[0]
    return record
