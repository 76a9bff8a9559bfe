"""How two statements relate. It is apart from `comparison`, so that reading a stored result imports no model."""

from enum import StrEnum


class StatementRelation(StrEnum):
    SAME = "same"
    LIKELY_SAME = "likely_same"
    NARROWS = "narrows"  # one adds a detail to the other
    COMPATIBLE = "compatible"
    DIFFERENT_TIMES = "different_times"
    SUPERSEDED = "superseded"  # they conflict, and the newer reports a change
    UNRESOLVED = "unresolved"  # they conflict, and neither reports a change
