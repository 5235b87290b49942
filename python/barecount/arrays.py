"""The output arrays of a result."""

import itertools
from typing import Any

from .errors import NotCountedError


class Array(list[Any]):
    """The values of a `bc_output_array`, as exact ints or floats, with their labels.

    `fields` is the array's object in the record, without `values`.
    """

    def __init__(self, fields: dict[str, Any], emulated: bool = False) -> None:
        convert = float if fields["type"].startswith("f") else int
        super().__init__(map(convert, fields.get("values", ())))
        self.fields = {key: value for key, value in fields.items() if key != "values"}
        self.emulated = emulated or fields.get("source") == "emulated"

    @property
    def unit(self) -> str:
        """The declared unit. For an array that `bc_append` filled, it is the event."""
        return str(self.fields["unit"])

    @property
    def noisy(self) -> bool:
        """Whether the saved execution was disturbed."""
        return bool(self.fields.get("noisy"))

    @property
    def estimated(self) -> bool:
        """Whether the values are cycles that come from the clock, and not from a counter."""
        return self.fields.get("source") == "estimate"

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of "emulated", "estimated" and "noisy" that apply."""
        return tuple(name for name in ("emulated", "estimated", "noisy") if getattr(self, name))

    @property
    def dropped(self) -> int:
        """The number of readings that `bc_append` took after the array was full."""
        return int(self.fields.get("dropped", 0))

    @property
    def differences(self) -> list[Any]:
        """The increase from each value to the next, such as the intervals between readings."""
        return [after - before for before, after in itertools.pairwise(self)]

    def __repr__(self) -> str:
        values = super().__repr__()
        return f"{values} ({', '.join(self.labels)})" if self.labels else values


class Arrays(dict[str, Array]):
    """Those arrays of a result that have values. Indexing another name raises NotCountedError."""

    def __init__(self, result: dict[str, Any]) -> None:
        arrays = result.get("arrays", {})
        emulated = bool(result.get("emulated"))
        super().__init__(
            (name, Array(fields, emulated)) for name, fields in arrays.items() if "values" in fields
        )
        self._reasons = {name: fields.get("reason") for name, fields in arrays.items()}
        self._default_reason = f"the result has the arrays: {', '.join(arrays) or 'none'}"
        if result.get("status", "ok") not in ("ok", "noisy"):
            self._default_reason = f"{result['status']}: {result.get('message', '')}"

    def __missing__(self, name: str) -> Array:
        raise NotCountedError(name, self._reasons.get(name) or self._default_reason)
