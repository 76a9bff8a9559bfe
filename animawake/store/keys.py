"""Typed names of stored values. Each is the stored string itself, with a type parameter for mypy to check."""

from collections.abc import Mapping
from typing import NewType, Self, cast


class _Key[T](str):
    __slots__ = ()

    def with_suffix(self, suffix: str) -> Self:
        """Return the key `self:suffix`, which is one of a family such as the tags."""
        return type(self)(f"{self}:{suffix}")

    def read_value(self, values: Mapping[str, object]) -> T | None:
        return cast("T | None", values.get(self))

    def build_dict(self, value: T) -> dict[str, object]:
        return {str(self): value}


class StateKey[T](_Key[T]):
    """A field of a memory or a record. Changes set it, so it syncs and can be undone."""

    __slots__ = ()

    def create_edit(self, subject_id: str, value: T | None) -> FieldEdit:
        """Return an edit for `Writer.set_fields`. A `value` of None clears the field."""
        return FieldEdit((subject_id, str(self), value))


class DetailKey[T](_Key[T]):
    """An entry of a memory's `details`, which is fixed when the memory is stored."""

    __slots__ = ()


class LocalKey[T](_Key[T]):
    """An entry of an entity's local state, which never syncs."""

    __slots__ = ()


FieldEdit = NewType("FieldEdit", tuple[str, str, object])  # the subject's id, the field, and its new value
