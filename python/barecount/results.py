"""Views of records that keep the labels of their values."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeAlias

from .arrays import Arrays
from .errors import NotCountedError

Record: TypeAlias = dict[str, Any]


class Value(float):
    """A float that keeps its labels. Arithmetic on it gives a plain float.

    `fields` is the value's object in the record, with `min`, `max`, `samples` and so on.
    """

    fields: Record
    emulated: bool

    def __new__(cls, value: float, fields: Record, emulated: bool = False) -> Self:
        self = super().__new__(cls, value)
        self.fields = fields
        self.emulated = emulated or fields.get("source") == "emulated"
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[float, Record, bool]]:
        return type(self), (float(self), self.fields, self.emulated)

    @property
    def value(self) -> float:
        """The number alone."""
        return float(self)

    @property
    def uncertainty(self) -> float:
        """How far a repeat may differ, in either direction."""
        return float(self.fields.get("uncertainty", 0))

    @property
    def noisy(self) -> bool:
        """Whether the value is unreliable."""
        return bool(self.fields.get("noisy"))

    @property
    def estimated(self) -> bool:
        """Whether the value comes from the clock, and not from a counter."""
        return self.fields.get("source") == "estimate"

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of "emulated", "estimated" and "noisy" that apply."""
        return tuple(name for name in ("emulated", "estimated", "noisy") if getattr(self, name))

    def __repr__(self) -> str:
        return f"{float(self)} ({', '.join(self.labels)})" if self.labels else f"{float(self)}"


class Values(Mapping[str, Value]):
    """The counts or the metrics of a result. It iterates over those that have a value.

    Indexing any other name raises NotCountedError, and `get` returns None for it.
    """

    def __init__(self, result: Record, key: str) -> None:
        self._result = result
        self._fields: Record = result.get(key, {})

    def __getitem__(self, name: str) -> Value:
        fields = self._fields.get(name, {})
        if fields.get("value") is None:
            raise NotCountedError(name, self.get_reason(name) or "")
        return Value(fields["value"], fields, bool(self._result.get("emulated")))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._fields if self.get_reason(name) is None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr({name: self.get(name) for name in self._fields})

    def get_reason(self, name: str) -> str | None:
        """Returns why `name` has no value, or None if it has one."""
        fields = self._fields.get(name)
        if fields is not None and fields.get("value") is not None:
            return None
        if fields is not None:
            return str(fields.get("reason", "the value is not a finite number"))
        if self._result["status"] not in ("ok", "noisy"):
            return f"{self._result['status']}: {self._result.get('message', '')}"
        return f"it was not requested; the result has {', '.join(self._fields) or 'none'}"


class Result(Mapping[str, Any]):
    """A `result` or `instruction` record. Each of its fields is an item and an attribute.

    `extras` has the records that followed it: its profile, trace, advice and figures.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        self.extras: list[Record] = []

    def __getitem__(self, name: str) -> Any:
        return self.record[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.record)

    def __len__(self) -> int:
        return len(self.record)

    def get(self, name: str, default: Any = None) -> Any:
        """Returns the field `name`, or `default` if the record has none."""
        return self.record.get(name, default)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["record"][name]
        except KeyError:
            raise AttributeError(f"the result has no field {name!r}") from None

    def __repr__(self) -> str:
        name = self.record.get("kernel", self.record.get("form"))
        return f"<Result {name!r} {self.status} {self.counts}>"

    @property
    def status(self) -> str:
        """One of ok, noisy, skipped, fault, timeout and error."""
        return str(self.record["status"])

    @property
    def message(self) -> str | None:
        """The cause of any status but `ok`."""
        return self.record.get("message")

    @property
    def counts(self) -> Values:
        """The count of each event for one copy of the kernel, by the name that was requested."""
        return Values(self.record, "counts")

    @property
    def metrics(self) -> Values:
        """The metrics of the request's measurements."""
        return Values(self.record, "metrics")

    @functools.cached_property
    def arrays(self) -> Arrays:
        """The kernel's output arrays, by name."""
        return Arrays(self.record)

    @property
    def with_rate(self) -> Value:
        """The throughput of the co-runners, in the unit `with_rate.fields["unit"]`."""
        rates = {"with_rate": self.record["with_rate"]} if "with_rate" in self.record else {}
        return Values({**self.record, "rates": rates}, "rates")["with_rate"]

    @property
    def cycles(self) -> Value:
        """The same as `counts["cycles"]`."""
        return self.counts["cycles"]
