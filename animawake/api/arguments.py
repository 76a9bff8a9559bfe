"""Converts the plain values that callers pass to the types that the product uses."""

from collections.abc import Sequence
from enum import StrEnum

from animawake.errors import InvalidInputError


def parse_enum[E: StrEnum](enum_type: type[E], value: str, parameter_name: str, *, suggestions: Sequence[E] = ()) -> E:
    """Return the member of `enum_type` that equals `value`, or raise an error that lists `suggestions` or all."""
    try:
        return enum_type(value)
    except ValueError:
        raise InvalidInputError(
            f"There is no {parameter_name} {str(value)[:40]!r}", f"choose from {', '.join(suggestions or enum_type)}"
        ) from None
