"""The exceptions of the package."""

from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """The base class of the package's exceptions."""


class SessionError(Error):
    """The command could not start or has ended, so no further request is possible."""


class RequestError(Error):
    """A request was rejected or did not finish. The session continues."""


class BuffersLostError(RequestError):
    """The target lost the session's buffers, for example in a crash or a reboot."""


class MeasurementError(Error):
    """A kernel's status is neither `ok` nor `noisy`. `result` is its record."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        name = self.result.get("kernel", self.result.get("form"))
        return f"{name}: {self.result['status']}: {self.result.get('message', '')}"


class NotCountedError(Error, KeyError):
    """The event or metric `name` has no value, because of `reason`."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"
