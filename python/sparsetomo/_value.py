"""What the immutable value types share."""

import dataclasses
from typing import Any, ClassVar, Self


class Value:
    """Base of a frozen dataclass that normalises its fields, and may hold a native counterpart."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def _set_fields(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def replace(self, **changes: Any) -> Self:
        """A copy with the given arguments changed."""
        return dataclasses.replace(self, **changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))
