"""The interface of a connector, and the read budget that all connectors share during one dream."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypedDict

from animawake.errors import AnimawakeError, NotFoundError
from animawake.store.record_types import RecordType
from animawake.text.decoding import DecodingError, decode_text

MAX_READS = 25
MAX_TOTAL_BYTES = 4 * 1024 * 1024
MAX_BYTES_PER_READ = 256 * 1024
READ_TIMEOUT_SECONDS = 10


class LookupOperation(StrEnum):
    LIST = "list"
    README = "readme"
    FILE = "file"
    COMMIT = "commit"
    ISSUE = "issue"
    COMMENTS = "comments"
    TABLE = "table"
    ROWS = "rows"


class ReadOutcome(StrEnum):
    READ = "read"
    NOT_FOUND = "not found"
    FAILED = "failed"


class LookupBody(TypedDict):
    source: str
    operation: str
    bytes: int
    outcome: str
    answer: str | None  # the id of the memory that stores the result


class LookupPrivate(TypedDict):
    reason: str  # the request's subject


LOOKUP_RECORD = RecordType[LookupBody, LookupPrivate]("read")  # one for each read that a dream made


@dataclass(frozen=True)
class LookupRequest:
    """Something that a memory mentions, and the operation that fetches its explanation."""

    operation: LookupOperation
    subject: str
    mention: str = field(default="", compare=False)  # the subject as the memory spells it
    sql: str = field(default="", compare=False)  # only for a database
    sql_parameter: str = field(default="", compare=False)


class Connector(Protocol):
    def find_lookups(self, text: str, project: str | None) -> Iterable[LookupRequest]: ...

    def run_lookup(self, request: LookupRequest) -> str:
        """Raise NotFoundError if the subject doesn't exist, and UnavailableError if the source doesn't respond."""

    def check_connection(self) -> None:
        """Raise an AnimawakeError unless the source is usable."""


class BudgetExceededError(Exception):
    """The dream has reached `MAX_READS` or `MAX_TOTAL_BYTES`."""


@dataclass(frozen=True)
class ReadResult:
    source_name: str
    request: LookupRequest
    byte_count: int  # in bytes
    outcome: ReadOutcome


@dataclass
class ReadBudget:
    """Every request to a source goes through `read_stream`, so that each is counted and logged."""

    reads: list[ReadResult] = field(default_factory=list)

    @property
    def total_bytes(self) -> int:
        return sum(read.byte_count for read in self.reads)

    def read_stream(
        self, source_name: str, request: LookupRequest, chunks: Generator[bytes], max_bytes: int = MAX_BYTES_PER_READ
    ) -> bytes:
        """Return up to `max_bytes` of `chunks`. The generator is started only if the budget allows another read."""
        max_bytes = min(max_bytes, MAX_TOTAL_BYTES - self.total_bytes)
        if len(self.reads) >= MAX_READS or max_bytes <= 0:
            raise BudgetExceededError
        content = bytearray()
        try:
            with closing(chunks):
                for chunk in chunks:
                    content += chunk[: max_bytes - len(content)]
                    if len(content) == max_bytes:
                        break
        except AnimawakeError as error:
            outcome = ReadOutcome.NOT_FOUND if isinstance(error, NotFoundError) else ReadOutcome.FAILED
            self.reads.append(ReadResult(source_name, request, len(content), outcome))
            raise
        self.reads.append(ReadResult(source_name, request, len(content), ReadOutcome.READ))
        return bytes(content)


def decode_content(content: bytes) -> str:
    """Decode a result of `ReadBudget.read_stream`, which may be truncated in the middle of a character."""
    try:
        return decode_text(content, "The file", is_truncated=True)
    except DecodingError as error:
        raise NotFoundError(error.problem.cause, error.problem.remedy) from None
